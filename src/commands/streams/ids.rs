//! The ways an ID can be written in a command.

use smallvec::SmallVec;

use crate::protocol::{Argv, Error, Result, number};
use crate::types::stream::Id;

const MAX_LEN: usize = 127;

/// The time, and the text after the dash if there is one.
fn split(word: &[u8]) -> Result<(u64, Option<&[u8]>)> {
    let mut parts = before_nul(word).splitn(2, |&byte| byte == b'-');
    let ms = parts.next().and_then(number::parse_unsigned).filter(|_| word.len() <= MAX_LEN);
    Ok((ms.ok_or(Error::BAD_STREAM_ID)?, parts.next()))
}

/// Redis reads IDs, and the signs that stand for them, as C strings.
pub fn before_nul(word: &[u8]) -> &[u8] {
    &word[..memchr::memchr(0, word).unwrap_or(word.len())]
}

fn with_default_sequence(word: &[u8], default: u64) -> Result<Id> {
    let (ms, seq) = split(word)?;
    Ok(Id::new(ms, seq.map_or(Some(default), number::parse_unsigned).ok_or(Error::BAD_STREAM_ID)?))
}

/// "ms-seq", or "ms" for sequence 0.
pub fn exact(word: &[u8]) -> Result<Id> {
    with_default_sequence(word, 0)
}

pub fn all_exact(words: Argv) -> Result<SmallVec<[Id; 4]>> {
    words.iter().map(|word| exact(word)).collect()
}

/// An ID, or - or + for the lowest or highest.
pub fn or_extreme(word: &[u8], default_sequence: u64) -> Result<Id> {
    match before_nul(word) {
        b"-" => Ok(Id::MIN),
        b"+" => Ok(Id::MAX),
        _ => with_default_sequence(word, default_sequence),
    }
}

/// The first ID of a range. After an opening bracket it is left out.
pub fn start(word: &[u8]) -> Result<Id> {
    match word {
        [b'(', id @ ..] => exact(id)?.next().ok_or(Error::fixed("ERR invalid start ID for the interval")),
        _ => or_extreme(word, 0),
    }
}

/// The last ID of a range. After an opening bracket it is left out.
pub fn end(word: &[u8]) -> Result<Id> {
    match word {
        [b'(', id @ ..] => with_default_sequence(id, u64::MAX)?
            .previous()
            .ok_or(Error::fixed("ERR invalid end ID for the interval")),
        _ => or_extreme(word, u64::MAX),
    }
}

/// The ID that XADD is asked to give.
#[derive(Clone, Copy, PartialEq)]
pub enum NewId {
    Automatic,
    AtTime(u64),
    Exact(Id),
}

impl NewId {
    pub fn parse(word: &[u8]) -> Result<NewId> {
        if before_nul(word) == b"*" {
            return Ok(NewId::Automatic);
        }
        match split(word)? {
            (ms, Some(b"*")) => Ok(NewId::AtTime(ms)),
            _ => exact(word).map(NewId::Exact),
        }
    }

    /// The ID itself, if it can be above `last`.
    pub fn after(self, last: Id, now: i64) -> Option<Id> {
        let id = match self {
            NewId::Automatic => Id::new(now.max(0) as u64, 0).max(last.next()?),
            NewId::AtTime(ms) if ms == last.ms => Id::new(ms, last.seq.checked_add(1)?),
            NewId::AtTime(ms) => Id::new(ms, 0),
            NewId::Exact(id) => id,
        };
        (id > last).then_some(id)
    }
}
