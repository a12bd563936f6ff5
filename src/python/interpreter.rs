//! The few things needed of the interpreter that pyo3 does not offer.

use std::ops::Deref;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

pub type Object<'py> = Bound<'py, PyAny>;

/// Cells that only a thread holding the interpreter lock touches.
#[derive(Default)]
pub struct UnderGil<T>(T);

// SAFETY: the contents are reached only through `get`, which takes proof that the interpreter lock is held,
// and the module declares that it needs that lock.
unsafe impl<T: Send> Sync for UnderGil<T> {}

impl<T> UnderGil<T> {
    pub const fn new(value: T) -> Self {
        UnderGil(value)
    }

    #[inline]
    pub fn get<'a>(&'a self, _py: Python<'_>) -> &'a T {
        &self.0
    }

    pub fn get_mut(&mut self) -> &mut T {
        &mut self.0
    }

    /// For `__traverse__`, which runs with the interpreter lock held but is given no token.
    pub fn during_collection(&self, _visit: &pyo3::PyVisit) -> impl Deref<Target = T> {
        &self.0
    }
}

/// An object from redlet's Python half, imported on first use.
macro_rules! imported {
    ($py:expr, $module:literal, $name:literal) => {{
        static OBJECT: pyo3::sync::PyOnceLock<pyo3::Py<pyo3::PyAny>> = pyo3::sync::PyOnceLock::new();
        OBJECT.import($py, $module, $name)
    }};
}
pub(super) use imported;

type UnwindingCall = unsafe extern "C-unwind" fn(
    *mut ffi::PyObject,
    *mut ffi::PyObject,
    *mut ffi::PyObject,
) -> *mut ffi::PyObject;

/// At exit, Python before 3.14 ends a daemon thread by unwinding its stack, which would abort the process
/// on reaching Rust. This stops the thread there instead, as 3.14 does.
struct StopThread;

impl Drop for StopThread {
    fn drop(&mut self) {
        loop {
            std::thread::park();
        }
    }
}

/// Calls Python code. Every such call goes through here, for the sake of daemon threads.
#[inline]
pub fn call<'py>(
    callable: &Object<'py>,
    args: &[impl AsRef<Object<'py>>],
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Object<'py>> {
    let args = tuple(callable.py(), args.iter().map(|arg| arg.as_ref().clone()))?;
    let keywords = keywords.map_or(std::ptr::null_mut(), Bound::as_ptr);
    // SAFETY: the same C function. pyo3 declares that it never unwinds, so it is hidden from the optimiser,
    // which would otherwise remove `stop`.
    let function: UnwindingCall =
        unsafe { std::mem::transmute(std::hint::black_box(ffi::PyObject_Call as *const ())) };
    let stop = StopThread;
    // SAFETY: a callable, a tuple and a dict or null, all alive for the call.
    let result = unsafe { function(callable.as_ptr(), args.as_ptr(), keywords) };
    std::mem::forget(stop);
    // SAFETY: the call returns a new reference, or null with an exception set.
    unsafe { Bound::from_owned_ptr_or_err(callable.py(), result) }
}

pub fn call_method<'py>(
    receiver: &Object<'py>,
    name: &Bound<'py, PyString>,
    args: &[&Object<'py>],
) -> PyResult<Object<'py>> {
    call(&receiver.getattr(name)?, args, None)
}

/// `PyTuple::new`, in half the time.
#[inline(always)]
pub fn tuple<'py>(
    py: Python<'py>,
    items: impl ExactSizeIterator<Item = Object<'py>>,
) -> PyResult<Object<'py>> {
    // SAFETY: nothing else has the new tuple, and each of its slots is filled once.
    unsafe {
        let tuple = Bound::from_owned_ptr_or_err(py, ffi::PyTuple_New(items.len() as _))?;
        for (index, item) in items.enumerate() {
            ffi::PyTuple_SetItem(tuple.as_ptr(), index as _, item.into_ptr());
        }
        Ok(tuple)
    }
}

/// `vars(object)`, without running any of the object's code.
#[inline]
pub fn vars<'py>(object: &Object<'py>) -> Option<Bound<'py, PyDict>> {
    // SAFETY: takes any object, and returns a new reference to a dict, or null with an exception set.
    unsafe {
        let dict = ffi::PyObject_GenericGetDict(object.as_ptr(), std::ptr::null_mut());
        Some(Bound::from_owned_ptr_or_err(object.py(), dict).ok()?.cast_into_unchecked())
    }
}

/// `dict.get(key)` for a key whose hashing cannot fail.
#[inline]
pub fn entry<'py>(dict: &Bound<'py, PyDict>, key: &Bound<'py, PyString>) -> Option<Object<'py>> {
    // SAFETY: returns a borrowed reference or null, and the reference is claimed before anything else runs.
    unsafe {
        Bound::from_borrowed_ptr_or_opt(dict.py(), ffi::PyDict_GetItemWithError(dict.as_ptr(), key.as_ptr()))
    }
}

/// Owned references, seen as bound ones.
#[inline]
pub fn bind_all<'a, 'py>(_py: Python<'py>, objects: &'a [Py<PyAny>]) -> &'a [Object<'py>] {
    // SAFETY: `Bound` is a transparent wrapper of `Py`, and the token shows that the thread is attached.
    unsafe { std::slice::from_raw_parts(objects.as_ptr().cast(), objects.len()) }
}

#[inline]
pub fn none(py: Python) -> Object {
    py.None().into_bound(py)
}

/// `cast_exact`, without the cost of describing a failure.
#[inline]
pub fn exactly<'a, 'py, T: pyo3::PyTypeInfo>(object: &'a Object<'py>) -> Option<&'a Bound<'py, T>> {
    // SAFETY: the type has just been checked.
    object.is_exact_instance_of::<T>().then(|| unsafe { object.cast_unchecked() })
}
