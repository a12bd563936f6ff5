//! The functions that expressions can call.

use std::ops::RangeInclusive;

use super::{Value, time};
use crate::commands::geo::Point;
use crate::lua::number::to_int;
use crate::modules::search::arguments::error;
use crate::modules::search::index::parse_point;
use crate::modules::search::text::trim;
use crate::protocol::{Bytes, Error, Result, text};

/// Without it, a few steps that each double a text would use up all memory.
const MAX_TEXT: usize = 1 << 24;
const MAX_PIECES: usize = 1024;

pub struct Function {
    pub name: &'static str,
    arity: RangeInclusive<usize>,
    pub body: Body,
}

#[derive(Clone, Copy)]
pub enum Body {
    Exists,
    Case,
    MatchedTerms,
    Math(fn(f64) -> f64),
    Plain(fn(&[Value]) -> Result<Value>),
}

const fn function(name: &'static str, arity: RangeInclusive<usize>, body: Body) -> Function {
    Function { name, arity, body }
}

static FUNCTIONS: [Function; 32] = [
    function("exists", 1..=1, Body::Exists),
    function("case", 3..=3, Body::Case),
    function("matched_terms", 0..=1, Body::MatchedTerms),
    function("abs", 1..=1, Body::Math(f64::abs)),
    function("ceil", 1..=1, Body::Math(f64::ceil)),
    function("exp", 1..=1, Body::Math(f64::exp)),
    function("floor", 1..=1, Body::Math(f64::floor)),
    function("log", 1..=1, Body::Math(f64::ln)),
    function("log2", 1..=1, Body::Math(f64::log2)),
    function("sqrt", 1..=1, Body::Math(f64::sqrt)),
    function("lower", 1..=1, Body::Plain(|values| Ok(recase(&values[0], <[u8]>::to_ascii_lowercase)))),
    function("upper", 1..=1, Body::Plain(|values| Ok(recase(&values[0], <[u8]>::to_ascii_uppercase)))),
    function("substr", 3..=3, Body::Plain(substring)),
    function("format", 1..=65535, Body::Plain(format)),
    function("split", 1..=3, Body::Plain(split)),
    function("startswith", 2..=2, Body::Plain(starts_with)),
    function("contains", 2..=2, Body::Plain(contains)),
    function(
        "strlen",
        1..=1,
        Body::Plain(|values| Ok(Value::Number(string(values, 0, "strlen")?.len() as f64))),
    ),
    function("to_number", 1..=1, Body::Plain(to_number)),
    function("to_str", 1..=1, Body::Plain(|values| Ok(Value::Text(values[0].to_text().into())))),
    function("geodistance", 2..=4, Body::Plain(geo_distance)),
    function("timefmt", 1..=2, Body::Plain(time::format)),
    function("parsetime", 2..=2, Body::Plain(time::parse)),
    function("minute", 1..=1, Body::Plain(|values| time::part(values, |at, _| at - at % 60))),
    function("hour", 1..=1, Body::Plain(|values| time::part(values, |at, _| at - at % 3600))),
    function("day", 1..=1, Body::Plain(|values| time::part(values, |at, _| at - at % time::DAY))),
    function("month", 1..=1, Body::Plain(|values| time::part(values, time::start_of_month))),
    function("year", 1..=1, Body::Plain(|values| time::part(values, |_, date| date.year().into()))),
    function("dayofweek", 1..=1, Body::Plain(|values| time::part(values, |at, _| (at / time::DAY + 4) % 7))),
    function("dayofmonth", 1..=1, Body::Plain(|values| time::part(values, |_, date| date.day().into()))),
    function(
        "dayofyear",
        1..=1,
        Body::Plain(|values| time::part(values, |_, date| (date.day_of_year() - 1).into())),
    ),
    function(
        "monthofyear",
        1..=1,
        Body::Plain(|values| time::part(values, |_, date| (date.month() - 1).into())),
    ),
];

impl Function {
    pub fn find(name: &[u8], count: usize) -> Result<&'static Function> {
        let found = FUNCTIONS.iter().find(|function| name.eq_ignore_ascii_case(function.name.as_bytes()));
        let function = found.ok_or_else(|| error!("SEARCH_EXPR Unknown function name '{}'", text(name)))?;
        let expected = match (*function.arity.start(), *function.arity.end()) {
            _ if function.arity.contains(&count) => return Ok(function),
            (least, most) if least == most => least.to_string(),
            (least, most) => format!("between {least} and {most}"),
        };
        Err(error!("SEARCH_EXPR Function '{}' expects {expected} arguments, but got {count}", function.name))
    }
}

pub fn wrong_type(values: &[Value], place: usize, function: &str, check: &str) -> Error {
    let number = match &values[place] {
        Value::Number(_) => 1,
        Value::Text(text) if text.is_raw => 4,
        Value::Text(_) => 2,
        Value::Null => 3,
        Value::List { .. } => 5,
        Value::Json(_) => 7,
    };
    error!(
        "SEARCH_PARSE_ARGS Invalid type ({number}) for argument {place} in function '{function}'. {check} was false."
    )
}

pub fn string<'a>(values: &'a [Value], place: usize, function: &str) -> Result<&'a Bytes> {
    match &values[place] {
        Value::Text(text) => Ok(text),
        _ => Err(wrong_type(values, place, function, "VALIDATE_ARG__STRING(v, 0)")),
    }
}

fn recase(value: &Value, change: fn(&[u8]) -> Vec<u8>) -> Value {
    value.as_text().map_or(Value::Null, |text| Value::Text(change(text).into()))
}

fn substring(values: &[Value]) -> Result<Value> {
    let whole = |place: usize| match &values[place] {
        Value::Number(number) => Ok(i64::from(to_int(*number))),
        _ => Err(wrong_type(values, place, "substr", "VALIDATE_ARG__TYPE(v, RSValueType_Number)")),
    };
    let (start, count) = (whole(1)?, whole(2)?);
    let text = values[0]
        .as_text()
        .ok_or_else(|| error!("SEARCH_PARSE_ARGS Invalid type for substr. Expected string"))?;
    let length = text.len() as i64;
    let start =
        Some(if start < 0 { length + start } else { start }).filter(|start| (0..length).contains(start));
    let rest = &text[start.unwrap_or(length) as usize..];
    let count = if count < 0 { rest.len() as i64 + count } else { count };
    Ok(Value::Text(rest[..count.clamp(0, rest.len() as i64) as usize].into()))
}

fn format(values: &[Value]) -> Result<Value> {
    let (mut pattern, mut values) = (string(values, 0, "format")?.iter(), values[1..].iter());
    let mut out = Vec::new();
    while let Some(&byte) = pattern.next() {
        if byte != b'%' {
            out.push(byte);
            continue;
        }
        let specifier = *pattern.next().ok_or_else(|| error!("SEARCH_PARSE_ARGS Bad format string!"))?;
        if specifier == b'%' {
            out.push(b'%');
            continue;
        }
        match (
            specifier,
            values.next().ok_or_else(|| error!("SEARCH_PARSE_ARGS Not enough arguments for format"))?,
        ) {
            (b's', Value::Null) => out.extend(b"(null)"),
            (b's', value) => out.extend(&*value.to_text()),
            _ => return Err(error!("SEARCH_PARSE_ARGS Unknown format specifier passed")),
        }
        check_length(out.len())?;
    }
    Ok(Value::Text(out.into()))
}

pub fn check_length(length: usize) -> Result<()> {
    if length > MAX_TEXT {
        Err(error!("ERR text would exceed redlet's limit of {MAX_TEXT} bytes"))
    } else {
        Ok(())
    }
}

fn split(values: &[Value]) -> Result<Value> {
    let given = |place, default: &str| {
        if place < values.len() { string(values, place, "split").cloned() } else { Ok(default.into()) }
    };
    let (text, separators, padding) = (given(0, "")?, given(1, ",")?, given(2, " ")?);
    let pieces =
        text.split(|byte| separators.contains(byte)).map(|piece| trim(piece, |byte| padding.contains(&byte)));
    let pieces = pieces.filter(|piece| !piece.is_empty()).take(MAX_PIECES);
    Ok(Value::list(pieces.map(|piece| Value::Text(piece.into()))))
}

fn starts_with(values: &[Value]) -> Result<Value> {
    Ok(string(values, 0, "startswith")?.starts_with(string(values, 1, "startswith")?).into())
}

/// Occurrences may overlap.
fn contains(values: &[Value]) -> Result<Value> {
    let (text, part) = (string(values, 0, "contains")?, string(values, 1, "contains")?);
    Ok(Value::Number((0..=text.len()).filter(|&at| text[at..].starts_with(part)).count() as f64))
}

fn to_number(values: &[Value]) -> Result<Value> {
    let shown = || values[0].as_text().map_or("(null)".into(), |written| text(written));
    values[0]
        .number()
        .map(Value::Number)
        .ok_or_else(|| error!("SEARCH_PARSE_ARGS to_number: cannot convert string '{}'", shown()))
}

/// Each point is one value or two. A lone number is a geohash.
fn geo_distance(values: &[Value]) -> Result<Value> {
    let point = |values: &[Value]| match values {
        [longitude, latitude] => Ok(longitude
            .number()
            .zip(latitude.number())
            .map(|(longitude, latitude)| Point { longitude, latitude })),
        _ => match &values[0] {
            Value::Text(written) => parse_point(written).map(Some),
            other => Ok(other.number().map(Point::of_score)),
        },
    };
    let first_is_pair =
        values.len() == 4 || values.len() == 3 && matches!(values[0].plain(), Value::Number(_));
    let (first, second) = values.split_at(1 + usize::from(first_is_pair));
    let Some(first) = point(first)? else { return Ok(Value::Number(f64::NAN)) };
    Ok(Value::Number(
        point(second)?.map_or(f64::NAN, |second| (first.distance(second) * 100.0).round() / 100.0),
    ))
}
