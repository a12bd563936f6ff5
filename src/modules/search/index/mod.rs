//! One index: its documents, and for each field what finds them.
//!
//! A document that changes is removed and added under a new number. As in Redis, what was recorded under the
//! old one stays, and counts in scores, until a collection.

mod contents;
mod documents;
mod places;
mod shapes;
mod sketches;
mod terms;
mod vectors;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use documents::{DocId, Document, Documents, Statistics};
pub use places::{Circle, Numbers, parse_point};
pub use shapes::{RELATIONS, Relation, Shape};
pub use terms::{Posting, Postings, Terms};
pub use vectors::Vectors;

use self::contents::Contents;
use super::pipeline::{Value, passes_filter};
use super::schema::{Field, FieldKind, Schema};
use super::settings::Settings;
use super::source::{JsonForm, Path, Source};
use super::text::{Language, lowercase, tags};
use crate::protocol::{Bytes, Error, Result};

/// With the clock stopped, this keeps memory in step with the documents.
const ALWAYS_WORTH_COLLECTING: usize = 10_000;

#[derive(Clone)]
pub struct Index {
    pub schema: Schema,
    pub documents: Documents,
    pub terms: Terms,
    /// One for each field of the schema.
    pub fields: Vec<FieldIndex>,
    /// The groups that each word is in.
    pub synonyms: BTreeMap<Bytes, Vec<Bytes>>,
    pub failures: Failures,
    pub collections: Collections,
}

#[derive(Clone, Default)]
pub struct Collections {
    pub count: usize,
    pub bytes: usize,
    pub time: Duration,
    pub last_time: Duration,
}

#[derive(Clone)]
pub struct FieldIndex {
    pub entries: Entries,
    /// With INDEXMISSING, the documents that lack the field.
    pub missing: Vec<DocId>,
    /// Whether any document has had the field, even with no tag in it.
    pub is_used: bool,
    pub failures: Failures,
}

#[derive(Clone)]
pub enum Entries {
    /// All TEXT fields share the index's terms.
    Text,
    Tags(BTreeMap<Bytes, Vec<DocId>>),
    Numbers(Numbers),
    Places(Numbers),
    Shapes(Vec<(DocId, Arc<Shape>)>),
    Vectors(Box<Vectors>),
}

#[derive(Clone, Default)]
pub struct Failures {
    pub count: u64,
    /// With its key.
    pub last: Option<(Error, Bytes)>,
}

impl Index {
    pub fn new(schema: Schema) -> Index {
        let mut index = Index {
            schema: Schema::default(),
            documents: Documents::default(),
            terms: Terms::default(),
            fields: Vec::new(),
            synonyms: BTreeMap::new(),
            failures: Failures::default(),
            collections: Collections::default(),
        };
        index.extend(schema);
        index
    }

    /// Takes a schema that starts with the fields of the present one.
    pub fn extend(&mut self, schema: Schema) {
        self.fields.extend(schema.fields[self.fields.len()..].iter().map(FieldIndex::new));
        self.schema = schema;
    }

    /// Brings the index up to date with what a key now holds.
    pub fn update(&mut self, key: &Bytes, source: Option<Source>, settings: &Settings) {
        self.remove(key);
        let Some(source) = source.filter(|source| self.admits(key, *source)) else { return };
        let contents = self
            .schema
            .fields
            .iter()
            .enumerate()
            .map(|(place, field)| Contents::of(field, source).map_err(|error| (Some(place), error)));
        let read = contents.collect::<Result<Vec<_>, _>>().and_then(|contents| {
            Ok((contents, self.language_of(source).supported().map_err(|error| (None, error))?))
        });
        match read {
            Ok((contents, language)) => self.add(key, source, contents, language, settings),
            Err((field, error)) => self.fail(key, field, error),
        }
    }

    pub fn admits(&self, key: &Bytes, source: Source) -> bool {
        self.schema.filter.as_ref().is_none_or(|(_, filter)| passes_filter(filter, &self.schema, key, source))
    }

    pub fn remove(&mut self, key: &[u8]) {
        let Some(id) = self.documents.remove(key) else { return };
        for field in &mut self.fields {
            if let Entries::Vectors(vectors) = &mut field.entries {
                vectors.remove(id);
            }
        }
    }

    fn fail(&mut self, key: &Bytes, field: Option<usize>, error: Error) {
        let of_field = field.map(|place| &mut self.fields[place].failures);
        for failures in of_field.into_iter().chain([&mut self.failures]) {
            failures.count += 1;
            failures.last = Some((error.clone(), key.clone()));
        }
    }

    fn language_of(&self, source: Source) -> Language {
        let named =
            special(&self.schema.language_field, source).and_then(|name| Language::named(name.as_text()?));
        named.unwrap_or(self.schema.language)
    }

    fn add(
        &mut self,
        key: &Bytes,
        source: Source,
        contents: Vec<Option<Contents>>,
        language: Language,
        settings: &Settings,
    ) {
        let id = self.documents.next_id();
        let score = special(&self.schema.score_field, source).and_then(|score| score.number());
        let payload = special(&self.schema.payload_field, source).and_then(|value| value.as_text().cloned());
        let mut document = Document { key: key.clone(), payload, ..Document::default() };
        let mut writer = self.terms.writer(id, &self.schema, &self.synonyms, language, settings);
        let mut bad_shape = None;
        for (place, contents) in contents.into_iter().enumerate() {
            let (field, index) = (&self.schema.fields[place], &mut self.fields[place]);
            if field.sortable.is_some() {
                document
                    .sortables
                    .push(contents.as_ref().and_then(|contents| contents.sortable(field, source)));
            }
            if let Some(text) = field.text().filter(|_| field.indexed) {
                let values = contents.as_ref().map_or(&[][..], Contents::words);
                document.text_starts.push(writer.add(values, text, field.indexes_empty));
            }
            match contents {
                None if field.indexes_missing => index.missing.push(id),
                Some(contents) if field.indexed && bad_shape.is_none() => {
                    document.size += index.size_of(&contents);
                    bad_shape = index.add(id, field, contents).err().map(|error| (place, error));
                }
                _ => {}
            }
        }
        document.size +=
            writer.size + size_of::<Document>() + key.len() + size_of_val(&document.sortables[..]);
        let (length, top_frequency) = writer.finish();
        let score = score.unwrap_or(self.schema.score) as f32;
        self.documents.add(document, Statistics { length, top_frequency, score, is_live: true });
        // Redis finds this fault late, and keeps the document.
        if let Some((place, error)) = bad_shape {
            self.fail(key, Some(place), error);
        }
    }

    pub fn is_mostly_removed(&self) -> bool {
        self.documents.removed() >= ALWAYS_WORTH_COLLECTING.max(self.documents.len())
    }

    /// Forgets removed documents, and numbers the others from 1 in the same order.
    pub fn collect(&mut self) {
        let (started, bytes) = (Instant::now(), self.documents.removed_size);
        let new_ids = self.documents.compact();
        let renumber = |id: &mut DocId| {
            *id = new_ids[*id as usize];
            *id != 0
        };
        self.terms.renumber(&renumber);
        for field in &mut self.fields {
            field.missing.retain_mut(renumber);
            match &mut field.entries {
                Entries::Text => {}
                Entries::Tags(tags) => tags.retain(|_, ids| {
                    ids.retain_mut(renumber);
                    !ids.is_empty()
                }),
                Entries::Numbers(numbers) | Entries::Places(numbers) => numbers.renumber(&renumber),
                Entries::Shapes(shapes) => shapes.retain_mut(|(id, _)| renumber(id)),
                Entries::Vectors(vectors) => vectors.renumber(&renumber),
            }
        }
        let (before, last_time) = (&self.collections, started.elapsed());
        self.collections = Collections {
            count: before.count + 1,
            bytes: before.bytes + bytes,
            time: before.time + last_time,
            last_time,
        };
    }
}

fn special(path: &Option<Path>, source: Source) -> Option<Value> {
    source.value(path.as_ref()?, JsonForm::First)
}

impl FieldIndex {
    fn new(field: &Field) -> FieldIndex {
        let entries = match &field.kind {
            FieldKind::Text(_) => Entries::Text,
            FieldKind::Tag { .. } => Entries::Tags(BTreeMap::new()),
            FieldKind::Numeric => Entries::Numbers(Numbers::default()),
            FieldKind::Geo => Entries::Places(Numbers::default()),
            FieldKind::Shape { .. } => Entries::Shapes(Vec::new()),
            FieldKind::Vector(options) => Entries::Vectors(Box::new(Vectors::new(options.clone()))),
        };
        FieldIndex { entries, missing: Vec::new(), is_used: false, failures: Failures::default() }
    }

    /// About how many bytes it takes to add these, apart from the terms of a text.
    fn size_of(&self, contents: &Contents) -> usize {
        match (&self.entries, contents) {
            (Entries::Text, _) => 0,
            (Entries::Vectors(index), Contents::Vectors(vectors)) => vectors.len() * index.size_of_one(),
            (_, Contents::Numbers(numbers)) => numbers.len() * size_of::<(f64, DocId)>(),
            (_, Contents::Points(points)) => points.len() * size_of::<(f64, DocId)>(),
            _ => contents.words().iter().map(|value| size_of::<DocId>() + value.len()).sum(),
        }
    }

    fn add(&mut self, id: DocId, field: &Field, contents: Contents) -> Result<()> {
        self.is_used = true;
        match (&mut self.entries, &field.kind, contents) {
            (
                Entries::Tags(index),
                &FieldKind::Tag { separator, case_sensitive },
                Contents::Words(values),
            ) => {
                let all = values.iter().flat_map(|value| tags(value, separator));
                for tag in all.filter(|tag| !tag.is_empty() || field.indexes_empty || separator.is_none()) {
                    let ids = index.entry(if case_sensitive { tag.into() } else { lowercase(tag).into() });
                    let ids = ids.or_default();
                    if ids.last() != Some(&id) {
                        ids.push(id);
                    }
                }
            }
            (Entries::Numbers(index), _, Contents::Numbers(numbers)) => {
                numbers.into_iter().for_each(|number| index.add(number, id));
            }
            (Entries::Places(index), _, Contents::Points(points)) => {
                points.into_iter().for_each(|point| index.add(point.score(), id));
            }
            (Entries::Shapes(index), &FieldKind::Shape { flat }, Contents::Words(values)) => {
                for written in values {
                    index.push((id, Arc::new(Shape::for_indexing(&written, flat)?)));
                }
            }
            (Entries::Vectors(index), _, Contents::Vectors(vectors)) => {
                vectors.iter().for_each(|vector| index.add(id, vector));
            }
            _ => {}
        }
        Ok(())
    }
}
