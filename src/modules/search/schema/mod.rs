//! What FT.CREATE defines: which keys an index covers, and its fields.

mod fields;
mod options;
mod vector;

use std::collections::BTreeSet;

pub use vector::{Algorithm, ELEMENTS, Element, METRICS, Metric, VectorField};

use super::pipeline::Expression;
use super::source::Path;
use super::text::{Language, STOP_WORDS};
use crate::protocol::Bytes;

/// A bit for each TEXT field.
pub type FieldMask = u128;
pub const ALL_FIELDS: FieldMask = FieldMask::MAX;

#[derive(Clone)]
pub struct Schema {
    pub on_json: bool,
    pub prefixes: Vec<Bytes>,
    /// As written and as parsed.
    pub filter: Option<(Bytes, Expression)>,
    pub language: Language,
    pub language_field: Option<Path>,
    pub score: f64,
    pub score_field: Option<Path>,
    pub payload_field: Option<Path>,
    /// In place of the usual ones.
    pub stop_words: Option<BTreeSet<Bytes>>,
    /// TEMPORARY: the seconds that the index outlives its last use.
    pub lifetime: Option<i64>,
    pub keeps: Keeps,
    pub many_text_fields: bool,
    pub skips_initial_scan: bool,
    pub indexes_all: bool,
    pub fields: Vec<Field>,
}

/// What NOOFFSETS, NOHL, NOFIELDS and NOFREQS turn off.
#[derive(Clone, Copy)]
pub struct Keeps {
    pub positions: bool,
    pub highlights: bool,
    pub fields: bool,
    pub frequencies: bool,
}

#[derive(Clone)]
pub struct Field {
    pub name: Bytes,
    pub path: Path,
    pub kind: FieldKind,
    /// Its place among a document's sortable values.
    pub sortable: Option<usize>,
    pub unnormalised: bool,
    pub indexed: bool,
    pub indexes_missing: bool,
    pub indexes_empty: bool,
    pub suffix_trie: bool,
}

#[derive(Clone)]
pub enum FieldKind {
    Text(TextField),
    Tag { separator: Option<u8>, case_sensitive: bool },
    Numeric,
    Geo,
    Shape { flat: bool },
    Vector(VectorField),
}

#[derive(Clone, Copy)]
pub struct TextField {
    /// Zero if it is not indexed.
    pub bit: FieldMask,
    pub weight: f64,
    pub stems: bool,
    pub phonetic: bool,
}

impl Default for Schema {
    fn default() -> Schema {
        Schema {
            on_json: false,
            prefixes: Vec::new(),
            filter: None,
            language: Language::default(),
            language_field: None,
            score: 1.0,
            score_field: None,
            payload_field: None,
            stop_words: None,
            lifetime: None,
            keeps: Keeps { positions: true, highlights: true, fields: true, frequencies: true },
            many_text_fields: false,
            skips_initial_scan: false,
            indexes_all: false,
            fields: Vec::new(),
        }
    }
}

impl Schema {
    pub fn position(&self, name: &[u8]) -> Option<usize> {
        self.fields.iter().position(|field| *field.name == *name)
    }

    pub fn field(&self, name: &[u8]) -> Option<&Field> {
        self.position(name).map(|at| &self.fields[at])
    }

    pub fn text_mask(&self, wanted: impl Fn(&Field, &TextField) -> bool) -> FieldMask {
        let bit = |field: &Field| field.text().filter(|text| wanted(field, text)).map_or(0, |text| text.bit);
        self.fields.iter().fold(0, |mask, field| mask | bit(field))
    }

    /// Redis looks for a range that runs backwards only in a schema like this.
    pub fn refuses_empty_words(&self) -> bool {
        let has_words = |field: &&Field| matches!(field.kind, FieldKind::Text(_) | FieldKind::Tag { .. });
        self.fields.iter().filter(has_words).any(|field| !field.indexes_empty)
    }

    pub fn covers(&self, key: &[u8]) -> bool {
        self.prefixes.iter().any(|prefix| key.starts_with(prefix))
    }

    /// `word` is in lower case.
    pub fn is_stop_word(&self, word: &[u8]) -> bool {
        match &self.stop_words {
            Some(words) => words.contains(word),
            None => word.len() <= 5 && STOP_WORDS.binary_search_by(|stop| stop.as_bytes().cmp(word)).is_ok(),
        }
    }

    /// Whether it is the language, score or payload field, which results leave out.
    pub fn is_special(&self, name: &[u8]) -> bool {
        let special = [&self.language_field, &self.score_field, &self.payload_field];
        special.into_iter().flatten().any(|path| **path.text() == *name)
    }
}

impl Field {
    pub fn text(&self) -> Option<&TextField> {
        match &self.kind {
            FieldKind::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn vector(&self) -> Option<&VectorField> {
        match &self.kind {
            FieldKind::Vector(vector) => Some(vector),
            _ => None,
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self.kind {
            FieldKind::Text(_) => "TEXT",
            FieldKind::Tag { .. } => "TAG",
            FieldKind::Numeric => "NUMERIC",
            FieldKind::Geo => "GEO",
            FieldKind::Shape { .. } => "GEOSHAPE",
            FieldKind::Vector(_) => "VECTOR",
        }
    }
}
