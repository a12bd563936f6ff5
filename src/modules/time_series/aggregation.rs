//! The ways to make one value of several.

use super::Sample;
use super::weighted::Weighted;

/// The numbers are those of dumps.
#[derive(Clone, Copy, PartialEq)]
pub enum Aggregator {
    Min = 1,
    Max,
    Sum,
    Avg,
    Count,
    First,
    Last,
    Range,
    StdP,
    StdS,
    VarP,
    VarS,
    Twa,
    CountNan,
    CountAll,
}

use Aggregator::*;

impl Aggregator {
    pub const ALL: [(Aggregator, &str); 15] = [
        (Min, "min"),
        (Max, "max"),
        (Sum, "sum"),
        (Avg, "avg"),
        (Count, "count"),
        (First, "first"),
        (Last, "last"),
        (Range, "range"),
        (StdP, "std.p"),
        (StdS, "std.s"),
        (VarP, "var.p"),
        (VarS, "var.s"),
        (Twa, "twa"),
        (CountNan, "countnan"),
        (CountAll, "countall"),
    ];

    pub fn name(self) -> &'static str {
        Aggregator::ALL[self as usize - 1].1
    }

    pub fn named(word: &[u8]) -> Option<Aggregator> {
        Aggregator::ALL
            .iter()
            .find(|(_, name)| word.eq_ignore_ascii_case(name.as_bytes()))
            .map(|found| found.0)
    }

    pub fn is_count(self) -> bool {
        matches!(self, Count | CountNan | CountAll)
    }

    #[inline]
    pub fn takes(self, value: f64) -> bool {
        self == CountAll || value.is_nan() == (self == CountNan)
    }
}

/// What an aggregator remembers of the samples of one bucket.
#[derive(Clone, Copy)]
pub enum State {
    Extremes {
        min: f64,
        max: f64,
    },
    /// A sum or a count.
    Total(f64),
    /// Once the sum would overflow, it gives way to the mean.
    Mean {
        sum: f64,
        count: f64,
        overflowed: bool,
    },
    First(Option<f64>),
    Last(f64),
    Moments {
        sum: f64,
        squares: f64,
        count: u64,
    },
    Weighted(Weighted),
}

#[derive(Clone, Copy)]
pub struct Accumulator {
    pub aggregator: Aggregator,
    pub state: State,
    /// Whether it has taken a sample of this bucket.
    pub has_samples: bool,
}

impl Accumulator {
    pub fn new(aggregator: Aggregator) -> Accumulator {
        let state = match aggregator {
            Min | Max | Range => State::Extremes { min: f64::MAX, max: f64::MIN },
            Sum | Count | CountNan | CountAll => State::Total(0.0),
            Avg => State::Mean { sum: 0.0, count: 0.0, overflowed: false },
            First => State::First(None),
            Last => State::Last(f64::NAN),
            StdP | StdS | VarP | VarS => State::Moments { sum: 0.0, squares: 0.0, count: 0 },
            Twa => State::Weighted(Weighted::default()),
        };
        Accumulator { aggregator, state, has_samples: false }
    }

    /// Goes on to the bucket with these edges. The last value carries over, as does the line of an average.
    pub fn begin(&mut self, edges: (u64, u64)) {
        let old = std::mem::replace(self, Accumulator::new(self.aggregator));
        match (old.state, &mut self.state) {
            (State::Last(_), state) => *state = old.state,
            (State::Weighted(before), State::Weighted(weighted)) => {
                weighted.edges = edges;
                if old.has_samples && !before.previous.value.is_nan() {
                    weighted.lead_in(before.previous);
                }
            }
            _ => {}
        }
    }

    pub fn weighted(&mut self) -> Option<&mut Weighted> {
        if let State::Weighted(weighted) = &mut self.state { Some(weighted) } else { None }
    }

    /// Takes the sample if it is of a kind that the aggregator counts.
    #[inline]
    pub fn add(&mut self, sample: Sample) {
        if self.aggregator.takes(sample.value) {
            self.take(sample);
        }
    }

    pub fn add_all(&mut self, samples: &[Sample]) {
        samples.iter().for_each(|&sample| self.add(sample));
    }

    #[inline(always)]
    pub fn take(&mut self, sample: Sample) {
        let value = sample.value;
        self.has_samples = true;
        match &mut self.state {
            State::Extremes { min, max } => {
                if value < *min && self.aggregator != Max {
                    *min = value;
                }
                if value > *max && self.aggregator != Min {
                    *max = value;
                }
            }
            State::Total(total) => *total += if self.aggregator == Sum { value } else { 1.0 },
            State::Mean { sum, count, overflowed } => {
                *count += 1.0;
                let overflows = (*sum < 0.0) == (value < 0.0) && sum.abs() > f64::MAX - value.abs();
                if *overflowed || overflows {
                    *sum = *sum / *count * if *overflowed { *count - 1.0 } else { 1.0 } + value / *count;
                    *overflowed = true;
                } else {
                    *sum += value;
                }
            }
            State::First(first) => _ = first.get_or_insert(value),
            State::Last(last) => *last = value,
            State::Moments { sum, squares, count } => {
                (*sum, *squares, *count) = (*sum + value, *squares + value * value, count.wrapping_add(1));
            }
            State::Weighted(weighted) => weighted.add(sample),
        }
    }

    /// After a deletion, a rule's may still say that it has samples. A mean or variance of none has no value.
    pub fn has_value(&self) -> bool {
        self.has_samples
            && !matches!(self.state, State::Mean { count: 0.0, .. } | State::Moments { count: 0, .. })
    }

    pub fn value(&self) -> f64 {
        match (self.state, self.aggregator) {
            (State::Extremes { min, .. }, Min) => min,
            (State::Extremes { max, .. }, Max) => max,
            (State::Extremes { min, max }, _) => max - min,
            (State::Total(value) | State::Last(value), _) => value,
            (State::Mean { sum, overflowed: true, .. }, _) => sum,
            (State::Mean { sum, count, .. }, _) => sum / count,
            (State::First(first), _) => first.unwrap_or(0.0),
            (State::Moments { count: 0, .. }, _) => 0.0,
            (State::Moments { sum, squares, count }, aggregator) => {
                let (count, mean) = (count as f64, sum / count as f64);
                let variance = (squares - 2.0 * sum * sum / count + mean * mean * count) / count;
                let variance = match aggregator {
                    StdP | VarP => variance,
                    _ if count == 1.0 => 0.0,
                    _ => variance * count / (count - 1.0),
                };
                if matches!(aggregator, StdP | StdS) { variance.sqrt() } else { variance }
            }
            (State::Weighted(weighted), _) => weighted.average(),
        }
    }

    /// The value of a bucket of which it has taken nothing.
    pub fn empty_value(&self) -> f64 {
        match self.state {
            State::Total(_) => 0.0,
            State::Last(last) => last,
            _ => f64::NAN,
        }
    }
}
