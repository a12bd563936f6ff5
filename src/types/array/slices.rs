//! An array's slices by number.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::slice::Slice;

/// Most arrays have only slice 0, which takes less memory than one node of a map.
#[derive(Clone, Default)]
pub struct Slices {
    first: Option<Slice>,
    others: BTreeMap<u64, Slice>,
}

impl Slices {
    pub fn len(&self) -> usize {
        usize::from(self.first.is_some()) + self.others.len()
    }

    #[inline]
    pub fn get(&self, number: u64) -> Option<&Slice> {
        if number == 0 { self.first.as_ref() } else { self.others.get(&number) }
    }

    #[inline]
    pub fn get_mut(&mut self, number: u64) -> Option<&mut Slice> {
        if number == 0 { self.first.as_mut() } else { self.others.get_mut(&number) }
    }

    pub fn insert(&mut self, number: u64, slice: Slice) {
        if number == 0 { self.first = Some(slice) } else { _ = self.others.insert(number, slice) }
    }

    pub fn remove(&mut self, number: u64) {
        if number == 0 { self.first = None } else { _ = self.others.remove(&number) }
    }

    pub fn range(&self, numbers: RangeInclusive<u64>) -> impl DoubleEndedIterator<Item = (u64, &Slice)> {
        let first = self.first.as_ref().filter(|_| *numbers.start() == 0).map(|slice| (0, slice));
        first.into_iter().chain(self.others.range(numbers).map(|(&number, slice)| (number, slice)))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (u64, &Slice)> {
        self.range(0..=u64::MAX)
    }
}
