//! OBJECT, which looks at a key without counting as a use of it.

use crate::engine::Context;
use crate::protocol::{Args, Reply, Result};

/// OBJECT ENCODING key
pub fn object_encoding(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let slot = cx.inspect(args.next()?);
    Ok(slot.map(|slot| cx.keyspace().entry(slot).value.stored().encoding()).into())
}

/// OBJECT REFCOUNT key
pub fn object_refcount(cx: &mut Context, mut args: Args) -> Result<Reply> {
    // Redis 8.8 shares no value between keys.
    Ok(cx.inspect(args.next()?).map(|_| 1).into())
}

/// OBJECT IDLETIME key
pub fn object_idletime(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let Some(slot) = cx.inspect(args.next()?) else { return Ok(Reply::Nil) };
    Ok(((cx.rough_now() / 1000) as u32).saturating_sub(cx.keyspace().entry(slot).usage).into())
}
