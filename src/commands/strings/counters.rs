//! Strings as numbers.

use super::expiry::{self, Expiry, Mode};
use super::{delete, has_passed};
use crate::engine::{Context, Event, Ttl};
use crate::protocol::number::{self, LongDouble};
use crate::protocol::{Args, Bytes, Error, Protocol, Reply, Result};

const INCRBY: Event = Event::string("incrby");
const INCRBYFLOAT: Event = Event::string("incrbyfloat");

/// INCR key
pub fn incr(cx: &mut Context, mut args: Args) -> Result<Reply> {
    add(cx, args.next()?, 1)
}

/// DECR key
pub fn decr(cx: &mut Context, mut args: Args) -> Result<Reply> {
    add(cx, args.next()?, -1)
}

/// INCRBY key increment
pub fn incrby(cx: &mut Context, mut args: Args) -> Result<Reply> {
    add(cx, args.next()?, args.int()?)
}

/// DECRBY key decrement
pub fn decrby(cx: &mut Context, mut args: Args) -> Result<Reply> {
    add(cx, args.next()?, args.int()?.checked_neg().ok_or(Error::fixed("ERR decrement would overflow"))?)
}

#[inline]
fn add(cx: &mut Context, key: &[u8], increment: i64) -> Result<Reply> {
    let mut sum = increment;
    if let Some(value) = cx.get_mut::<Bytes>(key)? {
        let Some(total) = number::int(value)?.checked_add(increment) else { return Err(Error::OVERFLOW) };
        (sum, *value) = (total, Bytes::from_int(total));
    } else {
        cx.set(key, Bytes::from_int(sum), Ttl::Keep);
    }
    cx.changed(key, INCRBY);
    Ok(sum.into())
}

/// INCRBYFLOAT key increment
pub fn incrbyfloat(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, increment) = (args.next()?, args.next()?);
    let sum = stored_float(cx, key)? + LongDouble::parse(increment).ok_or(Error::NOT_A_FLOAT)?;
    if !sum.is_finite() {
        return Err(Error::NOT_FINITE);
    }
    let text = sum.text();
    write(cx, key, text.clone(), INCRBYFLOAT)?;
    Ok(text.into())
}

fn stored_float(cx: &mut Context, key: &[u8]) -> Result<LongDouble> {
    let value = cx.get_for_write::<Bytes>(key)?;
    value.map_or(Some(LongDouble::ZERO), |value| LongDouble::parse(value)).ok_or(Error::NOT_A_FLOAT)
}

/// Changes the value in place, which unlike SET does not count as overwriting the key.
fn write(cx: &mut Context, key: &[u8], number: Bytes, event: Event) -> Result<()> {
    *cx.get_or_create(key)? = number;
    cx.changed(key, event);
    Ok(())
}

/// INCREX key [BYFLOAT float | BYINT integer] [SATURATE] [LBOUND bound] [UBOUND bound] [EX seconds | ...] [ENX]
pub fn increx(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let options = Increx::parse(args)?;
    match options.increment.unwrap_or(Increment::Int(1)) {
        Increment::Int(increment) => options.run(cx, key, increment),
        Increment::Float(increment) => options.run(cx, key, increment),
    }
}

#[derive(Clone, Copy)]
enum Increment {
    Int(i128),
    Float(LongDouble),
}

struct Increx<'a> {
    command: Args<'a>,
    increment: Option<Increment>,
    lower: Option<&'a [u8]>,
    upper: Option<&'a [u8]>,
    saturate: bool,
    expiry: Expiry<'a>,
    only_first_deadline: bool,
}

impl<'a> Increx<'a> {
    fn parse(mut args: Args<'a>) -> Result<Increx<'a>> {
        let (mut increment, mut lower, mut upper, mut expiry) = (None, None, None, Expiry::default());
        let (mut saturate, mut only_first_deadline) = (false, false);
        while let Some(option) = args.keyword() {
            match &*option {
                b"BYINT" if increment.is_none() => {
                    increment = Some(Increment::Int(i128::argument(args.next()?, "Increment")?));
                }
                b"BYFLOAT" if increment.is_none() => {
                    let float = LongDouble::argument(args.next()?, "Increment")?;
                    if !float.is_finite() {
                        return Err(Error::fixed("ERR BYFLOAT increment cannot be Infinity"));
                    }
                    increment = Some(Increment::Float(float));
                }
                b"LBOUND" if lower.is_none() => lower = Some(args.next()?),
                b"UBOUND" if upper.is_none() => upper = Some(args.next()?),
                b"SATURATE" if !saturate => saturate = true,
                b"ENX" if !only_first_deadline => only_first_deadline = true,
                option if expiry.mode == Mode::Unstated => expiry.read(option, &mut args, b"PERSIST")?,
                _ => return Err(Error::SYNTAX),
            }
            if only_first_deadline && expiry.mode == Mode::Persist {
                return Err(Error::SYNTAX);
            }
        }
        Ok(Increx { command: args, increment, lower, upper, saturate, expiry, only_first_deadline })
    }

    fn run<N: Counter>(&self, cx: &mut Context, key: &[u8], increment: N) -> Result<Reply> {
        let (least, most) = N::limits();
        let lower = self.lower.map_or(Ok(least), |word| N::argument(word, "LBOUND"))?;
        let upper = self.upper.map_or(Ok(most), |word| N::argument(word, "UBOUND"))?;
        if lower > upper {
            return Err(Error::fixed("ERR LBOUND can't be greater than UBOUND"));
        }
        if self.only_first_deadline && self.expiry.mode == Mode::Unstated {
            return Err(Error::fixed("ERR ENX flag requires an expiration"));
        }
        let mut ttl = self.expiry.resolve(cx, &self.command, Ttl::Keep)?;

        let (old, protocol) = (N::stored(cx, key)?, cx.protocol());
        let reply = |value: N, applied: N| Ok(Reply::array([value.reply(protocol), applied.reply(protocol)]));
        let sum = old + increment;
        let new = match (sum < lower || sum < least, sum > upper || sum > most) {
            (false, false) => sum,
            _ if !self.saturate => return reply(old, N::ZERO),
            (true, _) => lower,
            (_, true) => upper,
        };
        let applied = new - old;
        if applied < least || applied > most {
            return Err(N::TOO_FAR);
        }

        if self.only_first_deadline && cx.deadline(key).is_some() {
            ttl = Ttl::Keep;
        }
        if has_passed(cx, ttl) {
            delete(cx, key);
        } else {
            write(cx, key, new.text(), N::EVENT)?;
            if let Some(event) = expiry::apply(cx, key, ttl) {
                cx.notify(key, event);
            }
        }
        reply(new, applied)
    }
}

/// What INCREX counts in. Each type holds sums beyond its `limits`, so that none can overflow.
trait Counter: Copy + PartialOrd + std::ops::Add<Output = Self> + std::ops::Sub<Output = Self> {
    const ZERO: Self;
    const EVENT: Event;
    const TOO_FAR: Error;

    fn limits() -> (Self, Self);
    fn argument(word: &[u8], name: &str) -> Result<Self>;
    fn stored(cx: &mut Context, key: &[u8]) -> Result<Self>;
    fn text(self) -> Bytes;
    fn reply(self, protocol: Protocol) -> Reply;
}

impl Counter for i128 {
    const ZERO: i128 = 0;
    const EVENT: Event = INCRBY;
    const TOO_FAR: Error = Error::fixed("ERR applied increment would overflow");

    fn limits() -> (i128, i128) {
        (i64::MIN.into(), i64::MAX.into())
    }

    fn argument(word: &[u8], name: &str) -> Result<i128> {
        let number = number::parse_int(word).map(i128::from);
        number.ok_or_else(|| Error::new(format!("ERR {name} is not an integer or out of range")))
    }

    fn stored(cx: &mut Context, key: &[u8]) -> Result<i128> {
        Ok(cx.get_for_write::<Bytes>(key)?.map_or(Ok(0), |value| number::int(value))?.into())
    }

    fn text(self) -> Bytes {
        Bytes::from_int(self as i64)
    }

    fn reply(self, _: Protocol) -> Reply {
        Reply::Int(self as i64)
    }
}

impl Counter for LongDouble {
    const ZERO: LongDouble = LongDouble::ZERO;
    const EVENT: Event = INCRBYFLOAT;
    const TOO_FAR: Error = Error::fixed("ERR applied increment would be Infinity");

    fn limits() -> (LongDouble, LongDouble) {
        (-LongDouble::largest(), LongDouble::largest())
    }

    fn argument(word: &[u8], name: &str) -> Result<LongDouble> {
        LongDouble::parse(word).ok_or_else(|| Error::new(format!("ERR {name} is not a valid float")))
    }

    fn stored(cx: &mut Context, key: &[u8]) -> Result<LongDouble> {
        let value = stored_float(cx, key)?;
        if value.is_finite() { Ok(value) } else { Err(Error::fixed("ERR value cannot be Infinity")) }
    }

    /// Redis keeps even a whole result as text, which OBJECT ENCODING shows.
    fn text(self) -> Bytes {
        Bytes::text_only(&self.format())
    }

    fn reply(self, protocol: Protocol) -> Reply {
        match protocol {
            Protocol::Resp2 => self.format().into(),
            Protocol::Resp3 => number::parse_double_leniently(&self.format()).into(),
        }
    }
}
