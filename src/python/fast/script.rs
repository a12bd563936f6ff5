//! The native base of `Script`: calling a registered script on a sync client or pipeline.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PySuper, PyTuple, PyType};

use super::methods::{self, Answer, Call};
use super::pipeline::{self, PipelineBase};
use super::request::Request;
use super::shortcuts::Args;
use super::{FastPath, client};
use crate::python::call::catching;
use crate::python::exclusive::Section;
use crate::python::interpreter::{
    Object, Pointer, Vectorcall, allow_vectorcall, attached, call, call_by_class, call_with, exactly, intern,
    tuple, vars,
};
use crate::python::witness::steady_entry;

#[pyclass(frozen, subclass, module = "redlet._native")]
pub struct ScriptBase {
    vectorcall: Vectorcall,
    fast: Py<FastPath>,
}

/// What `call_slot` gives until somebody replaces `__call__`.
static OWN_CALL: AtomicUsize = AtomicUsize::new(0);

#[inline(always)]
fn call_slot(object: &Object) -> usize {
    // SAFETY: the class is alive.
    unsafe { (*object.get_type_ptr()).tp_call }.map_or(0, |function| function as usize)
}

#[inline(always)]
fn has_own_call(object: &Object) -> bool {
    call_slot(object) == OWN_CALL.load(Relaxed)
}

fn has_vectorcall(object: &Object) -> bool {
    // SAFETY: the class is alive.
    unsafe { ffi::PyType_HasFeature(object.get_type_ptr(), ffi::Py_TPFLAGS_HAVE_VECTORCALL) != 0 }
}

#[pymethods]
impl ScriptBase {
    #[new]
    #[classmethod]
    #[pyo3(signature = (*_args, **_options))]
    fn new(
        class: &Bound<PyType>,
        _args: &Bound<PyTuple>,
        _options: Option<&Bound<PyDict>>,
    ) -> PyResult<ScriptBase> {
        Ok(ScriptBase {
            vectorcall,
            fast: class.getattr(intern!(class.py(), "_fast_path"))?.cast_into()?.unbind(),
        })
    }

    /// First called on any instance of the class that redlet gives out.
    fn _allow_vectorcall(script: &Bound<Self>) {
        OWN_CALL.store(call_slot(script), Relaxed);
        // SAFETY: every instance has the field, and `enter` leaves a class that has been changed to its `tp_call`.
        unsafe { allow_vectorcall(script, &script.get().vectorcall, 0) }
    }

    /// redis-py's own, for the calls that `vectorcall` leaves.
    #[pyo3(signature = (*args, **keywords))]
    fn __call__<'py>(
        script: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let py = script.py();
        // Python does not give it to a subclass before 3.12, and since then does not give it back after a mock.
        if has_own_call(script) && !has_vectorcall(script) {
            ScriptBase::_allow_vectorcall(script);
            return call_with(script, args.as_slice(), keywords);
        }
        let inherited =
            PySuper::new(&py.get_type::<ScriptBase>(), script)?.getattr(intern!(py, "__call__"))?;
        call_with(&inherited, args.as_slice(), keywords)
    }
}

unsafe extern "C-unwind" fn vectorcall(
    this: Pointer,
    args: *const Pointer,
    count: usize,
    names: Pointer,
) -> Pointer {
    // SAFETY: only the interpreter calls this, by its convention, and with a `ScriptBase`.
    unsafe { attached!(enter)(this, args, ffi::PyVectorcall_NARGS(count), names) }
}

#[inline(always)]
unsafe fn enter(
    py: Python,
    this: Pointer,
    args: *const Pointer,
    count: ffi::Py_ssize_t,
    names: Pointer,
) -> PyResult<Pointer> {
    // SAFETY: as in `vectorcall`.
    let (call, script) = unsafe {
        let call = Call::lent(py, &this, args, count as usize, &names, methods::evalsha(py)[0]);
        (call, Bound::ref_from_ptr(py, &this).cast_unchecked::<ScriptBase>())
    };
    let (parameters, mut given) =
        ([intern!(py, "keys"), intern!(py, "args"), intern!(py, "client")], [None; 3]);
    let answer = match call.bind(&parameters.map(Bound::as_unbound), &mut given) {
        Some(()) if has_own_call(script) => {
            catching(|| run(script, given[0], given[1], given[2].filter(|client| !client.is_none())))?
        }
        _ => None,
    };
    answer
        .map_or_else(|| call_by_class(script, call.positional, call.keywords()?.as_ref()), Ok)
        .map(Bound::into_ptr)
}

#[inline]
fn run<'py>(
    script: &Bound<'py, ScriptBase>,
    keys: Option<&Object<'py>>,
    args: Option<&Object<'py>>,
    sender: Option<&Object<'py>>,
) -> Answer<'py> {
    let (py, fast) = (script.py(), script.get().fast.get());
    let _section = Section::enter(py);
    if fast.kind_of(script, None)?.is_none() {
        return Ok(None);
    }
    let Some(attributes) = vars(script) else { return Ok(None) };
    let sender = sender.cloned().or_else(|| steady_entry!(&attributes, intern!(py, "registered_client")));
    let Some((sender, sha)) = sender.zip(steady_entry!(&attributes, intern!(py, "sha"))) else {
        return Ok(None);
    };
    let mut words = Args::new();
    words.push(sha);
    words.push(PyInt::new(py, 0).into_any());
    let Some(key_count) = append(&mut words, keys).filter(|_| append(&mut words, args).is_some()) else {
        return Ok(None);
    };
    words[1] = PyInt::new(py, key_count).into_any();
    let (request, [of_clients, of_pipelines]) =
        (Request { name: intern!(py, "EVALSHA"), args: &words, options: None }, methods::evalsha(py));
    let Some(client) = client::native(&sender) else {
        let Ok(pipeline) = sender.cast::<PipelineBase>() else { return Ok(None) };
        return pipeline::natively(pipeline, of_pipelines.number, |queue| {
            queue.queue_script(pipeline, script, request)
        });
    };
    let Some(kind) = fast.kind_of(client, Some(of_clients.number))?.filter(|kind| !kind.is_async) else {
        return Ok(None);
    };
    match client::send(client, kind, request) {
        Err(error) if error.is_instance(py, fast.hooks.no_script_error.bind(py)) => {
            let rest = tuple(py, words[1..].iter().cloned())?;
            call(&script.getattr(intern!(py, "_load_and_run"))?, [client, &rest]).map(Some)
        }
        answer => answer,
    }
}

/// Appends the items of a list or tuple, and returns how many there were.
#[inline]
fn append<'py>(words: &mut Args<'py>, items: Option<&Object<'py>>) -> Option<usize> {
    let before = words.len();
    if let Some(list) = items.and_then(exactly::<PyList>) {
        list.iter().for_each(|item| words.push(item));
    } else if let Some(items) = items {
        exactly::<PyTuple>(items)?.iter().for_each(|item| words.push(item));
    }
    Some(words.len() - before)
}
