//! One in-process connection to an engine: RESP in and out for redis-py, or whole commands for a shortcut.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyConnectionRefusedError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::bell::Bell;
use super::engine::Engine;
use super::fork::Birthplace;
use super::host_time;
use super::interpreter::UnderGil;
use super::overrides::Unshadowed;
use super::turn::{NAP, Turn, run_pending};
use crate::dispatch::{self, session::run_buffered};
use crate::engine::{self, ClientKey, Context, Hangup, Peer};
use crate::protocol::request::{Limits, Requests};
use crate::protocol::{self, Error, Protocol, Reply};

/// The longest that a waiting thread goes without looking for Ctrl-C.
const SIGNAL_PERIOD: Duration = Duration::from_millis(50);
const MAX_NOTES: usize = 64;
const MAX_UNREAD: usize = 64 << 10;

#[pyclass(frozen, subclass, module = "redlet._native")]
pub struct Link {
    engine: Arc<engine::Engine>,
    bell: Arc<Bell>,
    script_timeout: Option<Duration>,
    /// Whether replies are decoded as UTF-8. `None` keeps shortcuts off this link.
    pub decode: Option<bool>,
    state: UnderGil<State>,
}

#[derive(Default)]
pub struct State {
    /// `None` once closed, or if the engine would not have it.
    client: Cell<Option<ClientKey>>,
    birthplace: Birthplace,
    /// Whether a turn is under way, which others can see only during a long script.
    running: Cell<bool>,
    /// Closed during a turn, which still needs the client.
    closing: Cell<bool>,
    /// Whether the wire holds anything, so that only redis-py may use the link.
    in_use: Cell<bool>,
    /// Whether a pipeline or a long script has taken it from its pool.
    pub lent: Cell<bool>,
    pub connection_vars: Unshadowed,
    /// Bytes sent while a turn had the wire.
    sent_meanwhile: RefCell<Vec<u8>>,
    wire: RefCell<Wire>,
}

impl State {
    /// A link that a forked child has inherited reads as closed.
    #[inline]
    fn client(&self) -> Option<ClientKey> {
        self.client.get().filter(|_| self.birthplace.is_here())
    }
}

#[derive(Default)]
struct Wire {
    requests: Requests,
    /// How many of the next requests a shortcut has already run.
    already_run: usize,
    output: Output,
    hangup: Option<Hangup>,
}

#[derive(Default)]
struct Output {
    bytes: VecDeque<u8>,
    /// Errors among the bytes that come with an explanation, for which RESP has no room.
    notes: VecDeque<Error>,
}

impl Output {
    fn write(&mut self, reply: &Reply, protocol: Protocol) {
        let inner = if let Reply::Array(items) = reply { &items[..] } else { std::slice::from_ref(reply) };
        for item in inner {
            if let Reply::Error(error) = item
                && error.note().is_some()
            {
                self.notes.drain(..self.notes.len().saturating_sub(MAX_NOTES));
                self.notes.push_back(error.clone());
            }
        }
        let mut bytes = Vec::from(std::mem::take(&mut self.bytes));
        protocol::encode(reply, protocol, &mut bytes);
        self.bytes = bytes.into();
    }
}

impl Wire {
    fn feed(&mut self, data: &[u8]) {
        const ANY_SIZE: Limits =
            Limits { argument: usize::MAX / 4, request: usize::MAX, authenticated: true };
        self.requests.feed(data);
        while self.already_run > 0 && matches!(self.requests.next(ANY_SIZE), Ok(Some(_))) {
            self.already_run -= 1;
        }
    }

    /// Runs the requests that can be run, and gathers the replies and pushes.
    fn pump(&mut self, cx: &mut Context, stopped: &AtomicBool) {
        // Pushes that nobody is reading stay in the outbox, which has a limit.
        if self.output.bytes.len() < MAX_UNREAD || self.requests.buffered() > 0 {
            run_buffered(cx, &mut self.requests, |reply, protocol| {
                self.output.write(&reply, protocol);
                !stopped.load(Relaxed)
            });
        }
        self.hangup = cx.client().hangup.filter(|_| !cx.client().has_mail());
    }

    fn is_empty(&self) -> bool {
        self.output.bytes.is_empty()
            && self.requests.buffered() == 0
            && self.already_run == 0
            && self.hangup.is_none()
    }
}

impl Link {
    #[inline]
    pub fn state(&self, py: Python) -> &State {
        self.state.get(py)
    }

    /// Its engine and its place there, unless it is closed.
    pub fn client(&self, py: Python) -> Option<(&engine::Engine, ClientKey)> {
        self.state(py).client.get().map(|client| (&*self.engine, client))
    }

    pub fn is_closed(&self, py: Python) -> bool {
        self.state(py).client().is_none()
    }

    /// Gives a shortcut a turn, unless something is unread or under way here or a script is in the way.
    #[inline]
    pub fn shortcut<T>(
        &self,
        py: Python,
        pretended: Option<i64>,
        before_others_run: &dyn Fn(),
        work: impl FnOnce(&mut Context, &AtomicBool) -> T + Send,
    ) -> PyResult<Option<T>> {
        if self.state(py).in_use.get() {
            return Ok(None);
        }
        let turn = self.turn(py, pretended, before_others_run, |cx, stopped| {
            let client = cx.client();
            (!client.has_mail() && !client.is_blocked() && client.hangup.is_none()).then(|| work(cx, stopped))
        });
        Ok(turn?.flatten())
    }

    /// Leaves `replies` for redis-py to read once it has sent the `commands` commands that gave them.
    pub fn hand_over(&self, py: Python, commands: usize, replies: &[Reply], protocol: Protocol) {
        let state = self.state(py);
        let wire = &mut *state.wire.borrow_mut();
        wire.already_run = commands;
        replies.iter().for_each(|reply| wire.output.write(reply, protocol));
        state.in_use.set(true);
    }

    /// A turn that ends in an exception closes the link, as redis-py would: its replies are incomplete.
    #[inline]
    fn turn<T>(
        &self,
        py: Python,
        pretended: Option<i64>,
        before_others_run: &dyn Fn(),
        work: impl FnOnce(&mut Context, &AtomicBool) -> T + Send,
    ) -> PyResult<Option<T>> {
        let state = self.state(py);
        let Some(client) = state.client().filter(|_| !state.running.get()) else { return Ok(None) };
        state.running.set(true);
        let turn =
            Turn { engine: &self.engine, client, timeout: self.script_timeout, pretended, before_others_run };
        let result = turn.take(py, work);
        state.running.set(false);
        if result.is_err() || state.closing.get() {
            self.close(py);
        }
        result
    }

    /// Brings the wire up to date, and returns how long that will hold unless the bell rings.
    fn refresh(&self, py: Python, tick: bool) -> PyResult<Duration> {
        let (state, pretended) = (self.state(py), host_time::pretended(py)?);
        if state.running.get() || self.is_closed(py) {
            return Ok(NAP);
        }
        let mut wire = state.wire.take();
        if !state.sent_meanwhile.borrow().is_empty() {
            wire.feed(&state.sent_meanwhile.take());
        }
        let pause = self.turn(py, pretended, &|| (), |cx, stopped| {
            if tick {
                dispatch::tick(cx);
            }
            wire.pump(cx, stopped);
            if tick { cx.time_to_next_tick() } else { Duration::ZERO }
        })?;
        if !self.is_closed(py) {
            state.in_use.set(!wire.is_empty() || !state.sent_meanwhile.borrow().is_empty());
            state.wire.replace(wire);
        }
        Ok(pause.unwrap_or(NAP))
    }
}

#[pymethods]
impl Link {
    #[new]
    fn new(engine: &Engine, script_timeout: Option<f64>, decode: Option<bool>) -> PyResult<Link> {
        engine.birthplace.require_here()?;
        let (engine, bell, mut state) = (engine.core.clone(), Arc::<Bell>::default(), State::default());
        let connected = engine.lock().connect(Peer { waker: bell.clone().into(), ..Peer::default() });
        match connected {
            Ok(client) => state.client.set(Some(client)),
            Err(None) => return Err(PyConnectionRefusedError::new_err((111, "Connection refused"))),
            Err(Some(refusal)) => state.wire.get_mut().output.write(&refusal.into(), Protocol::Resp2),
        }
        let script_timeout = script_timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let script_timeout = script_timeout.filter(|timeout| !timeout.is_zero());
        Ok(Link { engine, bell, script_timeout, decode, state: UnderGil::new(state) })
    }

    /// Runs the commands in `data`. Those that must wait their turn are run by `poll` and `wait`.
    fn feed(&self, py: Python, data: &[u8]) -> PyResult<()> {
        let state = self.state(py);
        state.in_use.set(true);
        if state.running.get() || !state.sent_meanwhile.borrow().is_empty() {
            state.sent_meanwhile.borrow_mut().extend_from_slice(data);
        } else {
            state.wire.borrow_mut().feed(data);
        }
        self.refresh(py, false).map(drop)
    }

    /// Whether a read would return at once, as far as is known without asking the engine.
    fn has_news(&self, py: Python) -> bool {
        let wire = self.state(py).wire.borrow();
        // A hand-over that was interrupted reads as the end, so that the pool replaces the connection.
        !wire.output.bytes.is_empty()
            || wire.already_run > 0
            || wire.hangup == Some(Hangup::Closed)
            || self.is_closed(py)
    }

    /// Whether commands have been handed over that redis-py has yet to send.
    pub fn awaits_resend(&self, py: Python) -> bool {
        self.state(py).wire.borrow().already_run > 0
    }

    /// Whether an injected fault has made the connection go quiet for good.
    fn is_silent(&self, py: Python) -> bool {
        self.state(py).wire.borrow().hangup == Some(Hangup::Silent)
    }

    /// Looks for news, and returns the seconds within which a waiter must do so again.
    fn poll(&self, py: Python) -> PyResult<f64> {
        Ok(self.refresh(py, true)?.as_secs_f64())
    }

    /// Waits for news, and returns whether there is any. A silent link gives up at once.
    fn wait(&self, py: Python, timeout: Option<f64>) -> PyResult<bool> {
        if self.has_news(py) {
            return Ok(true);
        }
        let timeout = timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).ok());
        let start = Instant::now();
        loop {
            let rings = self.bell.rings();
            let pause = self.refresh(py, true)?;
            let left = timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(start.elapsed()));
            if self.has_news(py) || self.is_silent(py) || left.is_zero() {
                return Ok(self.has_news(py));
            }
            py.detach(|| self.bell.sleep(rings, pause.min(left).min(SIGNAL_PERIOD)));
            run_pending(py)?;
        }
    }

    /// Up to `size` bytes of output; none if there is none.
    #[pyo3(signature = (size, peek = false))]
    fn take<'py>(&self, py: Python<'py>, size: usize, peek: bool) -> Bound<'py, PyBytes> {
        let state = self.state(py);
        let wire = &mut *state.wire.borrow_mut();
        let size = size.min(wire.output.bytes.len());
        let data = PyBytes::new(py, &wire.output.bytes.make_contiguous()[..size]);
        if !peek {
            wire.output.bytes.drain(..size);
        }
        if wire.is_empty() && !state.running.get() && state.sent_meanwhile.borrow().is_empty() {
            wire.output.bytes.shrink_to(1 << 16);
            state.in_use.set(false);
        }
        data
    }

    /// The explanation that came with the error of this text, if any.
    fn take_note(&self, py: Python, text: &str) -> Option<String> {
        let notes = &mut self.state(py).wire.borrow_mut().output.notes;
        let place = notes.iter().position(|error| protocol::text(error.text()) == text)?;
        notes.remove(place)?.note().map(String::from)
    }

    fn is_here(&self, py: Python) -> bool {
        self.state(py).birthplace.is_here()
    }

    fn accept_any_password(&self, py: Python) {
        if let Some(client) = self.state(py).client() {
            self.engine.lock().clients[client].peer.any_password = true;
        }
    }

    fn attach_bell(&self, socket_handle: u64) {
        self.bell.attach(socket_handle);
    }

    /// Lets the bell write to its socket again, now that the other end has been drained.
    fn rearm_bell(&self) {
        self.bell.rearm();
    }

    fn ring_bell(&self) {
        self.bell.ring();
    }

    #[getter]
    fn lent(&self, py: Python) -> bool {
        self.state(py).lent.get()
    }

    #[setter]
    fn set_lent(&self, py: Python, lent: bool) {
        self.state(py).lent.set(lent);
    }

    /// The address that CLIENT LIST shows for this link; empty once it is closed.
    #[getter]
    fn address(&self, py: Python) -> String {
        let client = self.state(py).client();
        client.map(|client| self.engine.lock().clients[client].addresses().0).unwrap_or_default()
    }

    pub fn close(&self, py: Python) {
        let state = self.state(py);
        state.closing.set(true);
        if !state.running.get()
            && state.birthplace.is_here()
            && let Some(client) = state.client.take()
        {
            self.engine.lock().disconnect(client);
            state.wire.take();
            self.bell.detach();
            self.bell.ring();
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if let Some(client) = self.state.get_mut().client() {
            self.engine.lock().disconnect(client);
        }
    }
}
