//! How the engine wakes whoever waits on a link. It does so under its lock, so no Python may run here.

use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::task::Wake;
use std::time::Instant;

use parking_lot::Mutex;
use pyo3::prelude::*;

use super::fork::Process;
use super::threads;

/// Set when a descriptor becomes readable, which an event loop learns only when it next runs.
pub static SIGNALLED: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub struct Waker {
    /// The thread that last looked for news.
    pub reader: AtomicU64,
    /// Made only once somebody has to wait.
    descriptor: Mutex<Option<Py<Descriptor>>>,
}

impl Waker {
    pub fn descriptor(&self, py: Python) -> PyResult<Py<Descriptor>> {
        if let Some(descriptor) = &*self.descriptor.lock() {
            return Ok(descriptor.clone_ref(py));
        }
        let descriptor =
            Descriptor { ends: Some(Ends::new()?), set: false.into(), owner: Process::current() };
        let descriptor = Py::new(py, descriptor)?;
        Ok(self.descriptor.lock().get_or_insert(descriptor).clone_ref(py))
    }

    /// Wakes the waiters for the last time. The descriptor closes when they have let go of it.
    pub fn close(&self) {
        let descriptor = self.descriptor.lock().take();
        descriptor.inspect(|descriptor| descriptor.get().set());
    }
}

impl Wake for Waker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        threads::note_news_for(self.reader.load(Relaxed));
        if let Some(descriptor) = &*self.descriptor.lock() {
            descriptor.get().set();
            SIGNALLED.store(true, Relaxed);
        }
    }
}

/// Readable from `set` until `clear`.
#[pyclass(frozen, module = "redlet._native")]
pub struct Descriptor {
    ends: Option<Ends>,
    set: AtomicBool,
    owner: Process,
}

#[pymethods]
impl Descriptor {
    fn fileno(&self) -> i64 {
        self.ends.as_ref().map_or(-1, Ends::number)
    }

    fn set(&self) {
        if let Some(ends) = self.own_ends().filter(|_| !self.set.swap(true, SeqCst)) {
            _ = ends.writer().write(&1u64.to_ne_bytes());
        }
    }

    /// Call this before looking for news, so that none is missed in between.
    fn clear(&self) {
        let drain = |ends: &&Ends| ends.reader().read(&mut [0; 64]).is_ok();
        if self.set.load(SeqCst) && self.own_ends().filter(drain).is_some() {
            self.set.store(false, SeqCst);
        }
    }
}

impl Descriptor {
    /// A forked child shares them with its parent, and may have closed them and reused their numbers.
    fn own_ends(&self) -> Option<&Ends> {
        self.ends.as_ref().filter(|_| self.owner.is_current())
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        if !self.owner.is_current() {
            std::mem::forget(self.ends.take());
        }
    }
}

/// Seconds from some start, by a clock that nothing can pretend.
#[pyfunction]
pub fn monotonic() -> f64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_secs_f64()
}

/// The end to read and the end to write. Linux has one descriptor that is both.
#[cfg(target_os = "linux")]
struct Ends([std::fs::File; 1]);
#[cfg(all(unix, not(target_os = "linux")))]
struct Ends([std::os::unix::net::UnixStream; 2]);
#[cfg(windows)]
struct Ends([std::net::TcpStream; 2]);

impl Ends {
    #[cfg(target_os = "linux")]
    fn new() -> io::Result<Ends> {
        use rustix::event::{EventfdFlags, eventfd};
        Ok(Ends([eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?.into()]))
    }

    #[cfg(not(target_os = "linux"))]
    fn new() -> io::Result<Ends> {
        #[cfg(unix)]
        let ends: [_; 2] = std::os::unix::net::UnixStream::pair()?.into();
        #[cfg(windows)]
        let ends = {
            let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
            let reader = std::net::TcpStream::connect(listener.local_addr()?)?;
            // Another program may have connected first.
            let writer = loop {
                let (writer, peer) = listener.accept()?;
                if peer == reader.local_addr()? {
                    break writer;
                }
            };
            writer.set_nodelay(true)?;
            [reader, writer]
        };
        ends.iter().try_for_each(|end| end.set_nonblocking(true))?;
        Ok(Ends(ends))
    }

    fn reader(&self) -> impl Read {
        &self.0[0]
    }

    fn writer(&self) -> impl Write {
        &self.0[self.0.len() - 1]
    }

    fn number(&self) -> i64 {
        super::sockets::number_of(&self.0[0])
    }
}
