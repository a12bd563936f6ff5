//! Python values as the text that a default `json.JSONEncoder` makes of them.

use std::io::Write;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyList, PyString, PyTuple};

use super::MAX_DEPTH;
use crate::modules::json::short_escape;
use crate::python::fast::arguments::{utf8, with_digits};
use crate::python::interpreter::{Object, exactly};

/// Takes only the built-in types themselves. `None` leaves anything else to Python, and so every error.
pub fn encode<'py>(value: &Object<'py>) -> Option<Object<'py>> {
    let mut out = Vec::with_capacity(256);
    write(value, &mut out, 0)?;
    PyString::from_bytes(value.py(), &out).ok().map(Bound::into_any)
}

fn write(value: &Object, out: &mut Vec<u8>, depth: usize) -> Option<()> {
    let element = |element: Object, out: &mut Vec<u8>| write(&element, out, depth + 1);
    if let Some(text) = exactly::<PyString>(value) {
        string(text, out)
    } else if depth == MAX_DEPTH {
        None
    } else if let Some(dict) = exactly::<PyDict>(value) {
        sequence(*b"{}", dict.iter(), out, |(name, member), out| {
            string(exactly(&name)?, out)?;
            out.push(b':');
            out.push(b' ');
            element(member, out)
        })
    } else if let Some(list) = exactly::<PyList>(value) {
        sequence(*b"[]", list.iter(), out, element)
    } else if let Some(tuple) = exactly::<PyTuple>(value) {
        sequence(*b"[]", tuple.iter(), out, element)
    } else if let Some(truth) = exactly::<PyBool>(value) {
        out.write_all(if truth.is_true() { b"true" } else { b"false" }).ok()
    } else if value.is_none() {
        out.write_all(b"null").ok()
    } else if exactly::<PyFloat>(value).is_some_and(|number| !number.value().is_finite()) {
        None
    } else {
        with_digits(value, |digits| out.write_all(digits.as_bytes()).ok())
    }
}

#[inline(always)]
fn sequence<T>(
    brackets: [u8; 2],
    items: impl Iterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>) -> Option<()>,
) -> Option<()> {
    out.push(brackets[0]);
    for (place, item) in items.enumerate() {
        if place > 0 {
            out.push(b',');
            out.push(b' ');
        }
        write(item, out)?;
    }
    out.push(brackets[1]);
    Some(())
}

#[inline]
fn string(text: &Bound<PyString>, out: &mut Vec<u8>) -> Option<()> {
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\');
    let text = utf8(text)?;
    out.push(b'"');
    if text.iter().fold(true, |all, &byte| all & is_plain(byte)) {
        out.extend_from_slice(text);
    } else {
        for unit in str::from_utf8(text).ok()?.encode_utf16() {
            match u8::try_from(unit).map(|byte| (byte, short_escape(byte))) {
                Ok((byte, _)) if is_plain(byte) => out.push(byte),
                Ok((_, Some(letter))) => out.extend([b'\\', letter]),
                _ => write!(out, "\\u{unit:04x}").ok()?,
            }
        }
    }
    out.push(b'"');
    Some(())
}
