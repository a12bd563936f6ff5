//! A range of one series: filtered, and perhaps aggregated into buckets.

use std::ops::RangeInclusive;

use super::aggregation::{Accumulator, Aggregator};
use super::buckets::{Bucket, Buckets};
use super::series::Series;
use super::weighted::Neighbours;
use super::{END_OF_TIME, Sample};
use crate::protocol::{Error, Reply, Result};

pub struct Query {
    pub times: RangeInclusive<u64>,
    pub backwards: bool,
    pub latest: bool,
    pub count: usize,
    /// In order.
    pub only_times: Option<Vec<u64>>,
    pub only_values: Option<RangeInclusive<f64>>,
    pub aggregation: Option<Aggregation>,
}

pub struct Aggregation {
    pub aggregators: Vec<Aggregator>,
    pub buckets: Buckets,
    /// How far into its bucket the time of a row is.
    pub offset: u64,
    /// Whether buckets without samples have rows too.
    pub empty: bool,
}

impl Aggregation {
    fn is_weighted(&self) -> bool {
        self.aggregators.contains(&Aggregator::Twa)
    }

    /// Only a weighted average has empty rows before the first sample and after the last.
    fn fills_ends(&self) -> bool {
        self.empty && self.is_weighted()
    }
}

/// The samples that pass, in the order of the query.
struct Samples<'a> {
    runs: &'a mut dyn Iterator<Item = Vec<Sample>>,
    run: Vec<Sample>,
    taken: usize,
}

impl Samples<'_> {
    fn peek(&mut self) -> Option<Sample> {
        while self.taken == self.run.len() {
            (self.run, self.taken) = (self.runs.next()?, 0);
        }
        Some(self.run[self.taken])
    }

    /// Takes some of the leading samples that are `wanted`, unless there are none.
    fn take(&mut self, wanted: impl Fn(&Sample) -> bool) -> Option<&[Sample]> {
        self.peek().filter(&wanted)?;
        let rest = &self.run[self.taken..];
        let count = rest.iter().position(|sample| !wanted(sample)).unwrap_or(rest.len());
        self.taken += count;
        Some(&rest[..count])
    }
}

impl Query {
    /// How many values a row has.
    pub fn width(&self) -> usize {
        self.aggregation.as_ref().map_or(1, |aggregation| aggregation.aggregators.len())
    }

    /// Whether it asks for the open bucket of the series' source, and reaches far enough to have it.
    pub fn seeks_latest(&self, series: &Series) -> bool {
        self.latest && series.source.is_some() && *self.times.end() > series.last_time()
    }

    /// The rows one after another, each as `width` samples of one time. `latest` is the open bucket of the
    /// series' source, if it seeks that, and `generated` counts the elements that this command has made up for empty buckets.
    pub fn run(&self, series: &Series, latest: Option<Sample>, generated: &mut u64) -> Result<Vec<Sample>> {
        let times = series.horizon().max(*self.times.start())..=*self.times.end();
        let latest = latest.filter(|latest| times.contains(&latest.time));
        // Going backwards, these stages of Redis's take a latest sample that is not there for the end. What
        // fills the ends then fills the whole range, and goes on with the samples after all.
        let is_sensitive =
            self.only_times.is_some() || (self.aggregation.is_some() && self.only_values.is_none());
        let seems_empty = self.backwards && self.seeks_latest(series) && latest.is_none() && is_sensitive;
        if seems_empty && !self.aggregation.as_ref().is_some_and(Aggregation::fills_ends) {
            return Ok(Vec::new());
        }
        let passes = |sample: &Sample| {
            self.only_times.as_ref().is_none_or(|times| times.binary_search(&sample.time).is_ok())
                && self.only_values.as_ref().is_none_or(|values| values.contains(&sample.value))
        };
        let mut stored = series.runs(times.clone()).chain(latest.map(|latest| vec![latest]));
        let mut runs = std::iter::from_fn(|| {
            let mut run = if self.backwards { stored.next_back() } else { stored.next() }?;
            if self.backwards {
                run.reverse();
            }
            if self.only_times.is_some() || self.only_values.is_some() {
                run.retain(passes);
            }
            Some(run)
        });
        let Some(aggregation) = &self.aggregation else {
            series.check_room(&times, self.count)?;
            let mut rows = runs.next().unwrap_or_default();
            while rows.len() < self.count
                && let Some(run) = runs.next()
            {
                rows.extend_from_slice(&run);
            }
            rows.truncate(self.count);
            return Ok(rows);
        };
        let accumulators =
            aggregation.aggregators.iter().map(|&aggregator| Accumulator::new(aggregator)).collect();
        let is_weighted = aggregation.is_weighted();
        let mut walk =
            Walk { query: self, aggregation, series, accumulators, is_weighted, generated, rows: Vec::new() };
        walk.all(Samples { runs: &mut runs, run: Vec::new(), taken: 0 }, seems_empty)?;
        Ok(walk.rows)
    }
}

/// An aggregation on its way through the buckets.
struct Walk<'a> {
    query: &'a Query,
    aggregation: &'a Aggregation,
    series: &'a Series,
    accumulators: Vec<Accumulator>,
    is_weighted: bool,
    generated: &'a mut u64,
    rows: Vec<Sample>,
}

impl Walk<'_> {
    /// In the order of the walk.
    fn ordered<T>(&self, (early, late): (T, T)) -> (T, T) {
        if self.query.backwards { (late, early) } else { (early, late) }
    }

    fn step(&self) -> i128 {
        self.ordered((1, -1)).0
    }

    fn room(&self) -> usize {
        self.query.count - self.rows.len() / self.accumulators.len()
    }

    /// The part of a bucket that the query covers.
    fn edges(&self, bucket: Bucket) -> (u64, u64) {
        (bucket.time().max(*self.query.times.start()), bucket.end().min(*self.query.times.end()))
    }

    fn all(&mut self, mut samples: Samples, seems_empty: bool) -> Result<()> {
        let (buckets, step) = (self.aggregation.buckets, self.step());
        let fills_ends = self.aggregation.fills_ends();
        let (from, to) =
            (buckets.holding(*self.query.times.start()), buckets.holding(*self.query.times.end()));
        // Redis finds nothing if it has to begin or end by filling a bucket that starts before time zero.
        let fills_before_zero = match samples.peek() {
            None => from.start < 0,
            Some(_) if seems_empty => from.start < 0 && to.start >= 0,
            Some(_) => self.query.backwards && to.start < 0,
        };
        if fills_ends && fills_before_zero {
            return Ok(());
        }
        let (first, last) = self.ordered((from.clamped(), to.clamped()));
        let mut previous: Option<Bucket> = None;
        while let Some(sample) = samples.peek().filter(|_| self.room() > 0) {
            let bucket = buckets.holding(sample.time);
            match previous {
                Some(previous) if self.aggregation.empty => {
                    self.fill(previous.plus(step), bucket.plus(-step))?
                }
                None if fills_ends => {
                    self.fill(first, if seems_empty { last } else { bucket.plus(-step) })?
                }
                _ => {}
            }
            if self.room() > 0 {
                self.aggregate(bucket, &mut samples, previous.is_none());
            }
            previous = Some(bucket);
        }
        if fills_ends && !(seems_empty && previous.is_some()) {
            // Redis goes on from the time that the last row shows, even if that is its bucket's end.
            let shown = self.rows.last().filter(|_| previous.is_some()).map(|row| buckets.holding(row.time));
            if to.start < 0 && shown.is_some_and(|shown| shown != to) {
                self.rows.clear();
            }
            self.fill(shown.map_or(first, |shown| shown.clamped().plus(step)), last)?;
        }
        Ok(())
    }

    /// Takes the samples of a bucket, which has at least one.
    fn aggregate(&mut self, bucket: Bucket, samples: &mut Samples, is_first: bool) {
        let (edges, times, backwards) =
            (self.ordered(self.edges(bucket)), bucket.times(), self.query.backwards);
        self.accumulators.iter_mut().for_each(|accumulator| accumulator.begin(edges));
        let mut time = samples.peek().map_or(0, |first| first.time);
        if self.is_weighted
            && is_first
            && let [Some(previous), _] = self.beyond(time, !backwards)
        {
            self.accumulators
                .iter_mut()
                .filter_map(Accumulator::weighted)
                .for_each(|weighted| weighted.lead_in(previous));
        }
        let is_within = |sample: &Sample| {
            if backwards { sample.time >= *times.start() } else { sample.time <= *times.end() }
        };
        while let Some(run) = samples.take(is_within) {
            for accumulator in &mut self.accumulators {
                accumulator.add_all(run);
            }
            time = run.iter().rfind(|sample| !sample.value.is_nan()).map_or(time, |last| last.time);
        }
        if self.is_weighted
            && let Some(next) = samples.peek().or_else(|| self.beyond(time, backwards)[0])
            && !next.value.is_nan()
        {
            self.accumulators
                .iter_mut()
                .filter_map(Accumulator::weighted)
                .for_each(|weighted| weighted.lead_out(next));
        }
        if self.aggregation.empty || self.accumulators.iter().any(|accumulator| accumulator.has_samples) {
            self.add_row(bucket, None);
        }
    }

    /// Adds rows for the empty buckets from `first` to `last`.
    fn fill(&mut self, first: Bucket, last: Bucket) -> Result<()> {
        let distance = (last.start - first.start) * self.step();
        if distance < 0 || distance % first.duration != 0 {
            return Ok(());
        }
        let (start, _) = self.edges(first);
        let neighbours = self.is_weighted.then(|| self.neighbours((start, start)));
        if neighbours.as_ref().is_some_and(|neighbours| !neighbours.are_on_both_sides()) {
            return Ok(());
        }
        let count = (distance / first.duration + 1).min(self.room() as i128);
        let elements = (count as u64).saturating_mul(2 + self.accumulators.len() as u64);
        *self.generated = self.generated.saturating_add(elements);
        Error::check_room(Reply::check_generated(*self.generated)? * 2 * size_of::<Reply>())?;
        for at in 0..count {
            self.add_row(first.plus(at * self.step()), Some(neighbours.as_ref()));
        }
        Ok(())
    }

    fn add_row(&mut self, bucket: Bucket, gap: Option<Option<&Neighbours>>) {
        let time = bucket.time().wrapping_add(self.aggregation.offset);
        for at in 0..self.accumulators.len() {
            let (accumulator, edges) = (&self.accumulators[at], self.edges(bucket.clamped()));
            let value = match gap {
                None if accumulator.has_samples => accumulator.value(),
                _ if accumulator.aggregator != Aggregator::Twa => accumulator.empty_value(),
                Some(Some(neighbours)) => neighbours.average(edges),
                _ => self.neighbours(edges).average(edges),
            };
            self.rows.push(Sample { time, value });
        }
    }

    /// The samples before one time, and from another on.
    fn neighbours(&self, (start, end): (u64, u64)) -> Neighbours {
        Neighbours {
            before: self.beyond(start, true),
            after: two_numbers(self.series.kept(end..=END_OF_TIME)),
        }
    }

    /// The two nearest samples that are `earlier` than `time`, or later. Filters do not apply to them.
    fn beyond(&self, time: u64, earlier: bool) -> [Option<Sample>; 2] {
        match time.checked_sub(1) {
            _ if !earlier => two_numbers(self.series.samples(time.saturating_add(1)..=END_OF_TIME)),
            Some(before) => two_numbers(self.series.samples_backwards(self.series.horizon()..=before)),
            None => [None; 2],
        }
    }
}

fn two_numbers(samples: impl Iterator<Item = Sample>) -> [Option<Sample>; 2] {
    let mut numbers = samples.filter(|sample| !sample.value.is_nan());
    [numbers.next(), numbers.next()]
}
