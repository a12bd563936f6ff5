//! The callbacks of redis-py's time series client, done in one step from the reply.
//!
//! Its releases differ on rows of several values and on the name "null", so those are left to it.

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::replies::Reader;
use crate::protocol::{Protocol, Reply};
use crate::python::interpreter::{Object, entry, intern, none, tuple};

/// What a time and its value come in.
#[derive(Clone, Copy)]
pub enum Pair {
    Tuple,
    List,
}

#[derive(Clone, Copy)]
pub enum SampleShape {
    Last(Pair),
    Range(Pair),
    /// These two each have a callback for each protocol.
    LastOfEach(Protocol),
    RangeOfEach(Protocol),
}

impl SampleShape {
    pub fn named(name: &str) -> Option<SampleShape> {
        Some(match name {
            "parse_get" => SampleShape::Last(Pair::Tuple),
            "parse_get_unified" => SampleShape::Last(Pair::List),
            "parse_range" => SampleShape::Range(Pair::Tuple),
            "parse_range_unified" => SampleShape::Range(Pair::List),
            "parse_m_get" => SampleShape::LastOfEach(Protocol::Resp2),
            "parse_m_get_resp3_to_resp2_legacy" => SampleShape::LastOfEach(Protocol::Resp3),
            "parse_m_range" => SampleShape::RangeOfEach(Protocol::Resp2),
            "parse_m_range_resp3_to_resp2_legacy" => SampleShape::RangeOfEach(Protocol::Resp3),
            _ => return None,
        })
    }

    pub fn apply<'py>(
        self,
        reader: Reader<'py>,
        reply: &Reply,
        options: Option<&Bound<PyDict>>,
    ) -> Option<Object<'py>> {
        let py = reader.py;
        let unread = match self {
            SampleShape::RangeOfEach(_) => &[intern!(py, "aggregation_type"), intern!(py, "reduce")][..],
            _ => &[intern!(py, "keys")],
        };
        if options.is_some_and(|all| all.len() > unread.iter().filter_map(|name| entry(all, name)).count()) {
            return None;
        }
        match (self, reply) {
            (SampleShape::Last(pair), Reply::Array(row)) => match &row[..] {
                [] => Some(none(py)),
                row => sample(reader, row, pair),
            },
            (SampleShape::Range(pair), _) => range(reader, reply, pair),
            (SampleShape::LastOfEach(protocol), _) if protocol == reader.protocol => {
                each_series(reader, reply, |labels, row| {
                    let Reply::Array(row) = row else { return None };
                    let [time, value] =
                        if row.is_empty() { [none(py), none(py)] } else { numbers(reader, row)? };
                    reader.list([labels, time, value].into_iter().map(Some))
                })
            }
            (SampleShape::RangeOfEach(protocol), _) if protocol == reader.protocol => {
                each_series(reader, reply, |labels, rows| {
                    reader.list([Some(labels), range(reader, rows, Pair::Tuple)].into_iter())
                })
            }
            _ => None,
        }
    }
}

#[inline(always)]
fn numbers<'py>(reader: Reader<'py>, row: &[Reply]) -> Option<[Object<'py>; 2]> {
    let (time, value) = match row {
        [time @ Reply::Int(_), Reply::Double(value)] => (time, *value),
        [time @ Reply::Int(_), Reply::Status(text)] => (time, fast_float2::parse(&**text).ok()?),
        _ => return None,
    };
    Some([reader.read(time)?, reader.float(value)])
}

#[inline(always)]
fn sample<'py>(reader: Reader<'py>, row: &[Reply], pair: Pair) -> Option<Object<'py>> {
    let numbers = numbers(reader, row)?.into_iter();
    if let Pair::List = pair {
        return reader.list(numbers.map(Some));
    }
    let made = tuple(reader.py, numbers).ok()?;
    // SAFETY: a tuple of numbers is in no cycle. The collector does the same on first seeing it, but more slowly.
    unsafe { ffi::PyObject_GC_UnTrack(made.as_ptr().cast()) };
    Some(made)
}

fn range<'py>(reader: Reader<'py>, reply: &Reply, pair: Pair) -> Option<Object<'py>> {
    match (reply, reader.protocol) {
        (Reply::Pairs(items), Protocol::Resp3) | (Reply::PairMap(items), Protocol::Resp2) => {
            reader.list(items.chunks_exact(2).map(|row| sample(reader, row, pair)))
        }
        _ => None,
    }
}

/// A dict of one key for each series. Its value is what `make` makes of the labels and the samples.
fn each_series<'a, 'py>(
    reader: Reader<'py>,
    reply: &'a Reply,
    make: impl Fn(Object<'py>, &Reply) -> Option<Object<'py>>,
) -> Option<Object<'py>> {
    let mut last: Option<&[u8]> = None;
    let mut series = |key: &'a Reply, items: &[Reply]| {
        let (Reply::Bulk(name), [Reply::PairMap(labels), .., samples]) = (key, items) else {
            return None;
        };
        // redis-py sorts them, and they come sorted.
        (last.replace(name) < Some(name)).then_some(())?;
        let labels = dict(reader, labels.chunks_exact(2).map(|pair| (&pair[0], text(reader, &pair[1]))))?;
        dict(reader, [(key, make(labels, samples))])
    };
    match (reply, reader.protocol) {
        (Reply::Map(items), Protocol::Resp3) => reader.list(items.chunks_exact(2).map(|pair| {
            let Reply::Array(items) = &pair[1] else { return None };
            series(&pair[0], items)
        })),
        (Reply::Array(entries), Protocol::Resp2) => reader.list(entries.iter().map(|entry| {
            let Reply::Array(items) = entry else { return None };
            series(items.first()?, &items[1..])
        })),
        _ => None,
    }
}

#[inline]
fn dict<'a, 'py>(
    reader: Reader<'py>,
    entries: impl IntoIterator<Item = (&'a Reply, Option<Object<'py>>)>,
) -> Option<Object<'py>> {
    let dict = PyDict::new(reader.py);
    for (name, value) in entries {
        dict.set_item(text(reader, name)?, value?).ok()?;
    }
    Some(dict.into_any())
}

#[inline]
fn text<'py>(reader: Reader<'py>, reply: &Reply) -> Option<Object<'py>> {
    match reply {
        Reply::Bulk(name) if **name != *b"null" => reader.decoding().name(name),
        Reply::Nil => Some(none(reader.py)),
        _ => None,
    }
}
