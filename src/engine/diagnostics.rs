//! What SLOWLOG, LATENCY and HOTKEYS keep.

use std::collections::{BTreeMap, VecDeque};

use super::Context;
use crate::protocol::Bytes;
use crate::types::Table;

pub struct SlowCommand {
    pub id: u64,
    pub second: i64,
    pub microseconds: u64,
    pub words: Vec<Bytes>,
    pub address: String,
    pub client_name: Bytes,
}

/// The slow moments of one kind of event, as (second, milliseconds), oldest first.
#[derive(Default)]
pub struct Spikes {
    pub samples: VecDeque<(i64, u64)>,
    pub worst: u64,
}

/// What a command has cost.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub microseconds: u64,
    pub bytes: u64,
}

#[derive(Default)]
pub struct HotKeys {
    pub by_time: bool,
    pub by_bytes: bool,
    pub shown: usize,
    pub sample_ratio: u64,
    pub started_at: i64,
    /// When it stopped or will stop.
    pub ends_at: Option<i64>,
    pub total: Cost,
    pub keys: Table<Cost>,
}

#[derive(Default)]
pub struct Diagnostics {
    /// Newest first.
    pub slowlog: VecDeque<SlowCommand>,
    pub next_slowlog_id: u64,
    pub spikes: BTreeMap<&'static str, Spikes>,
    pub hot_keys: Option<Box<HotKeys>>,
}

impl Context<'_> {
    pub fn counts_hot_keys(&mut self) -> bool {
        let now = self.now();
        self.state
            .diagnostics
            .hot_keys
            .as_ref()
            .is_some_and(|session| session.ends_at.is_none_or(|end| now < end))
    }

    /// The session that is running, and whether this command's keys are in its sample.
    pub fn sample_hot_keys(&mut self) -> Option<(&mut HotKeys, bool)> {
        let running = self.counts_hot_keys();
        let state = &mut *self.state;
        let session = state.diagnostics.hot_keys.as_deref_mut().filter(|_| running)?;
        let is_sampled = state.rng.u64(..session.sample_ratio) == 0;
        Some((session, is_sampled))
    }
}
