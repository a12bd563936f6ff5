//! What travels between a client and the engine: requests, replies, errors and their RESP form.

mod args;
mod bytes;
mod encode;
mod error;
pub mod glob;
pub mod number;
pub mod quoting;
mod reply;
pub mod request;
mod size;

pub use args::{Args, Argv, Keyword, OwnedArgv};
pub use bytes::{Bytes, are_equal, in_words, quick_hash};
pub use encode::{encode, encode_command};
pub use error::{Error, Result, text, until_zero};
pub use reply::{Protocol, Reply};
pub use size::Allowance;
