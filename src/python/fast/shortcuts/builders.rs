//! How each kind of call is laid out as a command.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyInt, PyList, PyString, PyTuple};

use super::{Draft, Layout};
use crate::python::fast::arguments::is_plain;
use crate::python::interpreter::{Object, exactly, intern};

pub const IN_ORDER: Layout = Layout { build: in_order, untouched: 0..usize::MAX };
pub const BY_ONE: Layout = Layout { build: by_one, untouched: 2..3 };
pub const FIELD_BY_ONE: Layout = Layout { build: field_by_one, untouched: 3..4 };
pub const KEYS: Layout = Layout { build: keys, untouched: 1..usize::MAX };
pub const FIELDS: Layout = Layout { build: fields, untouched: 2..usize::MAX };
pub const PAIRS: Layout = Layout { build: pairs, untouched: 0..0 };
pub const SET: Layout = Layout { build: set, untouched: 2..3 };
pub const HSET: Layout = Layout { build: hset, untouched: 3..4 };
pub const ZADD: Layout = Layout { build: zadd, untouched: 0..0 };
pub const ZRANGE: Layout = Layout { build: zrange, untouched: 0..0 };
pub const ZREVRANGE: Layout = Layout { build: zrevrange, untouched: 0..0 };
pub const BY_SCORE: Layout = Layout { build: by_score, untouched: 0..0 };
pub const XADD: Layout = Layout { build: xadd, untouched: 0..0 };
pub const XRANGE: Layout = Layout { build: |draft| id_range(draft, false), untouched: 3..4 };
pub const XREVRANGE: Layout = Layout { build: |draft| id_range(draft, true), untouched: 3..4 };
pub const BY_FLOAT: Layout = Layout { build: |draft| draft.add(0..2), untouched: 2..3 };
pub const SETBIT: Layout = Layout { build: setbit, untouched: 0..0 };
pub const HEXPIRE: Layout = Layout { build: hexpire, untouched: 0..0 };
pub const LMOVE: Layout = Layout { build: |draft| list_move(draft, 2), untouched: 4..5 };
pub const BLMOVE: Layout = Layout { build: blmove, untouched: 0..0 };
pub const BLOCKING_POP: Layout = Layout { build: blocking_pop, untouched: 2..3 };
pub const SCAN: Layout = Layout { build: scan, untouched: 1..2 };
pub const SORT: Layout = Layout { build: sort, untouched: 0..0 };
pub const DUMP: Layout = Layout { build: dump, untouched: 0..0 };
pub const RESTORE: Layout = Layout { build: restore, untouched: 3..4 };
pub const GEOSEARCH: Layout = Layout { build: geosearch, untouched: 0..0 };

impl<'a, 'py> Draft<'a, 'py> {
    /// An optional argument, unless it was left out or is None.
    #[inline]
    fn value(&self, place: usize) -> Option<&'a Object<'py>> {
        self.given[place].filter(|value| !value.is_none())
    }

    /// `None` for anything but True, False and None.
    #[inline]
    fn flag(&self, place: usize) -> Option<bool> {
        self.value(place).map_or(Some(false), |flag| Some(exactly::<PyBool>(flag)?.is_true()))
    }

    #[inline]
    fn add(&mut self, places: impl IntoIterator<Item = usize>) -> Option<()> {
        for place in places {
            self.args.push(self.given[place]?.clone());
        }
        Some(())
    }

    #[inline]
    fn add_word(&mut self, wanted: bool, word: &Bound<'py, PyString>) {
        if wanted {
            self.args.push(word.as_any().clone());
        }
    }

    /// For the words that redis-py writes as bytes.
    #[inline]
    fn add_bytes(&mut self, wanted: bool, word: &[u8]) {
        if wanted {
            self.args.push(PyBytes::new(self.py, word).into_any());
        }
    }

    /// Adds an argument, or its default if it was left out.
    #[inline]
    fn add_or(&mut self, place: usize, default: &Object<'py>) {
        self.args.push(self.given[place].unwrap_or(default).clone());
    }

    /// Adds an optional argument after its keyword.
    #[inline]
    fn add_option(&mut self, word: &[u8], place: usize) {
        if let Some(value) = self.value(place) {
            self.add_bytes(true, word);
            self.args.push(value.clone());
        }
    }

    /// Adds an int as text, unless it is under `least`.
    fn add_count(&mut self, count: &Object<'py>, least: i64) -> Option<()> {
        let count = exactly::<PyInt>(count)?.extract().ok().filter(|&count: &i64| count >= least)?;
        self.args.push(PyString::new(self.py, itoa::Buffer::new().format(count)).into_any());
        Some(())
    }

    /// Whether all these optional arguments were left out or are None.
    #[inline]
    fn lacks(&self, places: impl IntoIterator<Item = usize>) -> bool {
        places.into_iter().all(|place| self.value(place).is_none())
    }

    /// The argument, if it is a str and one of `words`.
    fn choice(&self, place: usize, words: &[&'static str]) -> Option<&'static str> {
        let text = exactly::<PyString>(self.given[place]?)?.to_str().ok()?;
        words.iter().copied().find(|&word| word == text)
    }

    /// Adds the items of a dict that has some.
    #[inline]
    fn add_pairs(&mut self, mapping: &Object<'py>, value_first: bool) -> Option<()> {
        let mapping = mapping.cast_exact::<PyDict>().ok().filter(|mapping| !mapping.is_empty())?;
        self.args.reserve(2 * mapping.len());
        // To find that there is no more would take another call.
        for (key, value) in mapping.iter().take(mapping.len()) {
            let (first, second) = if value_first { (value, key) } else { (key, value) };
            self.args.push(first);
            self.args.push(second);
        }
        Some(())
    }

    /// Adds a parameter that is one value or a list of them, and then the rest.
    #[inline]
    fn add_list_or_args(&mut self, place: usize) -> Option<()> {
        let (first, before) = (self.given[place]?, self.args.len());
        if let Some(list) = exactly::<PyList>(first) {
            self.args.extend(list);
        } else if let Some(tuple) = exactly::<PyTuple>(first) {
            self.args.extend(tuple);
        } else {
            self.args.push(first.clone());
        }
        self.args.extend(self.rest.iter().cloned());
        (self.args.len() > before).then_some(())
    }

    #[inline]
    fn ask_for_scores(&mut self, place: usize) -> Option<()> {
        let with_scores = self.flag(place)?;
        self.add_word(with_scores, intern!(self.py, "WITHSCORES"));
        self.options = Some(self.fast.hooks.score_options[usize::from(with_scores)].bind(self.py));
        Some(())
    }
}

/// The arguments as they come. Only the last may be optional.
fn in_order(draft: &mut Draft) -> Option<()> {
    for value in
        draft.given.iter().map_while(|value| value.filter(|value| !value.is_none())).chain(draft.rest)
    {
        draft.args.push(value.clone());
    }
    Some(())
}

/// `(name, amount=1)`
fn by_one(draft: &mut Draft) -> Option<()> {
    add_or_one::<1>(draft)
}

/// `(name, key, amount=1)`
fn field_by_one(draft: &mut Draft) -> Option<()> {
    add_or_one::<2>(draft)
}

fn add_or_one<const AMOUNT: usize>(draft: &mut Draft) -> Option<()> {
    draft.add(0..AMOUNT)?;
    draft.args.push(draft.given[AMOUNT].cloned().unwrap_or_else(|| PyInt::new(draft.py, 1).into_any()));
    Some(())
}

/// `(keys, *args)`
fn keys(draft: &mut Draft) -> Option<()> {
    draft.add_list_or_args(0)
}

/// `(name, keys, *args)`
fn fields(draft: &mut Draft) -> Option<()> {
    draft.add([0])?;
    draft.add_list_or_args(1)
}

/// `(mapping)`
fn pairs(draft: &mut Draft) -> Option<()> {
    draft.add_pairs(draft.given[0]?, false)
}

fn set(draft: &mut Draft) -> Option<()> {
    let py = draft.py;
    let (nx, xx, keep_ttl) = (draft.flag(4)?, draft.flag(5)?, draft.flag(6)?);
    let expiry = match (draft.value(2), draft.value(3)) {
        (None, None) => None,
        (Some(seconds), None) => Some((intern!(py, "EX"), seconds)),
        (None, Some(milliseconds)) => Some((intern!(py, "PX"), milliseconds)),
        _ => return None,
    };
    if (nx && xx) || expiry.is_some_and(|(_, time)| keep_ttl || !time.is_exact_instance_of::<PyInt>()) {
        return None;
    }
    draft.add(0..2)?;
    if let Some((unit, time)) = expiry {
        draft.add_word(true, unit);
        draft.args.push(time.clone());
    }
    draft.add_word(keep_ttl, intern!(py, "KEEPTTL"));
    if nx || xx {
        let first = draft.fast.hooks.set_puts_condition_first;
        let condition = if nx { intern!(py, "NX") } else { intern!(py, "XX") };
        draft.args.insert(if first { 2 } else { draft.args.len() }, condition.as_any().clone());
    }
    Some(())
}

fn hset(draft: &mut Draft) -> Option<()> {
    match (draft.value(1), draft.value(3)) {
        (Some(_), None) => draft.add(0..3),
        (None, Some(mapping)) => draft.add([0]).and_then(|()| draft.add_pairs(mapping, false)),
        _ => None,
    }
}

fn zadd(draft: &mut Draft) -> Option<()> {
    let (nx, xx) = (draft.flag(2)?, draft.flag(3)?);
    draft.add([0]).filter(|()| !(nx && xx))?;
    draft.add_bytes(nx, b"NX");
    draft.add_bytes(xx, b"XX");
    draft.add_bytes(draft.flag(4)?, b"CH");
    draft.add_pairs(draft.given[1]?, true)
}

fn zrange(draft: &mut Draft) -> Option<()> {
    draft.add(0..3).filter(|()| draft.flag(3) == Some(false))?;
    draft.ask_for_scores(4)
}

fn zrevrange(draft: &mut Draft) -> Option<()> {
    draft.add(0..3)?;
    draft.ask_for_scores(3)
}

fn by_score(draft: &mut Draft) -> Option<()> {
    draft.add(0..3)?;
    if draft.value(3).is_some() || draft.value(4).is_some() {
        draft.add_word(true, intern!(draft.py, "LIMIT"));
        draft.add(3..5)?;
    }
    draft.ask_for_scores(5)
}

fn xadd(draft: &mut Draft) -> Option<()> {
    draft.add([0])?;
    if let Some(length) = draft.value(3) {
        draft.add_bytes(true, b"MAXLEN");
        draft.add_bytes(draft.given[4].is_none() || draft.flag(4)?, b"~");
        draft.add_count(length, 0)?;
    }
    draft.add_or(2, intern!(draft.py, "*"));
    draft.add_pairs(draft.given[1]?, false)
}

fn id_range(draft: &mut Draft, is_reversed: bool) -> Option<()> {
    let ends = [intern!(draft.py, "-"), intern!(draft.py, "+")];
    draft.add([0])?;
    draft.add_or(1, ends[usize::from(is_reversed)]);
    draft.add_or(2, ends[usize::from(!is_reversed)]);
    let Some(count) = draft.value(3) else { return Some(()) };
    draft.add_bytes(true, b"COUNT");
    draft.add_count(count, 1)
}

fn setbit(draft: &mut Draft) -> Option<()> {
    let bit = draft.given[2].filter(|bit| is_plain(bit) || bit.is_exact_instance_of::<PyBool>())?;
    draft.add(0..2)?;
    draft.args.push(PyInt::new(draft.py, u8::from(bit.is_truthy().ok()?)).into_any());
    Some(())
}

fn hexpire(draft: &mut Draft) -> Option<()> {
    draft.add(0..2)?;
    draft.add_word(true, intern!(draft.py, "FIELDS"));
    draft.args.push(PyInt::new(draft.py, draft.rest.len()).into_any());
    draft.args.extend(draft.rest.iter().cloned());
    Some(())
}

/// `ends` is the place of `src`, which `dest` follows.
fn list_move(draft: &mut Draft, ends: usize) -> Option<()> {
    draft.add(0..2)?;
    draft.add_or(ends, intern!(draft.py, "LEFT"));
    draft.add_or(ends + 1, intern!(draft.py, "RIGHT"));
    Some(())
}

fn blmove(draft: &mut Draft) -> Option<()> {
    list_move(draft, 3)?;
    draft.add([2])
}

fn blocking_pop(draft: &mut Draft) -> Option<()> {
    draft.add_list_or_args(0)?;
    draft.args.push(draft.value(1).cloned().unwrap_or_else(|| PyInt::new(draft.py, 0).into_any()));
    Some(())
}

fn scan(draft: &mut Draft) -> Option<()> {
    draft.add_or(0, &PyInt::new(draft.py, 0));
    draft.add_option(b"MATCH", 1);
    draft.add_option(b"COUNT", 2);
    Some(())
}

fn sort(draft: &mut Draft) -> Option<()> {
    draft.add([0]).filter(|()| draft.lacks([1, 2, 4]))?;
    draft.add_option(b"BY", 3);
    draft.add_bytes(draft.flag(5)?, b"DESC");
    draft.add_bytes(draft.flag(6)?, b"ALPHA");
    draft.options = Some(draft.fast.hooks.sort_options.bind(draft.py));
    Some(())
}

fn dump(draft: &mut Draft) -> Option<()> {
    draft.options = Some(draft.fast.hooks.dump_options.bind(draft.py));
    draft.add([0])
}

fn restore(draft: &mut Draft) -> Option<()> {
    draft.add(0..3)?;
    draft.add_word(draft.flag(3)?, intern!(draft.py, "REPLACE"));
    Some(())
}

/// By radius. The releases of redis-py differ over a member, radius or count that is false.
fn geosearch(draft: &mut Draft) -> Option<()> {
    let is_clear =
        |place| draft.value(place).is_none_or(|it| is_plain(it) && it.is_truthy().unwrap_or(false));
    ([1, 5, 9].into_iter().all(is_clear) && draft.lacks(6..8)).then_some(())?;
    draft.add([0])?;
    if draft.lacks(2..4) {
        draft.add_bytes(true, b"FROMMEMBER");
        draft.add([1])?;
    } else {
        draft.add_bytes(true, b"FROMLONLAT");
        draft.add(2..4).filter(|()| draft.lacks([1]))?;
    }
    draft.add_bytes(true, b"BYRADIUS");
    draft
        .add([5])
        .filter(|()| draft.given[4].is_none() || draft.choice(4, &["m", "km", "mi", "ft"]).is_some())?;
    draft.add_or(4, intern!(draft.py, "m"));
    if !draft.lacks([8]) {
        draft.add_bytes(true, draft.choice(8, &["ASC", "DESC"])?.as_bytes());
    }
    draft.add_option(b"COUNT", 9);
    Some(())
}
