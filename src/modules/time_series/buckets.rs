//! Time cut into equal buckets.

#[derive(Clone, Copy)]
pub struct Buckets {
    /// More than zero.
    pub duration: u64,
    /// A time at which one begins.
    pub alignment: u64,
}

/// One of them. The first may begin before time zero.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Bucket {
    pub start: i128,
    pub duration: i128,
}

impl Buckets {
    pub fn holding(self, time: u64) -> Bucket {
        let (phase, offset) = (time % self.duration, self.alignment % self.duration);
        let into = if phase >= offset { phase - offset } else { self.duration - (offset - phase) };
        Bucket { start: i128::from(time) - i128::from(into), duration: self.duration.into() }
    }
}

impl Bucket {
    /// The time that it goes by, which is never negative.
    pub fn time(self) -> u64 {
        clamp(self.start)
    }

    /// Where the next begins.
    pub fn end(self) -> u64 {
        clamp(self.start + self.duration)
    }

    pub fn times(self) -> std::ops::RangeInclusive<u64> {
        self.time()..=clamp(self.start + self.duration - 1)
    }

    /// The bucket so many after this one.
    pub fn plus(self, steps: i128) -> Bucket {
        Bucket { start: self.start + steps * self.duration, ..self }
    }

    /// As long as this one, from its `time` on.
    pub fn clamped(self) -> Bucket {
        Bucket { start: self.start.max(0), ..self }
    }
}

fn clamp(time: i128) -> u64 {
    time.clamp(0, u64::MAX.into()) as u64
}
