//! The elements of a long list, in short packed runs, so that a change moves few bytes and a trim drops whole runs.

use std::collections::VecDeque;
use std::ops::Range;

use super::{End, listpack_size};
use crate::protocol::Bytes;
use crate::types::packed::{Iter, Packed};

/// From here on a node takes only what fits the allocation that it has.
const FULL_NODE_LEN: usize = 128;
/// With its header and one more element's framing, a node then fits an allocation of 2 KB.
const MAX_NODE_BYTES: usize = 2032;
const MAX_PACKED_ELEMENT: usize = 512;

#[derive(Clone, Default)]
pub struct Nodes {
    /// None is empty.
    nodes: VecDeque<Node>,
    len: usize,
    size: usize,
}

#[derive(Clone, Default)]
struct Node {
    /// The number of its first element. Numbers run on from node to node, and may start anywhere.
    first: isize,
    /// The sum of `listpack_size` over its elements.
    size: usize,
    body: Body,
}

#[derive(Clone)]
enum Body {
    Packed(Packed),
    Lone(Bytes),
}

impl Default for Body {
    fn default() -> Body {
        Body::Packed(Packed::default())
    }
}

impl Node {
    fn of(element: &[u8]) -> Node {
        let is_short = element.len() <= MAX_PACKED_ELEMENT;
        let body =
            if is_short { Body::Packed([element].into_iter().collect()) } else { Body::Lone(element.into()) };
        Node { first: 0, size: listpack_size(element), body }
    }

    #[inline]
    fn len(&self) -> usize {
        if let Body::Packed(packed) = &self.body { packed.len() } else { 1 }
    }

    #[inline]
    fn iter(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        match &self.body {
            Body::Packed(packed) => packed.iter().chain(None),
            Body::Lone(element) => Iter::default().chain(Some(&**element)),
        }
    }

    #[inline]
    fn get(&self, index: usize) -> Bytes {
        match &self.body {
            Body::Packed(packed) => {
                packed.iter_from(packed.place(index)).next().expect("it is in range").into()
            }
            Body::Lone(element) => element.clone(),
        }
    }

    /// Whether it is packed and would still be within the limits with so many elements and bytes more.
    #[inline]
    fn has_room(&self, elements: usize, bytes: usize) -> bool {
        matches!(&self.body, Body::Packed(packed)
            if (packed.len() + elements <= FULL_NODE_LEN || elements + bytes <= packed.spare())
            && packed.raw().len() + packed.len() + elements + bytes <= MAX_NODE_BYTES)
    }

    /// Puts `new` in place of `range`. There must be room for it, and a lone element can only be removed.
    #[inline]
    fn splice(&mut self, range: Range<usize>, new: &[&[u8]]) {
        let len = self.len();
        match &mut self.body {
            Body::Packed(packed) if range.len() < len || !new.is_empty() => {
                let place = packed.place(range.start);
                self.size += new.iter().copied().map(listpack_size).sum::<usize>();
                self.size -= packed.iter_from(place).take(range.len()).map(listpack_size).sum::<usize>();
                packed.splice(place, range.len(), new);
            }
            _ => *self = Node::default(),
        }
    }
}

impl<'a> FromIterator<&'a [u8]> for Nodes {
    fn from_iter<I: IntoIterator<Item = &'a [u8]>>(elements: I) -> Nodes {
        let mut nodes = Nodes::default();
        elements.into_iter().for_each(|element| nodes.insert(nodes.len, element));
        nodes
    }
}

impl Nodes {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The sum of `listpack_size` over the elements.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn heap_size(&self) -> usize {
        self.size + self.nodes.len() * size_of::<Node>()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.nodes.iter().flat_map(Node::iter)
    }

    /// The node of an element, and its place there.
    #[inline]
    fn locate(&self, index: usize) -> (usize, usize) {
        let (number, last) = (self.nodes[0].first + index as isize, self.nodes.len() - 1);
        let at = match index {
            0 => 0,
            _ if number >= self.nodes[last].first => last,
            _ => self.nodes.partition_point(|node| node.first <= number) - 1,
        };
        (at, (number - self.nodes[at].first) as usize)
    }

    #[inline]
    pub fn get(&self, index: usize) -> Bytes {
        let (at, within) = self.locate(index);
        self.nodes[at].get(within)
    }

    pub fn range<'a, T: From<&'a [u8]> + From<Bytes>>(&'a self, range: Range<usize>) -> Vec<T> {
        let mut found = Vec::with_capacity(range.len());
        let (mut at, mut within) = if range.is_empty() { (0, 0) } else { self.locate(range.start) };
        while found.len() < range.len() {
            match &self.nodes[at].body {
                Body::Packed(packed) => {
                    let count = (packed.len() - within).min(range.len() - found.len());
                    found.extend(packed.range(within..within + count).map(T::from));
                }
                Body::Lone(element) => found.push(element.clone().into()),
            }
            (at, within) = (at + 1, 0);
        }
        found
    }

    pub fn insert(&mut self, index: usize, element: &[u8]) {
        // After the element before it, so that a list that grows to the right fills its last node.
        let (at, within) = index.checked_sub(1).map_or((0, 0), |before| {
            let (at, within) = self.locate(before);
            (at, within + 1)
        });
        let fits = |node: &Node| element.len() <= MAX_PACKED_ELEMENT && node.has_room(1, element.len());
        self.len += 1;
        self.size += listpack_size(element);
        let changed = match self.nodes.get_mut(at) {
            Some(node) if fits(node) => {
                node.splice(within..within, &[element]);
                at..at + 1
            }
            Some(node) if within > 0 && within < node.len() => {
                let (later, mut rest) = (Vec::from_iter(node.iter().skip(within)), Node::default());
                rest.splice(0..0, &later);
                node.splice(within..node.len(), &[]);
                self.nodes.insert(at + 1, rest);
                self.nodes.insert(at + 1, Node::of(element));
                return self.tidy(at..at + 3);
            }
            _ => {
                let at = at + usize::from(within > 0);
                match self.nodes.get_mut(at).filter(|node| fits(node)) {
                    Some(node) => node.splice(0..0, &[element]),
                    None => self.nodes.insert(at, Node::of(element)),
                }
                at..at + 1
            }
        };
        self.renumber(changed);
    }

    pub fn set(&mut self, index: usize, element: &[u8]) {
        let (at, within) = self.locate(index);
        let (node, old) = (&self.nodes[at], self.nodes[at].get(within));
        if element.len() <= MAX_PACKED_ELEMENT && node.has_room(0, element.len().saturating_sub(old.len())) {
            self.size = self.size + listpack_size(element) - listpack_size(&old);
            self.nodes[at].splice(within..within + 1, &[element]);
        } else {
            self.remove_range(index..index + 1);
            self.insert(index, element);
        }
    }

    #[inline]
    pub fn pop(&mut self, end: End) -> Option<Bytes> {
        let node = if end == End::Left { self.nodes.front_mut() } else { self.nodes.back_mut() }?;
        let within = if end == End::Left { 0 } else { node.len() - 1 };
        let (element, size) = (node.get(within), node.size);
        if node.len() == 1 {
            self.remove_range(if end == End::Left { 0..1 } else { self.len - 1..self.len });
            return Some(element);
        }
        node.splice(within..within + 1, &[]);
        node.first += isize::from(end == End::Left);
        (self.len, self.size) = (self.len - 1, self.size + node.size - size);
        Some(element)
    }

    pub fn remove_range(&mut self, range: Range<usize>) {
        self.shorten(range, |node, part| node.splice(part, &[]));
    }

    /// Removes the copies of `element` in `range`.
    pub fn remove_copies(&mut self, range: Range<usize>, element: &[u8]) {
        self.shorten(range, |node, part| {
            let copies = node.iter().enumerate().filter(|(at, old)| part.contains(at) && *old == element);
            for at in Vec::from_iter(copies.map(|(at, _)| at)).into_iter().rev() {
                node.splice(at..at + 1, &[]);
            }
        });
    }

    /// Lets `remove` take elements from each node's part of `range`.
    fn shorten(&mut self, range: Range<usize>, remove: impl Fn(&mut Node, Range<usize>)) {
        if range.is_empty() {
            return;
        }
        let ((first, start), (last, end)) = (self.locate(range.start), self.locate(range.end - 1));
        for at in first..=last {
            let node = &mut self.nodes[at];
            let (len, size) = (node.len(), node.size);
            remove(node, if at == first { start } else { 0 }..if at == last { end + 1 } else { len });
            (self.len, self.size) = (self.len + node.len() - len, self.size + node.size - size);
        }
        self.tidy(first..last + 1);
    }

    /// Drops those of the changed nodes that are empty, and joins those that fit together.
    fn tidy(&mut self, changed: Range<usize>) {
        let mut kept = changed.start;
        for at in changed.clone() {
            let node = std::mem::take(&mut self.nodes[at]);
            match (&node.body, (kept > changed.start).then(|| &mut self.nodes[kept - 1])) {
                _ if node.len() == 0 => {}
                (Body::Packed(packed), Some(before)) if before.has_room(packed.len(), packed.raw().len()) => {
                    before.splice(before.len()..before.len(), &Vec::from_iter(packed.iter()));
                }
                _ => {
                    self.nodes[kept] = node;
                    kept += 1;
                }
            }
        }
        self.nodes.drain(kept..changed.end);
        if self.nodes.len() < self.nodes.capacity() / 8 {
            self.nodes.shrink_to(2 * self.nodes.len());
        }
        self.renumber(changed.start..kept);
    }

    /// Numbers the changed nodes, and those on whichever side of them are fewer.
    #[inline]
    fn renumber(&mut self, changed: Range<usize>) {
        let nodes = &mut self.nodes;
        if changed.start <= nodes.len() - changed.end {
            for at in (0..changed.end).rev() {
                nodes[at].first = nodes.get(at + 1).map_or(0, |next| next.first) - nodes[at].len() as isize;
            }
        } else {
            for at in changed.start..nodes.len() {
                nodes[at].first = nodes[at - 1].first + nodes[at - 1].len() as isize;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_agree_with_a_vector() {
        for lengths in [&[1, 2, 3][..], &[0, 1, 9, 60, 300, 513]] {
            let (mut rng, mut nodes, mut model) = (fastrand::Rng::with_seed(1), Nodes::default(), Vec::new());
            for step in 0..6000 {
                let element = vec![b'1' + rng.u8(..9); lengths[rng.usize(..lengths.len())]];
                let (len, index) = (model.len(), rng.usize(..=model.len()));
                let range = index..len.min(index + if step % 500 == 0 { 400 } else { rng.usize(..3) });
                match rng.u8(..if step % 3000 < 1500 { 10 } else { 20 }) {
                    0..7 => {
                        let index = [0, len, index][rng.usize(..3)];
                        nodes.insert(index, &element);
                        model.insert(index, element);
                    }
                    7 if index < len => {
                        nodes.set(index, &element);
                        model[index] = element;
                    }
                    8 => {
                        nodes.remove_copies(index..len.min(index + 200), &element);
                        model.extract_if(index..len.min(index + 200), |old| *old == element).count();
                    }
                    9 | 10 => {
                        nodes.remove_range(range.clone());
                        model.drain(range);
                    }
                    11..15 if len > 0 => assert_eq!(nodes.pop(End::Left), Some(model.remove(0).into())),
                    _ => assert_eq!(nodes.pop(End::Right), model.pop().map(Bytes::from)),
                }
                let part = index.min(model.len())..model.len().min(index + 150);
                assert!(nodes.range::<Bytes>(part.clone()).iter().map(|found| &**found).eq(&model[part]));
                assert_eq!(nodes.len(), model.len());
                if step % 50 == 0 {
                    assert!(nodes.iter().eq(&model) && nodes.iter().rev().eq(model.iter().rev()));
                    assert_eq!(nodes.size(), nodes.iter().map(listpack_size).sum::<usize>());
                }
            }
        }
    }

    #[test]
    fn a_list_that_grows_at_either_end_fills_its_nodes() {
        let mut nodes = Nodes::default();
        (0..1280).for_each(|step| nodes.insert(if step % 2 == 0 { 0 } else { step }, b"job"));
        assert!(nodes.nodes.len() <= 11);
    }
}
