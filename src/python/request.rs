//! The arguments of one `execute_command`, and its result.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::interpreter::{Object, call, entry, exactly, imported, none, tuple};
use super::replies::Reader;
use super::shapes::Shape;
use super::words::{Words, utf8};
use crate::protocol::{Error, Reply};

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
    /// Whether the name is exactly `name`, which is how redis-py's pipelines recognise WATCH and EXEC.
    #[inline]
    pub fn is(&self, name: &str) -> bool {
        self.args.first().and_then(|first| utf8(first.cast().ok()?)) == Some(name.as_bytes())
    }

    /// Appends the command to `words`. `None` if anything about it is unusual enough to need redis-py.
    #[inline]
    pub fn prepare(&self, callbacks: &Bound<'py, PyDict>, words: &mut Words<'a>) -> Option<Plan<'py>> {
        let (name, rest) = self.args.split_first()?;
        let name = exactly::<PyString>(name)?;
        let text = utf8(name)?;
        let callback = if !text.is_empty() && text.iter().all(u8::is_ascii_uppercase) {
            words.argv.push(text);
            entry(callbacks, name)
        } else {
            entry(callbacks, &split_name(name, words)?)
        };
        for arg in rest {
            words.push(arg)?;
        }
        let callback = match callback {
            Some(callback) => Some(Shape::of(&callback).map(|shape| (callback, shape))?),
            None => None,
        };
        let (py, mut never_decode) = (name.py(), false);
        if let Some(options) = self.options {
            never_decode = entry(options, intern!(py, "NEVER_DECODE")).is_some();
            // redis-py decodes INFO in a step of its own.
            if entry(options, intern!(py, "EMPTY_RESPONSE")).is_some() || (never_decode && text == b"INFO") {
                return None;
            }
        }
        Some(Plan { callback, never_decode })
    }

    /// What redis-py would return, if that can be made without running Python code.
    #[inline]
    pub fn at_once(&self, plan: &Plan<'py>, reader: Reader<'py>, reply: &Reply) -> Option<Object<'py>> {
        match &plan.callback {
            Some((_, shape)) => shape.apply(reader, reply, self.options),
            None => reader.read(reply),
        }
    }

    /// What redis-py's callback returns, or `None` if the reply is one that its parser must read.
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
        call(callback, &[raw], options.as_ref()).map(Some)
    }

    /// `(args, options)` for Python code, which must not change the options.
    pub fn to_python(self, py: Python<'py>) -> PyResult<[Object<'py>; 2]> {
        let options = self.options.map_or_else(|| none(py), |options| options.clone().into_any());
        Ok([tuple(py, self.args.iter().cloned())?, options])
    }
}

/// Appends the words of a name such as "client list", and returns it as the callbacks have it.
fn split_name<'a, 'py>(
    name: &'a Bound<'py, PyString>,
    words: &mut Words<'a>,
) -> Option<Bound<'py, PyString>> {
    let printable = |text: &&str| text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    let text = name.to_str().ok().filter(|text| text.starts_with(char::is_alphabetic)).filter(printable)?;
    words.argv.extend(text.split_ascii_whitespace().map(str::as_bytes));
    Some(PyString::new(name.py(), &text.to_ascii_uppercase()))
}

/// Raises an error reply, unless it is one, such as LOADING, after which redis-py reconnects.
#[cold]
pub fn raise(py: Python, error: &Error) -> PyResult<()> {
    let args = [error.to_string().into_pyobject(py)?.into_any(), error.note().into_pyobject(py)?];
    let exception = call(imported!(py, "redlet._errors", "response_error")?, &args, None)?;
    if exception.is_none() { Ok(()) } else { Err(PyErr::from_value(exception)) }
}
