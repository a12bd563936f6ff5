//! What the engine knows of one connection.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};
use std::task::Waker;

use slab::Slab;
use smallvec::SmallVec;

use super::blocking::Blocked;
use super::faults::Failure;
use super::pubsub::Subscriptions;
use super::transaction::Transaction;
use crate::protocol::request::Requests;
use crate::protocol::{Bytes, OwnedArgv, Protocol, Reply};

/// A client's place in the engine. It is valid from `connect` to `disconnect`, and then reused.
pub type ClientKey = usize;

/// The far end of a connection.
pub struct Peer {
    /// The two ends of a socket, as CLIENT LIST shows them. An in-process client is given made-up ones.
    pub addresses: Option<(String, String)>,
    /// Woken, under the engine's lock, when the outbox gains something or the client is hung up on.
    pub waker: Waker,
    /// Whether it may log in with credentials meant for another server, until the engine has its own.
    pub any_password: bool,
}

impl Default for Peer {
    fn default() -> Peer {
        Peer { addresses: None, waker: Waker::noop().clone(), any_password: false }
    }
}

/// Why a client will get no more replies. Its owner should disconnect it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hangup {
    /// The server closed the connection, after what is still in the outbox.
    Closed,
    /// The connection looks open but has gone silent: to the client, a timeout.
    Silent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ReplyMode {
    #[default]
    On,
    Off,
    /// CLIENT REPLY SKIP has just been given, and covers itself and the next command.
    SkipNext,
    Skip,
}

/// What the engine needs of a command's row.
pub struct Called {
    pub name: &'static str,
    /// Whether it counts as a use of its keys even under CLIENT NO-TOUCH.
    pub always_touches: bool,
    /// Whether it says how the next command is to be tracked.
    pub sets_caching: bool,
}

#[derive(Default)]
pub struct Client {
    pub id: u64,
    pub peer: Peer,
    pub db: usize,
    pub protocol: Protocol,
    /// `None` is the default user.
    pub user: Option<Bytes>,
    pub authenticated: bool,
    pub no_evict: bool,
    pub no_touch: bool,
    /// In a cluster: ASKING and READONLY.
    pub asks: bool,
    pub reads_replicas: bool,
    /// On a primary: its last write, and the last of an earlier command.
    pub writes: [super::membership::Write; 2],
    pub name: Bytes,
    pub library_name: Bytes,
    pub library_version: Bytes,
    pub connected_at: i64,
    pub active_at: i64,
    pub commands: u64,
    pub last_command: Option<&'static Called>,
    pub reply_mode: ReplyMode,
    pub transaction: Option<Transaction>,
    pub watched: SmallVec<[(usize, Bytes); 2]>,
    pub watch_tripped: bool,
    pub blocked: Option<Box<Blocked>>,
    /// The command that CLIENT PAUSE is holding back.
    pub postponed: Option<Box<OwnedArgv>>,
    pub subscriptions: Subscriptions,
    /// An injected fault that waits to take the place of a command's reply.
    pub failure_due: Option<Failure>,
    pub hangup: Option<Hangup>,
    /// Whether it has been told that it need not keep the time.
    pub(super) sleeps: bool,
    /// Late replies and pushes, each with its rough size.
    pub(super) outbox: VecDeque<(Reply, usize)>,
    pub(super) outbox_size: usize,
}

impl Client {
    /// The oldest late reply or push. Those there before a command runs precede its reply; the rest follow.
    #[inline]
    pub fn receive(&mut self) -> Option<Reply> {
        let (reply, size) = self.outbox.pop_front()?;
        self.outbox_size -= size;
        Some(reply)
    }

    #[inline]
    pub fn has_mail(&self) -> bool {
        !self.outbox.is_empty()
    }

    /// While this holds, the client's next commands must be held back. Its reply will come to the outbox.
    #[inline]
    pub fn is_blocked(&self) -> bool {
        self.blocked.is_some() || self.postponed.is_some()
    }

    pub fn user_name(&self) -> &[u8] {
        self.user.as_deref().unwrap_or(super::acl::DEFAULT_USER)
    }

    /// How many replies and pushes are waiting, and their rough size.
    pub fn backlog(&self) -> (usize, usize) {
        (self.outbox.len(), self.outbox_size)
    }

    /// The client's address and the server's.
    pub fn addresses(&self) -> (String, String) {
        let made_up = || (format!("127.0.0.1:{}", 10_000 + self.id % 50_000), "127.0.0.1:6379".into());
        self.peer.addresses.clone().unwrap_or_else(made_up)
    }
}

/// Every client, by its key. The first is the engine's own.
pub struct Clients {
    all: Slab<Client>,
    last_id: u64,
    /// Disconnected in the middle of their own script, and so not yet removed.
    orphans: Vec<ClientKey>,
    /// Gone, with commands that have yet to run.
    departed: Vec<(ClientKey, Requests)>,
}

impl Default for Clients {
    fn default() -> Clients {
        let mut all = Slab::with_capacity(3);
        all.insert(Client::default());
        Clients { all, last_id: 0, orphans: Vec::new(), departed: Vec::new() }
    }
}

impl Clients {
    pub fn get_mut(&mut self, key: ClientKey) -> Option<&mut Client> {
        self.all.get_mut(key)
    }

    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn iter(&self) -> slab::Iter<'_, Client> {
        self.all.iter()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Client> {
        self.all.iter_mut().map(|(_, client)| client)
    }

    pub(super) fn depart(&mut self, key: ClientKey, requests: Requests) {
        self.departed.push((key, requests));
    }

    /// The caller must run their commands and disconnect them.
    pub fn take_departed(&mut self) -> Vec<(ClientKey, Requests)> {
        std::mem::take(&mut self.departed)
    }

    /// Gives it the next id.
    pub(super) fn add(&mut self, client: Client) -> ClientKey {
        self.last_id += 1;
        self.all.insert(Client { id: self.last_id, ..client })
    }

    pub(super) fn remove(&mut self, key: ClientKey) {
        self.all.remove(key);
    }

    pub(super) fn orphan(&mut self, key: ClientKey) {
        self[key].hangup = Some(Hangup::Closed);
        self.orphans.push(key);
    }

    pub(super) fn remove_orphans(&mut self) {
        while let Some(orphan) = self.orphans.pop() {
            self.remove(orphan);
        }
    }
}

impl Index<ClientKey> for Clients {
    type Output = Client;

    #[inline]
    fn index(&self, key: ClientKey) -> &Client {
        &self.all[key]
    }
}

impl IndexMut<ClientKey> for Clients {
    #[inline]
    fn index_mut(&mut self, key: ClientKey) -> &mut Client {
        &mut self.all[key]
    }
}
