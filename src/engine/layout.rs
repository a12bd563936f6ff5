//! Who is who in a replica set or a cluster. Each node has a copy, and is sent a new one when it changes.

use std::collections::BTreeMap;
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
    /// The slots that are on their way, each with the shard that it goes to.
    pub migrations: BTreeMap<u16, usize>,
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

    /// The first and last slot of each run that one shard owns, and that shard.
    pub fn slot_ranges(&self) -> Vec<(usize, usize, usize)> {
        let mut next = 0;
        let ranges = self.owners.chunk_by(u16::eq).map(|run| {
            next += run.len();
            (next - run.len(), next - 1, run[0].into())
        });
        ranges.collect()
    }

    pub fn replicas_up(&self, shard: &Shard) -> Vec<NodeIndex> {
        shard.replicas.iter().copied().filter(|&node| self.nodes[node].is_up()).collect()
    }
}
