//! XGROUP: making and removing groups and consumers.

use super::{bookkeeping_changed, ids, no_group};
use crate::commands::shared::subcommand_syntax;
use crate::engine::{Context, Event, Ttl};
use crate::protocol::{Args, Error, Reply, Result};
use crate::types::Stream;
use crate::types::stream::{Group, Id};

const NO_STREAM: Error = Error::fixed(
    "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to use the \
     MKSTREAM option to create an empty stream automatically.",
);

/// Redis tells subscribers of a change to a group, and not those who WATCH the key.
fn report(cx: &mut Context, key: &[u8], event: &'static str) {
    cx.notify(key, Event::stream(event));
    cx.changed_unwatched(key);
}

pub fn report_new_consumer(cx: &mut Context, key: &[u8]) {
    report(cx, key, "xgroup-createconsumer");
}

fn existing_group<'c>(cx: &'c mut Context, key: &[u8], name: &[u8]) -> Result<&'c mut Group> {
    cx.get_mut::<Stream>(key)?.ok_or(NO_STREAM)?.groups.get_mut(name).ok_or_else(|| no_group(key, name))
}

/// Whether MKSTREAM was given, and the count of entries read.
fn parse_options(args: &mut Args, may_create: bool) -> Result<(bool, Option<u64>)> {
    let (mut creates, mut entries_read) = (false, None);
    while let Some(option) = args.keyword() {
        match &*option {
            b"MKSTREAM" if may_create => creates = true,
            b"ENTRIESREAD" if args.remaining() > 0 => {
                entries_read = match args.int()? {
                    ..-1 => return Err(Error::fixed("ERR value for ENTRIESREAD must be positive or -1")),
                    count => count.try_into().ok(),
                }
            }
            _ => return Err(subcommand_syntax(args)),
        }
    }
    Ok((creates, entries_read))
}

fn is_last_id(word: &[u8]) -> bool {
    ids::before_nul(word) == b"$"
}

/// XGROUP CREATE key group <id|$> [MKSTREAM] [ENTRIESREAD entries-read]
pub fn xgroup_create(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, name, id) = (args.next()?, args.next()?, args.next()?);
    let (creates, entries_read) = parse_options(&mut args, true)?;
    let last_id = cx.get_for_write::<Stream>(key)?.map(|stream| stream.last_id);
    if last_id.is_none() && !creates {
        return Err(NO_STREAM);
    }
    if args.all().len() > 8 {
        return Err(subcommand_syntax(&args));
    }
    let id = if is_last_id(id) { last_id.unwrap_or(Id::MIN) } else { ids::exact(id)? };
    if last_id.is_none() {
        cx.set(key, Stream::new(&cx.thresholds()), Ttl::Clear);
        cx.changed_quietly(key);
    }
    let stream = cx.get_or_create::<Stream>(key)?;
    if !stream.groups.add(name, Group::new(id, entries_read.map(|read| read.min(stream.entries_added)))) {
        return Err(Error::fixed("BUSYGROUP Consumer Group name already exists"));
    }
    cx.notify(key, Event::stream("xgroup-create"));
    // A new stream has been counted as the change already.
    bookkeeping_changed(cx, key, last_id.is_some().into());
    Ok(Reply::OK)
}

/// XGROUP SETID key group <id|$> [ENTRIESREAD entries-read]
pub fn xgroup_setid(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, name, id) = (args.next()?, args.next()?, args.next()?);
    let (_, entries_read) = parse_options(&mut args, false)?;
    let stream = cx.get_mut::<Stream>(key)?.ok_or(NO_STREAM)?;
    let group = stream.groups.get_mut(name).ok_or_else(|| no_group(key, name))?;
    if args.all().len() > 7 {
        return Err(subcommand_syntax(&args));
    }
    group.last_delivered = if is_last_id(id) { stream.last_id } else { ids::or_extreme(id, 0)? };
    group.entries_read = entries_read.map(|read| read.min(stream.entries_added));
    report(cx, key, "xgroup-setid");
    Ok(Reply::OK)
}

/// XGROUP DESTROY key group
pub fn xgroup_destroy(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let existed = cx.get_mut::<Stream>(key)?.ok_or(NO_STREAM)?.groups.remove(args.next()?);
    if existed {
        report(cx, key, "xgroup-destroy");
        // The group's blocked readers now fail.
        cx.wake(key);
    }
    Ok(existed.into())
}

/// XGROUP CREATECONSUMER key group consumer
pub fn xgroup_createconsumer(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, group, consumer, now) = (args.next()?, args.next()?, args.next()?, cx.now());
    let added = existing_group(cx, key, group)?.add_consumer(consumer, now);
    if added {
        report_new_consumer(cx, key);
    }
    Ok(added.into())
}

/// XGROUP DELCONSUMER key group consumer
pub fn xgroup_delconsumer(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, group, consumer) = (args.next()?, args.next()?, args.next()?);
    let pending = existing_group(cx, key, group)?.remove_consumer(consumer);
    if pending.is_some() {
        report(cx, key, "xgroup-delconsumer");
    }
    Ok(pending.unwrap_or(0).into())
}
