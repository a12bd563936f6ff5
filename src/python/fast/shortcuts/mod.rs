//! Turns ordinary calls of redis-py's busiest methods into requests, as those methods would.

mod builders;
mod table;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use smallvec::SmallVec;

use super::FastPath;
use super::arguments::is_plain;
use super::methods::{Answer, Call};
use super::request::Request;
use crate::python::interpreter::Object;

const MAX_PARAMETERS: usize = 8;

pub type Args<'py> = SmallVec<[Object<'py>; 8]>;

/// A call on its way to being a request.
pub struct Draft<'a, 'py> {
    py: Python<'py>,
    fast: &'a FastPath,
    /// By parameter; `None` for one that was left out.
    given: [Option<&'a Object<'py>>; MAX_PARAMETERS],
    rest: &'a [Object<'py>],
    args: Args<'py>,
    options: Option<&'a Bound<'py, PyDict>>,
}

/// Fills in a draft's arguments and options, or gives `None` for a call that is not ordinary.
type Build = fn(&mut Draft) -> Option<()>;

pub struct Shortcut {
    pub method: &'static str,
    command: Py<PyString>,
    parameters: Vec<&'static str>,
    required: usize,
    takes_rest: bool,
    build: Build,
}

pub fn all(py: Python) -> impl Iterator<Item = Shortcut> {
    table::SHORTCUTS.iter().map(move |&(signature, command, build)| {
        let mut names = signature.split(['(', ',', ' ', ')']).filter(|name| !name.is_empty());
        let method = names.next().unwrap_or_default();
        let named = names.filter(|name| !name.starts_with('*'));
        Shortcut {
            method,
            command: PyString::intern(py, command).unbind(),
            required: named.clone().filter(|name| !name.ends_with('?')).count(),
            parameters: named.map(|name| name.trim_end_matches('?')).collect(),
            takes_rest: signature.contains('*'),
            build,
        }
    })
}

/// The calls that have shortcuts, for comparing with redis-py.
#[pyfunction]
pub fn signatures() -> Vec<&'static str> {
    table::SHORTCUTS.iter().map(|row| row.0).collect()
}

/// Calls `submit` with the request that a shortcut's call stands for, or steps aside.
#[inline]
pub fn with_request<'py>(
    fast: &FastPath,
    call: &Call<'_, 'py>,
    submit: impl FnOnce(Request<'_, 'py>) -> Answer<'py>,
) -> Answer<'py> {
    let (py, Some(shortcut)) = (call.py(), &call.method.shortcut) else { return Ok(None) };
    let mut draft = Draft { py, fast, given: [None; _], rest: &[], args: Args::new(), options: None };
    let named = if shortcut.takes_rest { shortcut.parameters.len() } else { usize::MAX };
    let (positional, rest) = call.positional.split_at(named.min(call.positional.len()));
    draft.rest = rest;
    draft.args.push(shortcut.command.bind(py).as_any().clone());
    let ordinary = call.bind_some(positional, &shortcut.parameters, &mut draft.given).is_some()
        && draft.given[..shortcut.required].iter().all(|value| value.is_some_and(|value| !value.is_none()))
        && (shortcut.build)(&mut draft).is_some()
        && draft.args.iter().all(is_plain);
    if ordinary { submit(Request { args: &draft.args, options: draft.options }) } else { Ok(None) }
}
