//! The command table: all that is known of a command apart from what it does.
//!
//! Each family's rows are in a file here. A row reads:
//!
//! ```text
//! name arity since [flags] [ACL categories] [keys] => handler, "syntax", tips "...";
//! ```

pub mod flags;
pub mod key_specs;

/// What a file of rows needs.
mod prelude {
    pub use super::Row;
    pub use super::key_specs::{key_flags::*, specs::*};
}

macro_rules! rows {
    ($group:literal; $(
        $name:literal $arity:literal $since:literal [$($flag:ident)*] [$($category:ident)*] [$($keys:expr),*]
            => $handler:expr, $syntax:literal $(, tips $tips:literal)?;
    )*) => {
        pub const ROWS: &[Row] = &[$(Row {
            name: $name,
            arity: $arity,
            since: $crate::engine::Version::of($since),
            flags: 0 $(| $crate::commands::table::flags::flag::$flag)*,
            listed_categories: 0 $(| $crate::commands::table::flags::category::$category)*,
            key_specs: &[$($keys),*],
            handler: $handler,
            group: $group,
            syntax: $syntax,
            tips: concat!($($tips)?),
        }),*];
    };
}

macro_rules! families {
    ($($family:ident)*) => { &[$($family::ROWS),*] };
}

mod acl;
mod arrays;
mod bitmaps;
mod cluster;
mod connection;
mod dump;
mod geo;
mod hashes;
mod hyperloglog;
mod keys;
mod lists;
mod pubsub;
mod scripting;
mod server;
mod sets;
mod sort;
mod sorted_sets;
mod streams;
mod strings;
mod transactions;

use std::ops::{Deref, Range};
use std::sync::LazyLock;

use hashbrown::HashTable;

use crate::engine::{Context, Version};
use crate::protocol::{Args, Reply, Result, in_words};

const FAMILIES: &[&[Row]] = families!(
    strings keys transactions hashes lists sets sorted_sets scripting connection pubsub
    streams bitmaps hyperloglog geo sort dump arrays server acl cluster
);

pub type Handler = fn(&mut Context, Args) -> Result<Reply>;

pub struct Row {
    /// In lower case. A subcommand's is "container|subcommand", and its row follows the container's.
    pub name: &'static str,
    /// The number of words, the name included; if negative, the least number.
    pub arity: i32,
    pub since: Version,
    pub flags: u32,
    /// The ACL categories that the flags do not imply.
    pub listed_categories: u32,
    pub key_specs: &'static [key_specs::KeySpec],
    pub handler: Handler,
    pub group: &'static str,
    pub syntax: &'static str,
    pub tips: &'static str,
}

/// A row with its place in the table.
pub struct Command {
    row: &'static Row,
    pub id: usize,
    /// How many words name it: 2 for a subcommand.
    pub depth: usize,
    subcommands: Range<usize>,
    spelling: Spelling,
}

impl Deref for Command {
    type Target = Row;

    #[inline]
    fn deref(&self) -> &Row {
        self.row
    }
}

impl Command {
    #[inline]
    pub fn has(&self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    #[inline]
    pub fn accepts(&self, words: usize) -> bool {
        let wanted = self.arity.unsigned_abs() as usize;
        words == wanted || (self.arity < 0 && words > wanted)
    }

    #[inline]
    pub fn is_container(&self) -> bool {
        !self.subcommands.is_empty()
    }

    pub fn subcommands(&self) -> &'static [Command] {
        &all()[self.subcommands.clone()]
    }

    pub fn subcommand(&self, name: &[u8]) -> Option<&'static Command> {
        let skipped = self.name.len() + 1;
        self.subcommands().iter().find(|sub| sub.name.as_bytes()[skipped..].eq_ignore_ascii_case(name))
    }
}

struct Table {
    commands: Vec<Command>,
    by_name: HashTable<usize>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut commands: Vec<Command> = Vec::new();
    let mut by_name = HashTable::with_capacity(1024);
    let mut container = 0;
    for (id, row) in FAMILIES.iter().copied().flatten().enumerate() {
        let depth = if row.name.contains('|') { 2 } else { 1 };
        let spelling = Spelling::of(row.name.as_bytes());
        commands.push(Command { row, id, depth, subcommands: id + 1..id + 1, spelling });
        if depth == 2 {
            commands[container].subcommands.end = id + 1;
        } else {
            container = id;
            by_name.insert_unique(hash(spelling.words), id, |&id| hash(commands[id].spelling.words));
        }
    }
    Table { commands, by_name }
});

/// A top-level name as whole words, so that it is found without a loop over its letters.
#[derive(Clone, Copy)]
struct Spelling {
    words: [u64; 3],
    /// The case bit of each byte that is a letter.
    case_bits: [u64; 3],
}

const LONGEST_NAME: usize = 24;
const CASE_BITS: u64 = u64::from_ne_bytes([0x20; 8]);

impl Spelling {
    fn of(name: &[u8]) -> Spelling {
        let name = &name[..name.len().min(LONGEST_NAME)];
        let (words, upper) = (in_words(name), in_words(&name.to_ascii_uppercase()));
        Spelling { words, case_bits: std::array::from_fn(|at| words[at] ^ upper[at]) }
    }

    #[inline(always)]
    fn matches(&self, words: [u64; 3]) -> bool {
        (0..3).fold(0, |differing, at| differing | ((words[at] | self.case_bits[at]) ^ self.words[at])) == 0
    }
}

/// The same for any letter case.
#[inline(always)]
fn hash(words: [u64; 3]) -> u64 {
    let folded = (words[0] | CASE_BITS) ^ (words[1] | CASE_BITS).rotate_left(29);
    let mixed = folded.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed ^ (mixed >> 40)
}

/// Every command and subcommand, indexed by id.
#[inline]
pub fn all() -> &'static [Command] {
    &TABLE.commands
}

/// The top-level command of this name, in any letter case.
#[inline]
pub fn find(name: &[u8]) -> Option<&'static Command> {
    let Table { commands, by_name } = &*TABLE;
    let words = in_words(Some(name).filter(|name| name.len() <= LONGEST_NAME)?);
    let is_it = |&id: &usize| commands[id].spelling.matches(words) && commands[id].name.len() == name.len();
    by_name.find(hash(words), is_it).map(|&id| &commands[id])
}

/// A command by its full name, such as "get" or "config|get".
pub fn find_by_full_name(name: &[u8]) -> Option<&'static Command> {
    match name.iter().position(|&byte| byte == b'|') {
        Some(bar) => find(&name[..bar])?.subcommand(&name[bar + 1..]),
        None => find(name),
    }
}

/// The commands and subcommands that a release of Redis has.
pub fn of_release(version: Version) -> impl Iterator<Item = &'static Command> {
    all().iter().filter(move |command| version.has(command.since))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_in_any_case_and_no_other_spelling_is() {
        for command in all().iter().filter(|command| command.depth == 1) {
            assert_eq!(find(command.name.to_uppercase().as_bytes()).map(|found| found.id), Some(command.id));
        }
        for name in ["", "get\0", "get ", "eval\x7fro", "restore\rasking", "georadiusbymember_ro_and_more"] {
            assert!(find(name.as_bytes()).is_none(), "{name:?}");
        }
    }
}
