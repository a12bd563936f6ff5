//! Byte strings packed end to end in one allocation: the small form of a collection.

use std::ops::Range;

const HEADER: usize = 8;
/// The tag of an entry too long for its length to be its tag.
const LONG: u8 = u8::MAX;
/// A long entry has its length before and after it, in this many bytes.
const FRAME: usize = 4;

/// A sequence that costs one byte an entry and can be walked from either end.
///
/// The buffer is a header, the entries, spare room, and then one tag for each entry, last entry first.
/// Keeping the tags apart lets a search skip an entry without reading it.
#[derive(Clone, Debug, Default)]
pub struct Packed(Box<[u8]>);

/// Where an entry starts. It is valid until something before it changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub index: usize,
    offset: usize,
}

impl Place {
    pub const START: Place = Place { index: 0, offset: 0 };
}

impl Packed {
    /// The most entries there can be. A collection takes its large form by then, whatever CONFIG says.
    pub const MAX_LEN: usize = u16::MAX as usize;
    const MAX_BYTES: usize = 1 << 30;

    /// Whether this many more entries, of this many bytes in all, can be added.
    #[inline]
    pub fn has_room(&self, entries: usize, bytes: usize) -> bool {
        self.len() + entries <= Packed::MAX_LEN && self.used() + bytes <= Packed::MAX_BYTES
    }

    #[inline]
    fn header(&self) -> u64 {
        self.0.first_chunk().map_or(0, |header| u64::from_le_bytes(*header))
    }

    #[inline]
    fn set_header(&mut self, used: usize, len: usize, mark: u16) {
        assert!(len <= Packed::MAX_LEN && used <= u32::MAX as usize, "the caller checks has_room");
        let header = used as u64 | (len as u64) << 32 | u64::from(mark) << 48;
        self.0[..HEADER].copy_from_slice(&header.to_le_bytes());
    }

    #[inline]
    fn used(&self) -> usize {
        self.header() as u32 as usize
    }

    #[inline]
    pub fn len(&self) -> usize {
        usize::from((self.header() >> 32) as u16)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Sixteen bits for the owner's use, zero at first.
    #[inline]
    pub fn mark(&self) -> u16 {
        (self.header() >> 48) as u16
    }

    #[inline]
    pub fn set_mark(&mut self, mark: u16) {
        self.reserve(0);
        self.set_header(self.used(), self.len(), mark);
    }

    pub fn heap_size(&self) -> usize {
        self.0.len()
    }

    /// The entries' bytes; or, for an owner that adds no entries, what it gave to `splice_raw`.
    #[inline]
    pub fn raw(&self) -> &[u8] {
        self.0.get(HEADER..HEADER + self.used()).unwrap_or_default()
    }

    #[inline]
    pub fn iter(&self) -> Iter<'_> {
        Iter { data: self.raw(), tags: &self.0[self.0.len() - self.len()..] }
    }

    /// The entries from `place` on.
    #[inline]
    pub fn iter_from(&self, place: Place) -> Iter<'_> {
        let Iter { data, tags } = self.iter();
        Iter { data: &data[place.offset..], tags: &tags[..tags.len() - place.index] }
    }

    /// The place after the last entry.
    #[inline]
    pub fn end(&self) -> Place {
        Place { index: self.len(), offset: self.used() }
    }

    /// The place of the entry at `index`, which may be the length. Walks from the nearer end.
    #[inline]
    pub fn place(&self, index: usize) -> Place {
        if index <= self.len() / 2 {
            return self.advance(Place::START, index);
        }
        let mut before = self.iter();
        for _ in index..self.len() {
            before.next_back();
        }
        Place { index, offset: before.data.len() }
    }

    /// The place `count` entries after `place`.
    #[inline]
    pub fn advance(&self, place: Place, count: usize) -> Place {
        let mut rest = self.iter_from(place);
        for _ in 0..count {
            rest.next();
        }
        self.place_of(&rest)
    }

    #[inline]
    fn place_of(&self, rest: &Iter) -> Place {
        Place { index: self.len() - rest.len(), offset: self.used() - rest.data.len() }
    }

    /// Sees the entries as records of `N`, and finds the one that starts with `key`.
    #[inline]
    pub fn find<const N: usize>(&self, key: &[u8]) -> Option<(Place, [&[u8]; N])> {
        // Names of one length tend to differ at the end, and a byte is cheaper to compare than a slice.
        self.find_by(|record: &[&[u8]; N]| {
            record[0].len() == key.len() && record[0].last() == key.last() && record[0] == key
        })
    }

    /// Sees the entries as records of `N`, and finds the first that is `wanted`.
    #[inline]
    pub fn find_by<const N: usize>(
        &self,
        mut wanted: impl FnMut(&[&[u8]; N]) -> bool,
    ) -> Option<(Place, [&[u8]; N])> {
        let mut rest = self.iter();
        loop {
            let before = rest.clone();
            let record = rest.next_record()?;
            if wanted(&record) {
                return Some((self.place_of(&before), record));
            }
        }
    }

    #[inline]
    pub fn push(&mut self, entry: &[u8]) {
        self.splice(self.end(), 0, &[entry]);
    }

    /// Puts `entries` in place of the `count` entries at `place`.
    #[inline]
    pub fn splice(&mut self, place: Place, count: usize, entries: &[&[u8]]) {
        let end = if count == 0 { place } else { self.advance(place, count) };
        let size = entries.iter().map(|entry| stored_size(entry)).sum();
        self.resize_span(place, end, size, entries.len());
        let (mut at, mut tag_at) = (HEADER + place.offset, self.0.len() - place.index);
        for entry in entries {
            let tag = u8::try_from(entry.len()).unwrap_or(LONG);
            tag_at -= 1;
            self.0[tag_at] = tag;
            let mut write = |bytes: &[u8]| {
                self.0[at..at + bytes.len()].copy_from_slice(bytes);
                at += bytes.len();
            };
            if tag == LONG {
                let frame = (entry.len() as u32).to_le_bytes();
                [&frame, *entry, &frame].into_iter().for_each(write);
            } else {
                write(entry);
            }
        }
    }

    /// Puts `bytes` in place of a range of `raw`, for an owner with a fixed-width format and no entries.
    #[inline]
    pub fn splice_raw(&mut self, range: Range<usize>, bytes: &[u8]) {
        let [start, end] = [range.start, range.end].map(|offset| Place { index: 0, offset });
        self.resize_span(start, end, bytes.len(), 0);
        self.0[HEADER + range.start..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Makes the span from `start` to `end` hold `size` bytes and `count` tags, for the caller to fill.
    #[inline]
    fn resize_span(&mut self, start: Place, end: Place, size: usize, count: usize) {
        let (used, len) = (self.used(), self.len());
        let new_end = Place { index: start.index + count, offset: start.offset + size };
        let (new_used, new_len) = (used - end.offset + new_end.offset, len - end.index + new_end.index);
        // The two regions move one after the other, so each needs room for the larger of its two sizes.
        self.reserve(used.max(new_used) + len.max(new_len));
        if end.offset != used && end.offset != new_end.offset {
            self.0.copy_within(HEADER + end.offset..HEADER + used, HEADER + new_end.offset);
        }
        let top = self.0.len();
        if end.index != len && end.index != new_end.index {
            self.0.copy_within(top - len..top - end.index, top - new_len);
        }
        self.set_header(new_used, new_len, self.mark());
        if top > 128 && HEADER + new_used + new_len < top / 3 {
            self.reallocate(HEADER + new_used + new_len);
        }
    }

    #[inline]
    fn reserve(&mut self, content: usize) {
        if self.0.len() < HEADER + content {
            self.reallocate(HEADER + content);
        }
    }

    /// Rounds up as allocators do, so that the spare room costs nothing.
    fn reallocate(&mut self, needed: usize) {
        let capacity = needed.next_multiple_of((needed.next_power_of_two() / 8).max(16));
        let (front, tags) = (self.0.len().min(HEADER + self.used()), self.iter().tags);
        let mut buffer = Vec::with_capacity(capacity);
        buffer.extend_from_slice(&self.0[..front]);
        buffer.resize(capacity - tags.len(), 0);
        buffer.extend_from_slice(tags);
        self.0 = buffer.into();
    }
}

#[inline]
fn stored_size(entry: &[u8]) -> usize {
    if entry.len() < usize::from(LONG) { entry.len() } else { entry.len() + 2 * FRAME }
}

impl<'a> FromIterator<&'a [u8]> for Packed {
    fn from_iter<I: IntoIterator<Item = &'a [u8]>>(entries: I) -> Packed {
        let mut packed = Packed::default();
        entries.into_iter().for_each(|entry| packed.push(entry));
        packed
    }
}

#[derive(Clone, Default)]
pub struct Iter<'a> {
    data: &'a [u8],
    tags: &'a [u8],
}

impl<'a> Iter<'a> {
    /// The next `N` entries, if there are that many.
    #[inline]
    pub fn next_record<const N: usize>(&mut self) -> Option<[&'a [u8]; N]> {
        let (rest, tags) = self.tags.split_last_chunk::<N>()?;
        self.tags = rest;
        let mut record = [&[][..]; N];
        for index in 0..N {
            record[index] = self.take_front(tags[N - 1 - index]);
        }
        Some(record)
    }

    #[inline]
    fn take_front(&mut self, tag: u8) -> &'a [u8] {
        let entry;
        if tag == LONG {
            let (frame, rest) = self.data.split_first_chunk().expect("a long entry is framed");
            let len = u32::from_le_bytes(*frame) as usize;
            (entry, self.data) = (&rest[..len], &rest[len + FRAME..]);
        } else {
            (entry, self.data) = self.data.split_at(tag.into());
        }
        entry
    }
}

impl<'a> Iterator for Iter<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let tag = *self.tags.split_off_last()?;
        Some(self.take_front(tag))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.tags.len(), Some(self.tags.len()))
    }
}

impl<'a> DoubleEndedIterator for Iter<'a> {
    #[inline]
    fn next_back(&mut self) -> Option<&'a [u8]> {
        let (tag, entry) = (*self.tags.split_off_first()?, self.data);
        if tag == LONG {
            let (rest, frame) = entry.split_last_chunk().expect("a long entry is framed");
            let start = rest.len() - u32::from_le_bytes(*frame) as usize;
            self.data = &rest[..start - FRAME];
            return Some(&rest[start..]);
        }
        self.data = &entry[..entry.len() - usize::from(tag)];
        Some(&entry[self.data.len()..])
    }
}

impl ExactSizeIterator for Iter<'_> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packed_sequence_agrees_with_a_vector() {
        let (mut rng, mut packed) = (fastrand::Rng::with_seed(1), Packed::default());
        let mut model: Vec<Vec<u8>> = Vec::new();
        packed.set_mark(7);
        for step in 0..3000 {
            let index = rng.usize(..=model.len());
            let count = rng.usize(..=(model.len() - index).min(2 + step / 1000));
            let new: Vec<Vec<u8>> = (0..rng.usize(..4))
                .map(|_| vec![rng.u8(..); [0, 1, 9, 254, 255, 256, 700][rng.usize(..7)]])
                .collect();
            packed.splice(packed.place(index), count, &new.iter().map(|new| &new[..]).collect::<Vec<_>>());
            model.splice(index..index + count, new);
            assert!(packed.iter().eq(&model) && packed.iter().rev().eq(model.iter().rev()));
            if let Some(key) = model.last() {
                let found = packed.find::<1>(key).map(|(place, _)| place.index);
                assert_eq!(found, model.iter().position(|entry| entry == key));
            }
        }
        assert_eq!(packed.mark(), 7);
    }

    #[test]
    fn a_search_by_record_ignores_the_values() {
        let packed: Packed = ["a", "b", "b", "c"].into_iter().map(str::as_bytes).collect();
        assert_eq!(packed.find(b"b").map(|(place, [_, value])| (place.index, value)), Some((2, &b"c"[..])));
        assert!(packed.find::<2>(b"c").is_none());
    }

    #[test]
    fn removing_entries_gives_memory_back() {
        let mut packed: Packed = std::iter::repeat_n(&[0; 50][..], 100).collect();
        packed.splice(Place::START, 99, &[]);
        assert_eq!(packed.heap_size(), 64);
    }
}
