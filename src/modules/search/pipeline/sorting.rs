//! SORTBY. Values of mixed types have no consistent order, and groups that tie have none at all. Then the rows,
//! and whether there is an error, depend on which are compared, so they go through a min-max heap as in Redis.

use std::cmp::Ordering;

use super::evaluation::Fault;
use super::{Row, Slot, Value};
use crate::modules::search::index::DocId;

#[derive(Clone)]
pub struct Sorter {
    /// With whether each ascends.
    keys: Vec<(Slot, bool)>,
    count: usize,
    /// Places count from 1. A row at an even depth comes after all rows below it, and one at an odd depth before.
    heap: Vec<Entry>,
    /// Redis writes a group over the row that it last dropped, and the group ties by the ID that was left there.
    leftover_id: Option<DocId>,
}

/// Most comparisons end at the first key, and a number kept here spares them the way to the document.
#[derive(Clone, Default)]
struct Entry {
    /// Negated if the key descends.
    number: Option<f64>,
    row: Row,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Front,
    Back,
}

impl End {
    fn of(place: usize) -> End {
        if place.ilog2() % 2 == 1 { End::Front } else { End::Back }
    }
}

impl Sorter {
    /// It keeps the first `count` rows.
    pub fn new(keys: Vec<(Slot, bool)>, count: usize) -> Sorter {
        Sorter { keys, count, heap: vec![Entry::default()], leftover_id: None }
    }

    pub fn push(&mut self, mut row: Row, fault: &Fault) {
        if row.document.is_none() {
            row.hit.id = self.leftover_id.unwrap_or(row.hit.id);
        }
        let number = match self.keys.first().and_then(|&(slot, ascends)| Some((row.get(slot)?, ascends))) {
            Some((&Value::Number(number), ascends)) => Some(if ascends { number } else { -number }),
            _ => None,
        };
        let mut entry = Entry { number, row };
        if self.heap.len() <= self.count {
            self.heap.push(std::mem::take(&mut entry));
            self.rise(self.heap.len() - 1, fault);
        } else if self.heap.get(1).is_some_and(|last| self.is_before(&entry, last, fault)) {
            std::mem::swap(&mut self.heap[1], &mut entry);
            self.sink(1, fault);
        }
        self.leftover_id = Some(entry.row.hit.id);
    }

    pub fn pop(&mut self, fault: &Fault) -> Option<Row> {
        let place = match self.heap.len() - 1 {
            0 => return None,
            last @ (1 | 2) => last,
            _ => self.nearer(End::Front, 2, 3, fault),
        };
        let row = self.heap.swap_remove(place).row;
        self.sink(place, fault);
        Some(row)
    }

    fn rise(&mut self, mut place: usize, fault: &Fault) {
        if place > 1 && self.swap_if_nearer(place, place / 2, fault) {
            place /= 2;
        }
        while place >= 4 && self.swap_if_nearer(place, place / 4, fault) {
            place /= 4;
        }
    }

    fn sink(&mut self, mut place: usize, fault: &Fault) {
        let (end, length) = (End::of(place), self.heap.len());
        loop {
            let childless = (2 * place..2 * place + 2).filter(|child| 2 * child >= length);
            let candidates = childless.chain(4 * place..4 * place + 4).filter(|&below| below < length);
            let Some(below) = candidates.reduce(|a, b| self.nearer(end, a, b, fault)) else { return };
            if !self.swap_if_nearer(below, place, fault) || below / 2 == place {
                return;
            }
            self.swap_if_nearer(below, below / 2, fault);
            place = below;
        }
    }

    /// Moves a row up if it is nearer to the end that the place above is for.
    fn swap_if_nearer(&mut self, below: usize, above: usize, fault: &Fault) -> bool {
        let is_nearer = self.nearer(End::of(above), below, above, fault) == below;
        if is_nearer {
            self.heap.swap(below, above);
        }
        is_nearer
    }

    fn nearer(&self, end: End, a: usize, b: usize, fault: &Fault) -> usize {
        if self.is_before(&self.heap[a], &self.heap[b], fault) == (end == End::Front) { a } else { b }
    }

    #[inline]
    fn is_before(&self, a: &Entry, b: &Entry, fault: &Fault) -> bool {
        match a.number.zip(b.number).and_then(|(a, b)| a.partial_cmp(&b)) {
            Some(order) if order.is_ne() => order.is_lt(),
            _ => self.precedes(&a.row, &b.row, fault),
        }
    }

    /// A row that lacks a value comes last either way. Among equals the older document is first, if the last key
    /// ascends.
    fn precedes(&self, a: &Row, b: &Row, fault: &Fault) -> bool {
        let mut by_key = self.keys.iter().map(|&(slot, ascends)| match (a.get(slot), b.get(slot)) {
            (Some(a), Some(b)) => {
                let order = a.compare(b).map_err(|error| fault.note(error)).unwrap_or(Ordering::Equal);
                if ascends { order } else { order.reverse() }
            }
            (a, b) => b.is_some().cmp(&a.is_some()),
        });
        let by_age = || (a.hit.id < b.hit.id) == self.keys.last().is_none_or(|key| key.1);
        by_key.find(|order| order.is_ne()).map_or_else(by_age, Ordering::is_lt)
    }
}
