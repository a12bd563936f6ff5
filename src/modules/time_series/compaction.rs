//! Compaction: how a rule keeps its destination in step with its source.

use std::ops::RangeInclusive;

use super::Sample;
use super::aggregation::{Accumulator, Aggregator};
use super::buckets::{Bucket, Buckets};
use super::series::Series;
use crate::protocol::Bytes;

#[derive(Clone)]
pub struct Rule {
    pub destination: Bytes,
    pub buckets: Buckets,
    /// The time of the bucket that is being filled. It is written only once a later one opens.
    pub open: Option<u64>,
    pub accumulator: Accumulator,
}

/// What is to be done to a rule's destination.
pub enum Edit {
    /// A bucket has closed.
    Add(Sample),
    /// A closed bucket has changed.
    Replace(Sample),
    Delete(RangeInclusive<u64>),
}

impl Rule {
    pub fn new(destination: &[u8], aggregator: Aggregator, buckets: Buckets) -> Rule {
        Rule {
            destination: destination.into(),
            buckets,
            open: None,
            accumulator: Accumulator::new(aggregator),
        }
    }

    /// The open bucket as it stands.
    pub fn latest(&self) -> Option<Sample> {
        self.open.map(|time| Sample { time, value: self.accumulator.value() })
    }

    /// Follows a sample that was added after all others. If it may not close a bucket, it is left out.
    pub fn pushed(&mut self, sample: Sample, may_close: impl FnOnce(&[u8]) -> bool) -> Option<Edit> {
        let bucket = self.buckets.holding(sample.time);
        let edges = (bucket.time(), bucket.end());
        let mut closed = None;
        match self.open {
            None => {
                self.open = Some(bucket.time());
                if let Some(weighted) = self.accumulator.weighted() {
                    weighted.edges = edges;
                }
            }
            Some(open) if bucket.time() > open => {
                if !may_close(&self.destination) {
                    return None;
                }
                if let Some(weighted) = self.accumulator.weighted().filter(|_| !sample.value.is_nan()) {
                    weighted.lead_out(sample);
                }
                closed = self.latest().filter(|_| self.accumulator.has_value());
                self.accumulator.begin(edges);
                self.open = Some(bucket.time());
            }
            Some(_) => {}
        }
        self.accumulator.add(sample);
        closed.map(Edit::Add)
    }

    /// Follows a sample that was stored among the others.
    pub fn upserted(&mut self, source: &Series, time: u64) -> Option<Edit> {
        let bucket = self.buckets.holding(time);
        if bucket >= self.buckets.holding(source.last_time()) {
            self.accumulator.state = self.accumulate(source, bucket).state;
            return None;
        }
        Some(Edit::Replace(self.closed(source, bucket)))
    }

    /// Follows the deletion of samples. The source's last was at `last_time`.
    pub fn deleted(&mut self, source: &Series, times: &RangeInclusive<u64>, last_time: u64) -> Vec<Edit> {
        let open = self.buckets.holding(last_time);
        let (first, last) = (self.buckets.holding(*times.start()), self.buckets.holding(*times.end()));
        if last >= open || first >= open {
            self.accumulator.state = self.accumulate(source, open).state;
        }
        if first >= open {
            return Vec::new();
        }
        let has_samples = |bucket: Bucket| source.kept(bucket.times()).next().is_some();
        let kept = [first, last].into_iter().filter(|&edge| edge < open && has_samples(edge));
        let mut edits: Vec<_> = kept.map(|edge| Edit::Replace(self.closed(source, edge))).collect();
        let from = if has_samples(first) { first.plus(1) } else { first };
        let to = if last >= open || has_samples(last) { last.plus(-1) } else { last };
        edits.extend((from <= to).then(|| Edit::Delete(from.time()..=to.time())));
        edits
    }

    /// Once the open bucket has lost all its samples, the last that was written is taken back and opened.
    pub fn reopen(&mut self, source: &Series, destination: Option<&Series>, last_time: u64) -> Option<Edit> {
        if source.kept(self.buckets.holding(last_time).times()).next().is_some() {
            return None;
        }
        let time = destination.and_then(Series::last_stored).map_or(0, |last| last.time);
        let bucket = Bucket { start: time.into(), duration: self.buckets.duration.into() };
        self.open = source.kept(bucket.times()).next().map(|_| time);
        self.accumulator.state = self.accumulate(source, bucket).state;
        Some(Edit::Delete(time..=time))
    }

    /// Works a bucket out again from its samples. As in Redis, NaN is not passed over this time.
    fn accumulate(&self, source: &Series, bucket: Bucket) -> Accumulator {
        let mut accumulator = Accumulator::new(self.accumulator.aggregator);
        accumulator.begin((bucket.time(), bucket.end()));
        if let Some(weighted) = accumulator.weighted()
            && let Some(before) = bucket.time().checked_sub(1)
            && let Some(previous) = source.samples_backwards(source.horizon()..=before).next()
        {
            weighted.lead_in(previous);
        }
        source.kept(bucket.times()).for_each(|sample| accumulator.take(sample));
        if let Some(weighted) = accumulator.weighted()
            && let Some(next) = source.kept(bucket.end()..=u64::MAX).next()
        {
            weighted.lead_out(next);
        }
        accumulator
    }

    fn closed(&self, source: &Series, bucket: Bucket) -> Sample {
        Sample { time: bucket.time(), value: self.accumulate(source, bucket).value() }
    }
}
