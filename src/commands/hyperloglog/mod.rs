//! The HyperLogLog commands.

pub(super) mod rows;

use crate::engine::{Context, Event, Ttl};
use crate::protocol::{Args, Argv, Bytes, Error, Keyword, Reply, Result};
use crate::types::hyperloglog::{self, Corrupt, HyperLogLog, REGISTERS, Registers};

const PFADD: Event = Event::string("pfadd");
const NOT_A_HYPERLOGLOG: Error = Error::fixed("WRONGTYPE Key is not a valid HyperLogLog string value.");

impl From<Corrupt> for Error {
    fn from(_: Corrupt) -> Error {
        Error::fixed("INVALIDOBJ Corrupted HLL object detected")
    }
}

fn readable(string: &Bytes) -> Result<HyperLogLog<&[u8]>> {
    HyperLogLog::new(&**string).ok_or(NOT_A_HYPERLOGLOG)
}

fn writable<'a>(cx: &'a mut Context, key: &[u8]) -> Result<HyperLogLog<&'a mut Vec<u8>>> {
    let string = cx.get_mut::<Bytes>(key)?.ok_or(Error::fixed("ERR The specified key does not exist"))?;
    readable(string)?;
    Error::check_room(string.growth_to(0))?;
    HyperLogLog::new(string.make_mut()).ok_or(NOT_A_HYPERLOGLOG)
}

/// Whether the key had to be made.
fn create_if_missing(cx: &mut Context, key: &[u8]) -> bool {
    let missing = cx.find(key).is_none();
    if missing {
        cx.set(key, Bytes::from(hyperloglog::empty()), Ttl::Clear);
    }
    missing
}

/// The registers of all of `keys` together, and whether any of them is dense.
fn union(cx: &mut Context, keys: Argv) -> Result<(Box<Registers>, bool)> {
    let (mut registers, mut any_dense) = (Box::new([0; REGISTERS]), false);
    for key in keys {
        if let Some(source) = cx.get(key)?.map(readable).transpose()? {
            source.merge_into(&mut registers)?;
            any_dense |= source.is_dense();
        }
    }
    Ok((registers, any_dense))
}

/// PFADD key [element ...]
pub fn pfadd(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, limit) = (args.next()?, cx.thresholds().hll_sparse_max_bytes as usize);
    let mut changes = usize::from(create_if_missing(cx, key));
    let mut sketch = writable(cx, key)?;
    let outcome = args
        .rest()
        .iter()
        .try_for_each(|element| sketch.add(element, limit).map(|changed| changes += usize::from(changed)));
    if changes > 0 {
        sketch.forget_count();
        cx.count_changes(changes - 1);
        cx.changed(key, PFADD);
    }
    outcome?;
    Ok((changes > 0).into())
}

/// PFCOUNT key [key ...]
pub fn pfcount(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = match args.rest() {
        &[key] => key,
        keys => return Ok(hyperloglog::estimate(&union(cx, keys)?.0).into()),
    };
    let Some(sketch) = cx.get(key)?.map(readable).transpose()? else { return Ok(Reply::Int(0)) };
    if let Some(count) = sketch.cached_count() {
        return Ok(count.into());
    }
    // Keeping the count changes the string, so this read trips WATCH.
    let count = hyperloglog::estimate(&*sketch.registers()?);
    writable(cx, key)?.cache_count(count);
    cx.changed_quietly(key);
    Ok(count.into())
}

/// PFMERGE destination [source ...]
pub fn pfmerge(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (keys, limit) = (args.rest(), cx.thresholds().hll_sparse_max_bytes as usize);
    let (registers, any_dense) = union(cx, keys)?;
    create_if_missing(cx, keys[0]);
    let mut destination = writable(cx, keys[0])?;
    if any_dense {
        destination.make_dense()?;
    }
    destination.merge_from(&registers, limit)?;
    destination.forget_count();
    cx.changed(keys[0], PFADD);
    Ok(Reply::OK)
}

/// PFDEBUG GETREG | DECODE | ENCODING | TODENSE key, or PFDEBUG SIMD ON | OFF
pub fn pfdebug(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (subcommand, key) = (Keyword::new(args.next()?), args.next()?);
    if &*subcommand == b"SIMD" {
        // There is no second implementation to switch to, as in a Redis built without one.
        return match &*Keyword::new(key) {
            b"ON" | b"OFF" => Ok(Reply::status("disabled")),
            _ => Err(Error::fixed("ERR Argument must be ON or OFF")),
        };
    }
    let mut sketch = writable(cx, key)?;
    let (converted, reply) = match &*subcommand {
        b"GETREG" => {
            (sketch.make_dense()?, Reply::array(sketch.registers()?.iter().map(|&value| i64::from(value))))
        }
        b"DECODE" => {
            (false, sketch.describe_runs().ok_or(Error::fixed("ERR HLL encoding is not sparse"))?.into())
        }
        b"ENCODING" => (false, Reply::status(if sketch.is_dense() { "dense" } else { "sparse" })),
        b"TODENSE" => sketch.make_dense().map(|converted| (converted, converted.into()))?,
        _ => return Err(Error::quoting("ERR Unknown PFDEBUG subcommand '", subcommand.as_typed, "'")),
    };
    if converted {
        cx.changed_unwatched(key);
    }
    Ok(reply)
}

/// PFSELFTEST
pub fn pfselftest(cx: &mut Context, _: Args) -> Result<Reply> {
    match hyperloglog::self_test(cx.rng())? {
        true => Ok(Reply::OK),
        false => Err(Error::fixed("TESTFAILED the encodings disagree or a count is too far out")),
    }
}
