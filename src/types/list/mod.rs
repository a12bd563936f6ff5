//! The list type.

mod nodes;
mod stored_form;

use std::ops::Range;

use triomphe::Arc;

use self::nodes::Nodes;
use super::packed::Packed;
use super::{Element, Elements, Loading, Stored, Thresholds};
use crate::protocol::{Bytes, number};
use crate::rdb::{self, Reader, Writer};

/// A change at the left moves a packed list's every byte, so a longer list is not packed.
const MAX_PACKED: usize = 128;
/// What an empty listpack takes in Redis.
pub const LISTPACK_OVERHEAD: usize = 7;
/// The most that a listpack spends on an element beyond its bytes.
const MAX_ELEMENT_OVERHEAD: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Left,
    Right,
}

#[derive(Clone)]
pub struct List(Repr);

#[derive(Clone)]
enum Repr {
    Packed(Packed),
    Large(Arc<Large>),
}

#[derive(Clone, Default)]
struct Large {
    elements: Nodes,
    /// Whether Redis would have given up its listpack encoding.
    quicklist: bool,
}

/// The most that Redis keeps in one listpack.
#[derive(Clone, Copy)]
struct Limit {
    len: usize,
    size: usize,
}

impl Limit {
    #[inline]
    fn of(thresholds: &Thresholds) -> Limit {
        match thresholds.list_max_listpack_size {
            len @ 0.. => Limit { len: len.max(1) as usize, size: 8192 },
            level => Limit { len: usize::MAX, size: 2048 << level.unsigned_abs().min(5) },
        }
    }
}

/// The bytes that an element takes in a listpack, which is what the size limit counts.
#[inline]
pub fn listpack_size(element: &[u8]) -> usize {
    if let Some(number) = number::parse_int(element) {
        return listpack_int_size(number);
    }
    let overhead = match element.len() {
        ..64 => 2,
        64..126 => 3,
        126..4096 => 4,
        4096..16378 => 7,
        _ => 8,
    };
    element.len() + overhead
}

#[inline]
pub fn listpack_int_size(number: i64) -> usize {
    // The bits that the number needs, its sign included.
    match 65 - (number ^ (number >> 63)).leading_zeros() {
        ..=8 if number >= 0 => 2,
        ..=13 => 3,
        14..=16 => 4,
        17..=24 => 5,
        25..=32 => 6,
        _ => 10,
    }
}

impl Default for List {
    fn default() -> List {
        List(Repr::Packed(Packed::default()))
    }
}

impl List {
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Repr::Packed(packed) => packed.len(),
            Repr::Large(large) => large.elements.len(),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements, left to right.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        let (packed, large) = match &self.0 {
            Repr::Packed(packed) => (packed.iter(), None),
            Repr::Large(large) => (Default::default(), Some(large.elements.iter())),
        };
        packed.chain(large.into_iter().flatten())
    }

    /// The elements in `range`, which must lie within the list.
    #[inline]
    pub fn range<'a, T: From<&'a [u8]> + From<Bytes>>(&'a self, range: Range<usize>) -> Vec<T> {
        match &self.0 {
            Repr::Packed(packed) => packed.range(range).map(T::from).collect(),
            Repr::Large(large) => large.elements.range(range),
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Bytes> {
        match &self.0 {
            Repr::Packed(packed) => packed.iter().nth(index).map(Bytes::from),
            Repr::Large(large) => (index < self.len()).then(|| large.elements.get(index)),
        }
    }

    /// Pushes the elements one after another.
    #[inline]
    pub fn push(&mut self, end: End, elements: &[&[u8]], thresholds: &Thresholds) {
        self.make_room(elements, thresholds);
        for element in elements {
            self.insert(if end == End::Left { 0 } else { self.len() }, element);
        }
    }

    /// Takes the form that suits the list once it has `elements` too.
    #[inline]
    pub fn make_room(&mut self, elements: &[&[u8]], thresholds: &Thresholds) {
        let (len, limit) = (self.len() + elements.len(), Limit::of(thresholds));
        let added: usize = elements.iter().map(|element| element.len()).sum();
        let fits = |size| len <= limit.len && LISTPACK_OVERHEAD + size + added <= limit.size;
        let listpack = match &self.0 {
            Repr::Packed(packed) => {
                fits(packed.raw().len() + packed.len() * MAX_ELEMENT_OVERHEAD)
                    || fits(packed.iter().map(listpack_size).sum())
            }
            Repr::Large(large) => !large.quicklist && fits(large.elements.size()),
        };
        if !listpack {
            self.large().quicklist = true;
        } else if len > MAX_PACKED {
            self.large();
        }
    }

    /// Adds an element that `make_room` has been told of.
    #[inline]
    pub fn insert(&mut self, index: usize, element: &[u8]) {
        match &mut self.0 {
            Repr::Packed(packed) => packed.splice(packed.place(index), 0, &[element]),
            Repr::Large(large) => Arc::make_mut(large).elements.insert(index, element),
        }
    }

    /// Replaces the element at `index` by one that `make_room` has been told of.
    pub fn set(&mut self, index: usize, element: &[u8], thresholds: &Thresholds) {
        match &mut self.0 {
            Repr::Packed(packed) => packed.splice(packed.place(index), 1, &[element]),
            Repr::Large(large) => {
                Arc::make_mut(large).elements.set(index, element);
                self.shrink(thresholds);
            }
        }
    }

    #[inline]
    pub fn pop(&mut self, end: End, thresholds: &Thresholds) -> Option<Bytes> {
        match &mut self.0 {
            Repr::Packed(packed) => {
                let last = packed.len().checked_sub(1)?;
                let place = packed.place(if end == End::Left { 0 } else { last });
                let element = packed.iter_from(place).next().map(Bytes::from);
                packed.splice(place, 1, &[]);
                element
            }
            Repr::Large(large) => {
                let element = Arc::make_mut(large).elements.pop(end)?;
                self.shrink(thresholds);
                Some(element)
            }
        }
    }

    /// Removes the elements in `range`, which must lie within the list.
    pub fn remove_range(&mut self, range: Range<usize>, thresholds: &Thresholds) {
        match &mut self.0 {
            Repr::Packed(packed) => packed.splice(packed.place(range.start), range.len(), &[]),
            Repr::Large(large) => {
                Arc::make_mut(large).elements.remove_range(range);
                self.shrink(thresholds);
            }
        }
    }

    /// The indexes at which `element` is among the first `within` elements from one end, nearest first.
    pub fn positions(&self, element: &[u8], from: End, within: usize) -> impl Iterator<Item = usize> {
        let (mut rest, len) = (self.iter(), self.len());
        (0..len.min(within)).filter_map(move |step| match from {
            End::Left => (rest.next()? == element).then_some(step),
            End::Right => (rest.next_back()? == element).then(|| len - 1 - step),
        })
    }

    /// Removes up to `most` copies of `element`, those nearest one end. Returns how many there were.
    pub fn remove(&mut self, element: &[u8], from: End, most: usize, thresholds: &Thresholds) -> usize {
        let mut found = self.positions(element, from, usize::MAX).take(most);
        let Some(first) = found.next() else { return 0 };
        let (last, count) = found.fold((first, 1), |(_, count), index| (index, count + 1));
        let span = first.min(last)..first.max(last) + 1;
        match &mut self.0 {
            Repr::Packed(packed) => {
                let kept =
                    packed.iter().enumerate().filter(|(at, old)| !span.contains(at) || *old != element);
                *packed = kept.map(|(_, old)| old).collect();
            }
            Repr::Large(large) => {
                Arc::make_mut(large).elements.remove_copies(span, element);
                self.shrink(thresholds);
            }
        }
        count
    }

    #[inline]
    fn large(&mut self) -> &mut Large {
        if let Repr::Packed(packed) = &self.0 {
            self.0 = Repr::Large(Arc::new(Large { elements: packed.iter().collect(), quicklist: false }));
        }
        let Repr::Large(large) = &mut self.0 else { unreachable!() };
        Arc::make_mut(large)
    }

    /// Goes back to a smaller form at half its limit, so that a list at the limit does not keep changing.
    #[inline]
    fn shrink(&mut self, thresholds: &Thresholds) {
        let (large, limit) = (self.large(), Limit::of(thresholds));
        let (len, size) = (large.elements.len(), LISTPACK_OVERHEAD + large.elements.size());
        let size_limit = if limit.len == usize::MAX { limit.size / 2 } else { limit.size };
        // An emptied list is about to go, or else is being rotated and keeps its encoding.
        large.quicklist &= len == 0 || len > limit.len / 2 || size > size_limit;
        if !large.quicklist && len <= MAX_PACKED / 2 {
            self.0 = Repr::Packed(large.elements.iter().collect());
        }
    }
}

impl Stored for List {
    fn type_name(&self) -> &'static str {
        "list"
    }

    #[inline]
    fn is_spent(&self) -> bool {
        self.is_empty()
    }

    fn encoding(&self) -> &'static str {
        if matches!(&self.0, Repr::Large(large) if large.quicklist) { "quicklist" } else { "listpack" }
    }

    #[inline]
    fn heap_size(&self) -> usize {
        match &self.0 {
            Repr::Packed(packed) => packed.heap_size(),
            Repr::Large(large) => large.elements.heap_size(),
        }
    }

    fn length(&self) -> usize {
        self.len()
    }

    fn is_shared(&self) -> bool {
        matches!(&self.0, Repr::Large(large) if !large.is_unique())
    }

    #[inline]
    fn read(reader: &mut Reader, tag: u8, loading: &Loading) -> Option<rdb::Result<List>> {
        stored_form::TAGS.contains(&tag).then(|| stored_form::read(reader, tag, &loading.thresholds))
    }

    fn write(&self, writer: &mut Writer, _: i64) -> u8 {
        stored_form::write(writer, self)
    }

    fn elements(&self) -> Elements<'_> {
        Box::new(self.iter().map(Element::Item))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_agrees_with_a_vector_as_it_grows_and_shrinks() {
        let (mut rng, thresholds) = (fastrand::Rng::with_seed(1), Thresholds::default());
        let (mut list, mut model) = (List::default(), Vec::<Vec<u8>>::new());
        for step in 0..6000 {
            let element = vec![b'1' + rng.u8(..9); [1, 4, 30, 300][rng.usize(..4)]];
            let (end, index) = ([End::Left, End::Right][rng.usize(..2)], rng.usize(..=model.len()));
            match rng.u8(..if step % 2000 < 1000 { 5 } else { 12 }) {
                0..3 => {
                    list.push(end, &[&element], &thresholds);
                    model.insert(if end == End::Left { 0 } else { model.len() }, element);
                }
                3 if index < model.len() => {
                    list.make_room(&[&element], &thresholds);
                    list.set(index, &element, &thresholds);
                    model[index] = element;
                }
                4 | 5 => {
                    let mut found: Vec<_> = (0..model.len()).filter(|&at| model[at] == element).collect();
                    found.drain(if end == End::Left {
                        found.len().min(2)..found.len()
                    } else {
                        0..found.len().saturating_sub(2)
                    });
                    assert_eq!(list.remove(&element, end, 2, &thresholds), found.len());
                    found.into_iter().rev().for_each(|at| drop(model.remove(at)));
                }
                _ if !model.is_empty() => {
                    let expected = model.remove(if end == End::Left { 0 } else { model.len() - 1 });
                    assert_eq!(list.pop(end, &thresholds), Some(expected.into()));
                }
                _ => assert_eq!(list.pop(end, &thresholds), None),
            }
            assert!(list.iter().eq(&model));
        }
    }
}
