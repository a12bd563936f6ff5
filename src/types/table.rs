//! The hash table behind the keyspace and the large collections.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::HashSet;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use parking_lot::Mutex;

use crate::protocol::Bytes;

/// A map from byte strings whose entries lie in one vector, found through 4-byte slot numbers.
///
/// That makes a random entry constant time and a descending slot number a valid SCAN cursor. Unlike
/// indexmap it stores no hashes, which is what keeps a key smaller than in Redis.
#[derive(Clone, Debug)]
pub struct Table<V> {
    entries: Vec<(Bytes, V)>,
    slots: HashTable<u32>,
    seed: RandomState,
    last_scan: LastScan,
}

/// Keeps the latest scan from visiting again the entries that a removal has moved into its way.
///
/// Redis may repeat an entry too, but only when its table is resized. A copy of a table starts with none.
#[derive(Debug, Default)]
struct LastScan(Mutex<Option<Box<Progress>>>);

#[derive(Debug, Default)]
struct Progress {
    cursor: usize,
    /// Slots below the cursor whose entries came from above it.
    passed: HashSet<usize>,
}

impl Clone for LastScan {
    fn clone(&self) -> LastScan {
        LastScan::default()
    }
}

impl Progress {
    #[cold]
    fn follow_move(&mut self, from: usize, to: usize) {
        self.passed.remove(&to);
        if from != to && (from >= self.cursor || self.passed.remove(&from)) && to < self.cursor {
            self.passed.insert(to);
        }
    }
}

/// One step of a scan.
pub struct ScanStep {
    pub next_cursor: usize,
    slots: Range<usize>,
    passed: Vec<usize>,
}

impl ScanStep {
    /// For a collection that is small enough to be returned at once.
    pub fn whole(len: usize) -> ScanStep {
        ScanStep { next_cursor: 0, slots: 0..len, passed: Vec::new() }
    }

    /// Those of the collection's entries that it visits.
    pub fn of<'a, T>(&self, entries: &'a [T]) -> impl Iterator<Item = &'a T> {
        self.slots.clone().filter(|slot| self.passed.binary_search(slot).is_err()).map(|slot| &entries[slot])
    }
}

#[inline]
fn hash(seed: &RandomState, key: &[u8]) -> u64 {
    let mut hasher = seed.build_hasher();
    hasher.write(key);
    hasher.finish()
}

/// mimalloc keeps the blocks that a growing table leaves behind, which add half again to its memory.
#[cold]
fn release_outgrown(entries: usize) {
    if entries >= 1 << 13 {
        #[cfg(feature = "python")]
        mimalloc::collect(true);
    }
}

impl<V> Default for Table<V> {
    fn default() -> Self {
        Table {
            entries: Vec::new(),
            slots: HashTable::new(),
            seed: RandomState::default(),
            last_scan: LastScan::default(),
        }
    }
}

impl<V> Table<V> {
    pub fn reserve(&mut self, more: usize) {
        let Table { entries, slots, seed, .. } = self;
        entries.reserve(more);
        slots.reserve(more, |&slot| hash(seed, &entries[slot as usize].0));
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
        let found = self.slots.find(hash(&self.seed, key), |&slot| *self.entries[slot as usize].0 == *key);
        found.map(|&slot| slot as usize)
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
        if self.slots.len() == self.slots.capacity() {
            self.make_room();
        }
        let Table { entries, slots, seed, .. } = self;
        let key_at = |slot: &u32| &*entries[*slot as usize].0;
        match slots.entry(hash(seed, key), |slot| key_at(slot) == key, |slot| hash(seed, key_at(slot))) {
            Entry::Occupied(found) => (*found.get() as usize, false),
            Entry::Vacant(vacant) => {
                let (slot, room) = (entries.len(), entries.capacity());
                let short_slot = slot.try_into().expect("a table holds fewer than 2^32 entries");
                entries.push((key.into(), make()));
                vacant.insert(short_slot);
                if entries.capacity() != room {
                    release_outgrown(slot);
                }
                (slot, true)
            }
        }
    }

    #[cold]
    fn make_room(&mut self) {
        let Table { entries, slots, seed, .. } = self;
        slots.reserve(1, |&slot| hash(seed, &entries[slot as usize].0));
        release_outgrown(entries.len());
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
        let Table { entries, slots, seed, .. } = self;
        let removed = entries.swap_remove(slot);
        if let Some(progress) = self.last_scan.0.get_mut() {
            progress.follow_move(entries.len(), slot);
        }
        if let Ok(found) = slots.find_entry(hash(seed, &removed.0), |&at| at as usize == slot) {
            found.remove();
        }
        if let Some((moved, _)) = entries.get(slot) {
            let was = entries.len();
            *slots.find_mut(hash(seed, moved), |&at| at as usize == was).expect("every entry has a slot") =
                slot as u32;
        }
        if entries.capacity() > 64 && entries.len() < entries.capacity() / 8 {
            entries.shrink_to(entries.len() * 2);
            slots.shrink_to(entries.len() * 2, |&at| hash(seed, &entries[at as usize].0));
        }
        removed
    }

    /// A scan walks down from the top, and removal only moves an entry down, so none is missed.
    ///
    /// Another scan that has waited at the same cursor has passed the same entries, so it can take over.
    pub fn scan(&self, cursor: u64, count: usize) -> ScanStep {
        let end = if cursor == 0 { self.len() } else { cursor.min(self.len() as u64) as usize };
        let slots = end.saturating_sub(count)..end;
        let mut last = self.last_scan.0.lock();
        let mut progress = last.take().filter(|last| last.cursor as u64 == cursor).unwrap_or_default();
        let passed = match progress.passed.is_empty() {
            true => Vec::new(),
            false => slots.clone().filter(|slot| progress.passed.remove(slot)).collect(),
        };
        progress.cursor = slots.start;
        *last = (slots.start > 0).then_some(progress);
        ScanStep { next_cursor: slots.start, slots, passed }
    }

    /// Becomes a copy of `other` in the memory that it already has.
    pub fn copy_from(&mut self, other: &Table<V>)
    where
        V: Clone,
    {
        self.entries.clone_from(&other.entries);
        self.slots.clone_from(&other.slots);
        self.seed = other.seed.clone();
        self.last_scan = LastScan::default();
    }

    /// The most that adding so many entries allocates for the table itself.
    pub fn growth(&self, more: usize) -> usize {
        let length = self.len().saturating_add(more);
        let doubled = |capacity: usize, each: usize| {
            if length > capacity { length.saturating_mul(2 * each) } else { 0 }
        };
        doubled(self.entries.capacity(), size_of::<(Bytes, V)>())
            .saturating_add(doubled(self.slots.capacity(), 8))
    }

    /// Memory of the table itself, without what long keys and the values hold.
    pub fn heap_size(&self) -> usize {
        self.entries.len() * size_of::<(Bytes, V)>() + self.slots.allocation_size()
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
