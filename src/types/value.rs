//! What a key can hold: the facts that every type states, and the list of Redis's own types.

use std::borrow::Borrow;

use triomphe::Arc;

use super::element::have_same_elements;
use super::module::ModuleValue;
use super::{Array, Element, Elements, Hash, List, Set, SortedSet, Stream, Thresholds};
use crate::protocol::Bytes;
use crate::rdb::{self, Fault, Reader, Writer, tag};

/// All that the rest of redlet knows of a type. A module's type has it through [`super::ModuleType`].
pub trait Stored {
    /// The name that TYPE gives.
    fn type_name(&self) -> &'static str;
    /// The name that OBJECT ENCODING gives.
    fn encoding(&self) -> &'static str;
    /// How many elements there are; for a string, how many bytes.
    fn length(&self) -> usize;
    /// Bytes held on the heap, in constant time. An estimate will do.
    fn heap_size(&self) -> usize;
    /// What MEMORY USAGE and maxmemory count for it, which is more where Redis takes much more.
    fn counted_size(&self) -> usize {
        self.heap_size()
    }
    /// Whether nothing is left, so that the key goes too. Never true of a string or a stream.
    fn is_spent(&self) -> bool;
    /// Whether COPY takes it.
    fn copies(&self) -> bool {
        true
    }

    /// Whether a clone shares its contents, which a change would then copy. An `Arc` around it is not meant.
    fn is_shared(&self) -> bool {
        false
    }

    /// Reads the stored form that follows `tag`, unless it is another type's. It may come out empty.
    fn read(reader: &mut Reader, tag: u8, loading: &Loading) -> Option<rdb::Result<Self>>
    where
        Self: Sized;
    /// Writes the stored form, and returns its tag. `now` is in milliseconds since the epoch.
    fn write(&self, writer: &mut Writer, now: i64) -> u8;

    /// What a preview shows the first of.
    fn elements(&self) -> Elements<'_>;
    /// Whether it has this element at any place. Never true of an element whose place matters.
    fn holds(&self, _element: &Element) -> bool {
        false
    }
    /// Whether the two hold the same, whatever their encodings. Deadlines are not looked at.
    fn equals(&self, other: &Value) -> bool {
        have_same_elements(self, other.stored())
    }
    /// Whether what a command finds in it can depend on the time, which the race finder must know.
    fn depends_on_time(&self) -> bool {
        false
    }
}

/// A type that a command can ask a key for.
pub trait Kind: Into<Value> {
    fn of(value: &Value) -> Option<&Self>;
    fn of_mut(value: &mut Value) -> Option<&mut Self>;
}

/// What a value depends on as it is read.
#[derive(Clone, Copy)]
pub struct Loading {
    pub thresholds: Thresholds,
    /// Milliseconds since the epoch.
    pub now: i64,
    pub module_types: &'static [Loader],
}

/// Reads values of one type.
#[derive(Clone, Copy)]
pub struct Loader(fn(&mut Reader, u8, &Loading) -> Option<rdb::Result<Value>>);

impl Loader {
    pub const fn of<T: Stored + Kind>() -> Loader {
        Loader(read_as::<T>)
    }
}

#[inline]
fn read_as<T: Stored + Kind>(reader: &mut Reader, tag: u8, loading: &Loading) -> Option<rdb::Result<Value>> {
    T::read(reader, tag, loading).map(|read| read.map(T::into))
}

/// How a `Value` holds a type: in place, or behind an `Arc`.
trait Holder<T>: From<T> + Borrow<T> {
    fn to_change(&mut self) -> &mut T;

    fn has_other_holders(&self) -> bool {
        false
    }
}

impl<T> Holder<T> for T {
    #[inline]
    fn to_change(&mut self) -> &mut T {
        self
    }
}

impl<T: Clone> Holder<T> for Arc<T> {
    #[inline]
    fn to_change(&mut self) -> &mut T {
        Arc::make_mut(self)
    }

    fn has_other_holders(&self) -> bool {
        !self.is_unique()
    }
}

macro_rules! types {
    ($($variant:ident($holder:ty): $type:ty,)*) => {
        /// Large values are shared and copied on write, so COPY and snapshots cost little until one changes.
        ///
        /// A type without an `Arc` here fits in the value itself, and does that sharing for its large form.
        #[derive(Clone)]
        pub enum Value {
            $($variant($holder),)*
            Module(ModuleValue),
        }

        impl Value {
            #[inline]
            pub fn stored(&self) -> &dyn Stored {
                match self {
                    $(Value::$variant(held) => Borrow::<$type>::borrow(held),)*
                    Value::Module(held) => held.stored(),
                }
            }

            /// Whether changing it would first copy it.
            pub fn is_shared(&self) -> bool {
                self.stored().is_shared() || match self {
                    $(Value::$variant(held) => Holder::<$type>::has_other_holders(held),)*
                    Value::Module(held) => held.is_shared(),
                }
            }

            /// Reads the value that follows `tag`. A collection may come out empty.
            #[inline]
            pub fn read(reader: &mut Reader, tag: u8, loading: &Loading) -> rdb::Result<Value> {
                $(if let Some(read) = read_as::<$type>(reader, tag, loading) {
                    return read;
                })*
                read_module_value(reader, tag, loading)
            }
        }

        $(impl From<$type> for Value {
            #[inline]
            fn from(value: $type) -> Value {
                Value::$variant(value.into())
            }
        }

        impl Kind for $type {
            #[inline]
            fn of(value: &Value) -> Option<&Self> {
                if let Value::$variant(held) = value { Some(held.borrow()) } else { None }
            }

            #[inline]
            fn of_mut(value: &mut Value) -> Option<&mut Self> {
                if let Value::$variant(held) = value { Some(held.to_change()) } else { None }
            }
        })*
    };
}

types! {
    String(Bytes): Bytes,
    List(List): List,
    Hash(Hash): Hash,
    Set(Set): Set,
    SortedSet(SortedSet): SortedSet,
    Stream(Arc<Stream>): Stream,
    Array(Arc<Array>): Array,
}

fn read_module_value(reader: &mut Reader, tag: u8, loading: &Loading) -> rdb::Result<Value> {
    if !matches!(tag, tag::EARLY_MODULE_VALUE | tag::MODULE_VALUE | tag::MODULE_KEY_DATA) {
        return Err(Fault::Corrupt("a value has an unknown type"));
    }
    loading
        .module_types
        .iter()
        .find_map(|loader| loader.0(reader, tag, loading))
        .unwrap_or(Err(Fault::Module))
}

impl Value {
    pub fn type_name(&self) -> &'static str {
        self.stored().type_name()
    }
}

impl From<&[u8]> for Value {
    #[inline(always)]
    fn from(string: &[u8]) -> Value {
        Value::String(Bytes::from(string))
    }
}

const _: () = assert!(size_of::<Value>() <= 24, "the memory of every key depends on this");
