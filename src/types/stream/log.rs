//! The entries of a stream, in order.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::{Entry, Id, Node};
use crate::protocol::Argv;
use crate::types::Thresholds;

#[derive(Clone, Default)]
pub struct Log {
    /// By the first ID that each was given. They are boxed because the map's own nodes are half empty.
    nodes: BTreeMap<Id, Box<Node>>,
    len: usize,
    size: usize,
}

/// How much of a stream's start to remove.
#[derive(Clone, Copy, Debug)]
pub struct Trim {
    pub threshold: Threshold,
    /// Stop at the first node that cannot go as a whole, unless entries must be looked at one by one anyway.
    pub approximate: bool,
    /// Stop at the first node that would take the number removed past this.
    pub limit: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Threshold {
    MaxLen(usize),
    MinId(Id),
}

impl Log {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = &Node> + DoubleEndedIterator {
        self.nodes.values().map(Box::as_ref)
    }

    /// Adds a node whose IDs are above all others.
    pub fn push_node(&mut self, node: Node) {
        self.len += node.len();
        self.size += node.size();
        self.nodes.insert(node.first_id(), node.into());
    }

    fn remove_node(&mut self, first: Id) {
        if let Some(node) = self.nodes.remove(&first) {
            self.len -= node.len();
            self.size -= node.size();
        }
    }

    /// Adds an entry above all others.
    pub fn push(&mut self, id: Id, words: Argv, thresholds: &Thresholds) {
        // XSETID can step back below a node that holds only deleted entries.
        while let Some((&first, _)) = self.nodes.last_key_value().filter(|(first, _)| **first >= id) {
            self.remove_node(first);
        }
        if let Some(mut last) = self.nodes.last_entry() {
            let (node, size) = (last.get_mut(), words.iter().map(|word| word.len()).sum());
            if node.has_room(size, thresholds.stream_node_max_entries, thresholds.stream_node_max_bytes) {
                self.size -= node.size();
                node.push(id, words);
                self.size += node.size();
                self.len += 1;
                return;
            }
            node.seal();
        }
        let mut node = Node::new(id, words.iter().step_by(2).copied());
        node.push(id, words);
        self.push_node(node);
    }

    /// The entries from `low` to `high`, both included.
    pub fn range(&self, low: Id, high: Id) -> impl DoubleEndedIterator<Item = Entry<'_>> {
        let from = self.nodes.range(..=low).next_back().map_or(low, |(first, _)| *first);
        self.nodes.range(from..=high.max(from)).flat_map(move |(_, node)| node.range(low, high))
    }

    /// The entries above `id`.
    pub fn after(&self, id: Id) -> impl Iterator<Item = Entry<'_>> {
        id.next().into_iter().flat_map(|low| self.range(low, Id::MAX))
    }

    pub fn get(&self, id: Id) -> Option<Entry<'_>> {
        self.nodes.range(..=id).next_back()?.1.range(id, id).next()
    }

    pub fn contains(&self, id: Id) -> bool {
        self.get(id).is_some()
    }

    pub fn first_id(&self) -> Option<Id> {
        self.nodes().find_map(|node| node.id(0))
    }

    pub fn last_id(&self) -> Option<Id> {
        self.nodes().rev().find_map(|node| node.id(node.len().checked_sub(1)?))
    }

    pub fn remove(&mut self, id: Id) -> bool {
        let Some((&first, node)) = self.nodes.range_mut(..=id).next_back() else { return false };
        let Some(position) = node.position(id) else { return false };
        node.delete(position);
        self.len -= 1;
        if node.is_empty() {
            self.remove_node(first);
        }
        true
    }

    /// Returns how many entries went. If there is a `may_go`, it is asked about each one.
    pub fn trim(&mut self, trim: Trim, mut may_go: Option<&mut dyn FnMut(Id) -> bool>) -> usize {
        let (before, mut from) = (self.len, Bound::Unbounded);
        while let Some((&first, node)) = self.nodes.range_mut((from, Bound::Unbounded)).next() {
            let whole = match trim.threshold {
                Threshold::MaxLen(max) if self.len <= max => break,
                Threshold::MaxLen(max) => self.len - node.len() >= max,
                Threshold::MinId(min) => node.last_id() < min,
            };
            if before - self.len + node.len() > trim.limit || (trim.approximate && !whole && may_go.is_none())
            {
                break;
            }
            from = Bound::Excluded(first);
            if whole && may_go.is_none() {
                self.remove_node(first);
                continue;
            }
            let mut position = 0;
            while let Some(id) = node.id(position).filter(|&id| match trim.threshold {
                Threshold::MaxLen(max) => self.len > max,
                Threshold::MinId(min) => id < min,
            }) {
                if may_go.as_mut().is_none_or(|may_go| may_go(id)) {
                    node.delete(position);
                    self.len -= 1;
                } else {
                    position += 1;
                }
            }
            if !whole {
                break;
            }
            if node.is_empty() {
                self.remove_node(first);
            }
        }
        before - self.len
    }

    /// How many nodes a radix tree of the nodes' first IDs has, for XINFO.
    pub fn radix_tree_nodes(&self) -> usize {
        radix_tree_nodes(&self.nodes.keys().map(|id| id.to_bits().to_be_bytes()).collect::<Vec<_>>(), 0)
    }
}

/// The tree has a node for each key's end, each fork, and each run of bytes between them.
fn radix_tree_nodes(sorted_keys: &[[u8; 16]], depth: usize) -> usize {
    let (Some(first), Some(last)) = (sorted_keys.first(), sorted_keys.last()) else { return 1 };
    let fork = (depth..16).find(|&at| first[at] != last[at]).unwrap_or(16);
    let branches = sorted_keys.chunk_by(|a, b| a.get(fork) == b.get(fork)).filter(|_| fork < 16);
    usize::from(fork > depth) + 1 + branches.map(|keys| radix_tree_nodes(keys, fork + 1)).sum::<usize>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_agrees_with_a_plain_map() {
        let thresholds = Thresholds { stream_node_max_entries: 4, ..Thresholds::default() };
        let (mut rng, mut log, mut model) = (fastrand::Rng::with_seed(3), Log::default(), BTreeMap::new());
        for step in 1..3000 {
            let value = vec![b'v'; rng.usize(..200)];
            let words: &[&[u8]] = &[&b"a"[..], &value, b"b", b""][..2 * rng.usize(1..3)];
            let id = Id::new(step * 50, rng.u64(..) >> rng.u32(..64));
            log.push(id, words, &thresholds);
            model.insert(id, words.concat());
            let [low, high] = [(); 2].map(|_| *rng.choice(model.keys()).unwrap());
            let found =
                log.range(low, high).rev().map(|entry| (entry.id, entry.collect::<Vec<_>>().concat()));
            let wanted = model.iter().rev().filter(|(id, _)| (low..=high).contains(id));
            assert!(found.eq(wanted.map(|(id, words)| (*id, words.clone()))));
            if rng.bool() {
                assert_eq!(log.remove(low), model.remove(&low).is_some());
            }
            let trim = Trim { threshold: Threshold::MaxLen(30), approximate: rng.bool(), limit: usize::MAX };
            for _ in 0..log.trim(trim, None) {
                model.pop_first();
            }
            assert_eq!((log.len(), log.first_id()), (model.len(), model.keys().next().copied()));
            assert_eq!(log.size(), log.nodes().map(Node::size).sum::<usize>());
        }
    }
}
