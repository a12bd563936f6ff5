//! SORTBY. Values of mixed types have no consistent order, on which the standard library's sorts may panic.

use std::cell::OnceCell;
use std::cmp::Ordering;

use super::{Row, Slot};
use crate::protocol::{Error, Result};

const FEW: usize = 1000;

/// The first `count` rows, by `keys` with whether each ascends.
pub fn first(mut rows: Vec<Row>, keys: &[(Slot, bool)], count: usize) -> Result<Vec<Row>> {
    let (mut places, fault) = (Vec::from_iter(0..rows.len()), OnceCell::new());
    let is_before = |a: usize, b: usize| compare(keys, &rows[a], &rows[b], &fault).is_lt();
    let sort = if (1..=FEW).contains(&count) { keep_few } else { merge_sort };
    let sorted = sort(&mut places, count, &is_before);
    match fault.into_inner() {
        Some(error) => Err(error),
        None => Ok(places[..sorted].iter().map(|&place| std::mem::take(&mut rows[place])).collect()),
    }
}

/// Like `merge_sort`. As in Redis most rows meet only the last of those kept, so they fail no other comparison.
fn keep_few(places: &mut [usize], count: usize, is_before: &impl Fn(usize, usize) -> bool) -> usize {
    let count = count.min(places.len());
    let (kept, others) = places.split_at_mut(count);
    merge_sort(kept, count, is_before);
    for &other in &*others {
        if is_before(other, kept[count - 1]) {
            let at = kept[..count - 1].partition_point(|&place| !is_before(other, place));
            kept[at..].rotate_right(1);
            kept[at] = other;
        }
    }
    count
}

/// Puts the first `count` at the front, in order, and returns how many that is.
fn merge_sort(places: &mut [usize], count: usize, is_before: &impl Fn(usize, usize) -> bool) -> usize {
    if places.len() <= 1 {
        return places.len().min(count);
    }
    let (left, right) = places.split_at_mut(places.len() / 2);
    let lengths = (merge_sort(left, count, is_before), merge_sort(right, count, is_before));
    let (mut left, mut right) = (left[..lengths.0].iter().peekable(), right[..lengths.1].iter().peekable());
    let next = || right.next_if(|b| left.peek().is_none_or(|a| is_before(**b, **a))).or_else(|| left.next());
    let merged = smallvec::SmallVec::<[usize; 16]>::from_iter(std::iter::from_fn(next).take(count).copied());
    places[..merged.len()].copy_from_slice(&merged);
    merged.len()
}

/// A row that lacks a value comes last either way. Among equals the older document is first, if the last key
/// ascends.
fn compare(keys: &[(Slot, bool)], a: &Row, b: &Row, fault: &OnceCell<Error>) -> Ordering {
    let directed = |order: Ordering, ascends: bool| if ascends { order } else { order.reverse() };
    let mut by_key = keys.iter().map(|&(slot, ascends)| match (a.get(slot), b.get(slot)) {
        (Some(a), Some(b)) => {
            directed(a.compare(b).map_err(|error| fault.set(error)).unwrap_or(Ordering::Equal), ascends)
        }
        (a, b) => b.is_some().cmp(&a.is_some()),
    });
    let by_age = || directed(a.hit.id.cmp(&b.hit.id), keys.last().is_none_or(|key| key.1));
    by_key.find(|order| order.is_ne()).unwrap_or_else(by_age)
}
