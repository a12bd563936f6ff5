//! Sorted integers, all stored in the width that the widest needs: Redis's intset.

use crate::types::packed::Packed;

/// The width in bytes, whose logarithm a `Packed` of integers keeps as its mark.
#[inline]
fn width(packed: &Packed) -> usize {
    1 << packed.mark()
}

pub fn new() -> Packed {
    let mut packed = Packed::default();
    packed.set_mark(1);
    packed
}

#[inline]
pub fn holds_integers(packed: &Packed) -> bool {
    packed.mark() != 0
}

#[inline]
pub fn len(packed: &Packed) -> usize {
    packed.raw().len() >> packed.mark()
}

#[inline]
pub fn get(packed: &Packed, index: usize) -> i64 {
    let raw = packed.raw();
    match width(packed) {
        2 => i16::from_le_bytes(raw.as_chunks().0[index]).into(),
        4 => i32::from_le_bytes(raw.as_chunks().0[index]).into(),
        _ => i64::from_le_bytes(raw.as_chunks().0[index]),
    }
}

/// The index of `number`, or else the index at which it belongs.
#[inline]
pub fn search(packed: &Packed, number: i64) -> Result<usize, usize> {
    let raw = packed.raw();
    match width(packed) {
        2 => raw.as_chunks().0.binary_search_by_key(&number, |bytes| i16::from_le_bytes(*bytes).into()),
        4 => raw.as_chunks().0.binary_search_by_key(&number, |bytes| i32::from_le_bytes(*bytes).into()),
        _ => raw.as_chunks().0.binary_search_by_key(&number, |bytes| i64::from_le_bytes(*bytes)),
    }
}

/// Returns whether the number is new.
#[inline]
pub fn insert(packed: &mut Packed, number: i64) -> bool {
    let Err(index) = search(packed, number) else { return false };
    let needed = match number {
        -0x8000..0x8000 => 2,
        -0x8000_0000..0x8000_0000 => 4,
        _ => 8,
    };
    if needed > width(packed) {
        widen(packed, needed);
    }
    let width = width(packed);
    packed.splice_raw(index * width..index * width, &number.to_le_bytes()[..width]);
    true
}

fn widen(packed: &mut Packed, width: usize) {
    let numbers = (0..len(packed)).map(|index| get(packed, index).to_le_bytes());
    let wider: Vec<u8> = numbers.flat_map(|bytes| bytes.into_iter().take(width)).collect();
    packed.splice_raw(0..packed.raw().len(), &wider);
    packed.set_mark(width.ilog2() as u8);
}

#[inline]
pub fn remove_at(packed: &mut Packed, index: usize) {
    let width = width(packed);
    packed.splice_raw(index * width..(index + 1) * width, &[]);
}
