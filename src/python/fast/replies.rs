//! Replies as the Python values that redis-py's parsers would make of their RESP form.

use std::cell::RefCell;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt};

use crate::protocol::Protocol::{self, Resp2, Resp3};
use crate::protocol::{Reply, in_words, number};
use crate::python::exclusive::Exclusive;
use crate::python::interpreter::{Object, dict_with_room, none};

/// Deeper replies are left to redis-py, so that this recursion is safe on the smallest stack.
const MAX_DEPTH: u8 = 16;

const RECENT_KEY_COUNT: usize = 256;
const MAX_RECENT_KEY_SIZE: usize = 22;
/// A name as `name` spells it, and its object.
type RecentKey = RefCell<Option<([u64; 3], Py<PyAny>)>>;
/// Each place has a key as bytes and one as text.
static RECENT_KEYS: Exclusive<[[RecentKey; 2]; RECENT_KEY_COUNT]> =
    Exclusive::new([const { [const { RefCell::new(None) }; 2] }; RECENT_KEY_COUNT]);

/// Each method returns `None` for what redis-py's parser must read itself: errors, pushes, bad UTF-8.
#[derive(Clone, Copy)]
pub struct Reader<'py> {
    pub py: Python<'py>,
    pub protocol: Protocol,
    decode: bool,
    /// Early releases of redis-py read a RESP3 set as a set, and not as a list.
    makes_sets: bool,
    depth: u8,
}

impl<'py> Reader<'py> {
    #[inline]
    pub fn new(py: Python<'py>, protocol: Protocol, decode: bool, makes_sets: bool) -> Reader<'py> {
        Reader { py, protocol, decode, makes_sets, depth: 0 }
    }

    pub fn decoding(self) -> Reader<'py> {
        Reader { decode: true, ..self }
    }

    #[inline(always)]
    pub fn read(self, reply: &Reply) -> Option<Object<'py>> {
        match reply {
            Reply::Bulk(data) | Reply::Status(data) => self.string(data),
            Reply::Int(number) => Some(PyInt::new(self.py, *number).into_any()),
            Reply::Nil | Reply::NilArray => Some(none(self.py)),
            _ if self.depth < MAX_DEPTH => Reader { depth: self.depth + 1, ..self }.read_other(reply),
            _ => None,
        }
    }

    #[inline(never)]
    fn read_other(self, reply: &Reply) -> Option<Object<'py>> {
        match (reply, self.protocol) {
            (Reply::Double(number), Resp3) => Some(self.float(*number)),
            (Reply::Double(number), Resp2) => self.string(&number::format_double(*number)),
            (Reply::Bool(yes), Resp3) => Some(self.bool(*yes)),
            (Reply::Bool(yes), Resp2) => self.read(&(*yes).into()),
            (Reply::Verbatim(text), _) => self.string(&text[4..]),
            (Reply::Map(items) | Reply::PairMap(items), Resp3) => self.dict(items),
            (Reply::Pairs(items), Resp3) | (Reply::PairMap(items), Resp2) => self
                .list(items.chunks_exact(2).map(|pair| self.list(pair.iter().map(|item| self.read(item))))),
            (Reply::Set(_), Resp3) if self.makes_sets => None,
            (Reply::Array(items) | Reply::Set(items) | Reply::Map(items) | Reply::Pairs(items), _) => {
                self.list(items.iter().map(|item| self.read(item)))
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub fn string(self, data: &[u8]) -> Option<Object<'py>> {
        if !self.decode {
            return Some(PyBytes::new(self.py, data).into_any());
        }
        // SAFETY: the pointer and length are a slice's; the result is a new reference, or null with an exception.
        unsafe {
            let text = ffi::PyUnicode_DecodeUTF8(data.as_ptr().cast(), data.len() as _, std::ptr::null());
            Bound::from_owned_ptr_or_err(self.py, text).ok()
        }
    }

    #[inline]
    pub fn bool(self, yes: bool) -> Object<'py> {
        PyBool::new(self.py, yes).to_owned().into_any()
    }

    #[inline]
    pub fn float(self, number: f64) -> Object<'py> {
        PyFloat::new(self.py, number).into_any()
    }

    #[inline]
    pub fn list(self, items: impl ExactSizeIterator<Item = Option<Object<'py>>>) -> Option<Object<'py>> {
        // SAFETY: a list may have empty slots until it is returned, and each index is within its length.
        unsafe {
            let list = Bound::from_owned_ptr_or_err(self.py, ffi::PyList_New(items.len() as _)).ok()?;
            for (index, item) in items.enumerate() {
                ffi::PyList_SET_ITEM(list.as_ptr(), index as _, item?.into_ptr());
            }
            Some(list)
        }
    }

    #[inline(always)]
    fn key(self, reply: &Reply) -> Option<Object<'py>> {
        if let Reply::Bulk(name) = reply { self.name(name) } else { self.read(reply) }
    }

    /// Field names repeat from one reply to the next, and an object that is used again has its hash already.
    #[inline(always)]
    pub fn name(self, name: &[u8]) -> Option<Object<'py>> {
        if name.len() > MAX_RECENT_KEY_SIZE {
            return self.string(name);
        }
        let [first, second, third] = in_words(name);
        let last = third | (name.len() as u64) << 56;
        let place = FixedState::default().hash_one((first ^ last, second)) as usize % RECENT_KEY_COUNT;
        let recent = &RECENT_KEYS.get(self.py)[place][usize::from(self.decode)];
        let is_same = |known: &[u64; 3]| (known[0] ^ first) | (known[1] ^ second) | (known[2] ^ last) == 0;
        if let Some((_, key)) = recent.borrow().as_ref().filter(|(known, _)| is_same(known)) {
            return Some(key.bind(self.py).clone());
        }
        let key = self.string(name)?;
        recent.replace(Some(([first, second, last], key.clone().unbind())));
        Some(key)
    }

    pub fn dict(self, items: &[Reply]) -> Option<Object<'py>> {
        // One with room is not of the kind that is quickest for keys of text.
        let dict = if self.decode { PyDict::new(self.py) } else { dict_with_room(self.py, items.len() / 2)? };
        for pair in items.chunks_exact(2) {
            let (key, value) = (self.key(&pair[0])?, self.read(&pair[1])?);
            // SAFETY: takes a dict and any two objects, and gives zero unless it has set an exception.
            if unsafe { ffi::PyDict_SetItem(dict.as_ptr(), key.as_ptr(), value.as_ptr()) } != 0 {
                drop(PyErr::take(self.py));
                return None;
            }
        }
        Some(dict.into_any())
    }
}
