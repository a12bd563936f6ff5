//! The few things needed of the interpreter that pyo3 does not offer.

use std::hint::black_box;
use std::mem::{MaybeUninit, transmute};
use std::ops::Deref;
use std::ptr::null_mut;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use smallvec::SmallVec;

pub type Object<'py> = Bound<'py, PyAny>;
pub type Pointer = *mut ffi::PyObject;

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

/// A string that is made once. pyo3's own macro lets other threads run meanwhile, and one of them may fork.
macro_rules! intern {
    ($py:expr, $text:literal) => {{
        use $crate::python::interpreter::UnderGil;
        static TEXT: UnderGil<std::cell::OnceCell<pyo3::Py<pyo3::types::PyString>>> =
            UnderGil::new(std::cell::OnceCell::new());
        TEXT.get($py).get_or_init(|| pyo3::types::PyString::intern($py, $text).unbind()).bind($py)
    }};
}
pub(super) use intern;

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

/// Every call of Python code goes through here, for the sake of daemon threads.
#[inline(always)]
fn guarded(py: Python, call: impl FnOnce() -> *mut ffi::PyObject) -> PyResult<Object> {
    let stop = StopThread;
    let result = call();
    std::mem::forget(stop);
    // SAFETY: a call returns a new reference, or null with an exception set.
    unsafe { Bound::from_owned_ptr_or_err(py, result) }
}

#[inline]
pub fn call<'py, const COUNT: usize>(
    callable: &Object<'py>,
    args: [&Object<'py>; COUNT],
) -> PyResult<Object<'py>> {
    const { assert!(COUNT <= 3) };
    let [a, b, c, end] = std::array::from_fn(|index| args.get(index).map_or(null_mut(), |arg| arg.as_ptr()));
    // pyo3 declares that the function never unwinds, so it is hidden from the optimiser.
    let function = black_box(ffi::PyObject_CallFunctionObjArgs as *const ());
    // SAFETY: that function takes a callable and its arguments up to a null, all alive for the call.
    guarded(callable.py(), || unsafe {
        let function: unsafe extern "C-unwind" fn(Pointer, ...) -> Pointer = transmute(function);
        function(callable.as_ptr(), a, b, c, end)
    })
}

/// `callable(*args, **keywords)`
pub fn call_with<'py>(
    callable: &Object<'py>,
    args: &[Object<'py>],
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Object<'py>> {
    let args = tuple(callable.py(), args.iter().cloned())?;
    let function = black_box(ffi::PyObject_Call as *const ());
    // SAFETY: as in `call`; this function takes a callable, a tuple and a dict or null.
    guarded(callable.py(), || unsafe {
        let function: unsafe extern "C-unwind" fn(Pointer, Pointer, Pointer) -> Pointer = transmute(function);
        function(callable.as_ptr(), args.as_ptr(), keywords.map_or(null_mut(), Bound::as_ptr))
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
            ffi::PyTuple_SetItem(tuple.as_ptr(), index as _, item.into_ptr());
        }
        Ok(tuple)
    }
}

/// Calls `work` with a tuple's items, which the stable ABI does not lend as a slice.
#[inline(always)]
pub fn with_items<'py, T>(tuple: &Bound<'py, PyTuple>, work: impl FnOnce(&[Object<'py>]) -> T) -> T {
    let mut items = SmallVec::<[Borrowed<PyAny>; 16]>::new();
    tuple.iter_borrowed().for_each(|item| items.push(item));
    // SAFETY: `Borrowed` and `Bound` are both transparent wrappers of the pointer, and the tuple holds each.
    work(unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), items.len()) })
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

/// The first key and value from `position` on, which is moved past them. Quicker than looking up a key.
///
/// They are borrowed from the dict, and so good only until Python code runs.
#[inline(always)]
pub fn next_item(dict: &Bound<PyDict>, position: &mut isize) -> Option<(Pointer, Pointer)> {
    // Some processors guess that a place on the stack still has its first value, and pay for being wrong.
    let (mut key, mut value) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: takes any position in a dict, and fills in the key and the value if it finds them.
    unsafe {
        let is_found = ffi::PyDict_Next(dict.as_ptr(), position, key.as_mut_ptr(), value.as_mut_ptr()) != 0;
        is_found.then(|| (key.assume_init(), value.assume_init()))
    }
}

/// Each key and value, after a position at which `next_item` finds them.
pub fn items<'py>(dict: &Bound<'py, PyDict>) -> Vec<(isize, Object<'py>, Object<'py>)> {
    let (py, mut position) = (dict.py(), 0);
    let next = || {
        let (key, value) = next_item(dict, &mut position)?;
        // SAFETY: the dict holds both, and nothing has run since it was asked.
        Some(unsafe {
            (position - 1, Bound::from_borrowed_ptr(py, key), Bound::from_borrowed_ptr(py, value))
        })
    };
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
