//! Which stored form goes with which type.

use super::collections::{hash, list, set, sorted_set};
use super::fault::{Fault, Result};
use super::{Reader, Writer, array, stream, tag};
use crate::protocol::Bytes;
use crate::types::{Thresholds, Value};

/// What a value depends on as it is read.
#[derive(Clone, Copy)]
pub struct Loading {
    pub thresholds: Thresholds,
    /// Milliseconds since the epoch.
    pub now: i64,
}

/// Reads the value that follows `tag`. A collection may come out empty.
#[inline]
pub fn read(reader: &mut Reader, tag: u8, loading: &Loading) -> Result<Value> {
    let thresholds = &loading.thresholds;
    Ok(match tag {
        tag::STRING => Bytes::from(reader.string()?).into(),
        tag::LIST | tag::LIST_ZIPLIST | tag::LIST_OF_ZIPLISTS | tag::LIST_OF_LISTPACKS => {
            list::read(reader, tag, thresholds)?.into()
        }
        tag::SET | tag::SET_OF_INTEGERS | tag::SET_LISTPACK => set::read(reader, tag, thresholds)?.into(),
        tag::SORTED_SET | tag::SORTED_SET_OF_TEXT | tag::SORTED_SET_ZIPLIST | tag::SORTED_SET_LISTPACK => {
            sorted_set::read(reader, tag, thresholds)?.into()
        }
        tag::HASH
        | tag::HASH_ZIPMAP
        | tag::HASH_ZIPLIST
        | tag::HASH_LISTPACK
        | tag::EARLY_TIMED_HASH..=tag::TIMED_HASH_LISTPACK => hash::read(reader, tag, thresholds)?.into(),
        tag::STREAM
        | tag::STREAM_WITH_COUNTS
        | tag::STREAM_WITH_ACTIVITY
        | tag::STREAM_WITH_PRODUCERS
        | tag::STREAM_WITH_RELEASES => stream::read(reader, tag, loading)?.into(),
        tag::ARRAY => array::read(reader, thresholds)?.into(),
        tag::EARLY_MODULE_VALUE | tag::MODULE_VALUE | tag::MODULE_KEY_DATA => return Err(Fault::Module),
        _ => return Err(Fault::Corrupt("a value has an unknown type")),
    })
}

/// Writes the value's tag, then the key if there is one, then the value.
#[inline]
pub fn write(writer: &mut Writer, key: Option<&[u8]>, value: &Value, now: i64) {
    let tag_at = writer.bytes.len();
    writer.byte(0);
    key.inspect(|key| writer.string(key));
    // Each type chooses its form as it writes, and returns the tag.
    writer.bytes[tag_at] = match value {
        Value::String(string) => {
            writer.string(string);
            tag::STRING
        }
        Value::List(value) => list::write(writer, value),
        Value::Set(value) => set::write(writer, value),
        Value::SortedSet(value) => sorted_set::write(writer, value),
        Value::Hash(value) => hash::write(writer, value),
        Value::Stream(value) => stream::write(writer, value, now),
        Value::Array(value) => array::write(writer, value),
    };
}
