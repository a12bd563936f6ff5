//! Setting, reading and removing the deadlines of hash fields.

use super::options::{self, Expiry, MILLISECOND, Origin, Request, SECOND};
use super::{Fields, HDEL, HSET, report, values};
use crate::engine::{Context, Event};
use crate::protocol::{Args, Reply, Result};
use crate::types::Hash;

// The answers about one field.
const NO_FIELD: i64 = -2;
const NO_DEADLINE: i64 = -1;
const CONDITION_UNMET: i64 = 0;
const DONE: i64 = 1;
const DELETED: i64 = 2;

/// A change to the deadlines of fields.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    Persist,
    Expire(i64),
    /// What comes of a deadline that is not in the future.
    Delete,
}

impl Change {
    fn to(deadline: i64, now: i64) -> Change {
        if deadline > now { Change::Expire(deadline) } else { Change::Delete }
    }

    /// Returns the answer about this field, which is positive if it changed.
    fn apply(self, hash: &mut Hash, field: &[u8]) -> i64 {
        let answer = match self {
            Change::Persist => hash.set_deadline(field, None).map(|old| old.map_or(NO_DEADLINE, |_| DONE)),
            Change::Expire(deadline) => hash.set_deadline(field, Some(deadline)).map(|_| DONE),
            Change::Delete => hash.remove(field).map(|_| DELETED),
        };
        answer.unwrap_or(NO_FIELD)
    }

    fn event(self) -> Event {
        match self {
            Change::Persist => Event::hash("hpersist"),
            Change::Expire(_) => Event::hash("hexpire"),
            Change::Delete => HDEL,
        }
    }
}

/// HEXPIRE key seconds [NX|XX|GT|LT] FIELDS numfields field [field ...]
pub fn hexpire(cx: &mut Context, args: Args) -> Result<Reply> {
    expire(cx, args, SECOND, Origin::Now)
}

/// HPEXPIRE key milliseconds [NX|XX|GT|LT] FIELDS numfields field [field ...]
pub fn hpexpire(cx: &mut Context, args: Args) -> Result<Reply> {
    expire(cx, args, MILLISECOND, Origin::Now)
}

/// HEXPIREAT key unix-time-seconds [NX|XX|GT|LT] FIELDS numfields field [field ...]
pub fn hexpireat(cx: &mut Context, args: Args) -> Result<Reply> {
    expire(cx, args, SECOND, Origin::Epoch)
}

/// HPEXPIREAT key unix-time-milliseconds [NX|XX|GT|LT] FIELDS numfields field [field ...]
pub fn hpexpireat(cx: &mut Context, args: Args) -> Result<Reply> {
    expire(cx, args, MILLISECOND, Origin::Epoch)
}

fn expire(cx: &mut Context, mut args: Args, unit: i64, origin: Origin) -> Result<Reply> {
    let (key, now, origin) = (args.next()?, cx.now(), origin.millis(cx));
    let hash = cx.get_mut::<Hash>(key)?;
    let deadline = options::deadline(&mut args, unit, origin)?;
    let (condition, fields) = options::conditional_fields(args)?;
    let Some(hash) = hash else { return Ok(Reply::array(fields.iter().map(|_| NO_FIELD))) };
    hash.allow_deadlines();
    let (change, mut changed) = (Change::to(deadline, now), Fields::new());
    let answers = Reply::array(fields.iter().map(|field| match hash.deadline(field) {
        None => NO_FIELD,
        Some(old) if !condition(old, deadline) => CONDITION_UNMET,
        Some(_) => {
            changed.push(field);
            change.apply(hash, field)
        }
    }));
    report(cx, key, change.event(), &changed);
    Ok(answers)
}

/// HPERSIST key FIELDS numfields field [field ...]
pub fn hpersist(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, mut changed) = (args.next()?, Fields::new());
    let (mut hash, fields) = (cx.get_mut::<Hash>(key)?, options::only_fields(args)?);
    let answers = Reply::array(fields.iter().map(|field| {
        let answer = hash.as_mut().map_or(NO_FIELD, |hash| Change::Persist.apply(hash, field));
        changed.extend((answer > 0).then_some(*field));
        answer
    }));
    report(cx, key, Change::Persist.event(), &changed);
    Ok(answers)
}

/// HTTL key FIELDS numfields field [field ...]
pub fn httl(cx: &mut Context, args: Args) -> Result<Reply> {
    read_deadlines(cx, args, SECOND, Origin::Now)
}

/// HPTTL key FIELDS numfields field [field ...]
pub fn hpttl(cx: &mut Context, args: Args) -> Result<Reply> {
    read_deadlines(cx, args, MILLISECOND, Origin::Now)
}

/// HEXPIRETIME key FIELDS numfields field [field ...]
pub fn hexpiretime(cx: &mut Context, args: Args) -> Result<Reply> {
    read_deadlines(cx, args, SECOND, Origin::Epoch)
}

/// HPEXPIRETIME key FIELDS numfields field [field ...]
pub fn hpexpiretime(cx: &mut Context, args: Args) -> Result<Reply> {
    read_deadlines(cx, args, MILLISECOND, Origin::Epoch)
}

fn read_deadlines(cx: &mut Context, mut args: Args, unit: i64, origin: Origin) -> Result<Reply> {
    let (now, origin) = (cx.now(), origin.millis(cx));
    let (hash, fields) = (cx.get::<Hash>(args.next()?)?, options::only_fields(args)?);
    Ok(Reply::array(fields.iter().map(|field| match hash.and_then(|hash| hash.deadline(field)) {
        Some(None) => NO_DEADLINE,
        // Unlike TTL, these commands round up.
        Some(Some(deadline)) if deadline >= now => (deadline - origin + unit - 1) / unit,
        _ => NO_FIELD,
    })))
}

/// HGETEX key [EX seconds|PX milliseconds|EXAT time|PXAT time|PERSIST] FIELDS numfields field [field ...]
pub fn hgetex(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, now) = (args.next()?, cx.now());
    let (hash, request) = (cx.get_mut::<Hash>(key)?, Request::parse(args, now, false)?);
    let (hash, change) = match (hash, request.expiry) {
        (Some(hash), Some(Expiry::At(deadline))) => (hash, Change::to(deadline, now)),
        (Some(hash), Some(Expiry::Clear)) => (hash, Change::Persist),
        (hash, _) => return Ok(values(hash.as_deref(), request.words)),
    };
    hash.allow_deadlines();
    let mut changed = Fields::new();
    let values = Reply::array(request.words.iter().map(|field| {
        let value = hash.get(field);
        changed.extend((change.apply(hash, field) > 0).then_some(*field));
        value
    }));
    report(cx, key, change.event(), &changed);
    Ok(values)
}

/// HSETEX key [FNX|FXX] [EX seconds|PX milliseconds|EXAT time|PXAT time|KEEPTTL] FIELDS numfields field value ...
pub fn hsetex(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, now, thresholds) = (args.next()?, cx.now(), cx.thresholds());
    let Request { expiry, must_exist, words } = Request::parse(args, now, true)?;
    let fields: Fields = words.iter().copied().step_by(2).collect();
    if let Some(must_exist) = must_exist {
        let hash = cx.get_for_write::<Hash>(key)?;
        if fields.iter().any(|field| hash.is_some_and(|hash| hash.contains(field)) != must_exist) {
            return Ok(0.into());
        }
    }
    let hash = cx.get_or_create::<Hash>(key)?;
    hash.make_room(fields.len(), &thresholds);
    let change = if let Some(Expiry::At(deadline)) = expiry { Some(Change::to(deadline, now)) } else { None };
    let write = if expiry.is_some() { Hash::update } else { Hash::insert };
    for [field, value] in words.as_chunks().0 {
        write(hash, field, value, &thresholds);
        if let Some(change) = change {
            hash.allow_deadlines();
            change.apply(hash, field);
        }
    }
    if change.is_some() {
        cx.notify_fields(key, HSET, fields.iter().copied());
    }
    report(cx, key, change.map_or(HSET, Change::event), &fields);
    Ok(1.into())
}
