//! The BF commands.

mod filter;

pub use filter::Bloom;
use filter::{Refusal, Shape};

use super::settings::{self, CAPACITIES, EXPANSIONS, is_error_rate, shown};
use super::storage::{MAX_PIECE, locate};
use super::{EXISTS, NOT_FOUND, UNKNOWN_ARGUMENT};
use crate::dispatch::table::prelude::*;
use crate::engine::{Context, Ttl};
use crate::lua::general;
use crate::modules::facts;
use crate::modules::opening::writing;
use crate::protocol::number::{parse_double, parse_int};
use crate::protocol::{Args, Error, Protocol, Reply, Result, text};

rows! { "bf";
    "bf.add" 3 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "bloom"] [key(1, RW)] => add, "key item";
    "bf.card" 2 "2.4.4" [READONLY FAST SHARES_KEYS] [READ FAST "bloom"] [key(1, RO)] => card, "key";
    "bf.debug" -1 "1.0.0" [READONLY FAST SHARES_KEYS] [READ "bloom"] [key(1, RW | ACCESS | UPDATE)] => debug, "key";
    "bf.exists" 3 "1.0.0" [READONLY FAST SHARES_KEYS] [READ "bloom"] [key(1, RO)] => exists, "key item";
    "bf.info" -2 "1.0.0" [READONLY FAST SHARES_KEYS] [READ FAST "bloom"] [key(1, RO)] => info,
        "key [CAPACITY|SIZE|FILTERS|ITEMS|EXPANSION]";
    "bf.insert" -4 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "bloom"] [key(1, RW)] => insert,
        "key [CAPACITY capacity] [ERROR error] [EXPANSION expansion] [NOCREATE] [NONSCALING] ITEMS item [item ...]";
    "bf.loadchunk" 4 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "bloom"] [key(1, RW)] => loadchunk,
        "key iterator data";
    "bf.madd" -3 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "bloom"] [key(1, RW)] => madd, "key item [item ...]";
    "bf.mexists" -3 "1.0.0" [READONLY FAST SHARES_KEYS] [READ "bloom"] [key(1, RO)] => mexists,
        "key item [item ...]";
    "bf.reserve" -4 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE FAST "bloom"] [key(1, RW)] => reserve,
        "key error_rate capacity [EXPANSION expansion] [NONSCALING]";
    "bf.scandump" 3 "1.0.0" [READONLY FAST SHARES_KEYS] [READ "bloom"] [key(1, RW)] => scandump, "key iterator";
}

const FULL: Error = Error::fixed("ERR non scaling filter is full");
const BAD_DATA: Error = Error::fixed("ERR received bad data");

fn default_shape(cx: &Context) -> Shape {
    let expansion = settings::int(cx, &settings::BF_EXPANSION_FACTOR) as u32;
    let capacity = settings::int(cx, &settings::BF_INITIAL_SIZE) as u64;
    Shape { capacity, error_rate: settings::error_rate(cx), expansion, scales: expansion > 0 }
}

fn create(cx: &mut Context, key: &[u8], shape: Shape) -> Result<()> {
    let bloom = Bloom::new(shape).map_err(|refusal| match refusal {
        Refusal::TooLarge => Error::fixed("ERR Insufficient memory to create filter"),
        Refusal::Full | Refusal::ErrorRateTooSmall => Error::fixed("ERR could not create filter"),
    })?;
    cx.set(key, bloom, Ttl::Clear);
    Ok(())
}

fn reserve(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if args.remaining() > 6 {
        return Err(args.wrong_count());
    }
    let key = args.next()?;
    let mut shape = default_shape(cx);
    shape.error_rate = parse_double(args.next()?).ok_or(Error::fixed("ERR bad error rate"))?;
    if !is_error_rate(shape.error_rate) {
        return Err(Error::fixed("ERR error rate must be in the range (0.000000, 1.000000)"));
    }
    let capacity = parse_int(args.next()?).ok_or(Error::fixed("ERR bad capacity"))?;
    if !CAPACITIES.contains(&capacity) {
        return Err(Error::new(format!("ERR capacity must be in the range {}", shown(&CAPACITIES))));
    }
    shape.capacity = capacity as u64;
    shape.scales &= args.after("NONSCALING").is_none();
    if let Some(mut option) = args.after("EXPANSION") {
        let word = option.optional().ok_or(Error::fixed("ERR no expansion"))?;
        let expansion = parse_int(word).ok_or(Error::fixed("ERR bad expansion"))?;
        if expansion != 0 && !shape.scales {
            return Err(Error::fixed("Nonscaling filters cannot expand"));
        }
        if !EXPANSIONS.contains(&expansion) {
            return Err(Error::new(format!("ERR expansion must be in the range {}", shown(&EXPANSIONS))));
        }
        (shape.expansion, shape.scales) = (expansion as u32, expansion > 0);
    }
    writing(cx, key, |cx| match cx.get_for_write::<Bloom>(key)? {
        Some(_) => Err(EXISTS),
        None => create(cx, key, shape).map(|()| Reply::OK),
    })
}

/// Adds to the filter at `key`. If there is none, `shape` says what to make.
fn adding(
    cx: &mut Context,
    key: &[u8],
    shape: impl FnOnce(&Context) -> Result<Shape>,
    add: impl FnOnce(&mut Bloom) -> Result<Reply>,
) -> Result<Reply> {
    writing(cx, key, |cx| {
        if let Some(bloom) = cx.get_mut(key)? {
            return add(bloom);
        }
        create(cx, key, shape(cx)?)?;
        add(cx.get_mut(key)?.ok_or(NOT_FOUND)?)
    })
}

fn add_one(bloom: &mut Bloom, item: &[u8]) -> Result<Reply> {
    bloom.add(item).map(Reply::Bool).map_err(|refusal| match refusal {
        Refusal::Full => FULL,
        Refusal::TooLarge | Refusal::ErrorRateTooSmall => Error::fixed("ERR problem inserting into filter"),
    })
}

/// The reply ends at the first item that finds the filter full.
fn add_many(bloom: &mut Bloom, items: &[&[u8]]) -> Result<Reply> {
    let mut replies = Vec::with_capacity(items.len());
    for item in items {
        let reply = add_one(bloom, item);
        let full = reply.as_ref().is_err_and(|error| *error == FULL);
        replies.push(reply.into());
        if full {
            break;
        }
    }
    Ok(Reply::Array(replies))
}

fn add(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, item) = (args.next()?, args.next()?);
    adding(cx, key, |cx| Ok(default_shape(cx)), |bloom| add_one(bloom, item))
}

fn madd(cx: &mut Context, mut args: Args) -> Result<Reply> {
    adding(cx, args.next()?, |cx| Ok(default_shape(cx)), |bloom| add_many(bloom, args.rest()))
}

fn insert(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let (mut shape, mut creates) = (default_shape(cx), true);
    loop {
        // An option is known by its first letter, or by as many as tell it from another.
        let option = args.keyword().ok_or_else(|| args.wrong_count())?;
        let first = option.as_typed.first().map(u8::to_ascii_uppercase);
        let letter = |at: usize| option.as_typed.get(at).map(u8::to_ascii_uppercase);
        match first {
            Some(b'I' | b'C' | b'E') if args.remaining() == 0 => return Err(args.wrong_count()),
            Some(b'I') => break,
            Some(b'C') => shape.capacity = args.int_or(CAPACITIES, "Bad capacity")? as u64,
            Some(b'E') if letter(1) == Some(b'R') => {
                let rate = parse_double(args.next()?).filter(|&rate| is_error_rate(rate));
                shape.error_rate = rate.ok_or(Error::fixed("Bad error rate"))?;
            }
            Some(b'E') => shape.expansion = args.int_or(EXPANSIONS, "Bad expansion")? as u32,
            Some(b'N') if letter(2) == Some(b'C') => creates = false,
            Some(b'N') => shape.scales = false,
            _ => return Err(UNKNOWN_ARGUMENT),
        }
    }
    shape.scales &= shape.expansion > 0;
    adding(cx, key, |_| creates.then_some(shape).ok_or(NOT_FOUND), |bloom| add_many(bloom, args.rest()))
}

fn exists(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, item) = (args.next()?, args.next()?);
    Ok(Reply::Bool(cx.get::<Bloom>(key).unwrap_or(None).is_some_and(|bloom| bloom.contains(item))))
}

fn mexists(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let bloom = cx.get::<Bloom>(args.next()?).unwrap_or(None);
    Ok(Reply::array(
        args.rest().iter().map(|item| Reply::Bool(bloom.is_some_and(|bloom| bloom.contains(item)))),
    ))
}

fn card(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(cx.get::<Bloom>(args.next()?)?.map_or(0, |bloom| bloom.items).into())
}

fn info(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if args.remaining() > 2 {
        return Err(args.wrong_count());
    }
    let bloom = cx.get::<Bloom>(args.next()?)?.ok_or(NOT_FOUND)?;
    let all = bloom.facts().map(|(name, value)| (name, Reply::from(value)));
    let mut all = all.into_iter().chain([("Expansion rate", bloom.expansion().into())]);
    let Some(wanted) = args.keyword() else { return Ok(facts(all)) };
    let names = ["CAPACITY", "SIZE", "FILTERS", "ITEMS", "EXPANSION"];
    let fact = names.iter().position(|name| name.as_bytes() == &*wanted).and_then(|at| all.nth(at));
    let fact = fact.ok_or(Error::fixed("Invalid information value"))?;
    Ok(if cx.protocol() == Protocol::Resp3 { facts([fact]) } else { vec![fact.1].into() })
}

fn debug(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let bloom = cx.get::<Bloom>(args.only()?)?.ok_or(NOT_FOUND)?;
    let layers = bloom.layers.iter().map(|layer| {
        let (bytes, ratio) = (layer.bits.len(), general(layer.error_rate, 6));
        let (bits, hashes, capacity, size, ratio) =
            (8 * bytes, layer.hashes, layer.capacity, layer.items, text(&ratio));
        format!("bytes:{bytes} bits:{bits} hashes:{hashes} hashwidth:64 capacity:{capacity} size:{size} ratio:{ratio}")
    });
    Ok(Reply::array([format!("size:{}", bloom.items)].into_iter().chain(layers)))
}

/// The iterator is 0 for the header, and then one more than the number of bytes given so far.
fn scandump(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let bloom = cx.get::<Bloom>(args.next()?)?.ok_or(NOT_FOUND)?;
    let iterator = parse_int(args.next()?).ok_or(Error::fixed("Second argument must be numeric"))? as u64;
    let Some(offset) = iterator.checked_sub(1) else {
        return Ok(Reply::Array(vec![1.into(), bloom.header().into()]));
    };
    let Some((layer, start)) = locate(bloom.layers.iter().map(|layer| layer.bits.len()), offset) else {
        return Ok(Reply::Array(vec![0.into(), "".into()]));
    };
    let rest = &bloom.layers[layer].bits[start..];
    let piece = &rest[..rest.len().min(MAX_PIECE)];
    Ok(Reply::Array(vec![(iterator + piece.len() as u64).into(), piece.into()]))
}

fn loadchunk(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let iterator = parse_int(args.next()?).ok_or(Error::fixed("ERR Second argument must be numeric"))?;
    let piece = args.next()?;
    writing(cx, key, |cx| {
        let Some(bloom) = cx.get_mut::<Bloom>(key)? else {
            let bloom =
                if iterator == 1 { Bloom::from_header(piece).ok_or(BAD_DATA) } else { Err(NOT_FOUND) };
            cx.set(key, bloom?, Ttl::Clear);
            return Ok(Reply::OK);
        };
        if iterator < 1 || iterator < piece.len() as i64 {
            return Err(BAD_DATA);
        }
        let offset = (iterator - 1 - piece.len() as i64) as u64;
        let (layer, start) = locate(bloom.layers.iter().map(|layer| layer.bits.len()), offset)
            .ok_or(Error::fixed("ERR invalid offset - no link found"))?;
        let place = bloom.layers[layer].bits.get_mut(start..start + piece.len());
        place.ok_or(Error::fixed("ERR invalid chunk - Too big for current filter"))?.copy_from_slice(piece);
        Ok(Reply::OK)
    })
}
