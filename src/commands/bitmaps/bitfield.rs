//! Integers of any width up to 64 bits, at any offset in a string.

use std::ops::Range;

use smallvec::SmallVec;

use super::{SETBIT, checked_offset};
use crate::commands::strings::padded;
use crate::engine::Context;
use crate::protocol::{Args, Bytes, Error, Reply, Result, number};

#[derive(Clone, Copy)]
struct Field {
    signed: bool,
    width: u32,
    offset: u64,
}

#[derive(Clone, Copy)]
enum Overflow {
    Wrap,
    Saturate,
    Fail,
}

#[derive(Clone, Copy)]
enum Action {
    Get,
    Set(i64, Overflow),
    Increment(i64, Overflow),
}

type Steps = SmallVec<[(Field, Action); 4]>;

impl Field {
    /// encoding offset
    fn parse(cx: &Context, args: &mut Args) -> Result<Field> {
        let encoding = args.next()?.split(|&byte| byte == 0).next().and_then(<[u8]>::split_first);
        let (signed, width) = match encoding.map(|(kind, width)| (kind, number::parse_int(width))) {
            Some((b'i', Some(width @ 1..=64))) => (true, width),
            Some((b'u', Some(width @ 1..=63))) => (false, width),
            _ => {
                return Err(Error::fixed(
                    "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.",
                ));
            }
        };
        let offset = match args.next()? {
            [b'#', index @ ..] => number::parse_int(index).map(|index| index.wrapping_mul(width)),
            offset => number::parse_int(offset),
        };
        Ok(Field { signed, width: width as u32, offset: checked_offset(cx, offset)? })
    }

    fn bytes(self) -> Range<usize> {
        (self.offset / 8) as usize..(self.offset + u64::from(self.width)).div_ceil(8) as usize
    }

    /// The bytes that the field touches as one number, and how many bits of it follow the field.
    fn window(self, data: &[u8]) -> (i128, u32) {
        let window = self.bytes().fold(0, |window, at| window << 8 | i128::from(*data.get(at).unwrap_or(&0)));
        (window, (self.bytes().end as u64 * 8 - self.offset) as u32 - self.width)
    }

    fn mask(self) -> i128 {
        (1 << self.width) - 1
    }

    fn limits(self) -> (i128, i128) {
        let min = if self.signed { -1 << (self.width - 1) } else { 0 };
        (min, min + self.mask())
    }

    fn wrapped(self, value: i128) -> i64 {
        let (min, _) = self.limits();
        (((value - min) & self.mask()) + min) as i64
    }

    fn read(self, data: &[u8]) -> i64 {
        let (window, shift) = self.window(data);
        self.wrapped(window >> shift)
    }

    fn write(self, data: &mut [u8], value: i64) {
        let (window, shift) = self.window(data);
        let window = window & !(self.mask() << shift) | (i128::from(value) & self.mask()) << shift;
        data[self.bytes()].copy_from_slice(&window.to_be_bytes()[16 - self.bytes().len()..]);
    }

    /// The number that SET takes `value` for. Redis's 64-bit arithmetic turns some negative ones into
    /// huge positive ones, which shows when they saturate.
    fn as_set(self, value: i64) -> i128 {
        let headroom_overflows = self.width < 64 && (self.limits().1 as i64).checked_sub(value).is_none();
        if !self.signed || headroom_overflows { (value as u64).into() } else { value.into() }
    }

    fn fit(self, value: i128, overflow: Overflow) -> Option<i64> {
        let (min, max) = self.limits();
        match overflow {
            Overflow::Wrap => Some(self.wrapped(value)),
            Overflow::Saturate => Some(value.clamp(min, max) as i64),
            Overflow::Fail => (min..=max).contains(&value).then_some(value as i64),
        }
    }
}

fn parse(cx: &Context, mut args: Args) -> Result<Steps> {
    let (mut steps, mut overflow) = (Steps::new(), Overflow::Wrap);
    while let Some(word) = args.keyword() {
        match (&*word, args.remaining()) {
            (b"GET", 2..) => steps.push((Field::parse(cx, &mut args)?, Action::Get)),
            (b"SET", 3..) => steps.push((Field::parse(cx, &mut args)?, Action::Set(args.int()?, overflow))),
            (b"INCRBY", 3..) => {
                steps.push((Field::parse(cx, &mut args)?, Action::Increment(args.int()?, overflow)));
            }
            (b"OVERFLOW", 1..) => {
                overflow = match args.keyword().as_deref() {
                    Some(b"WRAP") => Overflow::Wrap,
                    Some(b"SAT") => Overflow::Saturate,
                    Some(b"FAIL") => Overflow::Fail,
                    _ => return Err(Error::fixed("ERR Invalid OVERFLOW type specified")),
                }
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    Ok(steps)
}

/// How long the string must be for these steps' writes, if there are any.
fn written_length(steps: &Steps) -> Option<usize> {
    steps.iter().filter(|step| !matches!(step.1, Action::Get)).map(|(field, _)| field.bytes().end).max()
}

fn read_all(cx: &mut Context, key: &[u8], steps: &Steps) -> Result<Reply> {
    let data = cx.get::<Bytes>(key)?.map_or(&[][..], |data| data);
    Ok(Reply::array(steps.iter().map(|(field, _)| field.read(data))))
}

/// BITFIELD_RO key [GET encoding offset ...]
pub fn bitfield_ro(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, steps) = (args.next()?, parse(cx, args)?);
    match written_length(&steps) {
        Some(_) => Err(Error::fixed("ERR BITFIELD_RO only supports the GET subcommand")),
        None => read_all(cx, key, &steps),
    }
}

/// BITFIELD key [GET encoding offset | OVERFLOW policy | SET encoding offset value | INCRBY ...] ...
pub fn bitfield(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, steps) = (args.next()?, parse(cx, args)?);
    let Some(length) = written_length(&steps) else { return read_all(cx, key, &steps) };
    let ((data, grew), mut changes) = (padded(cx, key, length)?, 0);
    let replies = Reply::array(steps.iter().map(|&(field, action)| {
        let old = field.read(data);
        let new = match action {
            Action::Get => return Some(old),
            Action::Set(value, overflow) => field.fit(field.as_set(value), overflow)?,
            Action::Increment(by, overflow) => field.fit(i128::from(old) + i128::from(by), overflow)?,
        };
        field.write(data, new);
        changes += usize::from(grew || new != old);
        Some(if matches!(action, Action::Set(..)) { old } else { new })
    }));
    if changes > 0 {
        cx.count_changes(changes - 1);
        cx.changed(key, SETBIT);
    } else if grew {
        // Redis makes room even if every write then fails, and tells no one.
        cx.changed_unwatched(key);
    }
    Ok(replies)
}
