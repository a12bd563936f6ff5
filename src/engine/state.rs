//! Everything under the engine's lock, and the life of a connection.

use std::any::Any;
use std::collections::VecDeque;
use std::time::Instant;

use slab::Slab;
use smallvec::SmallVec;

use super::acl::Acl;
use super::blocking::{Blocking, Waiters};
use super::clock::rough_wall_time;
use super::config::Config;
use super::diagnostics::Diagnostics;
use super::faults::{Failure, Fault};
use super::footprint::Footprint;
use super::order::Order;
use super::pubsub::PubSub;
use super::recording::Recorder;
use super::stats::Stats;
use super::tracking::Tracking;
use super::{Client, ClientKey, Clock, Hangup, Keyspace, Options, Peer, ReplyMode, RunningScript};
use crate::protocol::{Bytes, Error, Reply, Result, request};
use crate::types::Table;

pub const DATABASES: usize = 16;
const MAX_UNREAD_LOG_RECORDS: usize = 10_000;

#[derive(Default)]
pub struct Db {
    pub keyspace: Keyspace,
    pub watchers: Table<SmallVec<[ClientKey; 2]>>,
    pub waiters: Table<Waiters>,
}

/// A line from `redis.log`, with its level from 0 (debug) to 3 (warning).
pub struct LogRecord {
    pub level: u8,
    pub message: Vec<u8>,
}

/// CLIENT PAUSE. Like a blocked command's timeout, it ends by the engine's clock or in real time.
pub struct Pause {
    pub until: i64,
    pub really_until: Option<Instant>,
    pub only_writes: bool,
    /// The clients with a postponed command, in the order they sent it.
    pub held: Vec<ClientKey>,
}

#[derive(Default)]
pub struct State {
    pub options: Options,
    pub config: Config,
    pub dbs: Box<[Db; DATABASES]>,
    pub clients: Slab<Client>,
    pub clock: Clock,
    pub rng: fastrand::Rng,
    pub(super) order: Order,
    pub stats: Stats,
    pub pubsub: PubSub,
    pub blocking: Blocking,
    pub acl: Acl,
    pub tracking: Tracking,
    pub monitors: Vec<ClientKey>,
    pub diagnostics: Diagnostics,
    pub pause: Option<Pause>,
    pub faults: Slab<Fault>,
    pub recorders: Slab<Recorder>,
    /// Filled in while it is there.
    pub footprint: Option<Box<Footprint>>,
    pub script: Option<RunningScript>,
    /// The Lua runtime, the script cache and the function libraries, which live above the engine.
    pub scripting: Option<Box<dyn Any + Send>>,
    /// For a caller to take and pass on once it has let go of the lock.
    pub log: VecDeque<LogRecord>,
    /// How many callers are keeping the engine offline. New connections are refused while any is.
    pub offline: usize,
    /// SHUTDOWN was given, and there has been no restart since.
    pub shut_down: bool,
    pub restarts: u64,
    /// As found when the running command was admitted.
    pub out_of_memory: bool,
    /// Under cluster rules, the slot of the running command, transaction or script.
    pub cluster_slot: Option<u16>,
    pub last_tick: i64,
    /// The keys that the running command has added empty.
    pub(super) created: Vec<(usize, Bytes)>,
    last_client_id: u64,
    /// Disconnected in the middle of their own script, and so not yet removed.
    orphans: Vec<ClientKey>,
}

impl State {
    /// The engine's own client, for controls and periodic work. It is never listed and runs no commands.
    pub const OWN_CLIENT: ClientKey = 0;

    pub(super) fn new(options: Options) -> State {
        let mut state = State { options, ..State::default() };
        options.seed.inspect(|&seed| state.rng.seed(seed));
        state.order = Order(state.rng.u64(..));
        state.clients.reserve_exact(3);
        state.clients.insert(Client::default());
        state.stats.started_at = rough_wall_time() / 1000;
        state
    }

    /// Adds a client. The error is what a refused connection is told; `None` means not even that.
    pub fn connect(&mut self, peer: Peer) -> Result<ClientKey, Option<Error>> {
        if self.script.is_none() {
            self.orphans.drain(..).for_each(|orphan| drop(self.clients.remove(orphan)));
        }
        if self.offline > 0 || self.shut_down {
            return Err(None);
        }
        if self.clients.len() as i64 > self.config.maxclients
            && self.connected().count() as i64 >= self.config.maxclients
        {
            self.stats.rejected_connections += 1;
            return Err(Some(Error::fixed("ERR max number of clients reached")));
        }
        self.last_client_id += 1;
        self.stats.connections += 1;
        let now = self.clock.given(rough_wall_time) / 1000;
        let authenticated = !self.acl.requires_authentication();
        let client = Client {
            id: self.last_client_id,
            peer,
            connected_at: now,
            active_at: now,
            authenticated,
            ..Client::default()
        };
        Ok(self.clients.insert(client))
    }

    /// Forgets a client. Only its owner calls this, once.
    pub fn disconnect(&mut self, client: ClientKey) {
        self.release(client);
        if self.script.as_ref().is_some_and(|script| script.client == client) {
            self.clients[client].hangup = Some(Hangup::Closed);
            self.orphans.push(client);
        } else {
            self.clients.remove(client);
        }
    }

    /// Ends a connection from the server's side.
    pub fn hang_up(&mut self, client: ClientKey, how: Hangup) {
        self.release(client);
        self.clients[client].hangup = Some(how);
        self.clients[client].peer.waker.wake_by_ref();
    }

    /// Drops all that ties a client to the rest of the engine.
    pub fn release(&mut self, client: ClientKey) {
        self.unblock(client);
        self.unwatch(client);
        self.unsubscribe_from_all(client);
        self.monitors.retain(|monitor| *monitor != client);
        self.tracking.trackers.remove(&self.clients[client].id);
        self.clients[client].transaction = None;
        self.clients[client].postponed = None;
    }

    /// The clients that CLIENT LIST shows.
    pub fn connected(&self) -> impl Iterator<Item = (ClientKey, &Client)> {
        self.clients.iter().filter(|(key, client)| *key != State::OWN_CLIENT && client.hangup.is_none())
    }

    pub fn client_with_id(&self, id: u64) -> Option<ClientKey> {
        self.connected().find(|(_, client)| client.id == id).map(|(key, _)| key)
    }

    #[inline]
    pub fn must_authenticate(&self, client: ClientKey) -> bool {
        !self.clients[client].authenticated && self.acl.requires_authentication()
    }

    /// How large a request this client may send.
    #[inline]
    pub fn request_limits(&self, client: ClientKey) -> request::Limits {
        request::Limits {
            argument: self.config.proto_max_bulk_len as usize,
            request: self.config.client_query_buffer_limit as usize,
            authenticated: !self.must_authenticate(client),
        }
    }

    /// What a client gets of a command's reply, after CLIENT REPLY and injected faults.
    #[cold]
    pub fn outgoing(&mut self, key: ClientKey, reply: Reply) -> Option<Reply> {
        let client = &mut self.clients[key];
        if client.is_blocked() {
            return None;
        }
        let mode = client.reply_mode;
        client.reply_mode = match mode {
            ReplyMode::SkipNext => ReplyMode::Skip,
            ReplyMode::Skip => ReplyMode::On,
            lasting => lasting,
        };
        // A queued command has not run yet: the reply to lose is that of its EXEC.
        let has_run = client.transaction.is_none();
        match (client.failure_due.take_if(|_| has_run), reply) {
            (Some(Failure::Hangup(how)), _) => {
                self.hang_up(key, how);
                None
            }
            (Some(Failure::Reply(error)), _) => Some(error.into()),
            // Confirmations of subscriptions are pushes, which CLIENT REPLY does not silence.
            (None, Reply::Several(replies)) => (!replies.is_empty()).then_some(Reply::Several(replies)),
            (None, reply) => (mode == ReplyMode::On).then_some(reply),
        }
    }

    /// Sends the reply to a command that had blocked.
    pub fn answer(&mut self, client: ClientKey, reply: Reply) {
        match self.outgoing(client, reply) {
            Some(reply) => self.deliver(client, reply, 0),
            None => self.clients[client].peer.waker.wake_by_ref(),
        }
    }

    /// Puts a push of about `size` bytes in a client's outbox. One that never reads is hung up on.
    pub fn deliver(&mut self, key: ClientKey, push: Reply, size: usize) {
        let client = &mut self.clients[key];
        if client.hangup.is_some() {
            return;
        }
        client.outbox.push_back((push, size));
        client.outbox_size += size;
        if (1..client.outbox_size as i64).contains(&self.config.push_backlog_limit) {
            (client.outbox, client.outbox_size) = Default::default();
            self.stats.output_buffer_disconnections += 1;
            self.hang_up(key, Hangup::Closed);
        } else {
            client.peer.waker.wake_by_ref();
        }
    }

    pub fn add_log(&mut self, record: LogRecord) {
        if self.log.len() == MAX_UNREAD_LOG_RECORDS {
            self.log.pop_front();
        }
        self.log.push_back(record);
    }
}
