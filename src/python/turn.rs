//! A Python thread's turn at the engine.
//!
//! A turn keeps the interpreter lock, which is quickest, until a script has run for a millisecond. From
//! then on it runs without, and takes the lock back only while the engine is unlocked.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use pyo3::{IntoPyObjectExt, ffi};

use super::interpreter::{Object, call, imported};
use crate::engine::{Caller, ClientKey, Context, Engine, Interrupted, LogRecord, RunningScript};

/// How soon to try again when another client's script is in the way.
pub const NAP: Duration = Duration::from_micros(500);

const SIGNAL_PERIOD: Duration = Duration::from_millis(25);

/// Whether a script has kept someone waiting, who must get a chance before the next one starts.
static TURNED_AWAY: AtomicBool = AtomicBool::new(false);

pub struct Turn<'a> {
    pub engine: &'a Engine,
    pub client: ClientKey,
    /// How long a script may run.
    pub timeout: Option<Duration>,
    /// From `host_time::pretended`, which may run Python code and so is asked beforehand.
    pub pretended: Option<i64>,
    /// Called, if at all, just before other Python threads are first let in. It must run no Python code.
    pub before_others_run: &'a dyn Fn(),
}

impl Turn<'_> {
    /// Does `work`, which must stop early once its flag is set; or returns `None` if a script is in the way.
    #[inline]
    pub fn take<T>(
        self,
        py: Python,
        work: impl FnOnce(&mut Context, &AtomicBool) -> T + Send,
    ) -> PyResult<Option<T>> {
        let (engine, client, pretended, stopped) =
            (self.engine, self.client, self.pretended, AtomicBool::new(false));
        let mut attendant = Attendant {
            py,
            turn: self,
            stopped: &stopped,
            away: None,
            next_check: Duration::ZERO,
            error: None,
        };
        let mut log = None;
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut cx = Context::enter(engine, client, &mut attendant).ok()?;
            cx.state.clock.follow(pretended);
            let result = work(&mut cx, &stopped);
            if !cx.state.log.is_empty() {
                log = Some(cx.state.log.take());
            }
            Some(result)
        }));
        if attendant.away.is_some() {
            if TURNED_AWAY.swap(false, Relaxed) {
                std::thread::sleep(4 * NAP);
            }
            attendant.come_back();
        }
        if let Some(log) = log {
            (attendant.turn.before_others_run)();
            pass_on(py, log)?;
        }
        match attendant.error {
            Some(error) => Err(error),
            None => outcome.map_err(internal_error),
        }
    }
}

struct Attendant<'a, 'py> {
    py: Python<'py>,
    turn: Turn<'a>,
    stopped: &'a AtomicBool,
    /// This thread's state while it does not hold the interpreter lock.
    away: Option<*mut ffi::PyThreadState>,
    next_check: Duration,
    error: Option<PyErr>,
}

impl Attendant<'_, '_> {
    fn leave(&mut self) {
        // SAFETY: the lock is held. Until `come_back`, only the engine and a `Send` closure run.
        self.away = Some(unsafe { ffi::PyEval_SaveThread() });
    }

    fn come_back(&mut self) {
        if let Some(state) = self.away.take() {
            // SAFETY: this thread saved that state, and has not restored it since.
            unsafe { ffi::PyEval_RestoreThread(state) };
        }
    }

    fn check(&self, elapsed: Duration, busy: bool) -> PyResult<()> {
        if let Some(timeout) = self.turn.timeout.filter(|&timeout| elapsed >= timeout) {
            let error = imported!(self.py, "redlet._errors", "script_timeout")?;
            return Err(PyErr::from_value(call(
                error,
                &[timeout.as_secs_f64().into_bound_py_any(self.py)?],
                None,
            )?));
        }
        // SAFETY: the lock is held. Asking about Ctrl-C forgets it, so it is raised again.
        let ctrl_c = unsafe { ffi::PyOS_InterruptOccurred() != 0 && ffi::PyErr_SetInterruptEx(2) == 0 };
        let should_finish =
            || self.turn.engine.lock().script.as_ref().is_some_and(RunningScript::should_finish);
        // A signal handler that calls redlet now can only be told BUSY, so it waits for a short script to end.
        if (ctrl_c && !should_finish()) || busy || elapsed >= RunningScript::SHORT {
            run_pending(self.py)?;
        }
        Ok(())
    }
}

impl Caller for Attendant<'_, '_> {
    /// Whoever wanted the turn does the waiting, because an event loop must not sleep here.
    fn wait_for_script(&mut self, _nap: &(dyn Fn() + Sync)) -> Result<(), Interrupted> {
        TURNED_AWAY.store(true, Relaxed);
        Err(Interrupted)
    }

    fn during_script(&mut self, elapsed: Duration, busy: bool) -> Result<(), Interrupted> {
        if self.away.is_none() {
            (self.turn.before_others_run)();
            self.leave();
        }
        // The wait is measured from the start of each script of the turn.
        self.next_check = self.next_check.min(elapsed + SIGNAL_PERIOD).max(SIGNAL_PERIOD);
        if self.error.is_none() && elapsed >= self.next_check.min(self.turn.timeout.unwrap_or(Duration::MAX))
        {
            self.next_check = elapsed + SIGNAL_PERIOD;
            self.come_back();
            self.error = self.check(elapsed, busy).err();
            self.stopped.store(self.error.is_some(), Relaxed);
            self.leave();
        }
        if self.error.is_some() { Err(Interrupted) } else { Ok(()) }
    }
}

/// Runs signal handlers, and raises an exception that another thread has set for this one.
pub fn run_pending(py: Python) -> PyResult<()> {
    call(imported!(py, "redlet._errors", "run_pending")?, &[] as &[Object], None).map(drop)
}

#[cold]
pub fn pass_on(py: Python, records: impl IntoIterator<Item = LogRecord>) -> PyResult<()> {
    let log = imported!(py, "redlet._errors", "log_from_script")?;
    for record in records {
        call(
            log,
            &[record.level.into_bound_py_any(py)?, PyBytes::new(py, &record.message).into_any()],
            None,
        )?;
    }
    Ok(())
}

/// A panic as an ordinary exception. pyo3's own would pass through `except Exception`.
#[cold]
pub fn internal_error(panic: Box<dyn std::any::Any + Send>) -> PyErr {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    PyRuntimeError::new_err(format!("internal error in redlet: {}", text.unwrap_or("no details")))
}
