//! Serves the connections of child processes. Python decides which engine each one gets.

use std::io::{self, Read};
use std::time::Duration;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::attach::attached;
use super::engine::{Engine, Interpreter};
use super::interpreter::call;
use super::sockets::{copy_of, number_of};
use crate::server::{LocalStream, Server};

const MAX_REQUEST: usize = 4096;
/// A child sends its request at once, so one that does not has been stopped.
const PATIENCE: Duration = Duration::from_secs(5);

/// Serves the sockets that it is given. Once dropped, it ends with its last connection.
#[pyclass(frozen, module = "redlet._native")]
pub struct ChildServer(Server);

#[pymethods]
impl ChildServer {
    #[new]
    fn new(py: Python, engine: &Engine, follow_time: bool) -> PyResult<ChildServer> {
        let mut server =
            Server::start_in(Interpreter::of(py, engine, follow_time), engine.core.clone(), &[])?;
        server.outlive_handle();
        Ok(ChildServer(server))
    }

    /// Serves a copy of the socket.
    fn adopt(&self, socket: i64, any_password: bool) -> PyResult<()> {
        // SAFETY: the caller keeps it open for the length of the call.
        Ok(self.0.adopt(unsafe { copy_of(socket) }?, any_password)?)
    }

    /// Closes its connections. It does not wait for that, since its thread may be waiting for Python.
    fn stop(&self) {
        self.0.stop();
    }
}

/// On a thread that is not Python's, calls `handler.answer(request, socket)` for each socket that is passed down
/// `line`, and then `handler.close()`. The line must stay open until then.
#[cfg(unix)]
#[pyfunction]
pub fn answer_line(line: std::os::fd::RawFd, handler: Py<PyAny>) -> PyResult<()> {
    use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
    use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

    // SAFETY: the caller keeps it open for as long as it is used.
    let line = unsafe { std::os::fd::BorrowedFd::borrow_raw(line) };
    let receive = move || {
        let mut space = [std::mem::MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut passed = RecvAncillaryBuffer::new(&mut space);
        let message = retry_on_intr(|| {
            recvmsg(line, &mut [io::IoSliceMut::new(&mut [0])], &mut passed, RecvFlags::empty())
        });
        message.ok().filter(|message| message.bytes > 0)?;
        let Some(RecvAncillaryMessage::ScmRights(mut sockets)) = passed.drain().next() else {
            return Some(None);
        };
        Some(sockets.next().filter(|socket| fcntl_setfd(socket, FdFlags::CLOEXEC).is_ok()).map(Into::into))
    };
    answer_all(std::iter::from_fn(receive).flatten(), handler)
}

/// The same for each process that connects to a new socket at `path`, for good. Returns that socket's number.
#[cfg(unix)]
#[pyfunction]
pub fn answer_at(path: std::path::PathBuf, handler: Py<PyAny>) -> PyResult<i64> {
    let listener = std::os::unix::net::UnixListener::bind(path)?;
    let number = number_of(&listener);
    answer_callers(move || Ok(listener.accept()?.0), handler).map(|()| number)
}

/// The same for each process that connects to a new loopback port, which is returned.
#[cfg(windows)]
#[pyfunction]
pub fn answer_on_loopback(handler: Py<PyAny>) -> PyResult<u16> {
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    let accept = move || listener.accept().and_then(|(socket, _)| socket.set_nodelay(true).map(|()| socket));
    answer_callers(accept, handler).map(|()| port)
}

fn answer_callers(
    accept: impl Fn() -> io::Result<LocalStream> + Send + 'static,
    handler: Py<PyAny>,
) -> PyResult<()> {
    // Short of descriptors, the child waits until one is free.
    let next = move || accept().map_err(|_| std::thread::sleep(Duration::from_millis(50)));
    answer_all(std::iter::repeat_with(next).flatten(), handler)
}

fn answer_all(
    sockets: impl Iterator<Item = LocalStream> + Send + 'static,
    handler: Py<PyAny>,
) -> PyResult<()> {
    let work = move || {
        for socket in sockets {
            let Some(request) = request_of(&socket) else { continue };
            attached(|py| {
                let (request, number) =
                    (PyBytes::new(py, &request), number_of(&socket).into_bound_py_any(py)?);
                call(&handler.bind(py).getattr("answer")?, [&request, &number]).map(drop)
            });
        }
        attached(|py| call(&handler.into_bound(py).getattr("close")?, []).map(drop));
    };
    Ok(std::thread::Builder::new().name("redlet-children".into()).spawn(work).map(drop)?)
}

/// The first line. It is read byte by byte, because what follows it is for the engine.
fn request_of(mut socket: &LocalStream) -> Option<Vec<u8>> {
    socket.set_nonblocking(false).and_then(|()| socket.set_read_timeout(Some(PATIENCE))).ok()?;
    let (mut request, mut byte) = (Vec::new(), [0]);
    while request.len() < MAX_REQUEST {
        socket.read_exact(&mut byte).ok()?;
        if byte == *b"\n" {
            return Some(request);
        }
        request.extend(byte);
    }
    None
}
