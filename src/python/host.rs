//! What an engine needs of the Python program around it. Python hands it over, and no static keeps it.

use std::cell::RefCell;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCFunction, PyDict, PyString};
use pyo3::{IntoPyObjectExt, ffi};

use super::exclusive::{Exclusive, FREE_THREADED, Section};
use super::first_use::from_attributes;
use super::interpreter::{Object, call, items, next_item};
use super::witness::Witness;
use crate::engine::LogRecord;

#[pyclass(frozen, module = "redlet._native")]
pub struct Host {
    hooks: Hooks,
    honest_time: Exclusive<RefCell<Option<HonestTime>>>,
}

from_attributes! {
    /// python/redlet/_host.py says what each is.
    struct Hooks {
        live_threads: Py<PyDict>,
        time_module: Py<PyDict>,
        pretended_microseconds: Py<PyAny>,
        log: Py<PyAny>,
        explain: Py<PyAny>,
        run_signal_handlers: Py<PyAny>,
    }
}

/// `time.time` as last seen while it told the truth. freezegun swaps the object, time-machine its C function.
struct HonestTime {
    position: isize,
    function: Py<PyAny>,
    address: usize,
    witness: Witness,
}

#[pymethods]
impl Host {
    #[new]
    fn new(hooks: Hooks) -> Host {
        Host { hooks, honest_time: Exclusive::default() }
    }
}

impl Host {
    #[inline]
    pub fn thread_count(&self, py: Python) -> usize {
        self.hooks.live_threads.bind(py).len()
    }

    /// The microseconds since the epoch that the program pretends it is, if it does. May run Python code.
    #[inline]
    pub fn pretended_time(&self, py: Python) -> PyResult<Option<i64>> {
        if self.is_time_honest(py) == Some(true) { Ok(None) } else { self.ask_for_time(py) }
    }

    #[inline(always)]
    fn is_time_honest(&self, py: Python) -> Option<bool> {
        let _section = Section::enter(py);
        let kept = self.honest_time.get(py).borrow();
        let &HonestTime { mut position, ref function, address, ref witness } = kept.as_ref()?;
        let (function, module) = (function.bind(py), self.hooks.time_module.bind(py));
        let (wanted, is_same) = (function.as_ptr(), address_of(function) == address);
        let mut is_there = || next_item(module, &mut position, |_, found| found == wanted) == Some(true);
        if FREE_THREADED {
            let _held = function.clone();
            drop(kept);
            return Some(is_same && is_there());
        }
        Some(is_same && witness.holds(module, is_there))
    }

    #[cold]
    fn ask_for_time(&self, py: Python) -> PyResult<Option<i64>> {
        let ask = || call(self.hooks.pretended_microseconds.bind(py), [])?.extract::<Option<i64>>();
        if let Some(pretended) = ask()? {
            return Ok(Some(pretended));
        }
        let is_time = |name: &Object| name.cast::<PyString>().is_ok_and(|name| name == "time");
        let found = items(self.hooks.time_module.bind(py)).into_iter().find(|(_, name, _)| is_time(name));
        let seen = found.map(|(position, _, function)| HonestTime {
            position,
            address: address_of(&function),
            function: function.unbind(),
            witness: Witness::default(),
        });
        // Another thread may have begun to pretend before the function was noted.
        let pretended = ask()?;
        let _section = Section::enter(py);
        self.honest_time.get(py).replace(seen.filter(|_| pretended.is_none()));
        Ok(pretended)
    }

    #[cold]
    pub fn log(&self, py: Python, records: impl IntoIterator<Item = LogRecord>) -> PyResult<()> {
        for record in records {
            let (level, message) = (record.level.into_bound_py_any(py)?, PyBytes::new(py, &record.message));
            call(self.hooks.log.bind(py), [&level, &message])?;
        }
        Ok(())
    }

    pub fn explain(&self, py: Python, error: &PyErr, note: &str) {
        drop(call(self.hooks.explain.bind(py), [error.value(py), &PyString::new(py, note)]));
    }

    /// Also raises an exception that another thread has set for this one.
    pub fn run_signal_handlers(&self, py: Python) -> PyResult<()> {
        call(self.hooks.run_signal_handlers.bind(py), []).map(drop)
    }
}

#[inline]
fn address_of(function: &Object) -> usize {
    if !function.is_exact_instance_of::<PyCFunction>() {
        return 0;
    }
    // SAFETY: the object is a built-in function, and each form of its code is an address.
    unsafe { (*(*function.as_ptr().cast::<ffi::PyCFunctionObject>()).m_ml).ml_meth.PyCFunction as usize }
}
