//! Puts native methods on the Python classes. Each either does the call or steps aside for the inherited one.

use std::borrow::Borrow;
use std::ffi::CString;
use std::sync::OnceLock;

use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PySuper, PyTuple, PyType};

use super::client::{self, ClientBase};
use super::pipeline::{self, PipelineBase};
use super::shortcuts::{self, Shortcut};
use crate::python::call::catching;
use crate::python::exclusive::Section;
use crate::python::interpreter::{Object, attached, call_with, intern};

/// `None` steps aside.
pub type Answer<'py> = PyResult<Option<Object<'py>>>;
pub type Native = for<'a, 'py> fn(&Call<'a, 'py>) -> Answer<'py>;

/// A method call, as the interpreter passes it.
pub struct Call<'a, 'py> {
    pub receiver: &'a Object<'py>,
    pub positional: &'a [Object<'py>],
    keyword_names: Option<&'a Bound<'py, PyTuple>>,
    keyword_values: &'a [Object<'py>],
    pub method: &'static Method,
}

pub struct Method {
    name: &'static str,
    /// Its place among the methods of clients, or of pipelines.
    pub number: usize,
    native: Native,
    pub shortcut: Option<Shortcut>,
}

impl<'a, 'py> Call<'a, 'py> {
    /// # Safety
    ///
    /// These are what the interpreter lends to a method: `count` arguments, and one more for each of `names`,
    /// which is a tuple or null.
    #[inline(always)]
    pub unsafe fn lent(
        py: Python<'py>,
        receiver: &'a *mut PyObject,
        args: *const *mut PyObject,
        count: usize,
        names: &'a *mut PyObject,
        method: &'static Method,
    ) -> Self {
        // SAFETY: `Bound` has the layout of a pointer.
        unsafe {
            let keyword_names =
                (!names.is_null()).then(|| Bound::ref_from_ptr(py, names).cast_unchecked::<PyTuple>());
            let total = count + keyword_names.map_or(0, PyTupleMethods::len);
            let args: &[Object] =
                if total == 0 { &[] } else { std::slice::from_raw_parts(args.cast(), total) };
            let (receiver, (positional, keyword_values)) =
                (Bound::ref_from_ptr(py, receiver), args.split_at(count));
            Call { receiver, positional, keyword_names, keyword_values, method }
        }
    }

    pub fn py(&self) -> Python<'py> {
        self.receiver.py()
    }

    /// The receiver of a method in `client::METHODS` or of a client's shortcut.
    #[inline]
    pub fn client(&self) -> &'a Bound<'py, ClientBase> {
        // SAFETY: the descriptor has checked the receiver against its class, and `install` that class.
        unsafe { self.receiver.cast_unchecked() }
    }

    /// The receiver of a method in `pipeline::METHODS` or of a pipeline's shortcut.
    #[inline]
    pub fn pipeline(&self) -> &'a Bound<'py, PipelineBase> {
        // SAFETY: as for `client`.
        unsafe { self.receiver.cast_unchecked() }
    }

    pub fn has_keywords(&self) -> bool {
        !self.keyword_values.is_empty()
    }

    /// Puts each argument at its parameter's place. `None` if one has no place, or shares it.
    #[inline]
    pub fn bind(
        &self,
        names: &[impl Borrow<Py<PyString>>],
        places: &mut [Option<&'a Object<'py>>],
    ) -> Option<()> {
        self.bind_some(self.positional, names, places)
    }

    /// Like `bind`, for only the first of the positional arguments.
    #[inline]
    pub fn bind_some(
        &self,
        positional: &'a [Object<'py>],
        names: &[impl Borrow<Py<PyString>>],
        places: &mut [Option<&'a Object<'py>>],
    ) -> Option<()> {
        if positional.len() > names.len() {
            return None;
        }
        places.iter_mut().zip(positional).for_each(|(place, value)| *place = Some(value));
        for (index, value) in self.keyword_values.iter().enumerate() {
            let name = self.keyword_names?.get_borrowed_item(index).ok()?;
            // A name that is written in a program is interned.
            if places[names.iter().position(|known| known.borrow().is(name))?].replace(value).is_some() {
                return None;
            }
        }
        Some(())
    }

    #[inline]
    pub fn keywords(&self) -> PyResult<Option<Bound<'py, PyDict>>> {
        let Some(names) = self.keyword_names.filter(|_| self.has_keywords()) else { return Ok(None) };
        let keywords = PyDict::new(self.py());
        for (name, value) in names.iter_borrowed().zip(self.keyword_values) {
            keywords.set_item(name, value)?;
        }
        Ok(Some(keywords))
    }

    #[inline(never)]
    fn step_aside(&self) -> PyResult<Object<'py>> {
        let py = self.py();
        let class = self.receiver.get_type().getattr(intern!(py, "_native_class"))?;
        let inherited = PySuper::new(class.cast()?, self.receiver)?.getattr(self.method.name)?;
        call_with(&inherited, self.positional, self.keywords()?.as_ref())
    }
}

/// Those of clients and those of pipelines. They hold nothing of Python's but strings.
static METHODS: OnceLock<[Vec<Method>; 2]> = OnceLock::new();

#[inline]
fn methods(py: Python) -> &'static [Vec<Method>; 2] {
    let list = |own: &[(&'static str, Native)], run_shortcut: Native| {
        let shortcuts = shortcuts::all(py).map(|shortcut| (shortcut.method, run_shortcut, Some(shortcut)));
        let all = own.iter().map(|&(name, native)| (name, native, None)).chain(shortcuts);
        all.enumerate()
            .map(|(number, (name, native, shortcut))| Method { name, number, native, shortcut })
            .collect()
    };
    METHODS.get_or_init(|| {
        [list(client::METHODS, client::run_shortcut), list(pipeline::METHODS, pipeline::run_shortcut)]
    })
}

/// The names of the native methods of clients and of pipelines, in the order of their numbers.
#[pyfunction]
pub fn native_methods(py: Python) -> [Vec<&'static str>; 2] {
    methods(py).each_ref().map(|methods| methods.iter().map(|method| method.name).collect())
}

pub fn shortcut_named(py: Python, name: &str) -> Option<(&'static Method, &'static Shortcut)> {
    let method = methods(py)[0].iter().find(|method| method.name == name)?;
    Some((method, method.shortcut.as_ref()?))
}

/// That of clients, and that of pipelines.
#[inline]
pub fn evalsha(py: Python) -> [&'static Method; 2] {
    static FOUND: OnceLock<[&Method; 2]> = OnceLock::new();
    let find = |methods: &'static Vec<Method>| methods.iter().find(|method| method.name == "evalsha");
    *FOUND.get_or_init(|| methods(py).each_ref().map(|methods| find(methods).expect("it has a shortcut")))
}

// A C method is told nothing about which method it is, so each needs an entry point of its own.
const MAX_METHODS: usize = 128;
const INDICES: isize = 2 * MAX_METHODS as isize;
const ENTRY_POINTS: [[ffi::PyCFunctionFastWithKeywords; 32]; 8] = {
    macro_rules! row {
        ($row:literal: $($column:literal)*) => { [$(entry_point::<{ $row * 32 + $column }>),*] };
    }
    macro_rules! rows {
        ($($row:literal)*) => {
            [$(row!($row: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)),*]
        };
    }
    rows!(0 1 2 3 4 5 6 7)
};

unsafe extern "C" fn entry_point<const INDEX: usize>(
    receiver: *mut PyObject,
    args: *const *mut PyObject,
    count: ffi::Py_ssize_t,
    names: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: only the interpreter calls this, by the fast-call convention.
    unsafe { attach(receiver, args, count * INDICES + INDEX as isize, names) }
}

#[inline(never)]
unsafe extern "C" fn attach(
    receiver: *mut PyObject,
    args: *const *mut PyObject,
    count_and_index: ffi::Py_ssize_t,
    names: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: the interpreter is running, since it made this call.
    unsafe { attached!(enter)(receiver, args, count_and_index, names) }
}

#[inline(always)]
unsafe fn enter(
    py: Python,
    receiver: *mut PyObject,
    args: *const *mut PyObject,
    count_and_index: ffi::Py_ssize_t,
    names: *mut PyObject,
) -> PyResult<*mut PyObject> {
    let (count, index) =
        (count_and_index as usize / INDICES as usize, count_and_index as usize % INDICES as usize);
    let run = || {
        let method = &methods(py)[index / MAX_METHODS][index % MAX_METHODS];
        // SAFETY: the interpreter has lent them.
        let call = unsafe { Call::lent(py, &receiver, args, count, &names, method) };
        let _section = Section::enter(py);
        (method.native)(&call)?.map_or_else(|| call.step_aside(), Ok).map(Bound::into_ptr)
    };
    catching(run)
}

/// Gives `class` those native methods of its kind for which `docs` has a docstring.
#[pyfunction]
pub fn install(class: &Bound<PyType>, docs: &Bound<PyDict>) -> PyResult<()> {
    let py = class.py();
    // pyo3 imports this type on first use, which would fail if that were a `__del__` at exit.
    py.get_type::<PySuper>();
    let kind = match (class.is_subclass_of::<ClientBase>()?, class.is_subclass_of::<PipelineBase>()?) {
        (true, _) => 0,
        (_, true) => 1,
        _ => return Err(PyTypeError::new_err(format!("{class} is neither a client nor a pipeline"))),
    };
    let entry_points = &ENTRY_POINTS.as_flattened()[kind * MAX_METHODS..][..MAX_METHODS];
    for method in &methods(py)[kind] {
        let Some(doc) = docs.get_item(method.name)? else { continue };
        // The descriptor points into its definition for as long as the process lives.
        let definition = Box::leak(Box::new(ffi::PyMethodDef {
            ml_name: CString::new(method.name)?.into_raw(),
            ml_meth: ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: entry_points[method.number] },
            ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
            ml_doc: CString::new(doc.extract::<String>()?)?.into_raw(),
        }));
        // SAFETY: takes a class and a lasting definition; returns a new reference, or null with an exception.
        let descriptor = unsafe {
            Bound::from_owned_ptr_or_err(py, ffi::PyDescr_NewMethod(class.as_type_ptr(), definition))
        };
        class.setattr(method.name, descriptor?)?;
    }
    class.setattr("_native_class", class)
}
