//! Calling a registered script on a sync client.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyList, PyTuple};
use smallvec::{SmallVec, smallvec};

use super::client::{self, ClientBase};
use super::interpreter::{Object, call_method, imported};
use super::methods::{Answer, Call, Native};
use super::overrides::{self, Intact};
use super::request::Request;

pub const METHODS: &[(&str, Native)] = &[("__call__", call_script)];

fn call_script<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    let (py, script, mut given) = (call.py(), call.receiver, [None; 3]);
    if call.bind(&["keys", "args", "client"], &mut given).is_none()
        || overrides::of_class_of(script)? != Intact::All
    {
        return Ok(None);
    }
    let [keys, args, client] = given.map(|value| value.filter(|value| !value.is_none()));
    let client = client.cloned().map_or_else(|| script.getattr(intern!(py, "registered_client")), Ok)?;
    let Ok(client) = client.cast::<ClientBase>() else { return Ok(None) };
    let name = intern!(py, "EVALSHA").as_any();
    let mut words: SmallVec<[Object; 8]> =
        smallvec![name.clone(), script.getattr(intern!(py, "sha"))?, name.clone()];
    let Some(key_count) = append(&mut words, keys).filter(|_| append(&mut words, args).is_some()) else {
        return Ok(None);
    };
    words[2] = PyInt::new(py, key_count).into_any();
    // An async client has no `_sock`, and its links are for async use only.
    if !client.is_instance(imported!(py, "redlet.client", "Client")?)? {
        return Ok(None);
    }
    match client::run(client, Request { args: &words, options: None }, Intact::All, false) {
        Err(error) if error.is_instance(py, imported!(py, "redis.exceptions", "NoScriptError")?) => {
            let rest = PyTuple::new(py, &words[2..])?;
            call_method(script, intern!(py, "_load_and_run"), &[client, &rest]).map(Some)
        }
        answer => answer,
    }
}

/// Appends the items of a list or tuple, and returns how many there were.
fn append<'py>(words: &mut SmallVec<[Object<'py>; 8]>, items: Option<&Object<'py>>) -> Option<usize> {
    let before = words.len();
    match items {
        None => {}
        Some(items) if items.is_exact_instance_of::<PyList>() => words.extend(items.cast::<PyList>().ok()?),
        Some(items) => words.extend(items.cast_exact::<PyTuple>().ok()?),
    }
    Some(words.len() - before)
}
