//! Byte strings packed end to end in one allocation: the small form of a collection.

use std::ops::Range;

use crate::protocol::are_equal;

/// The bytes used, the number of entries and the mark: 32, 16 and 2 bits.
const HEADER: usize = 8;
/// The same in 7, 7 and 2 bits, in a buffer of up to `SHORT_BUFFER` bytes.
const SHORT_HEADER: usize = 2;
const SHORT_BUFFER: usize = 128;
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

#[derive(Clone, Copy, Default)]
struct Header {
    /// Its own size, which is where the entries start.
    size: usize,
    used: usize,
    len: usize,
    mark: u8,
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
    fn header(&self) -> Header {
        match *self.0 {
            [a, b, c, d, e, f, mark, _, ..] if self.0.len() > SHORT_BUFFER => {
                let (used, len) = (u32::from_le_bytes([a, b, c, d]), u16::from_le_bytes([e, f]));
                Header { size: HEADER, used: used as usize, len: len.into(), mark }
            }
            [a, b, ..] => {
                let bits = usize::from(u16::from_le_bytes([a, b]));
                Header { size: SHORT_HEADER, used: bits & 0x7f, len: bits >> 7 & 0x7f, mark: b >> 6 }
            }
            _ => Header::default(),
        }
    }

    #[inline]
    fn set_header(&mut self, used: usize, len: usize, mark: u8) {
        assert!(len <= Packed::MAX_LEN && used <= u32::MAX as usize, "the caller checks has_room");
        if self.0.len() > SHORT_BUFFER {
            let bits = used as u64 | (len as u64) << 32 | u64::from(mark) << 48;
            self.0[..HEADER].copy_from_slice(&bits.to_le_bytes());
        } else {
            let bits = used as u16 | (len as u16) << 7 | u16::from(mark) << 14;
            self.0[..SHORT_HEADER].copy_from_slice(&bits.to_le_bytes());
        }
    }

    #[inline]
    fn used(&self) -> usize {
        self.header().used
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.header().len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Two bits for the owner's use, zero at first.
    #[inline]
    pub fn mark(&self) -> u8 {
        self.header().mark
    }

    #[inline]
    pub fn set_mark(&mut self, mark: u8) {
        debug_assert!(mark < 4);
        self.reserve(0);
        self.set_header(self.used(), self.len(), mark);
    }

    /// How many more bytes of entries and tags its allocation holds.
    #[inline]
    pub fn spare(&self) -> usize {
        let Header { size, used, len, .. } = self.header();
        self.0.len() - size - used - len
    }

    pub fn heap_size(&self) -> usize {
        self.0.len()
    }

    /// The entries' bytes; or, for an owner that adds no entries, what it gave to `splice_raw`.
    #[inline]
    pub fn raw(&self) -> &[u8] {
        let Header { size, used, .. } = self.header();
        &self.0[size..size + used]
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

    /// The entries in `range`. Its length is certain, so a vector builds what is made of them in place.
    #[inline]
    pub fn range(&self, range: Range<usize>) -> impl Iterator<Item = &[u8]> {
        let mut entries = self.iter_from(self.place(range.start));
        range.map(move |_| entries.next().expect("the range lies within the sequence"))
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
        let (ending, start, tags) = (Ending::of(key), self.header().size, self.iter().tags);
        if self.used() >= LONG.into() && memchr::memchr(LONG, tags).is_some() {
            return self.find_by(|record: &[&[u8]; N]| record[0] == key);
        }
        let mut at = start as u32;
        for (number, record) in tags.as_rchunks::<N>().1.iter().rev().enumerate() {
            let len = record[N - 1];
            if ending.matches(&self.0, at + u32::from(len), len) {
                let place = Place { index: number * N, offset: at as usize - start };
                let record: [&[u8]; N] = self.iter_from(place).next_record()?;
                if are_equal(record[0], key) {
                    return Some((place, record));
                }
            }
            at += record.iter().map(|&tag| u32::from(tag)).sum::<u32>();
        }
        None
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
        let (mut at, mut tag_at) = (self.header().size + place.offset, self.0.len() - place.index);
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
        let at = self.header().size + range.start;
        self.0[at..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Makes the span from `start` to `end` hold `size` bytes and `count` tags, for the caller to fill.
    #[inline]
    fn resize_span(&mut self, start: Place, end: Place, size: usize, count: usize) {
        if end.offset - start.offset == size && end.index - start.index == count {
            return;
        }
        let Header { used, len, mark, .. } = self.header();
        let new_end = Place { index: start.index + count, offset: start.offset + size };
        let (new_used, new_len) = (used - end.offset + new_end.offset, len - end.index + new_end.index);
        // The two regions move one after the other, so each needs room for the larger of its two sizes.
        self.reserve(used.max(new_used) + len.max(new_len));
        if end.offset != used && end.offset != new_end.offset {
            let base = self.header().size;
            self.0[base..].copy_within(end.offset..used, new_end.offset);
        }
        let top = self.0.len();
        if end.index != len && end.index != new_end.index {
            self.0.copy_within(top - len..top - end.index, top - new_len);
        }
        self.set_header(new_used, new_len, mark);
        if top > SHORT_BUFFER && HEADER + new_used + new_len < top / 3 {
            self.reallocate(new_used + new_len);
        }
    }

    #[inline]
    fn reserve(&mut self, content: usize) {
        if self.0.is_empty() || self.0.len() < self.header().size + content {
            self.reallocate(content);
        }
    }

    fn reallocate(&mut self, content: usize) {
        let header = if SHORT_HEADER + content <= SHORT_BUFFER { SHORT_HEADER } else { HEADER };
        let (capacity, old, Iter { data, tags }) = (rounded_up(header + content), self.header(), self.iter());
        let mut buffer = Vec::with_capacity(capacity);
        buffer.resize(header, 0);
        buffer.extend_from_slice(data);
        buffer.resize(capacity - tags.len(), 0);
        buffer.extend_from_slice(tags);
        self.0 = buffer.into();
        self.set_header(old.used, old.len, old.mark);
    }
}

/// A size that allocators hand out anyway, so that the spare room costs nothing.
pub fn rounded_up(size: usize) -> usize {
    size.next_multiple_of((size.next_power_of_two() / 8).max(16))
}

/// A name's length and last two bytes. Names tend to share their beginning, so these rule most others out.
#[derive(Clone, Copy)]
struct Ending {
    len: usize,
    bytes: u16,
    mask: u16,
}

impl Ending {
    #[inline]
    fn of(name: &[u8]) -> Ending {
        let (bytes, mask) = match *name {
            [] => ([0, 0], 0),
            [last] => ([0, last], 0xff00),
            [.., before, last] => ([before, last], 0xffff),
        };
        Ending { len: name.len(), bytes: u16::from_le_bytes(bytes), mask }
    }

    /// Whether the `len` bytes before `end` may be the name. At least two bytes of `data` lie before it.
    #[inline(always)]
    fn matches(self, data: &[u8], end: u32, len: u8) -> bool {
        let at = end.wrapping_sub(2) as usize;
        matches!(data.get(at..at + 2), Some(&[a, b]) if u16::from_le_bytes([a, b]) & self.mask == self.bytes)
            && usize::from(len) == self.len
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
        packed.set_mark(3);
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
        assert_eq!(packed.mark(), 3);
    }

    #[test]
    fn the_contents_survive_each_change_of_header() {
        let (mut packed, mut model) = (Packed::default(), Vec::new());
        packed.set_mark(2);
        for entry in [&b""[..], b"a", b"ba"] {
            for step in 0..400 {
                if step < 200 {
                    packed.push(entry);
                    model.push(entry);
                } else {
                    packed.splice(Place::START, 1, &[]);
                    model.pop();
                }
                assert!(packed.iter().eq(model.iter().copied()) && packed.mark() == 2);
                assert_eq!(packed.find::<1>(entry).is_some(), !model.is_empty());
            }
        }
    }

    #[test]
    fn ten_entries_of_five_bytes_fit_in_64() {
        assert_eq!(Packed::from_iter([&b"job:1"[..]; 10]).heap_size(), 64);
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
