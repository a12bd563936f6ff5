//! Vectors scaled to length 1, quantised and laid end to end. The arithmetic is Redis's to the last bit.

use std::ops::Range;

use crate::modules::neighbours::{Node, distance};

#[derive(Clone, Copy, PartialEq)]
pub enum Quantisation {
    None = 0,
    Int8 = 1,
    Binary = 2,
}

impl Quantisation {
    pub const ALL: [Quantisation; 3] = [Quantisation::None, Quantisation::Int8, Quantisation::Binary];

    pub fn name(self) -> &'static str {
        ["f32", "int8", "bin"][self as usize]
    }
}

#[derive(Clone)]
enum Components {
    Floats(Vec<f32>),
    Bytes(Vec<i8>),
    /// Whether each is above zero.
    Signs(Vec<u64>),
}

/// Does the same with whichever kind of component there is.
macro_rules! with_any {
    ($components:expr, $name:ident => $work:expr) => {
        match $components {
            Components::Floats($name) => $work,
            Components::Bytes($name) => $work,
            Components::Signs($name) => $work,
        }
    };
}

/// What it takes to get a vector back.
#[derive(Clone, Copy)]
pub struct Scale {
    /// Its length as it was given.
    pub length: f32,
    /// What 127 stands for in a vector of bytes.
    pub range: f32,
}

#[derive(Clone)]
pub struct Vectors {
    pub dimensions: usize,
    /// How many places of `components` a vector takes.
    stride: usize,
    components: Components,
    scales: Vec<Scale>,
}

/// Little-endian floats, if the bytes make a whole number of them.
pub fn floats(bytes: &[u8]) -> Option<Vec<f32>> {
    let (floats, []) = bytes.as_chunks() else { return None };
    Some(floats.iter().copied().map(f32::from_le_bytes).collect())
}

fn sum_of_products(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b)
}

fn length(vector: &[f32]) -> f32 {
    let (fours, rest) = vector.as_chunks::<4>();
    let squares = fours.iter().fold(0.0, |sum, four| sum + sum_of_products(four, four));
    rest.iter().fold(squares, |sum, component| sum + component * component).sqrt()
}

#[inline]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    match a.len() {
        ..8 => sum_of_products(a, b),
        8..16 => {
            let first =
                a[8..].iter().zip(&b[8..]).fold(sum_of_products(&a[..4], b), |sum, (a, b)| sum + a * b);
            first + sum_of_products(&a[4..8], &b[4..])
        }
        16.. => distance::dot(a, b),
    }
}

impl Vectors {
    pub fn new(quantisation: Quantisation, dimensions: usize) -> Vectors {
        let (components, stride) = match quantisation {
            Quantisation::None => (Components::Floats(Vec::new()), dimensions),
            Quantisation::Int8 => (Components::Bytes(Vec::new()), dimensions),
            Quantisation::Binary => (Components::Signs(Vec::new()), dimensions.div_ceil(64)),
        };
        Vectors { dimensions, stride, components, scales: Vec::new() }
    }

    /// Just this vector, in the form that these have.
    pub fn query(&self, vector: &[f32]) -> Vectors {
        let mut query = Vectors::new(self.quantisation(), self.dimensions);
        query.push(vector);
        query
    }

    pub fn quantisation(&self) -> Quantisation {
        match self.components {
            Components::Floats(_) => Quantisation::None,
            Components::Bytes(_) => Quantisation::Int8,
            Components::Signs(_) => Quantisation::Binary,
        }
    }

    pub fn bytes_each(&self) -> usize {
        self.stride * [size_of::<f32>(), size_of::<i8>(), size_of::<u64>()][self.quantisation() as usize]
    }

    /// The bytes that one more vector will ask for at once.
    pub fn growth(&self) -> usize {
        let is_full = with_any!(&self.components, all => all.capacity() - all.len() < self.stride);
        if is_full { 2 * self.scales.len() * self.bytes_each() } else { 0 }
    }

    pub fn scale(&self, node: Node) -> Scale {
        self.scales[node as usize]
    }

    #[inline]
    fn place(&self, node: Node) -> Range<usize> {
        node as usize * self.stride..(node as usize + 1) * self.stride
    }

    pub fn push(&mut self, vector: &[f32]) {
        let length = Some(length(vector)).filter(|&length| length != 0.0).unwrap_or(1.0);
        let (unit, mut range) = (Vec::from_iter(vector.iter().map(|component| component / length)), 0.0);
        match &mut self.components {
            Components::Floats(floats) => floats.extend(unit),
            Components::Bytes(bytes) => {
                range = unit.iter().fold(0.0, |range: f32, component| range.max(component.abs()));
                let factor = if range > 0.0 { 127.0 / range } else { 0.0 };
                // Rounds halves away from zero, as `round` does by a call into the C library.
                let rounded = |exact: f32| (exact + 0.49999997f32.copysign(exact)) as i8;
                bytes.extend(unit.iter().map(|component| rounded(component * factor)));
            }
            Components::Signs(signs) => {
                let word =
                    |part: &[f32]| part.iter().rfold(0, |word, &next| word << 1 | u64::from(next > 0.0));
                signs.extend(unit.chunks(64).map(word));
            }
        }
        self.scales.push(Scale { length, range });
    }

    /// Adds what [`Vectors::raw`] gave, which must be of the right size.
    pub fn push_raw(&mut self, raw: &[u8], scale: Scale) {
        match &mut self.components {
            Components::Floats(all) => all.extend(floats(raw).unwrap_or_default()),
            Components::Bytes(all) => all.extend(raw.iter().map(|&byte| byte as i8)),
            Components::Signs(all) => all.extend(raw.as_chunks().0.iter().copied().map(u64::from_le_bytes)),
        }
        self.scales.push(scale);
    }

    /// Takes a vector out, and puts the last in its place.
    pub fn swap_remove(&mut self, node: Node) {
        let (freed, last) = (self.place(node), self.place(self.scales.len() as Node - 1));
        with_any!(&mut self.components, all => {
            all.copy_within(last.clone(), freed.start);
            all.truncate(last.start);
        });
        self.scales.swap_remove(node as usize);
    }

    /// The components as they are stored, little-endian.
    pub fn raw(&self, node: Node) -> Vec<u8> {
        with_any!(&self.components, all => all[self.place(node)].iter().flat_map(|part| part.to_le_bytes()).collect())
    }

    /// As near to the given vector as what is stored allows.
    pub fn restored(&self, node: Node) -> Vec<f32> {
        let (place, Scale { length, range }) = (self.place(node), self.scale(node));
        match &self.components {
            Components::Floats(all) => all[place].iter().map(|component| component * length).collect(),
            Components::Bytes(all) => {
                all[place].iter().map(|&byte| f32::from(byte) * range / 127.0 * length).collect()
            }
            Components::Signs(all) => {
                let is_set = |at: usize| all[place.start + at / 64] >> (at % 64) & 1 == 1;
                (0..self.dimensions).map(|at| if is_set(at) { 1.0 } else { -1.0 }).collect()
            }
        }
    }

    /// From 0 for the same direction to 2 for the opposite. `others` are in the same form as these.
    #[inline]
    pub fn distance(&self, node: Node, others: &Vectors, other: Node) -> f32 {
        let (here, there) = (self.place(node), self.place(other));
        match (&self.components, &others.components) {
            (Components::Floats(a), Components::Floats(b)) => 1.0 - dot(&a[here], &b[there]),
            (Components::Bytes(a), Components::Bytes(b)) => {
                let dot = distance::dot_i8(&a[here], &b[there]) as f32;
                let step = (self.scale(node).range / 127.0) * (others.scale(other).range / 127.0);
                // From 32 dimensions on, Redis rounds once where it otherwise rounds twice.
                let product =
                    if self.stride < 32 { (dot * step).into() } else { f64::from(dot) * f64::from(step) };
                ((1.0 - product) as f32).clamp(0.0, 2.0)
            }
            (Components::Signs(a), Components::Signs(b)) => {
                distance::hamming(&a[here], &b[there]) as f32 * 2.0 / self.dimensions as f32
            }
            _ => unreachable!("a query has the form of its set"),
        }
    }

    #[inline]
    pub fn between(&self) -> impl Fn(Node, Node) -> f32 + Copy {
        |a, b| self.distance(a, self, b)
    }
}
