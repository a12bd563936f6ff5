//! Where a command's keys are among its words, and what it does to them.

use smallvec::SmallVec;

use super::Row;
use super::flags::flag;
use crate::protocol::{Argv, number};

pub mod key_flags {
    super::super::flags::bits!(u32: RO RW OW RM ACCESS UPDATE INSERT DELETE NOT_KEY INCOMPLETE VARIABLE_FLAGS);
}
use key_flags::*;

#[derive(Clone, Copy)]
pub enum Start {
    Index(usize),
    /// After this word, looked for from that position; if that is negative, backwards from the end.
    Keyword(&'static str, i32),
    Unknown,
}

#[derive(Clone, Copy)]
pub enum Extent {
    /// `last` counts from the start, or if negative from the end. With a `limit`, one part in that many.
    Range { last: i32, step: usize, limit: usize },
    /// The first word is the number of keys.
    Counted { step: usize },
}

pub struct KeySpec {
    pub start: Start,
    pub extent: Extent,
    pub flags: u32,
}

/// The shapes that rows are written with.
pub mod specs {
    use super::{Extent, KeySpec, Start};

    pub const fn key(index: usize, flags: u32) -> KeySpec {
        keys(index, 0, 1, flags)
    }

    pub const fn keys(index: usize, last: i32, step: usize, flags: u32) -> KeySpec {
        KeySpec { start: Start::Index(index), extent: Extent::Range { last, step, limit: 0 }, flags }
    }

    pub const fn counted(index: usize, step: usize, flags: u32) -> KeySpec {
        KeySpec { start: Start::Index(index), extent: Extent::Counted { step }, flags }
    }

    pub const fn after(keyword: &'static str, from: i32, last: i32, flags: u32) -> KeySpec {
        KeySpec { start: Start::Keyword(keyword, from), ..keys(0, last, 1, flags) }
    }

    pub const fn streams(from: i32, flags: u32) -> KeySpec {
        KeySpec { extent: Extent::Range { last: -1, step: 1, limit: 2 }, ..after("STREAMS", from, -1, flags) }
    }

    pub const fn unknown(flags: u32) -> KeySpec {
        KeySpec { start: Start::Unknown, ..key(0, flags) }
    }
}

impl KeySpec {
    /// The positions of the keys, or `None` if the command is malformed.
    fn positions(&self, argv: Argv) -> Option<impl Iterator<Item = usize>> {
        let is = |keyword: &str, at: &usize| argv[*at].eq_ignore_ascii_case(keyword.as_bytes());
        let start = match self.start {
            Start::Index(index) => Some(index),
            Start::Keyword(word, from @ 0..) => {
                (from as usize..argv.len() - 1).find(|at| is(word, at)).map(|at| at + 1)
            }
            // Left to the row's `find_keys`.
            Start::Keyword(..) | Start::Unknown => None,
        };
        let Some(start) = start else { return Some((0..0).step_by(1)) };
        let (first, end, step) = match self.extent {
            Extent::Range { last: last @ 0.., step, .. } => (start, start + last as usize + 1, step),
            Extent::Range { last, step, limit } => {
                let words = argv.len().checked_sub(start)? / limit.max(1);
                (start, (start + words + 1).checked_add_signed(last as isize)?, step)
            }
            Extent::Counted { step } => {
                let count =
                    usize::try_from(number::parse_int(argv.get(start)?)?).ok().filter(|&count| count > 0)?;
                (start + 1, (count - 1).checked_mul(step)?.checked_add(start + 2)?, step)
            }
        };
        (end <= argv.len()).then(|| (first..end).step_by(step))
    }
}

pub type Keys<'a> = SmallVec<[(&'a [u8], u32); 4]>;

impl Row {
    /// Each key among a command's words with its flags, shard channels included; `None` if it is malformed
    /// or counts zero keys.
    pub fn keys<'a>(&self, argv: Argv<'a>) -> Option<Keys<'a>> {
        self.find_keys.unwrap_or(Row::keys_by_specs)(self, argv)
    }

    pub fn keys_by_specs<'a>(&self, argv: Argv<'a>) -> Option<Keys<'a>> {
        let mut found = SmallVec::new();
        for spec in self.key_specs {
            let Some(positions) = spec.positions(argv) else { return self.loosely_counted_keys(argv) };
            let by_options = self.key_flags.filter(|_| spec.flags & VARIABLE_FLAGS != 0);
            let flags = by_options.map_or(spec.flags, |flags_of| flags_of(argv));
            found.extend(positions.map(|at| (argv[at], flags & !INCOMPLETE)));
        }
        Some(found)
    }

    /// Redis takes a malformed number of keys, such as "1x", by its first digits, cut to 32 bits.
    /// It then knows no flags. In a module's command it finds no keys.
    #[cold]
    fn loosely_counted_keys<'a>(&self, argv: Argv<'a>) -> Option<Keys<'a>> {
        let (last, others) = self.key_specs.split_last().filter(|_| !self.has(flag::MODULE))?;
        let (Start::Index(at), Extent::Counted { step: 1 }) = (last.start, last.extent) else { return None };
        let word = argv.get(at)?.trim_ascii_start();
        let sign = usize::from(matches!(word, [b'+' | b'-', ..]));
        let digits = &word[..sign + word[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count()];
        let count = str::from_utf8(digits).ok()?.parse::<i64>().ok()? as i32;
        let counted = argv[at + 1..].get(..usize::try_from(count).ok().filter(|&count| count > 0)?)?;
        Some(counted.iter().chain(&argv[1..][..others.len()]).map(|&key| (key, 0)).collect())
    }

    /// Whether the keys cannot be told by position alone.
    pub fn has_movable_keys(&self) -> bool {
        let is_fixed =
            |spec: &KeySpec| matches!((spec.start, spec.extent), (Start::Index(_), Extent::Range { .. }));
        !self.key_specs.iter().all(is_fixed)
    }
}
