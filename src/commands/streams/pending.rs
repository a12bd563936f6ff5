//! Listing pending entries, and ending a consumer's hold on them.

use super::{bookkeeping_changed, ids, log_and_group, no_key_or_group, read_to_change};
use crate::engine::Context;
use crate::protocol::{Args, Argv, Bytes, Error, Reply, Result};
use crate::types::Stream;
use crate::types::stream::{Group, Id};

/// XACK key group id [id ...]
pub fn xack(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, name) = (args.next()?, args.next()?);
    let Some(group) = read_to_change(cx, key)?.and_then(|stream| stream.groups.get_mut(name)) else {
        return Ok(0.into());
    };
    let acknowledged = ids::all_exact(args.rest())?.into_iter().filter(|&id| group.acknowledge(id)).count();
    bookkeeping_changed(cx, key, acknowledged);
    Ok(acknowledged.into())
}

struct Release<'a> {
    ids: Argv<'a>,
    /// What the mode makes of an entry's count of deliveries.
    recount: fn(u64) -> u64,
    deliveries: Option<u64>,
    force: bool,
}

impl<'a> Release<'a> {
    fn parse(mut args: Args<'a>) -> Result<Release<'a>> {
        let recount: fn(u64) -> u64 = match args.keyword().as_deref() {
            Some(b"SILENT") => |deliveries| deliveries.saturating_sub(1),
            Some(b"FAIL") => |deliveries| deliveries,
            Some(b"FATAL") => |_| i64::MAX as u64,
            _ => return Err(Error::fixed("ERR mode must be SILENT, FAIL, or FATAL")),
        };
        let (mut ids, mut deliveries, mut force) = (None, None, false);
        while let Some(option) = args.keyword() {
            match &*option {
                b"IDS" if args.remaining() > 0 => {
                    let count = args.int_or(1..=i32::MAX.into(), "ERR numids must be a positive integer")?;
                    let too_few = Error::fixed("ERR number of IDs doesn't match numids");
                    ids = Some(args.take(count as usize).or(Err(too_few))?);
                }
                b"RETRYCOUNT" if args.remaining() > 0 => {
                    let negative = Error::fixed("ERR Invalid RETRYCOUNT value, must be >= 0");
                    deliveries = Some(u64::try_from(args.int()?).or(Err(negative))?);
                }
                b"FORCE" => force = true,
                _ => return Err(Error::quoting("ERR Unrecognized XNACK option '", option.as_typed, "'")),
            }
        }
        let ids = ids.ok_or(Error::fixed("ERR syntax error, expected IDS keyword"))?;
        Ok(Release { ids, recount, deliveries, force })
    }
}

/// XNACK key group <SILENT|FAIL|FATAL> IDS numids id [id ...] [RETRYCOUNT count] [FORCE]
pub fn xnack(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, name) = (args.next()?, args.next()?);
    let (log, group) = log_and_group(cx.get_mut(key)?, key, name)?;
    let (release, mut released) = (Release::parse(args)?, 0);
    for id in ids::all_exact(release.ids)? {
        let deliveries = group.pending().get(&id).map(|pending| pending.deliveries);
        if let Some(deliveries) = deliveries.or_else(|| (release.force && log.contains(id)).then_some(0)) {
            group.release(id, release.deliveries.unwrap_or((release.recount)(deliveries)));
            released += 1;
        }
    }
    if released > 0 {
        bookkeeping_changed(cx, key, released);
        // A reader blocked with CLAIM can have these at once.
        cx.wake(key);
    }
    Ok(released.into())
}

struct Query<'a> {
    min_idle: i64,
    start: Id,
    end: Id,
    count: usize,
    consumer: Option<&'a [u8]>,
}

impl<'a> Query<'a> {
    fn parse(mut args: Args<'a>) -> Result<Query<'a>> {
        if !(3..=6).contains(&args.remaining()) {
            return Err(Error::SYNTAX);
        }
        let min_idle = if args.eat("IDLE") { args.int()? } else { 0 };
        let (start, end, count) = (args.next()?, args.next()?, args.int()?.max(0) as usize);
        Ok(Query {
            min_idle,
            start: ids::start(start)?,
            end: ids::end(end)?,
            count,
            consumer: args.optional(),
        })
    }

    fn answer(&self, group: &Group, now: i64) -> Reply {
        let row = |&id: &Id| {
            let pending = &group.pending()[&id];
            let (owner, idle) = match pending.owner() {
                Some(_) if self.min_idle != 0 && pending.idle(now) < self.min_idle => return None,
                Some(owner) => (owner.clone(), pending.idle(now).max(0)),
                None => (Bytes::EMPTY, -1),
            };
            Some(Reply::Array(vec![id.into(), owner.into(), idle.into(), pending.deliveries.into()]))
        };
        let range = self.start..=self.end;
        match self.consumer.map(|name| group.consumers().get(name)) {
            _ if range.is_empty() => Reply::EMPTY,
            None => Reply::array(group.pending().range(range).filter_map(|(id, _)| row(id)).take(self.count)),
            Some(Some(consumer)) => {
                Reply::array(consumer.pending().range(range).filter_map(row).take(self.count))
            }
            Some(None) => Reply::EMPTY,
        }
    }
}

fn summary(group: &Group) -> Reply {
    let (pending, consumers) = (group.pending(), group.consumers().iter());
    let busy = consumers.filter(|(_, consumer)| !consumer.pending().is_empty());
    let counts = busy.map(|(name, consumer)| {
        Reply::array([name.clone(), Bytes::from_int(consumer.pending().len() as i64)])
    });
    Reply::Array(vec![
        pending.len().into(),
        pending.keys().next().copied().into(),
        pending.keys().next_back().copied().into(),
        if pending.is_empty() { Reply::NilArray } else { Reply::array(counts) },
    ])
}

/// XPENDING key group [[IDLE min-idle-time] start end count [consumer]]
pub fn xpending(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, name, now) = (args.next()?, args.next()?, cx.now());
    let query = (args.remaining() > 0).then(|| Query::parse(args)).transpose()?;
    let group = cx.get::<Stream>(key)?.and_then(|stream| stream.groups.get(name));
    let group = group.ok_or_else(|| no_key_or_group(key, name, ""))?;
    Ok(query.map_or_else(|| summary(group), |query| query.answer(group, now)))
}
