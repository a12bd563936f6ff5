//! The server's thread: it waits for sockets and gives each its turn at the engine.

use std::collections::VecDeque;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Wake;
use std::time::Duration;

use mio::{Events, Interest, Poll, Token};
use parking_lot::Mutex;
use slab::Slab;

use super::Host;
use super::connection::Connection;
use super::sockets::{Listen, Listener, Socket};
use super::waiting::Waiting;
use crate::dispatch;
use crate::engine::{Caller, ClientKey, Context, Engine, Interrupted, Peer, State};
use crate::protocol::{Protocol, encode};

const LISTENERS: Token = Token(usize::MAX - 1);
const ROUSED: Token = Token(usize::MAX - 2);

/// How other threads reach the loop.
pub struct Signals {
    pub stop: AtomicBool,
    /// Stop once there is no connection.
    pub wind_down: AtomicBool,
    /// Sockets that came by no listener.
    pub adopted: Mutex<Vec<(Box<dyn Socket>, Peer)>>,
    /// The connections that the engine has something for.
    woken: Mutex<Vec<usize>>,
    asleep: AtomicBool,
    waker: mio::Waker,
}

impl Signals {
    pub fn rouse(&self) {
        _ = self.waker.wake();
    }
}

struct ConnectionWaker(Arc<Signals>, usize);

impl Wake for ConnectionWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.woken.lock().push(self.1);
        if self.0.asleep.swap(false, Ordering::SeqCst) {
            self.0.rouse();
        }
    }
}

#[derive(Default)]
struct Slot {
    /// Taken out during its turn, because a long script lets the loop run again inside that turn.
    connection: Option<Connection>,
    queued: bool,
    closing: bool,
}

pub struct EventLoop {
    engine: Arc<Engine>,
    host: Box<dyn Host>,
    poll: Poll,
    events: Events,
    waiting: Waiting,
    listeners: Vec<Listener>,
    slots: Slab<Slot>,
    queue: VecDeque<usize>,
    signals: Arc<Signals>,
    buffer: Vec<u8>,
    pretended_time: Option<i64>,
}

impl EventLoop {
    pub fn new(engine: Arc<Engine>, host: Box<dyn Host>, addresses: &[Listen]) -> io::Result<EventLoop> {
        let poll = Poll::new()?;
        let mut listeners = addresses.iter().map(Listener::bind).collect::<io::Result<Vec<_>>>()?;
        for listener in &mut listeners {
            poll.registry().register(listener.source(), LISTENERS, Interest::READABLE)?;
        }
        let waker = mio::Waker::new(poll.registry(), ROUSED)?;
        let signals = Arc::new(Signals {
            stop: false.into(),
            wind_down: false.into(),
            adopted: Mutex::default(),
            woken: Mutex::default(),
            asleep: false.into(),
            waker,
        });
        let (events, buffer) = (Events::with_capacity(256), vec![0; 64 << 10]);
        let (waiting, slots, queue, pretended_time) = Default::default();
        Ok(EventLoop {
            engine,
            host,
            poll,
            events,
            waiting,
            listeners,
            slots,
            queue,
            signals,
            buffer,
            pretended_time,
        })
    }

    pub fn addresses(&self) -> Vec<Listen> {
        self.listeners.iter().map(Listener::address).collect()
    }

    pub fn signals(&self) -> Arc<Signals> {
        self.signals.clone()
    }

    pub fn run(&mut self) {
        while self.check_stop().is_ok() && !self.has_wound_down() {
            let timeout = self.with_engine(State::OWN_CLIENT, |cx| {
                dispatch::tick(cx);
                cx.time_to_next_tick()
            });
            self.turn(timeout.unwrap_or_default());
        }
        for slot in std::mem::take(&mut self.slots).drain() {
            slot.connection.into_iter().for_each(|connection| self.close(connection));
        }
    }

    fn has_wound_down(&self) -> bool {
        self.signals.wind_down.load(Ordering::Acquire)
            && self.slots.is_empty()
            && self.signals.adopted.lock().is_empty()
    }

    fn check_stop(&self) -> Result<(), Interrupted> {
        if self.signals.stop.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
    }

    /// `None` if the server is stopping or `work` panicked, which costs only one connection.
    fn with_engine<T>(&mut self, client: ClientKey, work: impl FnOnce(&mut Context) -> T) -> Option<T> {
        let (engine, pretended_time) = (self.engine.clone(), self.pretended_time);
        let mut cx = Context::enter(&engine, client, self).ok()?;
        cx.state.clock.follow(pretended_time);
        let result = catch_unwind(AssertUnwindSafe(|| work(&mut cx))).ok();
        let log = cx.state.log.take();
        drop(cx);
        log.into_iter().for_each(|record| self.host.log(record));
        result
    }

    fn turn(&mut self, timeout: Duration) {
        self.signals.asleep.store(true, Ordering::SeqCst);
        let idle = self.queue.is_empty() && self.signals.woken.lock().is_empty();
        self.waiting.wait(&mut self.poll, &mut self.events, if idle { timeout } else { Duration::ZERO });
        self.signals.asleep.store(false, Ordering::SeqCst);
        self.pretended_time = self.host.pretended_time();
        let woken = std::mem::take(&mut *self.signals.woken.lock());
        let events = self.events.iter().map(|event| (event.token().0, event.is_read_closed()));
        for (index, closing) in events.chain(woken.into_iter().map(|index| (index, false))) {
            let Some(slot) = self.slots.get_mut(index) else { continue };
            slot.closing |= closing;
            if !std::mem::replace(&mut slot.queued, true) && slot.connection.is_some() {
                self.queue.push_back(index);
            }
        }
        // A quiet turn tries too: a connection may have been left waiting for a free descriptor.
        if (idle && self.events.is_empty()) || self.events.iter().any(|event| event.token() == LISTENERS) {
            while let Some((socket, addresses)) =
                self.listeners.iter().find_map(|listener| listener.accept().ok())
            {
                self.admit(socket, Peer { addresses: Some(addresses), ..Peer::default() });
            }
        }
        let adopted = std::mem::take(&mut *self.signals.adopted.lock());
        adopted.into_iter().for_each(|(socket, peer)| self.admit(socket, peer));
        for _ in 0..self.queue.len() {
            let Some(index) = self.queue.pop_front() else { break };
            self.serve(index);
        }
    }

    fn admit(&mut self, mut socket: Box<dyn Socket>, peer: Peer) {
        let index = self.slots.vacant_key();
        if self
            .poll
            .registry()
            .register(&mut *socket, Token(index), Interest::READABLE | Interest::WRITABLE)
            .is_err()
        {
            return;
        }
        let waker = Arc::new(ConnectionWaker(self.signals(), index)).into();
        let connected = self.engine.lock().connect(Peer { waker, ..peer });
        match connected {
            Ok(client) => {
                self.slots
                    .insert(Slot { connection: Some(Connection::new(socket, client)), ..Slot::default() });
            }
            Err(reason) => {
                let mut farewell = Vec::new();
                reason.into_iter().for_each(|error| encode(&error.into(), Protocol::Resp2, &mut farewell));
                _ = socket.write(&farewell);
            }
        }
    }

    fn serve(&mut self, index: usize) {
        let slot = &mut self.slots[index];
        slot.queued = false;
        let Some(mut connection) = slot.connection.take() else { return };
        // Checked after the read, so that nothing runs that was sent after `stop`, which does not wait.
        let healthy = connection.read(&mut self.buffer, slot.closing).is_ok()
            && self.check_stop().is_ok()
            && self.with_engine(connection.client, |cx| connection.run_commands(cx)).is_some()
            && connection.write().is_ok();
        if !healthy || connection.is_over() {
            self.slots.remove(index);
            return self.close(connection);
        }
        let slot = &mut self.slots[index];
        slot.queued |= connection.needs_another_turn;
        slot.connection = Some(connection);
        if slot.queued {
            self.queue.push_back(index);
        }
    }

    fn close(&mut self, mut connection: Connection) {
        let requests = self.check_stop().map(|()| connection.take_requests(&mut self.buffer));
        self.engine.lock().leave(connection.client, requests.unwrap_or_default());
        _ = self.poll.registry().deregister(&mut *connection.socket);
        connection.socket.shut_down();
    }
}

impl Caller for EventLoop {
    fn wait_for_script(&mut self, nap: &(dyn Fn() + Sync)) -> Result<(), Interrupted> {
        nap();
        self.check_stop()
    }

    fn during_script(&mut self, _elapsed: Duration, busy: bool) -> Result<(), Interrupted> {
        if busy {
            self.turn(Duration::ZERO);
        }
        self.check_stop()
    }
}
