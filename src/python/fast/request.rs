//! The arguments of one `execute_command`, and its result.

use std::str::SplitAsciiWhitespace;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use super::FastPath;
use super::arguments::{Arguments, utf8};
use super::names::Callback;
use super::replies::Reader;
use crate::dispatch::table::{self, Command};
use crate::protocol::Reply;
use crate::python::interpreter::{Object, call_with, entry, exactly, intern, none, tuple};

#[derive(Clone, Copy)]
pub struct Request<'a, 'py> {
    /// It may be several words.
    pub name: &'a Object<'py>,
    pub args: &'a [Object<'py>],
    /// Never changed here: shortcuts share theirs.
    pub options: Option<&'a Bound<'py, PyDict>>,
}

/// A client's `response_callbacks`.
pub struct Callbacks<'py> {
    pub table: Bound<'py, PyDict>,
    /// Whether the program has no way to reach the table.
    pub are_fixed: bool,
}

/// What a request is for, and how to turn its reply into its result.
#[derive(Default)]
pub struct Plan<'py> {
    pub command: Option<&'static Command>,
    pub callback: Callback<'py>,
    pub never_decode: bool,
    /// If its options are those that a shortcut gives a range of a sorted set.
    with_scores: Option<bool>,
}

impl<'a, 'py> Request<'a, 'py> {
    /// For a name and then its arguments.
    #[inline(always)]
    pub fn of(words: &'a [Object<'py>], options: Option<&'a Bound<'py, PyDict>>) -> Option<Self> {
        words.split_first().map(|(name, args)| Request { name, args, options })
    }

    /// Calls `work` with the request in Python's `(args, options)`, if it has a name. The options may be None.
    #[inline(always)]
    pub fn unpacked<T>(
        args: &Bound<'py, PyTuple>,
        options: &Object<'py>,
        work: impl FnOnce(Request<'_, 'py>) -> T,
    ) -> Option<T> {
        let options = exactly::<PyDict>(options).filter(|options| !options.is_empty());
        Request::of(args.as_slice(), options).map(work)
    }

    /// The name and then the arguments.
    #[inline(always)]
    pub fn words(self) -> impl ExactSizeIterator<Item = Object<'py>> {
        (0..self.args.len() + 1)
            .map(move |place| self.args.get(place.wrapping_sub(1)).unwrap_or(self.name).clone())
    }

    /// `(args, options)` for Python code, which must not change the options.
    #[inline]
    pub fn packed(self, py: Python<'py>) -> PyResult<[Object<'py>; 2]> {
        let options = self.options.map_or_else(|| none(py), |options| options.clone().into_any());
        Ok([tuple(py, self.words())?, options])
    }

    /// Whether the name is exactly `name`, which is how redis-py's pipelines recognise WATCH and EXEC.
    #[inline]
    pub fn is(&self, name: &str) -> bool {
        self.name.cast().ok().and_then(utf8) == Some(name.as_bytes())
    }

    /// Appends the command to `arguments`, and fills in a new plan where it lies, since to move one would stall.
    /// Returns false if anything about it is unusual enough to need redis-py.
    #[inline(always)]
    pub fn prepare(
        &self,
        fast: &FastPath,
        callbacks: &Callbacks<'py>,
        arguments: &mut Arguments<'a>,
        plan: &mut Plan<'py>,
    ) -> PyResult<bool> {
        let Some(name) = exactly::<PyString>(self.name) else { return Ok(false) };
        let Some(text) = utf8(name) else { return Ok(false) };
        if let Some(has_callback) = fast.names.get(name.py()).recall(name, callbacks, plan) {
            arguments.argv.push(text);
            if !has_callback && !callbacks.look_up(fast, name, plan)? {
                return Ok(false);
            }
        } else {
            let Some(words) = read_name(fast, name, callbacks, plan)? else { return Ok(false) };
            words.for_each(|word| arguments.argv.push(word.as_bytes()));
        }
        for arg in self.args {
            let Some(()) = arguments.push(arg) else { return Ok(false) };
        }
        let Some(options) = self.options else { return Ok(true) };
        plan.with_scores =
            fast.hooks.score_options.iter().position(|own| own.is(options)).map(|place| place == 1);
        if plan.with_scores.is_some() {
            return Ok(true);
        }
        let py = options.py();
        plan.never_decode = entry(options, intern!(py, "NEVER_DECODE")).is_some();
        // redis-py decodes INFO in a step of its own.
        Ok(entry(options, intern!(py, "EMPTY_RESPONSE")).is_none() && !(plan.never_decode && text == b"INFO"))
    }

    /// What redis-py would return, if that can be made without running Python code.
    #[inline(always)]
    pub fn at_once(&self, plan: &Plan<'py>, reader: Reader<'py>, reply: &Reply) -> Option<Object<'py>> {
        match &plan.callback {
            Some((_, shape)) => shape.apply(reader, reply, self.options, plan.with_scores),
            None => reader.read(reply),
        }
    }

    /// What redis-py's callback returns. `None` if the reply is one that its parser must read.
    pub fn by_callback(
        &self,
        plan: &Plan<'py>,
        reader: Reader<'py>,
        reply: &Reply,
    ) -> PyResult<Option<Object<'py>>> {
        let Some((callback, _)) = &plan.callback else { return Ok(None) };
        let Some(raw) = reader.read(reply) else { return Ok(None) };
        let options = self.options.map(PyDictMethods::copy).transpose()?;
        if let Some(options) = &options {
            for consumed in [intern!(reader.py, "keys"), intern!(reader.py, "NEVER_DECODE")] {
                if entry(options, consumed).is_some() {
                    options.del_item(consumed)?;
                }
            }
        }
        call_with(callback, &[raw], options.as_ref()).map(Some)
    }
}

impl Plan<'_> {
    /// Whether the result may be a list, a dict or the like. JSON's are made of a string.
    #[inline(always)]
    pub fn may_make_container(&self, reply: &Reply) -> bool {
        match reply {
            Reply::Status(_) | Reply::Int(_) | Reply::Nil => false,
            Reply::Bulk(_) => self.callback.is_some(),
            _ => true,
        }
    }
}

impl<'py> Callbacks<'py> {
    /// Fills in a new plan's callback. Returns false for one that is not redis-py's.
    #[inline(always)]
    fn look_up(&self, fast: &FastPath, name: &Bound<'py, PyString>, plan: &mut Plan<'py>) -> PyResult<bool> {
        let Some(callback) = entry(&self.table, name) else { return Ok(true) };
        let Some(shape) = fast.shape_of(&callback)? else { return Ok(false) };
        plan.callback = Some((callback, shape));
        Ok(true)
    }
}

/// Fills in the command and callback of a name such as "client list", and gives its words if it is usual.
#[inline(never)]
fn read_name<'a, 'py>(
    fast: &FastPath,
    name: &'a Bound<'py, PyString>,
    callbacks: &Callbacks<'py>,
    plan: &mut Plan<'py>,
) -> PyResult<Option<SplitAsciiWhitespace<'a>>> {
    let (py, text) = (name.py(), name.to_str()?);
    let (words, upper) = (text.split_ascii_whitespace(), text.to_ascii_uppercase());
    let is_printable = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    // redis-py keeps state of its own for HIMPORT.
    if !is_printable || !text.starts_with(char::is_alphabetic) || upper.starts_with("HIMPORT") {
        return Ok(None);
    }
    plan.command = words.clone().next().and_then(|first| table::find(first.as_bytes()));
    if text != upper || text.contains(' ') {
        return Ok(callbacks.look_up(fast, &PyString::new(py, &upper), plan)?.then_some(words));
    }
    let is_usual = callbacks.look_up(fast, name, plan)?;
    if is_usual {
        fast.names.get(py).remember(name, callbacks, plan);
    }
    Ok(is_usual.then_some(words))
}
