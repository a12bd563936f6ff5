//! redis-py's commonest response callbacks, done in one step from the reply.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PySet};

use super::json;
use super::replies::Reader;
use super::samples::SampleShape;
use crate::protocol::{Reply, number};
use crate::python::interpreter::{Object, entry, exactly, intern, tuple};

#[derive(Clone, Copy)]
pub enum Shape {
    Truth,
    IsOk,
    IsPong,
    OkOrNone,
    Float,
    FloatOrNone,
    Count,
    Dict,
    Set,
    ScoreTuples,
    ScoreLists,
    StreamEntries,
    Cursor,
    Tuple,
    /// For those that change a reply only when an option asks, or if it is a map.
    Unchanged,
    Json,
    JsonNumbers,
    Samples(SampleShape),
    /// One of redis-py's own, to be called.
    Other,
}

impl Shape {
    pub fn named(name: &str) -> Shape {
        match name {
            "truth" => Shape::Truth,
            "is_ok" => Shape::IsOk,
            "is_pong" => Shape::IsPong,
            "ok_or_none" => Shape::OkOrNone,
            "float" => Shape::Float,
            "float_or_none" => Shape::FloatOrNone,
            "count" => Shape::Count,
            "dict" => Shape::Dict,
            "set" => Shape::Set,
            "score_tuples" => Shape::ScoreTuples,
            "score_lists" => Shape::ScoreLists,
            "stream_entries" => Shape::StreamEntries,
            "cursor" => Shape::Cursor,
            "tuple" => Shape::Tuple,
            "unchanged" => Shape::Unchanged,
            "json" => Shape::Json,
            "json_numbers" => Shape::JsonNumbers,
            _ => SampleShape::named(name).map_or(Shape::Other, Shape::Samples),
        }
    }

    /// The callback's result, for the replies and options that it ordinarily gets.
    #[inline(always)]
    pub fn apply<'py>(
        self,
        reader: Reader<'py>,
        reply: &Reply,
        options: Option<&Bound<PyDict>>,
        with_scores: Option<bool>,
    ) -> Option<Object<'py>> {
        match (self, reply, options) {
            (Shape::ScoreTuples | Shape::ScoreLists, ..) => {
                self.scores(reader, reply, with_scores.or_else(|| asks_for_scores(options?))?)
            }
            (Shape::Truth | Shape::IsOk | Shape::OkOrNone, Reply::Status(text), None) => {
                self.of_status(reader, text)
            }
            (Shape::Count, Reply::Int(_), None) => reader.read(reply),
            _ => self.apply_any(reader, reply, options),
        }
    }

    #[inline(always)]
    fn of_status<'py>(self, reader: Reader<'py>, text: &[u8]) -> Option<Object<'py>> {
        match self {
            Shape::Truth | Shape::IsOk | Shape::OkOrNone if text == b"OK" => Some(reader.bool(true)),
            Shape::IsPong => Some(reader.bool(text == b"PONG")),
            _ => None,
        }
    }

    #[inline(never)]
    fn apply_any<'py>(
        self,
        reader: Reader<'py>,
        reply: &Reply,
        options: Option<&Bound<PyDict>>,
    ) -> Option<Object<'py>> {
        let py = reader.py;
        if let Shape::Samples(shape) = self {
            return shape.apply(reader, reply, options);
        }
        if let Shape::JsonNumbers = self {
            return json::numbers(reader, reply, options?);
        }
        let idle = |options| {
            let has_no_groups = matches!(self, Shape::Unchanged)
                && entry(options, intern!(py, "groups")).is_some_and(|groups| groups.is_none());
            entry(options, intern!(py, "keys")).iter().len() + usize::from(has_no_groups)
        };
        if options.is_some_and(|options| options.len() > idle(options)) {
            return None;
        }
        match (self, reply) {
            (Shape::Truth, Reply::Int(number)) => Some(reader.bool(*number != 0)),
            (Shape::OkOrNone | Shape::FloatOrNone, Reply::Nil) | (Shape::Count, Reply::Int(_)) => {
                reader.read(reply)
            }
            (Shape::Float | Shape::FloatOrNone, Reply::Double(number)) => Some(reader.float(*number)),
            (Shape::Float | Shape::FloatOrNone, Reply::Bulk(text)) => {
                number::parse_int(text).map(|whole| reader.float(whole as f64))
            }
            (Shape::Unchanged, Reply::Bulk(_) | Reply::Int(_) | Reply::Array(_)) => reader.read(reply),
            (Shape::Tuple, Reply::Array(items)) => {
                let [key, element] = &items[..] else { return None };
                tuple(py, [reader.read(key)?, reader.read(element)?].into_iter()).ok()
            }
            (Shape::Cursor, Reply::Array(items)) => {
                let [Reply::Bulk(cursor), found] = &items[..] else { return None };
                let cursor = reader.read(&Reply::Int(number::parse_int(cursor)?))?;
                tuple(py, [cursor, reader.read(found)?].into_iter()).ok()
            }
            (Shape::Json, _) => json::decoded(reader, reply),
            (_, Reply::Status(text)) => self.of_status(reader, text),
            (Shape::Dict, Reply::Map(items)) => reader.dict(items),
            (Shape::StreamEntries, Reply::Array(entries)) => reader.list(entries.iter().map(|entry| {
                let Reply::Array(entry) = entry else { return None };
                let [id, Reply::Array(fields)] = &entry[..] else { return None };
                tuple(py, [reader.read(id)?, reader.dict(fields)?].into_iter()).ok()
            })),
            (Shape::Set, Reply::Set(members)) => {
                let set = PySet::empty(py).ok()?;
                members.iter().try_for_each(|member| set.add(reader.read(member)?).ok())?;
                Some(set.into_any())
            }
            _ => None,
        }
    }

    fn scores<'py>(self, reader: Reader<'py>, reply: &Reply, with_scores: bool) -> Option<Object<'py>> {
        if !with_scores {
            return reader.read(reply);
        }
        let (Reply::Pairs(items), py) = (reply, reader.py) else { return None };
        reader.list(items.chunks_exact(2).map(|pair| {
            let Reply::Double(score) = pair[1] else { return None };
            let pair = [reader.read(&pair[0])?, reader.float(score)];
            match self {
                Shape::ScoreLists => reader.list(pair.into_iter().map(Some)),
                _ => tuple(py, pair.into_iter()).ok(),
            }
        }))
    }
}

/// `None` for options that only redis-py's callback can follow.
fn asks_for_scores(options: &Bound<PyDict>) -> Option<bool> {
    let py = options.py();
    let is_asked = exactly::<PyBool>(&entry(options, intern!(py, "withscores"))?)?.is_true();
    (!is_asked || entry(options, intern!(py, "score_cast_func"))?.is(py.get_type::<PyFloat>()))
        .then_some(is_asked)
}
