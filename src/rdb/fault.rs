//! Why stored data cannot be read.

use std::fmt;

use super::Format;
use crate::memory;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    NotRdb,
    Valkey,
    Newer {
        format: Format,
        newest: Format,
    },
    Cut,
    Checksum,
    Module,
    NoRoom,
    /// What is wrong, as in "a set has the same member twice".
    Corrupt(&'static str),
}

/// Fails as corrupt unless `sound`.
#[inline]
pub fn ensure(sound: bool, otherwise: &'static str) -> Result<()> {
    if sound { Ok(()) } else { Err(Fault::Corrupt(otherwise)) }
}

/// Fails unless the process has room for `count` more things of up to `each` bytes.
#[inline]
pub fn ensure_room(count: usize, each: usize) -> Result<()> {
    if memory::fits_one_more(count.saturating_mul(each)) { Ok(()) } else { Err(Fault::NoRoom) }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Fault::NotRdb => write!(f, "it is not an RDB file, which starts with REDIS and a version number"),
            Fault::Newer { format, newest } => {
                write!(
                    f,
                    "it is in RDB version {format}, from a newer Redis; this engine reads up to {newest}"
                )
            }
            Fault::Valkey => write!(f, "it is in the format of Valkey 9 or later, which Redis does not read"),
            Fault::Cut => write!(f, "it is cut short"),
            Fault::Checksum => write!(f, "it is corrupt or cut short: the checksum does not match"),
            Fault::Module => write!(f, "it holds the data of a Redis module that this engine does not have"),
            Fault::NoRoom => write!(f, "the process is out of memory"),
            Fault::Corrupt(what) => write!(f, "it is corrupt: {what}"),
        }
    }
}
