//! CONFIG: the settings, and the few of them that the engine acts on.

mod kinds;
mod settings;

use std::collections::BTreeMap;

pub use kinds::Kind;
pub use settings::SETTINGS;

use super::eviction::Policy;
use super::{Classes, State};
use crate::protocol::{Argv, Bytes, Error, Result, glob, number};
use crate::types::Thresholds;

pub(super) const DEFAULT_DATABASES: usize = 16;

/// Each field is the setting of the same name.
#[derive(Clone)]
pub struct Config {
    pub thresholds: Thresholds,
    databases: i64,
    pub notify_keyspace_events: Classes,
    pub busy_reply_threshold: i64,
    pub proto_max_bulk_len: i64,
    pub client_query_buffer_limit: i64,
    /// The hard limit of the pubsub class in client-output-buffer-limit; 0 for none.
    pub push_backlog_limit: i64,
    pub maxclients: i64,
    pub timeout: i64,
    pub maxmemory: i64,
    pub maxmemory_policy: Policy,
    pub maxmemory_samples: i64,
    pub lfu_log_factor: i64,
    pub lfu_decay_time: i64,
    pub min_replicas_to_write: i64,
    pub min_replicas_max_lag: i64,
    pub slowlog_log_slower_than: i64,
    pub slowlog_max_len: i64,
    pub slowlog_entry_max_argc: i64,
    pub slowlog_entry_max_string_len: i64,
    pub latency_monitor_threshold: i64,
    pub acllog_max_len: i64,
    pub tracking_table_max_keys: i64,
    /// Redlet's own setting: the bytes that Lua may hold.
    pub lua_memory_limit: i64,
    pub script_time_limit: i64,
    pub(super) module_settings: &'static [&'static Setting],
    /// The settings that are kept as text and have been set.
    texts: BTreeMap<&'static str, Bytes>,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            thresholds: Thresholds::default(),
            databases: DEFAULT_DATABASES as i64,
            notify_keyspace_events: Classes::default(),
            busy_reply_threshold: 5000,
            proto_max_bulk_len: 512 << 20,
            client_query_buffer_limit: 1 << 30,
            push_backlog_limit: 32 << 20,
            maxclients: 10_000,
            timeout: 0,
            maxmemory: 0,
            maxmemory_policy: Policy::default(),
            maxmemory_samples: 5,
            lfu_log_factor: 10,
            lfu_decay_time: 1,
            min_replicas_to_write: 0,
            min_replicas_max_lag: 10,
            slowlog_log_slower_than: 10_000,
            slowlog_max_len: 128,
            slowlog_entry_max_argc: 32,
            slowlog_entry_max_string_len: 128,
            latency_monitor_threshold: 0,
            acllog_max_len: 128,
            tracking_table_max_keys: 1_000_000,
            lua_memory_limit: 1 << 30,
            script_time_limit: 60_000,
            module_settings: &[],
            texts: BTreeMap::new(),
        }
    }
}

pub struct Setting {
    /// The name, then any older names, separated by spaces.
    pub names: &'static str,
    kind: Kind,
    home: Home,
}

/// Where a setting's value is kept.
enum Home {
    Field(fn(&mut Config) -> &mut i64),
    /// As text, with its default. It is read from there, or `apply` passes it on.
    Text(&'static str),
    /// As text that nothing reads: it is about disks, replicas or the server process.
    Inert(&'static str),
}

impl Setting {
    /// A module's setting, which it reads with [`Setting::value`].
    pub const fn new(names: &'static str, kind: Kind, default: &'static str) -> Setting {
        Setting { names, kind, home: Home::Text(default) }
    }

    /// A module's setting that nothing reads.
    pub const fn inert(names: &'static str, kind: Kind, default: &'static str) -> Setting {
        Setting { names, kind, home: Home::Inert(default) }
    }

    pub fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }

    /// What a setting that is kept as text holds.
    pub fn value<'a>(&self, config: &'a Config) -> &'a [u8] {
        let (Home::Text(default) | Home::Inert(default)) = self.home else { return b"" };
        config.texts.get(self.name()).map_or(default.as_bytes(), |value| value)
    }

    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    /// Sets a module's setting to a value that the module has checked by its own rules.
    pub fn store(&self, config: &mut Config, value: Bytes) {
        config.texts.insert(self.name(), value);
    }

    /// Whether the engine acts on it.
    pub fn takes_effect(&self) -> bool {
        !matches!(self.home, Home::Inert(_))
    }

    /// Whether CONFIG SET accepts it and nothing changes.
    pub fn is_inert(&self) -> bool {
        !self.takes_effect() && self.kind.why_fixed().is_none()
    }

    /// Whether its line in a redis.conf may have several values.
    pub fn takes_words(&self) -> bool {
        self.kind.takes_words()
    }
}

impl Config {
    fn settings(&self) -> impl Iterator<Item = &'static Setting> + use<> {
        self.module_settings.iter().copied().chain(SETTINGS)
    }

    pub fn find(&self, name: &[u8]) -> Option<&'static Setting> {
        self.settings()
            .find(|setting| setting.names.split(' ').any(|own| own.as_bytes().eq_ignore_ascii_case(name)))
    }

    /// proto-max-bulk-len, but never so much that one offset could ask for more memory than there is.
    #[inline]
    pub fn longest_string(&self) -> i64 {
        self.proto_max_bulk_len.min(8 << 30)
    }

    /// The value of a setting, as CONFIG GET shows it.
    pub fn get(&mut self, name: &str) -> Bytes {
        self.find(name.as_bytes()).map(|setting| self.read(setting)).unwrap_or_default()
    }

    /// Whether a setting that is "yes" or "no" is the first.
    pub fn is_on(&self, name: &str) -> bool {
        self.find(name.as_bytes()).is_some_and(|setting| setting.value(self) == b"yes")
    }

    /// Makes a setting show a fact that is decided elsewhere.
    pub fn show(&mut self, name: &str, value: &str) {
        if let Some(setting) = self.find(name.as_bytes()) {
            _ = self.set(setting, value.as_bytes());
        }
    }

    fn read(&mut self, setting: &Setting) -> Bytes {
        match setting.home {
            Home::Field(field) => Bytes::from_int(*field(self)),
            Home::Text(_) | Home::Inert(_) => setting.value(self).into(),
        }
    }

    /// The names and values that CONFIG GET gives for these patterns.
    pub fn matching(&mut self, patterns: Argv) -> Vec<(Bytes, Bytes)> {
        let names =
            self.settings().flat_map(|setting| setting.names.split(' ').map(move |name| (name, setting)));
        let found = names.filter_map(|(name, setting)| {
            let pattern = patterns.iter().find(|pattern| glob::matches_any_case(pattern, name.as_bytes()))?;
            // A name given in full comes back as it was typed. Redlet's own setting answers to no pattern.
            let shown = if glob::is_literal(pattern) { *pattern } else { name.as_bytes() };
            (glob::is_literal(pattern) || !["lua-memory-limit", "script-time-limit"].contains(&name))
                .then(|| (shown.into(), self.read(setting)))
        });
        found.collect()
    }

    fn set(&mut self, setting: &Setting, value: &[u8]) -> Result<(), String> {
        let shown = setting.kind.parse(value, &self.read(setting))?;
        if let Home::Field(field) = setting.home {
            *field(self) = number::parse_int(&shown).unwrap_or(i64::MAX);
        } else {
            self.apply(setting.name(), value, &shown);
            self.texts.insert(setting.name(), shown);
        }
        self.check_arrays(setting.name()).map_err(String::from)
    }

    /// For a line of a redis.conf, where `save` adds to the earlier ones and nothing is immutable.
    pub fn set_at_start(&mut self, setting: &Setting, value: &[u8]) -> Result<(), String> {
        if matches!(setting.kind, Kind::SavePoints) && !value.is_empty() {
            let points = [&self.read(setting), value].join(&b' ');
            return self.set(setting, points.trim_ascii());
        }
        self.set(setting, value)
    }

    fn apply(&mut self, name: &str, given: &[u8], shown: &[u8]) {
        match name {
            "notify-keyspace-events" => {
                self.notify_keyspace_events = Classes::parse(given).unwrap_or_default()
            }
            "maxmemory-policy" => self.maxmemory_policy = Policy::named(shown),
            "client-output-buffer-limit" => {
                let pubsub_hard_limit = shown.rsplit(|&byte| byte == b' ').nth(2);
                self.push_backlog_limit = pubsub_hard_limit.and_then(number::parse_int).unwrap_or_default();
            }
            _ => {}
        }
    }

    fn check_arrays(&self, changed: &str) -> Result<(), &'static str> {
        let Thresholds { array_slice_size: slice, array_sparse_kmin: min, array_sparse_kmax: max, .. } =
            self.thresholds;
        match changed {
            "array-slice-size" if slice.count_ones() != 1 => Err("array-slice-size must be a power of two"),
            "array-sparse-kmin" if max > 0 && min >= max => {
                Err("array-sparse-kmin must be less than array-sparse-kmax")
            }
            "array-sparse-kmax" if max > 0 && min >= max => {
                Err("array-sparse-kmax must be greater than array-sparse-kmin when non-zero")
            }
            _ => Ok(()),
        }
    }
}

impl State {
    /// Acts on what `set_at_start` has set.
    pub fn apply_start_up_settings(&mut self) {
        self.acl.require_password(&self.config.get("requirepass"));
        self.set_databases(self.config.databases as usize);
    }

    /// CONFIG SET: changes all of these settings, or none.
    pub fn configure(&mut self, pairs: &[[&[u8]; 2]]) -> Result<()> {
        let failed = |name: &[u8], cause: &str| {
            Error::quoting(
                "ERR CONFIG SET failed (possibly related to argument '",
                name,
                &format!("') - {cause}"),
            )
        };
        let mut settings = Vec::new();
        for (index, [name, _]) in pairs.iter().enumerate() {
            let unknown =
                || Error::quoting("ERR Unknown option or number of arguments for CONFIG SET - '", name, "'");
            let setting = self.config.find(name).ok_or_else(unknown)?;
            if let Some(why) = setting.kind.why_fixed() {
                return Err(failed(name, &format!("can't set {why} config")));
            }
            if pairs[..index].iter().any(|[earlier, _]| earlier.eq_ignore_ascii_case(name)) {
                return Err(failed(name, "duplicate parameter"));
            }
            settings.push(setting);
        }
        let mut config = self.config.clone();
        for (setting, [name, value]) in settings.into_iter().zip(pairs) {
            config.set(setting, value).map_err(|cause| failed(&name.to_ascii_lowercase(), &cause))?;
        }
        let password = config.get("requirepass");
        if password != self.config.get("requirepass") {
            self.acl.require_password(&password);
        }
        self.config = config;
        self.wake_sleepers();
        Ok(())
    }
}
