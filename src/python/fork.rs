//! What a forked child must leave alone, and how its parent serves it.
//!
//! A child's copy of an engine may have been locked by a thread that the child does not have. So the child
//! never touches the copy: its links read as closed, and new connections go to the parent by socket.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use super::engine::Engine;
use super::exclusive::{Exclusive, Section};
use super::host::Host;
use crate::engine;

/// How many forks lie between the first process and this one.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// The process in which a value was made. Unlike a process ID, it is checked without a system call.
pub struct Process(AtomicU32);

impl Default for Process {
    fn default() -> Process {
        Process::current()
    }
}

impl Process {
    pub fn current() -> Process {
        Process(FORKS.load(Relaxed).into())
    }

    #[inline]
    pub fn is_current(&self) -> bool {
        self.0.load(Relaxed) == FORKS.load(Relaxed)
    }

    #[inline]
    pub fn require_current(&self) -> PyResult<()> {
        const ELSEWHERE: &str =
            "this engine lives in another process: a forked child can only send it commands";
        if self.is_current() { Ok(()) } else { Err(PyRuntimeError::new_err(ELSEWHERE)) }
    }
}

/// Treats an engine as a child treats an inherited one, so that it can stand for a server elsewhere.
#[pyfunction]
pub fn disown(engine: &Engine) {
    engine.owner.0.store(u32::MAX, Relaxed);
}

/// Python's own fork hooks come too late: by then it has freed the objects of the other threads.
#[cfg(unix)]
#[pyfunction]
pub fn count_forks() {
    type Handler = Option<extern "C" fn()>;
    unsafe extern "C" {
        fn pthread_atfork(before: Handler, in_parent: Handler, in_child: Handler) -> std::ffi::c_int;
    }
    extern "C" fn count() {
        FORKS.fetch_add(1, Relaxed);
        super::attach::after_fork();
        super::exclusive::after_fork();
    }
    static ONCE: std::sync::Once = std::sync::Once::new();
    // SAFETY: the handler only writes to statics, and Python never unloads an extension module.
    ONCE.call_once(|| _ = unsafe { pthread_atfork(None, None, Some(count)) });
}

struct Registered {
    serial: u64,
    owner: Process,
    core: Weak<engine::Engine>,
}

static LAST_SERIAL: Exclusive<Cell<u64>> = Exclusive::new(Cell::new(0));
static ENGINES: Exclusive<RefCell<Vec<Registered>>> = Exclusive::new(RefCell::new(Vec::new()));

/// Gives an engine the number by which a child will ask for it.
pub fn register(py: Python, core: &Arc<engine::Engine>) -> u64 {
    let _section = Section::enter(py);
    let (serial, engines) = (LAST_SERIAL.get(py).get() + 1, &mut *ENGINES.get(py).borrow_mut());
    LAST_SERIAL.get(py).set(serial);
    if engines.len() == engines.capacity() {
        engines.retain(|engine| engine.core.strong_count() > 0);
        engines.reserve(engines.len());
    }
    engines.push(Registered { serial, owner: Process::current(), core: Arc::downgrade(core) });
    serial
}

/// New handles on the engines that this process made and still has.
#[pyfunction]
pub fn live_engines(py: Python, host: Py<Host>) -> Vec<Engine> {
    let _section = Section::enter(py);
    let engines = ENGINES.get(py).borrow();
    let handle = |engine: &Registered| {
        let core = engine.core.upgrade()?;
        let version = core.lock().options.version;
        Some(Engine {
            core,
            host: host.clone_ref(py),
            version,
            serial: engine.serial,
            owner: Process::current(),
        })
    };
    engines.iter().filter(|engine| engine.owner.is_current()).filter_map(handle).collect()
}
