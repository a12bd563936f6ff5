//! How each kind of call is laid out as a command.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyInt, PyList, PyString, PyTuple};

use super::{Draft, Layout};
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

    /// Adds the items of a dict that has some.
    #[inline]
    fn add_pairs(&mut self, mapping: &Object<'py>, value_first: bool) -> Option<()> {
        let mapping = mapping.cast_exact::<PyDict>().ok().filter(|mapping| !mapping.is_empty())?;
        self.args.reserve(2 * mapping.len());
        for (key, value) in mapping {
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
    let (py, nx, xx) = (draft.py, draft.flag(2)?, draft.flag(3)?);
    draft.add([0]).filter(|()| !(nx && xx))?;
    draft.add_word(nx, intern!(py, "NX"));
    draft.add_word(xx, intern!(py, "XX"));
    draft.add_word(draft.flag(4)?, intern!(py, "CH"));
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
    draft.args.push(draft.given[2].unwrap_or(intern!(draft.py, "*").as_any()).clone());
    draft.add_pairs(draft.given[1]?, false)
}
