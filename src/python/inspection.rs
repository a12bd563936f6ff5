//! Accounts of keys and connections, for the notebook, the prompt and test reports.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use pyo3::prelude::*;

use super::controls::Snapshot;
use super::engine::Engine;
use super::exclusive::Section;
use super::link::Link;
use crate::engine::ReplyMode;
use crate::inspect::{self, Difference, Listing};

#[derive(Clone)]
#[pyclass(frozen, get_all, module = "redlet._native")]
pub struct KeySummary {
    db: usize,
    name: Vec<u8>,
    kind: &'static str,
    length: usize,
    time_to_live: Option<i64>,
    preview: String,
}

impl From<inspect::KeySummary> for KeySummary {
    fn from(
        inspect::KeySummary { db, name, kind, length, time_to_live, preview }: inspect::KeySummary,
    ) -> Self {
        KeySummary { db, name, kind, length, time_to_live, preview }
    }
}

#[pyclass(frozen, get_all, module = "redlet._native")]
pub struct Change {
    kind: &'static str,
    before: Option<KeySummary>,
    after: Option<KeySummary>,
}

impl From<Difference> for Change {
    fn from(Difference { kind, before, after }: Difference) -> Self {
        Change { kind, before: before.map(Into::into), after: after.map(Into::into) }
    }
}

fn converted<T, U: From<T>>((first, counts): Listing<T>) -> Listing<U> {
    (first.into_iter().map(U::from).collect(), counts)
}

#[pyfunction]
pub fn list_keys(
    py: Python,
    engine: &Engine,
    pattern: &[u8],
    db: Option<usize>,
    limit: usize,
) -> PyResult<Listing<KeySummary>> {
    engine.control(py, |cx| inspect::list_keys(cx, pattern, db, limit)).map(converted)
}

#[pyfunction]
pub fn list_changes(
    py: Python,
    engine: &Engine,
    snapshot: &Snapshot,
    pattern: &[u8],
    limit: usize,
) -> PyResult<Listing<Change>> {
    let (saved, postponed_by) = (&snapshot.core, snapshot.postponed_by.load(Relaxed));
    engine.control(py, |cx| inspect::list_differences(cx, saved, postponed_by, pattern, limit)).map(converted)
}

#[pyfunction]
pub fn readable_word(word: &[u8], width: usize) -> String {
    inspect::readable_word(word, width)
}

#[pyclass(frozen, get_all, module = "redlet._native")]
pub struct ConnectionStatus {
    client_id: u64,
    db: usize,
    protocol: u8,
    in_transaction: bool,
    watching: bool,
    subscribed: bool,
    monitoring: bool,
    /// Whether CLIENT REPLY has silenced its next command.
    replies_off: bool,
    /// The seconds that its command may still wait, which may be infinite; None unless it is blocked.
    blocked_for: Option<f64>,
}

#[pymethods]
impl ConnectionStatus {
    /// Whether things arrive unasked, and whether its command is blocked.
    pub fn waits(&self) -> (bool, bool) {
        (self.subscribed || self.monitoring, self.blocked_for.is_some())
    }
}

/// None if the connection has been closed.
#[pyfunction]
pub fn connection_status(py: Python, link: &Link) -> Option<ConnectionStatus> {
    let _section = Section::enter(py);
    let (engine, key) = link.client(py)?;
    let state = engine.lock();
    let client = Some(&state.clients[key]).filter(|client| client.hangup.is_none())?;
    let deadline = match &client.blocked {
        Some(blocked) => blocked.real_deadline,
        None => state.pause.real_deadline(),
    };
    let seconds_until = |deadline: Instant| deadline.saturating_duration_since(Instant::now()).as_secs_f64();
    Some(ConnectionStatus {
        client_id: client.id,
        db: client.db,
        protocol: client.protocol as u8,
        in_transaction: client.transaction.is_some(),
        watching: !client.watched.is_empty() || client.watch_tripped,
        subscribed: client.subscriptions.any(),
        monitoring: state.observers.is_monitor(key),
        replies_off: client.reply_mode != ReplyMode::On,
        blocked_for: client.is_blocked().then(|| deadline.map_or(f64::INFINITY, seconds_until)),
    })
}

/// Whether a client has sent SHUTDOWN.
#[pyfunction]
pub fn is_shut_down(engine: &Engine) -> bool {
    engine.core.lock().availability.is_shut_down()
}

/// Whether a client has sent SHUTDOWN NOSAVE.
#[pyfunction]
pub fn discards_data(engine: &Engine) -> bool {
    engine.core.lock().availability.discards_data()
}
