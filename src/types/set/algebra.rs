//! Intersection, union and difference, with the order and encoding that Redis's results have.

use super::{Set, is_integer};
use crate::protocol::Bytes;
use crate::types::Thresholds;

impl Set {
    /// The members of every one of `sets`, in the order of the smallest.
    pub fn common_members(mut sets: Vec<&Set>) -> impl Iterator<Item = Bytes> {
        sets.sort_by_key(|set| set.len());
        let candidates = sets.first().copied().into_iter().flat_map(Set::iter);
        candidates.filter(move |member| sets[1..].iter().all(|set| set.contains(member)))
    }

    pub fn intersection(sets: Vec<&Set>, thresholds: &Thresholds) -> Set {
        let members: Vec<Bytes> = Set::common_members(sets).collect();
        if members.len() as i64 <= thresholds.set_max_intset_entries && members.iter().all(is_integer) {
            return Set::from_members(members, thresholds);
        }
        Set::from_words(members, thresholds)
    }

    pub fn union(sets: Vec<&Set>, thresholds: &Thresholds) -> Set {
        Set::from_members(sets.into_iter().flat_map(Set::iter), thresholds)
    }

    /// The members of the first set that are in none of the others.
    pub fn difference(sets: Vec<&Set>, thresholds: &Thresholds) -> Set {
        let Some((first, others)) = sets.split_first() else { return Set::default() };
        let present = sets.iter().filter(|set| !set.is_empty()).count();
        // Either look each member up in the others, or take their members out of a copy: whichever is less work.
        if first.len() * present / 2 <= sets.iter().map(|set| set.len()).sum() {
            let kept = first.iter().filter(|member| !others.iter().any(|other| other.contains(member)));
            return Set::from_members(kept, thresholds);
        }
        let mut result = Set::from_members(first.iter(), thresholds);
        for member in others.iter().flat_map(|other| other.iter()) {
            result.remove(&member);
        }
        result
    }
}
