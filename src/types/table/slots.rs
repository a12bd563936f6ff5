//! From a key to its slot: its place among a table's entries, which are numbered from zero.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::scan::{LastScan, ScanStep};
use crate::protocol::are_equal;

/// It stores four bytes for an entry, and neither keys nor hashes: it is handed `keys` to read them.
#[derive(Clone, Debug, Default)]
pub struct Slots {
    numbers: HashTable<u32>,
    seed: RandomState,
    last_scan: LastScan,
}

pub trait Keys {
    fn key(&self, slot: usize) -> &[u8];
}

#[inline]
fn hash(seed: &RandomState, key: &[u8]) -> u64 {
    let mut hasher = seed.build_hasher();
    hasher.write(key);
    hasher.finish()
}

/// mimalloc keeps the blocks that a growing table leaves behind, which add half again to its memory.
#[cold]
pub fn release_outgrown(entries: usize) {
    if entries >= 1 << 13 {
        #[cfg(feature = "python")]
        mimalloc::collect(true);
    }
}

impl Slots {
    pub fn reserve(&mut self, more: usize, keys: &impl Keys) {
        self.numbers.reserve(more, |&slot| hash(&self.seed, keys.key(slot as usize)));
    }

    pub fn shrink_to(&mut self, capacity: usize, keys: &impl Keys) {
        self.numbers.shrink_to(capacity, |&slot| hash(&self.seed, keys.key(slot as usize)));
    }

    pub fn capacity(&self) -> usize {
        self.numbers.capacity()
    }

    pub fn heap_size(&self) -> usize {
        self.numbers.allocation_size()
    }

    #[inline]
    pub fn find(&self, key: &[u8], keys: &impl Keys) -> Option<usize> {
        self.find_hashed(hash(&self.seed, key), key, keys)
    }

    #[inline(always)]
    fn find_hashed(&self, hashed: u64, key: &[u8], keys: &impl Keys) -> Option<usize> {
        let found = self.numbers.find(hashed, |&slot| are_equal(keys.key(slot as usize), key));
        found.map(|&slot| slot as usize)
    }

    /// `None` if the key is new. It then has the next slot, and the caller adds its entry there.
    #[inline]
    pub fn find_or_add(&mut self, key: &[u8], keys: &impl Keys) -> Option<usize> {
        let hashed = hash(&self.seed, key);
        let found = self.find_hashed(hashed, key, keys);
        if found.is_none() {
            self.add(hashed, keys);
        }
        found
    }

    fn add(&mut self, hashed: u64, keys: &impl Keys) {
        if self.numbers.len() == self.capacity() {
            self.make_room(keys);
        }
        let next = self.numbers.len().try_into().expect("a table holds fewer than 2^32 entries");
        self.numbers.insert_unique(hashed, next, |&slot| hash(&self.seed, keys.key(slot as usize)));
    }

    #[cold]
    fn make_room(&mut self, keys: &impl Keys) {
        self.reserve(1, keys);
        release_outgrown(self.numbers.len());
    }

    /// For a caller that is about to remove the entry, and to move the last one into its slot.
    #[inline]
    pub fn swap_remove(&mut self, slot: usize, keys: &impl Keys) {
        let (last, Slots { numbers, seed, last_scan }) = (self.numbers.len() - 1, self);
        last_scan.follow_move(last, slot);
        if let Ok(found) = numbers.find_entry(hash(seed, keys.key(slot)), |&at| at as usize == slot) {
            found.remove();
        }
        if slot != last {
            let moved = numbers.find_mut(hash(seed, keys.key(last)), |&at| at as usize == last);
            *moved.expect("every entry has a slot") = slot as u32;
        }
    }

    pub fn scan(&self, cursor: u64, count: usize) -> ScanStep {
        self.last_scan.step(self.numbers.len(), cursor, count)
    }

    /// Becomes a copy of `other` in the memory that it already has.
    pub fn copy_from(&mut self, other: &Slots) {
        self.numbers.clone_from(&other.numbers);
        self.seed = other.seed.clone();
        self.last_scan = LastScan::default();
    }
}

/// Whether a table has lost so many entries that it should give back memory.
#[inline]
pub fn is_sparse(len: usize, capacity: usize) -> bool {
    capacity > 64 && len < capacity / 8
}
