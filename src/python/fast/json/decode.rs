//! JSON text as the objects that Python's `json` makes of it.
//!
//! serde_json reads floats as Redis does, which is not always to the nearest, as Python does.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt};

use super::MAX_DEPTH;
use crate::python::fast::replies::Reader;
use crate::python::interpreter::{Object, none};

/// Takes only the compact text that Redis writes. `None` leaves anything else to Python.
pub fn decode<'py>(reader: Reader<'py>, text: &[u8]) -> Option<Object<'py>> {
    let mut decoder = Decoder { reader: reader.decoding(), rest: text, elements: Vec::new() };
    decoder.value(0).filter(|_| decoder.rest.is_empty())
}

struct Decoder<'a, 'py> {
    reader: Reader<'py>,
    rest: &'a [u8],
    /// Those of the lists that are not yet complete.
    elements: Vec<Object<'py>>,
}

impl<'py> Decoder<'_, 'py> {
    #[inline(always)]
    fn eat<const LENGTH: usize>(&mut self, token: &[u8; LENGTH]) -> bool {
        let found = self.rest.split_first_chunk().filter(|(start, _)| *start == token);
        found.map(|(_, rest)| self.rest = rest).is_some()
    }

    fn value(&mut self, depth: usize) -> Option<Object<'py>> {
        let reader = self.reader;
        match self.rest.first()? {
            b'"' => self.string(Reader::string),
            b'[' if depth < MAX_DEPTH => {
                let start = self.elements.len();
                self.sequence(b"]", |decoder| {
                    decoder.value(depth + 1).map(|each| decoder.elements.push(each))
                })?;
                reader.list(self.elements.drain(start..).map(Some))
            }
            b'{' if depth < MAX_DEPTH => {
                let dict = PyDict::new(reader.py);
                self.sequence(b"}", |decoder| {
                    let name = decoder.string(Reader::name).filter(|_| decoder.eat(b":"))?;
                    dict.set_item(name, decoder.value(depth + 1)?).ok()
                })?;
                Some(dict.into_any())
            }
            b't' => self.eat(b"true").then(|| reader.bool(true)),
            b'f' => self.eat(b"false").then(|| reader.bool(false)),
            b'n' => self.eat(b"null").then(|| none(reader.py)),
            _ => self.number(),
        }
    }

    #[inline(always)]
    fn sequence(&mut self, end: &[u8; 1], mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.rest = &self.rest[1..];
        if self.eat(end) {
            return Some(());
        }
        loop {
            item(self)?;
            if !self.eat(b",") {
                return self.eat(end).then_some(());
            }
        }
    }

    #[inline(always)]
    fn string(&mut self, make: impl Fn(Reader<'py>, &[u8]) -> Option<Object<'py>>) -> Option<Object<'py>> {
        let [b'"', inside @ ..] = self.rest else { return None };
        let length = inside.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?;
        if inside[length] == b'"' {
            self.rest = &inside[length + 1..];
            return make(self.reader, &inside[..length]);
        }
        let mut strings = serde_json::Deserializer::from_slice(self.rest).into_iter::<String>();
        let text = strings.next()?.ok()?;
        self.rest = &self.rest[strings.byte_offset()..];
        make(self.reader, text.as_bytes())
    }

    #[inline]
    fn number(&mut self) -> Option<Object<'py>> {
        let is_digit = |byte: &&u8| byte.is_ascii_digit() || **byte == b'-';
        let (whole, rest) = self.rest.split_at(self.rest.iter().take_while(is_digit).count());
        if !matches!(rest.first(), Some(b'.' | b'e')) {
            self.rest = rest;
            return Some(PyInt::new(self.reader.py, crate::protocol::number::parse_int(whole)?).into_any());
        }
        let (number, length) = fast_float2::parse_partial(self.rest).ok()?;
        self.rest = &self.rest[length..];
        Some(self.reader.float(number))
    }
}
