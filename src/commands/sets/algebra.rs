//! Intersections, unions and differences of sets.

use crate::commands::shared::{BAD_KEY_COUNT, NEGATIVE_LIMIT, in_order_of, replies};
use crate::engine::{Context, Event, Ttl};
use crate::protocol::{Args, Argv, Error, Reply, Result};
use crate::types::{Set, Stored, Thresholds};

type Operation = fn(Vec<&Set>, &Thresholds) -> Set;

/// Gives `work` the sets at `keys`, a missing one as empty.
fn with_sets<T>(cx: &mut Context, keys: Argv, work: impl FnOnce(Vec<&Set>) -> T) -> Result<T> {
    let empty = Set::default();
    Ok(work(cx.get_all::<Set>(keys)?.into_iter().map(|set| set.unwrap_or(&empty)).collect()))
}

fn answer(cx: &mut Context, keys: Argv, operation: Operation) -> Result<Reply> {
    // Only integers have an order here, and past a few other members a table is quicker to fill.
    let thresholds = Thresholds { set_max_listpack_entries: 32, ..cx.thresholds() };
    let (order, is_intset) = (cx.order(), |set: &Set| set.is_empty() || set.encoding() == "intset");
    with_sets(cx, keys, |sets| {
        let (of_integers, result) = (sets.iter().copied().all(is_intset), operation(sets, &thresholds));
        let members = replies(result.iter());
        Reply::Set(if of_integers && is_intset(&result) { members } else { order.scramble::<1>(members) })
    })
}

fn store(cx: &mut Context, mut args: Args, operation: Operation, event: &'static str) -> Result<Reply> {
    let (destination, thresholds) = (args.next()?, cx.thresholds());
    let result = with_sets(cx, args.rest(), |sets| operation(sets, &thresholds))?;
    let len = result.len();
    if len > 0 {
        cx.set(destination, result, Ttl::Clear);
        cx.changed(destination, Event::set(event));
    } else if cx.remove(destination).is_some() {
        cx.changed(destination, Event::DEL);
    }
    Ok(len.into())
}

/// SINTER key [key ...]
pub fn sinter(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let order = cx.order();
    with_sets(cx, args.rest(), |sets| {
        let smallest = sets.iter().copied().min_by_key(|set| set.len());
        let members = replies(Set::common_members(sets));
        Reply::Set(smallest.map_or(Vec::new(), |smallest| in_order_of::<1>(smallest, order, members)))
    })
}

/// SINTERCARD numkeys key [key ...] [LIMIT limit]
pub fn sintercard(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let count = args.int_or(1..=i64::MAX, BAD_KEY_COUNT)?;
    let too_few = |_| Error::TOO_FEW_KEYS;
    let (keys, mut limit) = (args.take(count as usize).map_err(too_few)?, 0);
    while args.eat("LIMIT") {
        limit = args.int_or(0..=i64::MAX, NEGATIVE_LIMIT)? as usize;
    }
    args.end()?;
    let limit = if limit == 0 { usize::MAX } else { limit };
    with_sets(cx, keys, |sets| Set::common_members(sets).take(limit).count().into())
}

/// SUNION key [key ...]
pub fn sunion(cx: &mut Context, mut args: Args) -> Result<Reply> {
    answer(cx, args.rest(), Set::union)
}

/// SDIFF key [key ...]
pub fn sdiff(cx: &mut Context, mut args: Args) -> Result<Reply> {
    answer(cx, args.rest(), Set::difference)
}

/// SINTERSTORE destination key [key ...]
pub fn sinterstore(cx: &mut Context, args: Args) -> Result<Reply> {
    store(cx, args, Set::intersection, "sinterstore")
}

/// SUNIONSTORE destination key [key ...]
pub fn sunionstore(cx: &mut Context, args: Args) -> Result<Reply> {
    store(cx, args, Set::union, "sunionstore")
}

/// SDIFFSTORE destination key [key ...]
pub fn sdiffstore(cx: &mut Context, args: Args) -> Result<Reply> {
    store(cx, args, Set::difference, "sdiffstore")
}
