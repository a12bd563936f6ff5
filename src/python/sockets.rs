//! Sockets by their numbers, as Python has them.

use std::io;
#[cfg(unix)]
use std::os::fd::{AsRawFd as AsRaw, BorrowedFd as Borrowed};
#[cfg(windows)]
use std::os::windows::io::{AsRawSocket as AsRaw, BorrowedSocket as Borrowed};

use crate::server::LocalStream;

pub fn number_of(socket: &impl AsRaw) -> i64 {
    #[cfg(unix)]
    return socket.as_raw_fd().into();
    #[cfg(windows)]
    return socket.as_raw_socket() as i64;
}

/// # Safety
/// The socket must stay open for the length of the call.
pub unsafe fn copy_of(number: i64) -> io::Result<LocalStream> {
    // SAFETY: the caller's contract.
    unsafe { Borrowed::borrow_raw(number as _) }.try_clone_to_owned().map(Into::into)
}
