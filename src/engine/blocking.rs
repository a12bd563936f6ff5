//! Commands that wait for a key. A blocked command is kept, and run again when one of its keys changes.

use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use super::{ClientKey, Context, State};
use crate::protocol::{Argv, Bytes, OwnedArgv, Reply};
use crate::types::{Kind, Table, Value};

/// What a command waits for.
#[derive(Clone)]
pub struct Wait {
    keys: Vec<Bytes>,
    wants: fn(&Value) -> bool,
    deadline: Option<i64>,
    pub command: OwnedArgv,
    pub on_timeout: Reply,
    /// Run the command again also when a key is deleted or changes type, so that it can fail.
    pub wakes_when_gone: bool,
    /// Run the command again at this time, in milliseconds since the epoch, even if no key changes.
    pub retry_at: Option<i64>,
    /// It ends once this many replicas have caught up. Their count is, or ends, `on_timeout`.
    pub replicas: Option<usize>,
}

impl Wait {
    /// Until one of `keys` is changed and holds a `T`, when `command` is run again; or until `deadline`,
    /// in milliseconds since the epoch.
    pub fn on<T: Kind>(keys: Argv, deadline: Option<i64>, command: Argv) -> Wait {
        Wait {
            keys: keys.iter().map(|&key| key.into()).collect(),
            wants: |value| T::of(value).is_some(),
            deadline,
            command: OwnedArgv::new(command),
            on_timeout: Reply::NilArray,
            wakes_when_gone: false,
            retry_at: None,
            replicas: None,
        }
    }

    pub(super) fn next_deadline(&self) -> Option<i64> {
        self.deadline.map(|deadline| deadline / 1000).into_iter().chain(self.retry_at).min()
    }
}

pub struct Blocked {
    pub wait: Wait,
    /// A timeout also passes in real time, or a frozen clock would hang the test that froze it.
    pub real_deadline: Option<Instant>,
}

#[derive(Default)]
pub struct Blocking {
    by_deadline: BTreeSet<(i64, ClientKey)>,
    by_real_deadline: BTreeSet<(Instant, ClientKey)>,
    by_retry_time: BTreeSet<(i64, ClientKey)>,
    /// Changed keys that someone waits for, in the order they changed.
    ready: VecDeque<(usize, Bytes)>,
    waking_when_gone: usize,
    /// The deadlines of the command being run again, which it keeps if it blocks again.
    resumed: Option<(Option<i64>, Option<Instant>)>,
}

/// The clients that wait for one key, longest first.
#[derive(Default)]
pub struct Waiters {
    clients: VecDeque<ClientKey>,
    ready: bool,
}

impl Blocking {
    pub fn next_deadline(&self) -> Option<i64> {
        let timeout = self.by_deadline.first().map(|first| first.0 / 1000);
        timeout.into_iter().chain(self.by_retry_time.first().map(|first| first.0)).min()
    }

    pub(super) fn minds_deletions(&self) -> bool {
        self.waking_when_gone > 0
    }

    pub fn with_timeout(&self) -> usize {
        self.by_deadline.len()
    }

    #[inline]
    pub fn has_ready_keys(&self) -> bool {
        !self.ready.is_empty()
    }
}

impl State {
    /// Ends a client's wait without answering it.
    pub fn unblock(&mut self, client: ClientKey) -> Option<Box<Blocked>> {
        let blocked = self.clients[client].blocked.take()?;
        let waiters: &mut Table<Waiters> = &mut self.dbs[self.clients[client].db].waiters;
        for key in &blocked.wait.keys {
            let Some(slot) = waiters.slot(key) else { continue };
            let queue = &mut waiters.value_mut(slot).clients;
            queue.iter().position(|waiter| *waiter == client).and_then(|place| queue.remove(place));
            if queue.is_empty() {
                waiters.remove_slot(slot);
            }
        }
        blocked.wait.deadline.map(|deadline| self.blocking.by_deadline.remove(&(deadline, client)));
        blocked.real_deadline.map(|deadline| self.blocking.by_real_deadline.remove(&(deadline, client)));
        blocked.wait.retry_at.map(|time| self.blocking.by_retry_time.remove(&(time, client)));
        self.blocking.waking_when_gone -= usize::from(blocked.wait.wakes_when_gone);
        Some(blocked)
    }

    /// How many keys have a waiter.
    pub fn keys_awaited(&self) -> usize {
        self.dbs.iter().map(|db| db.waiters.len()).sum()
    }

    /// How many keys have a waiter that must hear if they are deleted.
    pub fn keys_awaited_to_go(&self) -> usize {
        let minds = |client: &ClientKey| {
            self.clients[*client].blocked.as_ref().is_some_and(|on| on.wait.wakes_when_gone)
        };
        let waiters = self.dbs.iter().flat_map(|db| db.waiters.entries());
        waiters.filter(|(_, waiters)| waiters.clients.iter().any(minds)).count()
    }

    /// Ends a wait with the reply that it keeps for a timeout.
    pub fn time_out(&mut self, client: ClientKey) {
        if let Some(blocked) = self.unblock(client) {
            self.answer(client, blocked.wait.on_timeout);
        }
    }
}

impl Context<'_> {
    /// Inside a transaction or a script, blocking commands answer at once.
    pub fn may_block(&self) -> bool {
        !self.in_transaction && !self.in_script
    }

    /// Blocks the client, or gives the timeout's reply if it may not block. Return this from the handler.
    pub fn block(&mut self, mut wait: Wait) -> Reply {
        if !self.may_block() {
            return wait.on_timeout;
        }
        let (client, db, now) = (self.client, self.db, self.now_micros());
        // Kept to the microsecond, so that a timeout neither ends early nor outlasts an equal advance.
        wait.deadline =
            wait.deadline.map(|deadline| deadline.saturating_mul(1000).saturating_add(now % 1000));
        // The race finder decides when time passes, so that a slow machine changes nothing.
        let traced = self.state.observers.footprint().is_some();
        let in_real_time = |deadline: i64| {
            let left = Duration::from_micros(deadline.saturating_sub(now).max(0) as u64);
            Instant::now().checked_add(left).filter(|_| !traced)
        };
        let state = &mut *self.state;
        let real_deadline;
        (wait.deadline, real_deadline) =
            state.blocking.resumed.unwrap_or_else(|| (wait.deadline, wait.deadline.and_then(in_real_time)));
        for key in &wait.keys {
            let (slot, _) = state.dbs[db].waiters.slot_or_insert(key, Waiters::default);
            let queue = &mut state.dbs[db].waiters.value_mut(slot).clients;
            if queue.back() != Some(&client) {
                queue.push_back(client);
            }
        }
        state.blocking.by_deadline.extend(wait.deadline.map(|deadline| (deadline, client)));
        state.blocking.by_real_deadline.extend(real_deadline.map(|deadline| (deadline, client)));
        state.blocking.by_retry_time.extend(wait.retry_at.map(|time| (time, client)));
        state.blocking.waking_when_gone += usize::from(wait.wakes_when_gone);
        state.clients[client].blocked = Some(Box::new(Blocked { wait, real_deadline }));
        Reply::NONE
    }

    /// Has the clients that wait for `key` try again once this command is over. `changed` does this.
    #[inline]
    pub fn wake(&mut self, key: &[u8]) {
        let state = &mut *self.state;
        let waiters = &mut state.dbs[self.db].waiters;
        if !waiters.is_empty()
            && let Some(waiters) = waiters.get_mut(key)
            && !std::mem::replace(&mut waiters.ready, true)
        {
            state.blocking.ready.push_back((self.db, key.into()));
        }
    }

    fn time_out_overdue(&mut self) {
        while let Some(&(deadline, client)) = self.state.blocking.by_deadline.first() {
            if deadline > self.now_micros() {
                break;
            }
            self.state.time_out(client);
        }
        while let Some(&(deadline, client)) = self.state.blocking.by_real_deadline.first() {
            if deadline > Instant::now() {
                break;
            }
            self.state.time_out(client);
        }
    }

    /// Serves the clients whose keys have changed, by key in order of change and then longest waiting first.
    pub fn serve_blocked(&mut self, mut run: impl FnMut(&mut Self, Argv) -> Reply) {
        while let Some(&(time, client)) = self.state.blocking.by_retry_time.first() {
            if time > self.now() {
                break;
            }
            self.state.blocking.by_retry_time.pop_first();
            let key =
                self.state.clients[client].blocked.as_ref().and_then(|blocked| blocked.wait.keys.first());
            if let Some(key) = key.cloned() {
                self.as_client(client, |cx| cx.wake(&key));
            }
        }
        self.time_out_overdue();
        while let Some((db, key)) = self.state.blocking.ready.pop_front() {
            let Some(waiters) = self.state.dbs[db].waiters.get_mut(&key) else { continue };
            waiters.ready = false;
            let mut passed_over = 0;
            // Counted first, because a client that blocks again joins the back of the queue.
            for _ in 0..waiters.clients.len() {
                let slot = self.in_db(db, |cx| cx.find(&key));
                let db = &self.state.dbs[db];
                let waiter = db.waiters.get(&key).and_then(|waiters| waiters.clients.get(passed_over));
                let Some(&client) =
                    waiter.filter(|_| slot.is_some() || self.state.blocking.minds_deletions())
                else {
                    break;
                };
                let value = slot.map(|slot| db.keyspace.value(slot));
                let wait = self.state.clients[client].blocked.as_ref().map(|blocked| &blocked.wait);
                if wait.is_some_and(|wait| wait.wakes_when_gone || value.is_some_and(wait.wants)) {
                    self.resume(client, &mut run);
                } else {
                    passed_over += 1;
                }
            }
        }
    }

    fn resume(&mut self, client: ClientKey, run: &mut impl FnMut(&mut Self, Argv) -> Reply) {
        let Some(blocked) = self.state.unblock(client) else { return };
        self.state.blocking.resumed = Some((blocked.wait.deadline, blocked.real_deadline));
        let earlier = self.state.clients[client].outbox.len();
        let reply = self.as_client(client, |cx| run(cx, &blocked.wait.command.words()));
        self.state.blocking.resumed = None;
        if !self.state.clients[client].is_blocked() {
            // The pushes that a command causes follow its reply.
            let outbox = &mut self.state.clients[client].outbox;
            let caused = outbox.split_off(earlier.min(outbox.len()));
            self.state.answer(client, reply);
            self.state.clients[client].outbox.extend(caused);
        }
    }
}
