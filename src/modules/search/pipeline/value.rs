//! A value in a row.

use std::cmp::Ordering;
use std::ops::Deref;
use std::sync::Arc;

use crate::lua::number::general as printf_general;
use crate::modules::search::source::{JsonForm, JsonMatches};
use crate::protocol::{Bytes, Error, Reply, Result, number, text};

#[derive(Clone)]
pub enum Value {
    Null,
    Number(f64),
    Text(Text),
    /// Reducers look into a list only if it `is_reduced`: made by a reducer, and not copied since.
    List {
        items: Arc<[Value]>,
        is_reduced: bool,
    },
    Json(Arc<JsonMatches>),
}

#[derive(Clone)]
pub struct Text {
    bytes: Bytes,
    /// As it came from a key. Redis has a type for that, whose number shows in errors.
    pub is_raw: bool,
}

impl<T: Into<Bytes>> From<T> for Text {
    fn from(bytes: T) -> Text {
        Text { bytes: bytes.into(), is_raw: false }
    }
}

impl Deref for Text {
    type Target = Bytes;

    fn deref(&self) -> &Bytes {
        &self.bytes
    }
}

/// `printf`'s `%g`.
pub fn general(number: f64, precision: usize) -> String {
    text(&printf_general(number, precision)).into_owned()
}

impl From<bool> for Value {
    fn from(truth: bool) -> Value {
        Value::Number(f64::from(u8::from(truth)))
    }
}

impl Value {
    pub fn raw(bytes: impl Into<Bytes>) -> Value {
        Value::Text(Text { bytes: bytes.into(), is_raw: true })
    }

    pub fn list(items: impl IntoIterator<Item = Value>) -> Value {
        Value::List { items: items.into_iter().collect(), is_reduced: false }
    }

    /// What APPLY stores of it.
    pub fn copied(self) -> Value {
        match self {
            Value::Json(matches) => Value::Json(matches.copied().into()),
            Value::List { items, .. } => Value::List { items, is_reduced: false },
            other => other,
        }
    }

    pub fn plain(&self) -> &Value {
        match self {
            Value::Json(matches) => &matches.first,
            _ => self,
        }
    }

    pub fn as_text(&self) -> Option<&Bytes> {
        match self.plain() {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self.plain() {
            Value::Number(number) => Some(*number),
            Value::Text(text) => number::parse_double(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    pub fn is_true(&self) -> bool {
        match self {
            Value::Number(number) => *number != 0.0,
            Value::Text(text) => !text.is_empty(),
            Value::List { items, .. } => !items.is_empty(),
            _ => false,
        }
    }

    /// A number has twelve digits unless it is whole.
    pub fn to_text(&self) -> Bytes {
        match *self.plain() {
            Value::Number(number) if is_whole(number) => Bytes::from_int(number as i64),
            Value::Number(number) => Bytes::from(&printf_general(number, 12)[..]),
            Value::Text(ref text) => text.bytes.clone(),
            _ => Bytes::default(),
        }
    }

    /// Numbers are strings, except under FORMAT EXPAND.
    pub fn reply(&self, form: JsonForm) -> Reply {
        let expanded = form == JsonForm::Expanded;
        match self {
            Value::Null => Reply::Nil,
            Value::Number(number) if expanded && is_whole(*number) => Reply::Int(*number as i64),
            Value::Number(number) if expanded => Reply::Double(*number),
            Value::List { items, .. } => {
                Reply::array(items.iter().map(|item| item.reply(if expanded { form } else { JsonForm::All })))
            }
            Value::Json(matches) => matches.reply(form),
            _ => self.to_text().into(),
        }
    }

    /// Text meets a number as a number. The error is for text that is none.
    pub fn compare(&self, other: &Value) -> Result<Ordering> {
        self.partial_compare(other).map(|order| order.unwrap_or(Ordering::Equal))
    }

    /// None for values that have no order. Two lists are compared no further than to such a pair.
    fn partial_compare(&self, other: &Value) -> Result<Option<Ordering>> {
        Ok(match (self, other) {
            (Value::Text(a), Value::Text(b)) => Some(a.bytes.cmp(b)),
            (Value::Number(_) | Value::Text(_), Value::Number(_) | Value::Text(_)) => {
                let (a, b) =
                    self.number().zip(other.number()).ok_or(Error::fixed("Error converting string"))?;
                a.partial_cmp(&b)
            }
            (Value::Null, _) | (_, Value::Null) => Some(other.is_null().cmp(&self.is_null())),
            (Value::Json(a), Value::Json(b)) => a.first.partial_compare(&b.first)?,
            (Value::List { items: a, .. }, Value::List { items: b, .. }) => {
                let mut orders = a.iter().zip(b.iter()).map(|(a, b)| a.partial_compare(b));
                let by_length = Ok(Some(a.len().cmp(&b.len())));
                orders.find(|order| *order != Ok(Some(Ordering::Equal))).unwrap_or(by_length)?
            }
            // A list comes before any text that is not empty.
            (Value::Text(a), _) if !a.is_empty() => Some(Ordering::Greater),
            (_, Value::Text(b)) if !b.is_empty() => Some(Ordering::Less),
            _ => None,
        })
    }

    /// Like `compare`, but what cannot meet as numbers meets as text.
    pub fn order(&self, other: &Value) -> Ordering {
        self.compare(other).unwrap_or_else(|_| self.to_text().cmp(&other.to_text()))
    }

    pub fn equals(&self, other: &Value) -> bool {
        self.compare(other) == Ok(Ordering::Equal)
    }

    /// FNV-1a, going on from `seed`. Redis tells groups and distinct values apart by it, and its order is theirs.
    pub fn hash(&self, seed: u64) -> u64 {
        let of = |bytes: &[u8]| {
            bytes.iter().fold(seed, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
        };
        match self {
            Value::Null => seed.wrapping_add(1),
            Value::Number(number) => of(&number.to_le_bytes()),
            Value::Text(text) => of(text),
            Value::List { items, .. } => items.iter().fold(seed, |hash, item| item.hash(hash)),
            Value::Json(matches) => matches.first.hash(seed),
        }
    }
}

fn is_whole(number: f64) -> bool {
    number.fract() == 0.0 && (i64::MIN as f64..-(i64::MIN as f64)).contains(&number)
}
