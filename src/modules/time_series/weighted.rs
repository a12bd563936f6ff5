//! The time-weighted average: the area under the lines that join the samples, over the time that they cover.

use super::Sample;

#[derive(Clone, Copy, Default)]
pub struct Weighted {
    pub area: f64,
    /// The sample that was added last, or the one before the bucket.
    pub previous: Sample,
    pub has_lead_in: bool,
    /// The edges of the bucket, and of the time covered so far, in the order in which samples come.
    pub edges: (u64, u64),
    pub covered: (u64, u64),
    pub count: u64,
}

/// The value at `time` on the line through two samples. As in Redis, a time before both wraps around.
fn interpolate(one: Sample, other: Sample, time: u64) -> f64 {
    let (early, late) = if one.time <= other.time { (one, other) } else { (other, one) };
    early.value
        + time.wrapping_sub(early.time) as f64 * (late.value - early.value) / (late.time - early.time) as f64
}

impl Weighted {
    /// Takes the sample before the bucket, so that the time from its edge on is covered.
    pub fn lead_in(&mut self, sample: Sample) {
        (self.previous, self.has_lead_in) = (sample, true);
    }

    pub fn add(&mut self, sample: Sample) {
        if self.count > 0 {
            self.cover(self.previous, sample);
        } else if self.has_lead_in {
            self.cover(self.at(self.edges.0, sample), sample);
            self.covered.0 = self.edges.0;
        } else {
            self.covered.0 = sample.time;
        }
        (self.previous, self.covered.1, self.count) = (sample, sample.time, self.count.wrapping_add(1));
    }

    /// Takes the sample after the bucket, so that the time up to its edge is covered.
    pub fn lead_out(&mut self, sample: Sample) {
        self.cover(self.previous, self.at(self.edges.1, sample));
        self.covered.1 = self.edges.1;
    }

    fn at(&self, time: u64, next: Sample) -> Sample {
        Sample { time, value: interpolate(self.previous, next, time) }
    }

    fn cover(&mut self, from: Sample, to: Sample) {
        self.area += (from.value + to.value) * from.time.abs_diff(to.time) as f64 / 2.0;
    }

    pub fn average(&self) -> f64 {
        match self.covered.0.abs_diff(self.covered.1) {
            0 => self.previous.value,
            time => self.area / time as f64,
        }
    }
}

/// The two nearest samples on each side of a time that has none, the nearer first.
pub struct Neighbours {
    pub before: [Option<Sample>; 2],
    pub after: [Option<Sample>; 2],
}

impl Neighbours {
    pub fn are_on_both_sides(&self) -> bool {
        self.before[0].is_some() && self.after[0].is_some()
    }

    /// With samples on one side only, the nearest holds for half the time between it and the next.
    pub fn average(&self, (start, end): (u64, u64)) -> f64 {
        match (self.before, self.after) {
            ([Some(before), _], [Some(after), _]) => {
                (interpolate(before, after, start) + interpolate(before, after, end)) / 2.0
            }
            (_, [Some(near), Some(far)]) if end.saturating_add((far.time - near.time) / 2) > near.time => {
                near.value
            }
            ([Some(near), Some(far)], _) if near.time.saturating_add((near.time - far.time) / 2) > start => {
                near.value
            }
            _ => f64::NAN,
        }
    }
}
