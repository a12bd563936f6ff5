//! A run of samples. Its size is what Redis would have reserved, which decides where chunks end and so what
//! retention drops and TS.INFO shows. Whatever the encoding says, the samples are held compressed.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::gorilla::{self, Cursor};
use super::{Sample, columns};

/// The bytes of a sample in an uncompressed chunk.
pub const PLAIN_SIZE: usize = 16;
/// The step by which a compressed chunk grows when a rewrite overfills it.
const GROWTH: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Uncompressed = 1,
    Compressed = 2,
}

impl Encoding {
    pub fn name(self) -> &'static str {
        match self {
            Encoding::Uncompressed => "uncompressed",
            Encoding::Compressed => "compressed",
        }
    }

    pub fn named(word: &[u8]) -> Option<Encoding> {
        let both = [Encoding::Uncompressed, Encoding::Compressed];
        both.into_iter().find(|encoding| word.eq_ignore_ascii_case(encoding.name().as_bytes()))
    }
}

#[derive(Clone)]
pub struct Chunk {
    pub encoding: Encoding,
    pub size: usize,
    pub count: usize,
    pub first: Sample,
    words: Vec<u64>,
    /// Whether the words are in columns. If not, they are Gorilla's.
    is_in_columns: bool,
    /// Gorilla's, in either case.
    pub end: Cursor,
    /// Lets the last sample be replaced without a rewrite, as counters need.
    before_end: Cursor,
}

impl Chunk {
    pub fn new(encoding: Encoding, size: usize) -> Chunk {
        let (first, end) = (Sample::default(), Cursor::at(Sample::default()));
        Chunk {
            encoding,
            size,
            count: 0,
            first,
            words: Vec::new(),
            is_in_columns: false,
            end,
            before_end: end,
        }
    }

    /// A chunk of `size` that has grown as far as `samples` need.
    pub fn of(encoding: Encoding, size: usize, samples: impl IntoIterator<Item = Sample>) -> Chunk {
        let mut chunk = Chunk::new(encoding, size);
        samples.into_iter().for_each(|sample| chunk.push_growing(sample));
        chunk.drop_spare_words();
        chunk
    }

    /// The same chunk with other samples.
    pub fn with(&self, samples: impl IntoIterator<Item = Sample>) -> Chunk {
        let mut chunk = Chunk::of(self.encoding, self.size, samples);
        if self.is_in_columns {
            chunk.seal();
        }
        chunk
    }

    pub fn last(&self) -> Sample {
        self.end.sample()
    }

    pub fn samples(&self) -> impl Iterator<Item = Sample> {
        let (words, first, count) = (&self.words, self.first, self.count);
        let in_columns = self.is_in_columns.then(|| columns::decode(words, first, count));
        let others = (!self.is_in_columns).then(|| gorilla::decode(words, first, count));
        in_columns.into_iter().flatten().chain(others.into_iter().flatten())
    }

    /// The samples at these times.
    pub fn run(&self, times: &RangeInclusive<u64>) -> Vec<Sample> {
        let (words, first, count) = (&self.words, self.first, self.count);
        let mut run = Vec::new();
        if self.last().time > *times.end() {
            run.extend(self.samples().take_while(|sample| sample.time <= *times.end()));
        } else if self.is_in_columns {
            run.extend(columns::decode(words, first, count));
        } else {
            run.extend(gorilla::decode(words, first, count));
        }
        run.drain(..run.partition_point(|sample| sample.time < *times.start()));
        run
    }

    /// The samples as Redis compresses them.
    pub fn gorilla_words(&self) -> Cow<'_, [u64]> {
        match self.is_in_columns {
            true => Cow::Owned(Chunk::of(self.encoding, self.size, self.samples()).words),
            false => Cow::Borrowed(&self.words),
        }
    }

    /// Takes the smaller form, once no more samples are expected.
    pub fn seal(&mut self) {
        if self.is_in_columns {
            return;
        }
        let words = columns::encode(&self.run(&(0..=u64::MAX)));
        if words.len() < self.words.len() {
            (self.words, self.is_in_columns) = (words, true);
        }
        self.drop_spare_words();
    }

    #[inline]
    fn unseal(&mut self) {
        if self.is_in_columns {
            (self.words, self.is_in_columns) = (self.gorilla_words().into_owned(), false);
        }
    }

    fn used(&self) -> usize {
        match self.encoding {
            Encoding::Uncompressed => self.count * PLAIN_SIZE,
            Encoding::Compressed => self.end.position.div_ceil(8),
        }
    }

    #[inline]
    fn write(&mut self, sample: Sample) {
        self.before_end = self.end;
        if self.count == 0 {
            (self.first, self.end) = (sample, Cursor::at(sample));
        } else {
            self.end.write(&mut self.words, sample);
        }
        self.count += 1;
    }

    /// Takes back the last `write`. It cannot be done twice in a row.
    fn unwrite(&mut self) {
        self.end = self.before_end;
        self.end.truncate(&mut self.words);
        self.count -= 1;
    }

    /// Adds a sample that is later than all others, if there is room.
    #[inline]
    pub fn push(&mut self, sample: Sample) -> bool {
        self.unseal();
        let before_end = self.before_end;
        self.write(sample);
        let fits = self.used() <= self.size;
        if !fits {
            self.unwrite();
            self.before_end = before_end;
            self.seal();
        }
        fits
    }

    /// A copy, because an allocator may leave a shrunk block as large as it was.
    fn drop_spare_words(&mut self) {
        self.words = self.words.to_vec();
    }

    fn push_growing(&mut self, sample: Sample) {
        self.write(sample);
        while self.used() > self.size {
            self.size += if self.encoding == Encoding::Compressed { GROWTH } else { PLAIN_SIZE };
        }
    }

    /// Stores what `choose` makes of the value that is at `time`, if any is. Returns that new value.
    pub fn upsert<E>(
        &mut self,
        time: u64,
        choose: impl FnOnce(Option<f64>) -> Result<f64, E>,
    ) -> Result<f64, E> {
        if self.count > 0 && time == self.last().time {
            let value = choose(Some(self.last().value))?;
            self.unseal();
            self.unwrite();
            self.push_growing(Sample { time, value });
            return Ok(value);
        }
        let mut samples: Vec<_> = self.samples().collect();
        let place = samples.binary_search_by_key(&time, |sample| sample.time);
        let value = choose(place.ok().map(|at| samples[at].value))?;
        match place {
            Ok(at) => samples[at].value = value,
            Err(at) => samples.insert(at, Sample { time, value }),
        }
        *self = self.with(samples);
        Ok(value)
    }

    /// Two halves, each with little room to spare.
    pub fn split(&self) -> [Chunk; 2] {
        let samples: Vec<_> = self.samples().collect();
        let (first, second) = samples.split_at(self.count.div_ceil(2));
        [first, second].map(|half| {
            let mut chunk = self.with(half.iter().copied());
            chunk.size = match self.encoding {
                Encoding::Uncompressed => chunk.used(),
                Encoding::Compressed if chunk.used() + 1 < chunk.size => {
                    (chunk.used() + 2).next_multiple_of(8)
                }
                Encoding::Compressed => chunk.size,
            };
            chunk
        })
    }

    /// What Redis counts for it in a series' memory.
    pub fn memory(&self) -> usize {
        self.size + if self.encoding == Encoding::Compressed { 144 } else { 96 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_samples_come_back_bit_for_bit_from_either_form() {
        let (mut rng, mut in_columns) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..400 {
            let (shift, is_even) = (rng.u32(..64), rng.bool());
            let mut sparse = || {
                let [low, high] = if is_even { [shift, 0] } else { [rng.u32(..64), rng.u32(..64)] };
                (rng.u64(..) >> low << high) * rng.u64(..9).min(1)
            };
            let (mut time, mut value) = (0u64, 0);
            let mut next = |_| {
                (time, value) = (time.wrapping_add(sparse()), value ^ sparse());
                Sample { time, value: f64::from_bits(value) }
            };
            let samples: Vec<_> = (0..200).map(&mut next).collect();
            let open = Chunk::of(Encoding::Compressed, 48, samples.iter().copied());
            let mut sealed = open.clone();
            sealed.seal();
            in_columns += usize::from(sealed.is_in_columns);
            let bits = |sample: Sample| (sample.time, sample.value.to_bits());
            for chunk in [&open, &sealed] {
                assert!(chunk.samples().map(bits).eq(samples.iter().copied().map(bits)));
            }
            assert_eq!(sealed.gorilla_words(), open.gorilla_words());
        }
        assert!((50..350).contains(&in_columns), "{in_columns}");
    }
}
