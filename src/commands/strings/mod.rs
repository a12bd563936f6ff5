//! The string commands.

mod conditions;
mod counters;
mod expiry;
mod lcs;
pub(super) mod rows;
mod storing;

use std::ops::Range;

pub use counters::*;
pub use lcs::lcs;
pub use storing::*;

use self::conditions::Comparison;
use self::expiry::Expiry;
use crate::engine::{Context, Event, Ttl};
use crate::memory;
use crate::protocol::{Args, Bytes, Error, Reply, Result};
use crate::types::Kind;

/// GET key
pub fn get(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(cx.get::<Bytes>(args.next()?)?.into())
}

/// MGET key [key ...]
pub fn mget(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(Reply::array(args.rest().iter().map(|key| Reply::from(cx.value(key).and_then(Bytes::of)))))
}

/// GETDEL key
pub fn getdel(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let value = cx.get::<Bytes>(key)?.cloned();
    delete(cx, key);
    Ok(value.into())
}

/// GETEX key [EX seconds | PX milliseconds | EXAT unix-time | PXAT unix-time | PERSIST]
pub fn getex(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, mut expiry) = (args.next()?, Expiry::default());
    while let Some(option) = args.keyword() {
        expiry.read(&option, &mut args, b"PERSIST")?;
    }
    let Some(value) = cx.get::<Bytes>(key)?.cloned() else { return Ok(Reply::Nil) };
    let ttl = expiry.resolve(cx, &args, Ttl::Keep)?;
    if has_passed(cx, ttl) {
        delete(cx, key);
    } else if let Some(event) = expiry::apply(cx, key, ttl) {
        cx.changed(key, event);
    }
    Ok(value.into())
}

/// DELEX key [IFEQ value | IFNE value | IFDEQ digest | IFDNE digest]
pub fn delex(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let Some(option) = args.keyword() else { return Ok(delete(cx, key).into()) };
    let [operand] = args.rest() else { return Err(Error::arity("delex")) };
    let not_a_string = |_| Error::fixed("ERR Key should be of string type if conditions are specified");
    let Some(value) = cx.get::<Bytes>(key).map_err(not_a_string)? else { return Ok(false.into()) };
    let comparison = Comparison::named(&option)
        .ok_or(Error::fixed("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE"))?;
    Ok((comparison.holds(Some(value), operand)? && delete(cx, key)).into())
}

/// DIGEST key
pub fn digest(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(cx.get::<Bytes>(args.next()?)?.map(|value| conditions::digest_of(value)).into())
}

/// STRLEN key
pub fn strlen(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(cx.get::<Bytes>(args.next()?)?.map_or(0, |value| value.len()).into())
}

/// GETRANGE key start end
pub fn getrange(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, start, end) = (args.next()?, args.int()?, args.int()?);
    let value = cx.get::<Bytes>(key)?.filter(|_| !counts_backwards(start, end));
    let value = value.map_or(&[][..], |value| value);
    let Range { start, end } = clamped_range(start, end, value.len() as u64);
    Error::check_room((end - start) as usize)?;
    Ok(value[start as usize..end as usize].into())
}

/// APPEND key value
pub fn append(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, more, limit) = (args.next()?, args.next()?, cx.state.config.longest_string());
    let length = match cx.get_mut::<Bytes>(key)? {
        Some(value) => {
            let length = checked_length(value.len() as i64, more, limit)?;
            Error::check_room(value.growth_to(length))?;
            value.make_mut().extend_from_slice(more);
            length
        }
        None => {
            cx.set(key, Bytes::from(more), Ttl::Keep);
            more.len()
        }
    };
    cx.changed(key, Event::string("append"));
    Ok(length.into())
}

/// SETRANGE key offset value
pub fn setrange(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, offset, patch) = (args.next()?, args.int()?, args.next()?);
    if offset < 0 {
        return Err(Error::fixed("ERR offset is out of range"));
    }
    let length = cx.get_for_write::<Bytes>(key)?.map_or(0, |value| value.len());
    if patch.is_empty() {
        return Ok(length.into());
    }
    let end = checked_length(offset, patch, cx.state.config.longest_string())?;
    padded(cx, key, end)?.0[offset as usize..end].copy_from_slice(patch);
    cx.changed(key, Event::string("setrange"));
    Ok(length.max(end).into())
}

/// The string at `key`, made or filled out with zeros to at least `length` bytes; and whether it grew.
pub(super) fn padded<'a>(cx: &'a mut Context, key: &[u8], length: usize) -> Result<(&'a mut [u8], bool)> {
    // A refusal must not leave a new, empty key.
    let is_new = length >= memory::SMALL && cx.find(key).is_none();
    if is_new {
        Error::check_room(length)?;
    }
    let string = cx.get_or_create::<Bytes>(key)?;
    if !is_new {
        Error::check_room(string.growth_to(length))?;
    }
    let data = string.make_mut();
    let grows = length > data.len();
    if data.is_empty() {
        // Fresh zeroed pages cost nothing until they are written.
        *data = vec![0; length];
    } else if grows {
        data.resize(length, 0);
    }
    Ok((data, grows))
}

/// The length of a string that ends with `tail` at `offset`.
fn checked_length(offset: i64, tail: &[u8], limit: i64) -> Result<usize> {
    match offset.checked_add(tail.len() as i64) {
        Some(length) if length <= limit => Ok(length as usize),
        _ => Err(Error::fixed("ERR string exceeds maximum allowed size (proto-max-bulk-len)")),
    }
}

/// The positions from `start` to `end` inclusive. Unlike in a list, an end before the start of the
/// string stands for its first position.
pub(super) fn clamped_range(start: i64, end: i64, length: u64) -> Range<u64> {
    let position = |index: i64| if index < 0 { length.saturating_add_signed(index) } else { index as u64 };
    let (start, end) = (position(start), (position(end) + 1).min(length));
    if start < end { start..end } else { 0..0 }
}

/// Whether two positions that count from the end are in the wrong order, before any clamping.
pub(super) fn counts_backwards(start: i64, end: i64) -> bool {
    start < 0 && start > end
}

fn has_passed(cx: &mut Context, ttl: Ttl) -> bool {
    matches!(ttl, Ttl::At(deadline) if deadline <= cx.now())
}

/// Whether there was such a key.
pub(super) fn delete(cx: &mut Context, key: &[u8]) -> bool {
    cx.remove(key).map(|_| cx.changed(key, Event::DEL)).is_some()
}
