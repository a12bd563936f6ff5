//! A sorted set of any size: a table from member to score, and a tree of the table's slots in order.

use std::ops::Range;

use super::rank_tree::{self, Last, Rank, RankTree};
use crate::types::{PackedTable, ScanStep};

/// A member's place in the order. The score is repeated here so that a search seldom visits the table.
#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
struct Place {
    score: f64,
    slot: u32,
}

impl Place {
    #[inline]
    fn new(slot: usize, score: f64) -> Place {
        Place { score, slot: slot as u32 }
    }

    /// Holds for this place and for those that come earlier.
    #[inline(always)]
    fn and_earlier(self, table: &PackedTable<2>) -> impl Fn(&Place) -> bool {
        let member = |place: Place| table.entry(place.slot as usize)[0];
        move |&other| {
            other.score < self.score
                || (other.score == self.score && (other.slot == self.slot || member(other) < member(self)))
        }
    }
}

#[derive(Clone, Default)]
pub struct Large {
    /// Each member with the bytes of its score.
    table: PackedTable<2>,
    order: RankTree<Place>,
    /// Raised thresholds let Redis keep in a listpack more than fits our small form.
    pub counts_as_listpack: bool,
}

impl Large {
    #[inline]
    pub fn len(&self) -> usize {
        self.table.len()
    }

    #[inline(always)]
    fn member(&self, slot: u32) -> &[u8] {
        self.table.entry(slot as usize)[0]
    }

    #[inline]
    pub fn entry(&self, slot: usize) -> (&[u8], f64) {
        let [member, score] = self.table.entry(slot);
        (member, f64::from_ne_bytes(score.try_into().expect("a score has eight bytes")))
    }

    /// The slot of `member`, and its score.
    #[inline]
    pub fn find(&self, member: &[u8]) -> Option<(usize, f64)> {
        self.table.slot(member).map(|slot| (slot, self.entry(slot).1))
    }

    pub fn scan(&self, cursor: u64, count: usize) -> ScanStep {
        self.table.scan(cursor, count)
    }

    #[inline]
    pub fn partition_point(&self, before: impl Fn(f64) -> bool) -> usize {
        self.order.partition_point(|&place| before(place.score))
    }

    pub fn partition_point_by_member(&self, before: impl Fn(&[u8]) -> bool) -> usize {
        self.order.partition_point(|&place| before(self.member(place.slot)))
    }

    /// The rank of the member that is in `slot` and has this score.
    #[inline]
    pub fn rank(&self, slot: usize, score: f64) -> usize {
        self.order.partition_point(Place::new(slot, score).and_earlier(&self.table)) - 1
    }

    /// Adds a member that is not yet in the set.
    pub fn add(&mut self, member: &[u8], score: f64) {
        let place = Place::new(self.table.slot_or_insert([member, &score.to_ne_bytes()]).0, score);
        self.order.insert(place.and_earlier(&self.table), place);
    }

    /// Gives a new score to `member`, which is in `slot`.
    pub fn rescore(&mut self, slot: usize, member: &[u8], score: f64) {
        let (old, new) = (Place::new(slot, self.entry(slot).1), Place::new(slot, score));
        self.table.set(slot, [member, &score.to_ne_bytes()]);
        self.order.remove(Last(old.and_earlier(&self.table)));
        self.order.insert(new.and_earlier(&self.table), new);
    }

    /// Removes the member that is in `slot` and has this score.
    pub fn remove(&mut self, slot: usize, score: f64) {
        self.order.remove(Last(Place::new(slot, score).and_earlier(&self.table)));
        self.free(slot);
    }

    pub fn remove_rank(&mut self, rank: usize) {
        let slot = self.order.remove(Rank(rank)).slot;
        self.free(slot as usize);
    }

    fn free(&mut self, slot: usize) {
        // The table is about to move its last entry into the freed slot.
        if slot != self.len() - 1 {
            let last = Place::new(self.len() - 1, self.entry(self.len() - 1).1);
            self.order.replace(Last(last.and_earlier(&self.table)), Place::new(slot, last.score));
        }
        self.table.remove_slot(slot);
    }

    pub fn range(&self, ranks: Range<usize>) -> Iter<'_> {
        Iter { set: self, places: self.order.range(ranks) }
    }

    pub fn heap_size(&self) -> usize {
        size_of::<Large>() + self.table.heap_size() + self.len() * size_of::<Place>()
    }
}

pub struct Iter<'a> {
    set: &'a Large,
    places: rank_tree::Iter<'a, Place>,
}

impl<'a> Iterator for Iter<'a> {
    type Item = (&'a [u8], f64);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.places.next().map(|place| (self.set.member(place.slot), place.score))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.places.size_hint()
    }
}

impl DoubleEndedIterator for Iter<'_> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.places.next_back().map(|place| (self.set.member(place.slot), place.score))
    }
}
