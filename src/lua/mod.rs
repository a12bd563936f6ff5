//! Redis's Lua: the sandbox, its libraries, and the conversions between Lua's values and replies.
//!
//! It knows nothing of the engine. A script reaches commands through the `Host` that it is run with.

mod arguments;
pub mod coverage;
mod failure;
mod from_reply;
mod libraries;
mod note;
pub mod number;
mod runtime;
mod sandbox;
mod session;
#[cfg(test)]
mod tests;
mod to_reply;
mod vm;

pub use libraries::{Flags, Random, Registered, check_name};
pub use number::general;
pub use runtime::{Call, Outcome, Runtime};
pub use sandbox::Kind;
pub use vm::Handle;

use sha1::{Digest, Sha1};

use crate::protocol::{Argv, Protocol, Reply, Result};

/// What a running script needs from the server.
pub trait Host {
    /// Runs a command whose reply the script will read in `protocol`.
    fn call(&mut self, command: Argv, protocol: Protocol) -> Result<Reply>;

    /// Whether the caller's ACL user may run a command.
    fn permits(&mut self, command: Argv) -> Result<bool>;

    fn log(&mut self, level: u8, message: Vec<u8>);

    /// Whether replicas get what the script writes and publishes from now on.
    fn set_replicating(&mut self, is_on: bool);

    /// Called about every millisecond. An error ends the script, which cannot catch it.
    fn pause(&mut self) -> Result<()>;

    fn random(&mut self) -> &mut Random;

    /// The most memory that one run may take, in bytes.
    fn memory_limit(&self) -> usize;
}

/// A SHA-1 in lower-case hexadecimal.
pub type Sha = [u8; 40];

pub fn sha1hex(data: &[u8]) -> Sha {
    let digest = Sha1::digest(data);
    std::array::from_fn(|at| b"0123456789abcdef"[usize::from(digest[at / 2] >> (4 - at % 2 * 4) & 15)])
}

/// The part of `text` that C would see.
fn until_zero(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(0, text).unwrap_or(text.len())]
}
