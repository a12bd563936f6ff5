//! How a command changes a document.
//!
//! As in Redis, it finds every match first, and an error at one match keeps what was done to the others.

use std::cmp::{Ordering, Reverse};

use super::{NO_SUCH_KEY, TOO_DEEP, WRONG_TYPE};
use crate::engine::{Context, Event, Ttl};
use crate::modules::json::path::{Location, Path};
use crate::modules::json::value::{Json, Key, MAX_DEPTH};
use crate::modules::json::{Document, print};
use crate::protocol::{Error, Reply, Result};

/// A document may not pass this size by a write to several places at once, which multiplies it.
const MAX_MULTIPLIED_SIZE: usize = 1 << 30;

/// What a command has done to a key.
#[derive(Clone, Copy, PartialEq)]
pub enum Done {
    Nothing,
    Change,
    Removal,
}

/// A key that is open for writing.
pub struct Edit<'a> {
    /// None if there is no such key.
    pub root: Option<&'a mut Json>,
    /// The document to store, for a key that had none.
    pub created: Option<Json>,
    pub done: Done,
}

/// Opening a key for writing trips WATCH, whatever comes of it.
pub fn write<T>(
    cx: &mut Context,
    key: &[u8],
    event: Event,
    change: impl FnOnce(&mut Edit) -> Result<T>,
) -> Result<T> {
    let (result, created, done) = match cx.get_mut::<Document>(key) {
        Ok(document) => {
            let root = document.map(|document| &mut document.root);
            let mut edit = Edit { root, created: None, done: Done::Nothing };
            (change(&mut edit), edit.created, edit.done)
        }
        Err(_) => (Err(WRONG_TYPE), None, Done::Nothing),
    };
    if let Some(root) = created {
        cx.set(key, Document { root }, Ttl::Keep);
    } else if done == Done::Removal {
        cx.remove(key);
    }
    match done != Done::Nothing && result.is_ok() {
        true => cx.changed(key, event),
        false => cx.changed_quietly(key),
    }
    result
}

impl Edit<'_> {
    pub fn existing(&mut self) -> Result<&mut Json> {
        self.root.as_deref_mut().ok_or(NO_SUCH_KEY)
    }

    pub fn set_root(&mut self, value: Json) {
        match &mut self.root {
            Some(root) => **root = value,
            None => self.created = Some(value),
        }
        self.done = Done::Change;
    }

    /// Changes each wanted match, in the path's order. Returns a result for every match: None for the others.
    pub fn each<T>(
        &mut self,
        locations: &[Option<Location>],
        mut change: impl FnMut(&mut Json, &[Key]) -> Result<T>,
    ) -> Result<Vec<Option<T>>> {
        let root = self.existing()?;
        let results =
            locations.iter().map(|location| location.as_ref().map(|at| change(root, at)).transpose());
        let results = results.collect::<Result<Vec<_>>>()?;
        if results.iter().any(Option::is_some) {
            self.done = Done::Change;
        }
        Ok(results)
    }
}

/// Under a `$` path, every result; under a legacy one, the last of those that there are.
pub fn answer<T: Into<Reply>>(path: &str, results: Vec<Option<T>>, no_match: Error) -> Result<Reply> {
    match Path::is_legacy(path) {
        true => results.into_iter().flatten().next_back().map(Into::into).ok_or(no_match),
        false => Ok(Reply::array(results)),
    }
}

pub fn check_depth(location: &[Key], depth_below: usize) -> Result<()> {
    if location.len() + depth_below > MAX_DEPTH { Err(TOO_DEEP) } else { Ok(()) }
}

pub fn check_growth(root: &Json, places: usize, added_to_each: &[Json]) -> Result<()> {
    if places < 2 {
        return Ok(());
    }
    // A value's size leaves out the names that it shares, which its text has.
    let each = added_to_each.iter().map(|value| value.size().max(print(value).len())).sum();
    let growth = places.saturating_mul(each);
    if growth.saturating_add(root.size()) > MAX_MULTIPLIED_SIZE {
        return Err(Error::fixed(
            "ERR document would exceed redlet's limit of 1 GB for a write to several places",
        ));
    }
    Error::check_room(growth)
}

/// The order in which Redis changes the children of one value: elements from the last, so that the others keep
/// their indexes, and members by name. It shows in which members move into the gaps of deleted ones.
pub fn order(one: &[Key], other: &[Key]) -> Ordering {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Rank<'a> {
        Name(&'a [u8]),
        Number(Reverse<usize>),
    }
    fn rank(key: &Key) -> Rank<'_> {
        match key {
            Key::Index(index) => Rank::Number(Reverse(*index)),
            Key::Name(name) => key.index().map(Reverse).map_or(Rank::Name(name), Rank::Number),
        }
    }
    one.iter().map(rank).cmp(other.iter().map(rank))
}
