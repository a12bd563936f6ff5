//! The table of a large hash, set or sorted set, and of a database's keys.

use super::ScanStep;
use super::records::Records;
use super::slots::{Slots, is_sparse};
use crate::protocol::Bytes;

/// Like a `Table` whose entries are `N` byte strings, the key first, in about half the memory.
///
/// Slots make a random entry constant time, and a descending slot number a valid SCAN cursor.
#[derive(Clone, Default)]
pub struct PackedTable<const N: usize> {
    records: Records<N>,
    slots: Slots,
}

impl<const N: usize> PackedTable<N> {
    pub fn reserve(&mut self, more: usize) {
        self.slots.reserve(more, &self.records);
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.records.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn slot(&self, key: &[u8]) -> Option<usize> {
        self.slots.find(key, &self.records)
    }

    #[inline(always)]
    pub fn entry(&self, slot: usize) -> [&[u8]; N] {
        self.records.get(slot)
    }

    /// One string of an entry, which is shared if it is long.
    #[inline(always)]
    pub fn owned<T: for<'a> From<&'a [u8]> + From<Bytes>>(&self, slot: usize, which: usize) -> T {
        self.records.owned(slot, which)
    }

    /// Returns whether the key is new.
    #[inline]
    pub fn insert(&mut self, entry: [&[u8]; N]) -> bool {
        let (slot, is_new) = self.slot_or_insert(entry);
        if !is_new && N > 1 {
            self.set(slot, entry);
        }
        is_new
    }

    /// Replaces an entry by one with the same key.
    #[inline]
    pub fn set(&mut self, slot: usize, entry: [&[u8]; N]) {
        self.records.set(slot, entry);
    }

    /// The slot of the entry's key, and whether the entry had to be added.
    #[inline]
    pub fn slot_or_insert(&mut self, entry: [&[u8]; N]) -> (usize, bool) {
        let Some(slot) = self.slots.find_or_add(entry[0], &self.records) else {
            self.records.push(entry);
            return (self.len() - 1, true);
        };
        (slot, false)
    }

    /// How many keys it can find before it grows.
    pub fn capacity(&self) -> usize {
        self.slots.capacity()
    }

    /// Becomes a copy of `other` in the memory that it already has.
    pub fn copy_from(&mut self, other: &Self) {
        self.records.copy_from(&other.records);
        self.slots.copy_from(&other.slots);
    }

    /// The last entry moves into the freed slot.
    #[inline]
    pub fn remove_slot(&mut self, slot: usize) {
        self.slots.swap_remove(slot, &self.records);
        self.records.swap_remove(slot);
        if is_sparse(self.len(), self.slots.capacity()) {
            self.slots.shrink_to(self.len() * 2, &self.records);
        }
    }

    pub fn scan(&self, cursor: u64, count: usize) -> ScanStep {
        self.slots.scan(cursor, count)
    }

    /// About how much more Redis's dict takes for these entries.
    #[inline]
    pub fn saving(&self) -> usize {
        34 * self.len()
    }

    #[inline]
    pub fn heap_size(&self) -> usize {
        self.records.heap_size() + self.slots.heap_size()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn a_packed_table_agrees_with_a_plain_map() {
        let (mut rng, mut table) = (fastrand::Rng::with_seed(1), PackedTable::<2>::default());
        let (mut model, lengths) = (HashMap::new(), [0, 1, 7, 8, 40, 255, 256, 900]);
        for step in 0..30_000 {
            let number = rng.usize(..500);
            let key = format!("{number:width$}", width = lengths[number % 8]).into_bytes();
            if rng.u32(..30_000) > step {
                let value = vec![step as u8; lengths[rng.usize(..8)]];
                assert_eq!(table.insert([&key, &value]), model.insert(key, value).is_none());
            } else {
                let removed = table.slot(&key).map(|slot| table.remove_slot(slot));
                assert_eq!(removed.is_some(), model.remove(&key).is_some());
            }
            if step % 500 == 0 {
                for copy in [&table, &table.clone()] {
                    let found = |key| copy.slot(key).map(|slot| copy.owned::<Bytes>(slot, 1));
                    assert!(model.iter().all(|(key, value)| found(key).as_deref() == Some(value)));
                    assert_eq!((copy.len(), copy.heap_size()), (model.len(), table.heap_size()));
                }
            }
        }
    }

    #[test]
    fn every_key_is_found_as_slots_outgrow_two_bytes() {
        // Removals leave tombstones, which make the table grow before it is full.
        for removed in [0, 30_000] {
            let mut table = PackedTable::<1>::default();
            for number in 0..70_000 + removed {
                assert!(table.insert([&Bytes::from_int(number)]));
                if (50_000..50_000 + removed).contains(&number) {
                    table.remove_slot(table.slot(&Bytes::from_int(number - 50_000)).unwrap());
                }
            }
            let found = |key: Bytes| table.slot(&key).is_some_and(|slot| table.entry(slot) == [&*key]);
            assert!(table.len() == 70_000 && (removed..70_000 + removed).map(Bytes::from_int).all(found));
        }
    }

    /// Scans while odd keys come and go. Gives how often each scan has seen each even key.
    fn visits(rng: &mut fastrand::Rng, scans: usize) -> Vec<usize> {
        let (mut table, mut seen) =
            (PackedTable::<1>::default(), vec![HashMap::<Bytes, usize>::new(); scans]);
        for number in 0..60 {
            table.insert([&Bytes::from_int(number)]);
        }
        let mut cursors = vec![Some(0); scans];
        while cursors.iter().any(Option::is_some) {
            let scan = rng.usize(..scans);
            if let Some(cursor) = cursors[scan] {
                let step = table.scan(cursor, 2);
                step.slots().for_each(|slot| *seen[scan].entry(table.owned(slot, 0)).or_default() += 1);
                cursors[scan] = Some(step.next_cursor as u64).filter(|&cursor| cursor > 0);
            }
            for _ in 0..rng.usize(..4) {
                let odd = Bytes::from_int(rng.i64(0..30) * 2 + 1);
                if rng.usize(..4) == 0 {
                    table.insert([&odd]);
                } else if let Some(slot) = table.slot(&odd) {
                    table.remove_slot(slot);
                }
            }
        }
        let evens = || (0..30).map(|number| Bytes::from_int(number * 2));
        seen.iter().flat_map(|seen| evens().map(|key| seen.get(&key).copied().unwrap_or(0))).collect()
    }

    #[test]
    fn a_scan_sees_every_key_that_stays_and_a_lone_one_sees_it_once() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..300 {
            assert_eq!(visits(&mut rng, 1), [1; 30]);
            assert!(!visits(&mut rng, 3).contains(&0));
        }
    }
}
