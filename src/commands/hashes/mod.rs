//! Hash commands. Those about the deadlines of fields are in `expiry`.

mod expiry;
mod options;
pub(super) mod rows;

pub use self::expiry::*;
use super::shared::{Sample, Scan, in_order_of, replies};
use crate::engine::{Context, Event};
use crate::protocol::number::{self, LongDouble};
use crate::protocol::{Args, Argv, Error, Reply, Result};
use crate::types::{Hash, ScanStep};

const HSET: Event = Event::hash("hset");
const HDEL: Event = Event::hash("hdel");

/// The fields that a command changed, kept on the stack if they are few.
type Fields<'a> = smallvec::SmallVec<[&'a [u8]; 8]>;

/// Reports a change to `fields`, if there are any.
#[inline]
fn report(cx: &mut Context, key: &[u8], event: Event, fields: &[&[u8]]) {
    if !fields.is_empty() {
        cx.changed_fields(key, event, fields.iter().copied());
        cx.count_changes(fields.len() - 1);
    }
}

/// HSET key field value [field value ...]
pub fn hset(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, thresholds) = (args.next()?, cx.thresholds());
    let (pairs, []) = args.rest().as_chunks() else { return Err(Error::arity(&args.name())) };
    let hash = cx.get_or_create::<Hash>(key)?;
    hash.make_room(pairs.len(), &thresholds);
    let added = pairs.iter().filter(|[field, value]| hash.insert(field, value, &thresholds)).count();
    cx.changed_fields(key, HSET, pairs.iter().map(|[field, _]| *field));
    cx.count_changes(pairs.len() - 1);
    Ok(added.into())
}

/// HMSET key field value [field value ...]
pub fn hmset(cx: &mut Context, args: Args) -> Result<Reply> {
    hset(cx, args).map(|_| Reply::OK)
}

/// HSETNX key field value
pub fn hsetnx(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, field, value, thresholds) = (args.next()?, args.next()?, args.next()?, cx.thresholds());
    let hash = cx.get_or_create::<Hash>(key)?;
    let added = !hash.contains(field) && hash.insert(field, value, &thresholds);
    if added {
        report(cx, key, HSET, &[field]);
    }
    Ok(added.into())
}

/// HINCRBY key field increment
pub fn hincrby(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, field, increment, thresholds) = (args.next()?, args.next()?, args.int()?, cx.thresholds());
    let hash = cx.get_or_create::<Hash>(key)?;
    let old = hash.get(field).map_or(Some(0), |value| number::parse_int(&value));
    let old = old.ok_or(Error::fixed("ERR hash value is not an integer"))?;
    let new = old.checked_add(increment).ok_or(Error::OVERFLOW)?;
    hash.update(field, itoa::Buffer::new().format(new).as_bytes(), &thresholds);
    report(cx, key, Event::hash("hincrby"), &[field]);
    Ok(new.into())
}

/// HINCRBYFLOAT key field increment
pub fn hincrbyfloat(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, field, thresholds) = (args.next()?, args.next()?, cx.thresholds());
    let increment = LongDouble::parse(args.next()?).ok_or(Error::NOT_A_FLOAT)?;
    if !increment.is_finite() {
        return Err(Error::fixed("ERR value is NaN or Infinity"));
    }
    let hash = cx.get_or_create::<Hash>(key)?;
    let old = hash.get(field).map_or(Some(LongDouble::ZERO), |value| LongDouble::parse(&value));
    let new = old.ok_or(Error::fixed("ERR hash value is not a float"))? + increment;
    if !new.is_finite() {
        return Err(Error::NOT_FINITE);
    }
    let new = new.format();
    hash.update(field, &new, &thresholds);
    report(cx, key, Event::hash("hincrbyfloat"), &[field]);
    Ok(new.into())
}

/// HDEL key field [field ...]
pub fn hdel(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let Some(hash) = cx.get_mut::<Hash>(key)? else { return Ok(0.into()) };
    let removed: Fields = args.rest().iter().copied().filter(|field| hash.remove(field).is_some()).collect();
    report(cx, key, HDEL, &removed);
    Ok(removed.len().into())
}

/// HGETDEL key FIELDS numfields field [field ...]
pub fn hgetdel(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, mut removed) = (args.next()?, Fields::new());
    let (mut hash, fields) = (cx.get_mut::<Hash>(key)?, options::only_fields(args)?);
    let remove = |&field| hash.as_mut()?.remove(field).inspect(|_| removed.push(field));
    let values = Reply::array(fields.iter().map(remove));
    report(cx, key, HDEL, &removed);
    Ok(values)
}

/// HGET key field
pub fn hget(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (hash, field) = (cx.get::<Hash>(args.next()?)?, args.next()?);
    Ok(hash.and_then(|hash| hash.get(field)).into())
}

/// HMGET key field [field ...]
pub fn hmget(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(values(cx.get(args.next()?)?, args.rest()))
}

fn values(hash: Option<&Hash>, fields: Argv) -> Reply {
    Reply::array(fields.iter().map(|field| hash?.get(field)))
}

/// HEXISTS key field
pub fn hexists(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (hash, field) = (cx.get::<Hash>(args.next()?)?, args.next()?);
    Ok(hash.is_some_and(|hash| hash.contains(field)).into())
}

/// HSTRLEN key field
pub fn hstrlen(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (hash, field) = (cx.get::<Hash>(args.next()?)?, args.next()?);
    Ok(hash.and_then(|hash| hash.value_len(field)).unwrap_or(0).into())
}

/// HLEN key
pub fn hlen(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(cx.get::<Hash>(args.next()?)?.map_or(0, Hash::len).into())
}

/// HGETALL key
pub fn hgetall(cx: &mut Context, mut args: Args) -> Result<Reply> {
    list::<2>(cx, args.next()?, Hash::to_replies).map(Reply::Map)
}

#[inline]
fn list<const N: usize>(cx: &mut Context, key: &[u8], read: fn(&Hash) -> Vec<Reply>) -> Result<Vec<Reply>> {
    let order = cx.order();
    Ok(cx.get::<Hash>(key)?.map_or(Vec::new(), |hash| in_order_of::<N>(hash, order, read(hash))))
}

/// HKEYS key
pub fn hkeys(cx: &mut Context, mut args: Args) -> Result<Reply> {
    list::<1>(cx, args.next()?, |hash| replies(hash.iter().map(|(field, _)| field))).map(Reply::Array)
}

/// HVALS key
pub fn hvals(cx: &mut Context, mut args: Args) -> Result<Reply> {
    list::<1>(cx, args.next()?, |hash| replies(hash.iter().map(|(_, value)| value))).map(Reply::Array)
}

/// HRANDFIELD key [count [WITHVALUES]]
pub fn hrandfield(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, mut rng) = (args.next()?, cx.rng().fork());
    if args.remaining() == 0 {
        return Ok(cx.get::<Hash>(key)?.map(|hash| hash.field_at(rng.usize(..hash.len()))).into());
    }
    let sample = Sample::parse(args, Some("WITHVALUES"))?;
    let Some(hash) = cx.get::<Hash>(key)? else { return Ok(Reply::EMPTY) };
    let chosen = sample.indexes(&mut rng, hash.len())?.into_iter().map(hash.indexed());
    Ok(if sample.with_values {
        Reply::Pairs(Reply::flatten(chosen))
    } else {
        Reply::array(chosen.map(|(field, _)| field))
    })
}

/// HSCAN key cursor [MATCH pattern] [COUNT count] [NOVALUES]
pub fn hscan(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, cursor, order) = (args.next()?, Scan::cursor(&mut args)?, cx.order());
    let Some(hash) = cx.get::<Hash>(key)? else { return Ok(Scan::reply(0, Vec::new())) };
    let (scan, mut items) = (Scan::options(args)?, Vec::new());
    let step = hash.table().map_or(ScanStep::whole(hash.len()), |table| table.scan(cursor, scan.count));
    for (field, value) in step.slots().map(hash.indexed()).filter(|(field, _)| scan.selects(field)) {
        items.push(field.into());
        items.extend((!scan.no_values).then(|| value.into()));
    }
    let arrange = if scan.no_values { in_order_of::<1> } else { in_order_of::<2> };
    Ok(Scan::reply(step.next_cursor, arrange(hash, order, items)))
}
