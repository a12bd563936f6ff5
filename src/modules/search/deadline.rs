//! TIMEOUT: when a query must stop. It goes by the real time, whatever the engine's clock has been told.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::protocol::{Error, Result};

pub const TIMED_OUT: &str = "Timeout limit was reached";
/// So a query on fewer documents than this is never cut short, however busy the machine is.
const STEPS_BETWEEN_LOOKS: u32 = 256;

/// What `search-on-timeout` asks for.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum OnTimeout {
    #[default]
    Return,
    ReturnNothing,
    Fail,
}

/// By default there is none.
#[derive(Default)]
pub struct Deadline {
    at: Option<Instant>,
    pub policy: OnTimeout,
    steps: Cell<u32>,
    has_passed: Cell<bool>,
}

impl Deadline {
    /// There is none for 0.
    pub fn after(milliseconds: u64, policy: OnTimeout) -> Deadline {
        let at = Instant::now().checked_add(Duration::from_millis(milliseconds)).filter(|_| milliseconds > 0);
        Deadline { at, policy, ..Deadline::default() }
    }

    /// Counts a step of work, and says whether it may be done.
    #[inline]
    pub fn allows_step(&self) -> bool {
        self.steps.set(self.steps.get().wrapping_add(1));
        if self.steps.get().is_multiple_of(STEPS_BETWEEN_LOOKS) {
            self.has_passed.set(self.at.is_some_and(|at| at < Instant::now()));
        }
        !self.has_passed()
    }

    /// Whether work has been refused.
    pub fn has_passed(&self) -> bool {
        self.has_passed.get()
    }

    pub fn check(&self) -> Result<()> {
        match self.has_passed() && self.policy == OnTimeout::Fail {
            true => Err(Error::new(format!("SEARCH_TIMEOUT {TIMED_OUT}"))),
            false => Ok(()),
        }
    }
}
