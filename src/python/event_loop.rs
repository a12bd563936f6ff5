//! When an awaited command should first let the event loop run, as a round trip would.

use std::cell::{Cell, RefCell};

use pyo3::prelude::*;
use pyo3::{ffi, intern};

use super::interpreter::{Object, UnderGil, imported};

/// A task that is alone still yields this often, so that timers and I/O are looked at.
const COMMANDS_BETWEEN_YIELDS: u32 = 256;

static SINCE_YIELD: UnderGil<Cell<u32>> = UnderGil::new(Cell::new(0));
/// The standard loop that was last seen running, and its queue of ready callbacks.
static LAST_LOOP: UnderGil<RefCell<Option<[Py<PyAny>; 2]>>> = UnderGil::new(RefCell::new(None));

/// Whether other tasks are ready, or might be.
#[pyfunction]
#[inline]
pub fn others_wait(py: Python) -> PyResult<bool> {
    let ready = match ready_queue(py) {
        Some(ready) => ready,
        None => {
            let running = imported!(py, "asyncio", "_get_running_loop")?.call0()?;
            // Other loops, such as uvloop, do not show their queue.
            let Some(ready) = running.getattr_opt(intern!(py, "_ready"))? else {
                return Ok(!running.is_none());
            };
            LAST_LOOP.get(py).replace(Some([running.unbind(), ready.clone().unbind()]));
            ready
        }
    };
    let since_yield = SINCE_YIELD.get(py);
    let yields = since_yield.get() >= COMMANDS_BETWEEN_YIELDS || ready.is_truthy()?;
    since_yield.set(if yields { 0 } else { since_yield.get() + 1 });
    Ok(yields)
}

/// Asking asyncio for the running loop costs a system call, so the last one is asked if it runs here.
#[inline]
fn ready_queue(py: Python) -> Option<Object> {
    let [last, ready] = LAST_LOOP.get(py).borrow().as_ref()?.each_ref().map(|object| object.bind(py).clone());
    let thread = last.getattr(intern!(py, "_thread_id")).ok().filter(|thread| !thread.is_none())?;
    // SAFETY: this has no preconditions.
    let this_thread = unsafe { ffi::PyThread_get_thread_ident() };
    (thread.extract::<std::ffi::c_ulong>().ok()? == this_thread).then_some(ready)
}
