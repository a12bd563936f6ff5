//! Changes to numbers, strings and booleans.

use super::editing::{answer, check_growth, write};
use super::replies::expanded;
use super::{EXPECTED_STRING, JsonArgs, parse_operand};
use crate::engine::{Context, Event};
use crate::modules::json::path::Path;
use crate::modules::json::value::{Array, Json, Key, Lane};
use crate::modules::json::{print, print_all};
use crate::protocol::{Args, Error, Protocol, Reply, Result};

const OVERFLOW: Error = Error::fixed("ERR numeric overflow");
const NOT_A_NUMBER: Error = Error::fixed("ERR result is not a number");

struct Operation {
    event: Event,
    on_integers: fn(i128, i128) -> Option<i128>,
    on_floats: fn(f64, f64) -> f64,
}

/// JSON.NUMINCRBY key path number
pub fn add(cx: &mut Context, args: Args) -> Result<Reply> {
    let event = Event::module("json.numincrby");
    calculate(cx, args, Operation { event, on_integers: i128::checked_add, on_floats: |a, b| a + b })
}

/// JSON.NUMMULTBY key path number
pub fn multiply(cx: &mut Context, args: Args) -> Result<Reply> {
    let event = Event::module("json.nummultby");
    calculate(cx, args, Operation { event, on_integers: i128::checked_mul, on_floats: |a, b| a * b })
}

/// JSON.NUMPOWBY key path number
pub fn raise(cx: &mut Context, args: Args) -> Result<Reply> {
    let on_integers = |base: i128, exponent: i128| base.checked_pow(exponent.try_into().ok()?);
    calculate(
        cx,
        args,
        Operation { event: Event::module("json.numpowby"), on_integers, on_floats: f64::powf },
    )
}

fn calculate(cx: &mut Context, mut args: Args, operation: Operation) -> Result<Reply> {
    let (key, path, operand, protocol) = (args.next()?, args.text()?, args.text()?, cx.protocol());
    // A bad operand is an error only where there is a number to change.
    let operand = parse_operand(operand)
        .and_then(|operand| operand.as_f64().map(|_| operand).ok_or(Error::fixed("bad input number")));
    let results = write(cx, key, operation.event, |edit| {
        let root = edit.existing()?;
        let locations = Path::parse(path)?.locate(root, |value| value.as_f64().is_some())?;
        edit.each(&locations, |root, location| operation.apply(root, location, &operand.clone()?))
    })?;
    if protocol == Protocol::Resp3 {
        return Ok(Reply::array(results.iter().map(|result| result.as_ref().map(expanded))));
    }
    if !Path::is_legacy(path) {
        return Ok(print_all(results.into_iter().map(Option::unwrap_or_default)).into());
    }
    let last = results.iter().flatten().next_back();
    Ok(print(last.ok_or(Error::fixed("ERR Path does not exist or does not contains a number"))?).into())
}

impl Operation {
    fn apply(&self, root: &mut Json, location: &[Key], operand: &Json) -> Result<Json> {
        let in_place = |number: &mut Json| {
            *number = match (&*number, operand) {
                (&Json::Int(a), &Json::Int(b)) => Json::Int(
                    (self.on_integers)(a.into(), b.into()).and_then(|n| n.try_into().ok()).ok_or(OVERFLOW)?,
                ),
                _ => Json::Float(self.float(number, operand).ok_or(NOT_A_NUMBER)?),
            };
            Ok(number.clone())
        };
        let Some((last @ &Key::Index(index), parent)) = location.split_last() else {
            return root.edit(location, in_place);
        };
        root.edit(parent, |parent| match parent.as_array_mut().filter(|array| array.lane().is_some()) {
            Some(array) => self.apply_packed(array, index, operand),
            None => parent.edit(std::slice::from_ref(last), in_place),
        })
    }

    /// A packed integer may grow to 64 bits without a sign. A packed float is rounded to its lane if it can be.
    fn apply_packed(&self, array: &mut Array, index: usize, operand: &Json) -> Result<Json> {
        array.check_room()?;
        let number = array.at(index).into_owned();
        let result = match number.as_integer().zip(operand.as_integer()) {
            Some((a, b)) => (self.on_integers)(a, b).and_then(Json::integer).ok_or(OVERFLOW)?,
            _ => {
                let is_wide = matches!(array.lane(), Some(Lane::F32 | Lane::F64));
                let exact =
                    self.float(&number, operand).ok_or(if is_wide { OVERFLOW } else { NOT_A_NUMBER })?;
                let rounded = array.lane().filter(|lane| lane.is_float()).map(|lane| lane.round(exact));
                Json::Float(rounded.filter(|rounded| rounded.is_finite()).unwrap_or(exact))
            }
        };
        match array.lane().is_some_and(|lane| lane.widened_for(&result) == Some(lane)) {
            true => array.overwrite(index, result.clone()),
            false => array.set(index, result.clone()),
        }
        Ok(result)
    }

    fn float(&self, number: &Json, operand: &Json) -> Option<f64> {
        let result = number.as_f64().zip(operand.as_f64()).map(|(a, b)| (self.on_floats)(a, b));
        result.filter(|result| result.is_finite())
    }
}

/// JSON.TOGGLE key path
pub fn toggle(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, path) = (args.next()?, args.text()?);
    let results = write(cx, key, Event::module("json.toggle"), |edit| {
        let root = edit.existing()?;
        let locations = Path::parse(path)?.locate(root, |value| matches!(value, Json::Bool(_)))?;
        edit.each(&locations, |root, location| {
            root.edit(location, |value| {
                let truth = matches!(value, Json::Bool(false));
                *value = Json::Bool(truth);
                Ok(if Path::is_legacy(path) { Reply::from(print(value)) } else { truth.into() })
            })
        })
    })?;
    answer(path, results, Error::fixed("ERR Path does not exist or not a bool"))
}

/// JSON.STRAPPEND key [path] json-string
pub fn append(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let path = if args.remaining() > 1 { args.text()? } else { "." };
    // A bad suffix is an error only where there is a string to change.
    let suffix = parse_operand(args.text()?);
    let results = write(cx, key, Event::module("json.strappend"), |edit| {
        let root = edit.existing()?;
        let locations = Path::parse(path)?.locate(root, |value| matches!(value, Json::String(_)))?;
        check_growth(
            root,
            locations.iter().flatten().count(),
            suffix.as_ref().map_or(&[], std::slice::from_ref),
        )?;
        edit.each(&locations, |root, location| {
            root.edit(location, |value| {
                let (Json::String(text), Json::String(suffix)) = (value, suffix.clone()?) else {
                    return Err(EXPECTED_STRING);
                };
                *text = [text.as_str(), suffix.as_str()].concat().as_str().into();
                Ok(text.len())
            })
        })
    })?;
    answer(path, results, Error::fixed("ERR Path does not exist or not a string"))
}
