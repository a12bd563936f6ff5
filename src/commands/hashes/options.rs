//! The arguments of the commands that have a FIELDS block.

use crate::commands::shared::invalid_expire_time;
use crate::engine::Context;
use crate::protocol::{Args, Argv, Error, Keyword, Result};

/// The latest deadline that a field can have.
const MAX_DEADLINE: i64 = (1 << 46) - 1;
pub const SECOND: i64 = 1000;
pub const MILLISECOND: i64 = 1;

/// What a time is counted from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Now,
    Epoch,
}

impl Origin {
    pub fn millis(self, cx: &mut Context) -> i64 {
        if self == Origin::Now { cx.now() } else { 0 }
    }
}

/// Reads a time in `unit` milliseconds as a deadline.
pub fn deadline(args: &mut Args, unit: i64, origin: i64) -> Result<i64> {
    let time = args.int()?;
    if time < 0 {
        return Err(Error::fixed("ERR invalid expire time, must be >= 0"));
    }
    let deadline = time.saturating_mul(unit).saturating_add(origin);
    if deadline > MAX_DEADLINE {
        return Err(invalid_expire_time(args));
    }
    Ok(deadline)
}

/// FIELDS numfields field [field ...], and nothing else.
pub fn only_fields<'a>(mut args: Args<'a>) -> Result<Argv<'a>> {
    if !args.eat("FIELDS") {
        return Err(Error::fixed("ERR Mandatory argument FIELDS is missing or not at the right position"));
    }
    if args.int_or(1..=i64::MAX, "ERR Number of fields must be a positive integer")?
        != args.remaining() as i64
    {
        return Err(Error::fixed("ERR The `numfields` parameter must match the number of arguments"));
    }
    Ok(args.rest())
}

/// Reads one FIELDS block with `block`, and the options on either side of it with `option`.
fn fields_among_options<'a>(
    mut args: Args<'a>,
    block: impl Fn(&mut Args<'a>) -> Result<Argv<'a>>,
    mut option: impl FnMut(&Keyword, &mut Args) -> Result<bool>,
) -> Result<Argv<'a>> {
    let mut fields = None;
    while let Some(keyword) = args.keyword() {
        match &*keyword {
            b"FIELDS" if fields.is_some() => {
                return Err(Error::fixed("ERR FIELDS keyword specified multiple times"));
            }
            b"FIELDS" => fields = Some(block(&mut args)?),
            _ if option(&keyword, &mut args)? => {}
            _ => return Err(Error::quoting("ERR unknown argument: ", keyword.as_typed, "")),
        }
    }
    fields.ok_or(Error::fixed("ERR missing FIELDS argument"))
}

/// numfields, and then `words` arguments for each field.
fn counted<'a>(args: &mut Args<'a>, words: usize, bad_count: &'static str) -> Result<Argv<'a>> {
    let count = args.int_or(1..=i32::MAX.into(), bad_count)?;
    args.take(count as usize * words).map_err(|_| Error::ARITY)
}

/// Whether a field that has a deadline or none (the first argument) may be given another.
pub type Condition = fn(Option<i64>, i64) -> bool;

/// [NX|XX|GT|LT] FIELDS numfields field [field ...]
pub fn conditional_fields<'a>(args: Args<'a>) -> Result<(Condition, Argv<'a>)> {
    const CONDITIONS: [(&[u8], Condition); 4] = [
        (b"NX", |old, _| old.is_none()),
        (b"XX", |old, _| old.is_some()),
        (b"GT", |old, new| old.is_some_and(|old| new > old)),
        (b"LT", |old, new| old.is_none_or(|old| new < old)),
    ];
    let block = |args: &mut Args<'a>| match args.remaining() {
        ..2 => Err(Error::fixed("ERR FIELDS requires at least numfields and one field argument")),
        _ => counted(args, 1, "ERR Parameter `numFields` should be greater than 0"),
    };
    let (mut chosen, mut several) = (None, false);
    let fields = fields_among_options(args, block, |keyword, _| {
        let Some(found) = CONDITIONS.iter().position(|(name, _)| *name == &**keyword) else {
            return Ok(false);
        };
        several |= chosen.replace(found).is_some_and(|earlier| earlier != found);
        Ok(true)
    })?;
    if several {
        return Err(Error::fixed("ERR Multiple condition flags specified"));
    }
    Ok((chosen.map_or(|_, _| true, |chosen| CONDITIONS[chosen].1), fields))
}

/// What HGETEX or HSETEX is told to do with the deadlines of its fields.
#[derive(Clone, Copy, PartialEq)]
pub enum Expiry {
    Keep,
    Clear,
    At(i64),
}

/// The arguments of HGETEX or HSETEX.
pub struct Request<'a> {
    pub expiry: Option<Expiry>,
    /// Whether all of the fields must exist (FXX), or none of them (FNX).
    pub must_exist: Option<bool>,
    /// The fields; for HSETEX, each with its value after it.
    pub words: Argv<'a>,
}

impl<'a> Request<'a> {
    pub fn parse(args: Args<'a>, now: i64, with_values: bool) -> Result<Request<'a>> {
        let (mut expiry, mut must_exist) = (None, None);
        let (own_name, own_expiry) =
            if with_values { ("KEEPTTL", Expiry::Keep) } else { ("PERSIST", Expiry::Clear) };
        let block = |args: &mut Args<'a>| match args.remaining() {
            0 => Err(Error::arity(&args.name())),
            _ => counted(args, 1 + usize::from(with_values), "ERR invalid number of fields"),
        };
        let words = fields_among_options(args, block, |keyword, args| {
            let time = match &**keyword {
                b"EX" => Some((SECOND, now)),
                b"PX" => Some((MILLISECOND, now)),
                b"EXAT" => Some((SECOND, 0)),
                b"PXAT" => Some((MILLISECOND, 0)),
                name if name == own_name.as_bytes() => None,
                name @ (b"FNX" | b"FXX") if with_values => {
                    return match must_exist.replace(name == b"FXX") {
                        Some(_) => Err(Error::fixed("ERR Only one of FXX or FNX arguments can be specified")),
                        None => Ok(true),
                    };
                }
                _ => return Ok(false),
            };
            if expiry.is_some() {
                let names = format!("EX, PX, EXAT, PXAT or {own_name}");
                return Err(Error::new(format!("ERR Only one of {names} arguments can be specified")));
            }
            expiry = Some(match time {
                None => own_expiry,
                Some(_) if args.remaining() == 0 => return Err(Error::fixed("ERR missing expire time")),
                Some((unit, origin)) => Expiry::At(deadline(args, unit, origin)?),
            });
            Ok(true)
        })?;
        Ok(Request { expiry, must_exist, words })
    }
}
