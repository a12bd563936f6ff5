//! Syntax that several families share.

mod listing;
mod partial_sort;
mod pops;
mod sampling;
mod scan;
mod timeouts;

use std::ops::{Range, RangeInclusive};

pub use listing::{in_order_of, replies};
pub use partial_sort::sort_first;
pub use pops::{MultiPop, pop_count};
pub use sampling::{Sample, distinct_indexes};
pub use scan::Scan;
pub use timeouts::{deadline_after_milliseconds, deadline_after_seconds};

use super::table;
use crate::engine::{Context, DATABASES};
use crate::protocol::{Args, Error, Reply, Result};

/// The positions from `start` to `stop` inclusive, negative ones counting from the end, as in LRANGE.
#[inline]
pub fn index_range(start: i64, stop: i64, len: usize) -> Range<usize> {
    let from_start = |index: i64| if index < 0 { index + len as i64 } else { index };
    let (start, end) = (from_start(start).max(0), from_start(stop).saturating_add(1).min(len as i64));
    if start < end { start as usize..end as usize } else { 0..0 }
}

pub const DB_OUT_OF_RANGE: Error = Error::fixed("ERR DB index is out of range");

/// What Redis reads a database's number as, before it looks at whether there is such a database.
pub const DB_NUMBERS: RangeInclusive<i64> = i32::MIN as i64..=i32::MAX as i64;

pub fn db_index(index: i64) -> Result<usize> {
    usize::try_from(index).ok().filter(|&index| index < DATABASES).ok_or(DB_OUT_OF_RANGE)
}

pub fn invalid_expire_time(args: &Args) -> Error {
    Error::new(format!("ERR invalid expire time in '{}' command", args.name()))
}

/// The error of a subcommand whose words do not fit.
pub fn subcommand_syntax(args: &Args) -> Error {
    let advice = format!("'. Try {} HELP.", args.name().to_uppercase());
    Error::quoting("ERR unknown subcommand or wrong number of arguments for '", args.all()[1], &advice)
}

/// The handler of a command that is only ever used with a subcommand.
pub fn container(_: &mut Context, args: Args) -> Result<Reply> {
    Err(Error::arity(&args.name()))
}

/// The HELP subcommand of any container, from the table.
pub fn help(_: &mut Context, args: Args) -> Result<Reply> {
    let title =
        format!("{} <subcommand> [<arg> [value] [opt] ...]. Subcommands are:", args.name().to_uppercase());
    let subcommands = table::find(args.all()[0]).into_iter().flat_map(|command| command.subcommands());
    let lines = subcommands.map(|sub| {
        let name = sub.name[args.all()[0].len() + 1..].to_uppercase();
        format!("{name} {}", sub.syntax).trim_end().to_owned()
    });
    Ok(Reply::array([title].into_iter().chain(lines).map(Reply::status)))
}
