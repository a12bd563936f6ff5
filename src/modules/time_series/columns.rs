//! The samples of a full chunk, in fields of fixed width. Knowing them all usually saves bits over Gorilla.
//!
//! After a header, each sample has its distance from the last and whether its value is new. A new value then has
//! its sign and its magnitude. A field that is the same throughout takes no bits.

use super::Sample;
use super::bits::{peek, put};

const SIGN: u64 = 1 << 63;

/// A field holds `(number - least) >> shift`.
#[derive(Clone, Copy, Default)]
struct Column {
    least: u64,
    shift: u32,
    width: u32,
}

impl Column {
    fn of(numbers: impl Iterator<Item = u64> + Clone) -> Column {
        let least = numbers.clone().min().unwrap_or(0);
        let used = numbers.fold(0, |used, number| used | (number - least));
        let shift = used.trailing_zeros() % 64;
        Column { least, shift, width: 64 - (used >> shift).leading_zeros() }
    }

    #[inline(always)]
    fn read(self, words: &[u64], position: &mut usize) -> u64 {
        if self.width == 0 {
            return self.least;
        }
        let bits = peek(words, *position) & (u64::MAX >> (64 - self.width));
        *position += self.width as usize;
        self.least + (bits << self.shift)
    }
}

/// The distance, the mark of a new value, and that value's sign and magnitude.
fn fields(last: Sample, sample: Sample) -> [Option<u64>; 4] {
    let new = Some(sample.value.to_bits()).filter(|&bits| bits != last.value.to_bits());
    let distance = sample.time.wrapping_sub(last.time);
    [Some(distance), Some(new.is_some().into()), new.map(|bits| bits & SIGN), new.map(|bits| bits & !SIGN)]
}

/// All but the first sample, which the chunk keeps.
pub fn encode(samples: &[Sample]) -> Vec<u64> {
    let rows = samples.windows(2).map(|pair| fields(pair[0], pair[1]));
    let columns: [Column; 4] = std::array::from_fn(|at| Column::of(rows.clone().filter_map(|row| row[at])));
    let (mut words, mut position) = (Vec::new(), 0);
    for Column { least, shift, width } in columns {
        put(&mut words, &mut position, least, 64);
        put(&mut words, &mut position, (shift << 8 | width).into(), 16);
    }
    for row in rows {
        for (number, column) in row.into_iter().zip(columns) {
            if let Some(number) = number.filter(|_| column.width > 0) {
                put(&mut words, &mut position, (number - column.least) >> column.shift, column.width);
            }
        }
    }
    words
}

/// The `count` samples that begin with `first`.
#[inline]
pub fn decode(words: &[u64], first: Sample, count: usize) -> impl Iterator<Item = Sample> {
    const EACH: usize = 64 + 16;
    let [distance, is_new, sign, magnitude] = std::array::from_fn(|at| {
        let [width, shift, ..] = peek(words, at * EACH + 64).to_le_bytes();
        Column { least: peek(words, at * EACH), shift: shift.into(), width: width.into() }
    });
    let (mut position, mut sample) = (4 * EACH, first);
    (0..count).map(move |at| {
        if at > 0 {
            sample.time = sample.time.wrapping_add(distance.read(words, &mut position));
            if is_new.read(words, &mut position) != 0 {
                let bits = sign.read(words, &mut position) | magnitude.read(words, &mut position);
                sample.value = f64::from_bits(bits);
            }
        }
        sample
    })
}
