//! A run of samples. Its size is what Redis would have reserved, which decides where chunks end and so what
//! retention drops and TS.INFO shows. Whatever the encoding says, the samples are held compressed.

use super::Sample;
use super::gorilla::{self, Cursor};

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
    pub words: Vec<u64>,
    pub end: Cursor,
    /// Lets the last sample be replaced without a rewrite, as counters need.
    before_end: Cursor,
}

impl Chunk {
    pub fn new(encoding: Encoding, size: usize) -> Chunk {
        let (first, end) = (Sample::default(), Cursor::at(Sample::default()));
        Chunk { encoding, size, count: 0, first, words: Vec::new(), end, before_end: end }
    }

    /// A chunk of `size` that has grown as far as `samples` need.
    pub fn of(encoding: Encoding, size: usize, samples: impl IntoIterator<Item = Sample>) -> Chunk {
        let mut chunk = Chunk::new(encoding, size);
        samples.into_iter().for_each(|sample| chunk.push_growing(sample));
        chunk.drop_spare_words();
        chunk
    }

    pub fn last(&self) -> Sample {
        self.end.sample()
    }

    pub fn samples(&self) -> impl Iterator<Item = Sample> {
        gorilla::decode(&self.words, self.first, self.count)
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
        let before_end = self.before_end;
        self.write(sample);
        let fits = self.used() <= self.size;
        if !fits {
            self.unwrite();
            self.before_end = before_end;
            self.drop_spare_words();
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
        *self = Chunk::of(self.encoding, self.size, samples);
        Ok(value)
    }

    /// Two halves, each with little room to spare.
    pub fn split(&self) -> [Chunk; 2] {
        let samples: Vec<_> = self.samples().collect();
        let (first, second) = samples.split_at(self.count.div_ceil(2));
        [first, second].map(|half| {
            let mut chunk = Chunk::of(self.encoding, self.size, half.iter().copied());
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
