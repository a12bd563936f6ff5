//! The hash tables behind the keyspace and the large collections.

mod packed;
mod records;
mod scan;
mod slots;

pub use self::packed::PackedTable;
pub use self::records::Records;
pub use self::scan::ScanStep;
use self::slots::{Keys, Slots};
pub use self::slots::{is_sparse, release_outgrown};
use crate::protocol::Bytes;

/// A map from byte strings whose entries lie in one vector, found through their slot numbers.
///
/// Unlike indexmap it stores no hashes, which keeps an entry small.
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
}
