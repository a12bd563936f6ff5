//! Who is who in a replica set or a cluster. Each node has a copy, and is sent a new one when it changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::lua::sha1hex;
use crate::protocol::text;

pub const SLOTS: usize = 16384;

/// A node's place in [`Layout::nodes`].
pub type NodeIndex = usize;

#[derive(Clone)]
pub struct Layout {
    /// Made up, and the same for all nodes.
    pub host: String,
    /// The name by which a Sentinel knows the primary.
    pub service: String,
    pub nodes: Vec<Node>,
    /// A replica set has one.
    pub shards: Vec<Shard>,
    /// The shard of each slot. Empty in a replica set.
    pub owners: Arc<[u16]>,
    /// By a slot and the shard that it leaves, the shard that it goes to.
    pub migrating: BTreeMap<(u16, usize), usize>,
    /// By a slot and the shard that it goes to, the shard that it leaves.
    pub importing: BTreeMap<(u16, usize), usize>,
    /// Each node that has been told to forget a slot's owner, with that slot.
    pub unassigned: BTreeSet<(NodeIndex, u16)>,
    pub epoch: u64,
    /// How many shards have a primary that is down.
    pub failed_shards: usize,
    /// Each time that the whole is served: the port of every node.
    pub servings: Vec<Vec<u16>>,
}

#[derive(Clone)]
pub struct Node {
    pub port: u16,
    /// A Sentinel is in none.
    pub shard: Option<usize>,
    /// In milliseconds since the epoch, as are all times here.
    pub down_since: Option<i64>,
    pub restarts: u64,
    /// How far it is in its shard's changes. Shared by all copies, because it moves with every write.
    pub offset: Arc<AtomicU64>,
}

#[derive(Clone)]
pub struct Shard {
    pub primary: NodeIndex,
    /// In the order in which they are promoted.
    pub replicas: Vec<NodeIndex>,
    pub epoch: u64,
    /// The epoch of the primary before this one, and the offset at which they parted.
    pub previous: Option<(u64, u64)>,
    /// How many callers are holding its changes back, and since when.
    pub lags: usize,
    pub lagging_since: i64,
}

impl Node {
    pub fn is_up(&self) -> bool {
        self.down_since.is_none()
    }

    pub fn offset(&self) -> u64 {
        self.offset.load(Relaxed)
    }
}

impl Shard {
    /// The primary first.
    pub fn nodes(&self) -> impl Iterator<Item = NodeIndex> {
        [self.primary].into_iter().chain(self.replicas.iter().copied())
    }

    /// In seconds: how long ago the replicas last heard from the primary.
    pub fn lag(&self, now: i64) -> i64 {
        if self.lags > 0 { (now - self.lagging_since).max(0) / 1000 } else { 0 }
    }
}

impl Layout {
    /// Forty hex digits that no other topology has.
    fn id(&self, of: std::fmt::Arguments) -> String {
        text(&sha1hex(format!("{} {of}", self.host).as_bytes())).into()
    }

    pub fn node_id(&self, node: NodeIndex) -> String {
        self.id(format_args!("node {node}"))
    }

    pub fn run_id(&self, node: NodeIndex) -> String {
        self.id(format_args!("run {node} {}", self.nodes[node].restarts))
    }

    pub fn shard_id(&self, shard: usize) -> String {
        self.id(format_args!("shard {shard}"))
    }

    /// For the history of the primary with this epoch.
    pub fn replication_id(&self, epoch: u64) -> String {
        self.id(format_args!("replication {epoch}"))
    }

    pub fn owner(&self, slot: u16) -> usize {
        self.owners[usize::from(slot)].into()
    }

    /// Gives a slot to a shard, and every node knows it.
    pub fn assign(&mut self, slot: u16, shard: usize) {
        Arc::make_mut(&mut self.owners)[usize::from(slot)] = shard as u16;
        for node in 0..self.nodes.len() {
            self.unassigned.remove(&(node, slot));
        }
    }

    /// A shard neither migrates nor imports the slot any longer.
    pub fn settle(&mut self, slot: u16, shard: usize) {
        self.migrating.remove(&(slot, shard));
        self.importing.remove(&(slot, shard));
    }

    /// The slots that are on their way, as one shard or another sees it.
    pub fn open_slots(&self) -> impl Iterator<Item = u16> {
        self.migrating.keys().chain(self.importing.keys()).map(|&(slot, _)| slot)
    }

    pub fn replicas_up(&self, shard: &Shard) -> Vec<NodeIndex> {
        shard.replicas.iter().copied().filter(|&node| self.nodes[node].is_up()).collect()
    }
}
