//! The shortcuts of stock clients and pipelines, which `patch` puts in redis-py's own classes.
//!
//! One is entered only by a direct call, as in `r.get(key)`. Any other look at the attribute gives redis-py's
//! function, so mocks, `autospec` and `inspect` find what they expect.

use std::mem::transmute;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyList, PyString, PyTuple, PyType};

use super::methods::{self, Answer, Call, Method};
use super::request::Request;
use super::{FastPath, client, shortcuts};
use crate::dispatch::table::{self, flags::flag};
use crate::python::call::catching;
use crate::python::exclusive::Section;
use crate::python::interpreter::{
    Object, Pointer, Vectorcall, allow_vectorcall, attached, call_with, entry, intern, tuple, vars,
};

#[pyclass(frozen, immutable_type, module = "redlet._native")]
pub struct StockMethod {
    vectorcall: Vectorcall,
    fast: Py<FastPath>,
    #[pyo3(get, name = "__wrapped__")]
    function: Py<PyAny>,
    method: &'static Method,
    /// A pipeline's queue is in plain view, and redis-py puts options in it with each read.
    may_be_queued: bool,
}

#[pymethods]
impl StockMethod {
    /// `None` if there is no shortcut of that name.
    #[staticmethod]
    fn around<'py>(fast: Bound<'py, FastPath>, name: &str, function: Py<PyAny>) -> Answer<'py> {
        let py = fast.py();
        let Some((method, shortcut)) = methods::shortcut_named(py, name) else { return Ok(None) };
        let command = table::find(shortcut.command.to_str(py)?.as_bytes());
        let may_be_queued = command.is_some_and(|command| command.has(flag::WRITE));
        let made =
            Bound::new(py, StockMethod { vectorcall, fast: fast.unbind(), function, method, may_be_queued })?;
        // SAFETY: the class has no subclass. Calling one with a receiver is the same as calling what `__get__` gives.
        unsafe { allow_vectorcall(&made, &made.get().vectorcall, ffi::Py_TPFLAGS_METHOD_DESCRIPTOR) };
        Ok(Some(made.into_any()))
    }

    fn __get__<'py>(&self, instance: &Object<'py>, owner: &Object<'py>) -> PyResult<Object<'py>> {
        self.function.bind(instance.py()).call_method1(intern!(instance.py(), "__get__"), (instance, owner))
    }

    #[pyo3(signature = (*args, **keywords))]
    fn __call__<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        call_with(self.function.bind(args.py()), args.as_slice(), keywords)
    }

    /// For those who read a class's `__dict__`, as `mock` does.
    #[getter]
    fn __class__<'py>(&self, py: Python<'py>) -> Bound<'py, PyType> {
        self.function.bind(py).get_type()
    }

    fn __getattr__<'py>(&self, name: &Bound<'py, PyString>) -> PyResult<Object<'py>> {
        self.function.bind(name.py()).getattr(name)
    }
}

/// redis-py's function is called from here, so that no native frame with work left lies under it.
unsafe extern "C-unwind" fn vectorcall(
    this: Pointer,
    args: *const Pointer,
    count: usize,
    names: Pointer,
) -> Pointer {
    // SAFETY: only the interpreter calls this, by its convention, and with a `StockMethod`.
    unsafe {
        let result = attached!(enter)(this, args, ffi::PyVectorcall_NARGS(count), names);
        if result != this {
            return result;
        }
        let py = Python::assume_attached();
        let function = Bound::ref_from_ptr(py, &this).cast_unchecked::<StockMethod>().get().function.as_ptr();
        let stock = std::hint::black_box(ffi::PyObject_Vectorcall as *const ());
        transmute::<*const (), Vectorcall>(stock)(function, args, count, names)
    }
}

/// Returns `this`, borrowed, to step aside.
#[inline(always)]
unsafe fn enter(
    py: Python,
    this: Pointer,
    args: *const Pointer,
    count: ffi::Py_ssize_t,
    names: Pointer,
) -> PyResult<Pointer> {
    if count == 0 {
        return Ok(this);
    }
    catching(|| {
        // SAFETY: as in `vectorcall`. The receiver is the first argument.
        let (method, call) = unsafe {
            let method = Bound::ref_from_ptr(py, &this).cast_unchecked::<StockMethod>().get();
            (method, Call::lent(py, &*args, args.add(1), count as usize - 1, &names, method.method))
        };
        let _section = Section::enter(py);
        Ok(method.run(&call)?.map_or(this, Bound::into_ptr))
    })
}

impl StockMethod {
    #[inline(always)]
    fn run<'py>(&self, call: &Call<'_, 'py>) -> Answer<'py> {
        let (fast, sender) = (self.fast.get(), call.receiver);
        let Some(kind) = fast.kind_of(sender, None)?.filter(|kind| kind.is_stock) else { return Ok(None) };
        if kind.is_pipeline && !self.may_be_queued {
            return Ok(None);
        }
        shortcuts::with_request(
            fast,
            call,
            #[inline(always)]
            |request| {
                if !kind.is_pipeline && !kind.is_async {
                    return client::send_for(fast, sender, None, kind, request);
                }
                let Some(attributes) = vars(sender) else { return Ok(None) };
                match fast.is_mocked(sender, &attributes)? {
                    true => Ok(None),
                    false if kind.is_pipeline => queue(sender, &attributes, request),
                    false => client::later(fast, sender, request),
                }
            },
        )
    }
}

/// Adds to `command_stack`, unless the command would run at once.
fn queue<'py>(
    pipeline: &Object<'py>,
    attributes: &Bound<'py, PyDict>,
    request: Request<'_, 'py>,
) -> Answer<'py> {
    let py = pipeline.py();
    let is = |name, wanted| entry(attributes, name).is_some_and(|flag| flag.is(&*PyBool::new(py, wanted)));
    let is_queueing = is(intern!(py, "watching"), false) || is(intern!(py, "explicit_transaction"), true);
    let stack = entry(attributes, intern!(py, "command_stack")).filter(|_| is_queueing);
    let (Some(Ok(stack)), None) = (stack.map(Bound::cast_into_exact::<PyList>), request.options) else {
        return Ok(None);
    };
    stack.append(tuple(py, [tuple(py, request.words())?, PyDict::new(py).into_any()].into_iter())?)?;
    Ok(Some(pipeline.clone()))
}
