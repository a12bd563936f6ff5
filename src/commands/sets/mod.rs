//! Set commands. Those that combine several sets are in `algebra`.

mod algebra;
pub(super) mod rows;

pub use self::algebra::*;
use super::shared::{Sample, Scan, distinct_indexes, in_order_of, pop_count, replies};
use crate::engine::{Context, Event};
use crate::protocol::{Args, Error, Reply, Result};
use crate::types::{ScanStep, Set};

/// SADD key member [member ...]
pub fn sadd(cx: &mut Context, mut args: Args) -> Result<Reply> {
    add(cx, args.next()?, args.rest()).map(Reply::from)
}

#[inline]
fn add(cx: &mut Context, key: &[u8], members: &[&[u8]]) -> Result<usize> {
    let thresholds = cx.thresholds();
    let added = cx.get_or_create::<Set>(key)?.extend(members, &thresholds);
    Ok(report(cx, key, "sadd", added))
}

/// SREM key member [member ...]
pub fn srem(cx: &mut Context, mut args: Args) -> Result<Reply> {
    remove(cx, args.next()?, args.rest()).map(Reply::from)
}

#[inline]
fn remove(cx: &mut Context, key: &[u8], members: &[&[u8]]) -> Result<usize> {
    let Some(set) = cx.get_mut::<Set>(key)? else { return Ok(0) };
    let removed = members.iter().filter(|member| set.remove(member)).count();
    Ok(report(cx, key, "srem", removed))
}

/// Reports that `count` members came or went, if any did, and returns that count.
#[inline]
fn report(cx: &mut Context, key: &[u8], event: &'static str, count: usize) -> usize {
    if count > 0 {
        cx.changed(key, Event::set(event));
        cx.count_changes(count - 1);
    }
    count
}

/// SMOVE source destination member
pub fn smove(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (source, destination, member) = (args.next()?, args.next()?, args.next()?);
    let Some(set) = cx.get_for_write::<Set>(source)? else { return Ok(0.into()) };
    let found = set.contains(member);
    cx.get_for_write::<Set>(destination)?;
    if found && source != destination {
        remove(cx, source, &[member])?;
        add(cx, destination, &[member])?;
    }
    Ok(found.into())
}

/// SCARD key
pub fn scard(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(cx.get::<Set>(args.next()?)?.map_or(0, Set::len).into())
}

/// SISMEMBER key member
pub fn sismember(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (set, member) = (cx.get::<Set>(args.next()?)?, args.next()?);
    Ok(set.is_some_and(|set| set.contains(member)).into())
}

/// SMISMEMBER key member [member ...]
pub fn smismember(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let set = cx.get::<Set>(args.next()?)?;
    Ok(Reply::array(args.rest().iter().map(|member| set.is_some_and(|set| set.contains(member)))))
}

/// SMEMBERS key
pub fn smembers(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (order, set) = (cx.order(), cx.get::<Set>(args.next()?)?);
    Ok(Reply::Set(set.map_or(Vec::new(), |set| in_order_of::<1>(set, order, replies(set.iter())))))
}

/// SPOP key [count]
pub fn spop(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, mut rng, thresholds) = (args.next()?, cx.rng().fork(), cx.thresholds());
    if args.remaining() == 0 {
        let Some(set) = cx.get_mut::<Set>(key)? else { return Ok(Reply::Nil) };
        let index = rng.usize(..set.len());
        let member = set.at(index);
        set.remove_at(index);
        report(cx, key, "spop", 1);
        return Ok(member.into());
    }
    let count = if args.remaining() == 1 { pop_count(&mut args)? } else { return Err(Error::SYNTAX) };
    let Some(set) = cx.get_mut::<Set>(key)? else { return Ok(Reply::Set(Vec::new())) };
    let chosen = distinct_indexes(&mut rng, count, set.len());
    let popped = Reply::set(chosen.iter().copied().map(set.indexed()));
    chosen.iter().rev().for_each(|&index| set.remove_at(index));
    // Redis builds what is left anew when it is this little, so a large set may become a small one.
    if set.table().is_some() && chosen.len() >= 5 * set.len() {
        *set = Set::from_words(set.iter(), &thresholds);
    }
    report(cx, key, "spop", chosen.len());
    Ok(popped)
}

/// SRANDMEMBER key [count]
pub fn srandmember(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, mut rng) = (args.next()?, cx.rng().fork());
    let sample = match args.remaining() {
        0 => return Ok(cx.get::<Set>(key)?.map(|set| set.at(rng.usize(..set.len()))).into()),
        1 => Sample::parse(args, None)?,
        _ => return Err(Error::SYNTAX),
    };
    let Some(set) = cx.get::<Set>(key)? else { return Ok(Reply::EMPTY) };
    Ok(Reply::array(sample.indexes(&mut rng, set.len())?.into_iter().map(set.indexed())))
}

/// SSCAN key cursor [MATCH pattern] [COUNT count]
pub fn sscan(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, cursor, order) = (args.next()?, Scan::cursor(&mut args)?, cx.order());
    let Some(set) = cx.get::<Set>(key)? else { return Ok(Scan::reply(0, Vec::new())) };
    let scan = Scan::options(args)?;
    let step = set.table().map_or(ScanStep::whole(set.len()), |table| table.scan(cursor, scan.count));
    let selected = step.slots().map(set.indexed()).filter(|member| scan.selects(member));
    Ok(Scan::reply(step.next_cursor, in_order_of::<1>(set, order, replies(selected))))
}
