//! Where a command's keys are among its words, and what it does to them.

use smallvec::SmallVec;

use super::Row;
use crate::protocol::{Argv, number};

pub mod key_flags {
    super::super::flags::bits!(RO RW OW RM ACCESS UPDATE INSERT DELETE NOT_KEY INCOMPLETE VARIABLE_FLAGS);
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
            Start::Keyword(word, _) => (1..argv.len() - 1).rfind(|at| is(word, at)).map(|at| at + 1),
            Start::Unknown => None,
        };
        let Some(start) = start else { return Some((0..0).step_by(1)) };
        let (first, end, step) = match self.extent {
            Extent::Range { last: last @ 0.., step, .. } => (start, start + last as usize + 1, step),
            Extent::Range { last, step, limit } => {
                let words = argv.len().checked_sub(start)? / limit.max(1);
                (start, (start + words + 1).checked_add_signed(last as isize)?, step)
            }
            Extent::Counted { step } => {
                let count = usize::try_from(number::parse_int(argv.get(start)?)?).ok()?;
                (start + 1, count.checked_mul(step)?.checked_add(start + 1)?, step)
            }
        };
        (end <= argv.len()).then(|| (first..end).step_by(step))
    }
}

impl Row {
    /// Each key among a command's words with its flags, shard channels included; `None` if it is malformed.
    pub fn keys<'a>(&self, argv: Argv<'a>) -> Option<SmallVec<[(&'a [u8], u32); 4]>> {
        let mut found = SmallVec::new();
        // MIGRATE has either one key, or an empty word and a list.
        let specs = self.key_specs.iter().filter(|spec| {
            self.name != "migrate" || argv[3].is_empty() == matches!(spec.start, Start::Keyword(..))
        });
        for spec in specs {
            let flags =
                if spec.flags & VARIABLE_FLAGS == 0 { spec.flags } else { self.flags_by_options(argv) };
            found.extend(spec.positions(argv)?.map(|at| (argv[at], flags & !INCOMPLETE)));
        }
        if self.name == "sort" {
            found.extend(sort_destination(argv).map(|key| (key, OW | UPDATE)));
        }
        Some(found)
    }

    fn flags_by_options(&self, argv: Argv) -> u32 {
        let has = |from: usize, option: &str| {
            argv[from..].iter().any(|word| word.eq_ignore_ascii_case(option.as_bytes()))
        };
        match self.name {
            "set" if !has(3, "get") => OW | UPDATE,
            "bitfield" if !has(2, "set") && !has(2, "incrby") => RO | ACCESS,
            "delex" if argv.len() == 2 => RM | DELETE,
            "delex" => RW | DELETE,
            _ => RW | ACCESS | UPDATE,
        }
    }

    /// Whether the keys cannot be told by position alone.
    pub fn has_movable_keys(&self) -> bool {
        let is_fixed =
            |spec: &KeySpec| matches!((spec.start, spec.extent), (Start::Index(_), Extent::Range { .. }));
        !self.key_specs.iter().all(is_fixed)
    }
}

fn sort_destination<'a>(argv: Argv<'a>) -> Option<&'a [u8]> {
    let (mut words, mut destination) = (argv[2..].iter(), None);
    while let Some(word) = words.next() {
        match &word.to_ascii_lowercase()[..] {
            b"store" => destination = words.next().copied().or(destination),
            b"limit" => _ = words.nth(1),
            b"get" | b"by" => _ = words.next(),
            _ => {}
        }
    }
    destination
}
