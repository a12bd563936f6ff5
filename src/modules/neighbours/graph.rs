//! A hierarchical navigable small world (Malkov and Yashunin), whose links all go both ways.
//!
//! That lets a node be removed for good, and is what Redis asks of a stored vector set.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::{SmallVec, smallvec};

use super::{Neighbour, Node, Ranked, nearest};

/// A node with this many links can spare one. Mending more would take time in the cube of a very large M.
const PLENTY: usize = 64;
const TRIED_FOR_ONE_LINK: usize = 8;
/// For the last layer of a descent, where a greedy walk can end in the wrong cluster.
const LANDING_EFFORT: usize = 12;

/// A node's links in each of its layers, from the bottom. A number that is not in use has no layers.
pub type Layers = SmallVec<[Vec<Neighbour>; 1]>;

/// The links alone. Whoever owns the vectors hands each method the distances.
#[derive(Clone)]
pub struct Graph {
    /// The most links that a node has in an upper layer. In the bottom one it has twice as many.
    m: usize,
    nodes: Vec<Layers>,
    /// A node of the top layer.
    entry: Option<Node>,
    /// The node that was added last, unless it has gone or moved since.
    latest: Option<Node>,
    levels: fastrand::Rng,
}

impl Graph {
    pub const MAX_LEVEL: usize = 16;

    pub fn new(m: usize) -> Graph {
        Graph {
            m: m.max(2),
            nodes: Vec::new(),
            entry: None,
            latest: None,
            levels: fastrand::Rng::with_seed(1),
        }
    }

    /// A graph with these links, unless one leads nowhere, to its own node, twice to another, or only one way.
    pub fn with_links(m: usize, nodes: Vec<Layers>) -> Option<Graph> {
        let (mut upward, mut downward) = (Vec::new(), Vec::new());
        for (from, layers) in (0..).zip(&nodes) {
            for (layer, links) in (0u8..).zip(layers) {
                for &Neighbour { node: to, .. } in links {
                    if from < to { upward.push((from, to, layer)) } else { downward.push((to, from, layer)) }
                }
            }
        }
        downward.sort_unstable();
        upward.sort_unstable();
        let mut graph = Graph { nodes, ..Graph::new(m) };
        graph.entry = graph.highest();
        (upward == downward && upward.is_sorted_by(|a, b| a < b)).then_some(graph)
    }

    pub fn layers(&self, node: Node) -> &[Vec<Neighbour>] {
        &self.nodes[node as usize]
    }

    /// The top layer's number.
    pub fn level(&self) -> usize {
        self.entry.map_or(0, |entry| self.layers(entry).len() - 1)
    }

    pub fn most_links(&self, layer: usize) -> usize {
        if layer == 0 { 2 * self.m } else { self.m }
    }

    fn fewest_links(&self) -> usize {
        self.m / 2
    }

    fn highest(&self) -> Option<Node> {
        let used = (0..).zip(&self.nodes).filter(|(_, layers)| !layers.is_empty());
        used.max_by_key(|(_, layers)| layers.len()).map(|(node, _)| node)
    }

    #[inline]
    fn links(&self, node: Node, layer: usize) -> &[Neighbour] {
        &self.nodes[node as usize][layer]
    }

    fn has_room(&self, node: Node, layer: usize) -> bool {
        self.links(node, layer).len() < self.most_links(layer)
    }

    fn are_linked(&self, a: Node, b: Node, layer: usize) -> bool {
        self.links(a, layer).iter().any(|link| link.node == b)
    }

    fn link(&mut self, a: Node, b: Node, layer: usize, distance: f32) {
        self.nodes[a as usize][layer].push(Neighbour { node: b, distance });
        self.nodes[b as usize][layer].push(Neighbour { node: a, distance });
    }

    fn unlink(&mut self, a: Node, b: Node, layer: usize) {
        self.nodes[a as usize][layer].retain(|link| link.node != b);
        self.nodes[b as usize][layer].retain(|link| link.node != a);
    }

    /// The `effort` nearest nodes that are `wanted`, nearest first, found by following no more links in the
    /// bottom layer than `max_visits` nodes can have.
    pub fn search(
        &self,
        effort: usize,
        distance: impl Fn(Node) -> f32,
        wanted: impl FnMut(Node) -> bool,
        max_visits: usize,
    ) -> Vec<Neighbour> {
        match self.descend(0, &distance) {
            Some(start) => self.search_layer(start, 0, effort, &distance, wanted, max_visits),
            None => Vec::new(),
        }
    }

    /// Where to start in a layer: the nearest node that a walk finds in those above it.
    fn descend(&self, to_layer: usize, distance: &impl Fn(Node) -> f32) -> Option<Ranked> {
        let rank = |node| Ranked::new(node, distance(node));
        let mut best = rank(self.entry?);
        for layer in (to_layer + 2..=self.level()).rev() {
            while let Some(next) = self.links(best.node(), layer).iter().map(|link| rank(link.node)).min()
                && next.order() < best.order()
            {
                best = next;
            }
        }
        if to_layer < self.level() {
            let near = self.search_layer(best, to_layer + 1, LANDING_EFFORT, distance, |_| true, usize::MAX);
            best = Ranked::new(near[0].node, near[0].distance);
        }
        Some(best)
    }

    fn search_layer(
        &self,
        start: Ranked,
        layer: usize,
        effort: usize,
        distance: &impl Fn(Node) -> f32,
        mut wanted: impl FnMut(Node) -> bool,
        max_visits: usize,
    ) -> Vec<Neighbour> {
        let mut seen = Seen::new(self.nodes.len());
        seen.add(start.node());
        let (mut to_visit, mut found) = (BinaryHeap::with_capacity(512), BinaryHeap::with_capacity(256));
        let (mut fresh, mut ranked) = (Vec::new(), vec![start]);
        // Only what is nearer than this can still be among the found.
        let mut bound = u64::MAX;
        let mut links_left = max_visits.saturating_mul(self.most_links(layer));
        loop {
            for &candidate in &ranked {
                if u64::from(candidate.order()) >= bound {
                    continue;
                }
                to_visit.push(Reverse(candidate));
                if !wanted(candidate.node()) {
                    continue;
                }
                if found.len() < effort {
                    found.push(candidate);
                } else if let Some(mut farthest) = found.peek_mut() {
                    *farthest = candidate;
                }
                if found.len() == effort {
                    bound = found.peek().map_or(0, |farthest| farthest.order().into());
                }
            }
            let is_worthwhile = |next: &Reverse<Ranked>| u64::from(next.0.order()) <= bound && links_left > 0;
            let Some(Reverse(next)) = to_visit.pop().filter(is_worthwhile) else { break };
            // In two passes with no branch to guess, so that the processor fetches several vectors at once.
            let links = self.links(next.node(), layer);
            links_left = links_left.saturating_sub(links.len());
            seen.add_all(links, &mut fresh);
            ranked.clear();
            ranked.extend(fresh.iter().map(|&node| Ranked::new(node, distance(node))));
        }
        let mut found = found.into_vec();
        found.sort_unstable();
        found.into_iter().map(Ranked::neighbour).collect()
    }

    /// Adds a node that is not in the graph, choosing its links among the `effort` nearest.
    pub fn insert(&mut self, node: Node, effort: usize, distance: impl Fn(Node, Node) -> f32) {
        // One node in eight reaches the next layer, so that few small clusters have none there.
        let level = (self.levels.u64(..).trailing_zeros() as usize / 3).min(Graph::MAX_LEVEL);
        if self.nodes.len() <= node as usize {
            self.nodes.resize_with(node as usize + 1, Layers::new);
        }
        self.nodes[node as usize] = smallvec![Vec::new(); level + 1];
        let to_node = |other| distance(node, other);
        if let Some(mut start) = self.descend(level, &to_node) {
            for layer in (0..=level.min(self.level())).rev() {
                // Data often comes one cluster after another, and the upper layers may not know the newest yet.
                if let Some(latest) = self.latest.filter(|_| layer == 0) {
                    start = start.min(Ranked::new(latest, to_node(latest)));
                }
                let near =
                    self.search_layer(start, layer, effort.max(self.m), &to_node, |_| true, usize::MAX);
                start = Ranked::new(near[0].node, near[0].distance);
                self.connect(node, layer, &near, &distance);
            }
        }
        self.latest = Some(node);
        if self.entry.is_none() || level > self.level() {
            self.entry = Some(node);
        }
    }

    /// Links a node to some of `near`, which are nearest first: those that lie in different directions,
    /// and then others if that made too few.
    fn connect(
        &mut self,
        node: Node,
        layer: usize,
        near: &[Neighbour],
        distance: &impl Fn(Node, Node) -> f32,
    ) {
        for candidate in near {
            if !self.has_room(node, layer) {
                return;
            }
            let is_in_the_way = |link: &Neighbour| {
                link.node == candidate.node || distance(link.node, candidate.node) < candidate.distance
            };
            if !self.links(node, layer).iter().any(is_in_the_way) {
                self.offer_link(node, *candidate, layer, distance);
            }
        }
        for candidate in near {
            if self.links(node, layer).len() >= self.fewest_links() {
                return;
            }
            if self.are_linked(node, candidate.node, layer) {
                continue;
            }
            if self.has_room(candidate.node, layer) {
                self.link(node, candidate.node, layer, candidate.distance);
            } else {
                self.split_link(node, *candidate, layer, distance);
            }
        }
    }

    /// Links `node` to `other`. If that is full, it gives up a longer link, best one that `node` makes needless.
    fn offer_link(
        &mut self,
        node: Node,
        other: Neighbour,
        layer: usize,
        distance: &impl Fn(Node, Node) -> f32,
    ) {
        if !self.has_room(other.node, layer) {
            let can_go = |link: &&Neighbour| {
                link.distance > other.distance && self.links(link.node, layer).len() > self.fewest_links()
            };
            let longer = self.links(other.node, layer).iter().filter(can_go);
            let mut longer: SmallVec<[Ranked; 32]> =
                longer.map(|link| Ranked::new(link.node, link.distance)).collect();
            longer.sort_unstable_by_key(|&link| Reverse(link));
            let is_needless = |link: &&Ranked| distance(node, link.node()) < link.neighbour().distance;
            let Some(dropped) = longer.iter().find(is_needless).or(longer.first()) else { return };
            self.unlink(other.node, dropped.node(), layer);
        }
        self.link(node, other.node, layer, other.distance);
    }

    /// Puts `node` in the middle of one of the links of `other`, which is full. Nothing is cut off by that.
    fn split_link(
        &mut self,
        node: Node,
        other: Neighbour,
        layer: usize,
        distance: &impl Fn(Node, Node) -> f32,
    ) {
        let ends =
            self.links(other.node, layer).iter().filter(|link| !self.are_linked(node, link.node, layer));
        let Some(end) = ends.map(|link| Ranked::new(link.node, distance(node, link.node))).min() else {
            return;
        };
        self.unlink(other.node, end.node(), layer);
        self.link(node, other.node, layer, other.distance);
        self.link(node, end.node(), layer, end.neighbour().distance);
    }

    /// Takes a node out, and links its neighbours to each other.
    pub fn remove(&mut self, node: Node, distance: impl Fn(Node, Node) -> f32) {
        self.latest.take_if(|latest| *latest == node);
        let layers = std::mem::take(&mut self.nodes[node as usize]);
        for (layer, links) in layers.iter().enumerate() {
            for link in links {
                self.nodes[link.node as usize][layer].retain(|back| back.node != node);
            }
        }
        if self.entry == Some(node) {
            let peer = layers.last().and_then(|links| links.first());
            self.entry = peer.map(|peer| peer.node).or_else(|| self.highest());
        }
        for (layer, links) in layers.iter().enumerate() {
            for link in links {
                self.mend(link.node, layer, links, &distance);
            }
        }
    }

    /// Gives a node another number, which is not in use but has been.
    pub fn renumber(&mut self, from: Node, to: Node) {
        self.latest.take_if(|latest| *latest == from);
        let layers = std::mem::take(&mut self.nodes[from as usize]);
        for (layer, links) in layers.iter().enumerate() {
            for link in links {
                if let Some(back) =
                    self.nodes[link.node as usize][layer].iter_mut().find(|back| back.node == from)
                {
                    back.node = to;
                }
            }
        }
        self.nodes[to as usize] = layers;
        if self.entry == Some(from) {
            self.entry = Some(to);
        }
    }

    /// Finds new links for a node that has lost one, among the `others` that lost theirs with it.
    fn mend(
        &mut self,
        node: Node,
        layer: usize,
        others: &[Neighbour],
        distance: &impl Fn(Node, Node) -> f32,
    ) {
        let links = self.links(node, layer).len();
        if links >= self.most_links(layer).min(PLENTY) {
            return;
        }
        let others = others.iter().take(PLENTY).map(|other| other.node);
        let open = others.filter(|&other| other != node && !self.are_linked(node, other, layer));
        let measured = |other| Neighbour { node: other, distance: distance(node, other) };
        // Upper layers hold the long ways, and are small enough to get full care.
        if layer > 0 || links < self.fewest_links() {
            return self.connect(node, layer, &nearest(PLENTY, open.map(measured)), distance);
        }
        let tried = open.filter(|&other| self.has_room(other, layer)).take(TRIED_FOR_ONE_LINK);
        if let Some(other) = tried.map(measured).min_by(|a, b| a.distance.total_cmp(&b.distance)) {
            self.link(node, other.node, layer, other.distance);
        }
    }
}

/// A set of nodes, one bit each.
struct Seen(Vec<u64>);

impl Seen {
    fn new(nodes: usize) -> Seen {
        Seen(vec![0; nodes.div_ceil(64)])
    }

    /// Returns whether it is new.
    #[inline]
    fn add(&mut self, node: Node) -> bool {
        let (word, bit) = (&mut self.0[node as usize / 64], 1 << (node % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    }

    /// Leaves those that are new in `fresh`.
    #[inline]
    fn add_all(&mut self, links: &[Neighbour], fresh: &mut Vec<Node>) {
        fresh.resize(links.len(), 0);
        let mut count = 0;
        for link in links {
            fresh[count] = link.node;
            count += usize::from(self.add(link.node));
        }
        fresh.truncate(count);
    }
}

#[cfg(test)]
mod tests {
    use super::super::{distance::squared_l2, nearest};
    use super::*;

    /// Adds and removes at random, and returns the share of the ten nearest that searches then find.
    fn recall_after_churn(m: usize, mut point: impl FnMut(&mut fastrand::Rng) -> [f32; 6]) -> f64 {
        let mut rng = fastrand::Rng::with_seed(7);
        let points = Vec::from_iter((0..600).map(|_| point(&mut rng)));
        let between = |a: Node, b: Node| squared_l2(&points[a as usize], &points[b as usize]);
        let (mut graph, mut present) = (Graph::new(m), vec![false; points.len()]);
        for node in (0..600).chain((0..700).map(|_| rng.u32(..600))) {
            present[node as usize] ^= true;
            if present[node as usize] { graph.insert(node, 30, between) } else { graph.remove(node, between) }
        }
        assert!(Graph::with_links(m, graph.nodes.clone()).is_some());
        let within_bounds =
            |layers: &Layers| (0..layers.len()).all(|at| layers[at].len() <= graph.most_links(at));
        assert!(graph.nodes.iter().all(within_bounds));
        let nodes = Vec::from_iter((0..600).filter(|&node| present[node as usize]));
        assert_eq!(graph.search(600, |node| between(0, node), |_| true, usize::MAX).len(), nodes.len());
        let hits = |query| {
            let exact =
                nearest(10, nodes.iter().map(|&node| Neighbour { node, distance: between(query, node) }));
            let found = graph.search(40, |node| between(query, node), |_| true, usize::MAX);
            found[..10].iter().filter(|found| found.distance <= exact[9].distance).count()
        };
        (0..50).map(hits).sum::<usize>() as f64 / 500.0
    }

    #[test]
    fn the_graph_stays_sound_and_finds_the_nearest_as_nodes_come_and_go() {
        for m in [4, 16] {
            assert!(recall_after_churn(m, |rng| [(); 6].map(|()| rng.f32())) > 0.97);
            assert!(recall_after_churn(m, |_| [1.0; 6]) == 1.0);
        }
    }

    #[test]
    fn links_that_are_not_mutual_are_refused() {
        let graph = |links: &[&[Node]]| {
            let layers =
                |to: &&[Node]| smallvec![to.iter().map(|&node| Neighbour { node, distance: 0.0 }).collect()];
            Graph::with_links(4, links.iter().map(layers).collect())
        };
        assert!(graph(&[&[1], &[0], &[]]).is_some());
        let unsound: [&[&[Node]]; 4] = [&[&[1], &[]], &[&[0]], &[&[1, 1], &[0, 0]], &[&[5]]];
        assert!(unsound.into_iter().all(|links| graph(links).is_none()));
    }
}
