//! How the engine wakes an in-process client. It rings under its lock, so no Python may run here.

use std::io::Write;
use std::net::TcpStream;
use std::sync::Arc;
use std::task::Wake;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub struct Bell {
    state: Mutex<State>,
    sleepers: Condvar,
}

#[derive(Default)]
struct State {
    rings: u64,
    /// For event loops and pollers: one end of a socket pair, of whatever family.
    socket: Option<TcpStream>,
    /// Whether a byte has been written that the other end has yet to drain.
    sounding: bool,
}

impl Bell {
    pub fn ring(&self) {
        let state = &mut *self.state.lock();
        state.rings += 1;
        self.sleepers.notify_all();
        if let Some(socket) = &mut state.socket
            && !state.sounding
        {
            state.sounding = socket.write(&[0]).is_ok();
        }
    }

    /// Read this before looking for news, and pass it to `sleep`, so that no ring is missed in between.
    pub fn rings(&self) -> u64 {
        self.state.lock().rings
    }

    pub fn sleep(&self, rings: u64, at_most: Duration) {
        let mut state = self.state.lock();
        if state.rings == rings {
            self.sleepers.wait_for(&mut state, at_most);
        }
    }

    /// Takes ownership of a socket that Python has detached, and writes to it at each ring.
    pub fn attach(&self, handle: u64) {
        // SAFETY: the caller gives up an open socket that nothing else will close.
        #[cfg(unix)]
        let socket = unsafe { std::os::fd::FromRawFd::from_raw_fd(handle as _) };
        // SAFETY: as above.
        #[cfg(windows)]
        let socket = unsafe { std::os::windows::io::FromRawSocket::from_raw_socket(handle) };
        self.state.lock().socket = Some(socket);
    }

    /// Closes the socket, which its other end sees as readable.
    pub fn detach(&self) {
        self.state.lock().socket = None;
    }

    pub fn rearm(&self) {
        self.state.lock().sounding = false;
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.ring();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.ring();
    }
}
