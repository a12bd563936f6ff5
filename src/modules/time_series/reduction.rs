//! Several series made into one, as GROUPBY does.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::Sample;
use super::aggregation::{Accumulator, Aggregator};

/// The samples that a member of a group has left. The member with the earliest is the greatest.
struct Rest<'a>(&'a Sample, &'a [Sample]);

impl<'a> Rest<'a> {
    fn of(samples: &'a [Sample]) -> Option<Rest<'a>> {
        samples.split_first().map(|(first, rest)| Rest(first, rest))
    }
}

impl Ord for Rest<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.time.cmp(&self.0.time)
    }
}

impl PartialOrd for Rest<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Rest<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Rest<'_> {}

/// One sample for each time that any member has. A binary heap meets those of one time in Redis's order, on
/// which the last digit of a sum depends.
pub fn reduce(members: &[Vec<Sample>], reducer: Aggregator) -> Vec<Sample> {
    let mut heap = BinaryHeap::new();
    members.iter().filter_map(|samples| Rest::of(samples)).for_each(|member| heap.push(member));
    let mut reduced = Vec::new();
    while let Some(time) = heap.peek().map(|member| member.0.time) {
        let mut accumulator = Accumulator::new(reducer);
        while heap.peek().is_some_and(|member| member.0.time == time)
            && let Some(Rest(&sample, rest)) = heap.pop()
        {
            accumulator.add(sample);
            if let Some(member) = Rest::of(rest) {
                heap.push(member);
            }
        }
        let value =
            if accumulator.has_samples || reducer.is_count() { accumulator.value() } else { f64::NAN };
        reduced.push(Sample { time, value });
    }
    reduced
}
