//! The keys of one database, with their deadlines.

use std::mem::{Discriminant, discriminant};

use super::deadlines::FieldDeadlines;
use crate::protocol::{Bytes, are_equal};
use crate::types::{Hash, Kind, PackedTable, Value, is_sparse, release_outgrown};

const NO_DEADLINE: u32 = u32::MAX;
/// Beside its own bytes: a value, its usage, and on average what the table takes.
const BYTES_PER_KEY: usize = size_of::<Value>() + 4 + 12;

/// Plain storage: nothing here reads the clock or tells anyone of a change.
///
/// A key's slot is its place in each vector. They are kept apart, so that no padding lies between them.
#[derive(Clone, Default)]
pub struct Keyspace {
    table: PackedTable<1>,
    values: Vec<Value>,
    /// When each key was last used or, under an LFU policy, how often.
    usages: Vec<u32>,
    /// A binary heap of (deadline, slot).
    heap: Vec<(i64, u32)>,
    /// Each key's place in the heap, so that a deadline can be changed. Keys beyond its end have none.
    heap_indexes: Vec<u32>,
    field_deadlines: FieldDeadlines,
    /// What keys and values are counted to hold on the heap, but for the value in `open`.
    heap_bytes: usize,
    /// The slot last handed out for change. Its size is counted when another takes its place.
    open: Option<usize>,
}

impl Keyspace {
    /// From keys to slots. It may show keys that are past their deadline.
    #[inline]
    pub fn table(&self) -> &PackedTable<1> {
        &self.table
    }

    /// Tries the `likely` slot first, which saves a lookup that would miss the cache.
    #[inline]
    pub fn slot_with_hint(&self, key: &[u8], likely: usize) -> Option<usize> {
        let is_there = likely < self.table.len() && are_equal(self.key(likely), key);
        if is_there { Some(likely) } else { self.table.slot(key) }
    }

    pub fn reserve(&mut self, keys: usize) {
        self.table.reserve(keys);
        self.values.reserve(keys);
        self.usages.reserve(keys);
    }

    #[inline]
    pub fn key(&self, slot: usize) -> &[u8] {
        self.table.entry(slot)[0]
    }

    /// In the order of their slots.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        (0..self.table.len()).map(|slot| self.key(slot))
    }

    #[inline]
    pub fn value(&self, slot: usize) -> &Value {
        &self.values[slot]
    }

    /// In the order of their slots.
    pub fn entries(&self) -> impl Iterator<Item = (&[u8], &Value)> {
        self.keys().zip(&self.values)
    }

    #[inline]
    pub fn usage(&self, slot: usize) -> u32 {
        self.usages[slot]
    }

    #[inline]
    pub fn set_usage(&mut self, slot: usize, usage: u32) {
        self.usages[slot] = usage;
    }

    #[inline]
    pub fn value_mut(&mut self, slot: usize) -> &mut Value {
        if self.open != Some(slot) {
            self.heap_bytes =
                (self.heap_bytes + self.size_in(self.open)).saturating_sub(self.size_in(Some(slot)));
            self.open = Some(slot);
        }
        &mut self.values[slot]
    }

    #[inline]
    fn size_in(&self, slot: Option<usize>) -> usize {
        match slot.map(|slot| self.value(slot)) {
            None => 0,
            Some(Value::String(string)) => string.heap_size(),
            Some(value) => value.stored().counted_size(),
        }
    }

    /// The bytes that one key takes, its share of the table included.
    pub fn memory_of(&self, slot: usize) -> usize {
        let timer = self.deadline(slot).map_or(0, |_| size_of::<(i64, u32)>());
        BYTES_PER_KEY + timer + self.key(slot).len() + self.size_in(Some(slot))
    }

    /// The sum of `memory_of`, in constant time.
    pub fn memory(&self) -> usize {
        BYTES_PER_KEY * self.table.len()
            + size_of_val(&self.heap[..])
            + self.heap_bytes
            + self.size_in(self.open)
    }

    /// The most that adding so many keys allocates for the table and the deadlines.
    pub fn growth(&self, keys: usize) -> usize {
        let doubled = |length: usize, capacity: usize, each: usize| {
            let length = length.saturating_add(keys);
            if length > capacity { length.saturating_mul(2 * each) } else { 0 }
        };
        doubled(self.values.len(), self.values.capacity(), BYTES_PER_KEY)
            .saturating_add(doubled(self.values.len(), self.table.capacity(), 8))
            .saturating_add(doubled(self.heap.len(), self.heap.capacity(), size_of::<(i64, u32)>()))
            .saturating_add(doubled(
                self.values.len(),
                self.heap_indexes.capacity().max(self.values.capacity()),
                4,
            ))
    }

    /// About what a clone allocates. It shares strings and large collections, and copies packed ones.
    pub fn size_of_copy(&self) -> usize {
        const LARGEST_PACKED: usize = 16 << 10;
        let copied = self
            .values
            .iter()
            .filter(|value| Bytes::of(value).is_none())
            .map(|value| value.stored().heap_size().min(LARGEST_PACKED));
        self.table.heap_size()
            + BYTES_PER_KEY * self.values.len()
            + size_of_val(&self.heap[..])
            + copied.sum::<usize>() * 5 / 4
    }

    /// Becomes a copy of `other` in the memory that it already has, which is several times quicker.
    pub fn copy_from(&mut self, other: &Keyspace) {
        self.table.copy_from(&other.table);
        self.values.clone_from(&other.values);
        self.usages.clone_from(&other.usages);
        self.heap.clone_from(&other.heap);
        self.heap_indexes.clone_from(&other.heap_indexes);
        self.field_deadlines.clone_from(&other.field_deadlines);
        (self.heap_bytes, self.open) = (other.heap_bytes, other.open);
    }

    /// Moves every deadline, of keys and of hash fields.
    pub fn postpone_deadlines(&mut self, milliseconds: i64) {
        self.heap.iter_mut().for_each(|timer| timer.0 = timer.0.saturating_add(milliseconds));
        for slot in Vec::from_iter(self.field_deadlines.keys().filter_map(|key| self.table.slot(key))) {
            if let Some(hash) = Hash::of_mut(self.value_mut(slot)) {
                hash.shift_deadlines(milliseconds);
            }
            self.reindex_fields(slot);
        }
    }

    /// Adds a key or replaces its value, keeping its deadline. Returns its slot and the old value's type.
    #[inline(always)]
    pub fn insert(
        &mut self,
        key: &[u8],
        value: impl Into<Value>,
        usage: u32,
    ) -> (usize, Option<Discriminant<Value>>) {
        let (slot, added) = self.table.slot_or_insert([key]);
        if added {
            let is_full = self.values.len() == self.values.capacity();
            self.values.push(Value::String(Bytes::EMPTY));
            self.usages.push(usage);
            if is_full {
                release_outgrown(slot);
            }
            self.heap_bytes += key.len();
        }
        let place = self.value_mut(slot);
        let old = discriminant(place);
        // Made in its place once that holds no memory: moving a value that has just been made stalls the processor.
        if !matches!(place, Value::String(string) if string.is_inline()) {
            *place = Value::String(Bytes::EMPTY);
        }
        std::mem::forget(std::mem::replace(place, value.into()));
        self.field_deadlines.set(key, next_field_deadline(&self.values[slot]));
        (slot, (!added).then_some(old))
    }

    pub fn remove(&mut self, slot: usize) -> (Bytes, Value) {
        self.set_deadline(slot, None);
        self.value_mut(slot);
        self.open = None;
        let (key, value): (Bytes, _) = (self.table.owned(slot, 0), self.values.swap_remove(slot));
        self.table.remove_slot(slot);
        self.usages.swap_remove(slot);
        self.heap_bytes = self.heap_bytes.saturating_sub(key.len());
        if self.heap_indexes.len() > self.values.len() {
            self.heap_indexes.swap_remove(slot);
            if let Some(timer) =
                self.heap_indexes.get(slot).and_then(|&index| self.heap.get_mut(index as usize))
            {
                timer.1 = slot as u32;
            }
        }
        if is_sparse(self.values.len(), self.values.capacity()) {
            self.values.shrink_to(2 * self.values.len());
            self.usages.shrink_to(2 * self.values.len());
            self.heap_indexes.shrink_to(2 * self.values.len());
        }
        self.field_deadlines.set(&key, None);
        (key, value)
    }

    /// In milliseconds since the epoch.
    #[inline]
    pub fn deadline(&self, slot: usize) -> Option<i64> {
        self.heap.get(*self.heap_indexes.get(slot)? as usize).map(|timer| timer.0)
    }

    #[inline]
    pub fn set_deadline(&mut self, slot: usize, deadline: Option<i64>) {
        let index = self.heap_indexes.get(slot).copied().unwrap_or(NO_DEADLINE);
        match (deadline, index) {
            (None, NO_DEADLINE) => {}
            (None, _) => {
                self.heap_indexes[slot] = NO_DEADLINE;
                self.heap.swap_remove(index as usize);
                self.sift(index as usize);
            }
            (Some(deadline), NO_DEADLINE) => {
                self.heap_indexes.resize(self.heap_indexes.len().max(slot + 1), NO_DEADLINE);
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
        if let Value::Hash(hash) = &self.values[slot] {
            self.field_deadlines.set(self.table.entry(slot)[0], hash.next_deadline());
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
        self.heap_indexes[timer.1 as usize] = index as u32;
    }
}

#[inline]
fn next_field_deadline(value: &Value) -> Option<i64> {
    if let Value::Hash(hash) = value { hash.next_deadline() } else { None }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn deadlines_and_memory_follow_their_keys_and_the_earliest_is_first() {
        let (mut rng, mut keyspace, mut model) =
            (fastrand::Rng::with_seed(3), Keyspace::default(), HashMap::new());
        for _ in 0..5000 {
            let number = rng.usize(..40);
            let key = Bytes::from(format!("{number:width$}", width = number * 8));
            let (slot, _) = keyspace.insert(&key, Bytes::from(vec![0; rng.usize(..60)]), 0);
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
            assert_eq!(
                keyspace.memory(),
                (0..model.len()).map(|slot| keyspace.memory_of(slot)).sum::<usize>()
            );
            for (key, deadline) in &model {
                assert_eq!(keyspace.deadline(keyspace.table().slot(key).unwrap()), *deadline);
            }
        }
    }
}
