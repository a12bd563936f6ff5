//! A sequence in which finding, adding and removing by position all take logarithmic time.

use std::ops::Range;

/// The most items in a leaf, and the most children of a branch.
const LEAF: usize = 64;
const BRANCH: usize = 32;

/// A B+ tree that counts what lies under each child. It never compares items, so their order may
/// depend on data kept elsewhere.
#[derive(Clone)]
pub enum RankTree<T> {
    Leaf(Vec<T>),
    Branch(Vec<Child<T>>),
}

#[derive(Clone)]
pub struct Child<T> {
    first: T,
    len: usize,
    tree: RankTree<T>,
}

impl<T: Copy> Child<T> {
    fn new(tree: RankTree<T>) -> Child<T> {
        let len = match &tree {
            RankTree::Leaf(items) => items.len(),
            RankTree::Branch(children) => children.iter().map(|child| child.len).sum(),
        };
        Child { first: tree.first(), len, tree }
    }
}

/// The child that holds `rank`, and the rank within it. A rank past the end falls to the last child.
#[inline]
fn locate<T>(children: &[Child<T>], mut rank: usize) -> (usize, usize) {
    let mut at = 0;
    while at + 1 < children.len() && rank >= children[at].len {
        rank -= children[at].len;
        at += 1;
    }
    (at, rank)
}

/// Splits off the later half of a node, or only its last element when the sequence is growing at its
/// end, so that ascending scores such as timestamps leave full nodes behind.
fn split<T>(elements: &mut Vec<T>, appending: bool) -> Vec<T> {
    let mut later = Vec::with_capacity(elements.len());
    later.extend(elements.drain(if appending { elements.len() - 1 } else { elements.len() / 2 }..));
    later
}

impl<T> Default for RankTree<T> {
    fn default() -> Self {
        RankTree::Leaf(Vec::new())
    }
}

impl<T: Copy> RankTree<T> {
    fn first(&self) -> T {
        match self {
            RankTree::Leaf(items) => items[0],
            RankTree::Branch(children) => children[0].first,
        }
    }

    /// How many elements this node has, and the number at which it must split.
    fn load(&self) -> (usize, usize) {
        match self {
            RankTree::Leaf(items) => (items.len(), LEAF),
            RankTree::Branch(children) => (children.len(), BRANCH),
        }
    }

    /// How many items at the start are `before`, which must hold for none after them.
    #[inline]
    pub fn partition_point(&self, before: impl Fn(&T) -> bool) -> usize {
        let (mut tree, mut rank) = (self, 0);
        loop {
            match tree {
                RankTree::Leaf(items) => return rank + items.partition_point(before),
                RankTree::Branch(children) => {
                    let at = children[1..].partition_point(|child| before(&child.first));
                    rank += children[..at].iter().map(|child| child.len).sum::<usize>();
                    tree = &children[at].tree;
                }
            }
        }
    }

    /// The leaf that holds `rank`, and the place in it.
    #[inline]
    fn leaf(&self, mut rank: usize) -> (&[T], usize) {
        let mut tree = self;
        loop {
            match tree {
                RankTree::Leaf(items) => return (items, rank),
                RankTree::Branch(children) => {
                    let (at, within) = locate(children, rank);
                    (tree, rank) = (&children[at].tree, within);
                }
            }
        }
    }

    pub fn range(&self, ranks: Range<usize>) -> Iter<'_, T> {
        Iter { tree: self, ranks, front: &[], back: &[] }
    }

    pub fn replace(&mut self, rank: usize, item: T) {
        match self {
            RankTree::Leaf(items) => items[rank] = item,
            RankTree::Branch(children) => {
                let (at, within) = locate(children, rank);
                children[at].tree.replace(within, item);
                children[at].first = children[at].tree.first();
            }
        }
    }

    pub fn insert(&mut self, rank: usize, item: T) {
        if let Some(later) = self.insert_below(rank, item) {
            *self = RankTree::Branch(vec![Child::new(std::mem::take(self)), later]);
        }
    }

    /// Returns a new sibling if this node had to split.
    fn insert_below(&mut self, rank: usize, item: T) -> Option<Child<T>> {
        let appending = match self {
            RankTree::Leaf(items) => {
                items.insert(rank, item);
                rank + 1 == items.len()
            }
            RankTree::Branch(children) => {
                let (at, within) = locate(children, rank);
                let child = &mut children[at];
                let later = child.tree.insert_below(within, item);
                child.len += 1;
                if within == 0 {
                    child.first = item;
                }
                let later = later?;
                child.len -= later.len;
                children.insert(at + 1, later);
                false
            }
        };
        self.split_if_full(appending)
    }

    fn split_if_full(&mut self, appending: bool) -> Option<Child<T>> {
        let (load, limit) = self.load();
        (load >= limit).then(|| {
            Child::new(match self {
                RankTree::Leaf(items) => RankTree::Leaf(split(items, appending)),
                RankTree::Branch(children) => RankTree::Branch(split(children, appending)),
            })
        })
    }

    pub fn remove(&mut self, rank: usize) -> T {
        let item = self.remove_below(rank);
        if let RankTree::Branch(children) = self
            && children.len() == 1
        {
            *self = children.remove(0).tree;
        }
        item
    }

    fn remove_below(&mut self, rank: usize) -> T {
        let children = match self {
            RankTree::Leaf(items) => return items.remove(rank),
            RankTree::Branch(children) => children,
        };
        let (at, within) = locate(children, rank);
        let child = &mut children[at];
        let item = child.tree.remove_below(within);
        child.len -= 1;
        let (load, limit) = child.tree.load();
        if load < limit / 4 {
            Self::rebalance(children, at.saturating_sub(1));
        } else if within == 0 {
            child.first = child.tree.first();
        }
        item
    }

    /// Joins a child with the next one, and splits the result evenly if it is too large.
    fn rebalance(children: &mut Vec<Child<T>>, at: usize) {
        let later = children.remove(at + 1).tree;
        let mut joined = std::mem::take(&mut children[at].tree);
        match (&mut joined, later) {
            (RankTree::Leaf(items), RankTree::Leaf(more)) => items.extend(more),
            (RankTree::Branch(children), RankTree::Branch(more)) => children.extend(more),
            _ => unreachable!("siblings are equally deep"),
        }
        if let Some(later) = joined.split_if_full(false) {
            children.insert(at + 1, later);
        }
        children[at] = Child::new(joined);
    }
}

pub struct Iter<'a, T> {
    tree: &'a RankTree<T>,
    ranks: Range<usize>,
    /// What is left of the leaf at each end.
    front: &'a [T],
    back: &'a [T],
}

impl<T: Copy> Iterator for Iter<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        let rank = self.ranks.next()?;
        if self.front.is_empty() {
            let (leaf, at) = self.tree.leaf(rank);
            self.front = &leaf[at..];
        }
        self.front.split_off_first().copied()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.ranks.size_hint()
    }
}

impl<T: Copy> DoubleEndedIterator for Iter<'_, T> {
    #[inline]
    fn next_back(&mut self) -> Option<T> {
        let rank = self.ranks.next_back()?;
        if self.back.is_empty() {
            let (leaf, at) = self.tree.leaf(rank);
            self.back = &leaf[..=at];
        }
        self.back.split_off_last().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_agrees_with_a_sorted_vector_as_it_grows_and_shrinks() {
        let (mut rng, mut tree, mut model) = (fastrand::Rng::with_seed(1), RankTree::default(), Vec::new());
        for step in 0..40_000 {
            if rng.u32(..36_000) > step || model.is_empty() {
                let item = if step % 3 == 0 { 50_000 + step } else { rng.u32(..50_000) };
                let rank = tree.partition_point(|&other| other < item);
                assert_eq!(rank, model.partition_point(|&other| other < item));
                tree.insert(rank, item);
                model.insert(rank, item);
            } else {
                let rank = if rng.bool() { 0 } else { rng.usize(..model.len()) };
                assert_eq!(tree.remove(rank), model.remove(rank));
            }
            if step % 4000 == 0 {
                assert!(tree.range(0..model.len()).eq(model.iter().copied()));
                assert!(tree.range(0..model.len()).rev().eq(model.iter().rev().copied()));
            }
        }
        while let Some(last) = model.pop() {
            assert_eq!(tree.remove(model.len()), last);
        }
    }
}
