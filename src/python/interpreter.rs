//! The few things needed of the interpreter that pyo3 does not offer.

use std::hint::black_box;
use std::mem::{MaybeUninit, transmute};
use std::ptr::null_mut;
use std::sync::OnceLock;

use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::critical_section::with_critical_section;
use pyo3::types::{PyDict, PyString};

use super::exclusive::outside_section;

pub type Object<'py> = Bound<'py, PyAny>;
pub type Pointer = *mut ffi::PyObject;

/// A string that is made once. pyo3's own macro takes a lock for that: see `first_use`.
macro_rules! intern {
    ($py:expr, $text:literal) => {{
        static TEXT: std::sync::OnceLock<pyo3::Py<pyo3::types::PyString>> = std::sync::OnceLock::new();
        TEXT.get().unwrap_or_else(|| $crate::python::interpreter::intern_in(&TEXT, $py, $text)).bind($py)
    }};
}
pub(super) use intern;

#[cold]
pub fn intern_in<'a>(place: &'a OnceLock<Py<PyString>>, py: Python, text: &str) -> &'a Py<PyString> {
    let made = PyString::intern(py, text).unbind();
    place.get_or_init(|| made)
}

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

/// Every call of Python code goes through here, for the sake of daemon threads and free threads.
#[inline(always)]
fn guarded(py: Python, call: impl FnOnce() -> *mut ffi::PyObject) -> PyResult<Object> {
    let stop = StopThread;
    let result = outside_section(py, call);
    std::mem::forget(stop);
    // SAFETY: a call returns a new reference, or null with an exception set.
    unsafe { Bound::from_owned_ptr_or_err(py, result) }
}

#[inline]
pub fn call<'py, const COUNT: usize>(
    callable: &Object<'py>,
    args: [&Object<'py>; COUNT],
) -> PyResult<Object<'py>> {
    vectorcall(callable, &args.map(Bound::as_ptr), None)
}

/// `callable(*args, **keywords)`
pub fn call_with<'py>(
    callable: &Object<'py>,
    args: &[Object<'py>],
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Object<'py>> {
    // SAFETY: `Bound` is a transparent wrapper of the pointer.
    vectorcall(callable, unsafe { std::slice::from_raw_parts(args.as_ptr().cast(), args.len()) }, keywords)
}

/// The caller holds each of `args`.
#[inline(always)]
fn vectorcall<'py>(
    callable: &Object<'py>,
    args: &[Pointer],
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Object<'py>> {
    type Function = unsafe extern "C-unwind" fn(Pointer, *const Pointer, usize, Pointer) -> Pointer;
    // pyo3 declares that the function never unwinds, so it is hidden from the optimiser.
    let function = black_box(ffi::PyObject_VectorcallDict as *const ());
    // SAFETY: that function takes a callable, its arguments and their number, and a dict or null.
    guarded(callable.py(), || unsafe {
        let keywords = keywords.map_or(null_mut(), Bound::as_ptr);
        transmute::<*const (), Function>(function)(callable.as_ptr(), args.as_ptr(), args.len(), keywords)
    })
}

/// Python ends a daemon thread by unwinding, which may pass through here.
pub type Vectorcall = unsafe extern "C-unwind" fn(Pointer, *const Pointer, usize, Pointer) -> Pointer;

/// Has the instances of this object's class called without a tuple and a dict of their arguments.
///
/// # Safety
/// `function` is a field of the object, which every instance has, and does what the class's `tp_call` does.
pub unsafe fn allow_vectorcall(object: &Object, function: &Vectorcall, more_flags: std::ffi::c_ulong) {
    let class = object.get_type_ptr();
    // SAFETY: the class is alive.
    unsafe {
        (*class).tp_vectorcall_offset = (std::ptr::from_ref(function).addr() - object.as_ptr().addr()) as _;
        *(&raw mut (*class).tp_flags).cast::<std::ffi::c_ulong>() |=
            ffi::Py_TPFLAGS_HAVE_VECTORCALL | more_flags;
    }
}

/// `callable(*args, **keywords)` by its class's `tp_call`, and never by its vectorcall.
pub fn call_by_class<'py>(
    callable: &Object<'py>,
    args: &[Object<'py>],
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Object<'py>> {
    type Function = unsafe extern "C-unwind" fn(Pointer, Pointer, Pointer) -> Pointer;
    let args = tuple(callable.py(), args.iter().cloned())?;
    // SAFETY: the class is alive.
    let function =
        unsafe { (*callable.get_type_ptr()).tp_call }.ok_or_else(|| PyTypeError::new_err("not callable"))?;
    // SAFETY: that function takes the object, a tuple, and a dict or null.
    guarded(callable.py(), || unsafe {
        let keywords = keywords.map_or(null_mut(), Bound::as_ptr);
        transmute::<ffi::ternaryfunc, Function>(function)(callable.as_ptr(), args.as_ptr(), keywords)
    })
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
            ffi::PyTuple_SET_ITEM(tuple.as_ptr(), index as _, item.into_ptr());
        }
        Ok(tuple)
    }
}

/// An empty dict that need not grow to take so many keys.
#[inline]
pub fn dict_with_room(py: Python, keys: usize) -> Option<Bound<PyDict>> {
    #[cfg(all(unix, not(Py_3_15)))]
    {
        unsafe extern "C" {
            fn _PyDict_NewPresized(keys: ffi::Py_ssize_t) -> Pointer;
        }
        // SAFETY: it gives a new reference to a dict, or null with an exception set.
        unsafe {
            Some(Bound::from_owned_ptr_or_err(py, _PyDict_NewPresized(keys as _)).ok()?.cast_into_unchecked())
        }
    }
    #[cfg(not(all(unix, not(Py_3_15))))]
    {
        _ = keys;
        Some(PyDict::new(py))
    }
}

/// `$enter` as a C function that notes that the thread is attached. pyo3's public way also asks the interpreter,
/// which is slow.
macro_rules! attached {
    ($enter:path) => {{
        use pyo3::impl_::trampoline::{MethodDef, fastcall_cfunction_with_keywords as trampoline};
        struct Enter;
        impl MethodDef<trampoline::Func> for Enter {
            const METH: trampoline::Func = $enter;
        }
        trampoline::<Enter>
    }};
}
pub(crate) use attached;

/// Before Python 3.12, making a list or a dict can start the garbage collector, which may run any code.
/// This keeps it from that until it is dropped.
pub struct CollectorPause {
    was_enabled: bool,
}

impl CollectorPause {
    #[inline(always)]
    pub fn begin(_py: Python) -> CollectorPause {
        // SAFETY: the thread is attached.
        CollectorPause { was_enabled: cfg!(not(Py_3_12)) && unsafe { ffi::PyGC_Disable() } != 0 }
    }
}

impl Drop for CollectorPause {
    #[inline(always)]
    fn drop(&mut self) {
        if self.was_enabled {
            // SAFETY: the thread is still attached.
            unsafe { ffi::PyGC_Enable() };
        }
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
    let mut value = MaybeUninit::uninit();
    // SAFETY: it always fills in the value, with a new reference or null.
    unsafe {
        ffi::compat::PyDict_GetItemRef(dict.as_ptr(), key.as_ptr(), value.as_mut_ptr());
        Bound::from_owned_ptr_or_opt(dict.py(), value.assume_init())
    }
}

/// Calls `read` with the first key and value from `position` on, which is moved past them. Quicker than looking
/// up a key. They are borrowed from the dict, so `read` must run no Python code.
#[inline(always)]
pub fn next_item<T>(
    dict: &Bound<PyDict>,
    position: &mut isize,
    read: impl FnOnce(Pointer, Pointer) -> T,
) -> Option<T> {
    // Some processors guess that a place on the stack still has its first value, and pay for being wrong.
    let (mut key, mut value) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: takes any position in a dict, and fills in the key and the value if it finds them.
    with_critical_section(dict, || unsafe {
        let is_found = ffi::PyDict_Next(dict.as_ptr(), position, key.as_mut_ptr(), value.as_mut_ptr()) != 0;
        is_found.then(|| read(key.assume_init(), value.assume_init()))
    })
}

/// Each key and value, after a position at which `next_item` finds them.
pub fn items<'py>(dict: &Bound<'py, PyDict>) -> Vec<(isize, Object<'py>, Object<'py>)> {
    let (py, mut position) = (dict.py(), 0);
    // SAFETY: the dict holds both.
    let own =
        |key, value| unsafe { (Bound::from_borrowed_ptr(py, key), Bound::from_borrowed_ptr(py, value)) };
    let next = || next_item(dict, &mut position, own).map(|(key, value)| (position - 1, key, value));
    std::iter::from_fn(next).collect()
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
