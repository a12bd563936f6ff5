//! A JSON array, packed while it holds numbers of one kind.

use std::borrow::Cow;
use std::ops::Range;

use super::{Json, Lane, Packed, resizing};
use crate::protocol::{Error, Result};

#[derive(Clone, Debug)]
pub struct Array(Repr);

#[derive(Clone, Debug)]
enum Repr {
    /// With the heap sizes of the elements.
    Mixed(Vec<Json>, usize),
    Packed(Packed),
}

/// The lane of an array that has `lane`, or is empty, once it has these values too.
fn lane_with(lane: Option<Lane>, values: &[Json]) -> Option<Lane> {
    let first = lane.or_else(|| Lane::of(values.first()?))?;
    values.iter().try_fold(first, Lane::widened_for)
}

fn heap_sizes(values: &[Json]) -> usize {
    values.iter().map(Json::heap_size).sum()
}

impl Array {
    /// Takes the values from `start` on out of a parser's stack.
    pub fn take(stack: &mut Vec<Json>, start: usize) -> Array {
        match lane_with(None, &stack[start..]) {
            Some(lane) => Packed::new(lane, stack.drain(start..)).into(),
            None => Array::mixed(stack.split_off(start)),
        }
    }

    fn mixed(elements: Vec<Json>) -> Array {
        let nested_size = heap_sizes(&elements);
        Array(Repr::Mixed(elements, nested_size))
    }

    /// A lane must hold every value.
    pub fn in_lane(lane: Option<Lane>, values: impl ExactSizeIterator<Item = Json>) -> Array {
        match lane {
            Some(lane) => Packed::new(lane, values).into(),
            None => Array::mixed(values.collect()),
        }
    }

    pub fn as_mixed(&self) -> Option<&[Json]> {
        if let Repr::Mixed(elements, _) = &self.0 { Some(elements) } else { None }
    }

    pub fn as_packed(&self) -> Option<&Packed> {
        if let Repr::Packed(packed) = &self.0 { Some(packed) } else { None }
    }

    pub fn lane(&self) -> Option<Lane> {
        self.as_packed().map(Packed::lane)
    }

    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Repr::Mixed(elements, _) => elements.len(),
            Repr::Packed(packed) => packed.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Owned if it was unpacked.
    #[inline]
    pub fn at(&self, index: usize) -> Cow<'_, Json> {
        match &self.0 {
            Repr::Mixed(elements, _) => Cow::Borrowed(&elements[index]),
            Repr::Packed(packed) => Cow::Owned(packed.at(index)),
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Cow<'_, Json>> {
        (0..self.len()).map(|index| self.at(index))
    }

    /// A packed element can only be `set`; the error is what Redis answers to JSON.CLEAR and JSON.MERGE.
    pub fn edit<T>(
        &mut self,
        index: usize,
        change: impl FnOnce(&mut Json) -> Result<T>,
    ) -> Option<Result<T>> {
        match &mut self.0 {
            Repr::Mixed(elements, nested_size) => {
                Some(resizing(nested_size, elements.get_mut(index)?, change))
            }
            Repr::Packed(packed) => {
                (index < packed.len()).then_some(Err(Error::fixed("ERR bad object type")))
            }
        }
    }

    pub fn set(&mut self, index: usize, value: Json) {
        if let Some(packed) = self.as_packed() {
            let others = Some(packed.lane()).filter(|_| packed.len() > 1);
            let lane = lane_with(others, std::slice::from_ref(&value));
            if others.is_none() {
                return *self = Array::in_lane(lane, [value].into_iter());
            }
            self.convert(lane);
        }
        self.overwrite(index, value);
    }

    /// Like `set`, but the lane stays: it must hold the value.
    pub fn overwrite(&mut self, index: usize, value: Json) {
        match &mut self.0 {
            Repr::Mixed(elements, nested_size) => {
                resizing(nested_size, &mut elements[index], |old| *old = value)
            }
            Repr::Packed(packed) => packed.set(index, &value),
        }
    }

    pub fn insert(&mut self, index: usize, values: &[Json]) {
        if self.is_empty() {
            self.convert(lane_with(None, values));
        } else if let Some(lane) = self.lane() {
            self.convert(lane_with(Some(lane), values));
        }
        self.splice(index, values);
    }

    /// The lane must hold the values.
    fn splice(&mut self, index: usize, values: &[Json]) {
        match &mut self.0 {
            Repr::Mixed(elements, nested_size) => {
                *nested_size += heap_sizes(values);
                elements.splice(index..index, values.iter().cloned());
            }
            Repr::Packed(packed) => packed.insert(index, &Packed::new(packed.lane(), values.iter().cloned())),
        }
    }

    pub fn remove(&mut self, range: Range<usize>) {
        match &mut self.0 {
            Repr::Mixed(elements, nested_size) => {
                *nested_size -= heap_sizes(&elements[range.clone()]);
                elements.drain(range);
                if elements.len() < elements.capacity() / 4 {
                    elements.shrink_to(2 * elements.len());
                }
            }
            Repr::Packed(packed) => packed.remove(range),
        }
    }

    /// Removes elements one after another, in a single pass. The indexes must not rise.
    pub fn remove_each(&mut self, indexes: &[usize]) {
        if let [index] = *indexes
            && index < self.len()
        {
            return self.remove(index..index + 1);
        }
        // What has been passed and stays, last first.
        let mut tail = Vec::new();
        for &index in indexes {
            let length = self.len();
            if index < length {
                tail.extend((index + 1..length).rev().map(|at| self.at(at).into_owned()));
                self.remove(index..length);
            } else {
                tail.pop();
            }
        }
        tail.reverse();
        self.splice(self.len(), &tail);
    }

    /// Whether the process has room for the elements unpacked, as `set` and `insert` may leave them.
    pub fn check_room(&self) -> Result<()> {
        Error::check_room(self.as_packed().map_or(0, |packed| 2 * packed.len() * size_of::<Json>()))
    }

    fn convert(&mut self, lane: Option<Lane>) {
        if lane != self.lane() {
            *self = Array::in_lane(lane, self.iter().map(Cow::into_owned));
        }
    }

    #[inline]
    pub fn heap_size(&self) -> usize {
        size_of::<(usize, Array)>()
            + match &self.0 {
                Repr::Mixed(elements, nested_size) => size_of_val(&elements[..]) + nested_size,
                Repr::Packed(packed) => packed.heap_size(),
            }
    }
}

impl From<Packed> for Array {
    fn from(packed: Packed) -> Array {
        Array(Repr::Packed(packed))
    }
}

impl PartialEq for Array {
    fn eq(&self, other: &Array) -> bool {
        self.len() == other.len() && self.iter().eq(other.iter())
    }
}
