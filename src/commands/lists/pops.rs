//! Taking elements from an end of a list, or moving them to another; at once, or when there are any.

use super::push;
use crate::commands::shared::{MultiPop, deadline_after_seconds, pop_count};
use crate::engine::{Context, Event, Wait};
use crate::protocol::{Args, Argv, Bytes, Error, Reply, Result};
use crate::types::List;
use crate::types::list::End;

/// LPOP key [count]
pub fn lpop(cx: &mut Context, args: Args) -> Result<Reply> {
    pop(cx, args, End::Left)
}

/// RPOP key [count]
pub fn rpop(cx: &mut Context, args: Args) -> Result<Reply> {
    pop(cx, args, End::Right)
}

#[inline]
fn pop(cx: &mut Context, mut args: Args, end: End) -> Result<Reply> {
    let key = args.next()?;
    match args.remaining() {
        0 => Ok(pop_one(cx, key, end)?.into()),
        1 => Ok(pop_many(cx, key, end, pop_count(&mut args)?)?.unwrap_or(Reply::NilArray)),
        _ => Err(Error::arity(&args.name())),
    }
}

/// BLPOP key [key ...] timeout
pub fn blpop(cx: &mut Context, args: Args) -> Result<Reply> {
    blocking_pop(cx, args, End::Left)
}

/// BRPOP key [key ...] timeout
pub fn brpop(cx: &mut Context, args: Args) -> Result<Reply> {
    blocking_pop(cx, args, End::Right)
}

fn blocking_pop(cx: &mut Context, mut args: Args, end: End) -> Result<Reply> {
    let (keys, deadline) = (args.take(args.remaining() - 1)?, deadline_after_seconds(cx, args.next()?)?);
    for &key in keys {
        if let Some(element) = pop_one(cx, key, end)? {
            return Ok(Reply::array([key.into(), element]));
        }
    }
    Ok(cx.block(Wait::on::<List>(keys, deadline, args.all())))
}

/// LMPOP numkeys key [key ...] <LEFT|RIGHT> [COUNT count]
pub fn lmpop(cx: &mut Context, args: Args) -> Result<Reply> {
    Ok(pop_first_list(cx, &MultiPop::parse(args, end)?)?.unwrap_or(Reply::NilArray))
}

/// BLMPOP timeout numkeys key [key ...] <LEFT|RIGHT> [COUNT count]
pub fn blmpop(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (timeout, request) = (args.next()?, MultiPop::parse(args, end)?);
    let deadline = deadline_after_seconds(cx, timeout)?;
    let popped = pop_first_list(cx, &request)?;
    Ok(popped.unwrap_or_else(|| cx.block(Wait::on::<List>(request.keys, deadline, args.all()))))
}

fn pop_first_list(cx: &mut Context, request: &MultiPop<End>) -> Result<Option<Reply>> {
    for &key in request.keys {
        if let Some(elements) = pop_many(cx, key, request.end, request.count)? {
            return Ok(Some(Reply::Array(vec![key.into(), elements])));
        }
    }
    Ok(None)
}

/// LMOVE source destination <LEFT|RIGHT> <LEFT|RIGHT>
pub fn lmove(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(move_one(cx, args.take(2)?, end(&mut args)?, end(&mut args)?)?.into())
}

/// RPOPLPUSH source destination
pub fn rpoplpush(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(move_one(cx, args.rest(), End::Right, End::Left)?.into())
}

/// BLMOVE source destination <LEFT|RIGHT> <LEFT|RIGHT> timeout
pub fn blmove(cx: &mut Context, mut args: Args) -> Result<Reply> {
    blocking_move(cx, args.take(2)?, end(&mut args)?, end(&mut args)?, args)
}

/// BRPOPLPUSH source destination timeout
pub fn brpoplpush(cx: &mut Context, mut args: Args) -> Result<Reply> {
    blocking_move(cx, args.take(2)?, End::Right, End::Left, args)
}

fn blocking_move(cx: &mut Context, keys: Argv, from: End, to: End, mut args: Args) -> Result<Reply> {
    let deadline = deadline_after_seconds(cx, args.next()?)?;
    Ok(match move_one(cx, keys, from, to)? {
        None if cx.may_block() => cx.block(Wait::on::<List>(&keys[..1], deadline, args.all())),
        moved => moved.into(),
    })
}

fn move_one(cx: &mut Context, keys: Argv, from: End, to: End) -> Result<Option<Bytes>> {
    let (source, destination, mut thresholds) = (keys[0], keys[1], cx.thresholds());
    if source == destination {
        // A list that is rotated is shorter only for a moment, which must not make it a listpack.
        thresholds.list_max_listpack_size = 1;
    }
    if cx.get_for_write::<List>(source)?.is_none() {
        return Ok(None);
    }
    cx.get_for_write::<List>(destination)?;
    let Some(element) = cx.get_mut::<List>(source)?.and_then(|list| list.pop(from, &thresholds)) else {
        return Ok(None);
    };
    // The pop is reported last, so a list that is rotated is never seen empty and keeps its deadline.
    push(cx, destination, to, &[&element])?;
    cx.changed(source, popped_event(from));
    // INFO counts a move as one change, not two.
    cx.state.stats.changes -= 1;
    Ok(Some(element))
}

#[inline]
fn pop_one(cx: &mut Context, key: &[u8], end: End) -> Result<Option<Bytes>> {
    let thresholds = cx.thresholds();
    let element = cx.get_mut::<List>(key)?.and_then(|list| list.pop(end, &thresholds));
    if element.is_some() {
        cx.changed(key, popped_event(end));
    }
    Ok(element)
}

/// An array of up to `count` elements, if there is such a list.
fn pop_many(cx: &mut Context, key: &[u8], end: End, count: usize) -> Result<Option<Reply>> {
    let thresholds = cx.thresholds();
    let Some(list) = cx.get_mut::<List>(key)? else { return Ok(None) };
    let (count, len) = (count.min(list.len()), list.len());
    let range = if end == End::Left { 0..count } else { len - count..len };
    let mut elements = list.range(range.clone());
    if end == End::Right {
        elements.reverse();
    }
    if count > 0 {
        list.remove_range(range, &thresholds);
        cx.changed(key, popped_event(end));
        cx.count_changes(count - 1);
    }
    Ok(Some(Reply::Array(elements)))
}

#[inline]
fn popped_event(end: End) -> Event {
    Event::list(if end == End::Left { "lpop" } else { "rpop" })
}

fn end(args: &mut Args) -> Result<End> {
    match args.keyword().as_deref() {
        Some(b"LEFT") => Ok(End::Left),
        Some(b"RIGHT") => Ok(End::Right),
        _ => Err(Error::SYNTAX),
    }
}
