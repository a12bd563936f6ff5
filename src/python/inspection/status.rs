//! What the engine knows of a connection and of itself, which a client would have to keep track of.

use std::time::Instant;

use pyo3::prelude::*;

use crate::engine::ReplyMode;
use crate::python::engine::Engine;
use crate::python::link::Link;

#[pyclass(frozen, get_all, module = "redlet._native")]
pub struct ConnectionStatus {
    client_id: u64,
    db: usize,
    protocol: u8,
    in_transaction: bool,
    subscribed: bool,
    monitoring: bool,
    /// Whether CLIENT REPLY has silenced its next command.
    replies_off: bool,
    /// The seconds that its command may still wait, which may be infinite; None unless it is blocked.
    blocked_for: Option<f64>,
}

/// None if the connection has been closed.
#[pyfunction]
pub fn connection_status(py: Python, link: &Link) -> Option<ConnectionStatus> {
    let (engine, key) = link.client(py)?;
    let state = engine.lock();
    let client = Some(&state.clients[key]).filter(|client| client.hangup.is_none())?;
    let deadline = match &client.blocked {
        Some(blocked) => blocked.real_deadline,
        None => state.pause.as_ref().and_then(|pause| pause.really_until),
    };
    let seconds_until = |deadline: Instant| deadline.saturating_duration_since(Instant::now()).as_secs_f64();
    Some(ConnectionStatus {
        client_id: client.id,
        db: client.db,
        protocol: client.protocol as u8,
        in_transaction: client.transaction.is_some(),
        subscribed: client.subscriptions.any(),
        monitoring: state.monitors.contains(&key),
        replies_off: client.reply_mode != ReplyMode::On,
        blocked_for: client.is_blocked().then(|| deadline.map_or(f64::INFINITY, seconds_until)),
    })
}

/// Whether a client has sent SHUTDOWN.
#[pyfunction]
pub fn is_shut_down(engine: &Engine) -> bool {
    engine.core.lock().shut_down
}
