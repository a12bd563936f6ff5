//! The settings that the engine acts on.

use super::Classes;
use crate::types::Thresholds;

/// Each field is the CONFIG setting of the same name.
pub struct Config {
    pub thresholds: Thresholds,
    pub notify_keyspace_events: Classes,
    pub busy_reply_threshold: i64,
    pub proto_max_bulk_len: i64,
    pub client_query_buffer_limit: i64,
    pub maxclients: i64,
    /// Redlet's own setting: the bytes that Lua may hold.
    pub lua_memory_limit: i64,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            thresholds: Thresholds::default(),
            notify_keyspace_events: Classes::default(),
            busy_reply_threshold: 5000,
            proto_max_bulk_len: 512 << 20,
            client_query_buffer_limit: 1 << 30,
            maxclients: 10_000,
            lua_memory_limit: 1 << 30,
        }
    }
}

impl Config {
    pub fn push_backlog_limit(&self) -> usize {
        32 << 20
    }
}
