//! The arguments of one `execute_command`, and its result.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use super::FastPath;
use super::arguments::{Arguments, utf8};
use super::replies::Reader;
use super::shapes::Shape;
use super::shortcuts::Args;
use crate::protocol::Reply;
use crate::python::interpreter::{Object, call_with, entry, exactly, intern, none, tuple};

#[derive(Clone, Copy)]
pub struct Request<'a, 'py> {
    /// The command's name, which may be several words, and then its arguments.
    pub args: &'a [Object<'py>],
    /// Never changed here: shortcuts share theirs.
    pub options: Option<&'a Bound<'py, PyDict>>,
}

/// How to turn a request's reply into its result.
pub struct Plan<'py> {
    callback: Option<(Object<'py>, Shape)>,
    pub never_decode: bool,
}

impl<'a, 'py> Request<'a, 'py> {
    /// Calls `work` with the request in Python's `(args, options)`. The options may be None.
    #[inline(always)]
    pub fn unpacked<T>(
        args: &Bound<'py, PyTuple>,
        options: &Object<'py>,
        work: impl FnOnce(Request<'_, 'py>) -> T,
    ) -> T {
        let mut unpacked = Args::new();
        args.iter().for_each(|arg| unpacked.push(arg));
        work(Request {
            args: &unpacked,
            options: exactly::<PyDict>(options).filter(|options| !options.is_empty()),
        })
    }

    /// `(args, options)` for Python code, which must not change the options.
    #[inline]
    pub fn packed(self, py: Python<'py>) -> PyResult<[Object<'py>; 2]> {
        let options = self.options.map_or_else(|| none(py), |options| options.clone().into_any());
        Ok([tuple(py, self.args.iter().cloned())?, options])
    }

    /// Whether the name is exactly `name`, which is how redis-py's pipelines recognise WATCH and EXEC.
    #[inline]
    pub fn is(&self, name: &str) -> bool {
        self.args.first().and_then(|first| utf8(first.cast().ok()?)) == Some(name.as_bytes())
    }

    /// Appends the command to `arguments`. `None` if anything about it is unusual enough to need redis-py.
    #[inline(always)]
    pub fn prepare(
        &self,
        fast: &FastPath,
        callbacks: &Bound<'py, PyDict>,
        arguments: &mut Arguments<'a>,
    ) -> PyResult<Option<Plan<'py>>> {
        let Some((callback, never_decode)) = self.encode(callbacks, arguments) else { return Ok(None) };
        let Some(callback) = callback else { return Ok(Some(Plan { callback: None, never_decode })) };
        Ok(fast.shape_of(&callback)?.map(|shape| Plan { callback: Some((callback, shape)), never_decode }))
    }

    /// Returns the callback, and whether the reply is never decoded.
    #[inline(always)]
    fn encode(
        &self,
        callbacks: &Bound<'py, PyDict>,
        arguments: &mut Arguments<'a>,
    ) -> Option<(Option<Object<'py>>, bool)> {
        let (name, rest) = self.args.split_first()?;
        let (py, name) = (name.py(), exactly::<PyString>(name)?);
        let text = utf8(name)?;
        let callback =
            if !text.is_empty() && text.iter().all(|&byte| byte.is_ascii_uppercase() || byte == b'.') {
                arguments.argv.push(text);
                entry(callbacks, name)
            } else {
                entry(callbacks, &split_name(name, arguments)?)
            };
        // redis-py keeps state of its own for HIMPORT.
        (text != b"HIMPORT").then_some(())?;
        for arg in rest {
            arguments.push(arg)?;
        }
        let Some(options) = self.options else { return Some((callback, false)) };
        let never_decode = entry(options, intern!(py, "NEVER_DECODE")).is_some();
        // redis-py decodes INFO in a step of its own.
        let is_usual =
            entry(options, intern!(py, "EMPTY_RESPONSE")).is_none() && !(never_decode && text == b"INFO");
        is_usual.then_some((callback, never_decode))
    }

    /// What redis-py would return, if that can be made without running Python code.
    #[inline]
    pub fn at_once(&self, plan: &Plan<'py>, reader: Reader<'py>, reply: &Reply) -> Option<Object<'py>> {
        match &plan.callback {
            Some((_, shape)) => shape.apply(reader, reply, self.options),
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

/// Appends the words of a name such as "client list", and returns it as the callbacks have it.
fn split_name<'a, 'py>(
    name: &'a Bound<'py, PyString>,
    arguments: &mut Arguments<'a>,
) -> Option<Bound<'py, PyString>> {
    let printable = |text: &&str| text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    let text = name.to_str().ok().filter(|text| text.starts_with(char::is_alphabetic)).filter(printable)?;
    arguments.argv.extend(text.split_ascii_whitespace().map(str::as_bytes));
    let upper = text.to_ascii_uppercase();
    (!upper.starts_with("HIMPORT")).then(|| PyString::new(name.py(), &upper))
}
