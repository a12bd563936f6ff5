//! Spares looking into a dict again while it has not changed.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering::Relaxed};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::interpreter::{Object, entry};

/// The last state of a dict in which some fact held. Until Python 3.13, each state of each dict has its own number.
#[derive(Default)]
pub struct Witness(AtomicU64);

impl Witness {
    /// `check` says whether the fact holds. It must depend on nothing but the dict's keys and values.
    #[inline(always)]
    pub fn holds(&self, dict: &Bound<PyDict>, check: impl FnOnce() -> bool) -> bool {
        let Some(version) = version_of(dict) else { return check() };
        version == self.0.load(Relaxed) || self.check_anew(version, check)
    }

    #[inline(never)]
    fn check_anew(&self, version: u64, check: impl FnOnce() -> bool) -> bool {
        check().then(|| self.0.store(version, Relaxed)).is_some()
    }
}

/// `entry(dict, "name")`, for a place in the code that mostly asks the same, unchanged dict.
macro_rules! steady_entry {
    ($dict:expr, $name:expr) => {{
        static LAST: $crate::python::witness::LastEntry = $crate::python::witness::LastEntry::new();
        LAST.get($dict, || $name)
    }};
}
pub(super) use steady_entry;

/// The state of a dict, and what it had under one key. The interpreter lock keeps the two together.
pub struct LastEntry(AtomicU64, AtomicPtr<ffi::PyObject>);

impl LastEntry {
    pub const fn new() -> LastEntry {
        LastEntry(AtomicU64::new(0), AtomicPtr::new(null_mut()))
    }

    /// `key` must give the same text each time.
    #[inline(always)]
    pub fn get<'a, 'py: 'a>(
        &self,
        dict: &Bound<'py, PyDict>,
        key: impl FnOnce() -> &'a Bound<'py, PyString>,
    ) -> Option<Object<'py>> {
        let Some(version) = version_of(dict) else { return entry(dict, key()) };
        if version == self.0.load(Relaxed) {
            // SAFETY: the dict is as it was, and so still holds the value.
            return unsafe { Bound::from_borrowed_ptr_or_opt(dict.py(), self.1.load(Relaxed)) };
        }
        let value = entry(dict, key());
        self.0.store(version, Relaxed);
        self.1.store(value.as_ref().map_or(null_mut(), Bound::as_ptr), Relaxed);
        value
    }
}

#[cfg(not(Py_3_13))]
#[inline(always)]
#[cfg_attr(Py_3_12, expect(deprecated, reason = "3.12 still keeps the number"))]
fn version_of(dict: &Bound<PyDict>) -> Option<u64> {
    // SAFETY: the object is a dict. No number is zero.
    Some(unsafe { (*dict.as_ptr().cast::<ffi::PyDictObject>()).ma_version_tag })
}

#[cfg(Py_3_13)]
#[inline(always)]
fn version_of(_: &Bound<PyDict>) -> Option<u64> {
    None
}
