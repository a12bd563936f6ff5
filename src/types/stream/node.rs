//! A run of entries in one buffer. It ends where Redis's would, which approximate trimming shows.

use std::collections::VecDeque;
use std::ops::Range;

use super::Id;
use crate::protocol::Argv;
use crate::types::list::{LISTPACK_OVERHEAD, listpack_int_size, listpack_size};

/// The most bytes that one entry, or one node, may hold.
pub const MAX_BYTES: usize = 1 << 30;

/// The buffer starts with the field names of the first entry, which later entries share if they can.
/// An entry is then its ID's distance from the first, its number of fields (0 if shared), and its words.
#[derive(Clone)]
pub struct Node {
    first: Id,
    /// The last ID added, even if it has been deleted since.
    last: Id,
    data: Vec<u8>,
    /// Where each entry that is not deleted starts.
    starts: VecDeque<u32>,
    deleted: usize,
    /// What Redis's listpack would take, but for its two counters.
    listpack_size: usize,
}

/// An entry's ID and its words: field, value, field, value.
#[derive(Clone)]
pub struct Entry<'a> {
    pub id: Id,
    shared_fields: Option<Reader<'a>>,
    own: Reader<'a>,
    left: usize,
}

impl Entry<'_> {
    /// Whether it has the field names of its node's first entry.
    pub fn shares_fields(&self) -> bool {
        self.shared_fields.is_some()
    }
}

impl<'a> Iterator for Entry<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        self.left = self.left.checked_sub(1)?;
        Some(match &mut self.shared_fields {
            Some(fields) if self.left % 2 == 1 => fields.word(),
            _ => self.own.word(),
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Entry<'_> {}

#[derive(Clone)]
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    fn number(&mut self) -> u64 {
        let (mut number, mut shift) = (0, 0);
        while let Some(byte) = self.0.split_off_first() {
            number |= u64::from(byte & 0x7f) << shift;
            if *byte < 0x80 {
                break;
            }
            shift += 7;
        }
        number
    }

    #[inline]
    fn word(&mut self) -> &'a [u8] {
        let len = self.number() as usize;
        self.0.split_off(..len).unwrap_or_default()
    }
}

impl Node {
    /// An empty node whose entries will be measured from `first` and share `fields`.
    pub fn new<'a>(first: Id, fields: impl ExactSizeIterator<Item = &'a [u8]>) -> Node {
        let listpack_size = LISTPACK_OVERHEAD + listpack_int_size(fields.len() as i64) + listpack_int_size(0);
        let mut node =
            Node { first, last: first, data: Vec::new(), starts: VecDeque::new(), deleted: 0, listpack_size };
        node.put_number(fields.len() as u64);
        fields.for_each(|field| node.put_word(field));
        node
    }

    fn put_number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.data.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.data.push(number as u8);
    }

    fn put_word(&mut self, word: &[u8]) {
        self.put_number(word.len() as u64);
        self.data.extend_from_slice(word);
        self.listpack_size += listpack_size(word);
    }

    /// Adds an entry above every other that is not deleted. `words` has at least one pair.
    pub fn push(&mut self, id: Id, words: Argv) {
        if self.fields().eq(words.iter().step_by(2).copied()) {
            return self.push_values(id, words.iter().skip(1).step_by(2).copied());
        }
        let pairs = words.len() as i64 / 2;
        self.start_entry(id, pairs as u64);
        words.iter().for_each(|word| self.put_word(word));
        self.listpack_size += listpack_int_size(pairs) + listpack_int_size(2 * pairs + 4);
    }

    /// Like `push`, for an entry that has a value for each of the shared fields.
    pub fn push_values<'a>(&mut self, id: Id, values: impl ExactSizeIterator<Item = &'a [u8]>) {
        self.start_entry(id, 0);
        self.listpack_size += listpack_int_size(values.len() as i64 + 3);
        values.for_each(|value| self.put_word(value));
    }

    fn start_entry(&mut self, id: Id, own_fields: u64) {
        let ms = id.ms.wrapping_sub(self.first.ms);
        self.starts.push_back(self.data.len() as u32);
        self.last = id;
        [ms, id.seq, own_fields].into_iter().for_each(|number| self.put_number(number));
        let flags_and_id = [0, ms as i64, id.seq.wrapping_sub(self.first.seq) as i64];
        self.listpack_size += flags_and_id.map(listpack_int_size).iter().sum::<usize>();
    }

    /// Whether an entry of `size` bytes belongs here. A limit of 0 is no limit.
    pub fn has_room(&self, size: usize, max_entries: i64, max_bytes: i64) -> bool {
        let counters = listpack_int_size(self.len() as i64) + listpack_int_size(self.deleted as i64);
        let max_bytes = if max_bytes == 0 { MAX_BYTES } else { MAX_BYTES.min(max_bytes as usize) };
        self.listpack_size + counters + size < max_bytes
            && (max_entries == 0 || self.len() + self.deleted < max_entries as usize)
    }

    /// Gives back spare memory, once nothing more will be added.
    pub fn seal(&mut self) {
        // A copy, because shrinking in place would leave a hole too small for the next node.
        *self = self.clone();
    }

    pub fn first_id(&self) -> Id {
        self.first
    }

    pub fn last_id(&self) -> Id {
        self.last
    }

    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    pub fn deleted(&self) -> usize {
        self.deleted
    }

    pub fn size(&self) -> usize {
        size_of::<(Id, Node)>() + self.data.len() + size_of::<u32>() * (self.len() + self.deleted)
    }

    /// The field names that entries may share.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let mut reader = Reader(&self.data);
        (0..reader.number() as usize).map(move |_| reader.word())
    }

    #[inline]
    fn id_at(&self, start: u32) -> (Id, Reader<'_>) {
        let mut reader = Reader(&self.data[start as usize..]);
        (Id::new(self.first.ms.wrapping_add(reader.number()), reader.number()), reader)
    }

    #[inline]
    fn entry_at(&self, start: u32) -> Entry<'_> {
        let (id, mut own) = self.id_at(start);
        let (shared_fields, pairs) = match own.number() {
            0 => {
                let mut fields = Reader(&self.data);
                let pairs = fields.number();
                (Some(fields), pairs)
            }
            pairs => (None, pairs),
        };
        Entry { id, shared_fields, own, left: 2 * pairs as usize }
    }

    /// The positions of the entries from `low` to `high`.
    fn between(&self, low: Id, high: Id) -> Range<usize> {
        let start = self.starts.partition_point(|&start| self.id_at(start).0 < low);
        start..self.starts.partition_point(|&start| self.id_at(start).0 <= high).max(start)
    }

    pub fn range(&self, low: Id, high: Id) -> impl DoubleEndedIterator<Item = Entry<'_>> {
        self.starts.range(self.between(low, high)).map(|&start| self.entry_at(start))
    }

    pub fn id(&self, position: usize) -> Option<Id> {
        self.starts.get(position).map(|&start| self.id_at(start).0)
    }

    pub fn position(&self, id: Id) -> Option<usize> {
        self.starts.binary_search_by_key(&id, |&start| self.id_at(start).0).ok()
    }

    pub fn delete(&mut self, position: usize) {
        self.deleted += usize::from(self.starts.remove(position).is_some());
    }

    /// Every entry ever added, each with whether it has been deleted.
    pub fn history(&self) -> impl Iterator<Item = (Entry<'_>, bool)> {
        let mut rest = Reader(&self.data);
        for _ in 0..rest.number() {
            rest.word();
        }
        (0..self.len() + self.deleted).map(move |_| {
            let start = (self.data.len() - rest.0.len()) as u32;
            let entry = self.entry_at(start);
            let mut skipped = entry.clone();
            skipped.by_ref().for_each(drop);
            rest = skipped.own;
            (entry, self.starts.binary_search(&start).is_err())
        })
    }
}
