//! The keys of one database, with their deadlines.

use super::deadlines::FieldDeadlines;
use crate::protocol::Bytes;
use crate::types::{Table, Value};

const NO_DEADLINE: u32 = u32::MAX;

#[derive(Clone)]
pub struct Entry {
    pub value: Value,
    /// When the key was last used or, under an LFU policy, how often.
    pub usage: u32,
    heap_index: u32,
}

/// Plain storage: nothing here reads the clock or tells anyone of a change.
#[derive(Clone, Default)]
pub struct Keyspace {
    table: Table<Entry>,
    /// A binary heap of (deadline, slot). Entries know their place in it, so a deadline can be changed.
    heap: Vec<(i64, u32)>,
    field_deadlines: FieldDeadlines,
}

impl Keyspace {
    /// Read access by key or by slot. It may show keys that are past their deadline.
    #[inline]
    pub fn table(&self) -> &Table<Entry> {
        &self.table
    }

    pub fn reserve(&mut self, keys: usize) {
        self.table.reserve(keys);
    }

    #[inline]
    pub fn entry(&self, slot: usize) -> &Entry {
        &self.table.entries()[slot].1
    }

    #[inline]
    pub fn key(&self, slot: usize) -> &Bytes {
        &self.table.entries()[slot].0
    }

    #[inline]
    pub fn entry_mut(&mut self, slot: usize) -> &mut Entry {
        self.table.value_mut(slot)
    }

    /// Adds a key or replaces its value, keeping its deadline. Returns its slot and the old value.
    #[inline]
    pub fn insert(&mut self, key: &[u8], value: Value, usage: u32) -> (usize, Option<Value>) {
        self.field_deadlines.set(key, next_field_deadline(&value));
        let blank = || Entry { value: Value::String(Bytes::EMPTY), usage, heap_index: NO_DEADLINE };
        let (slot, added) = self.table.slot_or_insert(key, blank);
        let old = std::mem::replace(&mut self.entry_mut(slot).value, value);
        (slot, (!added).then_some(old))
    }

    pub fn remove(&mut self, slot: usize) -> (Bytes, Value) {
        self.set_deadline(slot, None);
        let (key, entry) = self.table.remove_slot(slot);
        if let Some((_, moved)) =
            self.table.entries().get(slot).filter(|moved| moved.1.heap_index != NO_DEADLINE)
        {
            self.heap[moved.heap_index as usize].1 = slot as u32;
        }
        self.field_deadlines.set(&key, None);
        (key, entry.value)
    }

    /// In milliseconds since the epoch.
    #[inline]
    pub fn deadline(&self, slot: usize) -> Option<i64> {
        self.heap.get(self.entry(slot).heap_index as usize).map(|timer| timer.0)
    }

    #[inline]
    pub fn set_deadline(&mut self, slot: usize, deadline: Option<i64>) {
        let index = self.entry(slot).heap_index;
        match (deadline, index) {
            (None, NO_DEADLINE) => {}
            (None, _) => {
                self.entry_mut(slot).heap_index = NO_DEADLINE;
                self.heap.swap_remove(index as usize);
                self.sift(index as usize);
            }
            (Some(deadline), NO_DEADLINE) => {
                self.heap.push((deadline, slot as u32));
                self.sift(self.heap.len() - 1);
            }
            (Some(deadline), _) => {
                self.heap[index as usize].0 = deadline;
                self.sift(index as usize);
            }
        }
    }

    /// The deadline and slot of each key that has one, the earliest first and the rest in no order.
    #[inline]
    pub fn deadlines(&self) -> &[(i64, u32)] {
        &self.heap
    }

    #[inline]
    pub fn field_deadlines(&self) -> &FieldDeadlines {
        &self.field_deadlines
    }

    /// To be called when the value in `slot` has changed in place.
    #[inline]
    pub fn reindex_fields(&mut self, slot: usize) {
        let (key, entry) = &self.table.entries()[slot];
        if let Value::Hash(hash) = &entry.value {
            self.field_deadlines.set(key, hash.next_deadline());
        }
    }

    /// Moves the timer at `index`, if there is one, up or down to where it belongs.
    fn sift(&mut self, mut index: usize) {
        let Some(&timer) = self.heap.get(index) else { return };
        while index > 0 && self.heap[(index - 1) / 2].0 > timer.0 {
            self.place(index, self.heap[(index - 1) / 2]);
            index = (index - 1) / 2;
        }
        while let Some(child) = (2 * index + 1..self.heap.len().min(2 * index + 3))
            .min_by_key(|&child| self.heap[child].0)
            .filter(|&child| self.heap[child].0 < timer.0)
        {
            self.place(index, self.heap[child]);
            index = child;
        }
        self.place(index, timer);
    }

    #[inline]
    fn place(&mut self, index: usize, timer: (i64, u32)) {
        self.heap[index] = timer;
        self.entry_mut(timer.1 as usize).heap_index = index as u32;
    }
}

#[inline]
fn next_field_deadline(value: &Value) -> Option<i64> {
    if let Value::Hash(hash) = value { hash.next_deadline() } else { None }
}

const _: () = assert!(size_of::<(Bytes, Entry)>() <= 56, "a small key must take less memory than in Redis");

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn deadlines_follow_their_keys_and_the_earliest_is_first() {
        let (mut rng, mut keyspace, mut model) =
            (fastrand::Rng::with_seed(3), Keyspace::default(), HashMap::new());
        for _ in 0..5000 {
            let key = Bytes::from_int(rng.i64(0..40));
            let (slot, _) = keyspace.insert(&key, Bytes::EMPTY.into(), 0);
            if rng.u8(..4) == 0 {
                keyspace.remove(slot);
                model.remove(&key);
            } else {
                let deadline = (rng.u8(..4) > 0).then(|| rng.i64(0..100));
                keyspace.set_deadline(slot, deadline);
                model.insert(key, deadline);
            }
            assert_eq!(
                keyspace.deadlines().first().map(|timer| timer.0),
                model.values().flatten().min().copied()
            );
            for (key, deadline) in &model {
                assert_eq!(keyspace.deadline(keyspace.table().slot(key).unwrap()), *deadline);
            }
        }
    }
}
