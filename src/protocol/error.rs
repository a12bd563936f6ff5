//! Error replies, with the texts that several families share.

use std::borrow::Cow;

use crate::memory;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error reply. Its text starts with the code, as in "ERR syntax error".
#[derive(Clone, Debug, PartialEq)]
pub struct Error(Repr);

#[derive(Clone, Debug, PartialEq)]
enum Repr {
    Fixed(&'static str),
    Built(Box<Built>),
}

#[derive(Clone, Debug, PartialEq)]
struct Built {
    text: Vec<u8>,
    note: Option<String>,
}

impl Error {
    /// Where Redis does not name the command.
    pub const ARITY: Error = Error::fixed("ERR wrong number of arguments");
    pub const SYNTAX: Error = Error::fixed("ERR syntax error");
    pub const WRONG_TYPE: Error =
        Error::fixed("WRONGTYPE Operation against a key holding the wrong kind of value");
    pub const NOT_AN_INTEGER: Error = Error::fixed("ERR value is not an integer or out of range");
    pub const NOT_A_FLOAT: Error = Error::fixed("ERR value is not a valid float");
    pub const NOT_FINITE: Error = Error::fixed("ERR increment would produce NaN or Infinity");
    pub const OVERFLOW: Error = Error::fixed("ERR increment or decrement would overflow");
    pub const TOO_FEW_KEYS: Error = Error::fixed("ERR Number of keys can't be greater than number of args");
    pub const BAD_STREAM_ID: Error =
        Error::fixed("ERR Invalid stream ID specified as stream command argument");
    pub const NO_SUCH_KEY: Error = Error::fixed("ERR no such key");
    pub const BAD_PAYLOAD: Error = Error::fixed("ERR DUMP payload version or checksum are wrong");
    pub const OUT_OF_MEMORY: Error = Error::fixed("OOM command not allowed when used memory > 'maxmemory'.");
    pub const NO_ROOM: Error = Error::fixed("OOM command not allowed when the process is out of memory.");

    pub const fn fixed(text: &'static str) -> Error {
        Error(Repr::Fixed(text))
    }

    /// Line breaks become spaces, or at the end nothing, because an error is one line of RESP.
    #[cold]
    pub fn new(text: impl Into<Vec<u8>>) -> Error {
        let mut text = text.into();
        while text.pop_if(|byte| matches!(byte, b'\r' | b'\n')).is_some() {}
        text.iter_mut().filter(|byte| matches!(byte, b'\r' | b'\n')).for_each(|byte| *byte = b' ');
        Error(Repr::Built(Box::new(Built { text, note: None })))
    }

    /// Puts a user's bytes between two texts. Like Redis, it stops at a zero byte among them.
    #[cold]
    pub fn quoting(before: &str, word: &[u8], after: &str) -> Error {
        Error::new([before.as_bytes(), until_zero(word), after.as_bytes()].concat())
    }

    pub fn arity(command: &str) -> Error {
        Error::new(format!("ERR wrong number of arguments for '{command}' command"))
    }

    /// Refuses a command that needs this many bytes, if the process cannot have them.
    #[inline]
    pub fn check_room(bytes: usize) -> Result<()> {
        if memory::fits(bytes) { Ok(()) } else { Err(Error::NO_ROOM) }
    }

    pub fn acl_rule(rule: &[u8], cause: &str) -> Error {
        Error::quoting("ERR Error in ACL SETUSER modifier '", rule, &format!("': {cause}"))
    }

    /// Adds an explanation for in-process callers. It never goes over a socket.
    pub fn with_note(self, note: String) -> Error {
        Error(Repr::Built(Box::new(Built { text: self.text().to_vec(), note: Some(note) })))
    }

    pub fn text(&self) -> &[u8] {
        match &self.0 {
            Repr::Fixed(text) => text.as_bytes(),
            Repr::Built(built) => &built.text,
        }
    }

    pub fn note(&self) -> Option<&str> {
        match &self.0 {
            Repr::Fixed(_) => None,
            Repr::Built(built) => built.note.as_deref(),
        }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&text(self.text()))
    }
}

/// What C sees of a word.
pub fn until_zero(word: &[u8]) -> &[u8] {
    &word[..memchr::memchr(0, word).unwrap_or(word.len())]
}

/// Bytes as text, for a message.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}
