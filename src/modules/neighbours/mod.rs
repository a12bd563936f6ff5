//! Nearest neighbours, for vector sets and search: distances, an exact scan and a graph.

pub mod distance;
mod graph;

use std::collections::BinaryHeap;

pub use graph::{Graph, Layers};

/// A vector's number, which its owner chooses. Tables are as long as the greatest, so keep them dense.
pub type Node = u32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    pub node: Node,
    pub distance: f32,
}

/// A neighbour as one number that sorts by distance and then by node, which makes heaps quick.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ranked(u64);

const SIGN: u32 = 1 << 31;

impl Ranked {
    /// A distance that is not a number sorts last.
    #[inline]
    fn new(node: Node, distance: f32) -> Ranked {
        let order = match distance.to_bits() {
            _ if distance.is_nan() => u32::MAX,
            bits if distance < 0.0 => !bits,
            bits => bits | SIGN,
        };
        Ranked(u64::from(order) << 32 | u64::from(node))
    }

    #[inline]
    fn node(self) -> Node {
        self.0 as Node
    }

    #[inline]
    fn order(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn neighbour(self) -> Neighbour {
        let order = self.order();
        let distance = f32::from_bits(if order & SIGN == 0 { !order } else { order & !SIGN });
        Neighbour { node: self.node(), distance }
    }
}

/// The `count` nearest of these, nearest first. Equals keep the order that they came in.
pub fn nearest(count: usize, all: impl IntoIterator<Item = Neighbour>) -> Vec<Neighbour> {
    let mut place = 0;
    nearest_by(count, all, |_| {
        place += 1;
        place
    })
}

/// Like `nearest`, with equals in the order of their `rank`.
pub fn nearest_by(
    count: usize,
    all: impl IntoIterator<Item = Neighbour>,
    mut rank: impl FnMut(Node) -> u64,
) -> Vec<Neighbour> {
    let mut kept: BinaryHeap<(u32, u64, Ranked)> = BinaryHeap::new();
    for Neighbour { node, distance } in all {
        let ranked = Ranked::new(node, distance);
        if kept.len() < count {
            kept.push((ranked.order(), rank(node), ranked));
        } else if let Some(mut farthest) = kept.peek_mut().filter(|farthest| ranked.order() <= farthest.0) {
            *farthest = (ranked.order(), rank(node), ranked).min(*farthest);
        }
    }
    let mut kept = kept.into_vec();
    kept.sort_unstable();
    kept.into_iter().map(|(.., ranked)| ranked.neighbour()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_keeps_the_nearest_and_the_order_of_equals() {
        let all = [(9, 0.5), (8, f32::NAN), (7, -2.0), (6, 0.5), (5, 0.0), (4, 0.5), (3, -1.0)];
        let found = |count| nearest(count, all.map(|(node, distance)| Neighbour { node, distance }));
        let pairs = Vec::from_iter(found(5).iter().map(|found| (found.node, found.distance)));
        assert_eq!(pairs, [(7, -2.0), (3, -1.0), (5, 0.0), (9, 0.5), (6, 0.5)]);
        assert!(found(100)[6].distance.is_nan());
        assert_eq!(found(0), []);
    }
}
