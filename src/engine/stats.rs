//! The counters that INFO reports.

use std::collections::BTreeMap;

use crate::protocol::{Bytes, Error};

/// Scripts can invent error codes, so only this many are counted apart.
const MAX_ERROR_CODES: usize = 128;

#[derive(Clone, Copy, Default)]
pub struct CommandStats {
    pub calls: u64,
    pub microseconds: u64,
    pub rejected: u64,
    pub failed: u64,
}

#[derive(Default)]
pub struct Stats {
    pub started_at: i64,
    pub saved_at: Option<i64>,
    pub saves: u64,
    pub changes: u64,
    pub connections: u64,
    pub rejected_connections: u64,
    pub output_buffer_disconnections: u64,
    pub keyspace_hits: u64,
    pub keyspace_misses: u64,
    pub expired_keys: u64,
    pub expired_subkeys: u64,
    /// Of those, the ones that no command had asked for.
    pub expired_keys_active: u64,
    pub expired_subkeys_active: u64,
    pub evicted_keys: u64,
    pub evicted_scripts: u64,
    pub peak_memory: usize,
    pub denials: BTreeMap<&'static str, u64>,
    pub error_replies: u64,
    pub errors: BTreeMap<Bytes, u64>,
    /// By number in the command table, grown as commands are used.
    pub commands: Vec<CommandStats>,
}

impl Stats {
    #[inline]
    pub fn command(&mut self, id: usize) -> &mut CommandStats {
        if id >= self.commands.len() {
            self.commands.resize(id + 1, CommandStats::default());
        }
        &mut self.commands[id]
    }

    pub fn count_error(&mut self, error: &Error) {
        self.error_replies += 1;
        let text = error.text();
        let code =
            text.iter().take(32).position(|&byte| byte == b' ').map_or(&b"ERR"[..], |end| &text[..end]);
        if self.errors.len() < MAX_ERROR_CODES || self.errors.contains_key(code) {
            *self.errors.entry(code.into()).or_default() += 1;
        }
    }

    pub fn last_save_second(&self) -> i64 {
        self.saved_at.unwrap_or(self.started_at) / 1000
    }

    /// CONFIG RESETSTAT.
    pub fn reset(&mut self) {
        *self = Stats {
            started_at: self.started_at,
            saved_at: self.saved_at,
            changes: self.changes,
            ..Stats::default()
        };
    }
}
