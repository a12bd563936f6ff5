//! What the stored forms of several types have in common.

use super::{Stored, Thresholds};
use crate::rdb::listpack::Entry;
use crate::rdb::{Format, Result, Writer, ensure};

/// The first format with listpacks outside streams.
pub const LISTPACKS: Format = 10;

/// Whether to write a value as one listpack, as Redis would.
pub fn is_listpack(writer: &Writer, value: &impl Stored, since: Format) -> bool {
    writer.format >= since && value.encoding().starts_with("listpack")
}

/// Redis keeps a listpack that it reads unless there are too many members, however long they are.
pub fn for_listpack(thresholds: &Thresholds) -> Thresholds {
    Thresholds { set_max_listpack_value: i64::MAX, zset_max_listpack_value: i64::MAX, ..*thresholds }
}

pub fn records<'e, 'a, const N: usize>(entries: &'e [Entry<'a>]) -> Result<&'e [[Entry<'a>; N]]> {
    let (records, rest) = entries.as_chunks();
    ensure(rest.is_empty(), "a field or member lacks its value")?;
    Ok(records)
}
