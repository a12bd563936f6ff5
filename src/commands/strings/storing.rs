//! SET and the commands that are special cases of it.

use super::conditions::{Comparison, Condition};
use super::expiry::{Expiry, Mode};
use super::{delete, has_passed};
use crate::engine::{Context, Event, Ttl};
use crate::protocol::{Args, Argv, Bytes, Error, Reply, Result};

const SET: Event = Event::string("set");

#[inline(always)]
fn store(cx: &mut Context, key: &[u8], value: &[u8], ttl: Ttl) {
    if has_passed(cx, ttl) {
        delete(cx, key);
        return;
    }
    cx.set(key, value, ttl);
    cx.changed(key, SET);
    if let Ttl::At(_) = ttl {
        cx.notify(key, Event::EXPIRE);
    }
}

/// SET key value [NX | XX | IFEQ value | ...] [GET] [EX seconds | ... | KEEPTTL]
pub fn set(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, value) = (args.next()?, args.next()?);
    if args.remaining() > 0 {
        return set_with_options(cx, key, value, args);
    }
    store(cx, key, value, Ttl::Clear);
    Ok(Reply::OK)
}

#[inline(never)]
fn set_with_options(cx: &mut Context, key: &[u8], value: &[u8], mut args: Args) -> Result<Reply> {
    let (mut condition, mut expiry, mut get) = (Condition::ALWAYS, Expiry::default(), false);
    while let Some(option) = args.keyword() {
        match &*option {
            b"NX" => condition.require_existence(false)?,
            b"XX" => condition.require_existence(true)?,
            b"GET" => get = true,
            option => match Comparison::named(option) {
                Some(comparison) => condition.require(comparison, args.next()?)?,
                None => expiry.read(option, &mut args, b"KEEPTTL")?,
            },
        }
    }
    let ttl = expiry.resolve(cx, &args, Ttl::Clear)?;
    let old = if get { cx.get::<Bytes>(key)?.cloned() } else { None };
    let holds = condition.holds(cx, key)?;
    if holds {
        store(cx, key, value, ttl);
    }
    Ok(if holds && !get { Reply::OK } else { old.into() })
}

/// SETNX key value
pub fn setnx(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(store_all(cx, args.rest(), Condition::ABSENT, Ttl::Clear)?.into())
}

/// SETEX key seconds value
pub fn setex(cx: &mut Context, args: Args) -> Result<Reply> {
    set_expiring(cx, args, Mode::Ex)
}

/// PSETEX key milliseconds value
pub fn psetex(cx: &mut Context, args: Args) -> Result<Reply> {
    set_expiring(cx, args, Mode::Px)
}

fn set_expiring(cx: &mut Context, mut args: Args, mode: Mode) -> Result<Reply> {
    let (key, time, value) = (args.next()?, args.next()?, args.next()?);
    let ttl = Expiry { mode, time }.resolve(cx, &args, Ttl::Clear)?;
    store(cx, key, value, ttl);
    Ok(Reply::OK)
}

/// GETSET key value
pub fn getset(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, value) = (args.next()?, args.next()?);
    let old = cx.get::<Bytes>(key)?.into();
    store(cx, key, value, Ttl::Clear);
    Ok(old)
}

/// MSET key value [key value ...]
pub fn mset(cx: &mut Context, args: Args) -> Result<Reply> {
    store_all(cx, pairs(args)?, Condition::ALWAYS, Ttl::Clear).map(|_| Reply::OK)
}

/// MSETNX key value [key value ...]
pub fn msetnx(cx: &mut Context, args: Args) -> Result<Reply> {
    Ok(store_all(cx, pairs(args)?, Condition::ABSENT, Ttl::Clear)?.into())
}

/// MSETEX numkeys key value [key value ...] [NX | XX] [EX seconds | ... | KEEPTTL]
pub fn msetex(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let count = args.int_or(1..=i32::MAX.into(), "ERR invalid numkeys value")? as usize;
    let pairs = args.take(2 * count).map_err(|_| Error::fixed("ERR wrong number of key-value pairs"))?;
    let (mut condition, mut expiry) = (Condition::ALWAYS, Expiry::default());
    while let Some(option) = args.keyword() {
        match &*option {
            b"NX" => condition.require_existence(false)?,
            b"XX" => condition.require_existence(true)?,
            option => expiry.read(option, &mut args, b"KEEPTTL")?,
        }
    }
    let ttl = expiry.resolve(cx, &args, Ttl::Clear)?;
    Ok(store_all(cx, pairs, condition, ttl)?.into())
}

fn pairs(mut args: Args<'_>) -> Result<Argv<'_>> {
    if args.remaining().is_multiple_of(2) { Ok(args.rest()) } else { Err(Error::arity(&args.name())) }
}

/// Stores every pair if `condition` holds for every key. Unlike SET, it stores a deadline that has
/// passed, and announces the deadline first.
fn store_all(cx: &mut Context, pairs: Argv, condition: Condition, ttl: Ttl) -> Result<bool> {
    let (pairs, _) = pairs.as_chunks();
    for [key, _] in pairs {
        if !condition.holds(cx, key)? {
            return Ok(false);
        }
    }
    for &[key, value] in pairs {
        cx.set(key, Bytes::from(value), ttl);
        if let Ttl::At(_) = ttl {
            cx.notify(key, Event::EXPIRE);
        }
        cx.changed(key, SET);
    }
    Ok(true)
}
