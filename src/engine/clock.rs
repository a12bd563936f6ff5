//! The engine's time, in microseconds since the epoch. It is the wall clock until a test moves it.

use std::time::{Instant, SystemTime};

#[derive(Clone, Default)]
pub struct Clock {
    /// The time that the host program pretends it is, as under freezegun.
    pretended: Option<i64>,
    advanced_by: i64,
    frozen_at: Option<i64>,
    /// While the host's time is set from this clock: how far the host's was from the wall clock before.
    leading: Option<i64>,
    /// Whether it may be anything but the wall clock. Each command reads it several times.
    is_touched: bool,
}

/// What a test has done to a clock, which the nodes of a topology have in common.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct ClockSetting {
    advanced_by: i64,
    frozen_at: Option<i64>,
    leading: Option<i64>,
}

/// The wall clock to within a few milliseconds, which on Linux is a fifth of the cost.
#[inline]
pub fn rough_wall_time() -> i64 {
    #[cfg(target_os = "linux")]
    {
        let time = rustix::time::clock_gettime(rustix::time::ClockId::RealtimeCoarse);
        time.tv_sec * 1_000_000 + time.tv_nsec as i64 / 1000
    }
    #[cfg(not(target_os = "linux"))]
    wall_time()
}

fn wall_time() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64
}

impl Clock {
    #[inline]
    pub fn now(&self) -> i64 {
        self.given(wall_time)
    }

    /// The engine's time when the wall clock reads `wall`.
    #[inline]
    pub fn given(&self, wall: impl FnOnce() -> i64) -> i64 {
        if !self.is_touched {
            return wall();
        }
        self.frozen_at.unwrap_or_else(|| self.pretended.unwrap_or_else(wall).saturating_add(self.advanced_by))
    }

    /// Takes the host's pretended time in place of the wall clock, or with `None` returns to it.
    #[inline]
    pub fn follow(&mut self, pretended: Option<i64>) {
        if self.is_touched || pretended.is_some() {
            self.pretended = if self.leading.is_none() { pretended } else { None };
            self.is_touched = true;
        }
    }

    /// Starts or stops running on by itself from where it stands, whatever the host pretends.
    pub fn lead(&mut self, leads: bool) {
        self.is_touched = true;
        self.advanced_by -= self.leading.take().unwrap_or(0);
        if leads {
            let ahead = self.pretended.take().map_or(0, |pretended| pretended - wall_time());
            self.advanced_by += ahead;
            self.leading = Some(ahead);
        }
    }

    pub fn pretended(&self) -> Option<i64> {
        self.pretended
    }

    pub fn setting(&self) -> ClockSetting {
        ClockSetting { advanced_by: self.advanced_by, frozen_at: self.frozen_at, leading: self.leading }
    }

    pub fn set(&mut self, setting: ClockSetting) {
        (self.advanced_by, self.frozen_at, self.leading) =
            (setting.advanced_by, setting.frozen_at, setting.leading);
        self.is_touched |= setting != ClockSetting::default();
        self.follow(self.pretended);
    }

    pub fn is_frozen(&self) -> bool {
        self.frozen_at.is_some()
    }

    pub fn is_set_like(&self, other: &Clock) -> bool {
        (self.advanced_by, self.frozen_at) == (other.advanced_by, other.frozen_at)
    }

    pub fn advance(&mut self, microseconds: i64) {
        self.is_touched = true;
        let moved = self.frozen_at.as_mut().unwrap_or(&mut self.advanced_by);
        *moved = moved.saturating_add(microseconds);
    }

    pub fn freeze(&mut self) {
        (self.frozen_at, self.is_touched) = (Some(self.now()), true);
    }

    /// Runs on from the frozen time, without a jump.
    pub fn resume(&mut self) {
        if let Some(frozen_at) = self.frozen_at.take() {
            self.advanced_by += frozen_at - self.now();
        }
    }
}

/// Times a command in real microseconds. The rough kind is right on average and nearly free.
pub enum Stopwatch {
    Exact(Instant),
    Rough(i64),
}

impl Stopwatch {
    #[inline]
    pub fn stop(self, wall_time: &mut i64) -> u64 {
        *wall_time = rough_wall_time();
        match self {
            Stopwatch::Exact(start) => start.elapsed().as_micros() as u64,
            Stopwatch::Rough(start) => (*wall_time - start).max(0) as u64,
        }
    }
}
