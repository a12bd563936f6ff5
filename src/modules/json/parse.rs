//! JSON text to values. Redis parses with serde_json too, so errors and the last digits of floats agree.

use std::fmt;

use serde_core::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::value::{Array, Json, Lane, Object, Text};

/// With `floats`, the numbers that an array starts with are rounded to that lane: JSON.SET's FPHA.
pub fn parse(text: &str, floats: Option<Lane>) -> serde_json::Result<Json> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let value = Builder { floats, names: Vec::new(), values: Vec::new() }.deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok(value)
}

/// Children wait on stacks, so that each array and object is allocated once and exactly.
struct Builder {
    floats: Option<Lane>,
    names: Vec<Text>,
    values: Vec<Json>,
}

impl<'de> DeserializeSeed<'de> for &mut Builder {
    type Value = Json;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Json, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Builder {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Json, E> {
        Ok(Json::Bool(truth))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Json, E> {
        Ok(Json::Int(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Json, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Json, E> {
        Ok(Json::Float(number))
    }

    #[inline]
    fn visit_str<E>(self, text: &str) -> Result<Json, E> {
        Ok(Json::String(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Json, A::Error> {
        let (start, mut floats) = (self.values.len(), self.floats);
        while let Some(mut value) = elements.next_element_seed(&mut *self)? {
            match floats.zip(value.as_f64()).map(|(lane, number)| (lane, lane.round(number))) {
                Some((_, rounded)) if rounded.is_finite() => value = Json::Float(rounded),
                Some((lane, _)) => return Err(de::Error::custom(format!("value out of range for {lane:?}"))),
                None => floats = None,
            }
            self.values.push(value);
        }
        if floats.is_some() && self.values.len() > start {
            return Ok(Array::in_lane(floats, self.values.drain(start..)).into());
        }
        Ok(Array::take(&mut self.values, start).into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Json, A::Error> {
        let (first_name, first_value) = (self.names.len(), self.values.len());
        while let Some(Json::String(name)) = members.next_key_seed(&mut *self)? {
            self.names.push(name);
            let value = members.next_value_seed(&mut *self)?;
            self.values.push(value);
        }
        let object = Object::new(&self.names[first_name..], self.values.drain(first_value..));
        self.names.truncate(first_name);
        Ok(object.into())
    }
}
