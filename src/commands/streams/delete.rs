//! Deleting entries by ID.

use super::trim::eat_references;
use super::{bookkeeping_changed, ids, read_to_change};
use crate::engine::{Context, Event};
use crate::protocol::{Args, Argv, Error, Reply, Result};
use crate::types::Stream;
use crate::types::stream::{Deletion, References};

impl From<Deletion> for Reply {
    fn from(deletion: Deletion) -> Reply {
        Reply::Int(match deletion {
            Deletion::Missing => -1,
            Deletion::Deleted => 1,
            Deletion::StillNeeded => 2,
        })
    }
}

fn report_deleted(cx: &mut Context, key: &[u8], deleted: usize) {
    if deleted > 0 {
        cx.count_changes(deleted - 1);
        cx.changed(key, Event::stream("xdel"));
    }
}

/// XDEL key id [id ...]
pub fn xdel(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let Some(stream) = cx.get_mut::<Stream>(key)? else { return Ok(0.into()) };
    let ids = ids::all_exact(args.rest())?.into_iter();
    let deleted = ids.filter(|&id| stream.delete(id, References::Keep) == Deletion::Deleted).count();
    report_deleted(cx, key, deleted);
    Ok(deleted.into())
}

/// [KEEPREF|DELREF|ACKED] IDS numids id [id ...]
fn parse_options(mut args: Args<'_>) -> Result<(References, Argv<'_>)> {
    let (mut references, mut ids) = (None, None);
    while args.remaining() > 0 {
        if args.remaining() > 1 && args.eat("IDS") {
            let count = args.int_or(1..=i64::MAX, "ERR Number of IDs must be a positive integer")?;
            let too_few = Error::fixed("ERR The `numids` parameter must match the number of arguments");
            ids = Some(args.take(count as usize).or(Err(too_few))?);
        } else if !eat_references(&mut args, &mut references) {
            return Err(Error::SYNTAX);
        }
    }
    Ok((references.unwrap_or_default(), ids.ok_or(Error::fixed("ERR IDS option is required"))?))
}

/// XDELEX key [KEEPREF|DELREF|ACKED] IDS numids id [id ...]
pub fn xdelex(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let stream = cx.get_mut::<Stream>(key)?;
    let (references, words) = parse_options(args)?;
    let Some(stream) = stream else { return Ok(Reply::array(words.iter().map(|_| Deletion::Missing))) };
    let (ids, before) = (ids::all_exact(words)?, stream.log.len());
    let outcomes = Reply::array(ids.into_iter().map(|id| stream.delete(id, references)));
    let deleted = before - stream.log.len();
    report_deleted(cx, key, deleted);
    Ok(outcomes)
}

/// XACKDEL key group [KEEPREF|DELREF|ACKED] IDS numids id [id ...]
pub fn xackdel(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, group) = (args.next()?, args.next()?);
    let stream = read_to_change(cx, key)?.filter(|stream| stream.groups.contains_key(group));
    let (references, words) = parse_options(args)?;
    let Some(stream) = stream else { return Ok(Reply::array(words.iter().map(|_| Deletion::Missing))) };
    let (ids, before, mut acknowledged) = (ids::all_exact(words)?, stream.log.len(), 0);
    let outcomes = Reply::array(ids.into_iter().map(|id| {
        if !stream.groups.get_mut(group).is_some_and(|group| group.acknowledge(id)) {
            return Deletion::Missing;
        }
        acknowledged += 1;
        match stream.delete(id, references) {
            Deletion::Missing => Deletion::Deleted,
            outcome => outcome,
        }
    }));
    let deleted = before - stream.log.len();
    bookkeeping_changed(cx, key, acknowledged - deleted);
    report_deleted(cx, key, deleted);
    Ok(outcomes)
}
