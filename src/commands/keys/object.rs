//! OBJECT, which looks at a key without counting as a use of it.

use crate::engine::Context;
use crate::protocol::{Args, Error, Reply, Result};

/// Counts a hit or a miss, but unlike other reads sends no keymiss event.
fn inspect(cx: &mut Context, key: &[u8]) -> Option<usize> {
    let slot = cx.find(key);
    let stats = &mut cx.state.stats;
    *if slot.is_some() { &mut stats.keyspace_hits } else { &mut stats.keyspace_misses } += 1;
    slot
}

/// OBJECT ENCODING key
pub fn object_encoding(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let value = inspect(cx, key).map(|slot| cx.keyspace().value(slot).stored());
    let encoding = value.map(|value| match value.encoding() {
        // Redis embeds a string only if it fits in one cache line with its key.
        "embstr" if key.len() + value.length() > 41 => "raw",
        encoding => encoding,
    });
    Ok(encoding.into())
}

/// OBJECT REFCOUNT key
pub fn object_refcount(cx: &mut Context, mut args: Args) -> Result<Reply> {
    // Redis 8.8 shares no value between keys.
    Ok(inspect(cx, args.next()?).map(|_| 1).into())
}

/// OBJECT IDLETIME key
pub fn object_idletime(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let Some(slot) = inspect(cx, args.next()?) else { return Ok(Reply::Nil) };
    if cx.state.config.maxmemory_policy.counts_frequency() {
        return Err(not_tracked("selected, idle time"));
    }
    Ok(cx.idle_seconds(slot).into())
}

/// OBJECT FREQ key
pub fn object_freq(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let Some(slot) = inspect(cx, args.next()?) else { return Ok(Reply::Nil) };
    if !cx.state.config.maxmemory_policy.counts_frequency() {
        return Err(not_tracked("not selected, access frequency"));
    }
    Ok(Reply::Int(cx.frequency(slot).into()))
}

fn not_tracked(what: &str) -> Error {
    Error::new(format!(
        "ERR An LFU maxmemory policy is {what} not tracked. Please note that when switching between policies \
         at runtime LRU and LFU data will take some time to adjust."
    ))
}
