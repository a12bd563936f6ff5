//! The state of one Redis: its databases, its clients and what ties them together.

pub mod acl;
mod availability;
mod blocking;
mod changes;
mod client;
mod clock;
pub mod config;
mod context;
mod deadlines;
pub mod diagnostics;
mod event;
pub mod eviction;
mod expiry;
pub mod faults;
pub mod footprint;
mod keyspace;
pub mod layout;
mod log;
mod lookup;
pub mod membership;
mod modules;
mod observers;
mod order;
mod pause;
pub mod pubsub;
pub mod recording;
mod renames;
mod script;
pub mod scripting;
mod sleep;
mod snapshot;
mod state;
pub mod stats;
pub mod tracking;
mod transaction;
mod version;
mod watch;

use std::sync::Arc;

pub use blocking::Wait;
pub use changes::{Cause, Change, ChangeReader};
pub use client::{Called, Client, ClientKey, Clients, Hangup, Peer, ReplyMode};
pub use clock::{Clock, ClockSetting, Stopwatch};
pub use context::{Caller, Context, Interrupted, Patient};
pub use event::{Classes, Event};
pub use keyspace::Keyspace;
pub use log::LogRecord;
pub use lookup::Ttl;
pub use modules::{Handlers, ModuleState, StateKind};
pub use order::Order;
use parking_lot::{Mutex, MutexGuard};
pub use script::{RunningScript, Stop};
pub use snapshot::{Snapshot, can_copy};
pub use state::State;
pub use transaction::Transaction;
pub use version::Version;

use self::config::Setting;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub version: Version,
    pub cluster_rules: bool,
    pub seed: Option<u64>,
    /// Whether it has the modules, if that is not left to the version.
    pub modules: Option<bool>,
    /// Set as it joins a topology.
    pub mode: membership::Mode,
}

impl Options {
    #[inline]
    pub fn has_modules(&self) -> bool {
        self.modules.unwrap_or(self.version.has(Version::FIRST_WITH_MODULES))
    }

    /// The release whose modules it has, if it has any.
    pub fn version_of_modules(&self) -> Version {
        self.version.max(Version::FIRST_WITH_MODULES)
    }
}

/// One Redis, shared between threads. Commands reach it through a [`Context`].
pub struct Engine {
    state: Mutex<State>,
}

impl Engine {
    /// See `catalog::new_engine`, which also sees to the commands.
    pub(crate) fn new(options: Options, module_settings: &'static [&'static Setting]) -> Arc<Engine> {
        Arc::new(Engine { state: Mutex::new(State::new(options, module_settings)) })
    }

    /// The state as it is this instant, which may be in the middle of a long script: enough to connect,
    /// disconnect or read an outbox, but not to touch data.
    ///
    /// Nothing that holds this lock waits for anything else, Python's interpreter lock included.
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// For one who holds another engine, and so must not wait.
    pub fn try_lock(&self) -> Option<MutexGuard<'_, State>> {
        self.state.try_lock()
    }
}
