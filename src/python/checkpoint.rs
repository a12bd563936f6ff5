//! The state of an engine's controls, so that a test cannot leave them changed for the next.

use pyo3::prelude::*;

use super::engine::Engine;
use crate::engine::Clock;

#[pyclass(frozen, module = "redlet._native")]
pub struct Checkpoint {
    engine: Py<Engine>,
    clock: Clock,
    faults: Vec<usize>,
    offline: usize,
}

#[pymethods]
impl Checkpoint {
    #[new]
    fn new(engine: Py<Engine>) -> PyResult<Checkpoint> {
        let state = engine.get().lock()?;
        let (clock, faults, offline) =
            (state.clock.clone(), state.faults.numbers(), state.availability.offline());
        drop(state);
        Ok(Checkpoint { engine, clock, faults, offline })
    }

    /// Whether the engine has been shut down or is stuck in a script.
    fn needs_restart(&self) -> PyResult<bool> {
        let state = self.engine.get().lock()?;
        Ok(state.availability.is_shut_down() || state.script.as_ref().is_some_and(|script| script.is_stuck))
    }

    fn has_clock_moved(&self) -> PyResult<bool> {
        Ok(!self.engine.get().lock()?.clock.is_set_like(&self.clock))
    }

    fn put_back(&self, py: Python) -> PyResult<()> {
        let mut state = self.engine.get().lock()?;
        state.clock = self.clock.clone();
        state.faults.spend_all_but(&self.faults);
        while state.availability.offline() > self.offline {
            state.availability.come_online();
        }
        state.wake_sleepers();
        drop(state);
        self.engine.get().tell_other_nodes(py)
    }
}
