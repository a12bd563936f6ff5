//! A vector of records of byte strings, of which the short ones lie end to end in one allocation.

use slab::Slab;

use super::slots::{Keys, is_sparse, release_outgrown};
use crate::memory;
use crate::protocol::Bytes;
use crate::types::packed::rounded_up;

/// In a place, says that the rest is a number in `apart`. Otherwise it is an offset in `packed`.
const APART: u32 = 1 << 31;
/// In a place below `APART`, says that the record's lengths take two bytes each.
const WIDE: u32 = 1 << 30;
/// A longer string is shared with its readers, and not copied for them.
const LONGEST_PACKED: usize = 1024;
/// From this size on, the buffer doubles: what it leaves untouched is then whole pages, which take no memory.
const PAGED: usize = 1 << 18;

#[derive(Default)]
pub struct Records<const N: usize> {
    places: Vec<u32>,
    /// A record is the length of each string, in a byte or two, and then the strings.
    packed: Vec<u8>,
    /// The bytes of `packed` that belong to no record any more.
    gaps: usize,
    /// The records with a longer string, or for which `packed` could not grow.
    apart: Slab<[Bytes; N]>,
    /// The memory that those take.
    held: usize,
}

#[inline]
fn is_within(record: &[&[u8]], longest: usize) -> bool {
    record.iter().all(|string| string.len() <= longest)
}

/// How many bytes each of its lengths takes.
#[inline]
fn width_of(record: &[&[u8]]) -> usize {
    if is_within(record, u8::MAX.into()) { 1 } else { 2 }
}

#[inline]
fn packed_size<const N: usize>(record: [&[u8]; N]) -> usize {
    N * width_of(&record) + record.iter().map(|string| string.len()).sum::<usize>()
}

/// The record at the start of `packed`, whose lengths take `WIDTH` bytes each.
#[inline(always)]
fn read<const N: usize, const WIDTH: usize>(packed: &[u8]) -> [&[u8]; N] {
    let (lengths, mut rest) = packed.split_at(N * WIDTH);
    let mut record = [rest; N];
    for (which, string) in record.iter_mut().enumerate() {
        let high = if WIDTH == 1 { 0 } else { lengths[which * WIDTH + 1] };
        (*string, rest) = rest.split_at(u16::from_le_bytes([lengths[which * WIDTH], high]).into());
    }
    record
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
        match self.places[index] {
            place @ ..WIDE => read::<N, 1>(&self.packed[place as usize..]),
            place => self.get_long(place),
        }
    }

    #[inline(never)]
    fn get_long(&self, place: u32) -> [&[u8]; N] {
        match place.checked_sub(APART) {
            Some(number) => self.apart[number as usize].each_ref().map(|string| &**string),
            None => read::<N, 2>(&self.packed[(place - WIDE) as usize..]),
        }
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
        if place < APART && new <= old && is_within(&record, LONGEST_PACKED) {
            self.places[index] = self.write((place % WIDE) as usize, record);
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
        if !is_within(&record, LONGEST_PACKED)
            || (start + size > self.packed.capacity() && !self.grow_to(start + size))
        {
            return self.store_apart(record.map(Bytes::from));
        }
        self.packed.resize(start + size, 0);
        self.write(start, record)
    }

    fn store_apart(&mut self, record: [Bytes; N]) -> u32 {
        self.held += size_apart(&record);
        APART.checked_add(self.apart.insert(record) as u32).expect("a table holds fewer than 2^31 entries")
    }

    /// Returns its place.
    #[inline]
    fn write(&mut self, start: usize, record: [&[u8]; N]) -> u32 {
        let width = width_of(&record);
        let (lengths, mut rest) = self.packed[start..].split_at_mut(N * width);
        for (which, string) in record.into_iter().enumerate() {
            // With a width of one, the low byte replaces the high one.
            lengths[which * width + width - 1] = (string.len() >> 8) as u8;
            lengths[which * width] = string.len() as u8;
            rest.split_off_mut(..string.len()).expect("it has room").copy_from_slice(string);
        }
        start as u32 + if width == 1 { 0 } else { WIDE }
    }

    /// Returns whether it could.
    #[cold]
    fn grow_to(&mut self, size: usize) -> bool {
        let capacity = if size < PAGED { rounded_up(size) } else { size.saturating_mul(2) };
        let is_possible = capacity <= WIDE as usize && memory::fits(capacity);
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
            records.set(rng.usize(..1000), [b"field", &[0; 1200][..rng.usize(..1200)]]);
            assert!(allocated(&records) < 4 * records.heap_size());
        }
        (0..1000).for_each(|_| records.swap_remove(0));
        assert!(records.heap_size() == 0 && allocated(&records) < 1024 && records.apart.capacity() <= 64);
    }
}
