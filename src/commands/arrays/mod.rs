//! The array commands.

mod aggregate;
mod grep;
mod pattern;
mod read;
pub(super) mod rows;
mod write;

pub use aggregate::arop;
pub use grep::argrep;
pub use read::{arcount, arget, argetrange, arinfo, arlastitems, arlen, armget, arnext, arscan};
pub use write::{ardel, ardelrange, arinsert, armset, arring, arseek, arset};

use crate::protocol::{Args, Error, Reply, Result, number};
use crate::types::Array;
use crate::types::array::{Element, MAX_INDEX};

const INVALID_INDEX: Error = Error::fixed("ERR invalid array index");

fn index(word: &[u8]) -> Result<u64> {
    number::parse_unsigned(word).filter(|&index| index <= MAX_INDEX).ok_or(INVALID_INDEX)
}

/// An index or a length, which may be too large for a RESP integer.
fn unsigned(number: u64) -> Reply {
    i64::try_from(number)
        .map_or_else(|_| Reply::BigNumber(itoa::Buffer::new().format(number).into()), Reply::Int)
}

fn limit(args: &mut Args) -> Result<usize> {
    usize::try_from(args.int()?)
        .ok()
        .filter(|&limit| limit > 0)
        .ok_or(Error::fixed("ERR LIMIT must be positive"))
}

/// The elements from `start` to `end`, backwards if `start` is the higher.
fn elements(array: Option<&Array>, start: u64, end: u64) -> impl Iterator<Item = (u64, Element)> {
    let mut range = array.map(|array| array.range(start.min(end), start.max(end)));
    std::iter::from_fn(
        move || if start <= end { range.as_mut()?.next() } else { range.as_mut()?.next_back() },
    )
}
