//! The sorted-set commands.

mod adding;
mod bounds;
mod combining;
mod pops;
mod ranges;
pub(super) mod rows;

pub use adding::{AddOptions, add_all, zadd, zincrby};
pub use combining::*;
pub use pops::*;
pub use ranges::*;

use super::shared::{Sample, Scan};
use super::strings::delete;
use crate::engine::{Context, Event, Ttl};
use crate::protocol::{Args, Error, Reply, Result, number};
use crate::types::SortedSet;

/// ZCARD key
pub fn zcard(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(cx.get::<SortedSet>(args.next()?)?.map_or(0, SortedSet::len).into())
}

/// ZSCORE key member
pub fn zscore(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, member) = (args.next()?, args.next()?);
    Ok(cx.get::<SortedSet>(key)?.and_then(|set| set.score(member)).into())
}

/// ZMSCORE key member [member ...]
pub fn zmscore(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let set = cx.get::<SortedSet>(args.next()?)?;
    Ok(Reply::array(args.rest().iter().map(|member| set?.score(member))))
}

/// ZRANK key member [WITHSCORE]
pub fn zrank(cx: &mut Context, args: Args) -> Result<Reply> {
    rank(cx, args, false)
}

/// ZREVRANK key member [WITHSCORE]
pub fn zrevrank(cx: &mut Context, args: Args) -> Result<Reply> {
    rank(cx, args, true)
}

fn rank(cx: &mut Context, mut args: Args, reverse: bool) -> Result<Reply> {
    let (key, member) = (args.next()?, args.next()?);
    if args.remaining() > 1 {
        return Err(Error::arity(&args.name()));
    }
    let with_score = args.eat("WITHSCORE");
    args.end()?;
    let found = cx.get::<SortedSet>(key)?.and_then(|set| {
        set.rank(member).map(|(rank, score)| (if reverse { set.len() - 1 - rank } else { rank }, score))
    });
    Ok(match found {
        Some((rank, score)) if with_score => Reply::Array(vec![rank.into(), score.into()]),
        None if with_score => Reply::NilArray,
        _ => found.map(|(rank, _)| rank).into(),
    })
}

/// ZREM key member [member ...]
pub fn zrem(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let Some(set) = cx.get_mut::<SortedSet>(key)? else { return Ok(Reply::Int(0)) };
    let removed = args.rest().iter().filter(|member| set.remove(member)).count();
    changed_members(cx, key, removed, Event::sorted_set("zrem"));
    Ok(removed.into())
}

/// ZRANDMEMBER key [count [WITHSCORES]]
pub fn zrandmember(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, mut rng) = (args.next()?, cx.rng().fork());
    if args.remaining() == 0 {
        return Ok(cx.get::<SortedSet>(key)?.map(|set| set.pick(rng.usize(..set.len())).0).into());
    }
    let sample = Sample::parse(args, Some("WITHSCORES"))?;
    let Some(set) = cx.get::<SortedSet>(key)? else { return Ok(Reply::EMPTY) };
    let indexes = sample.indexes(&mut rng, set.len())?;
    Reply::check_lengths(indexes.iter().map(|&index| set.pick(index).0.len()))?;
    // Asked for everything, Redis gives the highest score first.
    Ok(if indexes.iter().copied().eq(0..set.len()) {
        entries_reply(set.iter().rev(), sample.with_values)
    } else {
        entries_reply(indexes.into_iter().map(|index| set.pick(index)), sample.with_values)
    })
}

/// ZSCAN key cursor [MATCH pattern] [COUNT count]
pub fn zscan(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, cursor, order) = (args.next()?, Scan::cursor(&mut args)?, cx.order());
    let Some(set) = cx.get::<SortedSet>(key)? else { return Ok(Scan::reply(0, Vec::new())) };
    let scan = Scan::options(args)?;
    // Scores are text here even in RESP3, and each encoding prints them its own way.
    let Some(step) = set.scan(cursor, scan.count) else {
        let found = set.iter().filter(|(member, _)| scan.selects(member));
        return Ok(Scan::reply(
            0,
            Reply::flatten(found.map(|(member, score)| (member, number::format_double(score)))),
        ));
    };
    let found = step.slots().map(|slot| set.pick(slot)).filter(|(member, _)| scan.selects(member));
    let found = found.map(|(member, score)| (member, number::format_double_17(score)));
    Ok(Scan::reply(step.next_cursor, order.scramble::<2>(Reply::flatten(found))))
}

#[inline]
fn entries_reply<'a>(entries: impl Iterator<Item = (&'a [u8], f64)>, with_scores: bool) -> Reply {
    match with_scores {
        true => Reply::Pairs(Reply::flatten(entries)),
        false => Reply::array(entries.map(|(member, _)| member)),
    }
}

/// Reports a write to `count` members, if there were any.
#[inline]
fn changed_members(cx: &mut Context, key: &[u8], count: usize, event: Event) {
    if count > 0 {
        cx.count_changes(count - 1);
        cx.changed(key, event);
    }
}

/// Puts a result in place of whatever `key` held, or deletes that if the result is empty.
pub(super) fn store(cx: &mut Context, key: &[u8], result: SortedSet, event: Event) -> Reply {
    let size = result.len();
    if size == 0 {
        delete(cx, key);
    } else {
        cx.set(key, result, Ttl::Clear);
        cx.changed(key, event);
    }
    size.into()
}
