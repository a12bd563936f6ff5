//! When an awaited command should first let the event loop run, as a round trip would.

use std::cell::{Cell, RefCell};
use std::ffi::c_ulong;

use pyo3::prelude::*;
use pyo3::{ffi, intern};

use super::interpreter::{Object, UnderGil, imported};

/// A task that is alone still yields this often, so that timers and I/O are looked at.
const COMMANDS_BETWEEN_YIELDS: u32 = 256;

static SINCE_YIELD: UnderGil<Cell<u32>> = UnderGil::new(Cell::new(0));
static LAST_SEEN: UnderGil<RefCell<Option<Running>>> = UnderGil::new(RefCell::new(None));

/// One run of a standard event loop. Asking asyncio which loop is running costs a system call.
struct Running {
    event_loop: Py<PyAny>,
    ready: Py<PyAny>,
    thread: c_ulong,
    /// The loop makes a new object of its thread's number for each run.
    thread_id: Py<PyAny>,
}

/// Whether other tasks are ready, or might be.
#[pyfunction]
#[inline]
pub fn others_wait(py: Python) -> PyResult<bool> {
    let ready = match still_running(py) {
        Some(ready) => ready,
        None => {
            let running = imported!(py, "asyncio", "_get_running_loop")?.call0()?;
            // Other loops, such as uvloop, do not show their queue.
            let Some(ready) = remember(&running)? else { return Ok(!running.is_none()) };
            ready
        }
    };
    let since_yield = SINCE_YIELD.get(py);
    let yields = since_yield.get() >= COMMANDS_BETWEEN_YIELDS || ready.is_truthy()?;
    since_yield.set(if yields { 0 } else { since_yield.get() + 1 });
    Ok(yields)
}

/// The queue of ready callbacks, if this thread is still in the run that was last seen.
#[inline]
fn still_running(py: Python) -> Option<Object> {
    let last = LAST_SEEN.get(py).borrow();
    let last = last.as_ref().filter(|last| last.thread == this_thread())?;
    let thread_id = last.event_loop.bind(py).getattr(intern!(py, "_thread_id")).ok()?;
    thread_id.is(&last.thread_id).then(|| last.ready.bind(py).clone())
}

fn remember<'py>(running: &Object<'py>) -> PyResult<Option<Object<'py>>> {
    let py = running.py();
    if !running.is_instance(imported!(py, "asyncio", "BaseEventLoop")?)? {
        return Ok(None);
    }
    let (ready, thread_id) = (running.getattr("_ready")?, running.getattr("_thread_id")?.unbind());
    let event_loop = running.clone().unbind();
    LAST_SEEN.get(py).replace(Some(Running {
        event_loop,
        ready: ready.clone().unbind(),
        thread: this_thread(),
        thread_id,
    }));
    Ok(Some(ready))
}

fn this_thread() -> c_ulong {
    // SAFETY: this has no preconditions.
    unsafe { ffi::PyThread_get_thread_ident() }
}
