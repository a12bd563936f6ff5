//! The stored forms of lists, sets, sorted sets and hashes.

pub mod hash;
pub mod list;
pub mod set;
pub mod sorted_set;

use super::fault::{Result, ensure};
use super::listpack::Entry;
use super::{Format, Writer};
use crate::types::{Stored, Thresholds};

/// The first format with listpacks outside streams.
const LISTPACKS: Format = 10;

/// Whether to write a value as one listpack, as Redis would.
fn is_listpack(writer: &Writer, value: &impl Stored, since: Format) -> bool {
    writer.format >= since && value.encoding().starts_with("listpack")
}

/// Redis keeps a listpack that it reads unless there are too many members, however long they are.
fn for_listpack(thresholds: &Thresholds) -> Thresholds {
    Thresholds { set_max_listpack_value: i64::MAX, zset_max_listpack_value: i64::MAX, ..*thresholds }
}

fn records<'e, 'a, const N: usize>(entries: &'e [Entry<'a>]) -> Result<&'e [[Entry<'a>; N]]> {
    let (records, rest) = entries.as_chunks();
    ensure(rest.is_empty(), "a field or member lacks its value")?;
    Ok(records)
}
