//! How near to each other the words of a match stand.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::matcher::{Matcher, Reason};

impl<'a> Matcher<'a> {
    /// Where its words are in the document, in order. A tag has an empty list, and a number has none.
    fn positions(&self) -> Option<Cow<'a, [u32]>> {
        match self.reason().0 {
            Reason::Term(_, _, positions) => (!positions.is_empty()).then_some(positions.into()),
            Reason::Children(children, joint) => {
                let matching = || self.matching(children, joint);
                let is_plain = |child: &Matcher| matches!(child.reason().0, Reason::Plain(_));
                if matching().next().is_some() && matching().all(is_plain) {
                    return None;
                }
                let merge = |mut all: Cow<'a, [u32]>, more: Cow<[u32]>| {
                    all.to_mut().extend(&*more);
                    all.to_mut().sort();
                    all
                };
                Some(matching().filter_map(Matcher::positions).reduce(merge).unwrap_or_default())
            }
            _ => None,
        }
    }

    /// What TFIDF and BM25 divide by: the root of the sum of the squared gaps between neighbouring parts.
    pub fn spread(&self) -> u32 {
        let Reason::Children(children, joint) = self.reason().0 else { return 1 };
        let parts = self.matching(children, joint).count() as u32;
        let lists: SmallVec<[_; 4]> = self.matching(children, joint).filter_map(Matcher::positions).collect();
        let squares = lists.windows(2).map(|pair| least_gap(&pair[0], &pair[1]));
        match squares.fold(0u32, |sum, gap| sum.wrapping_add(gap.wrapping_mul(gap))) {
            _ if parts <= 1 => 1,
            0 => parts - 1,
            sum => sum.isqrt(),
        }
    }
}

/// The search ends at the first gap of one word or none.
fn least_gap(mut a: &[u32], mut b: &[u32]) -> u32 {
    let first = |list: &[u32]| list.first().copied().unwrap_or(u32::MAX);
    let mut least = first(a).abs_diff(first(b));
    while let ([x, later_a @ ..], [y, later_b @ ..]) = (a, b)
        && least > 1
    {
        least = least.min(x.abs_diff(*y));
        if y > x { a = later_a } else { b = later_b }
    }
    least
}

/// Whether the parts of an intersection have at most `slop` other words among them.
#[inline]
pub fn is_close(children: &[Matcher], slop: Option<u32>, in_order: bool) -> bool {
    if slop.is_none() && !in_order {
        return true;
    }
    let lists: SmallVec<[_; 4]> = children.iter().filter_map(Matcher::positions).collect();
    let mut lists: SmallVec<[&[u32]; 4]> = lists.iter().map(|list| &**list).collect();
    let slop = slop.map_or(i64::MAX, i64::from);
    lists.len() <= 1 || if in_order { fit_in_order(&mut lists, slop) } else { fit(&mut lists, slop) }
}

fn fit_in_order(lists: &mut [&[u32]], slop: i64) -> bool {
    let Some((starts, others)) = lists.split_first_mut() else { return true };
    starts.iter().any(|&start| {
        let (mut last, mut between) = (start, 0);
        others.iter_mut().all(|list| {
            *list = &list[list.partition_point(|&position| position < last)..];
            list.first().is_some_and(|&position| {
                between += i64::from(position - last) - 1;
                last = position;
                between <= slop
            })
        })
    })
}

fn fit(lists: &mut [&[u32]], slop: i64) -> bool {
    let parts = lists.len() as i64;
    while lists.iter().all(|list| !list.is_empty()) {
        let last = lists.iter().map(|list| list[0]).max().unwrap_or_default();
        let Some(earliest) = lists.iter_mut().min_by_key(|list| list[0]) else { break };
        if last != earliest[0] && i64::from(last - earliest[0]) - (parts - 1) <= slop {
            return true;
        }
        *earliest = &earliest[1..];
    }
    false
}
