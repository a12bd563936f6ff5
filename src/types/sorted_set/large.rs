//! A sorted set of any size: a table from member to score, and a tree of the table's slots in order.

use std::ops::Range;

use super::precedes;
use super::rank_tree::{self, RankTree};
use crate::types::Table;

/// A member's place in the order. The score is repeated here so that a search seldom visits the table.
#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
struct Place {
    score: f64,
    slot: u32,
}

#[derive(Clone, Default)]
pub struct Large {
    pub scores: Table<f64>,
    order: RankTree<Place>,
    /// The length of all members together.
    member_bytes: usize,
    /// Raised thresholds let Redis keep in a listpack more than fits our small form.
    pub counts_as_listpack: bool,
}

impl Large {
    #[inline]
    fn member(&self, slot: u32) -> &[u8] {
        &self.scores.entries()[slot as usize].0
    }

    #[inline]
    pub fn partition_point(&self, before: impl Fn(f64) -> bool) -> usize {
        self.order.partition_point(|place| before(place.score))
    }

    pub fn partition_point_by_member(&self, before: impl Fn(&[u8]) -> bool) -> usize {
        self.order.partition_point(|place| before(self.member(place.slot)))
    }

    /// The rank that `member` has, or would have, with this score.
    #[inline]
    pub fn rank(&self, member: &[u8], score: f64) -> usize {
        self.order.partition_point(|&place| precedes(place.score, || self.member(place.slot), score, member))
    }

    /// Adds a member that is not yet in the set.
    pub fn add(&mut self, member: &[u8], score: f64) {
        let (slot, _) = self.scores.slot_or_insert(member, || score);
        self.order.insert(self.rank(member, score), Place { score, slot: slot as u32 });
        self.member_bytes += member.len();
    }

    pub fn rescore(&mut self, slot: usize, score: f64) {
        let old = std::mem::replace(self.scores.value_mut(slot), score);
        let member = self.member(slot as u32);
        let (from, to) = (self.rank(member, old), self.rank(member, score));
        let (to, place) = (to - usize::from(to > from), Place { score, slot: slot as u32 });
        if from == to {
            self.order.replace(from, place);
        } else {
            self.order.remove(from);
            self.order.insert(to, place);
        }
    }

    pub fn remove_rank(&mut self, rank: usize) {
        let (freed, last) = (self.order.remove(rank).slot, self.scores.len() - 1);
        // The table is about to move its last entry into the freed slot.
        if freed as usize != last {
            let (member, score) = &self.scores.entries()[last];
            self.order.replace(self.rank(member, *score), Place { score: *score, slot: freed });
        }
        self.member_bytes -= self.scores.remove_slot(freed as usize).0.len();
    }

    pub fn range(&self, ranks: Range<usize>) -> Iter<'_> {
        Iter { set: self, places: self.order.range(ranks) }
    }

    pub fn heap_size(&self) -> usize {
        size_of::<Large>()
            + self.scores.heap_size()
            + self.scores.len() * size_of::<Place>()
            + self.member_bytes
    }
}

pub struct Iter<'a> {
    set: &'a Large,
    places: rank_tree::Iter<'a, Place>,
}

impl<'a> Iterator for Iter<'a> {
    type Item = (&'a [u8], f64);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.places.next().map(|place| (self.set.member(place.slot), place.score))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.places.size_hint()
    }
}

impl DoubleEndedIterator for Iter<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.places.next_back().map(|place| (self.set.member(place.slot), place.score))
    }
}
