//! Members ordered by score, and by their bytes where scores are equal.

mod large;
mod rank_tree;
mod small;
mod stored_form;

use std::ops::Range;

use triomphe::Arc;

use self::large::Large;
use self::small::Small;
use super::{Element, Elements, Loading, ScanStep, Stored, Thresholds};
use crate::rdb::{self, Reader, Writer};

/// A handle of 16 bytes. The clones of a large set share its members until one of them changes.
#[derive(Clone)]
pub struct SortedSet(Form);

#[derive(Clone)]
enum Form {
    Small(Small),
    Large(Arc<Large>),
}

/// How many of the numbers below `len` are `before`, which must hold for none after them.
#[inline]
fn partition_point(len: usize, before: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if before(middle) { (middle + 1, high) } else { (low, middle) };
    }
    low
}

impl Default for SortedSet {
    fn default() -> SortedSet {
        SortedSet(Form::Small(Small::new()))
    }
}

impl SortedSet {
    /// A set of these members, encoded as their number and lengths call for. No score may be NaN.
    pub fn from_entries<M: AsRef<[u8]>>(
        entries: impl IntoIterator<Item = (M, f64)>,
        thresholds: &Thresholds,
    ) -> SortedSet {
        let mut set = SortedSet::default();
        let entries = entries.into_iter();
        set.expect_members(entries.size_hint().0, thresholds);
        let mut negative_zeros = Vec::new();
        for (member, score) in entries {
            set.insert(member.as_ref(), score, thresholds);
            if score == 0.0 && score.is_sign_negative() {
                negative_zeros.push(member);
            }
        }
        // These lost their sign if they came before the member that ended the listpack.
        for member in negative_zeros {
            set.remove(member.as_ref());
            set.insert(member.as_ref(), -0.0, thresholds);
        }
        set
    }

    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Form::Small(small) => small.len(),
            Form::Large(large) => large.len(),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether Redis would hold this set in a listpack.
    #[inline]
    pub fn is_listpack(&self) -> bool {
        match &self.0 {
            Form::Small(_) => true,
            Form::Large(large) => large.counts_as_listpack,
        }
    }

    /// One step over the indexes of `pick`. A listpack takes none: it is scanned at once.
    pub fn scan(&self, cursor: u64, count: usize) -> Option<ScanStep> {
        match &self.0 {
            Form::Large(large) if !large.counts_as_listpack => Some(large.scan(cursor, count)),
            _ => None,
        }
    }

    /// The index at which `pick` has `member`, and its score.
    #[inline(always)]
    fn find(&self, member: &[u8]) -> Option<(usize, f64)> {
        match &self.0 {
            Form::Small(small) => small.find(member).map(|rank| (rank, small.score(rank))),
            Form::Large(large) => large.find(member),
        }
    }

    #[inline]
    pub fn score(&self, member: &[u8]) -> Option<f64> {
        self.find(member).map(|(_, score)| score)
    }

    /// The rank of `member`, from 0 at the lowest score, and its score.
    #[inline]
    pub fn rank(&self, member: &[u8]) -> Option<(usize, f64)> {
        self.find(member).map(|(index, score)| match &self.0 {
            Form::Small(_) => (index, score),
            Form::Large(large) => (large.rank(index, score), score),
        })
    }

    /// The rank of the first score that is not `before`.
    #[inline]
    pub fn partition_point(&self, before: impl Fn(f64) -> bool) -> usize {
        match &self.0 {
            Form::Small(small) => partition_point(small.len(), |rank| before(small.score(rank))),
            Form::Large(large) => large.partition_point(before),
        }
    }

    /// The rank of the first member that is not `before`, where all scores are equal.
    pub fn partition_point_by_member(&self, before: impl Fn(&[u8]) -> bool) -> usize {
        match &self.0 {
            Form::Small(small) => partition_point(small.len(), |rank| before(small.member(rank))),
            Form::Large(large) => large.partition_point_by_member(before),
        }
    }

    /// Every member with its score, lowest first.
    pub fn iter(&self) -> Iter<'_> {
        self.range(0..self.len())
    }

    /// The members and scores at `ranks`, which must lie within the set.
    #[inline]
    pub fn range(&self, ranks: Range<usize>) -> Iter<'_> {
        match &self.0 {
            Form::Small(small) => Iter::Small(small.range(ranks)),
            Form::Large(large) => Iter::Large(large.range(ranks)),
        }
    }

    /// A member and its score in constant time, by an index below the length that follows no order.
    pub fn pick(&self, index: usize) -> (&[u8], f64) {
        match &self.0 {
            Form::Small(small) => (small.member(index), small.score(index)),
            Form::Large(large) => large.entry(index),
        }
    }

    /// Leaves the listpack encoding if `count` members would not fit it, as Redis does before adding them.
    #[inline]
    pub fn expect_members(&mut self, count: usize, thresholds: &Thresholds) {
        if count as i64 > thresholds.zset_max_listpack_entries {
            self.leave_listpack();
        }
    }

    /// Takes the encoding that Redis calls skiplist, for good.
    pub fn leave_listpack(&mut self) {
        if self.is_listpack() {
            self.enlarge().counts_as_listpack = false;
        }
    }

    fn enlarge(&mut self) -> &mut Large {
        if let Form::Small(small) = &self.0 {
            let mut large = Large::default();
            large.counts_as_listpack = true;
            small.range(0..small.len()).for_each(|(member, score)| large.add(member, score));
            self.0 = Form::Large(Arc::new(large));
        }
        let Form::Large(large) = &mut self.0 else { unreachable!() };
        Arc::make_mut(large)
    }

    /// Adds the members one by one, as ZADD would.
    pub fn extend<'a>(&mut self, entries: impl Iterator<Item = (&'a [u8], f64)>, thresholds: &Thresholds) {
        entries.for_each(|(member, score)| _ = self.insert(member, score, thresholds));
    }

    /// Sets the score of `member`, and returns the one it had.
    pub fn insert(&mut self, member: &[u8], score: f64, thresholds: &Thresholds) -> Option<f64> {
        self.update(member, thresholds, |_| Some(score)).0
    }

    /// Gives `member` the score, if any, that `decide` chooses on seeing its present one. Returns both.
    #[inline]
    pub fn update(
        &mut self,
        member: &[u8],
        thresholds: &Thresholds,
        decide: impl FnOnce(Option<f64>) -> Option<f64>,
    ) -> (Option<f64>, Option<f64>) {
        let found = self.find(member);
        let old = found.map(|(_, score)| score);
        let new = decide(old);
        match (found, new) {
            (None, Some(score)) => self.add(member, score, thresholds),
            (Some((at, old)), Some(score)) if old != score => {
                let score = self.as_stored(score);
                match &mut self.0 {
                    Form::Small(small) => small.rescore(at, member, score),
                    Form::Large(large) => Arc::make_mut(large).rescore(at, member, score),
                }
            }
            _ => {}
        }
        (old, new)
    }

    /// A listpack holds a whole score as an integer, which loses the sign of zero.
    fn as_stored(&self, score: f64) -> f64 {
        if self.is_listpack() { score + 0.0 } else { score }
    }

    fn add(&mut self, member: &[u8], score: f64, thresholds: &Thresholds) {
        if self.len() as i64 >= thresholds.zset_max_listpack_entries
            || member.len() as i64 > thresholds.zset_max_listpack_value
        {
            self.leave_listpack();
        }
        let score = self.as_stored(score);
        match &mut self.0 {
            Form::Small(small) if small.len() < small::LIMIT && member.len() <= small::LIMIT => {
                small.add(member, score);
            }
            _ => self.enlarge().add(member, score),
        }
    }

    /// Whether `member` was there.
    pub fn remove(&mut self, member: &[u8]) -> bool {
        let Some((index, score)) = self.find(member) else { return false };
        match &mut self.0 {
            Form::Large(large) if large.len() > 1 => Arc::make_mut(large).remove(index, score),
            _ => self.remove_range(index..index + 1),
        }
        true
    }

    /// Removes `ranks`, which must lie within the set.
    pub fn remove_range(&mut self, ranks: Range<usize>) {
        match &mut self.0 {
            _ if ranks.is_empty() => {}
            Form::Small(small) => small.remove(ranks),
            Form::Large(large) if ranks.len() == large.len() => *self = SortedSet::default(),
            Form::Large(large) => {
                let large = Arc::make_mut(large);
                ranks.rev().for_each(|rank| large.remove_rank(rank));
            }
        }
    }
}

impl Stored for SortedSet {
    fn type_name(&self) -> &'static str {
        "zset"
    }

    fn is_spent(&self) -> bool {
        self.is_empty()
    }

    fn encoding(&self) -> &'static str {
        if self.is_listpack() { "listpack" } else { "skiplist" }
    }

    fn heap_size(&self) -> usize {
        match &self.0 {
            Form::Small(small) => small.heap_size(),
            Form::Large(large) => large.heap_size(),
        }
    }

    fn counted_size(&self) -> usize {
        // About how much more Redis's skiplist takes: its head, and for each member.
        self.heap_size() + if self.is_listpack() { 0 } else { 500 + 54 * self.len() }
    }

    fn length(&self) -> usize {
        self.len()
    }

    fn is_shared(&self) -> bool {
        matches!(&self.0, Form::Large(large) if !large.is_unique())
    }

    #[inline]
    fn read(reader: &mut Reader, tag: u8, loading: &Loading) -> Option<rdb::Result<SortedSet>> {
        stored_form::TAGS.contains(&tag).then(|| stored_form::read(reader, tag, &loading.thresholds))
    }

    fn write(&self, writer: &mut Writer, _: i64) -> u8 {
        stored_form::write(writer, self)
    }

    fn elements(&self) -> Elements<'_> {
        Box::new(self.iter().map(|(member, score)| Element::Scored(member, score)))
    }

    fn holds(&self, element: &Element) -> bool {
        matches!(element, Element::Scored(member, score) if self.score(member) == Some(*score))
    }
}

pub enum Iter<'a> {
    Small(small::Iter<'a>),
    Large(large::Iter<'a>),
}

impl<'a> Iterator for Iter<'a> {
    type Item = (&'a [u8], f64);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Iter::Small(entries) => entries.next(),
            Iter::Large(entries) => entries.next(),
        }
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        match self {
            Iter::Small(entries) => entries.size_hint(),
            Iter::Large(entries) => entries.size_hint(),
        }
    }

    /// Gives each form a loop of its own.
    #[inline(always)]
    fn fold<B, F: FnMut(B, Self::Item) -> B>(self, start: B, step: F) -> B {
        match self {
            Iter::Small(entries) => entries.fold(start, step),
            Iter::Large(entries) => entries.fold(start, step),
        }
    }
}

impl DoubleEndedIterator for Iter<'_> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<Self::Item> {
        match self {
            Iter::Small(entries) => entries.next_back(),
            Iter::Large(entries) => entries.next_back(),
        }
    }
}

impl ExactSizeIterator for Iter<'_> {}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(set: &SortedSet) -> Vec<(Vec<u8>, f64)> {
        set.iter().map(|(member, score)| (member.to_vec(), score)).collect()
    }

    #[test]
    fn each_form_agrees_with_a_sorted_vector() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (members, listpack_entries) in [(5, 128), (100, 128), (400, 128), (600, 1000)] {
            let thresholds = Thresholds { zset_max_listpack_entries: listpack_entries, ..Default::default() };
            let (mut set, mut model) = (SortedSet::default(), Vec::<(Vec<u8>, f64)>::new());
            for step in 0..3000 {
                let member = rng.usize(..members).to_string().trim_start_matches('0').as_bytes().to_vec();
                let rank = model.iter().position(|entry| entry.0 == member);
                assert_eq!(set.rank(&member), rank.map(|rank| (rank, model[rank].1)));
                let old = rank.map(|rank| model.remove(rank).1);
                if rng.u8(..4) == 0 {
                    assert_eq!(set.remove(&member), old.is_some());
                } else {
                    let score =
                        f64::from(rng.i8(-9..9)) * [1.0, 100.0, 1e5, 1e7, 0.1][rng.usize(..=step / 600)];
                    assert_eq!(set.insert(&member, score, &thresholds), old);
                    model.insert(model.partition_point(|(m, s)| (*s, m) < (score, &member)), (member, score));
                }
                if step % 100 == 0 {
                    let (copy, end) = (set.clone(), rng.usize(..=model.len()));
                    let ranks = end.saturating_sub(9)..end;
                    set.remove_range(ranks.clone());
                    assert_eq!(entries(&copy), model);
                    model.drain(ranks);
                    assert!(set.iter().rev().eq(model.iter().rev().map(|(m, s)| (&m[..], *s))));
                }
            }
            assert_eq!(set.is_listpack(), members != 400);
        }
    }

    #[test]
    fn the_largest_small_set_finds_each_member() {
        let thresholds =
            Thresholds { zset_max_listpack_entries: 999, zset_max_listpack_value: 999, ..Default::default() };
        let members = Vec::from_iter((0..u8::MAX).map(|byte| ([byte; small::LIMIT], f64::from(byte))));
        let set = SortedSet::from_entries(members.clone(), &thresholds);
        assert!(matches!(set.0, Form::Small(_)));
        assert!(members.iter().all(|(member, score)| set.rank(member) == Some((*score as usize, *score))));
    }

    #[test]
    fn five_short_members_fit_in_64_bytes() {
        let members = (0..5).map(|number| (format!("member{number}"), f64::from(number)));
        assert_eq!(SortedSet::from_entries(members, &Thresholds::default()).heap_size(), 64);
    }
}
