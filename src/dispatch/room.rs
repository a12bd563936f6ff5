//! Refuses a command that the process may lack the memory for, before it has changed anything.
//!
//! The estimates are generous, and are made only where memory is limited.

use super::table::Command;
use super::table::flags::{category, flag};
use super::table::key_specs::key_flags::{ACCESS, DELETE, RO, RW};
use crate::engine::Context;
use crate::memory;
use crate::protocol::{Argv, Bytes, Error, Reply, Result, number};
use crate::types::{Kind, Value};

/// The most that an element takes beside its data, in a collection that has just doubled.
const PER_ELEMENT: usize = 128;

fn copy_of(argv: Argv) -> usize {
    argv.iter().map(|word| word.len() + PER_ELEMENT).sum()
}

/// For a command that a client has sent. `flags` include those of the script or transaction that it runs.
#[cold]
pub fn admit(cx: &Context, command: &Command, argv: Argv, flags: u64) -> Result<()> {
    let queued = cx
        .client()
        .transaction
        .as_ref()
        .filter(|_| !command.has(flag::AT_ONCE))
        .map(|transaction| copy_of(argv) + transaction.growth(argv));
    if (flags & flag::DENYOOM != 0 && memory::is_exhausted()) || !queued.is_none_or(memory::fits_one_more) {
        return Err(Error::NO_ROOM);
    }
    Ok(())
}

/// For a command that is about to run, wherever it came from.
#[cold]
pub fn check(cx: &Context, command: &Command, argv: Argv) -> Result<()> {
    let stores = command.has(flag::DENYOOM);
    if stores && memory::is_exhausted() {
        return Err(Error::NO_ROOM);
    }
    let mut needed = copy_of(argv);
    if stores {
        needed = needed * expansion(command) + cx.keyspace().growth(argv.len());
    }
    // The commands of a script are checked as it calls them.
    if command.has(flag::WRITE | flag::WHOLE_VALUES) && command.script_flags.is_none() {
        for (key, key_flags) in command.keys(argv).unwrap_or_default() {
            needed += cx.peek(key).map_or(0, |value| needed_for(value, key_flags, command, argv));
        }
    }
    Error::check_room(needed)
}

/// How many times their size a command's words may take while they are stored.
fn expansion(command: &Command) -> usize {
    if command.has(flag::MODULE) {
        // Two bytes of JSON can be a whole element.
        32
    } else if command.categories & category::STRING != 0 {
        1
    } else {
        3
    }
}

fn needed_for(value: &Value, key_flags: u32, command: &Command, argv: Argv) -> usize {
    let (size, is_string) = (value.stored().heap_size(), Bytes::of(value).is_some());
    // A sparse array or a sketch counts more elements than it keeps.
    let elements = if is_string { 0 } else { value.stored().length().min(size) };
    if key_flags & RO != 0 && command.has(flag::WHOLE_VALUES) {
        return 3 * size + elements * PER_ELEMENT;
    }
    // Those who change a string in place know what that takes.
    if key_flags & RW == 0 || is_string {
        return 0;
    }
    let copied = if value.is_shared() { size } else { 0 };
    let grown = match (command.has(flag::DENYOOM), command.has(flag::MODULE)) {
        (false, _) => 0,
        (true, true) => 2 * size,
        (true, false) => (2 * size).min(elements * PER_ELEMENT),
    };
    // A pop's count is among its words.
    let counts = argv.iter().filter_map(|word| usize::try_from(number::parse_int(word)?).ok());
    let popped = if key_flags & (ACCESS | DELETE) == ACCESS | DELETE { counts.max().unwrap_or(0) } else { 0 };
    copied + grown + popped.min(elements) * PER_ELEMENT
}

/// The reply, or an error if there is no room for it as RESP in a buffer that doubles.
#[inline]
pub fn sendable(reply: Reply) -> Reply {
    if memory::is_limited() && !memory::fits(3 * reply.size()) { Error::NO_ROOM.into() } else { reply }
}
