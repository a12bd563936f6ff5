//! Replica sets and clusters: engines that pass each other their changes.
//!
//! Only MIGRATE, for a limited time, waits for one engine while holding another node. A node posts mail while it is locked, which fixes the order.
//! When its turn ends it lets go of its own lock and visits the nodes that have mail, and no client has a turn on a
//! node before that has taken its mail in. So a replica has a write before the writer has its reply.

mod coordinator;
mod failover;
mod mail;
mod migration;
mod replication;
mod turns;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use self::mail::PostOffice;
use crate::engine::layout::{Layout, Node, NodeIndex, SLOTS, Shard};
use crate::engine::membership::{Member, Mode};
use crate::engine::{Engine, State};

const FIRST_CLUSTER_PORT: u16 = 7000;
const FIRST_REPLICATED_PORT: u16 = 6379;
const SENTINEL_PORT: u16 = 26379;
/// One PING. Clients take a replica at offset 0 for one that is still loading.
const FIRST_OFFSET: u64 = 14;

pub enum Plan {
    /// The engines are the primary, its replicas and the Sentinel.
    ReplicaSet { service: String },
    /// The engines are each shard's primary, then each shard's first replica, and so on.
    Cluster { shards: usize },
}

pub struct Topology {
    /// Each keeps the topology alive.
    engines: Vec<Weak<Engine>>,
    /// Whoever holds this locks nothing else.
    office: Mutex<PostOffice>,
    /// Locked only by one who holds no engine.
    coordinator: Mutex<Option<coordinator::Coordinator>>,
}

impl Topology {
    /// Joins engines that are new and have the same options.
    pub fn new(engines: &[Arc<Engine>], host: String, plan: Plan) -> Arc<Topology> {
        let is_cluster = matches!(plan, Plan::Cluster { .. });
        let layout = Arc::new(first_layout(engines.len(), host, plan));
        let topology = Arc::new(Topology {
            engines: engines.iter().map(Arc::downgrade).collect(),
            office: Mutex::new(PostOffice::new(layout.clone())),
            coordinator: Mutex::default(),
        });
        for (node, engine) in engines.iter().enumerate() {
            let mode = match layout.nodes[node].shard {
                None => Mode::Sentinel,
                Some(_) if is_cluster => Mode::Cluster,
                Some(_) => Mode::Replicated,
            };
            join(&mut engine.lock(), Member::new(topology.clone(), node, layout.clone()), mode);
        }
        topology
    }

    /// The newest, which a node in the middle of a turn may not have yet.
    pub fn layout(&self) -> Arc<Layout> {
        self.office.lock().layout.clone()
    }

    /// Changes the layout for all nodes. The caller holds no engine.
    pub fn amend(&self, pretended: Option<i64>, change: impl FnOnce(&mut Layout)) {
        self.office.lock().amend(change);
        self.visit_all(pretended);
    }
}

fn first_layout(nodes: usize, host: String, plan: Plan) -> Layout {
    let (shards, data_nodes, first_port, service, owners) = match plan {
        Plan::ReplicaSet { service } => (1, nodes - 1, FIRST_REPLICATED_PORT, service, Arc::default()),
        Plan::Cluster { shards } => (shards, nodes, FIRST_CLUSTER_PORT, String::new(), even_owners(shards)),
    };
    let node = |index: NodeIndex| Node {
        port: if index < data_nodes { first_port + index as u16 } else { SENTINEL_PORT },
        shard: (index < data_nodes).then_some(index % shards),
        down_since: None,
        restarts: 0,
        offset: Arc::new(AtomicU64::new(if data_nodes > shards { FIRST_OFFSET } else { 0 })),
    };
    let first_epoch = u64::from(!owners.is_empty());
    let shard = |primary: NodeIndex| Shard {
        primary,
        replicas: (primary + shards..data_nodes).step_by(shards).collect(),
        epoch: first_epoch + primary as u64,
        previous: None,
        lags: 0,
        lagging_since: 0,
    };
    Layout {
        host,
        service,
        nodes: (0..nodes).map(node).collect(),
        shards: (0..shards).map(shard).collect(),
        owners,
        migrating: BTreeMap::new(),
        importing: BTreeMap::new(),
        unassigned: BTreeSet::new(),
        epoch: first_epoch + shards as u64 - 1,
        failed_shards: 0,
        servings: Vec::new(),
    }
}

/// As `redis-cli --cluster create` deals them.
fn even_owners(shards: usize) -> Arc<[u16]> {
    let mut owners = Vec::with_capacity(SLOTS);
    for shard in 0..shards {
        owners.resize((SLOTS * (shard + 1) + shards / 2) / shards, shard as u16);
    }
    owners.into()
}

fn join(state: &mut State, member: Member, mode: Mode) {
    state.options.mode = mode;
    state.options.cluster_rules |= mode == Mode::Cluster;
    if mode == Mode::Cluster {
        state.config.show("cluster-enabled", "yes");
        state.config.show("databases", "1");
    }
    if mode != Mode::Sentinel && !member.shard().replicas.is_empty() {
        state.changes.add_reader(Arc::new(Mutex::new(replication::JournalKeeper)));
    }
    state.member = Some(Box::new(member));
}

fn member(state: &State) -> &Member {
    state.member.as_deref().expect("only nodes are handed to a topology")
}

fn member_mut(state: &mut State) -> &mut Member {
    state.member.as_deref_mut().expect("only nodes are handed to a topology")
}
