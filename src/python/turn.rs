//! How the race finder's threads pass control to one another.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use pyo3::prelude::*;

use self::processor::Sleeper;

/// What one thread waits for until another gives it.
#[pyclass(frozen, module = "redlet._native")]
#[derive(Default)]
pub struct Turn {
    state: Mutex<State>,
    news: Condvar,
}

#[derive(Default)]
struct State {
    is_given: bool,
    sleeper: Option<Sleeper>,
}

#[pymethods]
impl Turn {
    #[new]
    fn new() -> Turn {
        Turn::default()
    }

    fn give(&self) {
        self.state.lock().is_given = true;
        self.news.notify_one();
    }

    /// Gives `next` and waits. Returns whether this turn came within the seconds.
    ///
    /// It lets go of the interpreter first. With Python's locks the other thread would wake, and sleep again.
    #[pyo3(signature = (next = None, seconds = None))]
    fn take(&self, py: Python, next: Option<&Turn>, seconds: Option<f64>) -> bool {
        py.detach(|| {
            self.state.lock().sleeper = Sleeper::current();
            if let Some(next) = next {
                next.state.lock().sleeper.iter_mut().for_each(Sleeper::bring_here);
                next.give();
            }
            let (mut state, is_missing) = (self.state.lock(), |state: &mut State| !state.is_given);
            match seconds.map(Duration::from_secs_f64) {
                Some(time) => _ = self.news.wait_while_for(&mut state, is_missing, time),
                None => self.news.wait_while(&mut state, is_missing),
            }
            state.sleeper.take().into_iter().for_each(Sleeper::set_free);
            std::mem::take(&mut state.is_given)
        })
    }
}

/// Linux wakes a thread on an idle processor, which takes many times as long as to use the one that its waker is
/// about to leave. So a thread is held to one while it sleeps, and has its own back before it runs any Python code.
#[cfg(target_os = "linux")]
mod processor {
    use rustix::thread::{CpuSet, Pid, gettid, sched_getaffinity, sched_getcpu, sched_setaffinity};

    pub struct Sleeper {
        thread: Pid,
        own: CpuSet,
        held_to: Option<usize>,
    }

    impl Sleeper {
        /// `None` if the thread has only one processor.
        pub fn current() -> Option<Sleeper> {
            let own = sched_getaffinity(None).ok().filter(|own| own.count() > 1)?;
            let mut sleeper = Sleeper { thread: gettid(), own, held_to: None };
            sleeper.bring_here();
            Some(sleeper)
        }

        pub fn bring_here(&mut self) {
            let (here, mut only) = (sched_getcpu(), CpuSet::new());
            if self.held_to != Some(here) && here < CpuSet::MAX_CPU && self.own.is_set(here) {
                only.set(here);
                self.held_to = sched_setaffinity(Some(self.thread), &only).ok().map(|()| here);
            }
        }

        pub fn set_free(self) {
            _ = sched_setaffinity(None, &self.own);
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod processor {
    pub struct Sleeper;

    impl Sleeper {
        pub fn current() -> Option<Sleeper> {
            Some(Sleeper)
        }

        pub fn bring_here(&mut self) {}

        pub fn set_free(self) {}
    }
}
