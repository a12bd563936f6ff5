//! The hash tables behind the keyspace and the large collections.

mod packed;
mod records;
mod scan;
mod slots;

pub use self::packed::PackedTable;
pub use self::scan::ScanStep;
use self::slots::{Keys, Slots};
pub use self::slots::{is_sparse, release_outgrown};
use crate::protocol::Bytes;

/// A map from byte strings whose entries lie in one vector, found through 4-byte slot numbers.
///
/// That makes a random entry constant time and a descending slot number a valid SCAN cursor. Unlike
/// indexmap it stores no hashes, which keeps an entry small.
#[derive(Clone, Debug)]
pub struct Table<V> {
    entries: Vec<(Bytes, V)>,
    slots: Slots,
}

impl<V> Keys for Vec<(Bytes, V)> {
    #[inline]
    fn key(&self, slot: usize) -> &[u8] {
        &self[slot].0
    }
}

impl<V> Default for Table<V> {
    fn default() -> Self {
        Table { entries: Vec::new(), slots: Slots::default() }
    }
}

impl<V> Table<V> {
    pub fn reserve(&mut self, more: usize) {
        self.entries.reserve(more);
        self.slots.reserve(more, &self.entries);
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub fn slot(&self, key: &[u8]) -> Option<usize> {
        self.slots.find(key, &self.entries)
    }

    #[inline]
    pub fn get(&self, key: &[u8]) -> Option<&V> {
        self.slot(key).map(|slot| &self.entries[slot].1)
    }

    #[inline]
    pub fn get_mut(&mut self, key: &[u8]) -> Option<&mut V> {
        self.slot(key).map(|slot| &mut self.entries[slot].1)
    }

    /// Every entry, indexed by slot.
    #[inline]
    pub fn entries(&self) -> &[(Bytes, V)] {
        &self.entries
    }

    #[inline]
    pub fn value_mut(&mut self, slot: usize) -> &mut V {
        &mut self.entries[slot].1
    }

    /// The slot of `key`, and whether `make` had to add it.
    #[inline]
    pub fn slot_or_insert(&mut self, key: &[u8], make: impl FnOnce() -> V) -> (usize, bool) {
        if let Some(slot) = self.slots.find_or_add(key, &self.entries) {
            return (slot, false);
        }
        let (slot, room) = (self.entries.len(), self.entries.capacity());
        self.entries.push((key.into(), make()));
        if self.entries.capacity() != room {
            release_outgrown(slot);
        }
        (slot, true)
    }

    /// Returns the value that was replaced.
    pub fn insert(&mut self, key: &[u8], value: V) -> Option<V> {
        let mut value = Some(value);
        let (slot, _) = self.slot_or_insert(key, || value.take().expect("made once"));
        value.map(|value| std::mem::replace(self.value_mut(slot), value))
    }

    pub fn remove(&mut self, key: &[u8]) -> Option<V> {
        self.slot(key).map(|slot| self.remove_slot(slot).1)
    }

    /// The last entry moves into the freed slot.
    pub fn remove_slot(&mut self, slot: usize) -> (Bytes, V) {
        let Table { entries, slots } = self;
        slots.swap_remove(slot, entries);
        let removed = entries.swap_remove(slot);
        if is_sparse(entries.len(), entries.capacity()) {
            entries.shrink_to(entries.len() * 2);
            slots.shrink_to(entries.len() * 2, entries);
        }
        removed
    }

    pub fn scan(&self, cursor: u64, count: usize) -> ScanStep {
        self.slots.scan(cursor, count)
    }

    /// Memory of the table itself, without what long keys and the values hold.
    pub fn heap_size(&self) -> usize {
        self.entries.len() * size_of::<(Bytes, V)>() + self.slots.heap_size()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn a_table_agrees_with_a_plain_map() {
        let (mut rng, mut table, mut model) = (fastrand::Rng::with_seed(1), Table::default(), HashMap::new());
        for step in 0..20_000 {
            let key = rng.u32(..500).to_string().into_bytes();
            if rng.u32(..20_000) > step {
                assert_eq!(table.insert(&key, step), model.insert(key, step));
            } else {
                assert_eq!(table.remove(&key), model.remove(&key));
            }
        }
        assert_eq!(table.len(), model.len());
    }

    /// Scans while odd keys come and go. Gives how often each scan has seen each even key.
    fn visits(rng: &mut fastrand::Rng, scans: usize) -> Vec<usize> {
        let (mut table, mut seen) = (Table::default(), vec![HashMap::<Bytes, usize>::new(); scans]);
        for number in 0..60 {
            table.insert(&Bytes::from_int(number), ());
        }
        let mut cursors = vec![Some(0); scans];
        while cursors.iter().any(Option::is_some) {
            let scan = rng.usize(..scans);
            if let Some(cursor) = cursors[scan] {
                let step = table.scan(cursor, 2);
                step.of(table.entries())
                    .for_each(|(key, ())| *seen[scan].entry(key.clone()).or_default() += 1);
                cursors[scan] = Some(step.next_cursor as u64).filter(|&cursor| cursor > 0);
            }
            for _ in 0..rng.usize(..4) {
                let odd = Bytes::from_int(rng.i64(0..30) * 2 + 1);
                if rng.usize(..4) == 0 {
                    table.insert(&odd, ())
                } else {
                    table.remove(&odd)
                };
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
