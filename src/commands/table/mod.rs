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
use crate::protocol::{Args, Reply, Result};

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
        commands.push(Command { row, id, depth, subcommands: id + 1..id + 1 });
        if depth == 2 {
            commands[container].subcommands.end = id + 1;
        } else {
            container = id;
            by_name.insert_unique(hash(row.name.as_bytes()), id, |&id| hash(commands[id].name.as_bytes()));
        }
    }
    Table { commands, by_name }
});

/// The same for any letter case.
#[inline]
fn hash(name: &[u8]) -> u64 {
    let folded = name.iter().take(24).fold(0u64, |hash, &byte| hash.rotate_left(7) ^ u64::from(byte | 0x20));
    let mixed = folded.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed ^ (mixed >> 32)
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
    let is_it = |&id: &usize| {
        let own = commands[id].name.as_bytes();
        own.len() == name.len() && own.iter().zip(name).all(|(own, given)| *own == given.to_ascii_lowercase())
    };
    by_name.find(hash(name), is_it).map(|&id| &commands[id])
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
