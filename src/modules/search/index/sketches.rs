//! A coarse copy of each vector, a byte to an element. A scan waits on memory, so it reads these, and measures
//! only the few vectors that they cannot rule out. No answer changes.

use crate::modules::neighbours::{Node, distance};

/// Below this a vector is as quick to read as its sketch. Above the other, a product of bytes can overflow.
const DIMENSIONS: std::ops::RangeInclusive<usize> = 16..=131_071;
/// Products of longer vectors can overflow in 32 bits.
const MAX_LENGTH: f64 = 1e18;

#[derive(Clone, Default)]
pub struct Sketches {
    bytes: Vec<i8>,
    sizes: Vec<Sizes>,
}

pub struct Sketch {
    bytes: Vec<i8>,
    sizes: Sizes,
}

#[derive(Clone, Copy)]
struct Sizes {
    /// What 1 in a byte stands for.
    step: f64,
    /// Of the vector, and of its difference from the sketch.
    length: f64,
    error: f64,
}

impl Sketch {
    pub fn of(numbers: &[f64]) -> Option<Sketch> {
        if !DIMENSIONS.contains(&numbers.len()) {
            return None;
        }
        let step = numbers.iter().fold(0.0, |most, number| number.abs().max(most)) / 127.0;
        let bytes = Vec::from_iter(numbers.iter().map(|x| (x / step + 0.5f64.copysign(*x)) as i8));
        let (mut squares, mut errors) = (0.0, 0.0);
        for (number, &byte) in numbers.iter().zip(&bytes) {
            squares += number * number;
            errors += (number - step * f64::from(byte)).powi(2);
        }
        let length = f64::sqrt(squares);
        let error = if length < MAX_LENGTH { f64::sqrt(errors) } else { f64::NAN };
        Some(Sketch { bytes, sizes: Sizes { step, length, error } })
    }
}

impl Sketches {
    /// In bytes, for each vector.
    pub fn size(dimensions: usize) -> usize {
        if DIMENSIONS.contains(&dimensions) { dimensions + size_of::<Sizes>() } else { 0 }
    }

    pub fn put(&mut self, slot: Node, sketch: Sketch) {
        super::vectors::put(&mut self.bytes, slot, sketch.bytes);
        super::vectors::put(&mut self.sizes, slot, vec![sketch.sizes]);
    }

    /// No distance, however it is rounded, is less than this. It is not a number if nothing is known.
    #[inline]
    pub fn least_distance(&self, slot: Node, query: &Sketch, is_l2: bool) -> f64 {
        let (a, b, dimensions) = (self.sizes[slot as usize], query.sizes, query.bytes.len());
        let rough = distance::dot_i8(&self.bytes[slot as usize * dimensions..][..dimensions], &query.bytes);
        // By the Cauchy-Schwarz inequality.
        let product =
            f64::from(rough) * a.step * b.step + a.error * b.length + b.error * (a.length + a.error);
        let (least, magnitude) = match is_l2 {
            true => (a.length.powi(2) + b.length.powi(2) - 2.0 * product, (a.length + b.length).powi(2)),
            false => (1.0 - product, 1.0 + a.length * b.length),
        };
        least - (dimensions + 4) as f64 * (magnitude * f64::from(f32::EPSILON) + f64::from(f32::MIN_POSITIVE))
    }
}
