//! Short accounts of an engine's keys, however many there are.

use std::collections::{BTreeMap, BinaryHeap};

use super::preview::preview;
use crate::engine::{Context, Keyspace};
use crate::protocol::glob;

/// One key at one moment.
#[derive(Clone)]
pub struct KeySummary {
    pub db: usize,
    /// No more than its first `NAME_BYTES`.
    pub name: Vec<u8>,
    pub kind: &'static str,
    /// Elements, or for a string bytes.
    pub length: usize,
    /// In milliseconds.
    pub time_to_live: Option<i64>,
    pub preview: String,
}

const NAME_BYTES: usize = 4096;

impl KeySummary {
    pub(super) fn of(db: usize, keyspace: &Keyspace, slot: usize, now: i64) -> KeySummary {
        let (name, value) = (keyspace.key(slot), keyspace.value(slot));
        KeySummary {
            db,
            name: name[..name.len().min(NAME_BYTES)].to_vec(),
            kind: value.type_name(),
            length: value.stored().length(),
            time_to_live: keyspace.deadline(slot).map(|deadline| deadline.saturating_sub(now)),
            preview: preview(value),
        }
    }
}

/// Keeps the least `limit` of what it is offered, and counts them all by kind.
pub(super) struct Shortlist<T> {
    limit: usize,
    least: BinaryHeap<T>,
    counts: BTreeMap<&'static str, usize>,
}

/// The first few, and how many there are of each kind.
pub type Listing<T> = (Vec<T>, BTreeMap<&'static str, usize>);

impl<T: Ord> Shortlist<T> {
    pub(super) fn new(limit: usize) -> Shortlist<T> {
        Shortlist { limit, least: BinaryHeap::new(), counts: BTreeMap::new() }
    }

    pub(super) fn offer(&mut self, kind: &'static str, item: T) {
        *self.counts.entry(kind).or_default() += 1;
        if self.least.len() < self.limit {
            self.least.push(item);
        } else if let Some(mut greatest) = self.least.peek_mut().filter(|greatest| item < **greatest) {
            *greatest = item;
        }
    }

    pub(super) fn finish<U>(self, describe: impl FnMut(T) -> U) -> Listing<U> {
        (self.least.into_sorted_vec().into_iter().map(describe).collect(), self.counts)
    }
}

/// The first `limit` keys that match, by database and name, and how many match of each type.
pub fn list_keys(cx: &mut Context, pattern: &[u8], db: Option<usize>, limit: usize) -> Listing<KeySummary> {
    cx.expire_due_everywhere();
    let (now, mut shortlist) = (cx.now(), Shortlist::new(limit));
    for (index, keyspace) in
        cx.state.keyspaces().enumerate().filter(|(index, _)| db.is_none_or(|db| db == *index))
    {
        for (slot, (name, value)) in keyspace.entries().enumerate() {
            if glob::selects(pattern, name) {
                shortlist.offer(value.type_name(), (index, name, slot));
            }
        }
    }
    shortlist.finish(|(db, _, slot)| KeySummary::of(db, cx.state.keyspace(db), slot, now))
}
