//! List commands. Those that take elements from an end are in `pops`.

mod pops;
pub(super) mod rows;

pub use self::pops::*;
use super::shared::index_range;
use crate::engine::{Context, Event};
use crate::protocol::{Args, Error, Reply, Result};
use crate::types::List;
use crate::types::list::End;

/// LPUSH key element [element ...]
pub fn lpush(cx: &mut Context, mut args: Args) -> Result<Reply> {
    push(cx, args.next()?, End::Left, args.rest()).map(Reply::from)
}

/// RPUSH key element [element ...]
pub fn rpush(cx: &mut Context, mut args: Args) -> Result<Reply> {
    push(cx, args.next()?, End::Right, args.rest()).map(Reply::from)
}

/// LPUSHX key element [element ...]
pub fn lpushx(cx: &mut Context, args: Args) -> Result<Reply> {
    if cx.get_for_write::<List>(args.all()[1])?.is_some() { lpush(cx, args) } else { Ok(0.into()) }
}

/// RPUSHX key element [element ...]
pub fn rpushx(cx: &mut Context, args: Args) -> Result<Reply> {
    if cx.get_for_write::<List>(args.all()[1])?.is_some() { rpush(cx, args) } else { Ok(0.into()) }
}

/// Returns the new length.
#[inline]
fn push(cx: &mut Context, key: &[u8], end: End, elements: &[&[u8]]) -> Result<usize> {
    let thresholds = cx.thresholds();
    let list = cx.get_or_create::<List>(key)?;
    list.push(end, elements, &thresholds);
    let len = list.len();
    cx.changed(key, Event::list(if end == End::Left { "lpush" } else { "rpush" }));
    cx.count_changes(elements.len() - 1);
    Ok(len)
}

/// LLEN key
pub fn llen(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(cx.get::<List>(args.next()?)?.map_or(0, List::len).into())
}

/// LINDEX key index
pub fn lindex(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let Some(list) = cx.get::<List>(args.next()?)? else { return Ok(Reply::Nil) };
    Ok(single_index(args.int()?, list.len()).and_then(|index| list.get(index)).into())
}

/// LRANGE key start stop
pub fn lrange(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, start, stop) = (args.next()?, args.int()?, args.int()?);
    let Some(list) = cx.get::<List>(key)? else { return Ok(Reply::EMPTY) };
    let range = index_range(start, stop, list.len());
    Error::check_room(range.len() * size_of::<Reply>())?;
    Ok(Reply::Array(list.range(range)))
}

/// LSET key index element
pub fn lset(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, thresholds) = (args.next()?, cx.thresholds());
    let list = cx.get_mut::<List>(key)?.ok_or(Error::NO_SUCH_KEY)?;
    // Redis keeps only 32 bits of this index.
    let (index, element) = (i64::from(args.int()? as i32), args.next()?);
    list.make_room(&[element], &thresholds);
    let index = single_index(index, list.len()).ok_or(Error::fixed("ERR index out of range"))?;
    list.set(index, element, &thresholds);
    cx.changed(key, Event::list("lset"));
    Ok(Reply::OK)
}

/// LINSERT key <BEFORE|AFTER> pivot element
pub fn linsert(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, after) = (args.next()?, args.eat("AFTER"));
    if !after && !args.eat("BEFORE") {
        return Err(Error::SYNTAX);
    }
    let (pivot, element, thresholds) = (args.next()?, args.next()?, cx.thresholds());
    let Some(list) = cx.get_mut::<List>(key)? else { return Ok(0.into()) };
    list.make_room(&[element], &thresholds);
    let Some(index) = list.positions(pivot, End::Left, usize::MAX).next() else { return Ok((-1).into()) };
    list.insert(index + usize::from(after), element);
    let len = list.len();
    cx.changed(key, Event::list("linsert"));
    Ok(len.into())
}

/// LREM key count element
pub fn lrem(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, count, element) = (args.next()?, args.int_in(-i64::MAX..=i64::MAX)?, args.next()?);
    let (most, thresholds) = (all_if_zero(count.abs()), cx.thresholds());
    let Some(list) = cx.get_mut::<List>(key)? else { return Ok(0.into()) };
    let removed = list.remove(element, end_by_sign(count), most, &thresholds);
    if removed > 0 {
        cx.changed(key, Event::list("lrem"));
        cx.count_changes(removed - 1);
    }
    Ok(removed.into())
}

/// LTRIM key start stop
pub fn ltrim(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, start, stop, thresholds) = (args.next()?, args.int()?, args.int()?, cx.thresholds());
    let Some(list) = cx.get_mut::<List>(key)? else { return Ok(Reply::OK) };
    let (kept, len) = (index_range(start, stop, list.len()), list.len());
    list.remove_range(kept.end..len, &thresholds);
    list.remove_range(0..kept.start, &thresholds);
    // Even a trim that removes nothing trips WATCH, though INFO counts only the elements removed.
    cx.changed(key, Event::list("ltrim"));
    cx.count_changes(len - kept.len());
    cx.state.stats.changes -= 1;
    Ok(Reply::OK)
}

/// LPOS key element [RANK rank] [COUNT num-matches] [MAXLEN len]
pub fn lpos(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, element) = (args.next()?, args.next()?);
    let (mut rank, mut count, mut within) = (1, None, 0);
    while let Some(option) = args.keyword() {
        match &*option {
            b"RANK" => rank = args.int_in(-i64::MAX..=i64::MAX)?,
            b"COUNT" => count = Some(args.int_or(0..=i64::MAX, "ERR COUNT can't be negative")?),
            b"MAXLEN" => within = args.int_or(0..=i64::MAX, "ERR MAXLEN can't be negative")?,
            _ => return Err(Error::SYNTAX),
        }
        if rank == 0 {
            return Err(Error::fixed(
                "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... \
                 or use negative to start from the end of the list",
            ));
        }
    }
    let found =
        cx.get::<List>(key)?.map(|list| list.positions(element, end_by_sign(rank), all_if_zero(within)));
    let mut found = found.into_iter().flatten().skip(rank.unsigned_abs() as usize - 1);
    Ok(match count {
        Some(count) => Reply::array(found.take(all_if_zero(count))),
        None => found.next().into(),
    })
}

/// The element that `index` names, where a negative one counts from the right.
#[inline]
fn single_index(index: i64, len: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + len as i64 } else { index }).ok().filter(|&index| index < len)
}

fn end_by_sign(number: i64) -> End {
    if number < 0 { End::Right } else { End::Left }
}

fn all_if_zero(limit: i64) -> usize {
    if limit == 0 { usize::MAX } else { limit as usize }
}
