//! The test controls: the clock, snapshots, faults and recordings. `redlet.controls` checks the arguments.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use parking_lot::Mutex;
use pyo3::exceptions::{PyIndexError, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

use super::call::NAP;
use super::engine::Engine;
use super::first_use::from_attributes;
use super::fork::Process;
use crate::commands::{controls, scripting};
use crate::dispatch::faults;
use crate::engine::faults::{Failure, Fault};
use crate::engine::recording::Recorder;
use crate::engine::{self, Context, Hangup, RunningScript};
use crate::protocol::{Bytes, Error, text};

/// Like `Engine::control`, for work on the data, which a script that has gone BUSY is in the middle of.
pub fn with_data<T>(
    py: Python,
    engine: &Engine,
    work: impl FnOnce(&mut Context) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let result = engine
        .control(py, |cx| if cx.is_busy() { Err(Error::fixed("a script is running")) } else { work(cx) })?;
    result.map_err(|error| match error == Error::NO_ROOM {
        true => no_room_for_copy(),
        false => PyRuntimeError::new_err(error.to_string()),
    })
}

pub fn no_room_for_copy() -> PyErr {
    PyMemoryError::new_err("the process has no memory left for a copy of the keys")
}

#[pyclass(frozen, subclass, module = "redlet._native")]
pub struct Clock {
    engine: Py<Engine>,
}

#[pymethods]
impl Clock {
    #[new]
    fn new(engine: Py<Engine>) -> Clock {
        Clock { engine }
    }

    fn _advance(&self, py: Python, microseconds: i64) -> PyResult<()> {
        self.engine.get().control(py, |cx| controls::advance_clock(cx, microseconds))
    }

    fn freeze(&self, py: Python) -> PyResult<()> {
        self.engine.get().control(py, |cx| cx.state.clock.freeze())
    }

    fn resume(&self, py: Python) -> PyResult<()> {
        self.engine.get().control(py, |cx| cx.state.clock.resume())
    }

    fn _lead(&self, py: Python, leads: bool) -> PyResult<()> {
        self.engine.get().control(py, |cx| cx.state.clock.lead(leads))
    }

    /// The time in microseconds, and whether it is frozen.
    fn _reading(&self, py: Python) -> PyResult<(i64, bool)> {
        self.engine.get().control(py, |cx| (cx.now_micros(), cx.state.clock.is_frozen()))
    }

    #[getter]
    fn _engine(&self) -> &Py<Engine> {
        &self.engine
    }

    /// The engine's time, in seconds since the epoch.
    fn now(&self, py: Python) -> PyResult<f64> {
        self.engine.get().control(py, |cx| cx.now_micros() as f64 / 1e6)
    }
}

#[pyclass(frozen, subclass, module = "redlet._native")]
pub struct Snapshot {
    pub core: engine::Snapshot,
    libraries: Vec<Bytes>,
    #[pyo3(get)]
    pub engine: Py<Engine>,
    /// By how many milliseconds its last restore moved the deadlines.
    pub postponed_by: AtomicI64,
}

#[pymethods]
impl Snapshot {
    #[new]
    fn new(py: Python, engine: Py<Engine>) -> PyResult<Snapshot> {
        let (core, libraries) = with_data(py, engine.get(), |cx| {
            if !engine::can_copy(cx.state.keyspaces()) {
                return Err(Error::NO_ROOM);
            }
            Ok((cx.snapshot(), scripting::library_sources(cx)))
        })?;
        Ok(Snapshot { core, libraries, engine, postponed_by: AtomicI64::new(0) })
    }

    fn _restore_to(&self, py: Python, engine: &Engine) -> PyResult<()> {
        let (used, there) = (self.core.databases_used(), engine.lock()?.databases());
        if used > there {
            return Err(PyValueError::new_err(format!(
                "the snapshot needs {used} databases, and the engine has {there}"
            )));
        }
        with_data(py, engine, |cx| {
            if !engine::can_copy(&self.core.keyspaces) {
                return Err(Error::NO_ROOM);
            }
            if scripting::library_sources(cx) != self.libraries {
                scripting::replace_libraries(cx, &self.libraries)?;
            }
            self.postponed_by.store(cx.restore(&self.core), Relaxed);
            Ok(())
        })
    }

    /// The number of keys, in all databases.
    #[getter]
    fn keys(&self) -> usize {
        self.core.keyspaces.iter().map(|keyspace| keyspace.table().len()).sum()
    }
}

from_attributes! {
    /// The arguments of `Engine.fail`.
    pub struct FaultPlan {
        commands: Vec<String>,
        key: Option<Vec<u8>>,
        /// "close", "silence", "conflict" or "reply".
        effect: String,
        reply: String,
        skip: u64,
        times: Option<u64>,
        after: bool,
    }
}

impl FaultPlan {
    fn for_engine(&self, state: &engine::State) -> PyResult<Fault> {
        let numbers =
            self.commands.iter().map(|name| faults::commands_named(state, name, self.key.is_some()));
        Ok(Fault {
            commands: numbers.collect::<Result<Vec<_>, _>>().map_err(PyValueError::new_err)?.concat(),
            key_pattern: self.key.as_deref().map(Bytes::from),
            failure: match &*self.effect {
                "close" => Some(Failure::Hangup(Hangup::Closed)),
                "silence" => Some(Failure::Hangup(Hangup::Silent)),
                "conflict" => None,
                _ => Some(Failure::Reply(Error::new(&*self.reply))),
            },
            skip: self.skip,
            times: self.times,
            after: self.after,
            hits: 0,
        })
    }
}

/// Raises if the fault could never strike on this engine.
#[pyfunction]
pub fn check_fault(engine: &Engine, plan: FaultPlan) -> PyResult<()> {
    plan.for_engine(&*engine.lock()?).map(drop)
}

/// Adds a fault and returns its number.
#[pyfunction]
pub fn add_fault(py: Python, engine: &Engine, plan: FaultPlan) -> PyResult<usize> {
    let fault = plan.for_engine(&*engine.lock()?)?;
    engine.control(py, |cx| cx.state.faults.add(fault))
}

/// Has another node count and suffer the same fault. Returns its number there.
#[pyfunction]
pub fn share_fault(engine: &Engine, number: usize, other: &Engine) -> PyResult<usize> {
    let fault = engine.lock()?.faults.get(number).cloned();
    let fault = fault.ok_or_else(|| PyRuntimeError::new_err("the fault has ended"))?;
    Ok(other.lock()?.faults.add_shared(fault))
}

/// How often a fault has struck. With `remove`, it strikes no more.
#[pyfunction]
pub fn fault_hits(engine: &Engine, number: usize, remove: bool) -> Option<u64> {
    // A forked child may leave a block that its parent entered.
    let faults = &mut engine.lock().ok()?.faults;
    if remove {
        faults.remove(number).map(|fault| fault.lock().hits)
    } else {
        faults.get(number).map(|fault| fault.lock().hits)
    }
}

#[pyfunction]
pub fn set_offline(py: Python, engine: &Engine, offline: bool) -> PyResult<()> {
    if !offline && !engine.owner.is_current() {
        return Ok(());
    }
    let mut state = engine.lock()?;
    if offline {
        state.availability.go_offline();
        state.hang_up_on_all();
    } else {
        state.availability.come_online();
    }
    drop(state);
    engine.tell_other_nodes(py)
}

#[pyfunction]
pub fn restart(py: Python, engine: &Engine, keep_data: bool) -> PyResult<()> {
    // A script does not outlive its server.
    engine.lock()?.script.take_if(|script| script.is_stuck);
    let must_wait = |script: &mut RunningScript| {
        script.killed |= !script.should_finish();
        !script.killed
    };
    while engine.lock()?.script.as_mut().is_some_and(must_wait) {
        py.detach(|| std::thread::sleep(NAP));
    }
    while engine.control(py, |cx| cx.is_busy())? {
        py.detach(std::thread::yield_now);
    }
    with_data(py, engine, |cx| controls::restart(cx, keep_data))
}

enum Place {
    /// Still recording: this is its number in the engine.
    InEngine(usize),
    Stopped(Recorder),
}

#[pyclass(frozen, module = "redlet._native")]
pub struct Recording {
    engine: std::sync::Arc<engine::Engine>,
    owner: Process,
    place: Mutex<Place>,
}

impl Recording {
    fn read<T>(&self, read: impl FnOnce(&Recorder) -> T) -> T {
        match &*self.place.lock() {
            Place::InEngine(_) if !self.owner.is_current() => read(&Recorder::default()),
            Place::InEngine(number) => read(self.engine.lock().observers.recorder(*number)),
            Place::Stopped(recorder) => read(recorder),
        }
    }
}

#[pymethods]
impl Recording {
    #[new]
    fn new(engine: &Engine, last: Option<usize>) -> PyResult<Recording> {
        let number = engine.lock()?.observers.add_recorder(Recorder { tail: last, ..Recorder::default() });
        let place = Mutex::new(Place::InEngine(number));
        Ok(Recording { engine: engine.core.clone(), owner: Process::current(), place })
    }

    fn stop(&self) {
        let mut place = self.place.lock();
        if let Place::InEngine(number) = *place
            && self.owner.is_current()
        {
            *place = Place::Stopped(self.engine.lock().observers.remove_recorder(number));
        }
    }

    fn __len__(&self) -> usize {
        self.read(|recorder| recorder.records.len())
    }

    /// How many earlier commands were not kept.
    #[getter]
    fn dropped(&self) -> u64 {
        self.read(|recorder| recorder.dropped)
    }

    /// A number for each command, by which those of several engines are put in order.
    fn serials(&self) -> Vec<u64> {
        self.read(|recorder| recorder.records.iter().map(|record| record.serial).collect())
    }

    /// The words, database, client id and script of one command.
    fn entry<'py>(
        &self,
        py: Python<'py>,
        index: usize,
    ) -> PyResult<(Bound<'py, PyTuple>, usize, u64, Option<String>)> {
        let record = self.read(|recorder| recorder.records.get(index).cloned());
        let record = record.ok_or_else(|| PyIndexError::new_err("log index out of range"))?;
        let words = PyTuple::new(py, record.argv.words().iter().map(|word| PyBytes::new(py, word)))?;
        Ok((words, record.db, record.client_id, record.script.map(|name| text(&name).into())))
    }
}
