//! One in-process connection to an engine: RESP in and out on the wire, or whole commands on the fast path.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyConnectionRefusedError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use pyo3::{PyTraverseError, PyVisit};

use super::call::{EngineCall, NAP, Runaway, catching};
use super::engine::Engine;
use super::exclusive::{Exclusive, Section};
use super::fast::Standing;
use super::fork::Process;
use super::host::Host;
use super::interpreter::{call, intern};
use super::threads;
use super::waker::{Descriptor, Waker};
use super::wire::Wire;
use crate::dispatch;
use crate::engine::{self, ClientKey, Context, Hangup, Peer};
use crate::protocol::{self, Argv, Protocol, Reply};

#[pyclass(frozen, module = "redlet._native")]
pub struct Link {
    engine: Arc<engine::Engine>,
    host: Py<Host>,
    waker: Arc<Waker>,
    state: Exclusive<State>,
    pub standing: Exclusive<Standing>,
    /// The race finder's socket around this link, which decides when a command runs.
    gate: Exclusive<RefCell<Option<Py<PyAny>>>>,
}

#[derive(Default)]
struct State {
    /// `None` once closed, or if the engine would not have it.
    client: Cell<Option<ClientKey>>,
    owner: Process,
    timeout: Cell<Duration>,
    runaway: Cell<Option<Runaway>>,
    /// Whether a call is under way, which others can see only during a long script.
    running: Cell<bool>,
    /// Closed during a call, which still needs the client.
    closing: Cell<bool>,
    has_gate: Cell<bool>,
    /// Whether the wire holds anything, so that only redis-py may use the link.
    in_use: Cell<bool>,
    /// Bytes sent while a call had the wire.
    sent_meanwhile: RefCell<Vec<u8>>,
    wire: RefCell<Wire>,
}

impl State {
    /// A link that a forked child has inherited reads as closed.
    #[inline]
    fn client(&self) -> Option<ClientKey> {
        self.client.get().filter(|_| self.owner.is_current())
    }
}

/// Ends a call and closes its link.
struct Closer<'a>(&'a Link, Python<'a>);

impl Drop for Closer<'_> {
    #[cold]
    fn drop(&mut self) {
        let Closer(link, py) = *self;
        link.state.get(py).running.set(false);
        link.close(py);
    }
}

/// In whole milliseconds, as a socket waits.
fn duration(seconds: Option<f64>) -> Duration {
    seconds.map_or(Duration::MAX, |seconds| Duration::from_millis((seconds * 1e3).ceil() as u64))
}

impl Link {
    /// Its engine and its place there, unless it is closed.
    pub fn client(&self, py: Python) -> Option<(&engine::Engine, ClientKey)> {
        self.state.get(py).client().map(|client| (&*self.engine, client))
    }

    #[inline]
    pub fn timeout(&self, py: Python) -> Duration {
        self.state.get(py).timeout.get()
    }

    /// Calls the engine past the wire, unless something is unread or under way here or a script is in the way.
    #[inline(always)]
    pub fn call_directly(
        &self,
        py: Python,
        pretended: Option<i64>,
        before_others_run: &dyn Fn(),
        work: impl FnOnce(&mut Context, &AtomicBool) + Send,
    ) -> PyResult<()> {
        if !self.state.get(py).in_use.get() {
            self.call(
                py,
                pretended,
                before_others_run,
                #[inline(always)]
                |cx, stopped| {
                    let client = cx.client();
                    if !client.has_mail() && !client.is_blocked() && client.hangup.is_none() {
                        work(cx, stopped);
                    }
                },
            )?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn has_gate(&self, py: Python) -> bool {
        self.state.get(py).has_gate.get()
    }

    /// How many bytes of output wait to be read.
    pub fn unread(&self, py: Python) -> usize {
        self.state.get(py).wire.borrow().output.bytes.len()
    }

    pub fn set_gate(&self, py: Python, gate: Py<PyAny>) {
        self.gate.get(py).replace(Some(gate));
        self.state.get(py).has_gate.set(true);
    }

    /// Sends as redis-py would, and takes the replies if each command has had one and nothing else has come.
    pub fn send_through_gate(
        &self,
        py: Python,
        commands: &[Argv],
    ) -> PyResult<Option<(Vec<Reply>, Protocol)>> {
        let (state, mut resp) = (self.state.get(py), Vec::with_capacity(256));
        commands.iter().for_each(|argv| protocol::encode_command(argv, &mut resp));
        let Some(gate) = self.gate(py) else { return Ok(None) };
        state.wire.borrow_mut().kept = Some(Default::default());
        // redis-py, too, drops a connection on which sending was interrupted.
        call(&gate.bind(py).getattr(intern!(py, "sendall"))?, [&PyBytes::new(py, &resp)])
            .inspect_err(|_| self.close(py))?;
        let wire = &mut *state.wire.borrow_mut();
        let is_plain =
            wire.hangup.is_none() && wire.output.arrival.is_none() && state.runaway.get().is_none();
        let kept = wire.kept.take().filter(|(replies, _)| is_plain && replies.len() == commands.len());
        if kept.is_some() {
            wire.output = Default::default();
            state.in_use.set(!wire.is_empty());
        }
        Ok(kept)
    }

    /// Leaves `replies` for redis-py to read once it has sent the `commands` commands that gave them.
    /// The slowest of them took `longest`.
    pub fn hand_over(
        &self,
        py: Python,
        commands: usize,
        replies: &[Reply],
        protocol: Protocol,
        longest: Duration,
    ) {
        let state = self.state.get(py);
        let wire = &mut *state.wire.borrow_mut();
        wire.already_run = commands;
        replies.iter().for_each(|reply| wire.output.write(reply, protocol));
        wire.longest = longest;
        state.in_use.set(true);
    }

    /// A call that ends in an exception closes the link, as redis-py would: its replies are incomplete.
    #[inline(always)]
    fn call<T>(
        &self,
        py: Python,
        pretended: Option<i64>,
        before_others_run: &dyn Fn(),
        work: impl FnOnce(&mut Context, &AtomicBool) -> T + Send,
    ) -> PyResult<Option<T>> {
        let state = self.state.get(py);
        let Some(client) = state.client().filter(|_| !state.running.get()) else { return Ok(None) };
        let (engine, host, timeout, runaway) =
            (&*self.engine, self.host.get(), &state.timeout, &state.runaway);
        state.running.set(true);
        let closer = Closer(self, py);
        let result = EngineCall { engine, host, client, timeout, runaway, pretended, before_others_run }
            .make(py, work)?;
        if !state.closing.get() {
            std::mem::forget(closer);
            state.running.set(false);
        }
        Ok(result)
    }

    /// Brings the wire up to date. Returns what `then` does, or `None` if the engine cannot be called now.
    fn refresh<T>(
        &self,
        py: Python,
        first: impl FnOnce(&mut Context) + Send,
        then: impl FnOnce(&mut Context) -> T + Send,
    ) -> PyResult<Option<T>> {
        let (state, pretended) = (self.state.get(py), self.host.get().pretended_time(py)?);
        if state.running.get() || self.is_closed(py) {
            return Ok(None);
        }
        self.waker.reader.store(threads::current(), Relaxed);
        let (mut wire, timeout) = (state.wire.take(), state.timeout.get());
        if !state.sent_meanwhile.borrow().is_empty() {
            wire.feed(&state.sent_meanwhile.take());
        }
        let result = catching(|| {
            self.call(py, pretended, &|| (), |cx, stopped| {
                first(cx);
                wire.pump(cx, timeout, stopped);
                then(cx)
            })
        })?;
        if !self.is_closed(py) {
            state.in_use.set(!wire.is_empty() || !state.sent_meanwhile.borrow().is_empty());
            state.wire.replace(wire);
        }
        Ok(result)
    }
}

#[pymethods]
impl Link {
    #[new]
    #[pyo3(signature = (engine, timeout = None))]
    pub fn new(py: Python, engine: &Engine, timeout: Option<f64>) -> PyResult<Link> {
        let _section = Section::enter(py);
        let (waker, mut state) = (Arc::<Waker>::default(), State::default());
        waker.reader.store(threads::current(), Relaxed);
        state.timeout.set(duration(timeout));
        let connected = engine.lock()?.connect(Peer { waker: waker.clone().into(), ..Peer::default() });
        match connected {
            Ok(client) => state.client.set(Some(client)),
            Err(None) => {
                let number = py.import("errno")?.getattr("ECONNREFUSED")?.unbind();
                return Err(PyConnectionRefusedError::new_err((number, "Connection refused")));
            }
            Err(Some(refusal)) => state.wire.get_mut().output.write(&refusal.into(), Protocol::Resp2),
        }
        threads::note_connection(py);
        let (engine, host) = (engine.core.clone(), engine.host.clone_ref(py));
        let (standing, gate) = Default::default();
        Ok(Link { engine, host, waker, state: Exclusive::new(state), standing, gate })
    }

    #[getter]
    fn gate(&self, py: Python) -> Option<Py<PyAny>> {
        let _section = Section::enter(py);
        self.gate.get(py).borrow().as_ref().map(|gate| gate.clone_ref(py))
    }

    /// The gate refers to the link, so without this the two would keep their engine until a collection.
    fn drop_gate(&self, py: Python) {
        let _section = Section::enter(py);
        self.gate.get(py).take();
    }

    /// Whether the next commands to be fed have been run already.
    #[getter]
    fn is_handed_over(&self, py: Python) -> bool {
        let _section = Section::enter(py);
        self.state.get(py).wire.borrow().already_run > 0
    }

    /// How long its owner waits for a reply.
    fn set_timeout(&self, py: Python, seconds: Option<f64>) {
        let _section = Section::enter(py);
        self.state.get(py).timeout.set(duration(seconds));
    }

    /// Runs the commands in `data`. Those that must wait their turn are run by `poll`.
    pub fn feed(&self, py: Python, data: &[u8]) -> PyResult<()> {
        let _section = Section::enter(py);
        let state = self.state.get(py);
        state.in_use.set(true);
        if state.running.get() || !state.sent_meanwhile.borrow().is_empty() {
            state.sent_meanwhile.borrow_mut().extend_from_slice(data);
        } else {
            state.wire.borrow_mut().feed(data);
        }
        self.refresh(py, |_| (), |_| ()).map(drop)
    }

    /// Lets other threads run, if any seems to be waiting.
    fn let_threads_run(&self, py: Python) {
        let _section = Section::enter(py);
        if threads::others_may_wait(py, self.host.get()) {
            threads::pause(py);
        }
    }

    /// Looks for news. Returns the seconds within which to look again, or None if the descriptor will tell.
    fn poll(&self, py: Python) -> PyResult<Option<f64>> {
        let _section = Section::enter(py);
        let pause = self.refresh(py, dispatch::tick, |cx| cx.time_to_sleep())?.unwrap_or(Some(NAP));
        Ok(pause.as_ref().map(Duration::as_secs_f64))
    }

    /// Looks for news, for one who will look again within the seconds returned whatever the descriptor does.
    fn tick(&self, py: Python) -> PyResult<f64> {
        let _section = Section::enter(py);
        Ok(self.refresh(py, dispatch::tick, |cx| cx.time_to_next_tick())?.unwrap_or(NAP).as_secs_f64())
    }

    /// Becomes readable when there may be news.
    fn descriptor(&self, py: Python) -> PyResult<Option<Py<Descriptor>>> {
        (!self.is_closed(py)).then(|| self.waker.descriptor(py)).transpose()
    }

    /// Whether a read would return at once, as far as is known without asking the engine.
    fn has_news(&self, py: Python) -> bool {
        let _section = Section::enter(py);
        let wire = self.state.get(py).wire.borrow();
        // A hand-over that was interrupted reads as the end, so that the pool replaces the connection.
        !wire.output.bytes.is_empty()
            || wire.already_run > 0
            || wire.hangup == Some(Hangup::Closed)
            || self.is_closed(py)
    }

    /// Whether a read would run out of time, so that there is no need to wait and see.
    fn times_out(&self, py: Python, timeout: Option<f64>) -> bool {
        let _section = Section::enter(py);
        let state = self.state.get(py);
        let wire = state.wire.borrow();
        let is_late =
            |arrival: Instant| arrival.saturating_duration_since(Instant::now()) > duration(timeout);
        wire.output.arrival.is_some_and(is_late)
            || state.runaway.get().is_some()
            || (wire.hangup == Some(Hangup::Silent) && wire.output.bytes.is_empty())
    }

    /// Why one of its scripts was ended, if one was.
    #[getter]
    fn runaway(&self, py: Python) -> Option<&'static str> {
        let _section = Section::enter(py);
        self.state.get(py).runaway.get().map(Runaway::describe)
    }

    /// Up to `size` bytes of output; none if there is none.
    #[pyo3(signature = (size, peek = false))]
    pub fn take<'py>(&self, py: Python<'py>, size: usize, peek: bool) -> Bound<'py, PyBytes> {
        let _section = Section::enter(py);
        let state = self.state.get(py);
        let wire = &mut *state.wire.borrow_mut();
        let size = size.min(wire.output.bytes.len());
        let data = PyBytes::new(py, &wire.output.bytes.make_contiguous()[..size]);
        if !peek {
            wire.output.bytes.drain(..size);
            wire.output.arrival = None;
        }
        if wire.is_empty() && !state.running.get() && state.sent_meanwhile.borrow().is_empty() {
            wire.output.bytes.shrink_to(1 << 16);
            state.in_use.set(false);
        }
        data
    }

    /// Looks for news if none is known, and takes it: up to `size` bytes, or none at the end.
    fn pull<'py>(&self, py: Python<'py>, size: usize) -> PyResult<Option<Bound<'py, PyBytes>>> {
        let _section = Section::enter(py);
        if !self.has_news(py) {
            self.refresh(py, dispatch::tick, |_| ())?;
        }
        Ok(self.has_news(py).then(|| self.take(py, size, false)))
    }

    /// The explanation that came with the error of this text, if any.
    fn take_note(&self, py: Python, text: &str) -> Option<String> {
        let _section = Section::enter(py);
        let notes = &mut self.state.get(py).wire.borrow_mut().output.notes;
        let place = notes.iter().position(|error| protocol::text(error.text()) == text)?;
        notes.remove(place)?.note().map(String::from)
    }

    fn accept_any_password(&self, py: Python) {
        let _section = Section::enter(py);
        if let Some((engine, client)) = self.client(py) {
            engine.lock().clients[client].peer.any_password = true;
        }
    }

    /// The address that CLIENT LIST shows for this link; empty once it is closed.
    #[getter]
    fn address(&self, py: Python) -> String {
        let _section = Section::enter(py);
        self.client(py)
            .map(|(engine, client)| engine.lock().clients[client].addresses().0)
            .unwrap_or_default()
    }

    #[getter]
    #[inline]
    pub fn is_closed(&self, py: Python) -> bool {
        let _section = Section::enter(py);
        self.state.get(py).client().is_none()
    }

    pub fn close(&self, py: Python) {
        let _section = Section::enter(py);
        let state = self.state.get(py);
        state.closing.set(true);
        if let Some(client) = state.client().filter(|_| !state.running.get()) {
            state.client.set(None);
            self.engine.lock().leave(client, state.wire.take().requests);
            self.waker.close();
            self.standing.get(py).forget_verdict();
        }
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        if let Ok(gate) = self.gate.during_collection(&visit).try_borrow() {
            visit.call(gate.as_ref())?;
        }
        self.standing.during_collection(&visit).traverse(&visit)
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        if let Some(client) = state.client() {
            self.engine.lock().leave(client, state.wire.take().requests);
        }
    }
}
