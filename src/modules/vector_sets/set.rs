//! A vector set: its members, and the two ways to find the nearest.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::OnceLock;

use super::projection::Projection;
use super::stored_form;
use super::vectors::{Quantisation, Scale, Vectors};
use crate::modules::neighbours::{self, Graph, Neighbour, Node};
use crate::protocol::{Bytes, text};
use crate::rdb::{self, ModuleReader, ModuleWriter};
use crate::types::{Element, Elements, ModuleType};

/// Up to this many members, looking at them all is as quick as the graph, and exact.
pub const SMALL: usize = 1000;
pub const DEFAULT_M: usize = 16;
pub const DEFAULT_BUILD_EFFORT: usize = 200;
/// The graph chooses links so that half of Redis's effort in building, and a little more in searching,
/// finds at least as many of the true nearest. A sixth would find fewer in large sets.
const BUILD_EFFORT_DIVISOR: usize = 2;
const EXTRA_SEARCH_EFFORT: usize = 16;
const COMPONENTS_SHOWN: usize = 3;

#[derive(Clone)]
pub struct Member {
    pub name: Bytes,
    pub attributes: Option<Bytes>,
    /// Greater for one whose vector was given later.
    pub id: u64,
}

/// A member's node is its place in `members` and in `vectors`.
#[derive(Clone)]
pub struct VectorSet {
    /// A set from a dump has none until VINFO asks.
    pub uid: OnceLock<u64>,
    pub m: usize,
    pub projection: Option<Projection>,
    pub last_id: u64,
    pub(super) vectors: Vectors,
    /// A small set has none until something asks for it.
    pub(super) graph: OnceLock<Graph>,
    members: Vec<Member>,
    by_name: BTreeMap<Bytes, Node>,
    with_attributes: usize,
    /// What names and attributes hold on the heap.
    text_size: usize,
}

impl VectorSet {
    pub fn new(
        quantisation: Quantisation,
        dimensions: usize,
        m: usize,
        projection: Option<Projection>,
    ) -> VectorSet {
        VectorSet {
            uid: OnceLock::new(),
            m,
            projection,
            last_id: 0,
            vectors: Vectors::new(quantisation, dimensions),
            graph: OnceLock::new(),
            members: Vec::new(),
            by_name: BTreeMap::new(),
            with_attributes: 0,
            text_size: 0,
        }
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    #[inline]
    pub fn member(&self, node: Node) -> &Member {
        &self.members[node as usize]
    }

    pub fn node(&self, name: &[u8]) -> Option<Node> {
        self.by_name.get(name).copied()
    }

    pub fn names_from(&self, start: Bound<&[u8]>) -> impl Iterator<Item = &Bytes> {
        self.by_name.range::<[u8], _>((start, Bound::Unbounded)).map(|(name, _)| name)
    }

    /// How many members have attributes.
    pub fn with_attributes(&self) -> usize {
        self.with_attributes
    }

    pub fn graph(&self) -> &Graph {
        self.graph.get_or_init(|| {
            let mut graph = Graph::new(self.m);
            for node in 0..self.members.len() as Node {
                graph.insert(node, DEFAULT_BUILD_EFFORT / BUILD_EFFORT_DIVISOR, self.vectors.between());
            }
            graph
        })
    }

    /// Gives a member its vector. Returns its node, and whether it is new.
    pub fn insert(&mut self, name: &[u8], vector: &[f32], effort: usize) -> (Node, bool) {
        let earlier = self.node(name);
        self.vectors.push(vector);
        let node = match earlier {
            Some(node) => {
                self.vectors.swap_remove(node);
                self.last_id += 1;
                self.members[node as usize].id = self.last_id;
                node
            }
            None => self.push_member(name),
        };
        if let Some(graph) = self.graph.get_mut() {
            if earlier.is_some() {
                graph.remove(node, self.vectors.between());
            }
            graph.insert(node, effort / BUILD_EFFORT_DIVISOR, self.vectors.between());
        } else if self.members.len() > SMALL {
            self.graph();
        }
        (node, earlier.is_none())
    }

    /// Adds a member with a new name. Its vector and its links are the caller's to add.
    pub(super) fn push_member(&mut self, name: &[u8]) -> Node {
        let (node, name) = (self.members.len() as Node, Bytes::from(name));
        self.last_id += 1;
        self.text_size += name.heap_size();
        self.by_name.insert(name.clone(), node);
        self.members.push(Member { name, attributes: None, id: self.last_id });
        node
    }

    pub fn set_attributes(&mut self, node: Node, attributes: Option<&[u8]>) {
        let slot = &mut self.members[node as usize].attributes;
        if let Some(old) = slot.take() {
            self.with_attributes -= 1;
            self.text_size -= old.heap_size();
        }
        if let Some(new) = attributes {
            self.with_attributes += 1;
            self.text_size += slot.insert(new.into()).heap_size();
        }
    }

    pub fn remove(&mut self, name: &[u8]) -> bool {
        let Some(node) = self.by_name.remove(name) else { return false };
        let last = self.members.len() as Node - 1;
        self.set_attributes(node, None);
        if let Some(graph) = self.graph.get_mut() {
            graph.remove(node, self.vectors.between());
            graph.renumber(last, node);
        }
        self.vectors.swap_remove(node);
        self.text_size -= self.members.swap_remove(node as usize).name.heap_size();
        if let Some(moved) = self.members.get(node as usize) {
            self.by_name.insert(moved.name.clone(), node);
        }
        true
    }

    /// The `count` nearest of the members that are `wanted`, by looking at them all.
    pub fn scan(&self, vector: &[f32], count: usize, mut wanted: impl FnMut(Node) -> bool) -> Vec<Neighbour> {
        let query = self.vectors.query(vector);
        let nodes = (0..self.members.len() as Node).filter(|&node| wanted(node));
        let all = nodes.map(|node| Neighbour { node, distance: query.distance(0, &self.vectors, node) });
        // Of members that are equally near, Redis's scan has the oldest first.
        neighbours::nearest_by(count, all, |node| self.member(node).id)
    }

    /// At least the `effort` nearest that the graph leads to, in at most `max_visits` steps.
    pub fn walk(
        &self,
        vector: &[f32],
        effort: usize,
        wanted: impl FnMut(Node) -> bool,
        max_visits: usize,
    ) -> Vec<Neighbour> {
        let query = self.vectors.query(vector);
        let distance = |node| query.distance(0, &self.vectors, node);
        self.graph().search(effort.saturating_add(EXTRA_SEARCH_EFFORT), distance, wanted, max_visits)
    }

    /// All that can be asked of a member, apart from its links.
    fn contents(&self, node: Node) -> (Vec<u8>, u32, u32, &Option<Bytes>) {
        let Scale { length, range } = self.vectors.scale(node);
        (self.vectors.raw(node), length.to_bits(), range.to_bits(), &self.member(node).attributes)
    }

    fn described(&self, node: Node) -> Bytes {
        let vector = self.vectors.restored(node);
        let shown =
            vector.iter().take(COMPONENTS_SHOWN).map(|part| ((part * 100.0).round() / 100.0).to_string());
        let parts = Vec::from_iter(shown.chain((vector.len() > COMPONENTS_SHOWN).then(|| "...".into())));
        let attributes = self.member(node).attributes.as_ref().map(|json| format!(" {}", text(json)));
        format!("[{}]{}", parts.join(","), attributes.unwrap_or_default()).into()
    }
}

impl ModuleType for VectorSet {
    const NAME: &str = "vectorset";
    const VERSION: u16 = 0;
    const COPIES: bool = false;

    fn length(&self) -> usize {
        self.members.len()
    }

    /// The graph is counted even before it is built, so that reading never changes the figure.
    fn heap_size(&self) -> usize {
        let count = self.members.len();
        let links = size_of::<Neighbour>() * count.min(2 * self.m) + size_of::<neighbours::Layers>();
        let each = size_of::<(Member, Scale, Bytes, Node)>() + self.vectors.bytes_each() + links;
        let matrix = self.projection.as_ref().map_or(0, |projection| size_of_val(&*projection.cells));
        size_of::<VectorSet>() + count * each + self.text_size + matrix
    }

    fn is_spent(&self) -> bool {
        self.members.is_empty()
    }

    fn save(&self, out: &mut ModuleWriter) {
        stored_form::save(self, out);
    }

    fn load(input: &mut ModuleReader, version: u16) -> rdb::Result<VectorSet> {
        rdb::ensure(version == VectorSet::VERSION, stored_form::UNKNOWN_FORM)?;
        stored_form::load(input)
    }

    fn elements(&self) -> Elements<'_> {
        Box::new(self.by_name.iter().map(|(name, &node)| Element::Field(name.clone(), self.described(node))))
    }

    fn equals(&self, other: &VectorSet) -> bool {
        let form =
            |set: &VectorSet| (set.members.len(), set.m, set.vectors.dimensions, set.vectors.quantisation());
        let mut pairs = self.by_name.iter().zip(&other.by_name);
        form(self) == form(other)
            && self.projection == other.projection
            && pairs.all(|(a, b)| a.0 == b.0 && self.contents(*a.1) == other.contents(*b.1))
    }
}
