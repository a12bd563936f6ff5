//! What nodes send each other, and where it waits.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use super::replication::Batch;
use crate::engine::ClockSetting;
use crate::engine::layout::{Layout, NodeIndex};
use crate::engine::membership::{Contents, Failover, Publication};
use crate::protocol::Bytes;

#[derive(Clone)]
pub(super) enum Mail {
    Layout(Arc<Layout>),
    Clock(ClockSetting),
    Publication(Publication),
    /// From a primary to a replica.
    Changes(Arc<Batch>),
    /// To a primary: this replica needs a copy of everything.
    Resynchronize(NodeIndex),
    /// To a primary.
    Failover(Failover),
    /// To the nodes of a replica set, whose primary was the first of these and is now the second.
    Switched(NodeIndex, NodeIndex),
    DropClients,
    /// To a primary: keys of a slot that migrates to it.
    Keys(Vec<(Bytes, Contents)>),
}

pub(super) struct PostOffice {
    pub layout: Arc<Layout>,
    pub inboxes: Vec<VecDeque<Mail>>,
    /// The nodes that have not been visited since they were last sent something.
    pub to_visit: BTreeSet<NodeIndex>,
}

impl PostOffice {
    pub fn new(layout: Arc<Layout>) -> PostOffice {
        PostOffice { inboxes: vec![VecDeque::new(); layout.nodes.len()], layout, to_visit: BTreeSet::new() }
    }

    pub fn post(&mut self, node: NodeIndex, mail: Mail) {
        self.inboxes[node].push_back(mail);
        self.to_visit.insert(node);
    }

    pub fn post_to_all(&mut self, nodes: impl IntoIterator<Item = NodeIndex>, mail: &Mail) {
        nodes.into_iter().for_each(|node| self.post(node, mail.clone()));
    }

    pub fn post_to_primary(&mut self, shard: usize, mail: Mail) {
        self.post(self.layout.shards[shard].primary, mail);
    }

    pub fn amend(&mut self, change: impl FnOnce(&mut Layout)) {
        let layout = Arc::make_mut(&mut self.layout);
        change(layout);
        layout.failed_shards =
            layout.shards.iter().filter(|shard| !layout.nodes[shard.primary].is_up()).count();
        self.post_to_all(0..self.inboxes.len(), &Mail::Layout(self.layout.clone()));
    }
}
