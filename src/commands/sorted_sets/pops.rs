//! Taking the lowest or highest members, at once or when there are some.

use super::changed_members;
use crate::commands::shared::{MultiPop, deadline_after_seconds, pop_count};
use crate::engine::{Context, Event, Wait};
use crate::protocol::{Args, Error, Reply, Result};
use crate::types::SortedSet;

#[derive(Clone, Copy)]
enum End {
    Min,
    Max,
}

impl End {
    fn parse(args: &mut Args) -> Result<End> {
        match args.keyword().as_deref() {
            Some(b"MIN") => Ok(End::Min),
            Some(b"MAX") => Ok(End::Max),
            _ => Err(Error::SYNTAX),
        }
    }
}

/// Removes up to `count` members, and returns each followed by its score; None if there is no such key.
fn take(cx: &mut Context, key: &[u8], end: End, count: usize) -> Result<Option<Vec<Reply>>> {
    let Some(set) = cx.get_mut::<SortedSet>(key)? else { return Ok(None) };
    let count = count.min(set.len());
    let (taken, ranks, event) = match end {
        End::Min => (Reply::flatten(set.range(0..count)), 0..count, "zpopmin"),
        End::Max => {
            let ranks = set.len() - count..set.len();
            (Reply::flatten(set.range(ranks.clone()).rev()), ranks, "zpopmax")
        }
    };
    set.remove_range(ranks);
    changed_members(cx, key, count, Event::sorted_set(event));
    Ok(Some(taken))
}

/// Takes from the first of the keys that exists, and returns that key too.
fn take_from_first<'a>(cx: &mut Context, pop: &MultiPop<'a, End>) -> Result<Option<(&'a [u8], Vec<Reply>)>> {
    for &key in pop.keys {
        if let Some(taken) = take(cx, key, pop.end, pop.count)? {
            return Ok(Some((key, taken)));
        }
    }
    Ok(None)
}

/// ZPOPMIN key [count]
pub fn zpopmin(cx: &mut Context, args: Args) -> Result<Reply> {
    pop(cx, args, End::Min)
}

/// ZPOPMAX key [count]
pub fn zpopmax(cx: &mut Context, args: Args) -> Result<Reply> {
    pop(cx, args, End::Max)
}

fn pop(cx: &mut Context, mut args: Args, end: End) -> Result<Reply> {
    let key = args.next()?;
    match args.remaining() {
        0 => Ok(Reply::Array(take(cx, key, end, 1)?.unwrap_or_default())),
        1 => Ok(Reply::Pairs(take(cx, key, end, pop_count(&mut args)?)?.unwrap_or_default())),
        _ => Err(Error::SYNTAX),
    }
}

/// BZPOPMIN key [key ...] timeout
pub fn bzpopmin(cx: &mut Context, args: Args) -> Result<Reply> {
    pop_or_wait(cx, args, End::Min)
}

/// BZPOPMAX key [key ...] timeout
pub fn bzpopmax(cx: &mut Context, args: Args) -> Result<Reply> {
    pop_or_wait(cx, args, End::Max)
}

fn pop_or_wait(cx: &mut Context, mut args: Args, end: End) -> Result<Reply> {
    let keys = args.take(args.remaining() - 1)?;
    let deadline = deadline_after_seconds(cx, args.next()?)?;
    Ok(match take_from_first(cx, &MultiPop { keys, end, count: 1 })? {
        Some((key, taken)) => Reply::array([key.into()].into_iter().chain(taken)),
        None => cx.block(Wait::on::<SortedSet>(keys, deadline, args.all())),
    })
}

/// ZMPOP numkeys key [key ...] MIN | MAX [COUNT count]
pub fn zmpop(cx: &mut Context, args: Args) -> Result<Reply> {
    Ok(take_from_first(cx, &MultiPop::parse(args, End::parse)?)?.map_or(Reply::NilArray, keyed_pairs))
}

/// BZMPOP timeout numkeys key [key ...] MIN | MAX [COUNT count]
pub fn bzmpop(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (timeout, pop) = (args.next()?, MultiPop::parse(args, End::parse)?);
    let deadline = deadline_after_seconds(cx, timeout)?;
    let taken = take_from_first(cx, &pop)?;
    Ok(taken.map_or_else(|| cx.block(Wait::on::<SortedSet>(pop.keys, deadline, args.all())), keyed_pairs))
}

fn keyed_pairs((key, taken): (&[u8], Vec<Reply>)) -> Reply {
    Reply::Array(vec![key.into(), Reply::array(taken.chunks(2).map(<[Reply]>::to_vec))])
}
