//! The commands on arrays.

use super::editing::{Done, Edit, answer, check_depth, check_growth, order, write};
use super::reading::{Otherwise, describe};
use super::replies::{FORMAT_IN_RESP2, Format};
use super::{JsonArgs, NOT_AN_ARRAY, parse_operand, parse_value, utf8};
use crate::engine::{Context, Event};
use crate::modules::json::path::Path;
use crate::modules::json::print::Layout;
use crate::modules::json::value::{Array, Json};
use crate::protocol::{Args, Error, Protocol, Reply, Result, number};

/// The order in which several matches are changed.
#[derive(PartialEq)]
enum Sequence {
    AsFound,
    /// So that moving the elements of one array does not hide those inside it.
    InnerFirst,
}

/// Changes each array that a path matches, to which `added` may be added. `change` is told whether they fit there.
fn each_array<T>(
    edit: &mut Edit,
    path: &str,
    sequence: Sequence,
    added: &[Json],
    mut change: impl FnMut(&mut Array, Result<()>) -> Result<T>,
) -> Result<Vec<Option<T>>> {
    let root = edit.existing()?;
    let locations = Path::parse(path)?.locate(root, |value| matches!(value, Json::Array(_)))?;
    check_growth(root, locations.iter().flatten().count(), added)?;
    let depth = 1 + added.iter().map(Json::depth).max().unwrap_or(0);
    let change = |root: &mut Json, location: &[_]| {
        root.edit(location, |value| {
            change(value.as_array_mut().ok_or(NOT_AN_ARRAY)?, check_depth(location, depth))
        })
    };
    if sequence == Sequence::AsFound || locations.len() < 2 {
        return edit.each(&locations, change);
    }
    let mut numbered: Vec<_> = locations.into_iter().enumerate().collect();
    numbered.sort_by(|(_, one), (_, other)| {
        let (one, other) = (one.as_deref().unwrap_or_default(), other.as_deref().unwrap_or_default());
        let shared = one.len().min(other.len());
        order(&one[..shared], &other[..shared]).then(other.len().cmp(&one.len()))
    });
    let (places, locations): (Vec<_>, Vec<_>) = numbered.into_iter().unzip();
    let mut results: Vec<_> = places.into_iter().zip(edit.each(&locations, change)?).collect();
    // A legacy path answers for the last that was changed.
    if !Path::is_legacy(path) {
        results.sort_by_key(|(place, _)| *place);
    }
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

fn values(mut args: Args) -> Result<Vec<Json>> {
    let first = args.word()?;
    [first].iter().chain(args.rest()).map(|word| parse_value(utf8(word)?)).collect()
}

/// Counted from the end if negative, and moved to the nearest element if there is none there.
fn nearest(index: i64, length: usize) -> usize {
    let index = if index < 0 { index.saturating_add(length as i64) } else { index };
    index.min(length as i64 - 1).max(0) as usize
}

/// JSON.ARRAPPEND key path json [json ...]
pub fn append(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, path, values) = (args.next()?, args.text()?, values(args)?);
    let lengths = write(cx, key, Event::module("json.arrappend"), |edit| {
        each_array(edit, path, Sequence::AsFound, &values, |array, fits| {
            fits.and(array.check_room())?;
            array.insert(array.len(), &values);
            Ok(array.len())
        })
    })?;
    answer(path, lengths, NOT_AN_ARRAY)
}

/// JSON.ARRINSERT key path index json [json ...]
pub fn insert(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, path, index, values) = (args.next()?, args.text()?, args.integer()?, values(args)?);
    let lengths = write(cx, key, Event::module("json.arrinsert"), |edit| {
        each_array(edit, path, Sequence::InnerFirst, &values, |array, fits| {
            let index = usize::try_from(if index < 0 { index + array.len() as i64 } else { index }).ok();
            let index =
                index.filter(|&index| index <= array.len()).ok_or(Error::fixed("ERR index out of bounds"))?;
            fits.and(array.check_room())?;
            array.insert(index, &values);
            Ok(array.len())
        })
    })?;
    answer(path, lengths, NOT_AN_ARRAY)
}

/// JSON.ARRPOP key [FORMAT format] [path [index]]
pub fn pop(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, mut format) = (args.next()?, Format::Text);
    if args.all().get(3).is_some_and(|word| utf8(word).is_ok()) && args.eat("FORMAT") {
        format = Format::parse(&mut args, "STRINGS")?;
        if cx.protocol() == Protocol::Resp2 {
            return Err(FORMAT_IN_RESP2);
        }
    }
    let path = args.optional_path()?;
    let index = args.optional().and_then(number::parse_int).unwrap_or(-1);
    if format != Format::Text && Path::is_legacy(path) {
        cx.changed_quietly(key);
        return Err(Error::fixed("Legacy paths are supported only with FORMAT STRINGS"));
    }
    let popped = write(cx, key, Event::module("json.arrpop"), |edit| {
        let popped = each_array(edit, path, Sequence::InnerFirst, &[], |array, _| {
            let index = nearest(index, array.len());
            let element = (!array.is_empty()).then(|| format.reply(&array.at(index), Layout::default()));
            array.remove(index..array.len().min(index + 1));
            Ok(element)
        })?;
        if !Path::is_legacy(path) && popped.iter().flatten().all(Option::is_none) {
            edit.done = Done::Nothing;
        }
        Ok(popped)
    })?;
    answer(path, popped, NOT_AN_ARRAY)
}

/// JSON.ARRTRIM key path start stop
pub fn trim(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, path, start, stop) = (args.next()?, args.text()?, args.integer()?, args.integer()?);
    let lengths = write(cx, key, Event::module("json.arrtrim"), |edit| {
        each_array(edit, path, Sequence::InnerFirst, &[], |array, _| {
            let length = array.len();
            let (first, last) = (nearest(start, length), nearest(stop, length));
            if length == 0 || start >= length as i64 || first > last {
                array.remove(0..length);
            } else {
                array.remove(last + 1..length);
                array.remove(0..first);
            }
            Ok(array.len())
        })
    })?;
    answer(path, lengths, NOT_AN_ARRAY)
}

/// JSON.ARRINDEX key path json-value [start [stop]]
pub fn index(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, path, text) = (args.next()?, args.text()?, args.text()?);
    let mut bound = || if args.remaining() > 0 { args.integer() } else { Ok(0) };
    let (start, stop) = (bound()?, bound()?);
    args.no_more()?;
    // Redis has looked the key up by now, which counts as a hit or a miss.
    let wanted = parse_operand(text).inspect_err(|_| _ = cx.value(key))?;
    let otherwise = Otherwise {
        no_key: [Err(Json::NO_SUCH_PATH), Err(Json::NO_SUCH_PATH)],
        wrong_type: Error::fixed("WRONGTYPE wrong type of path value - expected array"),
        ..Otherwise::USUAL
    };
    describe(cx, (key, path), otherwise, |value| {
        let Json::Array(array) = value else { return None };
        let end = match stop {
            ..0 => array.len().saturating_sub(stop.unsigned_abs() as usize),
            0 => array.len(),
            1.. => array.len().min(stop as usize),
        };
        let found = (nearest(start, array.len())..end).find(|&index| *array.at(index) == wanted);
        Some(Ok(Reply::Int(found.map_or(-1, |index| index as i64))))
    })
}
