//! The state of one Redis: its databases, its clients and what ties them together.

pub mod acl;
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
mod lookup;
mod order;
pub mod pubsub;
pub mod recording;
mod script;
mod snapshot;
mod state;
pub mod stats;
pub mod tracking;
mod version;
mod watch;

use std::sync::Arc;

pub use blocking::Wait;
pub use client::{Client, ClientKey, Hangup, Peer, ReplyMode, Transaction};
pub use clock::{Clock, Stopwatch};
pub use context::{Caller, Context, Interrupted, Patient};
pub use event::{Classes, Event};
pub use keyspace::Keyspace;
pub use lookup::Ttl;
pub use order::Order;
use parking_lot::{Mutex, MutexGuard};
pub use script::{RunningScript, Stop};
pub use snapshot::Snapshot;
pub use state::{DATABASES, LogRecord, Pause, State};
pub use version::Version;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub version: Version,
    pub cluster_rules: bool,
    pub seed: Option<u64>,
}

/// One Redis, shared between threads. Commands reach it through a [`Context`].
pub struct Engine {
    state: Mutex<State>,
}

impl Engine {
    pub fn new(options: Options) -> Arc<Engine> {
        Arc::new(Engine { state: Mutex::new(State::new(options)) })
    }

    /// The state as it is this instant, which may be in the middle of a long script: enough to connect,
    /// disconnect or read an outbox, but not to touch data.
    ///
    /// Nothing that holds this lock waits for anything else, Python's interpreter lock included.
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}
