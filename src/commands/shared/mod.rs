//! Syntax that several families share.

mod listing;
pub mod older;
mod partial_sort;
mod pops;
mod sampling;
mod scan;
pub mod secrets;
mod timeouts;

use std::ops::{Range, RangeInclusive};

pub use listing::{in_order_of, replies};
pub use partial_sort::sort_first;
pub use pops::{MultiPop, pop_count};
pub use sampling::{Sample, distinct_indexes};
pub use scan::Scan;
pub use timeouts::{deadline_after_milliseconds, deadline_after_seconds};

use crate::engine::Context;
use crate::protocol::{Args, Argv, Error, Result};

/// The positions from `start` to `stop` inclusive, negative ones counting from the end, as in LRANGE.
#[inline]
pub fn index_range(start: i64, stop: i64, len: usize) -> Range<usize> {
    let from_start = |index: i64| if index < 0 { index + len as i64 } else { index };
    let (start, end) = (from_start(start).max(0), from_start(stop).saturating_add(1).min(len as i64));
    if start < end { start as usize..end as usize } else { 0..0 }
}

/// Whether a word is among these options, which are separated by spaces.
fn is_one_of(word: &[u8], options: &str) -> bool {
    options.split(' ').any(|option| word.eq_ignore_ascii_case(option.as_bytes()))
}

pub fn has_any(words: Argv, options: &str) -> bool {
    words.iter().any(|word| is_one_of(word, options))
}

// What several families say of a number that is out of range.
pub const BAD_COUNT: &str = "ERR COUNT must be > 0";
pub const BAD_KEY_COUNT: &str = "ERR numkeys should be greater than 0";
pub const NEGATIVE: &str = "ERR value is out of range, must be positive";
pub const NEGATIVE_LIMIT: &str = "ERR LIMIT can't be negative";

pub const DB_OUT_OF_RANGE: Error = Error::fixed("ERR DB index is out of range");

/// What Redis reads a database's number as, before it looks at whether there is such a database.
pub const DB_NUMBERS: RangeInclusive<i64> = i32::MIN as i64..=i32::MAX as i64;

pub fn db_index(cx: &Context, index: i64) -> Result<usize> {
    usize::try_from(index).ok().filter(|&index| index < cx.state.databases()).ok_or(DB_OUT_OF_RANGE)
}

pub fn invalid_expire_time(args: &Args) -> Error {
    Error::new(format!("ERR invalid expire time in '{}' command", args.name()))
}

/// The error of a subcommand whose words do not fit.
pub fn subcommand_syntax(args: &Args) -> Error {
    let advice = format!("'. Try {} HELP.", args.name().to_uppercase());
    Error::quoting("ERR unknown subcommand or wrong number of arguments for '", args.all()[1], &advice)
}
