//! What the rest of the engine knows of the script that is running.

use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;
use smallvec::SmallVec;

use super::{ClientKey, Context};
use crate::lua::Sha;
use crate::protocol::{Argv, OwnedArgv, Protocol};

#[derive(Default)]
pub struct RunningScript {
    /// The SHA-1 of a script, or the name of a function.
    pub name: SmallVec<[u8; size_of::<Sha>()]>,
    pub is_function: bool,
    pub read_only: bool,
    pub allows_oom: bool,
    /// In a cluster: whether it may use only one slot, and the first that it has used.
    pub keeps_to_slot: bool,
    pub slot: Option<u16>,
    /// What `redis.setresp` chose.
    pub protocol: Protocol,
    /// What `redis.set_repl` chose.
    pub skips_replicas: bool,
    /// Whether it has called a write command, after which it cannot be killed.
    pub wrote: bool,
    /// Set by SCRIPT KILL and FUNCTION KILL.
    pub killed: bool,
    /// It has been ended half way, and stands in the way for good so that nobody sees that.
    pub is_stuck: bool,
    /// Filled in by `begin_script`.
    pub client: ClientKey,
    pub callers_db: usize,
    /// Filled in at the first pause; until then nobody else can see the script.
    pub paused: Option<Box<Paused>>,
}

pub struct Paused {
    pub command: OwnedArgv,
    pub since: Instant,
    thread: ThreadId,
    busy: bool,
}

/// Why a script must end now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Killed,
    Interrupted,
}

impl RunningScript {
    /// A script that has run for less than this is taken to be about to end.
    pub const SHORT: Duration = Duration::from_secs(1);

    /// Whether to wait, not end it now: that would leave half of its writes, which Redis never does.
    pub fn should_finish(&self) -> bool {
        self.wrote && self.paused.as_ref().is_some_and(|paused| paused.since.elapsed() < Self::SHORT)
    }

    /// Others wait until the threshold has passed. The script's own thread cannot: it would wait for itself.
    pub(super) fn holds_up_others(&self) -> bool {
        self.paused.as_ref().is_some_and(|paused| !paused.busy && paused.thread != thread::current().id())
    }
}

impl Context<'_> {
    #[inline]
    pub fn begin_script(&mut self, script: RunningScript) {
        self.state.script = Some(RunningScript { client: self.client, callers_db: self.db, ..script });
        self.in_script = true;
    }

    #[inline]
    pub fn end_script(&mut self) {
        if let Some(script) = self.state.script.take() {
            self.db = script.callers_db;
        }
        self.in_script = false;
    }

    /// Answers BUSY from now on, as a Redis does whose script has written and never ends.
    pub fn get_stuck(&mut self, is_function: bool) {
        let (command, thread) = (OwnedArgv::default(), thread::current().id());
        let paused = Some(Box::new(Paused { command, since: Instant::now(), thread, busy: true }));
        self.state.script =
            Some(RunningScript { is_function, wrote: true, is_stuck: true, paused, ..Default::default() });
    }

    /// The script that the running command was called from.
    #[inline]
    pub fn script(&self) -> Option<&RunningScript> {
        self.state.script.as_ref().filter(|_| self.in_script)
    }

    /// Unlocks the engine for a moment, so that other clients can be told BUSY or kill the script and the
    /// caller can look for signals. A script calls this about every millisecond. `command` started it.
    pub fn script_pause(&mut self, command: Argv) -> Result<(), Stop> {
        self.now();
        let state = &mut *self.state;
        let Some(script) = &mut state.script else { return Ok(()) };
        let paused = script.paused.get_or_insert_with(|| {
            let (command, thread) = (OwnedArgv::new(command), thread::current().id());
            Box::new(Paused { command, since: Instant::now(), thread, busy: false })
        });
        let (elapsed, threshold) = (paused.since.elapsed(), state.config.busy_reply_threshold as u64);
        paused.busy = threshold > 0 && elapsed >= Duration::from_millis(threshold);
        let busy = paused.busy;
        let outcome = MutexGuard::unlocked_fair(&mut self.state, || self.caller.during_script(elapsed, busy));
        match outcome {
            Err(_) => Err(Stop::Interrupted),
            Ok(()) if self.script().is_some_and(|script| script.killed) => Err(Stop::Killed),
            Ok(()) => Ok(()),
        }
    }
}
