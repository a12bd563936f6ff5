//! Short accounts of an engine's data, however much there is. Looking changes no counter and no idle time.

mod difference;
mod elements;
mod status;
mod text;

use std::collections::{BTreeMap, BinaryHeap};

pub use difference::{Change, list_changes};
use pyo3::prelude::*;
pub use status::{ConnectionStatus, connection_status, is_shut_down};
pub use text::readable_word;

use super::engine::Engine;
use crate::engine::Keyspace;
use crate::protocol::glob;

/// One key at one moment.
#[derive(Clone)]
#[pyclass(frozen, get_all, module = "redlet._native")]
pub struct KeySummary {
    db: usize,
    /// No more than its first `NAME_BYTES`.
    name: Vec<u8>,
    kind: &'static str,
    /// Elements, or for a string bytes.
    length: usize,
    /// In milliseconds.
    time_to_live: Option<i64>,
    preview: String,
}

const NAME_BYTES: usize = 4096;

impl KeySummary {
    fn of(db: usize, keyspace: &Keyspace, slot: usize, now: i64) -> KeySummary {
        let (name, value) = (keyspace.key(slot), &keyspace.entry(slot).value);
        KeySummary {
            db,
            name: name[..name.len().min(NAME_BYTES)].to_vec(),
            kind: value.type_name(),
            length: value.stored().length(),
            time_to_live: keyspace.deadline(slot).map(|deadline| deadline.saturating_sub(now)),
            preview: elements::preview(value),
        }
    }
}

/// Keeps the least `limit` of what it is offered, and counts them all by kind.
struct Shortlist<T> {
    limit: usize,
    least: BinaryHeap<T>,
    counts: BTreeMap<&'static str, usize>,
}

type Listing<T> = (Vec<T>, BTreeMap<&'static str, usize>);

impl<T: Ord> Shortlist<T> {
    fn new(limit: usize) -> Shortlist<T> {
        Shortlist { limit, least: BinaryHeap::new(), counts: BTreeMap::new() }
    }

    fn offer(&mut self, kind: &'static str, item: T) {
        *self.counts.entry(kind).or_default() += 1;
        if self.least.len() < self.limit {
            self.least.push(item);
        } else if let Some(mut greatest) = self.least.peek_mut().filter(|greatest| item < **greatest) {
            *greatest = item;
        }
    }

    fn finish<U>(self, describe: impl FnMut(T) -> U) -> Listing<U> {
        (self.least.into_sorted_vec().into_iter().map(describe).collect(), self.counts)
    }
}

/// The first `limit` keys that match, by database and name, and how many match of each type.
#[pyfunction]
pub fn list_keys(
    py: Python,
    engine: &Engine,
    pattern: &[u8],
    db: Option<usize>,
    limit: usize,
) -> PyResult<Listing<KeySummary>> {
    engine.control(py, |cx| {
        cx.expire_due_everywhere();
        let (now, dbs, mut shortlist) = (cx.now(), &cx.state.dbs, Shortlist::new(limit));
        for index in (0..dbs.len()).filter(|&index| db.is_none_or(|db| db == index)) {
            for (slot, (name, entry)) in dbs[index].keyspace.table().entries().iter().enumerate() {
                if glob::selects(pattern, name) {
                    shortlist.offer(entry.value.type_name(), (index, name, slot));
                }
            }
        }
        shortlist.finish(|(db, _, slot)| KeySummary::of(db, &dbs[db].keyspace, slot, now))
    })
}
