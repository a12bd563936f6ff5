//! A parsed JSON value. Its arrays and objects are shared and copied on write, level by level.

mod array;
mod object;
mod packed;
mod recent;
mod text;

use std::borrow::Cow;

use triomphe::Arc;

pub use self::array::Array;
pub use self::object::Object;
pub use self::packed::{Lane, Packed};
pub use self::text::Text;
use crate::protocol::{Error, Result};

/// The most arrays and objects that may lie inside one another, as in Redis.
pub const MAX_DEPTH: usize = 127;

#[derive(Clone, Debug, Default)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// Only what is too large for `Int`.
    Unsigned(u64),
    /// Always finite.
    Float(f64),
    String(Text),
    Array(Arc<Array>),
    Object(Arc<Object>),
}

const _: () = assert!(size_of::<Json>() == 16, "the memory of every document depends on this");

/// A way into an object or an array.
#[derive(Clone, Debug, PartialEq)]
pub enum Key {
    Name(Text),
    Index(usize),
}

/// A write can turn an array into an object, or the reverse, after a way into it was found. Redis then takes
/// an index for a name, and a name for an index.
impl Key {
    pub fn index(&self) -> Option<usize> {
        match self {
            Key::Index(index) => Some(*index),
            Key::Name(name) => name.as_str().parse().ok(),
        }
    }

    fn name(&self) -> Cow<'_, Text> {
        match self {
            Key::Index(index) => Cow::Owned(itoa::Buffer::new().format(*index).into()),
            Key::Name(name) => Cow::Borrowed(name),
        }
    }
}

impl Json {
    pub const NO_SUCH_PATH: Error = Error::fixed("ERR Path does not exist");

    /// The integer, if 64 bits hold it.
    pub fn integer(number: i128) -> Option<Json> {
        i64::try_from(number).map(Json::Int).or(u64::try_from(number).map(Json::Unsigned)).ok()
    }

    pub fn as_integer(&self) -> Option<i128> {
        match *self {
            Json::Int(number) => Some(number.into()),
            Json::Unsigned(number) => Some(number.into()),
            _ => None,
        }
    }

    /// Any number, as near as a double comes.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Json::Int(number) => Some(number as f64),
            Json::Unsigned(number) => Some(number as f64),
            Json::Float(number) => Some(number),
            _ => None,
        }
    }

    /// The name that JSON.TYPE gives.
    pub fn type_name(&self) -> &'static str {
        match self {
            Json::Null => "null",
            Json::Bool(_) => "boolean",
            Json::Int(_) | Json::Unsigned(_) => "integer",
            Json::Float(_) => "number",
            Json::String(_) => "string",
            Json::Array(_) => "array",
            Json::Object(_) => "object",
        }
    }

    pub fn is_container(&self) -> bool {
        matches!(self, Json::Array(_) | Json::Object(_))
    }

    /// The members or elements, except those of a packed array, which are plain numbers.
    pub fn nested(&self) -> &[Json] {
        match self {
            Json::Array(array) => array.as_mixed().unwrap_or_default(),
            Json::Object(object) => object.values(),
            _ => &[],
        }
    }

    /// How many members or elements there are.
    pub fn child_count(&self) -> usize {
        match self {
            Json::Array(array) => array.len(),
            other => other.nested().len(),
        }
    }

    pub fn depth(&self) -> usize {
        usize::from(self.is_container()) + self.nested().iter().map(Json::depth).max().unwrap_or(0)
    }

    /// Memory beyond the value's own 16 bytes, in constant time.
    #[inline]
    pub fn heap_size(&self) -> usize {
        match self {
            Json::String(text) => text.heap_size(),
            Json::Array(array) => array.heap_size(),
            Json::Object(object) => object.heap_size(),
            _ => 0,
        }
    }

    pub fn size(&self) -> usize {
        size_of::<Json>() + self.heap_size()
    }

    pub fn as_array_mut(&mut self) -> Option<&mut Array> {
        if let Json::Array(array) = self { Some(Arc::make_mut(array)) } else { None }
    }

    pub fn as_object_mut(&mut self) -> Option<&mut Object> {
        if let Json::Object(object) = self { Some(Arc::make_mut(object)) } else { None }
    }

    /// Changes the value at a location, and the sizes of all that hold it.
    pub fn edit<T>(&mut self, location: &[Key], change: impl FnOnce(&mut Json) -> Result<T>) -> Result<T> {
        let Some((key, rest)) = location.split_first() else { return change(self) };
        let inner = |child: &mut Json| child.edit(rest, change);
        match self {
            Json::Object(object) => Arc::make_mut(object).edit(&key.name(), inner),
            Json::Array(array) => key.index().and_then(|index| Arc::make_mut(array).edit(index, inner)),
            _ => None,
        }
        .unwrap_or(Err(Json::NO_SUCH_PATH))
    }
}

/// Runs `change` on a value whose heap size is part of `total`.
fn resizing<T>(total: &mut usize, value: &mut Json, change: impl FnOnce(&mut Json) -> T) -> T {
    *total -= value.heap_size();
    let result = change(value);
    *total += value.heap_size();
    result
}

/// As for JSON.ARRINDEX: 1 is not 1.0, what is too large for `Int` is a float, and members have no order.
impl PartialEq for Json {
    fn eq(&self, other: &Json) -> bool {
        match (self, other) {
            (Json::Null, Json::Null) => true,
            (Json::Bool(one), Json::Bool(other)) => one == other,
            (Json::Int(one), Json::Int(other)) => one == other,
            (Json::Unsigned(_) | Json::Float(_), Json::Unsigned(_) | Json::Float(_)) => {
                self.as_f64() == other.as_f64()
            }
            (Json::String(one), Json::String(other)) => one == other,
            (Json::Array(one), Json::Array(other)) => one == other,
            (Json::Object(one), Json::Object(other)) => one == other,
            _ => false,
        }
    }
}

impl From<u64> for Json {
    #[inline]
    fn from(number: u64) -> Json {
        i64::try_from(number).map_or(Json::Unsigned(number), Json::Int)
    }
}

// Records are full of these, so they are shared.
thread_local! {
    static EMPTY_ARRAY: Arc<Array> = Arc::new(Array::take(&mut Vec::new(), 0));
    static EMPTY_OBJECT: Arc<Object> = Arc::new(Object::empty());
}

impl From<Array> for Json {
    fn from(array: Array) -> Json {
        let is_blank = array.as_mixed().is_some_and(<[Json]>::is_empty);
        Json::Array(if is_blank { EMPTY_ARRAY.with(Arc::clone) } else { Arc::new(array) })
    }
}

impl From<Object> for Json {
    fn from(object: Object) -> Json {
        Json::Object(if object.values().is_empty() {
            EMPTY_OBJECT.with(Arc::clone)
        } else {
            Arc::new(object)
        })
    }
}
