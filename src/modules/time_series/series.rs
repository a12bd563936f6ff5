//! A series: its samples in order of time, and how it takes new ones.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use super::Sample;
use super::chunk::{Chunk, Encoding};
use super::compaction::Rule;
use crate::protocol::{Bytes, Error, Result};

pub type Label = (Bytes, Bytes);

/// What happens to a sample whose time already has one.
#[derive(Clone, Copy, PartialEq)]
pub enum Policy {
    Block = 1,
    Last,
    First,
    Min,
    Max,
    Sum,
}

impl Policy {
    pub const ALL: [Policy; 6] =
        [Policy::Block, Policy::Last, Policy::First, Policy::Min, Policy::Max, Policy::Sum];

    pub fn name(self) -> &'static str {
        ["block", "last", "first", "min", "max", "sum"][self as usize - 1]
    }

    pub fn named(word: &[u8]) -> Option<Policy> {
        Policy::ALL.into_iter().find(|policy| word.eq_ignore_ascii_case(policy.name().as_bytes()))
    }

    fn choose(self, old: f64, new: f64) -> Option<f64> {
        Some(match self {
            Policy::Block => return None,
            Policy::Min | Policy::Max | Policy::Sum if old.is_nan() != new.is_nan() => return None,
            Policy::Last if new.is_nan() => old,
            Policy::First if !old.is_nan() => old,
            Policy::Min if old < new => old,
            Policy::Max if old > new => old,
            Policy::Sum => old + new,
            _ => new,
        })
    }
}

#[derive(PartialEq)]
pub enum Added {
    Newest,
    AmongOthers,
    Ignored,
}

#[derive(Clone, Copy)]
pub struct Options {
    /// How long before the last sample others are kept. Zero is for ever.
    pub retention: u64,
    pub chunk_size: usize,
    pub encoding: Encoding,
    /// Without one, the setting applies.
    pub policy: Option<Policy>,
    /// A sample within this time and this value of the last one may be ignored.
    pub ignore: (u64, f64),
}

#[derive(Clone)]
pub struct Series {
    /// Its key, by which its source and its rules' destinations know it.
    pub name: Bytes,
    pub options: Options,
    pub source: Option<Bytes>,
    pub rules: Vec<Rule>,
    labels: Vec<Label>,
    /// Never none. A chunk is empty only if it is alone.
    chunks: VecDeque<Chunk>,
    /// The sample that counts as the last. A later one that a rule has put in by `replace` does not.
    last: Option<Sample>,
    /// With those that retention hides but has not yet dropped.
    count: usize,
    /// Of the chunks and labels.
    memory: usize,
}

fn memory_of(labels: &[Label]) -> usize {
    labels.iter().map(|(name, value)| 62 + name.len() + value.len()).sum()
}

impl Series {
    pub fn new(name: &[u8], options: Options, labels: Vec<Label>) -> Series {
        Series::with_chunks(name, options, labels, VecDeque::new())
    }

    /// The chunks must be in order, and none empty unless it is alone.
    pub fn with_chunks(
        name: &[u8],
        options: Options,
        labels: Vec<Label>,
        mut chunks: VecDeque<Chunk>,
    ) -> Series {
        if chunks.is_empty() {
            chunks = [Chunk::new(options.encoding, options.chunk_size)].into();
        }
        chunks.iter_mut().rev().skip(1).for_each(Chunk::seal);
        let last = chunks.back().filter(|chunk| chunk.count > 0).map(Chunk::last);
        let count = chunks.iter().map(|chunk| chunk.count).sum();
        let memory = memory_of(&labels) + chunks.iter().map(Chunk::memory).sum::<usize>();
        Series {
            name: name.into(),
            options,
            source: None,
            rules: Vec::new(),
            labels,
            chunks,
            last,
            count,
            memory,
        }
    }

    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    pub fn set_labels(&mut self, labels: Vec<Label>) {
        self.memory = self.memory - memory_of(&self.labels) + memory_of(&labels);
        self.labels = labels;
    }

    pub fn chunks(&self) -> &VecDeque<Chunk> {
        &self.chunks
    }

    pub fn stored_count(&self) -> usize {
        self.count
    }

    /// About what Redis would use.
    pub fn memory(&self) -> usize {
        184 + self.memory + 100 * self.rules.len()
    }

    pub fn last(&self) -> Option<Sample> {
        self.last
    }

    /// For a dump's own word on that.
    pub fn set_last_time(&mut self, time: u64) {
        let stored = self.samples(time..=time).next();
        self.last = stored.or(self.last);
    }

    pub fn last_stored(&self) -> Option<Sample> {
        self.chunks.back().filter(|chunk| chunk.count > 0).map(Chunk::last)
    }

    pub fn last_time(&self) -> u64 {
        self.last().map_or(0, |last| last.time)
    }

    /// The first time that retention keeps.
    pub fn horizon(&self) -> u64 {
        if self.options.retention == 0 { 0 } else { self.last_time().saturating_sub(self.options.retention) }
    }

    /// The samples that retention keeps.
    pub fn kept(&self, times: RangeInclusive<u64>) -> impl Iterator<Item = Sample> {
        self.samples(self.horizon().max(*times.start())..=*times.end())
    }

    /// The stored samples, whether retention hides them or not.
    pub fn samples(&self, times: RangeInclusive<u64>) -> impl Iterator<Item = Sample> {
        let (from, to) = times.clone().into_inner();
        let samples = self.chunks_within(&times).flat_map(Chunk::samples);
        samples.skip_while(move |sample| sample.time < from).take_while(move |sample| sample.time <= to)
    }

    /// The same samples a chunk at a time, which is quicker for many.
    pub fn runs(&self, times: RangeInclusive<u64>) -> impl DoubleEndedIterator<Item = Vec<Sample>> {
        self.chunks_within(&times).map(move |chunk| chunk.run(&times))
    }

    pub fn samples_backwards(&self, times: RangeInclusive<u64>) -> impl Iterator<Item = Sample> {
        self.runs(times).rev().flat_map(|run| run.into_iter().rev())
    }

    /// Refuses if the process lacks the memory for a reply of these samples, up to `count` of them.
    pub fn check_room(&self, times: &RangeInclusive<u64>, count: usize) -> Result<()> {
        const PER_ROW: usize = 256;
        Error::check_room(
            self.chunks_within(times).map(|chunk| chunk.count).sum::<usize>().min(count) * PER_ROW,
        )
    }

    fn places_within(&self, times: &RangeInclusive<u64>) -> std::ops::Range<usize> {
        let start = self.chunks.partition_point(|chunk| chunk.last().time < *times.start());
        start..self.chunks.partition_point(|chunk| chunk.first.time <= *times.end()).max(start)
    }

    fn chunks_within<'a>(
        &'a self,
        times: &RangeInclusive<u64>,
    ) -> impl DoubleEndedIterator<Item = &'a Chunk> + use<'a> {
        self.chunks.range(self.places_within(times))
    }

    /// Whether the sample is too like the last one.
    fn ignores(&self, sample: Sample) -> bool {
        let (time, value) = self.options.ignore;
        self.last.is_some_and(|last| {
            sample.time.checked_sub(last.time).is_some_and(|passed| passed <= time)
                && (sample.value - last.value).abs() <= value
        })
    }

    #[inline]
    pub fn add(&mut self, sample: Sample, policy: Policy) -> Result<Added> {
        if sample.time < self.horizon() {
            return Err(Error::fixed("ERR TSDB: Timestamp is older than retention"));
        }
        if policy == Policy::Last && self.ignores(sample) {
            return Ok(Added::Ignored);
        }
        let is_newest = self.last.is_none_or(|last| sample.time > last.time);
        if self.last_stored().is_some_and(|last| sample.time <= last.time) {
            self.upsert(sample, if is_newest { Policy::Last } else { policy })?;
        } else {
            self.push(sample);
        }
        if is_newest {
            self.last = Some(sample);
        }
        Ok(if is_newest { Added::Newest } else { Added::AmongOthers })
    }

    /// Stores a bucket that a rule has worked out again.
    pub fn replace(&mut self, sample: Sample) {
        self.last.get_or_insert(sample);
        _ = self.upsert(sample, Policy::Last);
    }

    /// Old chunks are dropped only when a new one begins.
    #[inline]
    fn push(&mut self, sample: Sample) {
        if !self.chunks.back_mut().is_some_and(|chunk| chunk.push(sample)) {
            self.begin_chunk(sample);
        }
        self.count += 1;
    }

    fn begin_chunk(&mut self, sample: Sample) {
        let horizon = self.horizon();
        while self.chunks.front().is_some_and(|chunk| chunk.count == 0 || chunk.last().time < horizon) {
            self.take_chunk(0);
        }
        let mut chunk = Chunk::new(self.options.encoding, self.options.chunk_size);
        chunk.push(sample);
        self.memory += chunk.memory();
        self.chunks.push_back(chunk);
    }

    fn take_chunk(&mut self, at: usize) -> Chunk {
        let chunk = self.chunks.remove(at).expect("the place was found");
        (self.count, self.memory) = (self.count - chunk.count, self.memory - chunk.memory());
        chunk
    }

    fn put_chunk(&mut self, at: usize, chunk: Chunk) {
        (self.count, self.memory) = (self.count + chunk.count, self.memory + chunk.memory());
        self.chunks.insert(at, chunk);
    }

    fn upsert(&mut self, sample: Sample, policy: Policy) -> Result<()> {
        let holder = |series: &Series| {
            series.chunks.partition_point(|chunk| chunk.first.time <= sample.time).max(1) - 1
        };
        let at = holder(self);
        if self.chunks[at].size as f64 > 1.2 * self.options.chunk_size as f64 && self.chunks[at].count > 1 {
            let [first, second] = self.take_chunk(at).split();
            self.put_chunk(at, first);
            self.put_chunk(at + 1, second);
        }
        let at = holder(self);
        let chunk = &mut self.chunks[at];
        let (count, size) = (chunk.count, chunk.size);
        let value = chunk.upsert(sample.time, |old| {
            old.map_or(Some(sample.value), |old| policy.choose(old, sample.value)).ok_or(REFUSED)
        })?;
        self.count += chunk.count - count;
        self.memory += chunk.size - size;
        if let Some(last) = self.last.as_mut().filter(|last| last.time == sample.time) {
            last.value = value;
        }
        Ok(())
    }

    /// Returns how many samples there were.
    pub fn delete(&mut self, times: RangeInclusive<u64>) -> usize {
        let before = self.count;
        let places = self.places_within(&times);
        let mut at = places.start;
        for _ in places {
            let chunk = self.take_chunk(at);
            let is_covered = times.contains(&chunk.first.time) && times.contains(&chunk.last().time);
            if !is_covered || self.chunks.is_empty() {
                let kept = chunk.samples().filter(|sample| !times.contains(&sample.time));
                self.put_chunk(at, chunk.with(kept));
                at += 1;
            }
        }
        if self.last.is_some_and(|last| times.contains(&last.time)) {
            self.last = self.last_stored();
        }
        before - self.count
    }
}

const REFUSED: Error = Error::fixed(
    "ERR TSDB: Error at upsert, update is not supported when DUPLICATE_POLICY is set to BLOCK mode, \
     or either current or new value is NaN and DUPLICATE_POLICY is MAX/MIN/SUM",
);
