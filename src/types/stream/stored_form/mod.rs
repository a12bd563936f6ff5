//! The stored forms of a stream. Each release's form is the one before with more in it.

mod group;
mod node;

use crate::rdb::{Reader, Result, Writer, ensure, tag};
use crate::types::stream::{Id, Limits, Producers};
use crate::types::{Loading, Stream};

pub const TAGS: &[u8] = &[
    tag::STREAM,
    tag::STREAM_WITH_COUNTS,
    tag::STREAM_WITH_ACTIVITY,
    tag::STREAM_WITH_PRODUCERS,
    tag::STREAM_WITH_RELEASES,
];

/// An ID as two lengths.
fn read_id(reader: &mut Reader) -> Result<Id> {
    Ok(Id::new(reader.length()?, reader.length()?))
}

fn write_id(writer: &mut Writer, id: Id) {
    writer.length(id.ms);
    writer.length(id.seq);
}

pub fn read(reader: &mut Reader, form: u8, loading: &Loading) -> Result<Stream> {
    let mut stream = Stream::new(&loading.thresholds);
    for _ in 0..reader.count()? {
        let (node, log) = (node::read(reader)?, &mut stream.log);
        let highest = log.last_id().max(log.nodes().next_back().map(|last| last.first_id()));
        ensure(highest < Some(node.first_id()), "a stream's entries are out of order")?;
        log.push_node(node);
    }
    ensure(reader.length()? == stream.log.len() as u64, "a stream's length is not that of its entries")?;
    stream.last_id = read_id(reader)?;
    ensure(stream.log.last_id() <= Some(stream.last_id), "a stream has an entry above its last ID")?;
    stream.entries_added = stream.log.len() as u64;
    if form >= tag::STREAM_WITH_COUNTS {
        // The first ID, which the entries tell.
        read_id(reader)?;
        (stream.max_deleted_id, stream.entries_added) = (read_id(reader)?, reader.length()?);
    }
    for _ in 0..reader.count()? {
        let (name, group) = (reader.string()?, group::read(reader, form, stream.census())?);
        ensure(stream.groups.add(&name, group), "a stream has the same group twice")?;
    }
    if form >= tag::STREAM_WITH_PRODUCERS {
        stream.producers = read_producers(reader, loading.now)?;
    }
    Ok(stream)
}

fn read_producers(reader: &mut Reader, now: i64) -> Result<Producers> {
    let limits = Limits { duration: reader.length()?, max_size: reader.length()? };
    ensure(
        (1..=Limits::MAX.duration).contains(&limits.duration)
            && (1..=Limits::MAX.max_size).contains(&limits.max_size),
        "a stream's limits for producers are out of range",
    )?;
    let mut producers = Producers::new(limits);
    for _ in 0..reader.count()? {
        let name = reader.string()?;
        for _ in 0..reader.count()? {
            let (token, id) = (reader.string()?, read_id(reader)?);
            if limits.expiry(id) > now && producers.find(&name, &token, now).is_none() {
                producers.record(&name, &token, id, now);
            }
        }
    }
    (producers.added, producers.duplicates) = (reader.length()?, reader.length()?);
    Ok(producers)
}

pub fn write(writer: &mut Writer, stream: &Stream, now: i64) -> u8 {
    let form = match writer.format {
        ..10 => tag::STREAM,
        10 => tag::STREAM_WITH_COUNTS,
        11 | 12 => tag::STREAM_WITH_ACTIVITY,
        13 => tag::STREAM_WITH_PRODUCERS,
        _ => tag::STREAM_WITH_RELEASES,
    };
    // Trimming can leave a node with only deleted entries, which Redis refuses to read.
    let nodes = || stream.log.nodes().filter(|node| !node.is_empty());
    writer.count(nodes().count());
    nodes().for_each(|node| node::write(writer, node));
    writer.count(stream.log.len());
    write_id(writer, stream.last_id);
    if form >= tag::STREAM_WITH_COUNTS {
        write_id(writer, stream.log.first_id().unwrap_or(Id::MIN));
        write_id(writer, stream.max_deleted_id);
        writer.length(stream.entries_added);
    }
    writer.count(stream.groups.len());
    for (name, group) in stream.groups.iter() {
        writer.string(name);
        group::write(writer, form, group);
    }
    if form >= tag::STREAM_WITH_PRODUCERS {
        write_producers(writer, &stream.producers, now);
    }
    form
}

fn write_producers(writer: &mut Writer, producers: &Producers, now: i64) {
    writer.length(producers.limits().duration);
    writer.length(producers.limits().max_size);
    writer.count(producers.tracked(now).count());
    for (name, records) in producers.tracked(now) {
        writer.string(name);
        writer.count(records.len());
        for (token, id) in records {
            writer.string(token);
            write_id(writer, id);
        }
    }
    writer.length(producers.added);
    writer.length(producers.duplicates);
}
