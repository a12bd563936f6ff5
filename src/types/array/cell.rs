//! An array's element in eight bytes. What does not fit lies in a pool beside the array.

use std::num::NonZeroU64;

use crate::protocol::{Bytes, number};
use crate::types::table::Records;

/// The two lowest bits say what the rest is.
#[derive(Clone, Copy, Debug)]
pub struct Cell(NonZeroU64);

const POOLED: u64 = 0;
const INT: u64 = 1;
const FLOAT: u64 = 2;
const SHORT: u64 = 3;
const TAG: u64 = 3;

/// The most bytes of text that a cell holds by itself.
pub const SHORT_LEN: usize = 7;

/// Numbers are told from text just as Redis tells them, since its sums and stored form show the difference.
#[derive(Clone, Debug, PartialEq)]
pub enum Element {
    Int(i64),
    Float(f64),
    Text(Bytes),
}

impl Element {
    #[inline]
    pub fn into_bytes(self) -> Bytes {
        match self {
            Element::Int(number) => Bytes::from_int(number),
            Element::Float(number) => spell(number),
            Element::Text(text) => text,
        }
    }
}

/// A whole number gets a fraction, which tells it from an integer.
fn spell(number: f64) -> Bytes {
    let text = number::format_double(number);
    let whole = text.iter().all(|byte| matches!(byte, b'-' | b'0'..=b'9'));
    if whole { [&text[..], b".0"].concat().into() } else { text }
}

/// The bits of a value that fits in a cell and reads back unchanged.
fn in_place(value: &[u8]) -> Option<u64> {
    if let Some(number) = number::parse_int(value).filter(|&number| number << 2 >> 2 == number) {
        return Some((number << 2) as u64 | INT);
    }
    if value.len() < 64
        && value.contains(&b'.')
        && value.iter().all(|byte| matches!(byte, b'-' | b'.' | b'0'..=b'9'))
        && let Some(number) = number::parse_double(value)
        && number.to_bits() & TAG == 0
        && *spell(number) == *value
    {
        return Some(number.to_bits() | FLOAT);
    }
    let mut bytes = [0; 1 + SHORT_LEN];
    bytes.get_mut(1..=value.len())?.copy_from_slice(value);
    Some(u64::from_le_bytes(bytes) | (value.len() as u64) << 2 | SHORT)
}

/// It takes no memory while it is empty.
#[derive(Clone, Default)]
pub struct Pool(Option<Box<Texts>>);

#[derive(Clone, Default)]
struct Texts {
    records: Records<1>,
    /// The records that no cell refers to.
    unused: Vec<u32>,
}

impl Texts {
    /// Returns its index.
    fn add(&mut self, text: &[u8]) -> usize {
        let Some(index) = self.unused.pop() else {
            self.records.push([text]);
            return self.records.len() - 1;
        };
        self.records.set(index as usize, [text]);
        index as usize
    }
}

impl Pool {
    pub fn store(&mut self, value: &[u8]) -> Cell {
        let pooled = || (self.0.get_or_insert_default().add(value) as u64 + 1) << 2 | POOLED;
        let bits = in_place(value).unwrap_or_else(pooled);
        Cell(NonZeroU64::new(bits).expect("a cell has a tag or a place in the pool"))
    }

    #[inline]
    pub fn load(&self, cell: Cell) -> Element {
        let bits = cell.0.get();
        match bits & TAG {
            INT => Element::Int(bits as i64 >> 2),
            FLOAT => Element::Float(f64::from_bits(bits & !TAG)),
            SHORT => Element::Text(Bytes::short(&bits.to_le_bytes()[1..=usize::from(bits as u8 >> 2)])),
            _ => {
                let texts = self.0.as_ref().expect("the cell came from here");
                Element::Text(texts.records.owned((bits >> 2) as usize - 1, 0))
            }
        }
    }

    pub fn free(&mut self, cell: Cell) {
        if let Some(texts) = self.0.as_mut().filter(|_| cell.0.get() & TAG == POOLED) {
            let index = (cell.0.get() >> 2) as usize - 1;
            texts.records.set(index, [b""]);
            texts.unused.push(index as u32);
            self.0.take_if(|texts| texts.unused.len() == texts.records.len());
        }
    }

    pub fn size(&self) -> usize {
        // An unused record is its place and its length. It is left out, so that a removal counts in full.
        self.0.as_ref().map_or(0, |texts| texts.records.heap_size() - 5 * texts.unused.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_reads_back_as_it_was_written() {
        let mut pool = Pool::default();
        let numbers = ["0", "-0", "007", "-0.0", "1.0", "2.50", "0.1", "1.", "2305843009213693952", "-1.5"];
        for value in numbers.into_iter().chain(["", "\0", "1234567", "abcdefg", "abcdefgh"]) {
            let cell = pool.store(value.as_bytes());
            assert_eq!(pool.load(cell).into_bytes(), value.into());
            pool.free(cell);
        }
        assert_eq!(pool.size(), 0);
    }
}
