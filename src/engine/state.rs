//! Everything under the engine's lock, and the life of a connection.

use smallvec::SmallVec;

use super::acl::Acl;
use super::availability::Availability;
use super::blocking::{Blocking, Waiters};
use super::changes::Changes;
use super::clock::rough_wall_time;
use super::config::{Config, DEFAULT_DATABASES, Setting};
use super::diagnostics::Diagnostics;
use super::faults::{Failure, Faults};
use super::log::Log;
use super::membership::Member;
use super::modules::ModuleStates;
use super::observers::Observers;
use super::order::Order;
use super::pause::Pause;
use super::pubsub::PubSub;
use super::renames::Renames;
use super::scripting::Scripting;
use super::stats::Stats;
use super::tracking::Tracking;
use super::{
    Client, ClientKey, Clients, Clock, Hangup, Keyspace, Options, Peer, ReplyMode, RunningScript, Transaction,
};
use crate::protocol::{Error, Reply, Result, request};
use crate::types::Table;

#[derive(Default)]
pub(super) struct Db {
    pub keyspace: Keyspace,
    pub watchers: Table<SmallVec<[ClientKey; 2]>>,
    pub waiters: Table<Waiters>,
}

/// What was found as the running command, transaction or script was admitted.
#[derive(Default)]
pub struct Admitted {
    pub out_of_memory: bool,
    /// Under cluster rules.
    pub slot: Option<u16>,
    pub asks: bool,
}

/// The parts of an engine. Keys are not among the public ones: they change only through a `Context`.
#[derive(Default)]
pub struct State {
    pub options: Options,
    pub config: Config,
    pub clock: Clock,
    pub clients: Clients,
    pub availability: Availability,
    pub acl: Acl,
    pub renames: Renames,
    pub pause: Pause,
    pub blocking: Blocking,
    pub pubsub: PubSub,
    pub tracking: Tracking,
    pub changes: Changes,
    pub observers: Observers,
    pub faults: Faults,
    pub stats: Stats,
    pub diagnostics: Diagnostics,
    pub log: Log,
    pub admitted: Admitted,
    pub script: Option<RunningScript>,
    /// An empty one, which saves the next MULTI from allocating.
    pub spare_transaction: Option<Transaction>,
    /// For values that show a number of their own, as vector sets do.
    pub next_value_id: u64,
    /// Unless it is a lone engine.
    pub member: Option<Box<Member>>,
    pub(super) scripting: Option<Box<Scripting>>,
    pub(super) modules: ModuleStates,
    pub(super) dbs: Vec<Db>,
    pub(super) rng: fastrand::Rng,
    pub(super) order: Order,
    pub(super) last_tick: i64,
}

impl State {
    /// The engine's own client, for controls and periodic work. It is never listed and runs no commands.
    pub const OWN_CLIENT: ClientKey = 0;

    pub(super) fn new(options: Options, module_settings: &'static [&'static Setting]) -> State {
        let mut state = State { options, ..State::default() };
        state.set_databases(DEFAULT_DATABASES);
        state.config.module_settings = module_settings;
        options.seed.inspect(|&seed| state.rng.seed(seed));
        state.order = Order(state.rng.u64(..));
        state.stats.started_at = rough_wall_time() / 1000;
        state
    }

    pub(super) fn set_databases(&mut self, count: usize) {
        self.dbs.resize_with(count, Db::default);
    }

    /// How many there are.
    pub fn databases(&self) -> usize {
        self.dbs.len()
    }

    pub fn keyspace(&self, db: usize) -> &Keyspace {
        &self.dbs[db].keyspace
    }

    /// Those of all databases, in order.
    pub fn keyspaces(&self) -> impl Iterator<Item = &Keyspace> + Clone {
        self.dbs.iter().map(|db| &db.keyspace)
    }

    /// Adds a client. The error is what a refused connection is told; `None` means not even that.
    pub fn connect(&mut self, peer: Peer) -> Result<ClientKey, Option<Error>> {
        if self.script.is_none() {
            self.clients.remove_orphans();
        }
        if !self.availability.takes_connections() {
            return Err(None);
        }
        if self.clients.len() as i64 > self.config.maxclients
            && self.connected().count() as i64 >= self.config.maxclients
        {
            self.stats.rejected_connections += 1;
            return Err(Some(Error::fixed("ERR max number of clients reached")));
        }
        self.stats.connections += 1;
        let now = self.clock.given(rough_wall_time) / 1000;
        let authenticated = !self.acl.requires_authentication();
        let client = Client { peer, connected_at: now, active_at: now, authenticated, ..Client::default() };
        Ok(self.clients.add(client))
    }

    /// Forgets a client. Only its owner calls this, once.
    pub fn disconnect(&mut self, client: ClientKey) {
        self.release(client);
        if self.script.as_ref().is_some_and(|script| script.client == client) {
            self.clients.orphan(client);
        } else {
            self.clients.remove(client);
        }
    }

    /// Like `disconnect`, but what the client has sent still runs, unless a command of its own is in the way.
    pub fn leave(&mut self, client: ClientKey, requests: request::Requests) {
        if requests.buffered() == 0
            || self.clients[client].is_blocked()
            || self.clients[client].hangup.is_some()
        {
            return self.disconnect(client);
        }
        self.clients.depart(client, requests);
        // So that the next command ticks first, whatever the clock says.
        self.last_tick = i64::MIN;
    }

    /// Ends a connection from the server's side.
    pub fn hang_up(&mut self, client: ClientKey, how: Hangup) {
        self.release(client);
        self.clients[client].hangup = Some(how);
        self.clients[client].peer.waker.wake_by_ref();
    }

    /// Closes every connection, as a server going down does.
    pub fn hang_up_on_all(&mut self) {
        for client in
            Vec::from_iter(self.clients.iter().map(|(key, _)| key).filter(|&key| key != State::OWN_CLIENT))
        {
            self.hang_up(client, Hangup::Closed);
        }
    }

    /// However a transaction ends, its watches end with it.
    pub fn end_transaction(&mut self, client: ClientKey) {
        self.clients[client].transaction = None;
        self.clients[client].asks = false;
        self.unwatch(client);
    }

    /// Drops all that ties a client to the rest of the engine.
    pub fn release(&mut self, client: ClientKey) {
        self.unblock(client);
        self.end_transaction(client);
        self.unsubscribe_from_all(client);
        self.observers.remove_monitor(client);
        self.tracking.stop(self.clients[client].id);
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
}
