//! The two ends of a range of ranks, scores or members, and the ranks that lie between them.

use std::ops::Range;

use crate::commands::shared::index_range;
use crate::protocol::{Error, Result, number};
use crate::types::SortedSet;

#[derive(Clone, Copy, PartialEq)]
pub enum By {
    Rank,
    Score,
    Member,
}

/// A place between values: just before `at`, or just after it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Cut<T> {
    at: T,
    after: bool,
}

impl<T: PartialOrd> Cut<T> {
    #[inline]
    fn follows(&self, value: T) -> bool {
        if self.after { value <= self.at } else { value < self.at }
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Name<'a> {
    Least,
    Of(&'a [u8]),
    Greatest,
}

pub enum Bounds<'a> {
    Ranks(i64, i64),
    Scores(Cut<f64>, Cut<f64>),
    Members(Cut<Name<'a>>, Cut<Name<'a>>),
}

fn score_cut(word: &[u8], is_max: bool) -> Result<Cut<f64>> {
    let (score, inclusive) = word.strip_prefix(b"(").map_or((word, true), |score| (score, false));
    let at = number::parse_double_leniently(score).ok_or(Error::fixed("ERR min or max is not a float"))?;
    Ok(Cut { at, after: inclusive == is_max })
}

fn member_cut(word: &[u8], is_max: bool) -> Result<Cut<Name<'_>>> {
    let (at, inclusive) = match word {
        [b'-'] | [b'-', 0, ..] => (Name::Least, false),
        [b'+'] | [b'+', 0, ..] => (Name::Greatest, false),
        [b'[', member @ ..] => (Name::Of(member), true),
        [b'(', member @ ..] => (Name::Of(member), false),
        _ => return Err(Error::fixed("ERR min or max not valid string range item")),
    };
    Ok(Cut { at, after: inclusive == is_max })
}

impl<'a> Bounds<'a> {
    /// In `reverse`, ranks count from the highest score, and other bounds are given highest first.
    #[inline]
    pub fn parse(by: By, first: &'a [u8], second: &'a [u8], reverse: bool) -> Result<Bounds<'a>> {
        let (min, max) = if reverse { (second, first) } else { (first, second) };
        Ok(match by {
            By::Rank => Bounds::Ranks(number::int(first)?, number::int(second)?),
            By::Score => Bounds::Scores(score_cut(min, false)?, score_cut(max, true)?),
            By::Member => Bounds::Members(member_cut(min, false)?, member_cut(max, true)?),
        })
    }

    /// The ranks within these bounds, counted from the lowest score.
    #[inline]
    pub fn ranks(&self, set: &SortedSet, reverse: bool) -> Range<usize> {
        let ranks = match *self {
            Bounds::Ranks(start, stop) if reverse => mirrored(index_range(start, stop, set.len()), set),
            Bounds::Ranks(start, stop) => index_range(start, stop, set.len()),
            Bounds::Scores(min, max) => {
                set.partition_point(|score| min.follows(score))
                    ..set.partition_point(|score| max.follows(score))
            }
            Bounds::Members(min, max) => member_ranks(
                set,
                |member| min.follows(Name::Of(member)),
                |member| max.follows(Name::Of(member)),
                reverse,
            ),
        };
        if ranks.is_empty() { 0..0 } else { ranks }
    }
}

fn mirrored(ranks: Range<usize>, set: &SortedSet) -> Range<usize> {
    set.len() - ranks.end..set.len() - ranks.start
}

fn member_ranks(
    set: &SortedSet,
    below_min: impl Fn(&[u8]) -> bool,
    within_max: impl Fn(&[u8]) -> bool,
    reverse: bool,
) -> Range<usize> {
    let (Some(first), Some(last)) = (set.iter().next(), set.iter().next_back()) else { return 0..0 };
    if below_min(last.0) || !within_max(first.0) {
        return 0..0;
    }
    if first.1 == last.1 || !set.is_listpack() {
        return set.partition_point_by_member(below_min)..set.partition_point_by_member(within_max);
    }
    // Scores differ, so the members are in no order. Redis walks a listpack from one end all the same.
    let members = set.iter().map(|(member, _)| member);
    if reverse {
        mirrored(walk(members.rev(), |member| !within_max(member), |member| !below_min(member)), set)
    } else {
        walk(members, below_min, within_max)
    }
}

fn walk<'a>(
    members: impl Iterator<Item = &'a [u8]>,
    skip: impl Fn(&[u8]) -> bool,
    take: impl Fn(&[u8]) -> bool,
) -> Range<usize> {
    let mut members = members.peekable();
    let start = std::iter::from_fn(|| members.next_if(|member| skip(member))).count();
    start..start + members.take_while(|member| take(member)).count()
}
