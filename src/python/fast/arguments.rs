//! Python values as the arguments of a command, exactly as redis-py's encoder would write them.

use std::mem::MaybeUninit;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyInt, PyString};
use smallvec::SmallVec;

use crate::python::interpreter::{Object, exactly, intern};

/// The longest that a 64-bit integer or float can be in writing.
const NUMBER_SIZE: usize = 24;
const USUAL_COUNT: usize = 8;

/// Commands' arguments. Strings are borrowed from their objects, and numbers are written into `buffer`.
pub struct Arguments<'a> {
    pub argv: SmallVec<[&'a [u8]; USUAL_COUNT]>,
    buffer: &'a mut [u8],
}

/// Space for the numbers among some arguments.
pub struct Buffer {
    usual: [u8; USUAL_COUNT * NUMBER_SIZE],
    large: Vec<u8>,
}

impl Buffer {
    #[inline]
    pub fn new() -> Buffer {
        Buffer { usual: [0; _], large: Vec::new() }
    }

    #[inline(always)]
    pub fn for_arguments(&mut self, count: usize) -> Arguments<'_> {
        if count <= USUAL_COUNT {
            return Arguments { argv: SmallVec::new(), buffer: &mut self.usual };
        }
        self.large = vec![0; count * NUMBER_SIZE];
        Arguments { argv: SmallVec::with_capacity(count), buffer: &mut self.large }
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

impl<'a> Arguments<'a> {
    /// `None` for anything that redis-py must encode, or refuse, itself.
    #[inline(always)]
    pub fn push(&mut self, value: &'a Object) -> Option<()> {
        let word = if let Some(text) = exactly::<PyString>(value) {
            utf8(text)?
        } else if let Some(bytes) = exactly::<PyBytes>(value) {
            bytes.as_bytes()
        } else {
            let word;
            (word, self.buffer) = other(value, std::mem::take(&mut self.buffer))?;
            word
        };
        self.argv.push(word);
        Some(())
    }
}

/// The word for any other value, and what is left of the buffer.
#[inline(always)]
fn other<'a>(value: &'a Object, buffer: &'a mut [u8]) -> Option<(&'a [u8], &'a mut [u8])> {
    match write_number(value, buffer) {
        Some(length) => buffer.split_at_mut_checked(length).map(|(digits, rest)| (&*digits, rest)),
        None => Some((of_text_subclass(value)?, buffer)),
    }
}

/// Returns its length.
#[inline(never)]
fn write_number(value: &Object, buffer: &mut [u8]) -> Option<usize> {
    with_digits(value, |digits| {
        buffer.get_mut(..digits.len())?.copy_from_slice(digits.as_bytes());
        Some(digits.len())
    })
}

/// Calls `take` with the `repr` of a float, or of an int of 64 bits.
#[inline(always)]
pub fn with_digits<T>(value: &Object, take: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    if value.is_exact_instance_of::<PyInt>() {
        let mut overflow = MaybeUninit::uninit();
        // SAFETY: the object is an int, so this cannot raise, and it always fills in `overflow`.
        let (number, overflow) = unsafe {
            (ffi::PyLong_AsLongLongAndOverflow(value.as_ptr(), overflow.as_mut_ptr()), overflow.assume_init())
        };
        return (overflow == 0).then(|| take(itoa::Buffer::new().format(number)))?;
    }
    match exactly::<PyFloat>(value)?.value() {
        // Python writes numbers outside this range with an exponent, in a style of its own.
        number if number == 0.0 || (1e-4..1e15).contains(&number.abs()) => {
            take(zmij::Buffer::new().format_finite(number))
        }
        _ => take(value.repr().ok()?.to_str().ok()?),
    }
}

/// `None` for text with a lone surrogate.
#[inline(always)]
pub fn utf8<'a>(text: &'a Bound<PyString>) -> Option<&'a [u8]> {
    let mut size = MaybeUninit::uninit();
    // SAFETY: a string keeps its UTF-8 form for as long as it lives. Null means that an exception is set.
    unsafe {
        let data = ffi::PyUnicode_AsUTF8AndSize(text.as_ptr(), size.as_mut_ptr());
        if data.is_null() {
            ffi::PyErr_Clear();
            return None;
        }
        Some(std::slice::from_raw_parts(data.cast(), size.assume_init() as usize))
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
