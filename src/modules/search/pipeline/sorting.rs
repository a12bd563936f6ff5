//! SORTBY keeps its rows in a min-max heap, as Redis does. Groups that tie have no age to part them, so
//! their order is whatever the heap makes of it.

use std::cmp::Ordering;
use std::collections::VecDeque;

use crate::protocol::Result;

/// Places count from 1. On even levels an item is the last of all below it, and on odd ones the first.
struct Heap<T, F> {
    items: Vec<Box<T>>,
    order: F,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    First,
    Last,
}

/// The first `count` of `rows`, in order.
pub fn first<T>(rows: impl Iterator<Item = Result<T>>, count: usize, order: impl Fn(&T, &T) -> Ordering) -> Result<VecDeque<T>> {
    let mut heap = Heap { items: Vec::new(), order };
    for row in rows {
        let row = row?;
        if heap.items.len() < count {
            heap.push(row);
        } else if heap.items.first().is_some_and(|last| (heap.order)(&row, last).is_lt()) {
            *heap.items[0] = row;
            heap.sink(1, End::Last);
        }
    }
    Ok(std::iter::from_fn(|| heap.pop_first()).collect())
}

impl<T, F: Fn(&T, &T) -> Ordering> Heap<T, F> {
    fn is_nearer(&self, end: End, a: usize, b: usize) -> bool {
        (self.order)(&self.items[a - 1], &self.items[b - 1]).is_lt() == (end == End::First)
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.items.swap(a - 1, b - 1);
    }

    fn push(&mut self, item: T) {
        self.items.push(Box::new(item));
        let mut at = self.items.len();
        let (mut end, other) = if at.ilog2() % 2 == 0 { (End::Last, End::First) } else { (End::First, End::Last) };
        if at > 1 && self.is_nearer(other, at, at / 2) {
            self.swap(at, at / 2);
            (at, end) = (at / 2, other);
        }
        while at >= 4 && self.is_nearer(end, at, at / 4) {
            self.swap(at, at / 4);
            at /= 4;
        }
    }

    fn pop_first(&mut self) -> Option<T> {
        let at = match self.items.len() {
            0..=2 => return self.items.pop().map(|item| *item),
            _ => 2 + usize::from(self.is_nearer(End::Last, 2, 3)),
        };
        let first = self.items.swap_remove(at - 1);
        self.sink(at, End::First);
        Some(*first)
    }

    fn sink(&mut self, mut at: usize, end: End) {
        let other = if end == End::First { End::Last } else { End::First };
        loop {
            let below = (2 * at..2 * at + 2).chain(4 * at..4 * at + 4).filter(|&place| place <= self.items.len());
            let nearest = below.reduce(|best, place| if self.is_nearer(end, place, best) { place } else { best });
            let Some(nearest) = nearest.filter(|&nearest| self.is_nearer(end, nearest, at)) else { return };
            self.swap(nearest, at);
            if nearest < 4 * at {
                return;
            }
            if self.is_nearer(other, nearest, nearest / 2) {
                self.swap(nearest, nearest / 2);
            }
            at = nearest;
        }
    }
}
