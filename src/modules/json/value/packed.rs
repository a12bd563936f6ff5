//! An array of only integers or only floats, each in as few bytes as all of them need.
//!
//! Redis does the same, and it shows: narrow floats are printed and added at their own precision.

use std::ops::{Range, RangeInclusive};

use half::{bf16, f16};
use smallvec::SmallVec;

use super::Json;

/// The type of a packed array's elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    BF16,
    F32,
    F64,
}

use Lane::*;

impl Lane {
    pub const INTEGERS: [Lane; 8] = [I8, U8, I16, U16, I32, U32, I64, U64];
    pub const FLOATS: [Lane; 4] = [F16, BF16, F32, F64];

    #[inline]
    pub fn width(self) -> usize {
        match self {
            I8 | U8 => 1,
            I16 | U16 | F16 | BF16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, F16 | BF16 | F32 | F64)
    }

    #[inline]
    fn range(self) -> RangeInclusive<i128> {
        let count = 1 << (8 * self.width());
        if matches!(self, I8 | I16 | I32 | I64) { -count / 2..=count / 2 - 1 } else { 0..=count - 1 }
    }

    /// The nearest number that a lane of floats holds, which may be infinite.
    #[inline]
    pub fn round(self, number: f64) -> f64 {
        match self {
            F16 => f16::from_f64(number).to_f64(),
            BF16 => bf16::from_f64(number).to_f64(),
            F32 => (number as f32).into(),
            _ => number,
        }
    }

    #[inline]
    fn holds(self, value: &Json) -> bool {
        match *value {
            Json::Float(number) => self.is_float() && self.round(number) == number,
            _ => !self.is_float() && value.as_integer().is_some_and(|number| self.range().contains(&number)),
        }
    }

    /// The narrowest lane that holds a value.
    pub fn of(value: &Json) -> Option<Lane> {
        let lanes = match value {
            Json::Int(_) | Json::Unsigned(_) => &Lane::INTEGERS[..],
            Json::Float(_) => &Lane::FLOATS,
            _ => return None,
        };
        lanes.iter().copied().find(|lane| lane.holds(value))
    }

    /// This lane if it holds the value, or else one that holds all that this and the value's own do.
    #[inline]
    pub fn widened_for(self, value: &Json) -> Option<Lane> {
        if self.holds(value) {
            return Some(self);
        }
        let other = Lane::of(value).filter(|other| other.is_float() == self.is_float())?;
        if self.is_float() {
            return Some(if other == F64 { F64 } else { F32 });
        }
        let covers = |wide: Lane, lane: Lane| {
            wide.range().contains(lane.range().start()) && wide.range().contains(lane.range().end())
        };
        Lane::INTEGERS.into_iter().find(|&wide| covers(wide, self) && covers(wide, other))
    }

    /// Little-endian; the first `width` bytes count.
    #[inline]
    fn encode(self, value: &Json) -> [u8; 8] {
        let bits = match (self, value) {
            (F16, &Json::Float(number)) => f16::from_f64(number).to_bits().into(),
            (BF16, &Json::Float(number)) => bf16::from_f64(number).to_bits().into(),
            (F32, &Json::Float(number)) => (number as f32).to_bits().into(),
            (_, &Json::Float(number)) => number.to_bits(),
            _ => value.as_integer().expect("a lane holds numbers") as u64,
        };
        bits.to_le_bytes()
    }

    #[inline]
    fn decode(self, bytes: &[u8]) -> Json {
        let [bits, ..] = crate::protocol::in_words(bytes);
        match self {
            I8 => Json::Int((bits as i8).into()),
            I16 => Json::Int((bits as i16).into()),
            I32 => Json::Int((bits as i32).into()),
            I64 => Json::Int(bits as i64),
            U8 | U16 | U32 | U64 => bits.into(),
            F16 => Json::Float(f16::from_bits(bits as u16).to_f64()),
            BF16 => Json::Float(bf16::from_bits(bits as u16).to_f64()),
            F32 => Json::Float(f32::from_bits(bits as u32).into()),
            F64 => Json::Float(f64::from_bits(bits)),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Packed {
    lane: Lane,
    bytes: SmallVec<[u8; 16]>,
}

impl Packed {
    /// The lane must hold every value.
    pub fn new(lane: Lane, values: impl ExactSizeIterator<Item = Json>) -> Packed {
        let mut bytes = SmallVec::with_capacity(values.len() * lane.width());
        values.for_each(|value| bytes.extend_from_slice(&lane.encode(&value)[..lane.width()]));
        Packed { lane, bytes }
    }

    /// None unless the bytes are whole, finite numbers.
    pub fn from_bytes(lane: Lane, bytes: &[u8]) -> Option<Packed> {
        let packed = Packed { lane, bytes: SmallVec::from_slice(bytes) };
        let is_finite = |value: Json| value.as_f64().is_some_and(f64::is_finite);
        (bytes.len().is_multiple_of(lane.width()) && packed.iter().all(is_finite)).then_some(packed)
    }

    pub fn lane(&self) -> Lane {
        self.lane
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len() >> self.lane.width().trailing_zeros()
    }

    #[inline]
    pub fn at(&self, index: usize) -> Json {
        self.lane.decode(&self.bytes[self.span(index..index + 1)])
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Json> {
        self.bytes.chunks_exact(self.lane.width()).map(|bytes| self.lane.decode(bytes))
    }

    /// The lane must hold the value.
    pub fn set(&mut self, index: usize, value: &Json) {
        let span = self.span(index..index + 1);
        self.bytes[span].copy_from_slice(&self.lane.encode(value)[..self.lane.width()]);
    }

    /// The lane must be the same.
    pub fn insert(&mut self, index: usize, other: &Packed) {
        self.bytes.insert_from_slice(index * self.lane.width(), &other.bytes);
    }

    pub fn remove(&mut self, range: Range<usize>) {
        self.bytes.drain(self.span(range));
    }

    pub fn heap_size(&self) -> usize {
        if self.bytes.len() > self.bytes.inline_size() { self.bytes.len() } else { 0 }
    }

    #[inline]
    fn span(&self, range: Range<usize>) -> Range<usize> {
        range.start * self.lane.width()..range.end * self.lane.width()
    }
}
