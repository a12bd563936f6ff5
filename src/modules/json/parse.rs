//! JSON text to values. Redis parses with serde_json too, so errors and the last digits of floats agree.

use std::fmt;

use serde_core::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::value::{Array, Json, Lane, Object, Text};

/// With `floats`, the numbers that an array starts with are rounded to that lane: JSON.SET's FPHA.
pub fn parse(text: &str, floats: Option<Lane>) -> serde_json::Result<Json> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let room = (text.len() / 4).min(16);
    let mut builder = Builder { floats, names: Vec::with_capacity(room), values: Vec::with_capacity(room) };
    builder.deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok(builder.values.pop().unwrap_or_default())
}

/// Each value goes on a stack until its parent is complete, which is then allocated once and exactly.
struct Builder {
    floats: Option<Lane>,
    names: Vec<Text>,
    values: Vec<Json>,
}

/// Reads a member's name onto the stack of names.
struct Name<'a>(&'a mut Vec<Text>);

impl Builder {
    #[inline(always)]
    fn push<E>(&mut self, value: Json) -> Result<(), E> {
        self.values.push(value);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Builder {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Builder {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.push(Json::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<(), E> {
        self.push(Json::Bool(truth))
    }

    fn visit_i64<E>(self, number: i64) -> Result<(), E> {
        self.push(Json::Int(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<(), E> {
        self.push(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<(), E> {
        self.push(Json::Float(number))
    }

    #[inline]
    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.push(Json::String(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        let (start, mut floats) = (self.values.len(), self.floats);
        while elements.next_element_seed(&mut *self)?.is_some() {
            let Some((lane, last)) = floats.zip(self.values.last_mut()) else { continue };
            match last.as_f64().map(|number| lane.round(number)) {
                Some(rounded) if rounded.is_finite() => *last = Json::Float(rounded),
                Some(_) => return Err(de::Error::custom(format!("value out of range for {lane:?}"))),
                None => floats = None,
            }
        }
        let array = match floats.filter(|_| self.values.len() > start) {
            Some(lane) => Array::in_lane(Some(lane), self.values.drain(start..)),
            None => Array::take(&mut self.values, start),
        };
        self.push(array.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let (first_name, first_value) = (self.names.len(), self.values.len());
        while members.next_key_seed(Name(&mut self.names))?.is_some() {
            members.next_value_seed(&mut *self)?;
        }
        let object = Object::new(&self.names[first_name..], self.values.split_off(first_value));
        self.names.truncate(first_name);
        self.push(object.into())
    }
}

impl<'de> DeserializeSeed<'de> for Name<'_> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Name<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a member's name")
    }

    #[inline]
    fn visit_str<E>(self, name: &str) -> Result<(), E> {
        self.0.push(name.into());
        Ok(())
    }
}
