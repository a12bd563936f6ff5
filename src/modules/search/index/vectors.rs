//! VECTOR fields. Answers are exact, by a scan, until an HNSW or SVS-VAMANA field is large enough for its graph.

use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};
use half::{bf16, f16};
use smallvec::SmallVec;

use super::DocId;
use super::sketches::{Sketch, Sketches};
use crate::modules::neighbours::{Graph, Node, distance};
use crate::modules::search::deadline::Deadline;
use crate::modules::search::schema::{Algorithm, Element, Metric, VectorField};

/// From half of this on, each new vector brings two into the graph, so no one write builds it all.
const GRAPH_FROM: usize = if cfg!(test) { 200 } else { 100_000 };
const MAX_LINKS: usize = 32;
const MAX_BUILDING_EFFORT: usize = 64;
const MIN_SEARCHING_EFFORT: usize = 200;

#[derive(Clone)]
pub struct Vectors {
    options: VectorField,
    elements: Elements,
    sketches: Sketches,
    /// The document that each slot belongs to, or 0.
    owners: Vec<DocId>,
    slots: HashMap<DocId, SmallVec<[Node; 2]>>,
    free: Vec<Node>,
    graph: Graph,
    /// The slots before this are in the graph.
    linked: Node,
}

/// One vector after another. For the cosine, those of floats have length 1.
#[derive(Clone)]
enum Elements {
    Single(Vec<f32>),
    Double(Vec<f64>),
    Whole(Vec<i16>),
}

/// Replaces or appends one of the equal runs that `all` consists of.
pub(super) fn put<T>(all: &mut Vec<T>, slot: Node, run: Vec<T>) {
    let start = slot as usize * run.len();
    all.splice(start..all.len().min(start + run.len()), run);
}

/// Redis rounds a tie away from zero, which the lowest bit brings about.
pub(super) fn to_half(number: f32) -> f16 {
    f16::from_f32(f32::from_bits(number.to_bits() | u32::from(number.is_finite())))
}

fn normalise(numbers: &mut [f64]) {
    let length = numbers.iter().map(|number| number * number).sum::<f64>().sqrt();
    numbers.iter_mut().for_each(|number| *number /= length);
}

impl Elements {
    fn decode(options: &VectorField, bytes: &[u8]) -> Elements {
        let pairs = || bytes.as_chunks().0.iter().copied();
        let (mut numbers, round): (Vec<f32>, fn(f32) -> f32) = match options.element {
            Element::Int8 => return Elements::Whole(bytes.iter().map(|&byte| (byte as i8).into()).collect()),
            Element::UInt8 => return Elements::Whole(bytes.iter().map(|&byte| byte.into()).collect()),
            Element::Float64 => {
                let mut numbers = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes));
                if options.metric == Metric::Cosine {
                    normalise(&mut numbers);
                }
                return Elements::Double(numbers);
            }
            Element::Float32 => {
                (bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect(), |x| x)
            }
            Element::Float16 => {
                (pairs().map(|pair| f16::from_le_bytes(pair).into()).collect(), |x| to_half(x).into())
            }
            Element::BFloat16 => {
                (pairs().map(|pair| bf16::from_le_bytes(pair).into()).collect(), |x| bf16::from_f32(x).into())
            }
        };
        if options.metric == Metric::Cosine {
            let length = match options.element {
                Element::Float32 => {
                    numbers.iter().map(|&x| f64::from(x) * f64::from(x)).sum::<f64>().sqrt() as f32
                }
                _ => numbers.iter().map(|x| x * x).sum::<f32>().sqrt(),
            };
            numbers.iter_mut().for_each(|number| *number = round(*number / length));
        }
        Elements::Single(numbers)
    }

    /// Of a single vector.
    fn sketch(&self, metric: Metric) -> Option<Sketch> {
        match self {
            Elements::Single(numbers) => Sketch::of(&Vec::from_iter(numbers.iter().copied().map(f64::from))),
            Elements::Double(numbers) => Sketch::of(numbers),
            Elements::Whole(numbers) => {
                let mut numbers = Vec::from_iter(numbers.iter().copied().map(f64::from));
                if metric == Metric::Cosine {
                    normalise(&mut numbers);
                }
                Sketch::of(&numbers)
            }
        }
    }

    fn put(&mut self, slot: Node, vector: Elements) {
        match (self, vector) {
            (Elements::Single(all), Elements::Single(vector)) => put(all, slot, vector),
            (Elements::Double(all), Elements::Double(vector)) => put(all, slot, vector),
            (Elements::Whole(all), Elements::Whole(vector)) => put(all, slot, vector),
            _ => unreachable!("a field has one type of element"),
        }
    }

    /// Between one of these and one of `others`.
    #[inline]
    fn distance(&self, slot: Node, others: &Elements, other: Node, options: &VectorField) -> f64 {
        let [here, there] = [slot, other]
            .map(|slot| slot as usize * options.dimensions..(slot as usize + 1) * options.dimensions);
        let is_l2 = options.metric == Metric::L2;
        match (self, others) {
            (Elements::Single(a), Elements::Single(b)) => {
                let (a, b) = (&a[here], &b[there]);
                // Redis adds up short vectors in order, and longer ones in the processor's lanes.
                f64::from(match (is_l2, a.len() < 16) {
                    (true, true) => a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + (a - b) * (a - b)),
                    (false, true) => 1.0 - a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b),
                    (true, false) => distance::squared_l2(a, b),
                    (false, false) => 1.0 - distance::dot(a, b),
                })
            }
            (Elements::Double(a), Elements::Double(b)) => {
                let pairs = a[here].iter().zip(&b[there]);
                match is_l2 {
                    true => pairs.map(|(a, b)| (a - b) * (a - b)).sum(),
                    false => 1.0 - pairs.map(|(a, b)| a * b).sum::<f64>(),
                }
            }
            (Elements::Whole(a), Elements::Whole(b)) => {
                let (a, b) = (&a[here], &b[there]);
                let dot = |a: &[i16], b: &[i16]| -> i64 {
                    a.iter().zip(b).map(|(&a, &b)| i64::from(i32::from(a) * i32::from(b))).sum()
                };
                let length = |a| (dot(a, a) as f64).sqrt() as f32;
                f64::from(match options.metric {
                    Metric::L2 => (dot(a, a) - 2 * dot(a, b) + dot(b, b)) as f32,
                    Metric::InnerProduct => (1 - dot(a, b)) as f32,
                    Metric::Cosine => 1.0 - dot(a, b) as f32 / (length(a) * length(b)),
                })
            }
            _ => unreachable!("a field has one type of element"),
        }
    }
}

impl Vectors {
    pub(super) fn new(options: VectorField) -> Vectors {
        Vectors {
            elements: Elements::decode(&options, &[]),
            sketches: Sketches::default(),
            owners: Vec::new(),
            slots: HashMap::default(),
            free: Vec::new(),
            graph: Graph::new(options.links.min(MAX_LINKS)),
            linked: 0,
            options,
        }
    }

    pub fn len(&self) -> usize {
        self.owners.len() - self.free.len()
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.len() * self.size_of_one()
    }

    pub(super) fn size_of_one(&self) -> usize {
        self.options.size() + Sketches::size(self.options.dimensions)
    }

    pub fn is_unused(&self) -> bool {
        self.owners.is_empty()
    }

    pub(super) fn add(&mut self, id: DocId, vector: &[u8]) {
        let slot = self.free.pop().unwrap_or(self.owners.len() as Node);
        self.owners.resize(self.owners.len().max(slot as usize + 1), 0);
        self.owners[slot as usize] = id;
        self.slots.entry(id).or_default().push(slot);
        let vector = Elements::decode(&self.options, vector);
        if let Some(sketch) = vector.sketch(self.options.metric) {
            self.sketches.put(slot, sketch);
        }
        self.elements.put(slot, vector);
        if slot < self.linked {
            self.link(slot);
        }
        let due = (2 * self.owners.len()).saturating_sub(GRAPH_FROM).min(self.owners.len());
        while self.options.algorithm != Algorithm::Flat && (self.linked as usize) < due {
            self.link(self.linked);
            self.linked += 1;
        }
    }

    fn link(&mut self, slot: Node) {
        let Vectors { graph, elements, options, owners, .. } = self;
        if owners[slot as usize] != 0 {
            let effort = options.building_effort.clamp(MAX_LINKS, MAX_BUILDING_EFFORT);
            graph.insert(slot, effort, |a, b| elements.distance(a, elements, b, options) as f32);
        }
    }

    pub(super) fn remove(&mut self, id: DocId) {
        let Vectors { graph, elements, options, .. } = self;
        for slot in self.slots.remove(&id).unwrap_or_default() {
            if slot < self.linked {
                graph.remove(slot, |a, b| elements.distance(a, elements, b, options) as f32);
            }
            self.owners[slot as usize] = 0;
            self.free.push(slot);
        }
    }

    pub(super) fn renumber(&mut self, renumber: &impl Fn(&mut DocId) -> bool) {
        self.owners.iter_mut().for_each(|id| _ = renumber(id));
        self.slots = self.slots.drain().map(|(_, slots)| (self.owners[slots[0] as usize], slots)).collect();
    }

    fn has_graph(&self) -> bool {
        self.options.algorithm != Algorithm::Flat && self.len() >= GRAPH_FROM
    }

    /// Nearest first. `among` is sorted.
    pub fn nearest(
        &self,
        vector: &[u8],
        count: usize,
        effort: usize,
        among: Option<&[DocId]>,
        deadline: &Deadline,
    ) -> Vec<(DocId, f64)> {
        let query = Elements::decode(&self.options, vector);
        let of_document = |id: DocId| Some((id, &self.slots.get(&id)?[..]));
        let effort = effort.max(self.options.searching_effort).max(count).max(MIN_SEARCHING_EFFORT);
        if self.has_graph() && effort < self.len() / 8 && among.is_none_or(|ids| ids.len() > self.len() / 8) {
            let distance = |slot: Node| self.elements.distance(slot, &query, 0, &self.options) as f32;
            let wanted =
                |slot: Node| among.is_none_or(|ids| ids.binary_search(&self.owners[slot as usize]).is_ok());
            let found = self.graph.search(effort, distance, wanted, usize::MAX);
            let ids = HashSet::from_iter(found.iter().map(|found| self.owners[found.node as usize]));
            if ids.len() >= count {
                return self.least(&query, count, deadline, ids.into_iter().filter_map(of_document));
            }
        }
        match among {
            Some(ids) => self.least(&query, count, deadline, ids.iter().copied().filter_map(of_document)),
            None if self.slots.len() < self.len() => {
                self.least(&query, count, deadline, self.slots.iter().map(|(id, slots)| (*id, &slots[..])))
            }
            None => {
                let taken = (0..).zip(&self.owners).filter(|(_, id)| **id != 0);
                self.least(&query, count, deadline, taken.map(|(slot, id)| (*id, [slot])))
            }
        }
    }

    /// In the order of the documents.
    pub fn within(&self, vector: &[u8], radius: f64) -> Vec<(DocId, f64)> {
        let radius = if self.options.element == Element::Float64 { radius } else { f64::from(radius as f32) };
        let mut count = MIN_SEARCHING_EFFORT;
        let mut found = self.nearest(vector, count, 0, None, &Deadline::default());
        while found.len() == count && found[count - 1].1 <= radius {
            count = if self.has_graph() { count * 8 } else { usize::MAX };
            found = self.nearest(vector, count, 0, None, &Deadline::default());
        }
        found.retain(|(_, distance)| *distance <= radius);
        found.sort_unstable_by_key(|(id, _)| *id);
        found
    }

    /// Among equals the older document comes first. What is not a number comes last.
    fn least(
        &self,
        query: &Elements,
        count: usize,
        deadline: &Deadline,
        documents: impl Iterator<Item = (DocId, impl AsRef<[Node]>)>,
    ) -> Vec<(DocId, f64)> {
        let (sketch, is_l2) = (query.sketch(self.options.metric), self.options.metric == Metric::L2);
        let mut kept = BinaryHeap::<(u64, DocId, u64)>::new();
        for (id, slots) in documents.take_while(|_| deadline.allows_step()) {
            let slots = slots.as_ref().iter();
            if let (true, Some(sketch), Some(&(.., farthest))) = (kept.len() == count, &sketch, kept.peek())
                && slots
                    .clone()
                    .all(|&slot| self.sketches.least_distance(slot, sketch, is_l2) > f64::from_bits(farthest))
            {
                continue;
            }
            let distance = slots
                .map(|&slot| self.elements.distance(slot, query, 0, &self.options))
                .fold(f64::NAN, f64::min);
            let rank = if distance.is_nan() { u64::MAX } else { super::places::sortable_bits(distance) };
            let entry = (rank, id, distance.to_bits());
            if kept.len() < count {
                kept.push(entry);
            } else if let Some(mut farthest) = kept.peek_mut().filter(|farthest| entry < **farthest) {
                *farthest = entry;
            }
        }
        let mut kept = kept.into_vec();
        kept.sort_unstable();
        kept.into_iter().map(|(_, id, bits)| (id, f64::from_bits(bits))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::search::schema::{ELEMENTS, METRICS};

    #[test]
    fn sketches_rule_out_no_vector_that_is_among_the_nearest() {
        let mut rng = fastrand::Rng::with_seed(1);
        for round in 0..60 * ELEMENTS.len() {
            let (element, metric) = (ELEMENTS[round / 60].1, METRICS[round % 3].1);
            let options =
                VectorField { dimensions: 20, element, metric, ..VectorField::new(Algorithm::Flat) };
            // Any bits at all, so every magnitude; or ordinary numbers; or near copies of one vector.
            let mut model = Vec::from_iter((0..options.size()).map(|_| rng.u8(..)));
            let (width, kind) = (options.size() / 20, round / 3 % 4);
            let mut vector = || {
                for _ in 0..if kind == 3 { 1 } else { 4 * model.len() } {
                    let at = rng.usize(..model.len());
                    model[at] = rng.u8(..);
                }
                for number in model.chunks_mut(width).filter(|_| kind > 0 && width > 1) {
                    number[width - 1] = number[width - 1] & 0x80 | if kind == 1 { 0x1a } else { 0x3f };
                }
                model.clone()
            };
            let mut vectors = Vectors::new(options);
            (2..100).for_each(|at| vectors.add(if round % 5 == 0 { at / 2 } else { at }, &vector()));
            let query = vector();
            let ids = |count| {
                Vec::from_iter(
                    vectors.nearest(&query, count, 0, None, &Deadline::default()).iter().map(|found| found.0),
                )
            };
            assert_eq!(ids(3), ids(100)[..3], "round {round}");
        }
    }

    #[test]
    fn the_graph_finds_what_a_scan_finds_as_vectors_come_and_go() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut vector = || Vec::from_iter((0..4).flat_map(|_| rng.f32().to_le_bytes()));
        let mut both = [Algorithm::Hnsw, Algorithm::Flat]
            .map(|algorithm| Vectors::new(VectorField { dimensions: 4, ..VectorField::new(algorithm) }));
        for id in 1..2600 {
            let added = vector();
            for vectors in &mut both {
                vectors.add(id, &added);
                if id % 5 == 0 {
                    vectors.remove(id / 2);
                }
            }
        }
        let ([linked, flat], even) = (&both, Vec::from_iter((2..2600).step_by(2)));
        assert!(linked.has_graph() && linked.len() / 8 > MIN_SEARCHING_EFFORT && !flat.has_graph());
        for query in std::iter::repeat_with(vector).take(20) {
            assert_eq!(
                linked.nearest(&query, 5, 0, None, &Deadline::default()),
                flat.nearest(&query, 5, 0, None, &Deadline::default())
            );
            assert_eq!(
                linked.nearest(&query, 5, 0, Some(&even), &Deadline::default()),
                flat.nearest(&query, 5, 0, Some(&even), &Deadline::default())
            );
            assert_eq!(linked.within(&query, 0.05), flat.within(&query, 0.05));
        }
    }
}
