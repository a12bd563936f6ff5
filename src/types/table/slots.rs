//! From a key to its slot: its place among a table's entries, which are numbered from zero.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::scan::{LastScan, ScanStep};
use crate::protocol::are_equal;

/// It stores two or four bytes for an entry, and neither keys nor hashes: it is handed `keys` to read them.
#[derive(Clone, Debug, Default)]
pub struct Slots {
    numbers: Numbers,
    seed: RandomState,
    last_scan: LastScan,
}

#[derive(Clone, Debug)]
enum Numbers {
    Narrow(HashTable<u16>),
    Wide(HashTable<u32>),
}

/// The most entries that a narrow table is grown for: it is then as full as it gets.
const MAX_NARROW: usize = (1 << 16) / 8 * 7;

impl Default for Numbers {
    fn default() -> Numbers {
        Numbers::Narrow(HashTable::new())
    }
}

/// The same code for a table of either width.
macro_rules! either {
    ($numbers:expr, $table:ident => $code:expr) => {
        match $numbers {
            Numbers::Narrow($table) => $code,
            Numbers::Wide($table) => $code,
        }
    };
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
    fn len(&self) -> usize {
        either!(&self.numbers, table => table.len())
    }

    pub fn reserve(&mut self, more: usize, keys: &impl Keys) {
        let len = self.len();
        if matches!(self.numbers, Numbers::Narrow(_)) && len + more > MAX_NARROW {
            self.numbers = Numbers::Wide(HashTable::with_capacity(len + more));
            (0..len).for_each(|slot| self.add(hash(&self.seed, keys.key(slot)), keys));
        }
        either!(&mut self.numbers, table => table.reserve(more, |&slot| hash(&self.seed, keys.key(slot as usize))));
    }

    pub fn shrink_to(&mut self, capacity: usize, keys: &impl Keys) {
        let Slots { numbers, seed, .. } = self;
        either!(numbers, table => table.shrink_to(capacity, |&slot| hash(seed, keys.key(slot as usize))));
    }

    pub fn capacity(&self) -> usize {
        either!(&self.numbers, table => table.capacity())
    }

    pub fn heap_size(&self) -> usize {
        either!(&self.numbers, table => table.allocation_size())
    }

    #[inline]
    pub fn find(&self, key: &[u8], keys: &impl Keys) -> Option<usize> {
        self.find_hashed(hash(&self.seed, key), key, keys)
    }

    #[inline(always)]
    fn find_hashed(&self, hashed: u64, key: &[u8], keys: &impl Keys) -> Option<usize> {
        either!(&self.numbers, table => {
            table.find(hashed, |&slot| are_equal(keys.key(slot as usize), key)).map(|&slot| slot as usize)
        })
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
        if self.len() == self.capacity() || self.len() == MAX_NARROW {
            self.make_room(keys);
        }
        either!(&mut self.numbers, table => {
            let next = table.len().try_into().expect("a table holds fewer than 2^32 entries");
            table.insert_unique(hashed, next, |&slot| hash(&self.seed, keys.key(slot as usize)));
        });
    }

    #[cold]
    fn make_room(&mut self, keys: &impl Keys) {
        let capacity = self.capacity();
        self.reserve(1, keys);
        if self.capacity() != capacity {
            release_outgrown(self.len());
        }
    }

    /// For a caller that is about to remove the entry, and to move the last one into its slot.
    #[inline]
    pub fn swap_remove(&mut self, slot: usize, keys: &impl Keys) {
        let (last, Slots { numbers, seed, last_scan }) = (self.len() - 1, self);
        last_scan.follow_move(last, slot);
        either!(numbers, table => {
            if let Ok(found) = table.find_entry(hash(seed, keys.key(slot)), |&at| at as usize == slot) {
                found.remove();
            }
            if slot != last {
                let moved = table.find_mut(hash(seed, keys.key(last)), |&at| at as usize == last);
                *moved.expect("every entry has a slot") = slot as _;
            }
        });
    }

    pub fn scan(&self, cursor: u64, count: usize) -> ScanStep {
        self.last_scan.step(self.len(), cursor, count)
    }

    /// Becomes a copy of `other` in the memory that it already has.
    pub fn copy_from(&mut self, other: &Slots) {
        match (&mut self.numbers, &other.numbers) {
            (Numbers::Wide(own), Numbers::Wide(other)) => own.clone_from(other),
            (own, other) => *own = other.clone(),
        }
        self.seed = other.seed.clone();
        self.last_scan = LastScan::default();
    }
}

/// Whether a table has lost so many entries that it should give back memory.
#[inline]
pub fn is_sparse(len: usize, capacity: usize) -> bool {
    capacity > 64 && len < capacity / 8
}
