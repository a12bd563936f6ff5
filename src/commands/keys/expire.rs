//! Setting and reading the deadlines of keys.

use crate::commands::shared::invalid_expire_time;
use crate::engine::{Context, Event};
use crate::protocol::{Args, Error, Reply, Result, number};

const SECONDS: i64 = 1000;
const MILLISECONDS: i64 = 1;

#[derive(PartialEq)]
enum From {
    Now,
    Epoch,
}

macro_rules! in_each_unit {
    ($($handler:ident: $action:ident($unit:ident, $from:ident);)*) => {$(
        pub fn $handler(cx: &mut Context, args: Args) -> Result<Reply> {
            $action(cx, args, $unit, From::$from)
        }
    )*};
}

in_each_unit! {
    expire: set_deadline(SECONDS, Now);
    pexpire: set_deadline(MILLISECONDS, Now);
    expireat: set_deadline(SECONDS, Epoch);
    pexpireat: set_deadline(MILLISECONDS, Epoch);
    ttl: get_deadline(SECONDS, Now);
    pttl: get_deadline(MILLISECONDS, Now);
    expiretime: get_deadline(SECONDS, Epoch);
    pexpiretime: get_deadline(MILLISECONDS, Epoch);
}

#[derive(Default)]
struct Conditions {
    has_none: bool,
    has_one: bool,
    later: bool,
    sooner: bool,
}

impl Conditions {
    fn parse(mut args: Args) -> Result<Conditions> {
        let mut only_if = Conditions::default();
        while let Some(option) = args.keyword() {
            match &*option {
                b"NX" => only_if.has_none = true,
                b"XX" => only_if.has_one = true,
                b"GT" => only_if.later = true,
                b"LT" => only_if.sooner = true,
                _ => return Err(Error::quoting("ERR Unsupported option ", option.as_typed, "")),
            }
        }
        if only_if.has_none && (only_if.has_one || only_if.later || only_if.sooner) {
            return Err(Error::fixed("ERR NX and XX, GT or LT options at the same time are not compatible"));
        }
        if only_if.later && only_if.sooner {
            return Err(Error::fixed("ERR GT and LT options at the same time are not compatible"));
        }
        Ok(only_if)
    }

    /// A key without a deadline lives for ever: no deadline is later, and every one is sooner.
    fn allow(&self, old: Option<i64>, new: i64) -> bool {
        match old {
            None => !self.has_one && !self.later,
            Some(old) => !self.has_none && (!self.later || new > old) && (!self.sooner || new < old),
        }
    }
}

/// EXPIRE key seconds [NX | XX | GT | LT]
#[inline]
fn set_deadline(cx: &mut Context, mut args: Args, unit: i64, from: From) -> Result<Reply> {
    let (key, time, only_if) = (args.next()?, args.next()?, Conditions::parse(args)?);
    let base = if from == From::Now { cx.now() } else { 0 };
    let deadline = number::int(time)?.checked_mul(unit).and_then(|time| time.checked_add(base));
    let deadline = deadline.ok_or_else(|| invalid_expire_time(&args))?;
    if cx.value_for_write(key).is_none() || !only_if.allow(cx.deadline(key), deadline) {
        return Ok(false.into());
    }
    if deadline <= cx.now() {
        cx.remove(key);
        cx.changed(key, Event::DEL);
    } else {
        cx.set_deadline(key, Some(deadline));
        cx.changed(key, Event::EXPIRE);
    }
    Ok(true.into())
}

/// TTL key
#[inline]
fn get_deadline(cx: &mut Context, mut args: Args, unit: i64, from: From) -> Result<Reply> {
    let Some(slot) = cx.inspect(args.next()?) else { return Ok(Reply::Int(-2)) };
    let Some(deadline) = cx.keyspace().deadline(slot) else { return Ok(Reply::Int(-1)) };
    let time = if from == From::Now { deadline - cx.now() } else { deadline };
    Ok(Reply::Int(((time.max(0) as u64 + unit as u64 / 2) / unit as u64) as i64))
}

/// PERSIST key
pub fn persist(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let had_deadline = cx.value_for_write(key).is_some() && cx.deadline(key).is_some();
    if had_deadline {
        cx.set_deadline(key, None);
        cx.changed(key, Event::generic("persist"));
    }
    Ok(had_deadline.into())
}
