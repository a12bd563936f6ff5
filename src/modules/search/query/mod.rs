//! The query language: its tree, how each dialect is read, and how words are expanded.

mod attributes;
mod expansion;
mod explanation;
mod lexer;
mod parser;
mod ranges;
mod tags;
mod vectors;

use std::collections::BTreeMap;
use std::ops::Bound;

pub use expansion::Expansion;
pub use parser::{Syntax, parse};
pub use ranges::{UNITS, bound};

use super::index::{Circle, Relation, Shape};
use super::schema::{ALL_FIELDS, FieldMask};
use super::text::Pattern;
use crate::protocol::{Bytes, Error};

pub type Parameters<'a> = BTreeMap<&'a [u8], &'a [u8]>;

pub struct Node {
    pub kind: Kind,
    pub children: Vec<Node>,
    pub fields: FieldMask,
    /// If one was given.
    pub weight: Option<f64>,
    pub slop: Option<u32>,
    pub in_order: bool,
    pub phonetic: Option<bool>,
    /// Not to be expanded.
    pub verbatim: bool,
    /// The levels below it.
    depth: usize,
    /// A fault in its parameters. If the syntax is right, Redis reports the first in the tree's order.
    fault: Option<Error>,
}

/// A field is known by its place in the schema.
pub enum Kind {
    Everything,
    Nothing,
    Word(Vec<u8>),
    /// A stem, sound or synonym group.
    Derived(Vec<u8>),
    Pattern(Pattern),
    And,
    Phrase,
    Or,
    Not,
    Optional,
    /// Its children are words, patterns and intersections of words.
    Tags(usize),
    Numbers(usize, (Bound<f64>, Bound<f64>)),
    Circle(usize, Circle),
    Shape(usize, Relation, Box<Shape>, Bytes),
    Missing(usize),
    /// A child filters the nearest neighbours.
    Vector(Box<VectorQuery>),
    Keys(Vec<Bytes>),
}

pub struct VectorQuery {
    pub field: usize,
    pub reach: Reach,
    pub vector: Bytes,
    /// The parameter that held the vector.
    pub parameter: Bytes,
    pub options: Vec<(Bytes, Bytes)>,
    /// The name under which results show their distance.
    pub distance_name: Option<Bytes>,
}

#[derive(Clone, Copy)]
pub enum Reach {
    Nearest(usize),
    Within(f64),
}

impl Node {
    pub fn new(kind: Kind) -> Node {
        Node {
            kind,
            children: Vec::new(),
            fields: ALL_FIELDS,
            weight: None,
            slop: None,
            in_order: false,
            phonetic: None,
            verbatim: false,
            depth: 0,
            fault: None,
        }
    }

    pub fn with(kind: Kind, children: impl IntoIterator<Item = Node>) -> Node {
        let mut node = Node::new(kind);
        children.into_iter().for_each(|child| node.push(child));
        node
    }

    fn push(&mut self, child: Node) {
        self.depth = self.depth.max(child.depth + 1);
        self.children.push(child);
    }

    pub fn weight(&self) -> f64 {
        self.weight.unwrap_or(1.0)
    }

    /// In FT.HYBRID a tag adds nothing to a score, unless it is given a weight.
    pub fn mute_tags(&mut self) {
        if matches!(self.kind, Kind::Tags(_)) {
            self.weight.get_or_insert(0.0);
        }
        self.children.iter_mut().for_each(Node::mute_tags);
    }

    fn restrict(&mut self, fields: FieldMask) {
        self.fields &= fields;
        self.children.iter_mut().for_each(|child| child.restrict(fields));
    }

    /// This node and all below it, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || waiting.pop().inspect(|node| waiting.extend(node.children.iter().rev())))
    }

    pub fn vector(&self) -> Option<&VectorQuery> {
        match &self.kind {
            Kind::Vector(query) => Some(query),
            _ => None,
        }
    }

    /// Adds a condition that comes from outside the query, as INKEYS does.
    pub fn filtered(mut self, filter: Node) -> Node {
        match &self.kind {
            Kind::And | Kind::Phrase => self.children.insert(0, filter),
            Kind::Vector(query) if matches!(query.reach, Reach::Nearest(_)) => {
                let child = self.children.pop();
                self.children.push(match child {
                    Some(child) => Node::with(Kind::And, [filter, child]),
                    None => filter,
                });
            }
            _ => return Node::with(Kind::And, [filter, self]),
        }
        self
    }
}
