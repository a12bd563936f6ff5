//! Python values as the words of a command, exactly as redis-py's encoder would write them.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyInt, PyString};
use pyo3::{ffi, intern};
use smallvec::SmallVec;

use super::interpreter::{Object, exactly};

/// The longest that a 64-bit integer or float can be in writing.
const NUMBER_SIZE: usize = 24;
const USUAL_WORDS: usize = 8;

/// Commands' words. Strings are borrowed from their objects, and numbers are written into `room`.
pub struct Words<'a> {
    pub argv: SmallVec<[&'a [u8]; USUAL_WORDS]>,
    room: &'a mut [u8],
}

/// Space for the numbers among some words.
pub struct Room {
    usual: [u8; USUAL_WORDS * NUMBER_SIZE],
    large: Vec<u8>,
}

impl Room {
    #[inline]
    pub fn new() -> Room {
        Room { usual: [0; _], large: Vec::new() }
    }

    #[inline]
    pub fn for_words(&mut self, count: usize) -> Words<'_> {
        if count <= USUAL_WORDS {
            return Words { argv: SmallVec::new(), room: &mut self.usual };
        }
        self.large = vec![0; count * NUMBER_SIZE];
        Words { argv: SmallVec::with_capacity(count), room: &mut self.large }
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

impl<'a> Words<'a> {
    /// `None` for anything that redis-py must encode, or refuse, itself.
    #[inline]
    pub fn push(&mut self, value: &'a Object) -> Option<()> {
        let word = if let Some(text) = exactly::<PyString>(value) {
            utf8(text)?
        } else if let Some(bytes) = exactly::<PyBytes>(value) {
            bytes.as_bytes()
        } else {
            self.other(value)?
        };
        self.argv.push(word);
        Some(())
    }

    fn other(&mut self, value: &'a Object) -> Option<&'a [u8]> {
        if value.is_exact_instance_of::<PyInt>() {
            let mut overflow = 0;
            // SAFETY: the object is an int, so this cannot raise.
            let number = unsafe { ffi::PyLong_AsLongLongAndOverflow(value.as_ptr(), &mut overflow) };
            return self.keep(itoa::Buffer::new().format(number)).filter(|_| overflow == 0);
        }
        match exactly::<PyFloat>(value).map(PyFloatMethods::value) {
            // Python writes numbers outside this range with an exponent, in a style of its own.
            Some(number) if number == 0.0 || (1e-4..1e15).contains(&number.abs()) => {
                self.keep(zmij::Buffer::new().format_finite(number))
            }
            Some(_) => self.keep(value.repr().ok()?.to_str().ok()?),
            None => of_text_subclass(value),
        }
    }

    #[inline]
    fn keep(&mut self, digits: &str) -> Option<&'a [u8]> {
        let kept = self.room.split_off_mut(..digits.len())?;
        kept.copy_from_slice(digits.as_bytes());
        Some(kept)
    }
}

/// `None` for text with a lone surrogate.
#[inline]
pub fn utf8<'a>(text: &'a Bound<PyString>) -> Option<&'a [u8]> {
    let mut size = 0;
    // SAFETY: a string keeps its UTF-8 form for as long as it lives. Null means that an exception is set.
    unsafe {
        let data = ffi::PyUnicode_AsUTF8AndSize(text.as_ptr(), &mut size);
        if data.is_null() {
            ffi::PyErr_Clear();
            return None;
        }
        Some(std::slice::from_raw_parts(data.cast(), size as usize))
    }
}

/// Enums and marker classes such as django-redis's keys, unless they encode in their own way.
#[cold]
fn of_text_subclass<'a>(value: &'a Object) -> Option<&'a [u8]> {
    let (py, text) = (value.py(), value.cast::<PyString>().ok()?);
    let classes = [value.get_type(), py.get_type::<PyString>()];
    let [own, inherited] = classes.map(|class| class.getattr(intern!(py, "encode")));
    own.ok()?.is(inherited.ok()?).then(|| utf8(text))?
}
