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
pub struct Condition<'a> {
    /// True for XX and false for NX.
    exists: Option<bool>,
    comparison: Option<(Comparison, &'a [u8])>,
}

impl<'a> Condition<'a> {
    pub const ALWAYS: Self = Condition { exists: None, comparison: None };
    pub const ABSENT: Self = Condition { exists: Some(false), comparison: None };

    pub fn require_existence(&mut self, exists: bool) -> Result<()> {
        if self.exists.replace(exists) == Some(!exists) { Err(Error::SYNTAX) } else { Ok(()) }
    }

    /// A comparison may be repeated, and the last one counts. NX or XX may follow it but not precede it.
    pub fn require(&mut self, comparison: Comparison, operand: &'a [u8]) -> Result<()> {
        let earlier = self.comparison.replace((comparison, operand));
        let conflicts = self.exists.is_some() || earlier.is_some_and(|(earlier, _)| earlier != comparison);
        if conflicts { Err(Error::SYNTAX) } else { Ok(()) }
    }

    #[inline]
    pub fn holds(self, cx: &mut Context, key: &[u8]) -> Result<bool> {
        if self.exists.is_some_and(|exists| cx.value_for_write(key).is_some() != exists) {
            return Ok(false);
        }
        self.comparison
            .map_or(Ok(true), |(comparison, operand)| comparison.holds(cx.get_for_write(key)?, operand))
    }
}
