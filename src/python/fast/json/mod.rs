//! What redis-py's JSON client asks of Python's `json`, which takes longer than the commands do.

mod decode;
mod encode;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::arguments::utf8;
use super::replies::Reader;
use crate::protocol::Reply;
use crate::python::interpreter::{Object, call, entry, exactly, intern};

/// Deeper values are left to Python, so that the recursion is safe on the smallest stack.
const MAX_DEPTH: usize = 32;

#[pyclass(frozen, module = "redlet._native")]
pub struct JsonEncoder {
    /// For what is not plain.
    stock: Py<PyAny>,
}

#[pymethods]
impl JsonEncoder {
    #[new]
    fn new(stock: Py<PyAny>) -> JsonEncoder {
        JsonEncoder { stock }
    }

    #[pyo3(signature = (value, /))]
    fn encode<'py>(&self, value: &Object<'py>) -> PyResult<Object<'py>> {
        encode::encode(value).map_or_else(|| call(self.stock.bind(value.py()), [value]), Ok)
    }
}

/// The client's `_decode`.
pub fn decoded<'py>(reader: Reader<'py>, reply: &Reply) -> Option<Object<'py>> {
    let is_count = |reply: &Reply| matches!(reply, Reply::Int(_) | Reply::Nil);
    match reply {
        // redis-py reads a null as None from bytes, but as a word from text.
        Reply::Bulk(text) => decode::decode(reader, text).filter(|value| !value.is_none()),
        Reply::Array(items) if items.iter().all(is_count) => reader.read(reply),
        _ => reader.read(Some(reply).filter(|reply| is_count(reply))?),
    }
}

/// The callback that gives RESP3's numbers as RESP2 would: bare, under a legacy path.
pub fn numbers<'py>(reader: Reader<'py>, reply: &Reply, options: &Bound<PyDict>) -> Option<Object<'py>> {
    let path = entry(options, intern!(reader.py, "_json_path"))?;
    let is_legacy = !utf8(exactly::<PyString>(&path)?)?.starts_with(b"$");
    match reply {
        Reply::Array(items) if is_legacy && items.len() == 1 => reader.read(&items[0]),
        Reply::Array(_) => reader.read(reply),
        _ => None,
    }
}
