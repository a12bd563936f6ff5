//! RENAME, MOVE and COPY.

use std::mem::discriminant;

use crate::commands::shared::{DB_NUMBERS, DB_OUT_OF_RANGE, db_index};
use crate::dispatch::cluster_rules;
use crate::engine::{Context, Event, Ttl, Version};
use crate::protocol::{Args, Error, Reply, Result};
use crate::types::Value;

const SAME_KEY: Error = Error::fixed("ERR source and destination objects are the same");

fn ttl_of(cx: &Context, key: &[u8]) -> Ttl {
    cx.deadline(key).map_or(Ttl::Clear, Ttl::At)
}

/// Stores `value` as a new key. Returns whether the type changed, if it replaced something.
fn put(cx: &mut Context, key: &[u8], value: Value, ttl: Ttl) -> Option<bool> {
    let type_changed = cx.remove(key).map(|old| discriminant(&old) != discriminant(&value));
    cx.set(key, value, ttl);
    type_changed
}

/// RENAME key newkey
pub fn rename(cx: &mut Context, args: Args) -> Result<Reply> {
    rename_key(cx, args, true).map(|_| Reply::OK)
}

/// RENAMENX key newkey
pub fn renamenx(cx: &mut Context, args: Args) -> Result<Reply> {
    rename_key(cx, args, false).map(Reply::from)
}

fn rename_key(cx: &mut Context, mut args: Args, replace: bool) -> Result<bool> {
    let (from, to) = (args.next()?, args.next()?);
    let value = cx.value_for_write(from).ok_or(Error::NO_SUCH_KEY)?.clone();
    if from == to || (!replace && cx.value_for_write(to).is_some()) {
        return Ok(false);
    }
    let ttl = ttl_of(cx, from);
    cx.remove(from);
    let replaced = put(cx, to, value, ttl);
    cx.changed(from, Event::generic("rename_from"));
    cx.changed(to, Event::generic("rename_to"));
    replaced.inspect(|&type_changed| cx.notify_overwritten(to, type_changed));
    Ok(true)
}

/// MOVE key db
pub fn move_key(cx: &mut Context, mut args: Args) -> Result<Reply> {
    cluster_rules::refuse(cx, "MOVE")?;
    let (key, db) = (args.next()?, db_index(cx, args.int_in(DB_NUMBERS)?)?);
    if db == cx.db {
        return Err(SAME_KEY);
    }
    let Some(value) = cx.value_for_write(key).cloned() else { return Ok(false.into()) };
    let ttl = ttl_of(cx, key);
    if cx.in_db(db, |cx| cx.value_for_write(key).is_some()) {
        return Ok(false.into());
    }
    cx.in_db(db, |cx| cx.set(key, value, ttl));
    cx.remove(key);
    cx.changed(key, Event::generic("move_from"));
    cx.in_db(db, |cx| cx.changed(key, Event::generic("move_to")));
    Ok(true.into())
}

/// COPY source destination [DB destination-db] [REPLACE]
pub fn copy(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (from, to, mut db, mut replace) = (args.next()?, args.next()?, cx.db, false);
    while let Some(option) = args.keyword() {
        match &*option {
            b"REPLACE" => replace = true,
            b"DB" => {
                db = db_index(cx, args.int_in(DB_NUMBERS)?)?;
                // From 7.2 on, a node of a cluster has only one database.
                if db != 0 && cx.state.options.cluster_rules && cx.state.options.version.has(Version(7, 2, 0))
                {
                    return Err(DB_OUT_OF_RANGE);
                }
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    if db != 0 {
        cluster_rules::refuse(cx, "Copying to another database")?;
    }
    if db == cx.db && from == to {
        return Err(SAME_KEY);
    }
    let Some(value) = cx.value(from).cloned() else { return Ok(false.into()) };
    let ttl = ttl_of(cx, from);
    cx.in_db(db, |cx| {
        if !replace && cx.value_for_write(to).is_some() {
            return Ok(false.into());
        }
        if !value.stored().copies() {
            return Err(Error::fixed("ERR not supported for this module key"));
        }
        let replaced = put(cx, to, value, ttl);
        cx.changed(to, Event::generic("copy_to"));
        replaced.inspect(|&type_changed| cx.notify_overwritten(to, type_changed));
        Ok(true.into())
    })
}
