//! The commands that change an array.

use super::{INVALID_INDEX, index, unsigned};
use crate::engine::{Context, Event};
use crate::protocol::{Args, Argv, Error, Reply, Result, number};
use crate::types::Array;

fn report(cx: &mut Context, key: &[u8], event: &'static str, changes: usize) {
    if changes > 0 {
        cx.count_changes(changes - 1);
        cx.changed(key, Event::array(event));
    }
}

/// The index after `values` when they are written from `start`, if they all have an index.
fn end_of(start: u64, values: Argv) -> Option<u64> {
    start.checked_add(values.len() as u64)
}

/// The rest of the arguments, two at a time.
fn pairs<'a>(args: &mut Args<'a>) -> Result<&'a [[&'a [u8]; 2]]> {
    match args.rest().as_chunks() {
        (pairs, []) => Ok(pairs),
        _ => Err(Error::arity(&args.name())),
    }
}

/// ARSET key index value [value ...]
pub fn arset(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, start, values, thresholds) = (args.next()?, index(args.next()?)?, args.rest(), cx.thresholds());
    end_of(start, values).ok_or(Error::fixed("ERR array index overflow"))?;
    let added = cx.get_or_create::<Array>(key)?.set(start, values, &thresholds);
    report(cx, key, "arset", values.len());
    Ok(added.into())
}

/// ARMSET key index value [index value ...]
pub fn armset(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, thresholds) = (args.next()?, cx.thresholds());
    let writes =
        pairs(&mut args)?.iter().map(|[at, value]| Ok((index(at)?, *value))).collect::<Result<Vec<_>>>()?;
    let array = cx.get_or_create::<Array>(key)?;
    let added: usize = writes.iter().map(|&(index, value)| array.set(index, &[value], &thresholds)).sum();
    report(cx, key, "armset", writes.len());
    Ok(added.into())
}

/// ARINSERT key value [value ...]
pub fn arinsert(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, values, thresholds) = (args.next()?, args.rest(), cx.thresholds());
    let array = cx.get_or_create::<Array>(key)?;
    let end = end_of(array.cursor, values).ok_or(Error::fixed("ERR insert index overflow"))?;
    array.set(array.cursor, values, &thresholds);
    array.cursor = end;
    report(cx, key, "arinsert", values.len());
    Ok(unsigned(end - 1))
}

/// ARRING key size value [value ...]
pub fn arring(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, size) = (args.next()?, args.int_or(i64::MIN..=i64::MAX, "ERR invalid size")?);
    if size <= 0 {
        return Err(Error::fixed("ERR size must be positive"));
    }
    let (values, thresholds) = (args.rest(), cx.thresholds());
    let last = cx.get_or_create::<Array>(key)?.push_to_ring(size as u64, values, &thresholds);
    report(cx, key, "arring", values.len());
    Ok(unsigned(last))
}

/// ARSEEK key index
pub fn arseek(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, cursor) = (args.next()?, number::parse_unsigned(args.next()?).ok_or(INVALID_INDEX)?);
    let exists = cx.get_mut::<Array>(key)?.map(|array| array.cursor = cursor).is_some();
    report(cx, key, "arseek", exists.into());
    Ok(exists.into())
}

/// ARDEL key index [index ...]
pub fn ardel(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    remove(cx, key, "ardel", args.rest().iter().map(|word| [*word; 2]))
}

/// ARDELRANGE key start end [start end ...]
pub fn ardelrange(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    remove(cx, key, "ardelrange", pairs(&mut args)?.iter().copied())
}

fn remove<'a>(
    cx: &mut Context,
    key: &[u8],
    event: &'static str,
    ranges: impl Iterator<Item = [&'a [u8]; 2]>,
) -> Result<Reply> {
    let ranges = ranges.map(|[start, end]| Ok((index(start)?, index(end)?))).collect::<Result<Vec<_>>>()?;
    let thresholds = cx.thresholds();
    let Some(array) = cx.get_mut::<Array>(key)? else { return Ok(0.into()) };
    let removed = ranges.into_iter().map(|(a, b)| array.remove(a.min(b), a.max(b), &thresholds)).sum();
    report(cx, key, event, removed);
    Ok(removed.into())
}
