//! The conditions under which a string is stored or deleted.

use xxhash_rust::xxh3::xxh3_64;

use crate::engine::Context;
use crate::protocol::{Bytes, Error, Result};

/// IFEQ, IFNE, IFDEQ or IFDNE.
#[derive(Clone, Copy, PartialEq)]
pub struct Comparison {
    of_digest: bool,
    wants_equal: bool,
}

impl Comparison {
    pub fn named(option: &[u8]) -> Option<Comparison> {
        let (of_digest, wants_equal) = match option {
            b"IFEQ" => (false, true),
            b"IFNE" => (false, false),
            b"IFDEQ" => (true, true),
            b"IFDNE" => (true, false),
            _ => return None,
        };
        Some(Comparison { of_digest, wants_equal })
    }

    /// A missing value is equal to nothing.
    pub fn holds(self, value: Option<&Bytes>, operand: &[u8]) -> Result<bool> {
        let equal = match value {
            None => false,
            Some(value) if !self.of_digest => **value == *operand,
            Some(value) if operand.len() == 16 => digest_of(value).as_bytes().eq_ignore_ascii_case(operand),
            Some(_) => return Err(Error::fixed("ERR must be exactly 16 hexadecimal characters")),
        };
        Ok(equal == self.wants_equal)
    }
}

pub fn digest_of(value: &[u8]) -> String {
    format!("{:016x}", xxh3_64(value))
}

#[derive(Clone, Copy, Default)]
pub enum Condition<'a> {
    #[default]
    Always,
    Absent,
    Present,
    Compares(Comparison, &'a [u8]),
}

impl Condition<'_> {
    /// A condition may be repeated, and the last one counts; different ones may not be mixed.
    pub fn choose(&mut self, next: Self) -> Result<()> {
        use Condition::{Absent, Always, Compares, Present};
        match (std::mem::replace(self, next), next) {
            (Always, _) | (Absent, Absent) | (Present, Present) => Ok(()),
            (Compares(earlier, _), Compares(later, _)) if earlier == later => Ok(()),
            _ => Err(Error::SYNTAX),
        }
    }

    #[inline]
    pub fn holds(self, cx: &mut Context, key: &[u8]) -> Result<bool> {
        match self {
            Condition::Always => Ok(true),
            Condition::Absent => Ok(cx.value_for_write(key).is_none()),
            Condition::Present => Ok(cx.value_for_write(key).is_some()),
            Condition::Compares(comparison, operand) => comparison.holds(cx.get_for_write(key)?, operand),
        }
    }
}
