//! Combining strings bit by bit. A shorter or missing one counts as filled out with zeros.

use crate::commands::strings::delete;
use crate::engine::{Context, Event, Ttl};
use crate::protocol::{Args, Bytes, Error, Reply, Result, text};

/// Combines the first source with the others into a result of the given length.
type Operation = fn(&[u8], &[&[u8]], usize) -> Vec<u8>;

/// BITOP AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE destination key [key ...]
pub fn bitop(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (name, destination, keys) = (args.keyword().ok_or(Error::SYNTAX)?, args.next()?, args.rest());
    let operation: Operation = match &*name {
        b"AND" => |first, others, length| fold(first, others, length, |a, b| a & b),
        b"OR" => any,
        b"XOR" => |first, others, length| fold(first, others, length, |a, b| a ^ b),
        b"NOT" if keys.len() > 1 => {
            return Err(Error::fixed("ERR BITOP NOT must be called with a single source key."));
        }
        b"NOT" => |first, _, _| first.iter().map(|byte| !byte).collect(),
        b"DIFF" | b"DIFF1" | b"ANDOR" if keys.len() == 1 => {
            let name = text(&name);
            return Err(Error::new(format!(
                "ERR BITOP {name} must be called with at least two source keys."
            )));
        }
        b"DIFF" => |first, others, length| fold(first, others, length, |a, b| a & !b),
        b"DIFF1" => |first, others, length| fold(first, &[&any(&[], others, length)], length, |a, b| !a & b),
        b"ANDOR" => |first, others, length| fold(first, &[&any(&[], others, length)], length, |a, b| a & b),
        b"ONE" => exactly_one,
        _ => return Err(Error::SYNTAX),
    };
    let sources = cx.get_all::<Bytes>(keys)?;
    let sources = Vec::from_iter(sources.into_iter().map(|source| source.map_or(&[][..], |data| data)));
    let length = sources.iter().map(|source| source.len()).max().unwrap_or(0);
    if length == 0 {
        delete(cx, destination);
    } else {
        let mut result = Bytes::EMPTY;
        *result.make_mut() = operation(sources[0], &sources[1..], length);
        cx.set(destination, result, Ttl::Clear);
        cx.changed(destination, Event::string("set"));
    }
    Ok(length.into())
}

#[inline]
fn fold(first: &[u8], others: &[&[u8]], length: usize, combine: impl Fn(u8, u8) -> u8) -> Vec<u8> {
    let mut result = vec![0; length];
    result[..first.len()].copy_from_slice(first);
    for other in others {
        let (covered, beyond) = result.split_at_mut(other.len());
        covered.iter_mut().zip(*other).for_each(|(byte, other)| *byte = combine(*byte, *other));
        // Most operations leave a byte alone when the other is zero.
        if combine(0xff, 0) != 0xff {
            beyond.iter_mut().for_each(|byte| *byte = combine(*byte, 0));
        }
    }
    result
}

fn any(first: &[u8], others: &[&[u8]], length: usize) -> Vec<u8> {
    fold(first, others, length, |a, b| a | b)
}

fn exactly_one(first: &[u8], others: &[&[u8]], length: usize) -> Vec<u8> {
    let (mut once, mut seen) = (any(first, &[], length), any(first, &[], length));
    for other in others {
        for ((once, seen), byte) in once.iter_mut().zip(&mut seen).zip(*other) {
            (*once, *seen) = ((*once & !byte) | (byte & !*seen), *seen | byte);
        }
    }
    once
}
