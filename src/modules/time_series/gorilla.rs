//! Gorilla compression (Pelkonen et al., 2015) with the field widths of Redis's dumps: each time as the change
//! in its distance from the last, and each value as the bits that differ from the last.

use super::{Sample, bits};

/// The widths of a change of distance. A prefix of one to six ones chooses among them.
const TIME_WIDTHS: [u32; 6] = [5, 8, 11, 15, 32, 64];
const LEADING_WIDTH: u32 = 5;
const LENGTH_WIDTH: u32 = 6;

/// What encoder and decoder both know after a sample.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    /// In bits.
    pub position: usize,
    pub time: u64,
    pub distance: u64,
    pub value: u64,
    /// The zeros around the bits that differed when their place was last written.
    pub leading: u8,
    pub trailing: u8,
}

impl Cursor {
    pub fn at(first: Sample) -> Cursor {
        let (time, value) = (first.time, first.value.to_bits());
        Cursor { position: 0, time, distance: 0, value, leading: 32, trailing: 32 }
    }

    #[inline]
    pub fn sample(&self) -> Sample {
        Sample { time: self.time, value: f64::from_bits(self.value) }
    }

    /// How many bits lie between the zeros.
    fn window(&self) -> u32 {
        64 - u32::from(self.leading + self.trailing)
    }

    /// Writes the next sample. `words` must have no bit set from the position on.
    #[inline]
    pub fn write(&mut self, words: &mut Vec<u64>, sample: Sample) {
        self.write_time(words, sample.time);
        self.write_value(words, sample.value.to_bits());
    }

    fn write_time(&mut self, words: &mut Vec<u64>, time: u64) {
        let distance = time.wrapping_sub(self.time);
        let change = distance.wrapping_sub(self.distance) as i64;
        (self.time, self.distance) = (time, distance);
        if change == 0 {
            return self.put(words, 0, 1);
        }
        let needed = 65 - (change ^ (change >> 63)).leading_zeros();
        let kind = TIME_WIDTHS.partition_point(|&width| width < needed);
        self.put(words, (2 << kind) - 1, (kind + 2).min(TIME_WIDTHS.len()) as u32);
        self.put(words, change as u64, TIME_WIDTHS[kind]);
    }

    fn write_value(&mut self, words: &mut Vec<u64>, value: u64) {
        let difference = value ^ std::mem::replace(&mut self.value, value);
        if difference == 0 {
            return self.put(words, 0, 1);
        }
        let (leading, trailing) = (difference.leading_zeros().min(31), difference.trailing_zeros());
        let length = 64 - leading - trailing;
        let fits = leading >= self.leading.into() && trailing >= self.trailing.into();
        if fits && self.window() < LEADING_WIDTH + LENGTH_WIDTH + length {
            self.put(words, 0b01, 2);
        } else {
            (self.leading, self.trailing) = (leading as u8, trailing as u8);
            let head = 0b11 | leading << 2 | (length - 1) << (2 + LEADING_WIDTH);
            self.put(words, head.into(), 2 + LEADING_WIDTH + LENGTH_WIDTH);
        }
        self.put(words, difference >> self.trailing, self.window());
    }

    #[inline]
    fn put(&mut self, words: &mut Vec<u64>, field: u64, width: u32) {
        bits::put(words, &mut self.position, field, width);
    }

    /// Drops all that was written after this cursor.
    pub fn truncate(&self, words: &mut Vec<u64>) {
        words.truncate(self.position.div_ceil(64));
        if let Some(partial) = words.get_mut(self.position / 64) {
            *partial &= (1 << (self.position % 64)) - 1;
        }
    }

    /// Reads the next sample. Any bits at all can be read without a panic.
    #[inline(always)]
    pub fn read(&mut self, words: &[u64]) {
        let mut bits = self.peek(words);
        let ones = (bits.trailing_ones() as usize).min(TIME_WIDTHS.len());
        self.position += (ones + 1).min(TIME_WIDTHS.len());
        bits >>= 1;
        if let Some(kind) = ones.checked_sub(1) {
            let unused = 64 - TIME_WIDTHS[kind];
            let change = (self.take(words, TIME_WIDTHS[kind]) << unused) as i64 >> unused;
            self.distance = self.distance.wrapping_add_signed(change);
            bits = self.peek(words);
        }
        self.time = self.time.wrapping_add(self.distance);
        match bits & 0b11 {
            0b01 => self.position += 2,
            0b11 => {
                self.position += (2 + LEADING_WIDTH + LENGTH_WIDTH) as usize;
                self.leading = (bits >> 2) as u8 % (1 << LEADING_WIDTH);
                let length = (bits >> (2 + LEADING_WIDTH)) as u8 % (1 << LENGTH_WIDTH);
                self.trailing = (63 - self.leading).saturating_sub(length);
            }
            _ => return self.position += 1,
        }
        self.value ^= self.take(words, self.window().max(1)) << self.trailing;
    }

    #[inline]
    fn peek(&self, words: &[u64]) -> u64 {
        bits::peek(words, self.position)
    }

    #[inline]
    fn take(&mut self, words: &[u64], width: u32) -> u64 {
        let bits = self.peek(words) & (u64::MAX >> (64 - width));
        self.position += width as usize;
        bits
    }
}

/// The `count` samples that begin with `first`.
#[inline]
pub fn decode(words: &[u64], first: Sample, count: usize) -> impl Iterator<Item = Sample> {
    let mut cursor = Cursor::at(first);
    (0..count).map(move |at| {
        if at > 0 {
            cursor.read(words);
        }
        cursor.sample()
    })
}
