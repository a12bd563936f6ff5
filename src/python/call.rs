//! A Python thread's call of the engine, and what may interrupt it.
//!
//! A call keeps the interpreter lock, which is quickest, until a script has run for a millisecond. From
//! then on it runs without, and takes the lock back only while the engine is unlocked.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use pyo3::exceptions::{PyException, PyRuntimeError};
use pyo3::ffi;
use pyo3::prelude::*;

use super::host::Host;
use crate::dispatch;
use crate::engine::{Caller, ClientKey, Context, Engine, Interrupted, RunningScript};

/// How soon to try again when another client's script is in the way.
pub const NAP: Duration = Duration::from_micros(500);

const CHECK_PERIOD: Duration = Duration::from_millis(25);
/// How long a script may go on once its caller has given up, before it is taken for a runaway.
const GRACE: Duration = RunningScript::SHORT;

/// Whether a script has kept someone waiting, who must get a chance before the next one starts.
static TURNED_AWAY: AtomicBool = AtomicBool::new(false);

/// Why a script was ended for running too long.
#[derive(Clone, Copy, PartialEq)]
pub enum Runaway {
    /// It had not written, and nobody was waiting for it any more.
    TimedOut,
    /// It had not written by `script-time-limit`.
    OverLimit,
    /// It had, so the data is half changed and nobody may see it.
    Stuck { is_function: bool },
}

impl Runaway {
    pub fn describe(self) -> &'static str {
        match self {
            Runaway::TimedOut => "the script ran on past socket_timeout without writing, and was ended",
            Runaway::OverLimit => "the script ran for script-time-limit without writing, and was ended",
            Runaway::Stuck { .. } => {
                "the script wrote and then ran for script-time-limit, so it was ended, and like a stuck Redis \
                 the engine answers BUSY until engine.restart()"
            }
        }
    }
}

pub struct EngineCall<'a> {
    pub engine: &'a Engine,
    pub host: &'a Host,
    pub client: ClientKey,
    /// How long the caller waits for a reply.
    pub timeout: &'a Cell<Duration>,
    pub runaway: &'a Cell<Option<Runaway>>,
    /// From `Host::pretended_time`, which may run Python code and so is asked beforehand.
    pub pretended: Option<i64>,
    /// Called, if at all, just before other Python threads are first let in. It must run no Python code.
    pub before_others_run: &'a dyn Fn(),
}

impl EngineCall<'_> {
    /// Does `work`, which must stop early once its flag is set; or returns `None` if a script is in the way.
    #[inline(always)]
    pub fn make<T>(
        &self,
        py: Python,
        work: impl FnOnce(&mut Context, &AtomicBool) -> T + Send,
    ) -> PyResult<Option<T>> {
        let (stopped, first_pause, mut log) = (AtomicBool::new(false), Cell::new(None), None);
        let mut check = InterruptCheck {
            py,
            call: self,
            stopped: &stopped,
            first_pause: &first_pause,
            away: None,
            next_check: CHECK_PERIOD,
            raised: None,
        };
        let mut result = None;
        if let Ok(mut cx) = Context::enter(self.engine, self.client, &mut check) {
            cx.state.clock.follow(self.pretended);
            result = Some(work(&mut cx, &stopped));
            if first_pause.get().is_some() {
                self.after_long_script(&mut cx);
            }
            if !cx.state.log.is_empty() {
                log = Some(cx.state.log.take());
            }
        }
        if check.away.is_some() {
            if TURNED_AWAY.swap(false, Relaxed) {
                std::thread::sleep(4 * NAP);
            }
            check.come_back();
        }
        if let Some(log) = log {
            (self.before_others_run)();
            self.host.log(py, log)?;
        }
        check.raised.take().map_or(Ok(result), |(error, _)| Err(error))
    }

    #[cold]
    fn after_long_script(&self, cx: &mut Context) {
        match self.runaway.get() {
            Some(Runaway::Stuck { is_function }) => cx.get_stuck(is_function),
            // Clients that gave up meanwhile may have left commands.
            _ => dispatch::tick(cx),
        }
    }
}

struct InterruptCheck<'a, 'py> {
    py: Python<'py>,
    call: &'a EngineCall<'a>,
    stopped: &'a AtomicBool,
    first_pause: &'a Cell<Option<Instant>>,
    /// This thread's state while it does not hold the interpreter lock.
    away: Option<*mut ffi::PyThreadState>,
    next_check: Duration,
    /// What a signal handler has raised, and how far into the call. It waits for the script to end.
    raised: Option<(PyErr, Duration)>,
}

impl InterruptCheck<'_, '_> {
    /// For the rest of the call. Returns since when.
    fn let_others_run(&mut self) -> Instant {
        let since = self.first_pause.get().unwrap_or_else(|| {
            (self.call.before_others_run)();
            self.leave();
            Instant::now()
        });
        self.first_pause.set(Some(since));
        since
    }

    fn leave(&mut self) {
        // SAFETY: the lock is held. Until `come_back`, only the engine and a `Send` closure run.
        self.away = Some(unsafe { ffi::PyEval_SaveThread() });
    }

    #[inline(always)]
    fn come_back(&mut self) {
        if let Some(state) = self.away.take() {
            // SAFETY: this thread saved that state, and has not restored it since.
            unsafe { ffi::PyEval_RestoreThread(state) };
        }
    }

    /// Whether the handler wants the process back, as on Ctrl-C, and does not merely fail the caller.
    fn is_urgent(&self) -> bool {
        self.raised.as_ref().is_some_and(|(error, _)| !error.is_instance_of::<PyException>(self.py))
    }

    fn run_signal_handlers(&mut self, into_call: Duration, busy: bool) {
        // SAFETY: the lock is held. Asking about Ctrl-C forgets it, so it is raised again.
        let ctrl_c = unsafe { ffi::PyOS_InterruptOccurred() != 0 && ffi::PyErr_SetInterruptEx(2) == 0 };
        // A handler that calls redlet now can only be told BUSY, so it waits for a short script to end.
        if (ctrl_c || busy || into_call >= RunningScript::SHORT)
            && let Err(error) = self.call.host.run_signal_handlers(self.py)
            && !self.is_urgent()
        {
            self.raised = Some((error, into_call));
        }
    }

    fn must_end(&mut self, into_script: Duration, into_call: Duration) -> bool {
        let state = self.call.engine.lock();
        let Some(&RunningScript { wrote, read_only, is_function, .. }) = state.script.as_ref() else {
            return false;
        };
        let limit = Duration::from_millis(state.config.script_time_limit as u64);
        drop(state);
        let since_raised = self.raised.as_ref().map(|(_, when)| into_call - *when);
        if self.is_urgent() || since_raised >= Some(limit) {
            self.stopped.store(true, Relaxed);
        }
        let since_given_up = since_raised.max(into_script.checked_sub(self.call.timeout.get()));
        let note = if self.is_urgent() && wrote && since_raised >= Some(GRACE) {
            "This ended a script that had written. Those writes stay, which Redis would never allow."
        } else if self.is_urgent() {
            return !wrote;
        } else {
            let runaway = match (wrote, into_script >= limit) {
                (true, true) => Runaway::Stuck { is_function },
                (false, true) => Runaway::OverLimit,
                (false, _) if since_given_up.is_some_and(|time| read_only || time >= GRACE) => {
                    Runaway::TimedOut
                }
                _ => return false,
            };
            self.call.runaway.set(Some(runaway));
            self.stopped.store(true, Relaxed);
            if !wrote {
                return true;
            }
            runaway.describe()
        };
        self.raised.iter().for_each(|(error, _)| self.call.host.explain(self.py, error, note));
        true
    }
}

/// A panic, too, must come back with the interpreter lock.
impl Drop for InterruptCheck<'_, '_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.come_back();
    }
}

impl Caller for InterruptCheck<'_, '_> {
    /// Whoever made the call does the waiting, because an event loop must not sleep here.
    fn wait_for_script(&mut self, _nap: &(dyn Fn() + Sync)) -> Result<(), Interrupted> {
        TURNED_AWAY.store(true, Relaxed);
        Err(Interrupted)
    }

    fn before_waiting(&mut self) {
        TURNED_AWAY.store(true, Relaxed);
        self.let_others_run();
    }

    fn during_script(&mut self, elapsed: Duration, busy: bool) -> Result<(), Interrupted> {
        let into_call = self.let_others_run().elapsed();
        if into_call < self.next_check {
            return Ok(());
        }
        self.next_check = into_call + CHECK_PERIOD;
        self.come_back();
        self.run_signal_handlers(into_call, busy);
        let must_end = self.must_end(elapsed, into_call);
        self.leave();
        if must_end { Err(Interrupted) } else { Ok(()) }
    }
}

/// Turns a panic into an ordinary exception. pyo3's own would pass through `except Exception`.
#[inline(always)]
pub fn catching<T>(work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(internal_error(panic)))
}

#[cold]
pub fn internal_error(panic: Box<dyn std::any::Any + Send>) -> PyErr {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    PyRuntimeError::new_err(format!("internal error in redlet: {}", text.unwrap_or("no details")))
}
