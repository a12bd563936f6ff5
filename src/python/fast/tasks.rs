//! Whether an awaited command must let its event loop run, as a round trip would.

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::Relaxed;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use super::FastPath;
use crate::python::first_use::from_attributes;
use crate::python::interpreter::{Object, call, entry, exactly, intern, vars};
use crate::python::threads;
use crate::python::waker::SIGNALLED;

/// A task that is alone still yields this often, so that input and signals are looked at.
const COMMANDS_BETWEEN_YIELDS: u32 = 4096;
/// It also yields after so many new timers, because cancelled ones pile up until the loop runs.
const TIMERS_BETWEEN_YIELDS: usize = 128;

from_attributes! {
    /// python/redlet/client/private.py says what each is.
    pub struct Hooks {
        running_loop: Py<PyAny>,
        standard_loop: Py<PyAny>,
        task_of: Py<PyAny>,
        ready: Py<PyString>,
        timers: Py<PyString>,
        due_at: Py<PyString>,
        run_marker: Py<PyString>,
        cancellation: Py<PyString>,
    }
}

/// Asking asyncio which loop is running costs a system call, so the last answer is kept.
#[derive(Default)]
pub struct LastLoop {
    run: RefCell<Option<Run>>,
    since_yield: Cell<u32>,
    /// The fewest timers that it has had since it last ran.
    timers: Cell<usize>,
}

/// One run of a standard event loop.
struct Run {
    event_loop: Py<PyAny>,
    attributes: Py<PyDict>,
    ready: Py<PyAny>,
    thread: u64,
    /// An object that the loop makes anew for each run.
    marker: Py<PyAny>,
}

impl FastPath {
    /// Whether another task, a timer or a cancellation is waiting for its turn, or might be.
    #[inline]
    pub(super) fn tasks_wait(&self, py: Python) -> PyResult<bool> {
        let (hooks, last) = (&self.hooks.asyncio, self.event_loop.get(py));
        let look = || {
            let kept = last.run.borrow();
            let run = kept.as_ref().filter(|run| run.thread == threads::current())?;
            let attributes = run.attributes.bind(py).clone();
            let [event_loop, ready, marker] =
                [&run.event_loop, &run.ready, &run.marker].map(|object| object.bind(py).clone());
            drop(kept);
            entry(&attributes, hooks.run_marker.bind(py)).filter(|found| found.is(&marker))?;
            Some((event_loop, ready.len().ok()? > 0, entry(&attributes, hooks.timers.bind(py))?))
        };
        let (event_loop, is_ready, timers) = match look() {
            Some(seen) => seen,
            None => match self.note_running_loop(py)?.then(look) {
                Some(Some(seen)) => seen,
                // Other loops, such as uvloop, do not show their queues.
                other => return Ok(other.is_some()),
            },
        };
        let Some(timers) = exactly::<PyList>(&timers) else { return Ok(true) };
        let count = timers.len();
        let is_overdue = last.since_yield.get() >= COMMANDS_BETWEEN_YIELDS
            || count > last.timers.get() + TIMERS_BETWEEN_YIELDS;
        if is_overdue {
            // So that the answer stays the same until the loop has run.
            call(&event_loop.getattr(intern!(py, "call_soon"))?, [&py.get_type::<PyList>()])?;
        }
        let waits = is_ready
            || is_overdue
            || (count > 0 && hooks.is_due(&event_loop, timers)?)
            || hooks.is_cancelled(&event_loop)?;
        last.since_yield.set(if waits { 0 } else { last.since_yield.get() + 1 });
        last.timers.set(if waits { count } else { count.min(last.timers.get()) });
        Ok(waits)
    }

    /// Returns whether a loop is running.
    #[cold]
    fn note_running_loop(&self, py: Python) -> PyResult<bool> {
        let hooks = &self.hooks.asyncio;
        let running = call(hooks.running_loop.bind(py), [])?;
        if let Some(attributes) =
            running.is_instance(hooks.standard_loop.bind(py))?.then(|| vars(&running)).flatten()
            && let Some(ready) = entry(&attributes, hooks.ready.bind(py))
            && let Some(marker) =
                entry(&attributes, hooks.run_marker.bind(py)).filter(|marker| !marker.is_none())
        {
            self.event_loop.get(py).run.replace(Some(Run {
                event_loop: running.clone().unbind(),
                attributes: attributes.unbind(),
                ready: ready.unbind(),
                thread: threads::current(),
                marker: marker.unbind(),
            }));
        }
        Ok(!running.is_none())
    }
}

impl Hooks {
    #[inline]
    fn is_due(&self, event_loop: &Object, timers: &Bound<PyList>) -> PyResult<bool> {
        let py = event_loop.py();
        let due_at: f64 = timers.get_item(0)?.getattr(&self.due_at)?.extract()?;
        Ok(due_at <= call(&event_loop.getattr(intern!(py, "time"))?, [])?.extract()?)
    }

    /// A task that is cancelled while it runs learns of that at its next real await.
    #[inline]
    fn is_cancelled(&self, event_loop: &Object) -> PyResult<bool> {
        let task_of = self.task_of.bind(event_loop.py());
        let task = match exactly::<PyDict>(task_of) {
            Some(tasks) => tasks.get_item(event_loop)?,
            None => Some(call(task_of, [event_loop])?),
        };
        let Some(task) = task else { return Ok(false) };
        task.getattr_opt(&self.cancellation)?.map_or(Ok(false), |is_cancelled| is_cancelled.is_truthy())
    }
}

/// Whether a waiting task may have been woken since this was last asked.
#[inline]
pub fn has_woken_one() -> bool {
    SIGNALLED.load(Relaxed) && SIGNALLED.swap(false, Relaxed)
}
