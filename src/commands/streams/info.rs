//! XINFO.

use super::{count_or_all, no_group};
use crate::commands::shared::subcommand_syntax;
use crate::engine::{Context, Version};
use crate::protocol::{Args, Bytes, Error, Reply, Result};
use crate::types::Stream;
use crate::types::stream::{Census, Consumer, Group, Id};

/// How many entries, and pending entries, FULL shows unless told.
const DEFAULT_COUNT: i64 = 10;

type Fields = Vec<(&'static str, Reply)>;

/// The release that brought a field.
fn since(field: &str) -> Version {
    match field {
        "max-deleted-entry-id" | "entries-added" | "recorded-first-entry-id" | "entries-read" | "lag" => {
            Version(7, 0, 0)
        }
        "inactive" | "active-time" => Version(7, 2, 0),
        "idmp-duration" | "idmp-maxsize" | "pids-tracked" | "iids-tracked" | "iids-added"
        | "iids-duplicates" => Version(8, 6, 0),
        "nacked-count" => Version(8, 8, 0),
        _ => Version(5, 0, 0),
    }
}

fn map(version: Version, fields: impl IntoIterator<Item = (&'static str, Reply)>) -> Reply {
    Reply::map(fields.into_iter().filter(|(name, _)| version.has(since(name))))
}

fn stream<'c>(cx: &'c mut Context, key: &[u8]) -> Result<&'c Stream> {
    cx.get(key)?.ok_or(Error::NO_SUCH_KEY)
}

/// XINFO CONSUMERS key group
pub fn xinfo_consumers(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let version = cx.state.options.version;
    let (key, name, now) = (args.next()?, args.next()?, cx.now());
    let group = stream(cx, key)?.groups.get(name).ok_or_else(|| no_group(key, name))?;
    Ok(Reply::array(group.consumers().iter().map(|(name, consumer)| {
        map(
            version,
            [
                ("name", Reply::from(name)),
                ("pending", consumer.pending().len().into()),
                ("idle", now.saturating_sub(consumer.seen_at).max(0).into()),
                ("inactive", consumer.active_at.map_or(-1, |time| now.saturating_sub(time)).into()),
            ],
        )
    })))
}

fn progress(group: &Group, census: Census) -> [(&'static str, Reply); 3] {
    [
        ("last-delivered-id", group.last_delivered.into()),
        ("entries-read", group.entries_read.into()),
        ("lag", census.lag(group).into()),
    ]
}

/// XINFO GROUPS key
pub fn xinfo_groups(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let version = cx.state.options.version;
    let stream = stream(cx, args.next()?)?;
    Ok(Reply::array(stream.groups.iter().map(|(name, group)| {
        let sizes = [
            ("name", name.into()),
            ("consumers", group.consumers().len().into()),
            ("pending", group.pending().len().into()),
        ];
        map(version, sizes.into_iter().chain(progress(group, stream.census())))
    })))
}

/// XINFO STREAM key [FULL [COUNT count]]
pub fn xinfo_stream(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let version = cx.state.options.version;
    let now = cx.now();
    let stream = stream(cx, args.next()?)?;
    let full = args.eat("FULL");
    let count = if full && args.remaining() == 2 && args.eat("COUNT") { args.int()? } else { DEFAULT_COUNT };
    args.end().map_err(|_| subcommand_syntax(&args))?;
    let (mut fields, entries) = (overview(stream, now), || stream.log.range(Id::MIN, Id::MAX));
    if full {
        let count = count_or_all(if count < 0 { DEFAULT_COUNT } else { count });
        let groups = stream
            .groups
            .iter()
            .map(|(name, group)| group_in_full(name, group, stream.census(), count, version));
        fields.extend([("entries", Reply::array(entries().take(count))), ("groups", Reply::array(groups))]);
    } else {
        fields.extend([
            ("groups", stream.groups.len().into()),
            ("first-entry", entries().next().into()),
            ("last-entry", entries().next_back().into()),
        ]);
    }
    Ok(map(version, fields))
}

fn overview(stream: &Stream, now: i64) -> Fields {
    let Stream { log, producers, .. } = stream;
    let records: Vec<usize> = producers.tracked(now).map(|(_, records)| records.len()).collect();
    vec![
        ("length", log.len().into()),
        ("radix-tree-keys", log.nodes().len().into()),
        ("radix-tree-nodes", log.radix_tree_nodes().into()),
        ("last-generated-id", stream.last_id.into()),
        ("max-deleted-entry-id", stream.max_deleted_id.into()),
        ("entries-added", stream.entries_added.into()),
        ("recorded-first-entry-id", log.first_id().unwrap_or(Id::MIN).into()),
        ("idmp-duration", producers.limits().duration.into()),
        ("idmp-maxsize", producers.limits().max_size.into()),
        ("pids-tracked", records.len().into()),
        ("iids-tracked", records.iter().sum::<usize>().into()),
        ("iids-added", producers.added.into()),
        ("iids-duplicates", producers.duplicates.into()),
    ]
}

fn group_in_full(name: &Bytes, group: &Group, census: Census, count: usize, version: Version) -> Reply {
    let pending = group.pending().iter().take(count).map(|(&id, pending)| {
        let owner = pending.owner().cloned().unwrap_or_default();
        Reply::Array(vec![id.into(), owner.into(), pending.delivered_at().into(), pending.deliveries.into()])
    });
    let consumers = group
        .consumers()
        .iter()
        .map(|(name, consumer)| consumer_in_full(name, consumer, group, count, version));
    let mut fields: Fields = vec![("name", name.into())];
    fields.extend(progress(group, census));
    fields.extend([
        ("pel-count", group.pending().len().into()),
        ("nacked-count", group.released().into()),
        ("pending", Reply::array(pending)),
        ("consumers", Reply::array(consumers)),
    ]);
    map(version, fields)
}

fn consumer_in_full(
    name: &Bytes,
    consumer: &Consumer,
    group: &Group,
    count: usize,
    version: Version,
) -> Reply {
    let pending = consumer.pending().iter().take(count).map(|&id| {
        let pending = &group.pending()[&id];
        Reply::Array(vec![id.into(), pending.delivered_at().into(), pending.deliveries.into()])
    });
    map(
        version,
        [
            ("name", Reply::from(name)),
            ("seen-time", consumer.seen_at.into()),
            ("active-time", consumer.active_at.unwrap_or(-1).into()),
            ("pel-count", consumer.pending().len().into()),
            ("pending", Reply::array(pending)),
        ],
    )
}
