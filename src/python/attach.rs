//! How a thread that is not Python's runs Python code.
//!
//! To attach, it locks Python's list of threads before it has the interpreter lock. If another thread forks just
//! then, a child of Python 3.11 or older waits for that list for ever. So attaching and forking take turns.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

static FORKING: AtomicUsize = AtomicUsize::new(0);
static ATTACHING: AtomicUsize = AtomicUsize::new(0);

/// Neither waits for ever, because someone else's fork hook may be waiting for a server's reply.
const PATIENCE: Duration = Duration::from_secs(5);

/// `None` if `work` fails, or if Python is ending.
pub fn attached<T>(work: impl FnOnce(Python) -> PyResult<T>) -> Option<T> {
    let attaching = Attaching::begin();
    Python::try_attach(|py| {
        drop(attaching);
        work(py).map_err(|error| error.write_unraisable(py, None)).ok()
    })?
}

struct Attaching;

impl Attaching {
    fn begin() -> Attaching {
        loop {
            let in_time = wait_for_none(&FORKING);
            ATTACHING.fetch_add(1, SeqCst);
            let attaching = Attaching;
            if FORKING.load(SeqCst) == 0 || !in_time {
                return attaching;
            }
        }
    }
}

impl Drop for Attaching {
    fn drop(&mut self) {
        ATTACHING.fetch_sub(1, SeqCst);
    }
}

fn wait_for_none(count: &AtomicUsize) -> bool {
    let mut began = None;
    while count.load(SeqCst) > 0 {
        if began.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep(Duration::from_micros(50));
    }
    true
}

/// The hook before a fork.
#[cfg(unix)]
#[pyfunction]
pub fn pause_attaching(py: Python) {
    FORKING.fetch_add(1, SeqCst);
    if ATTACHING.load(SeqCst) > 0 {
        py.detach(|| wait_for_none(&ATTACHING));
    }
}

/// The parent's hook after a fork, which may have begun before the hooks were registered.
#[cfg(unix)]
#[pyfunction]
pub fn resume_attaching() {
    _ = FORKING.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1));
}

/// In the child, which has none of the other threads.
#[cfg(unix)]
pub fn after_fork() {
    FORKING.store(0, SeqCst);
    ATTACHING.store(0, SeqCst);
}
