//! The native base of `Script`: calling a registered script on a sync client.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PySuper, PyTuple, PyType};
use pyo3::{ffi, intern};

use super::client::{self, ClientBase};
use super::interpreter::{Object, call, call_method, exactly, imported, tuple};
use super::methods::Answer;
use super::overrides::{self, Intact};
use super::request::Request;
use super::shortcuts::Args;

#[pyclass(frozen, subclass, module = "redlet._native")]
pub struct ScriptBase;

#[pymethods]
impl ScriptBase {
    #[new]
    #[pyo3(signature = (*_args, **_options))]
    fn new(_args: &Bound<PyTuple>, _options: Option<&Bound<PyDict>>) -> ScriptBase {
        ScriptBase
    }

    #[pyo3(signature = (keys = None, args = None, client = None))]
    fn __call__<'py>(
        script: &Bound<'py, Self>,
        keys: Option<&Object<'py>>,
        args: Option<&Object<'py>>,
        client: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        if let Some(result) = run(script, keys, args, client)? {
            return Ok(result);
        }
        let (py, given) = (script.py(), PyDict::new(script.py()));
        for (name, value) in [("keys", keys), ("args", args), ("client", client)] {
            value.map(|value| given.set_item(name, value)).transpose()?;
        }
        let inherited =
            PySuper::new(&py.get_type::<ScriptBase>(), script)?.getattr(intern!(py, "__call__"))?;
        call(&inherited, &[] as &[Object], Some(&given))
    }
}

#[inline]
fn run<'py>(
    script: &Object<'py>,
    keys: Option<&Object<'py>>,
    args: Option<&Object<'py>>,
    client: Option<&Object<'py>>,
) -> Answer<'py> {
    let py = script.py();
    let client = client.cloned().map_or_else(|| script.getattr(intern!(py, "registered_client")), Ok)?;
    if overrides::of_class_of(script)? != Intact::All {
        return Ok(None);
    }
    let mut words = Args::new();
    words.push(intern!(py, "EVALSHA").as_any().clone());
    words.push(script.getattr(intern!(py, "sha"))?);
    words.push(PyInt::new(py, 0).into_any());
    let Some(key_count) = append(&mut words, keys).filter(|_| append(&mut words, args).is_some()) else {
        return Ok(None);
    };
    words[2] = PyInt::new(py, key_count).into_any();
    if !has_base(&client, imported!(py, "redlet.client", "Client")?) {
        return queue(script, &client, &words[1..]);
    }
    let client = client.cast::<ClientBase>()?;
    match client::run(client, Request { args: &words, options: None }, Intact::All, false) {
        Err(error) if error.is_instance(py, imported!(py, "redis.exceptions", "NoScriptError")?) => {
            let rest = tuple(py, words[2..].iter().cloned())?;
            call_method(script, intern!(py, "_load_and_run"), &[client, &rest]).map(Some)
        }
        answer => answer,
    }
}

/// As redis-py does, but without its checks for cluster classes, which take longer than most scripts.
fn queue<'py>(script: &Object<'py>, pipeline: &Object<'py>, words: &[Object<'py>]) -> Answer<'py> {
    let py = script.py();
    if !pipeline.get_type().is(imported!(py, "redlet.client", "Pipeline")?)
        || pipeline.getattr(intern!(py, "watching"))?.is_truthy()?
    {
        return Ok(None);
    }
    call_method(&pipeline.getattr(intern!(py, "scripts"))?, intern!(py, "add"), &[script])?;
    call(&pipeline.getattr(intern!(py, "evalsha"))?, words, None).map(Some)
}

/// `isinstance`, without asking redis-py's metaclass, which is slow.
#[inline]
fn has_base(object: &Object, class: &Object) -> bool {
    // SAFETY: both are classes.
    class.is_instance_of::<PyType>()
        && unsafe { ffi::PyType_IsSubtype(object.get_type_ptr(), class.as_ptr().cast()) } != 0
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
