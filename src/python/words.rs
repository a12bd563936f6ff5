//! Python values as the words of a command, exactly as redis-py's encoder would write them.

use std::ops::Deref;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyInt, PyString};
use pyo3::{ffi, intern};
use smallvec::SmallVec;

use super::interpreter::Object;
use crate::protocol::Bytes;

pub enum Word<'a> {
    Borrowed(&'a [u8]),
    Number(Bytes),
}

pub type Words<'a> = SmallVec<[Word<'a>; 8]>;

impl Deref for Word<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Word::Borrowed(word) => word,
            Word::Number(digits) => digits,
        }
    }
}

/// Whether a value is of a type that cannot change and that redis-py's methods pass on untouched.
#[inline]
pub fn is_plain(value: &Object) -> bool {
    value.is_exact_instance_of::<PyString>()
        || value.is_exact_instance_of::<PyBytes>()
        || value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyFloat>()
}

/// `None` for anything that redis-py must encode, or refuse, itself.
#[inline]
pub fn encode<'a>(value: &'a Object) -> Option<Word<'a>> {
    if let Ok(text) = value.cast_exact::<PyString>() {
        text.to_str().ok().map(|text| Word::Borrowed(text.as_bytes()))
    } else if let Ok(bytes) = value.cast_exact::<PyBytes>() {
        Some(Word::Borrowed(bytes.as_bytes()))
    } else if value.is_exact_instance_of::<PyInt>() {
        let mut overflow = 0;
        // SAFETY: the object is an int, so this cannot raise.
        let number = unsafe { ffi::PyLong_AsLongLongAndOverflow(value.as_ptr(), &mut overflow) };
        if overflow == 0 { Some(Word::Number(Bytes::from_int(number))) } else { by_repr(value) }
    } else if let Ok(number) = value.cast_exact::<PyFloat>() {
        // Python writes numbers outside this range with an exponent, in a style of its own.
        let number = number.value();
        if number == 0.0 || (1e-4..1e15).contains(&number.abs()) {
            Some(Word::Number(zmij::Buffer::new().format_finite(number).into()))
        } else {
            by_repr(value)
        }
    } else {
        of_text_subclass(value)
    }
}

#[cold]
fn by_repr(number: &Object) -> Option<Word<'static>> {
    Some(Word::Number(number.repr().ok()?.to_str().ok()?.into()))
}

/// Enums and marker classes such as django-redis's keys, unless they encode in their own way.
#[cold]
fn of_text_subclass<'a>(value: &'a Object) -> Option<Word<'a>> {
    let (py, text) = (value.py(), value.cast::<PyString>().ok()?);
    let [own, inherited] =
        [value.get_type(), py.get_type::<PyString>()].map(|class| class.getattr(intern!(py, "encode")));
    let inherits = own.ok()?.is(inherited.ok()?);
    text.to_str().ok().filter(|_| inherits).map(|text| Word::Borrowed(text.as_bytes()))
}

#[inline]
pub fn argv<'a>(words: &'a [Word]) -> SmallVec<[&'a [u8]; 8]> {
    words.iter().map(Deref::deref).collect()
}
