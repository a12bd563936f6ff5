//! The native base of `Script`: calling a registered script on a sync client or pipeline.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PySuper, PyTuple, PyType};

use super::methods::{self, Answer};
use super::pipeline::{self, PipelineBase};
use super::request::Request;
use super::shortcuts::Args;
use super::{FastPath, client};
use crate::python::call::catching;
use crate::python::exclusive::Section;
use crate::python::interpreter::{Object, call, call_with, exactly, intern, tuple};

#[pyclass(frozen, subclass, module = "redlet._native")]
pub struct ScriptBase {
    fast: Py<FastPath>,
}

/// Tells None from an argument that was left out, as some releases of redis-py do.
fn given<'py>(value: &Object<'py>) -> PyResult<Option<Object<'py>>> {
    Ok(Some(value.clone()))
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
        Ok(ScriptBase { fast: class.getattr(intern!(class.py(), "_fast_path"))?.cast_into()?.unbind() })
    }

    #[pyo3(signature = (keys = None, args = None, client = None))]
    fn __call__<'py>(
        script: &Bound<'py, Self>,
        #[pyo3(from_py_with = given)] keys: Option<Object<'py>>,
        #[pyo3(from_py_with = given)] args: Option<Object<'py>>,
        client: Option<Object<'py>>,
    ) -> PyResult<Object<'py>> {
        if let Some(result) = catching(|| run(script, keys.as_ref(), args.as_ref(), client.as_ref()))? {
            return Ok(result);
        }
        let (py, given) = (script.py(), PyDict::new(script.py()));
        for (name, value) in [("keys", keys), ("args", args), ("client", client)] {
            value.map(|value| given.set_item(name, value)).transpose()?;
        }
        let inherited =
            PySuper::new(&py.get_type::<ScriptBase>(), script)?.getattr(intern!(py, "__call__"))?;
        call_with(&inherited, &[], Some(&given))
    }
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
    let sender = sender.cloned().map_or_else(|| script.getattr(intern!(py, "registered_client")), Ok)?;
    let mut words = Args::new();
    words.push(script.getattr(intern!(py, "sha"))?);
    words.push(PyInt::new(py, 0).into_any());
    let Some(key_count) = append(&mut words, keys).filter(|_| append(&mut words, args).is_some()) else {
        return Ok(None);
    };
    words[1] = PyInt::new(py, key_count).into_any();
    let (request, [of_clients, of_pipelines]) =
        (Request { name: intern!(py, "EVALSHA"), args: &words, options: None }, methods::evalsha(py));
    let Some(client) = client::native(&sender) else {
        let Ok(pipeline) = sender.cast::<PipelineBase>() else { return Ok(None) };
        return pipeline::natively(pipeline, of_pipelines, |queue| {
            queue.queue_script(pipeline, script, request)
        });
    };
    let Some(kind) = fast.kind_of(client, Some(of_clients))?.filter(|kind| !kind.is_async) else {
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
