//! Python values as the arguments of a command, exactly as redis-py's encoder would write them.

use std::mem::MaybeUninit;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyInt, PyString};
use smallvec::SmallVec;

use crate::python::interpreter::{Object, exactly, intern};

/// The longest that a 64-bit integer or float can be in writing.
const NUMBER_SIZE: usize = 24;
const USUAL_COUNT: usize = 64;

/// Commands' arguments. Strings are borrowed from their objects, and numbers are written into `buffer`.
pub struct Arguments<'a> {
    pub argv: SmallVec<[&'a [u8]; USUAL_COUNT]>,
    buffer: &'a mut [MaybeUninit<u8>],
}

/// Space for the numbers among some arguments.
pub struct Buffer {
    usual: [MaybeUninit<u8>; USUAL_COUNT * NUMBER_SIZE],
    large: Vec<u8>,
}

impl Buffer {
    #[inline]
    pub fn new() -> Buffer {
        Buffer { usual: [MaybeUninit::uninit(); _], large: Vec::new() }
    }

    /// It is for the caller to reserve room in `argv`. To do so here would have it copied on return.
    #[inline(always)]
    pub fn for_arguments(&mut self, count: usize) -> Arguments<'_> {
        let mut arguments = Arguments { argv: SmallVec::new(), buffer: &mut self.usual };
        if count > USUAL_COUNT {
            self.large = Vec::with_capacity(count * NUMBER_SIZE);
            arguments.buffer = self.large.spare_capacity_mut();
        }
        arguments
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
fn other<'a>(
    value: &'a Object,
    buffer: &'a mut [MaybeUninit<u8>],
) -> Option<(&'a [u8], &'a mut [MaybeUninit<u8>])> {
    let Some(length) = write_number(value, buffer) else { return Some((of_text_subclass(value)?, buffer)) };
    let (digits, rest) = buffer.split_at_mut_checked(length)?;
    // SAFETY: so many have been written.
    Some((unsafe { std::slice::from_raw_parts(digits.as_ptr().cast(), length) }, rest))
}

/// Returns its length.
#[inline(never)]
fn write_number(value: &Object, buffer: &mut [MaybeUninit<u8>]) -> Option<usize> {
    with_digits(value, |digits| {
        // Most are too short to be worth a call of memcpy.
        match (digits.as_bytes(), buffer.get_mut(..digits.len())?) {
            (&[digit], [place]) => _ = place.write(digit),
            (digits, places) => {
                places.iter_mut().zip(digits).for_each(|(place, &digit)| _ = place.write(digit))
            }
        }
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
    // SAFETY: such a string's characters are its UTF-8 form, and follow its header.
    #[cfg(not(Py_3_14))]
    unsafe {
        if ffi::PyUnicode_IS_COMPACT_ASCII(text.as_ptr()) != 0 {
            let header = text.as_ptr().cast::<ffi::PyASCIIObject>();
            return Some(std::slice::from_raw_parts(header.add(1).cast(), (*header).length as usize));
        }
    }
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
