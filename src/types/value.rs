//! What a key can hold.

use std::borrow::Borrow;

use triomphe::Arc;

use super::{Array, Hash, List, Set, SortedSet, Stream};
use crate::protocol::{Bytes, number};

/// Large collections are shared and copied on write, so COPY and snapshots cost little until one changes.
///
/// A type without an `Arc` here fits in the value itself, and does that sharing for its large form.
#[derive(Clone)]
pub enum Value {
    String(Bytes),
    List(List),
    Hash(Hash),
    Set(Set),
    SortedSet(SortedSet),
    Stream(Arc<Stream>),
    Array(Arc<Array>),
}

/// What the keyspace needs to know of every type.
pub trait Stored {
    /// Whether nothing is left, so that the key goes too. Never true of a string or a stream.
    fn is_spent(&self) -> bool;
    /// The name that OBJECT ENCODING gives.
    fn encoding(&self) -> &'static str;
    /// Bytes held on the heap, in constant time. An estimate will do.
    fn heap_size(&self) -> usize;
    /// How many elements there are; for a string, how many bytes.
    fn length(&self) -> usize;
}

/// A type that a command can ask a key for.
pub trait Kind: Default + Into<Value> {
    fn of(value: &Value) -> Option<&Self>;
    fn of_mut(value: &mut Value) -> Option<&mut Self>;
}

/// How a `Value` holds a collection: in place, or behind an `Arc`.
trait Holder<T>: From<T> + Borrow<T> {
    fn to_change(&mut self) -> &mut T;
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
}

macro_rules! collections {
    ($($type:ident $name:literal),*) => {
        impl Value {
            /// The name that TYPE gives.
            pub fn type_name(&self) -> &'static str {
                match self {
                    Value::String(_) => "string",
                    $(Value::$type(_) => $name,)*
                }
            }

            #[inline]
            pub fn stored(&self) -> &dyn Stored {
                match self {
                    Value::String(string) => string,
                    $(Value::$type(collection) => Borrow::<$type>::borrow(collection),)*
                }
            }
        }

        $(impl From<$type> for Value {
            fn from(collection: $type) -> Value {
                Value::$type(collection.into())
            }
        }

        impl Kind for $type {
            #[inline]
            fn of(value: &Value) -> Option<&Self> {
                if let Value::$type(collection) = value { Some(collection.borrow()) } else { None }
            }

            #[inline]
            fn of_mut(value: &mut Value) -> Option<&mut Self> {
                if let Value::$type(collection) = value { Some(collection.to_change()) } else { None }
            }
        })*
    };
}

collections!(List "list", Hash "hash", Set "set", SortedSet "zset", Stream "stream", Array "array");

impl From<Bytes> for Value {
    #[inline]
    fn from(string: Bytes) -> Value {
        Value::String(string)
    }
}

impl From<&[u8]> for Value {
    #[inline(always)]
    fn from(string: &[u8]) -> Value {
        Value::String(Bytes::from(string))
    }
}

impl Kind for Bytes {
    #[inline]
    fn of(value: &Value) -> Option<&Bytes> {
        if let Value::String(string) = value { Some(string) } else { None }
    }

    #[inline]
    fn of_mut(value: &mut Value) -> Option<&mut Bytes> {
        if let Value::String(string) = value { Some(string) } else { None }
    }
}

impl Stored for Bytes {
    fn is_spent(&self) -> bool {
        false
    }

    fn encoding(&self) -> &'static str {
        if self.is_growable() || self.len() > 44 {
            "raw"
        } else if !self.is_text_only() && number::parse_int(self).is_some() {
            "int"
        } else {
            "embstr"
        }
    }

    fn heap_size(&self) -> usize {
        Bytes::heap_size(self)
    }

    fn length(&self) -> usize {
        self.len()
    }
}

const _: () = assert!(size_of::<Value>() <= 24, "the memory of every key depends on this");
