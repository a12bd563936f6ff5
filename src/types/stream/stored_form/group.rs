//! A consumer group: its pending entries, then who holds each.

use std::collections::BTreeMap;

use super::{read_id, write_id};
use crate::protocol::Bytes;
use crate::rdb::{Fault, Reader, Result, Writer, ensure, tag};
use crate::types::stream::{Census, Group, Id};

/// Stands for a count or a time that is not known.
const UNKNOWN: i64 = -1;
const UNMATCHED: &str = "a stream's pending entries do not match its consumers";

fn read_raw_id(reader: &mut Reader) -> Result<Id> {
    Ok(Id::from_bits(u128::from_be_bytes(reader.array()?)))
}

fn write_raw_id(writer: &mut Writer, id: Id) {
    writer.raw(&id.to_bits().to_be_bytes());
}

pub fn read(reader: &mut Reader, form: u8, census: Census) -> Result<Group> {
    let last_delivered = read_id(reader)?;
    let entries_read = match form {
        tag::STREAM => census.added_up_to(last_delivered),
        _ => Some(reader.length()?).filter(|&count| count != UNKNOWN as u64),
    };
    let mut group = Group::new(last_delivered, entries_read);
    let mut unheld = BTreeMap::new();
    for _ in 0..reader.count()? {
        let (id, time_and_count) = (read_raw_id(reader)?, (reader.int(8)?, reader.length()?));
        ensure(unheld.insert(id, time_and_count).is_none(), "a stream has the same entry pending twice")?;
    }
    let mut next_held =
        |reader: &mut Reader| unheld.remove_entry(&read_raw_id(reader)?).ok_or(Fault::Corrupt(UNMATCHED));
    for _ in 0..reader.count()? {
        let (name, seen_at) = (Bytes::from(reader.string()?), reader.int(8)?);
        let active_at = if form >= tag::STREAM_WITH_ACTIVITY { reader.int(8)? } else { seen_at };
        ensure(group.add_consumer(&name, seen_at), "a stream's group has the same consumer twice")?;
        if active_at != UNKNOWN {
            group.mark_active(&name, active_at);
        }
        for _ in 0..reader.count()? {
            let (id, (delivered_at, deliveries)) = next_held(reader)?;
            group.assign(id, &name, delivered_at, deliveries);
        }
    }
    if form >= tag::STREAM_WITH_RELEASES {
        for _ in 0..reader.count()? {
            let (id, (_, deliveries)) = next_held(reader)?;
            group.release(id, deliveries);
        }
    }
    ensure(unheld.is_empty(), UNMATCHED)?;
    Ok(group)
}

pub fn write(writer: &mut Writer, form: u8, group: &Group) {
    write_id(writer, group.last_delivered);
    if form >= tag::STREAM_WITH_COUNTS {
        writer.length(group.entries_read.unwrap_or(UNKNOWN as u64));
    }
    writer.count(group.pending().len());
    for (&id, pending) in group.pending() {
        write_raw_id(writer, id);
        writer.raw(&pending.delivered_at().to_le_bytes());
        writer.length(pending.deliveries);
    }
    writer.count(group.consumers().len());
    for (name, consumer) in group.consumers() {
        writer.string(name);
        writer.raw(&consumer.seen_at.to_le_bytes());
        if form >= tag::STREAM_WITH_ACTIVITY {
            writer.raw(&consumer.active_at.unwrap_or(UNKNOWN).to_le_bytes());
        }
        writer.count(consumer.pending().len());
        consumer.pending().iter().for_each(|&id| write_raw_id(writer, id));
    }
    if form >= tag::STREAM_WITH_RELEASES {
        writer.count(group.released());
        group.queue().take(group.released()).for_each(|(id, _)| write_raw_id(writer, id));
    }
}
