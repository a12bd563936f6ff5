//! An ordered sequence in which finding, adding and removing, also by rank, take logarithmic time.

use std::ops::Range;

/// The most items in a leaf, and the most children of a branch.
const LEAF: usize = 64;
const BRANCH: usize = 32;

/// A B+ tree that counts what lies under each child. Its callers compare the items, so their order may
/// depend on data kept elsewhere. What they say is `before` must be so for no item after one that is not.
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

/// The way down to one item.
pub trait Path<T> {
    fn child(&mut self, children: &[Child<T>]) -> usize;
    fn item(&self, items: &[T]) -> usize;
}

/// To the item with this rank.
pub struct Rank(pub usize);

impl<T> Path<T> for Rank {
    #[inline]
    fn child(&mut self, children: &[Child<T>]) -> usize {
        let mut at = 0;
        while self.0 >= children[at].len {
            self.0 -= children[at].len;
            at += 1;
        }
        at
    }

    #[inline]
    fn item(&self, _: &[T]) -> usize {
        self.0
    }
}

/// To the last item that is before.
pub struct Last<F>(pub F);

impl<T, F: Fn(&T) -> bool> Path<T> for Last<F> {
    #[inline]
    fn child(&mut self, children: &[Child<T>]) -> usize {
        children[1..].partition_point(|child| self.0(&child.first))
    }

    #[inline]
    fn item(&self, items: &[T]) -> usize {
        items.partition_point(&self.0) - 1
    }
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

    /// How many items at the start are `before`.
    #[inline]
    pub fn partition_point(&self, before: impl Fn(&T) -> bool) -> usize {
        let (mut tree, mut rank) = (self, 0);
        loop {
            match tree {
                RankTree::Leaf(items) => return rank + items.partition_point(before),
                RankTree::Branch(children) => {
                    let at = Last(&before).child(children);
                    rank += children[..at].iter().map(|child| child.len).sum::<usize>();
                    tree = &children[at].tree;
                }
            }
        }
    }

    /// The leaf that holds `rank`, and the place in it.
    #[inline]
    fn leaf(&self, mut rank: Rank) -> (&[T], usize) {
        let mut tree = self;
        loop {
            match tree {
                RankTree::Leaf(items) => return (items, rank.0),
                RankTree::Branch(children) => tree = &children[rank.child(children)].tree,
            }
        }
    }

    pub fn range(&self, ranks: Range<usize>) -> Iter<'_, T> {
        Iter { tree: self, ranks, front: &[], back: &[] }
    }

    pub fn replace(&mut self, mut path: impl Path<T>, item: T) {
        match self {
            RankTree::Leaf(items) => {
                let at = path.item(items);
                items[at] = item;
            }
            RankTree::Branch(children) => {
                let at = path.child(children);
                children[at].tree.replace(path, item);
                children[at].first = children[at].tree.first();
            }
        }
    }

    /// Adds an item after those that are `before`.
    pub fn insert(&mut self, before: impl Fn(&T) -> bool, item: T) {
        if let Some(later) = self.insert_below(&before, item) {
            *self = RankTree::Branch(vec![Child::new(std::mem::take(self)), later]);
        }
    }

    /// Returns a new sibling if this node had to split.
    fn insert_below(&mut self, before: &impl Fn(&T) -> bool, item: T) -> Option<Child<T>> {
        let appending = match self {
            RankTree::Leaf(items) => {
                let at = items.partition_point(before);
                items.insert(at, item);
                at + 1 == items.len()
            }
            RankTree::Branch(children) => {
                let at = Last(before).child(children);
                let child = &mut children[at];
                let later = child.tree.insert_below(before, item);
                (child.len, child.first) = (child.len + 1, child.tree.first());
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

    pub fn remove(&mut self, path: impl Path<T>) -> T {
        let item = self.remove_below(path);
        if let RankTree::Branch(children) = self
            && children.len() == 1
        {
            *self = children.remove(0).tree;
        }
        item
    }

    fn remove_below(&mut self, mut path: impl Path<T>) -> T {
        let children = match self {
            RankTree::Leaf(items) => return items.remove(path.item(items)),
            RankTree::Branch(children) => children,
        };
        let at = path.child(children);
        let child = &mut children[at];
        let item = child.tree.remove_below(path);
        child.len -= 1;
        let (load, limit) = child.tree.load();
        if load < limit / 4 {
            Self::rebalance(children, at.saturating_sub(1));
        } else {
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
            let (leaf, at) = self.tree.leaf(Rank(rank));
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
            let (leaf, at) = self.tree.leaf(Rank(rank));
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
                tree.insert(|&other| other < item, item);
                model.insert(rank, item);
            } else {
                let rank = if rng.bool() { 0 } else { rng.usize(..model.len()) };
                let item = model.remove(rank);
                let removed = if step % 2 == 0 {
                    tree.remove(Rank(rank))
                } else {
                    tree.remove(Last(|&other: &u32| other <= item))
                };
                assert_eq!(removed, item);
            }
            if step % 4000 == 0 {
                assert!(tree.range(0..model.len()).eq(model.iter().copied()));
                assert!(tree.range(0..model.len()).rev().eq(model.iter().rev().copied()));
            }
        }
        while let Some(last) = model.pop() {
            assert_eq!(tree.remove(Rank(model.len())), last);
        }
    }
}
