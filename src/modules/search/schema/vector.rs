//! A VECTOR field's options.

use crate::modules::search::arguments::{Blame, Flaw, SearchArgs, error, name_of};
use crate::protocol::{Args, Result, text};

#[derive(Clone)]
pub struct VectorField {
    pub algorithm: Algorithm,
    pub element: Element,
    pub dimensions: usize,
    pub metric: Metric,
    /// M or GRAPH_MAX_DEGREE.
    pub links: usize,
    /// EF_CONSTRUCTION or CONSTRUCTION_WINDOW_SIZE.
    pub building_effort: usize,
    /// EF_RUNTIME or SEARCH_WINDOW_SIZE.
    pub searching_effort: usize,
    pub epsilon: f64,
    /// A number from `COMPRESSIONS`, or 0. It and the next two are only reported and stored.
    pub compression: u64,
    pub training_threshold: usize,
    pub reduced_dimensions: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Algorithm {
    Flat,
    Hnsw,
    Vamana,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Float32,
    Float64,
    BFloat16,
    Float16,
    Int8,
    UInt8,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Metric {
    L2,
    InnerProduct,
    Cosine,
}

const ALGORITHMS: [(&str, Algorithm); 3] =
    [("FLAT", Algorithm::Flat), ("HNSW", Algorithm::Hnsw), ("SVS-VAMANA", Algorithm::Vamana)];

/// In the order of their numbers in dump files, as are the metrics.
pub const ELEMENTS: [(&str, Element); 6] = [
    ("FLOAT32", Element::Float32),
    ("FLOAT64", Element::Float64),
    ("BFLOAT16", Element::BFloat16),
    ("FLOAT16", Element::Float16),
    ("INT8", Element::Int8),
    ("UINT8", Element::UInt8),
];

pub const METRICS: [(&str, Metric); 3] =
    [("L2", Metric::L2), ("IP", Metric::InnerProduct), ("COSINE", Metric::Cosine)];

const LEAN: u64 = 1 << 16;

/// With their numbers in dump files.
const COMPRESSIONS: [(&str, u64); 6] = [
    ("LVQ4", 4),
    ("LVQ8", 8),
    ("LVQ4x4", 4 << 8 | 4),
    ("LVQ4x8", 8 << 8 | 4),
    ("LeanVec4x8", LEAN | 8 << 8 | 4),
    ("LeanVec8x8", LEAN | 8 << 8 | 8),
];

impl Algorithm {
    pub fn name(self) -> &'static str {
        name_of(&ALGORITHMS, self)
    }
}

impl Element {
    pub fn size(self) -> usize {
        match self {
            Element::Float64 => 8,
            Element::Float32 => 4,
            Element::BFloat16 | Element::Float16 => 2,
            Element::Int8 | Element::UInt8 => 1,
        }
    }
}

impl VectorField {
    /// No value may be longer than 512 MB.
    pub const MAX_SIZE: usize = 1 << 29;

    pub fn new(algorithm: Algorithm) -> VectorField {
        let is_vamana = algorithm == Algorithm::Vamana;
        VectorField {
            algorithm,
            element: Element::Float32,
            dimensions: 0,
            metric: Metric::L2,
            links: if is_vamana { 32 } else { 16 },
            building_effort: 200,
            searching_effort: if is_vamana { 0 } else { 10 },
            epsilon: 0.0,
            compression: 0,
            training_threshold: 0,
            reduced_dimensions: 0,
        }
    }

    /// Of one vector, in bytes.
    pub fn size(&self) -> usize {
        self.dimensions.saturating_mul(self.element.size())
    }

    pub(super) fn parse(args: &mut Args) -> Result<VectorField> {
        let mut field = VectorField::new(args.one_of(&ALGORITHMS).of("vector similarity algorithm")?);
        let algorithm = field.algorithm.name();
        let count = args.size().of("vector similarity number of parameters")?;
        if count % 2 == 1 {
            return Err(error!(
                "SEARCH_PARSE_ARGS Bad number of arguments for vector similarity index: got {count} but \
                 expected even number as algorithm parameters (should be submitted as named arguments)"
            ));
        }
        let mut lacking = vec!["TYPE", "DIM", "DISTANCE_METRIC"];
        for read in (0..count).step_by(2) {
            let too_few = || error!("SEARCH_PARSE_ARGS Expected {count} parameters but got {read}");
            let option = args.keyword().ok_or_else(too_few)?;
            let name = text(&option);
            if !field.set(&option, args).of(&format!("vector similarity {algorithm} index `{name}`"))? {
                let typed = text(option.as_typed);
                return Err(error!("SEARCH_PARSE_ARGS Bad arguments for algorithm {algorithm}: {typed}"));
            }
            if field.algorithm == Algorithm::Vamana
                && !matches!(field.element, Element::Float32 | Element::Float16)
            {
                return Err(error!(
                    "SEARCH_PARSE_ARGS Not supported data type is given. Expected: FLOAT16, FLOAT32"
                ));
            }
            lacking.retain(|needed| *needed != name);
        }
        if let Some(name) = lacking.first() {
            return Err(error!(
                "SEARCH_PARSE_ARGS Missing mandatory parameter: cannot create {algorithm} index without \
                 specifying {name} argument"
            ));
        }
        field.check()?;
        if field.compression != 0 && field.training_threshold == 0 {
            field.training_threshold = 10 * 1024;
        }
        Ok(field)
    }

    /// Returns whether the algorithm has this option.
    fn set(&mut self, option: &[u8], args: &mut Args) -> Result<bool, Flaw> {
        use Algorithm::{Flat, Hnsw, Vamana};
        match (option, self.algorithm) {
            (b"TYPE", _) => self.element = args.one_of(&ELEMENTS)?,
            (b"DIM", _) => self.dimensions = args.positive()?,
            (b"DISTANCE_METRIC", _) => self.metric = args.one_of(&METRICS)?,
            // Redis no longer uses these three either.
            (b"INITIAL_CAP", Flat | Hnsw) => _ = args.size()?,
            (b"BLOCK_SIZE", Flat) => _ = args.positive()?,
            (b"RERANK", Hnsw) => args.one_of(&[("TRUE", ()), ("FALSE", ())])?,
            (b"M", Hnsw) | (b"GRAPH_MAX_DEGREE", Vamana) => self.links = args.positive()?,
            (b"EF_CONSTRUCTION", Hnsw) | (b"CONSTRUCTION_WINDOW_SIZE", Vamana) => {
                self.building_effort = args.positive()?;
            }
            (b"EF_RUNTIME", Hnsw) | (b"SEARCH_WINDOW_SIZE", Vamana) => {
                self.searching_effort = args.positive()?
            }
            (b"EPSILON", Hnsw | Vamana) => {
                self.epsilon =
                    Some(args.real()?).filter(|epsilon| *epsilon >= 0.0).ok_or(Flaw::OutOfBounds)?;
            }
            (b"COMPRESSION", Vamana) => self.compression = args.one_of(&COMPRESSIONS)?,
            (b"TRAINING_THRESHOLD", Vamana) => self.training_threshold = args.positive()?,
            (b"REDUCE", Vamana) => self.reduced_dimensions = args.positive()?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn check(&self) -> Result<()> {
        let complaint = if (1..1024).contains(&self.training_threshold) {
            "Invalid TRAINING_THRESHOLD: cannot be lower than DEFAULT_BLOCK_SIZE (1024)"
        } else if self.training_threshold != 0 && self.compression == 0 {
            "TRAINING_THRESHOLD is irrelevant when compression was not requested"
        } else if self.reduced_dimensions != 0 && self.compression & LEAN == 0 {
            "REDUCE is irrelevant when compression is not of type LeanVec"
        } else if self.size() > VectorField::MAX_SIZE {
            return Err(error!(
                "SEARCH_LIMIT_OVER Vector index element size {} exceeded maximum size allowed by server limit \
                 which is 0",
                self.size().saturating_add(16)
            ));
        } else {
            return Ok(());
        };
        Err(error!("SEARCH_PARSE_ARGS {complaint}"))
    }
}
