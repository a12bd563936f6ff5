//! Notices, for the cost of a dict lookup, that freezegun or time-machine has taken over `time.time`.

use std::cell::RefCell;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCFunction, PyDict};
use pyo3::{ffi, intern};

use super::interpreter::{Object, UnderGil, call, entry, imported};

/// A function, and the address of its C code.
type Identity = (Py<PyAny>, usize);

/// `time.time` as last seen while it told the truth. freezegun swaps the object, time-machine its C function.
static HONEST: UnderGil<RefCell<Option<Identity>>> = UnderGil::new(RefCell::new(None));

/// The microseconds since the epoch that the program pretends it is, if it does.
#[inline]
pub fn pretended(py: Python) -> PyResult<Option<i64>> {
    static TIME_MODULE: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    let module = TIME_MODULE.get_or_try_init(py, || py.import("time").map(|time| time.dict().unbind()))?;
    let Some(time) = entry(module.bind(py), intern!(py, "time")) else { return Ok(None) };
    let unchanged = |(object, address): &Identity| time.is(object) && address_of(&time) == *address;
    if HONEST.get(py).borrow().as_ref().is_some_and(unchanged) { Ok(None) } else { ask(time) }
}

#[cold]
fn ask(time: Object) -> PyResult<Option<i64>> {
    let (py, address) = (time.py(), address_of(&time));
    let ask = imported!(py, "redlet._host_time", "pretended_microseconds")?;
    let pretended: Option<i64> = call(ask, &[] as &[Object], None)?.extract()?;
    if pretended.is_none() && address_of(&time) == address {
        HONEST.get(py).replace(Some((time.unbind(), address)));
    }
    Ok(pretended)
}

#[inline]
fn address_of(function: &Object) -> usize {
    if !function.is_instance_of::<PyCFunction>() {
        return 0;
    }
    // SAFETY: the object is a built-in function.
    unsafe { ffi::PyCFunction_GetFunction(function.as_ptr()) }.map_or(0, |code| code as usize)
}
