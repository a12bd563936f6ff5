//! The commands that read an array by position.

use super::{elements, index, limit, unsigned};
use crate::engine::Context;
use crate::protocol::{Args, Error, Reply, Result};
use crate::types::Array;
use crate::types::array::MAX_INDEX;

/// The most places that ARGETRANGE returns, empty ones included.
const MAX_RANGE: u64 = 1_000_000;

fn get(array: Option<&Array>, word: &[u8]) -> Result<Reply> {
    let index = index(word)?;
    Ok(array.and_then(|array| array.get(index)).into())
}

/// ARGET key index
pub fn arget(cx: &mut Context, mut args: Args) -> Result<Reply> {
    get(cx.get(args.next()?)?, args.next()?)
}

/// ARMGET key index [index ...]
pub fn armget(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let array = cx.get(args.next()?)?;
    args.rest().iter().map(|word| get(array, word)).collect::<Result<_>>().map(Reply::Array)
}

/// ARGETRANGE key start end
pub fn argetrange(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, start, end) = (args.next()?, index(args.next()?)?, index(args.next()?)?);
    let array = cx.get(key)?;
    if start.abs_diff(end) >= MAX_RANGE {
        return Err(Error::new(format!("ERR range exceeds maximum of {MAX_RANGE} items")));
    }
    let mut places = vec![Reply::Nil; start.abs_diff(end) as usize + 1];
    for (index, element) in elements(array, start, end) {
        places[index.abs_diff(start) as usize] = element.into_bytes().into();
    }
    Ok(places.into())
}

/// ARSCAN key start end [LIMIT limit]
pub fn arscan(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, start, end) = (args.next()?, index(args.next()?)?, index(args.next()?)?);
    let limit = match args.remaining() {
        0 => usize::MAX,
        2 if args.eat("LIMIT") => limit(&mut args)?,
        2 => return Err(Error::SYNTAX),
        _ => return Err(Error::arity("arscan")),
    };
    let found = elements(cx.get(key)?, start, end).take(limit);
    Ok(Reply::array(
        found.map(|(index, element)| Reply::Array(vec![unsigned(index), element.into_bytes().into()])),
    ))
}

/// ARLASTITEMS key count [REV]
pub fn arlastitems(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, count) = (args.next()?, args.int_or(i64::MIN..=i64::MAX, "ERR invalid COUNT")?);
    if count <= 0 {
        return Ok(Reply::EMPTY);
    }
    if args.remaining() > 1 {
        return Err(Error::arity("arlastitems"));
    }
    let newest_first = args.eat("REV");
    args.end()?;
    let Some(array) = cx.get::<Array>(key)? else { return Ok(Reply::EMPTY) };
    let mut items: Vec<Reply> = array.latest().take(count as usize).map(Reply::from).collect();
    if !newest_first {
        items.reverse();
    }
    Ok(items.into())
}

/// ARLEN key
pub fn arlen(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(unsigned(cx.get(args.next()?)?.map_or(0, Array::end)))
}

/// ARCOUNT key
pub fn arcount(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(cx.get(args.next()?)?.map_or(0, Array::count).into())
}

fn next_index(array: &Array) -> Option<u64> {
    Some(array.cursor).filter(|&cursor| cursor <= MAX_INDEX)
}

/// ARNEXT key
pub fn arnext(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(cx.get(args.next()?)?.map_or(Some(0), next_index).map(unsigned).into())
}

/// ARINFO key [FULL]
pub fn arinfo(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, full) = (args.next()?, args.eat("FULL"));
    args.end()?;
    let array = cx.get::<Array>(key)?.ok_or(Error::NO_SUCH_KEY)?;
    let layout = array.layout();
    let mut fields = vec![
        ("count", array.count().into()),
        ("len", unsigned(array.end())),
        ("next-insert-index", unsigned(next_index(array).unwrap_or(0))),
        ("slices", layout.slices.into()),
        ("directory-size", layout.directory_size.into()),
        ("super-dir-entries", layout.directory_blocks.into()),
        ("slice-size", layout.slice_size.into()),
    ];
    if full {
        let (dense, sparse) = array.usage();
        let average = |total: usize, among: usize| Reply::Double(total as f64 / among.max(1) as f64);
        fields.extend([
            ("dense-slices", dense.slices.into()),
            ("sparse-slices", sparse.slices.into()),
            ("avg-dense-size", average(dense.room, dense.slices)),
            ("avg-dense-fill", average(dense.elements, dense.room)),
            ("avg-sparse-size", average(sparse.room, sparse.slices)),
        ]);
    }
    Ok(Reply::map(fields))
}
