//! What an engine keeps as a node of a replica set or a cluster. `crate::topology` does the work between nodes.

use std::sync::Arc;
use std::time::Duration;

use super::clock::ClockSetting;
use super::layout::{Layout, NodeIndex, Shard};
use super::pubsub::Topic;
use super::{Cause, Change, Client, Context, Peer, State};
use crate::protocol::{Argv, Bytes, Reply, Result};
use crate::types::Value;

/// The kind of server that an engine is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    #[default]
    Standalone,
    /// The primary or a replica of a replica set.
    Replicated,
    Sentinel,
    Cluster,
}

impl Mode {
    /// As HELLO and INFO give it.
    pub fn name(self) -> &'static str {
        match self {
            Mode::Standalone | Mode::Replicated => "standalone",
            Mode::Sentinel => "sentinel",
            Mode::Cluster => "cluster",
        }
    }
}

/// The other nodes, as an engine sees them.
pub trait Network: Send + Sync {
    /// Whether something has been sent to this node that it can take in now.
    fn has_mail(&self, member: &Member) -> bool;
    /// Gives the node an empty turn, in which it takes that in and reports.
    /// The caller holds no engine.
    fn deliver(&self, node: NodeIndex, pretended: Option<i64>);
    /// A key of the selected database may be about to change in place.
    fn before_write(&self, cx: &mut Context, key: &[u8]);
    /// Runs a module's command on the data of all shards. It unlocks the engine for a while.
    fn coordinate(&self, cx: &mut Context, argv: Argv) -> Result<Reply>;
    /// Changes who serves which slots: on this node at once, and on the others when the turn ends.
    fn reshape(&self, member: &mut Member, change: &dyn Fn(&mut Layout));
    /// Runs commands on another node, as a new client of it. `None` if that does not answer in time.
    fn ask(
        &self,
        node: NodeIndex,
        peer: Peer,
        commands: &[Vec<Bytes>],
        timeout: Duration,
    ) -> Option<Vec<Reply>>;
    /// Passes on what the turn has done. It unlocks the engine for a while.
    fn end_turn(&self, cx: &mut Context);
}

#[derive(Clone)]
pub struct Publication {
    pub topic: Topic,
    pub channel: Bytes,
    pub message: Bytes,
}

/// What a primary has yet to tell its replicas.
pub enum Entry {
    Change(Change),
    /// The replicas have let go of this key's value, and need it back whether or not it has changed.
    Recalled {
        db: usize,
        key: Bytes,
    },
    Publication(Publication),
    /// Functions, or what modules keep beside the keys, may have changed.
    Definitions,
}

/// What WAIT waits for.
#[derive(Clone, Copy, Default)]
pub struct Write {
    /// Which of its client's commands made it. A transaction or a script is one.
    pub command: u64,
    pub offset: u64,
    pub time: i64,
}

#[derive(Clone, Copy)]
pub struct Failover {
    pub to: NodeIndex,
    /// Whether lagging replicas first get what they lack.
    pub catches_up: bool,
    pub drops_clients: bool,
}

pub struct Member {
    pub network: Arc<dyn Network>,
    pub node: NodeIndex,
    pub layout: Arc<Layout>,
    pub journal: Vec<Entry>,
    /// The offset at which the replicas were last asked how far they are.
    pub asked_at: u64,
    /// What has been published for other nodes of a cluster, which no lag holds back.
    pub publications: Vec<Publication>,
    /// What commands have asked for. They are done when the turn ends.
    pub failovers: Vec<Failover>,
    /// On a primary: whether the journal has a recalled key.
    pub owes_values: bool,
    /// On a replica: some keys hold placeholders, so no client may have a turn.
    pub awaits_values: bool,
    /// The command just admitted must see every shard.
    pub spans_shards: bool,
    /// The clock that the other nodes have.
    pub clock: ClockSetting,
    /// This turn is no client's, and only takes in mail.
    pub is_visited: bool,
}

impl Member {
    pub fn new(network: Arc<dyn Network>, node: NodeIndex, layout: Arc<Layout>) -> Member {
        Member {
            network,
            node,
            layout,
            journal: Vec::new(),
            asked_at: 0,
            publications: Vec::new(),
            failovers: Vec::new(),
            owes_values: false,
            awaits_values: false,
            spans_shards: false,
            clock: ClockSetting::default(),
            is_visited: false,
        }
    }

    /// Its own shard's number. A Sentinel has that of the shard which it watches.
    pub fn shard_number(&self) -> usize {
        self.layout.nodes[self.node].shard.unwrap_or(0)
    }

    pub fn shard(&self) -> &Shard {
        &self.layout.shards[self.shard_number()]
    }

    pub fn is_primary(&self) -> bool {
        self.shard().primary == self.node
    }

    pub fn is_replica(&self) -> bool {
        self.shard().replicas.contains(&self.node)
    }

    /// Whether it keeps a journal.
    pub fn has_replicas(&self) -> bool {
        self.is_primary() && !self.shard().replicas.is_empty()
    }

    /// How many replicas have a write, once this turn is over.
    pub fn acknowledgements(&self, write: Write) -> usize {
        let (layout, shard) = (&self.layout, self.shard());
        let has_it =
            |&&replica: &&NodeIndex| shard.lags == 0 || layout.nodes[replica].offset() >= write.offset;
        layout.replicas_up(shard).iter().filter(has_it).count()
    }

    /// Whether this node knows of no owner for a slot.
    pub fn is_unassigned(&self, slot: u16) -> bool {
        self.layout.unassigned.contains(&(self.node, slot))
    }

    pub fn unassigned_slots(&self) -> impl Iterator<Item = u16> {
        self.layout.unassigned.range((self.node, 0)..=(self.node, u16::MAX)).map(|&(_, slot)| slot)
    }

    pub fn owns(&self, slot: u16) -> bool {
        self.layout.owner(slot) == self.shard_number() && !self.is_unassigned(slot)
    }

    /// The shard to which this node is moving a slot.
    pub fn migrates(&self, slot: u16) -> Option<usize> {
        self.layout.migrating.get(&(slot, self.shard_number())).copied().filter(|_| self.is_primary())
    }

    pub fn imports(&self, slot: u16) -> bool {
        self.layout.importing.contains_key(&(slot, self.shard_number())) && self.is_primary()
    }

    pub fn serves(&self, slot: u16) -> bool {
        self.owns(slot) || self.imports(slot)
    }

    /// The first and last slot of each run that one shard owns, as far as this node knows, and that shard.
    pub fn slot_ranges(&self) -> Vec<(usize, usize, usize)> {
        const NOBODY: u16 = u16::MAX;
        let (mut owners, mut next) = (self.layout.owners.to_vec(), 0);
        self.unassigned_slots().for_each(|slot| owners[usize::from(slot)] = NOBODY);
        let ranges = owners.chunk_by(u16::eq).filter_map(|run| {
            next += run.len();
            (run[0] != NOBODY).then(|| (next - run.len(), next - 1, run[0].into()))
        });
        ranges.collect()
    }

    /// Where `client` can reach a node: beside the socket that it came by, or else at the made-up address.
    pub fn address(&self, node: NodeIndex, client: &Client) -> (String, u16) {
        let served = client.peer.addresses.as_ref().and_then(|(_, own)| {
            let own: std::net::SocketAddr = own.parse().ok()?;
            let ports = self.layout.servings.iter().find(|ports| ports[self.node] == own.port())?;
            Some((own.ip().to_string(), ports[node]))
        });
        served.unwrap_or_else(|| (self.layout.host.clone(), self.layout.nodes[node].port))
    }
}

/// A key's value and deadline, on the way to another node.
pub type Contents = (Value, Option<i64>);

impl State {
    #[inline]
    pub fn is_replica(&self) -> bool {
        self.member.as_ref().is_some_and(|member| member.is_replica())
    }

    /// Whether the running script has asked that replicas be told nothing.
    pub fn skips_replicas(&self) -> bool {
        self.script.as_ref().is_some_and(|script| script.skips_replicas)
    }

    /// This node, if it is one of a cluster.
    #[inline]
    pub fn cluster_member(&self) -> Option<&Member> {
        self.member.as_deref().filter(|_| self.options.mode == Mode::Cluster)
    }

    /// How many replicas count for min-replicas-to-write.
    pub fn good_replicas(&self, now: i64) -> usize {
        let is_recent = |member: &&Member| member.shard().lag(now) <= self.config.min_replicas_max_lag;
        let member = self.member.as_deref().filter(|member| member.is_primary()).filter(is_recent);
        member.map_or(0, |member| member.layout.replicas_up(member.shard()).len())
    }

    pub fn request_failover(&mut self, failover: Failover) {
        if let Some(member) = &mut self.member {
            member.failovers.push(failover);
        }
    }

    /// Passes a client's message on to the nodes that Redis would pass it to.
    #[inline]
    pub fn share_publication(&mut self, topic: Topic, channel: &[u8], message: &[u8]) {
        let skips_replicas = self.member.is_some() && self.skips_replicas();
        let Some(member) = &mut self.member else { return };
        let publication = Publication { topic, channel: channel.into(), message: message.into() };
        if self.options.mode == Mode::Cluster {
            member.publications.push(publication);
        } else if member.has_replicas() && !skips_replicas {
            member.journal.push(Entry::Publication(publication));
        }
    }

    /// What a key holds, even past its deadline. Nobody hears of the look.
    pub fn contents(&self, db: usize, key: &[u8]) -> Option<Contents> {
        let keyspace = self.keyspace(db);
        keyspace.table().slot(key).map(|slot| (keyspace.value(slot).clone(), keyspace.deadline(slot)))
    }

    /// Puts a placeholder in a replica's key, so that its primary is the only holder of the value.
    pub fn let_go_of(&mut self, db: usize, key: &[u8]) {
        self.dbs[db].keyspace.insert(key, Bytes::EMPTY, 0);
        if let Some(member) = &mut self.member {
            member.awaits_values = true;
        }
    }
}

impl Context<'_> {
    /// Makes a key hold what it holds on another node. With no `cause`, that is no change.
    pub fn put_contents(&mut self, key: &[u8], contents: Option<Contents>, cause: Option<Cause>) {
        let (usage, keyspace) = (self.first_usage(), self.keyspace_mut());
        match (contents, keyspace.table().slot(key)) {
            (Some((value, deadline)), _) => {
                let (slot, _) = keyspace.insert(key, value, usage);
                keyspace.set_deadline(slot, deadline);
                keyspace.set_usage(slot, usage);
                self.wake(key);
            }
            (None, Some(slot)) => drop(keyspace.remove(slot)),
            (None, None) => {}
        }
        if let Some(cause) = cause {
            self.key_changed(key, cause, []);
        }
    }
}
