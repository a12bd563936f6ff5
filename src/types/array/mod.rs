//! The array: values at 64-bit indexes, where a gap costs nothing.

mod cell;
mod directory;
mod slice;
mod slices;
mod stored_form;

use std::ops::Range;

use cell::Pool;
pub use cell::{Element, SHORT_LEN};
use directory::Directory;
use slice::{Shape, Slice};
use slices::Slices;

use super::{Elements, Loading, Stored, Thresholds};
use crate::protocol::{Argv, Bytes};
use crate::rdb::{self, Reader, Writer};

/// The highest index, so that a length always fits.
pub const MAX_INDEX: u64 = u64::MAX - 1;

#[derive(Clone, Default)]
pub struct Array {
    /// By index divided by `slice_size`.
    slices: Slices,
    /// Set by the first write.
    slice_size: usize,
    pool: Pool,
    directory: Directory,
    count: usize,
    /// One more than the highest index in use.
    len: u64,
    slices_size: usize,
    /// Where ARINSERT and ARRING write next. It is past `MAX_INDEX` when they have run out.
    pub cursor: u64,
}

/// How an array is laid out, for ARINFO.
pub struct Layout {
    pub slices: usize,
    pub slice_size: usize,
    pub directory_size: u64,
    pub directory_blocks: u64,
}

/// Totals over the slices of one form.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub slices: usize,
    pub room: usize,
    pub elements: usize,
}

impl Array {
    pub fn count(&self) -> usize {
        self.count
    }

    /// One more than the highest index in use.
    pub fn end(&self) -> u64 {
        self.len
    }

    /// The slice of an index, and its offset there.
    #[inline]
    fn locate(&self, index: u64) -> (u64, usize) {
        let size = self.slice_size.max(1);
        (index >> size.trailing_zeros(), index as usize & (size - 1))
    }

    /// The offsets of a slice that lie from `low` to `high`.
    fn offsets(&self, slice: u64, low: u64, high: u64) -> Range<usize> {
        let (base, last) = (slice * self.slice_size as u64, self.slice_size as u64 - 1);
        low.saturating_sub(base) as usize..(high - base).min(last) as usize + 1
    }

    pub fn get(&self, index: u64) -> Option<Bytes> {
        let (slice, offset) = self.locate(index);
        Some(self.pool.load(self.slices.get(slice)?.get(offset)?).into_bytes())
    }

    /// The elements from `low` to `high`, which is no lower.
    pub fn range(&self, low: u64, high: u64) -> impl DoubleEndedIterator<Item = (u64, Element)> {
        self.slices.range(self.locate(low).0..=self.locate(high).0).flat_map(move |(number, slice)| {
            let base = number * self.slice_size as u64;
            let cells = slice.range(self.offsets(number, low, high));
            cells.map(move |(offset, cell)| (base + offset as u64, self.pool.load(cell)))
        })
    }

    /// Writes values from `index` on, to `MAX_INDEX` at most. Returns how many places were empty.
    pub fn set(&mut self, mut index: u64, mut values: Argv, thresholds: &Thresholds) -> usize {
        if self.slice_size == 0 {
            self.slice_size = (thresholds.array_slice_size as usize).next_power_of_two();
        }
        let (before, shape) = (self.count, Shape::new(self.slice_size, thresholds));
        while !values.is_empty() {
            let (number, start) = self.locate(index);
            let run;
            (run, values) = values.split_at(values.len().min(shape.size - start));
            if self.slices.get(number).is_none() {
                self.directory.add(number, &self.slices);
                self.slices.insert(number, Slice::new(shape));
                self.slices_size += Slice::new(shape).size();
            }
            let slice = self.slices.get_mut(number).expect("it has been added");
            self.slices_size -= slice.size();
            slice.prepare(start..start + run.len(), shape);
            for (offset, value) in (start..).zip(run) {
                match slice.set(offset, self.pool.store(value), shape) {
                    Some(old) => self.pool.free(old),
                    None => self.count += 1,
                }
            }
            self.slices_size += slice.size();
            index += run.len() as u64;
            self.len = self.len.max(index);
        }
        self.count - before
    }

    /// Empties the places from `low` to `high`, which is no lower. Returns how many were in use.
    pub fn remove(&mut self, low: u64, high: u64, thresholds: &Thresholds) -> usize {
        let (before, shape) = (self.count, Shape::new(self.slice_size, thresholds));
        let (mut from, to) = (self.locate(low).0, self.locate(high).0);
        let next = |slices: &Slices, from| slices.range(from..=u64::MAX).next().map(|(number, _)| number);
        while let Some(number) = next(&self.slices, from).filter(|&number| number <= to) {
            let offsets = self.offsets(number, low, high);
            let slice = self.slices.get_mut(number).expect("it has been found");
            self.slices_size -= slice.size();
            let used: smallvec::SmallVec<[usize; 8]> =
                slice.range(offsets).map(|(offset, _)| offset).collect();
            self.count -= used.len();
            used.into_iter()
                .rev()
                .filter_map(|offset| slice.remove(offset, shape))
                .for_each(|old| self.pool.free(old));
            if slice.len() > 0 {
                self.slices_size += slice.size();
            } else {
                self.slices.remove(number);
                self.directory.remove(number, &self.slices);
            }
            from = number + 1;
        }
        if self.count < before && high >= self.len - 1 {
            let highest = self.range(0, low).next_back().map(|(index, _)| index);
            self.len = highest.map_or(0, |index| index + 1);
        }
        before - self.count
    }

    /// The indexes from `newest` down, going round from 0 to the highest in use.
    fn backwards_from(&self, newest: u64) -> impl Iterator<Item = u64> {
        (0..=newest).rev().chain((0..self.len).rev().cycle())
    }

    /// The index before the cursor; the highest in use if the cursor is at the start.
    fn newest(&self) -> u64 {
        self.cursor.checked_sub(1).unwrap_or(self.len.saturating_sub(1))
    }

    /// The places before the cursor, newest first, and as many as there are elements.
    pub fn latest(&self) -> impl Iterator<Item = Option<Bytes>> {
        self.backwards_from(self.newest()).take(self.count).map(|index| self.get(index))
    }

    /// Writes values round a ring of `size` places, and returns the index of the last.
    pub fn push_to_ring(&mut self, size: u64, values: Argv, thresholds: &Thresholds) -> u64 {
        let has_wrapped = (1..self.len).contains(&self.cursor);
        if self.len > size || (self.len < size && has_wrapped) {
            self.unwind(size, thresholds);
        }
        for value in values {
            let index = self.cursor % size;
            self.set(index, &[value], thresholds);
            self.cursor = index + 1;
        }
        self.cursor - 1
    }

    /// Keeps the newest unbroken run of at most `size` elements, oldest first from index 0.
    fn unwind(&mut self, size: u64, thresholds: &Thresholds) {
        let places = self.backwards_from(self.newest() % self.len).take(size.min(self.len) as usize);
        let kept: Vec<Bytes> = places.map_while(|index| self.get(index)).collect();
        *self = Array { cursor: kept.len() as u64, ..Array::default() };
        for (index, value) in (0..).zip(kept.iter().rev()) {
            self.set(index, &[value], thresholds);
        }
    }

    pub fn layout(&self) -> Layout {
        Layout {
            slices: self.slices.len(),
            slice_size: self.slice_size,
            directory_size: self.directory.capacity,
            directory_blocks: self.directory.blocks,
        }
    }

    /// The totals of the dense slices and of the sparse ones.
    pub fn usage(&self) -> (Usage, Usage) {
        let (mut dense, mut sparse) = (Usage::default(), Usage::default());
        for (_, slice) in self.slices.iter() {
            let (usage, room) = match slice {
                Slice::Dense { cells, .. } => (&mut dense, cells.len()),
                Slice::Sparse { room, .. } => (&mut sparse, *room as usize),
            };
            *usage = Usage {
                slices: usage.slices + 1,
                room: usage.room + room,
                elements: usage.elements + slice.len(),
            };
        }
        (dense, sparse)
    }
}

impl Stored for Array {
    fn type_name(&self) -> &'static str {
        "array"
    }

    fn is_spent(&self) -> bool {
        self.count == 0
    }

    fn encoding(&self) -> &'static str {
        "sliced-array"
    }

    fn heap_size(&self) -> usize {
        size_of::<Array>() + self.slices_size + self.pool.size()
    }

    fn length(&self) -> usize {
        self.count
    }

    #[inline]
    fn read(reader: &mut Reader, tag: u8, loading: &Loading) -> Option<rdb::Result<Array>> {
        stored_form::TAGS.contains(&tag).then(|| stored_form::read(reader, &loading.thresholds))
    }

    fn write(&self, writer: &mut Writer, _: i64) -> u8 {
        stored_form::write(writer, self)
    }

    fn elements(&self) -> Elements<'_> {
        Box::new(self.range(0, MAX_INDEX).map(|(index, cell)| super::Element::Cell(index, cell.into_bytes())))
    }

    fn holds(&self, element: &super::Element) -> bool {
        matches!(element, super::Element::Cell(index, value) if self.get(*index).as_ref() == Some(value))
    }
}

const _: () = assert!(size_of::<Array>() <= 120, "with its `Arc` it fills an allocation");

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn an_array_agrees_with_a_plain_map() {
        let thresholds = Thresholds { array_slice_size: 256, ..Thresholds::default() };
        let (mut rng, mut array, mut model) =
            (fastrand::Rng::with_seed(4), Array::default(), BTreeMap::new());
        for step in 0..5000 {
            let low = [0, 1 << 40, MAX_INDEX - 900][rng.usize(..3)] + rng.u64(..600);
            let (high, before) = (low + (rng.u64(..=300) >> rng.u32(..9)), model.len());
            if rng.bool() {
                let value = step.to_string().repeat(rng.usize(..9));
                let values = vec![value.as_bytes(); (high - low + 1) as usize];
                model.extend((low..=high).map(|index| (index, Bytes::from(&*value))));
                assert_eq!(array.set(low, &values, &thresholds), model.len() - before);
            } else {
                (low..=high).for_each(|index| _ = model.remove(&index));
                assert_eq!(array.remove(low, high, &thresholds), before - model.len());
            }
            let (low, high) = (low.saturating_sub(40), low + 40);
            let found = array.range(low, high).map(|(index, element)| (index, element.into_bytes()));
            assert!(found.eq(model.range(low..=high).map(|(index, value)| (*index, value.clone()))));
            assert_eq!(array.end(), model.last_key_value().map_or(0, |(index, _)| index + 1));
        }
        array.remove(0, MAX_INDEX, &thresholds);
        assert_eq!(array.heap_size(), size_of::<Array>());
    }
}
