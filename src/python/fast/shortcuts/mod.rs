//! Turns ordinary calls of redis-py's busiest methods into requests, as those methods would.

mod builders;
mod table;

use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use smallvec::SmallVec;

use super::FastPath;
use super::arguments::is_plain;
use super::methods::{Answer, Call};
use super::request::Request;
use crate::python::interpreter::Object;

const MAX_PARAMETERS: usize = 10;

pub type Args<'py> = SmallVec<[Object<'py>; 16]>;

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

/// How a kind of call is laid out as a command.
#[derive(Clone)]
pub struct Layout {
    /// Fills in a draft's arguments and options, or gives `None` for a call that is not ordinary.
    build: fn(&mut Draft) -> Option<()>,
    /// The numbers of plain, positional arguments that `build` would leave as they are.
    untouched: Range<usize>,
}

pub struct Shortcut {
    pub method: &'static str,
    pub command: Py<PyString>,
    parameters: Vec<Py<PyString>>,
    required: usize,
    takes_rest: bool,
    layout: Layout,
}

pub fn all(py: Python) -> impl Iterator<Item = Shortcut> {
    table::SHORTCUTS.iter().map(move |(signature, command, layout)| {
        let mut names = signature.split(['(', ',', ' ', ')']).filter(|name| !name.is_empty());
        let method = names.next().unwrap_or_default();
        let named = names.filter(|name| !name.starts_with('*'));
        let required = named.clone().filter(|name| !name.ends_with('?')).count();
        let takes_rest = signature.contains('*');
        let too_many = if takes_rest { usize::MAX } else { named.clone().count() + 1 };
        let untouched = layout.untouched.start.max(required)..layout.untouched.end.min(too_many);
        Shortcut {
            method,
            command: PyString::intern(py, command).unbind(),
            required,
            parameters: named.map(|name| PyString::intern(py, name.trim_end_matches('?')).unbind()).collect(),
            takes_rest,
            layout: Layout { untouched, ..*layout },
        }
    })
}

/// The calls that have shortcuts, for comparing with redis-py.
#[pyfunction]
pub fn signatures() -> Vec<&'static str> {
    table::SHORTCUTS.iter().map(|row| row.0).collect()
}

/// Calls `submit` with the request that a shortcut's call stands for, or steps aside.
#[inline(always)]
pub fn with_request<'py>(
    fast: &FastPath,
    call: &Call<'_, 'py>,
    submit: impl FnOnce(Request<'_, 'py>) -> Answer<'py>,
) -> Answer<'py> {
    let (py, Some(shortcut)) = (call.py(), &call.method.shortcut) else { return Ok(None) };
    let name = shortcut.command.bind(py);
    let mut draft;
    let request = if !call.has_keywords()
        && shortcut.layout.untouched.contains(&call.positional.len())
        && call.positional.iter().all(is_plain)
    {
        Request { name, args: call.positional, options: None }
    } else {
        draft = Draft { py, fast, given: [None; _], rest: &[], args: Args::new(), options: None };
        if !shortcut.fill(&mut draft, call) {
            return Ok(None);
        }
        Request { name, args: &draft.args, options: draft.options }
    };
    submit(request)
}

impl Shortcut {
    /// Returns whether the call is ordinary.
    #[inline(never)]
    fn fill<'a, 'py>(&self, draft: &mut Draft<'a, 'py>, call: &Call<'a, 'py>) -> bool {
        let named = if self.takes_rest { self.parameters.len() } else { usize::MAX };
        let (positional, rest) = call.positional.split_at(named.min(call.positional.len()));
        draft.rest = rest;
        call.bind_some(positional, &self.parameters, &mut draft.given).is_some()
            && draft.given[..self.required].iter().all(|value| value.is_some_and(|value| !value.is_none()))
            && (self.layout.build)(draft).is_some()
            && draft.args.iter().all(is_plain)
    }
}
