//! Strings as rows of bits. Bit 0 is the highest bit of the first byte.

mod bitfield;
mod bitop;
pub(super) mod rows;

use std::ops::Range;

pub use bitfield::{bitfield, bitfield_ro};
pub use bitop::bitop;

use super::strings::{clamped_range, counts_backwards, padded};
use crate::engine::{Context, Event};
use crate::protocol::{Args, Bytes, Error, Reply, Result, number};

const SETBIT: Event = Event::string("setbit");

/// An offset that lies within the longest string allowed.
fn checked_offset(cx: &Context, offset: Option<i64>) -> Result<u64> {
    match offset {
        Some(offset @ 0..) if offset / 8 < cx.state.config.longest_string() => Ok(offset as u64),
        _ => Err(Error::fixed("ERR bit offset is not an integer or out of range")),
    }
}

/// The byte that holds a bit, and the bit's mask in it.
fn locate(offset: u64) -> (usize, u8) {
    ((offset / 8) as usize, 0x80 >> (offset % 8))
}

/// GETBIT key offset
pub fn getbit(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, (at, mask)) = (args.next()?, locate(checked_offset(cx, number::parse_int(args.next()?))?));
    Ok(cx.get::<Bytes>(key)?.and_then(|data| data.get(at)).is_some_and(|byte| byte & mask != 0).into())
}

/// SETBIT key offset value
pub fn setbit(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, (at, mask)) = (args.next()?, locate(checked_offset(cx, number::parse_int(args.next()?))?));
    let new = args.int_or(0..=1, "ERR bit is not an integer or out of range")? == 1;
    let (data, grew) = padded(cx, key, at + 1)?;
    let old = data[at] & mask != 0;
    if old != new {
        data[at] ^= mask;
    }
    if old != new || grew {
        cx.changed(key, SETBIT);
    }
    Ok(old.into())
}

/// An optional BYTE or BIT that ends the command, as the number of bits that a position stands for.
fn unit(mut args: Args) -> Result<u64> {
    match args.keyword().as_deref() {
        None | Some(b"BYTE") => Ok(8),
        Some(b"BIT") => Ok(1),
        Some(_) => Err(Error::SYNTAX),
    }
}

fn bit_range(data: &[u8], start: i64, end: i64, unit: u64) -> Range<u64> {
    let range = clamped_range(start, end, data.len() as u64 * 8 / unit);
    range.start * unit..range.end * unit
}

/// BITCOUNT key [start end [BYTE | BIT]]
pub fn bitcount(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let (start, end, unit) = match args.remaining() {
        0 => (0, -1, 8),
        2 | 3 => (args.int()?, args.int()?, unit(args)?),
        _ => return Err(Error::SYNTAX),
    };
    let data = cx.get::<Bytes>(key)?.filter(|_| !counts_backwards(start, end));
    Ok(data.map_or(0, |data| count_ones(data, bit_range(data, start, end, unit))).into())
}

fn count_ones(data: &[u8], bits: Range<u64>) -> u64 {
    let ones_before = |offset: u64| match locate(offset) {
        (_, 0x80) => 0,
        (at, mask) => u64::from((data[at] & !(mask * 2 - 1)).count_ones()),
    };
    let (words, bytes) = data[locate(bits.start).0..locate(bits.end).0].as_chunks();
    let words = words.iter().map(|word| u64::from(u64::from_ne_bytes(*word).count_ones())).sum::<u64>();
    let bytes = bytes.iter().map(|byte| u64::from(byte.count_ones())).sum::<u64>();
    words + bytes + ones_before(bits.end) - ones_before(bits.start)
}

/// BITPOS key bit [start [end [BYTE | BIT]]]
pub fn bitpos(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, wanted) = match (args.next()?, args.int()?) {
        (key, bit @ (0 | 1)) => (key, bit == 1),
        _ => return Err(Error::fixed("ERR The bit argument must be 1 or 0.")),
    };
    if args.remaining() > 3 {
        return Err(Error::SYNTAX);
    }
    let start = args.optional().map_or(Ok(0), number::int)?;
    let (end, unit) = (args.optional(), unit(args)?);
    let end = end.map(number::int).transpose()?;
    let Some(data) = cx.get::<Bytes>(key)? else { return Ok(Reply::Int(if wanted { -1 } else { 0 })) };
    let bits = bit_range(data, start, end.unwrap_or(-1), unit);
    // With no end given, the string counts as followed by zeros.
    let beyond = (!wanted && end.is_none() && !bits.is_empty()).then_some(bits.end);
    Ok(find_bit(data, bits, wanted).or(beyond).map_or(Reply::Int(-1), Reply::from))
}

fn find_bit(data: &[u8], bits: Range<u64>, wanted: bool) -> Option<u64> {
    let is_wanted = |offset: &u64| (data[locate(*offset).0] & locate(*offset).1 != 0) == wanted;
    let aligned = bits.start.next_multiple_of(8).min(bits.end);
    (bits.start..aligned).find(is_wanted).or_else(|| {
        let unwanted = if wanted { [0; 16] } else { [0xff; 16] };
        let (blocks, _) = data[locate(aligned).0..locate(bits.end).0].as_chunks();
        let skipped = blocks.iter().take_while(|&&block| block == unwanted).count();
        (aligned + 128 * skipped as u64..bits.end).find(is_wanted)
    })
}
