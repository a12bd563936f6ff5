//! What FT.PROFILE measures: redlet's own work, under the names that Redis has for the same parts.

use std::time::{Duration, Instant};

use crate::modules::facts;
use crate::protocol::Reply;

/// How many results one part of a query gave, and how long that took.
#[derive(Clone, Copy, Default)]
pub struct Probe {
    pub count: usize,
    pub time: Duration,
}

pub struct Profile {
    /// LIMITED, which leaves out the words that a pattern or a list of tags stands for.
    pub is_limited: bool,
    started: Instant,
    lap: Instant,
    pub parsing: Duration,
    pub planning: Duration,
    pub iterators: Option<Reply>,
    pub processors: Vec<(String, Probe)>,
    pub warnings: Vec<Reply>,
    /// Of FT.HYBRID's two queries.
    pub sides: Vec<(&'static str, Reply)>,
}

pub fn milliseconds(time: Duration) -> Reply {
    (time.as_secs_f64() * 1000.0).into()
}

impl Probe {
    /// Adds work that began at `started`.
    pub fn add(&mut self, started: Instant, gave_result: bool) {
        self.time += started.elapsed();
        self.count += usize::from(gave_result);
    }
}

impl Profile {
    pub fn new(is_limited: bool) -> Profile {
        Profile {
            is_limited,
            started: Instant::now(),
            lap: Instant::now(),
            parsing: Duration::ZERO,
            planning: Duration::ZERO,
            iterators: None,
            processors: Vec::new(),
            warnings: Vec::new(),
            sides: Vec::new(),
        }
    }

    /// The time since the last lap.
    pub fn lap(&mut self) -> Duration {
        std::mem::replace(&mut self.lap, Instant::now()).elapsed()
    }

    /// Ends a lap, in which a processor gave `count` results.
    pub fn processed(&mut self, name: &str, count: usize) {
        let time = self.lap();
        self.processors.push((name.into(), Probe { count, time }));
    }

    pub fn reply(self) -> Reply {
        let processors = self.processors.into_iter().map(|(name, probe)| {
            facts([
                ("Type", super::commands::status(name)),
                ("Time", milliseconds(probe.time)),
                ("Results processed", probe.count.into()),
            ])
        });
        let warnings = if self.warnings.is_empty() { vec![Reply::status("None")] } else { self.warnings };
        let mut parts = vec![
            ("Total profile time", milliseconds(self.started.elapsed())),
            ("Parsing time", milliseconds(self.parsing)),
            ("Workers queue time", milliseconds(Duration::ZERO)),
            ("Pipeline creation time", milliseconds(self.planning)),
            ("Warning", warnings.into()),
        ];
        parts.extend(self.iterators.map(|tree| ("Iterators profile", tree)));
        parts.push(("Result processors profile", Reply::array(processors)));
        facts(parts)
    }
}
