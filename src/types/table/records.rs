//! A vector of records of byte strings, of which the short ones lie end to end in one allocation.

use slab::Slab;

use super::slots::{Keys, is_sparse, release_outgrown};
use crate::memory;
use crate::protocol::Bytes;
use crate::types::packed::rounded_up;

/// In a place, says that the rest is a number in `apart`. Otherwise it is an offset in `packed`.
const APART: u32 = 1 << 31;
/// From this size on, the buffer doubles: what it leaves untouched is then whole pages, which take no memory.
const PAGED: usize = 1 << 18;

#[derive(Default)]
pub struct Records<const N: usize> {
    places: Vec<u32>,
    /// A record is the length of each string, in a byte, and then the strings.
    packed: Vec<u8>,
    /// The bytes of `packed` that belong to no record any more.
    gaps: usize,
    /// The records with a longer string, or for which `packed` could not grow.
    apart: Slab<[Bytes; N]>,
    /// The memory that those take.
    held: usize,
}

#[inline]
fn packed_size<const N: usize>(record: [&[u8]; N]) -> usize {
    N + record.iter().map(|string| string.len()).sum::<usize>()
}

#[inline]
fn is_short(record: &[&[u8]]) -> bool {
    record.iter().all(|string| string.len() <= u8::MAX.into())
}

fn size_apart(record: &[Bytes]) -> usize {
    size_of_val(record) + record.iter().map(Bytes::heap_size).sum::<usize>()
}

impl<const N: usize> Records<N> {
    #[inline]
    pub fn len(&self) -> usize {
        self.places.len()
    }

    #[inline(always)]
    fn get_apart(&self, index: usize) -> Option<&[Bytes; N]> {
        self.places[index].checked_sub(APART).map(|number| &self.apart[number as usize])
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> [&[u8]; N] {
        if let Some(record) = self.get_apart(index) {
            return std::array::from_fn(|which| &*record[which]);
        }
        let (lengths, mut rest) = self.packed[self.places[index] as usize..].split_at(N);
        std::array::from_fn(|which| rest.split_off(..usize::from(lengths[which])).expect("a record is whole"))
    }

    #[inline(always)]
    pub fn owned<T: for<'a> From<&'a [u8]> + From<Bytes>>(&self, index: usize, which: usize) -> T {
        match self.get_apart(index) {
            Some(record) => record[which].clone().into(),
            None => self.get(index)[which].into(),
        }
    }

    #[inline]
    pub fn push(&mut self, record: [&[u8]; N]) {
        let (place, room) = (self.store(record), self.places.capacity());
        self.places.push(place);
        if self.places.capacity() != room {
            release_outgrown(self.len());
        }
    }

    #[inline]
    pub fn set(&mut self, index: usize, record: [&[u8]; N]) {
        let (place, old, new) = (self.places[index], packed_size(self.get(index)), packed_size(record));
        if place < APART && new <= old && is_short(&record) {
            self.write(place as usize, record);
            self.gaps += old - new;
        } else {
            self.free(index);
            self.places[index] = self.store(record);
        }
        self.tidy();
    }

    #[inline]
    pub fn swap_remove(&mut self, index: usize) {
        self.free(index);
        self.places.swap_remove(index);
        self.tidy();
    }

    #[inline]
    pub fn heap_size(&self) -> usize {
        size_of_val(&self.places[..]) + self.packed.len() - self.gaps + self.held
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.places.clone_from(&other.places);
        self.packed.clone_from(&other.packed);
        self.apart.clone_from(&other.apart);
        (self.gaps, self.held) = (other.gaps, other.held);
    }

    /// Returns its place.
    #[inline]
    fn store(&mut self, record: [&[u8]; N]) -> u32 {
        let (start, size) = (self.packed.len(), packed_size(record));
        if !is_short(&record) || (start + size > self.packed.capacity() && !self.grow_to(start + size)) {
            return self.store_apart(record.map(Bytes::from));
        }
        self.packed.resize(start + size, 0);
        self.write(start, record);
        start as u32
    }

    fn store_apart(&mut self, record: [Bytes; N]) -> u32 {
        self.held += size_apart(&record);
        APART.checked_add(self.apart.insert(record) as u32).expect("a table holds fewer than 2^31 entries")
    }

    #[inline]
    fn write(&mut self, start: usize, record: [&[u8]; N]) {
        let mut at = start + N;
        for (which, string) in record.into_iter().enumerate() {
            self.packed[start + which] = string.len() as u8;
            self.packed[at..at + string.len()].copy_from_slice(string);
            at += string.len();
        }
    }

    /// Returns whether it could.
    #[cold]
    fn grow_to(&mut self, size: usize) -> bool {
        let capacity = if size < PAGED { rounded_up(size) } else { size.saturating_mul(2) };
        let is_possible = capacity <= APART as usize && memory::fits(capacity);
        if is_possible {
            self.packed.reserve_exact(capacity - self.packed.len());
            if size >= PAGED {
                release_outgrown(self.len());
            }
        }
        is_possible
    }

    #[inline]
    fn free(&mut self, index: usize) {
        match self.places[index].checked_sub(APART) {
            Some(number) => self.held -= size_apart(&self.apart.remove(number as usize)),
            None => self.gaps += packed_size(self.get(index)),
        }
    }

    /// Starts afresh once so much is unused that the changes since the last time have paid for it.
    #[inline]
    fn tidy(&mut self) {
        let used = self.heap_size() - self.held + self.apart.len() * size_of::<[Bytes; N]>();
        if (self.gaps > 256 + used / 2 || is_sparse(self.len(), self.places.capacity()))
            && memory::fits(2 * used)
        {
            *self = self.clone();
        }
    }
}

impl<const N: usize> Clone for Records<N> {
    /// The copy has no gaps and no spare room.
    fn clone(&self) -> Self {
        let mut copy = Records {
            places: Vec::with_capacity(self.len()),
            packed: Vec::with_capacity(self.packed.len() - self.gaps),
            apart: Slab::with_capacity(self.apart.len()),
            ..Records::default()
        };
        for index in 0..self.len() {
            let place = match self.get_apart(index) {
                Some(record) => copy.store_apart(record.clone()),
                None => copy.store(self.get(index)),
            };
            copy.places.push(place);
        }
        copy
    }
}

impl<const N: usize> Keys for Records<N> {
    #[inline(always)]
    fn key(&self, slot: usize) -> &[u8] {
        self.get(slot)[0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_and_removals_leave_little_unused() {
        let (mut rng, mut records) = (fastrand::Rng::with_seed(1), Records::<2>::default());
        let allocated = |records: &Records<2>| records.packed.capacity() + 4 * records.places.capacity();
        (0..1000).for_each(|_| records.push([b"field", b"value"]));
        assert!(allocated(&records) < 1000 * 12 * 3 / 2);
        for _ in 0..50_000 {
            records.set(rng.usize(..1000), [b"field", &[0; 300][..rng.usize(..300)]]);
            assert!(allocated(&records) < 4 * records.heap_size());
        }
        (0..1000).for_each(|_| records.swap_remove(0));
        assert!(records.heap_size() == 0 && allocated(&records) < 1024 && records.apart.capacity() <= 64);
    }
}
