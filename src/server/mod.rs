//! Serves an engine over TCP and Unix sockets, from one thread.

mod connection;
mod event_loop;
mod sockets;
mod waiting;

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;

use event_loop::{EventLoop, Signals};
pub use sockets::Listen;
pub use sockets::LocalStream;

use crate::engine::{Engine, LogRecord};

/// Scripts and their replies nest deeply, and Rust's default of 2 MB is less than Redis has.
const STACK_SIZE: usize = 16 << 20;

/// The program that the server runs inside. It is called on the server's thread, with the engine unlocked.
pub trait Host: Send {
    /// The time for `Clock::follow`.
    fn pretended_time(&mut self) -> Option<i64> {
        None
    }

    fn log(&mut self, _record: LogRecord) {}
}

struct NoHost;

impl Host for NoHost {}

/// A running server. Dropping it closes its connections and ends its thread.
pub struct Server {
    addresses: Vec<Listen>,
    signals: Arc<Signals>,
    thread: Option<JoinHandle<()>>,
    process: u32,
}

impl Server {
    pub fn start(engine: Arc<Engine>, addresses: &[Listen]) -> io::Result<Server> {
        Server::start_in(Box::new(NoHost), engine, addresses)
    }

    pub fn start_in(host: Box<dyn Host>, engine: Arc<Engine>, addresses: &[Listen]) -> io::Result<Server> {
        let mut event_loop = EventLoop::new(engine, host, addresses)?;
        let (addresses, signals) = (event_loop.addresses(), event_loop.signals());
        let builder = std::thread::Builder::new().name("redlet-server".into()).stack_size(STACK_SIZE);
        let thread = Some(builder.spawn(move || event_loop.run())?);
        Ok(Server { addresses, signals, thread, process: std::process::id() })
    }

    /// Where it listens, with the port that the system chose in place of 0.
    pub fn addresses(&self) -> &[Listen] {
        &self.addresses
    }

    /// Serves a socket that is already connected.
    pub fn adopt(&self, socket: LocalStream, any_password: bool) -> io::Result<()> {
        socket.set_nonblocking(true)?;
        let peer = crate::engine::Peer { any_password, ..Default::default() };
        self.signals.adopted.lock().push((sockets::adopted(socket), peer));
        self.signals.rouse();
        Ok(())
    }

    /// Has it close its connections and end, without waiting for that.
    pub fn stop(&self) {
        self.signals.stop.store(true, Ordering::Release);
        self.signals.rouse();
    }

    /// From now on, dropping the server leaves it running until its last connection has closed.
    pub fn outlive_handle(&mut self) {
        self.thread = None;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let thread = self.thread.take();
        // A forked child has this value but not the thread, and must leave its parent's server alone.
        if self.process != std::process::id() {
            return std::mem::forget(thread);
        }
        let signal = if thread.is_some() { &self.signals.stop } else { &self.signals.wind_down };
        signal.store(true, Ordering::Release);
        self.signals.rouse();
        // The host's code may drop the server from the server's own thread.
        thread.filter(|thread| thread.thread().id() != std::thread::current().id()).map(JoinHandle::join);
    }
}
