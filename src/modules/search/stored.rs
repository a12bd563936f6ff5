//! Index definitions in dump files, in the module's own format. Documents are indexed afresh on loading.

use std::sync::Arc;

use super::Search;
use super::pipeline::Expression;
use super::schema::{Algorithm, ELEMENTS, Field, FieldKind, Keeps, METRICS, Schema, TextField, VectorField};
use super::source::Path;
use super::state::Entry;
use super::text::Language;
use crate::engine::{Context, ModuleState};
use crate::protocol::Bytes;
use crate::rdb::{Fault, ModuleId, ModuleReader, ModuleWriter, Result, ensure};

const DAMAGED: &str = "a search index that makes no sense";

/// An index's flags.
mod index {
    pub const POSITIONS: u64 = 1;
    pub const FIELDS: u64 = 1 << 1;
    pub const STOP_WORDS: u64 = 1 << 3;
    pub const FREQUENCIES: u64 = 1 << 4;
    pub const HIGHLIGHTS: u64 = 1 << 6;
    pub const MANY_TEXT_FIELDS: u64 = 1 << 7;
    pub const SYNONYMS: u64 = 1 << 8;
    pub const TEMPORARY: u64 = 1 << 9;
    pub const PHONETIC: u64 = 1 << 10;
    pub const SKIPS_INITIAL_SCAN: u64 = 1 << 12;
    pub const ALIASED_FIELD: u64 = 1 << 14;
    pub const VECTORS: u64 = 1 << 15;
    pub const SUFFIX_TRIE: u64 = 1 << 16;
    pub const UNORDERED_FIELD: u64 = 1 << 17;
    pub const SHAPES: u64 = 1 << 18;
    pub const NON_EMPTY_FIELD: u64 = 1 << 19;
}

/// A field's flags.
mod field {
    pub const SORTABLE: u64 = 1;
    pub const NO_STEMS: u64 = 1 << 1;
    pub const NOT_INDEXED: u64 = 1 << 2;
    pub const PHONETIC: u64 = 1 << 3;
    pub const UNNORMALISED: u64 = 1 << 5;
    pub const SUFFIX_TRIE: u64 = 1 << 6;
    pub const UNORDERED: u64 = 1 << 7;
    pub const EMPTY: u64 = 1 << 8;
    pub const MISSING: u64 = 1 << 9;
}

const TEXT: u64 = 1;
const NUMERIC: u64 = 2;
const GEO: u64 = 4;
const TAG: u64 = 8;
const VECTOR: u64 = 16;
const SHAPE: u64 = 32;

const CASE_SENSITIVE: u64 = 1;
const USUAL_TAG_FLAGS: u64 = 6;

const FLAT: u64 = 0;
const HNSW: u64 = 1;
/// Comes before the number of a graph's algorithm.
const TIERED: u64 = 2;
const VAMANA: u64 = 3;

fn flags(flags: impl IntoIterator<Item = (u64, bool)>) -> u64 {
    flags.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag).sum()
}

/// The module stores most strings with a zero byte at their end.
pub fn save_text(out: &mut ModuleWriter, text: &[u8]) {
    out.string(&[text, b"\0"].concat());
}

pub fn load_text(input: &mut ModuleReader) -> Result<Bytes> {
    let text = input.string()?;
    Ok(text.strip_suffix(b"\0").unwrap_or(&text).into())
}

fn save_texts<'a>(out: &mut ModuleWriter, texts: impl IntoIterator<Item = &'a Bytes>) {
    let texts = Vec::from_iter(texts);
    out.unsigned(texts.len() as u64);
    texts.into_iter().for_each(|text| save_text(out, text));
}

fn load_texts(input: &mut ModuleReader) -> Result<Vec<Bytes>> {
    (0..input.count()?).map(|_| load_text(input)).collect()
}

fn load_optional(input: &mut ModuleReader) -> Result<Option<Bytes>> {
    (input.unsigned()? != 0).then(|| load_text(input)).transpose()
}

impl ModuleState for Search {
    const NAME: &str = "ft_index0";
    const VERSION: u16 = 26;

    fn memory(&self) -> usize {
        self.indexes.values().map(|entry| entry.index.documents.size).sum()
    }

    fn tick(&mut self, cx: &mut Context) {
        self.tidy(cx);
    }

    fn save(&self, out: &mut ModuleWriter) {
        if self.indexes.is_empty() {
            return;
        }
        out.unsigned(self.indexes.len() as u64);
        for (name, entry) in &self.indexes {
            save_text(out, name);
            save_index(out, entry);
            save_texts(out, self.aliases.iter().filter(|(_, index)| *index == name).map(|(alias, _)| alias));
        }
    }

    fn load(&mut self, input: &mut ModuleReader, version: u16) -> Result<()> {
        ensure(
            (24..=Self::VERSION).contains(&version),
            "search indexes in a format other than those of Redis 8.0 to 8.8",
        )?;
        for _ in 0..input.count()? {
            let name = load_text(input)?;
            self.indexes.insert(name.clone(), load_index(input)?);
            self.aliases.extend(load_texts(input)?.into_iter().map(|alias| (alias, name.clone())));
        }
        Ok(())
    }

    /// The dictionaries of FT.SPELLCHECK, whose terms each have a score that nothing reads.
    const APPENDIX: Option<ModuleId> = Some(ModuleId::new("scdtype00", 1));

    fn save_appendix(&self, out: &mut ModuleWriter) {
        if !self.dictionaries.is_empty() {
            out.unsigned(self.dictionaries.len() as u64);
        }
        for (name, terms) in &self.dictionaries {
            save_text(out, name);
            out.unsigned(terms.len() as u64);
            for term in terms.iter() {
                save_text(out, term);
                out.double(1.0);
            }
        }
    }

    fn load_appendix(&mut self, input: &mut ModuleReader) -> Result<()> {
        for _ in 0..input.count()? {
            let (name, count) = (load_text(input)?, input.count()?);
            let terms = (0..count).map(|_| load_text(input).and_then(|term| input.double().map(|_| term)));
            self.dictionaries.insert(name, Arc::new(terms.collect::<Result<_>>()?));
        }
        Ok(())
    }
}

fn save_index(out: &mut ModuleWriter, entry: &Entry) {
    let (schema, synonyms) = (&entry.index.schema, &entry.index.synonyms);
    let any = |test: fn(&Field) -> bool| schema.fields.iter().any(test);
    out.unsigned(flags([
        (index::POSITIONS, schema.keeps.positions),
        (index::FIELDS, schema.keeps.fields),
        (index::STOP_WORDS, schema.stop_words.is_some()),
        (index::FREQUENCIES, schema.keeps.frequencies),
        (index::HIGHLIGHTS, schema.keeps.highlights),
        (index::MANY_TEXT_FIELDS, schema.many_text_fields),
        (index::SYNONYMS, !synonyms.is_empty()),
        (index::TEMPORARY, schema.lifetime.is_some()),
        (index::PHONETIC, any(|field| field.text().is_some_and(|text| text.phonetic))),
        (index::SKIPS_INITIAL_SCAN, schema.skips_initial_scan),
        (index::ALIASED_FIELD, any(|field| *field.path.text() != field.name)),
        (index::VECTORS, any(|field| field.vector().is_some())),
        (index::SUFFIX_TRIE, any(|field| field.suffix_trie && field.text().is_some())),
        (index::UNORDERED_FIELD, any(|field| field.text().is_some() && field.path.can_match_several())),
        (index::SHAPES, any(|field| matches!(field.kind, FieldKind::Shape { .. }))),
        (index::NON_EMPTY_FIELD, schema.refuses_empty_words()),
    ]));
    out.unsigned(schema.fields.len() as u64);
    schema.fields.iter().for_each(|field| save_field(out, field));
    save_text(out, if schema.on_json { b"JSON" } else { b"HASH" });
    save_texts(out, &schema.prefixes);
    save_texts(out, schema.filter.as_ref().map(|(written, _)| written));
    for path in [&schema.language_field, &schema.score_field, &schema.payload_field] {
        save_texts(out, path.as_ref().map(Path::text));
    }
    out.double(schema.score);
    out.unsigned(schema.language.number());
    out.unsigned(schema.indexes_all.into());
    if let Some(words) = &schema.stop_words {
        out.unsigned(words.len() as u64);
        words.iter().for_each(|word| out.string(word));
    }
    if !synonyms.is_empty() {
        out.unsigned(synonyms.len() as u64);
        for (word, groups) in synonyms {
            save_text(out, word);
            save_texts(out, groups);
        }
    }
    out.signed(schema.lifetime.unwrap_or(-1).saturating_mul(1000));
}

fn load_index(input: &mut ModuleReader) -> Result<Entry> {
    let (flags, damaged) = (input.unsigned()?, |_| Fault::Corrupt(DAMAGED));
    let has = |flag: u64| flags & flag != 0;
    let fields = (0..input.count()?).map(|_| load_field(input)).collect::<Result<Vec<_>>>()?;
    let on_json = *load_text(input)? == *b"JSON";
    let prefixes = load_texts(input)?;
    let filter =
        load_optional(input)?.map(|written| Expression::parse(&written).map(|parsed| (written, parsed)));
    let mut path = || Ok(load_optional(input)?.map(|path| Path::new(&path, on_json)));
    let (language_field, score_field, payload_field): (_, _, Result<_>) = (path()?, path()?, path());
    let mut schema = Schema {
        on_json,
        prefixes,
        filter: filter.transpose().map_err(damaged)?,
        language_field,
        score_field,
        payload_field: payload_field?,
        score: input.double()?,
        language: Language::numbered(input.unsigned()?)
            .and_then(|language| language.supported().ok())
            .ok_or(Fault::Corrupt("a search index in a language that redlet does not support"))?,
        indexes_all: input.unsigned()? != 0,
        keeps: Keeps {
            positions: has(index::POSITIONS),
            highlights: has(index::HIGHLIGHTS),
            fields: has(index::FIELDS),
            frequencies: has(index::FREQUENCIES),
        },
        many_text_fields: has(index::MANY_TEXT_FIELDS),
        skips_initial_scan: has(index::SKIPS_INITIAL_SCAN),
        ..Schema::default()
    };
    for field in fields {
        schema.check_room_for(&field.name).map_err(damaged)?;
        schema.add_field(Field { path: Path::new(field.path.text(), on_json), ..field }).map_err(damaged)?;
    }
    if has(index::STOP_WORDS) {
        schema.stop_words =
            Some((0..input.count()?).map(|_| Ok(input.string()?.into())).collect::<Result<_>>()?);
    }
    let words = if has(index::SYNONYMS) { input.count()? } else { 0 };
    let synonyms = (0..words).map(|_| Ok((load_text(input)?, load_texts(input)?))).collect::<Result<_>>()?;
    schema.lifetime = Some(input.signed()? / 1000).filter(|_| has(index::TEMPORARY));
    let mut entry = Entry::new(schema, None);
    Arc::make_mut(&mut entry.index).synonyms = synonyms;
    Ok(entry)
}

fn save_field(out: &mut ModuleWriter, field: &Field) {
    save_text(out, &field.name);
    save_texts(out, Some(field.path.text()).filter(|path| **path != field.name));
    out.unsigned(match field.kind {
        FieldKind::Text(_) => TEXT,
        FieldKind::Numeric => NUMERIC,
        FieldKind::Geo => GEO,
        FieldKind::Tag { .. } => TAG,
        FieldKind::Vector(_) => VECTOR,
        FieldKind::Shape { .. } => SHAPE,
    });
    out.unsigned(flags([
        (field::SORTABLE, field.sortable.is_some()),
        (field::NO_STEMS, field.text().is_some_and(|text| !text.stems)),
        (field::NOT_INDEXED, !field.indexed),
        (field::PHONETIC, field.text().is_some_and(|text| text.phonetic)),
        (field::UNNORMALISED, field.unnormalised),
        (field::SUFFIX_TRIE, field.suffix_trie),
        (field::UNORDERED, field.text().is_some() && field.path.can_match_several()),
        (field::EMPTY, field.indexes_empty),
        (field::MISSING, field.indexes_missing),
    ]));
    out.signed(field.sortable.map_or(-1, |place| place as i64));
    match &field.kind {
        FieldKind::Text(text) => {
            out.unsigned(if field.indexed { text.bit.trailing_zeros().into() } else { u16::MAX.into() });
            out.double(text.weight);
        }
        FieldKind::Tag { separator, case_sensitive } => {
            out.unsigned(USUAL_TAG_FLAGS | flags([(CASE_SENSITIVE, *case_sensitive)]));
            out.string(&[separator.unwrap_or(0)]);
        }
        FieldKind::Vector(vector) => save_vector(out, vector, field.path.can_match_several()),
        FieldKind::Shape { flat } => out.unsigned((!flat).into()),
        FieldKind::Numeric | FieldKind::Geo => {}
    }
}

fn load_field(input: &mut ModuleReader) -> Result<Field> {
    let name = load_text(input)?;
    let path = Path::new(&load_optional(input)?.unwrap_or(name.clone()), false);
    let (kind, flags, _place) = (input.unsigned()?, input.unsigned()?, input.signed()?);
    let has = |flag: u64| flags & flag != 0;
    let kind = match kind {
        TEXT => {
            let (_number, weight) = (input.unsigned()?, input.double()?);
            FieldKind::Text(TextField {
                bit: 0,
                weight,
                stems: !has(field::NO_STEMS),
                phonetic: has(field::PHONETIC),
            })
        }
        NUMERIC => FieldKind::Numeric,
        GEO => FieldKind::Geo,
        TAG => FieldKind::Tag {
            case_sensitive: input.unsigned()? & CASE_SENSITIVE != 0,
            separator: input.string()?.first().copied().filter(|&byte| byte != 0),
        },
        VECTOR => FieldKind::Vector(load_vector(input)?),
        SHAPE => FieldKind::Shape { flat: input.unsigned()? == 0 },
        _ => return Err(Fault::Corrupt(DAMAGED)),
    };
    Ok(Field {
        name,
        path,
        kind,
        sortable: has(field::SORTABLE).then_some(0),
        unnormalised: has(field::UNNORMALISED),
        indexed: !has(field::NOT_INDEXED),
        indexes_missing: has(field::MISSING),
        indexes_empty: has(field::EMPTY),
        suffix_trie: has(field::SUFFIX_TRIE),
    })
}

fn save_vector(out: &mut ModuleWriter, vector: &VectorField, is_multiple: bool) {
    let [links, building, searching, training, reduced] = [
        vector.links,
        vector.building_effort,
        vector.searching_effort,
        vector.training_threshold,
        vector.reduced_dimensions,
    ]
    .map(|number| number as u64);
    let (before, after): (&[u64], &[u64]) = match vector.algorithm {
        Algorithm::Flat => (&[FLAT], &[]),
        Algorithm::Hnsw => (&[TIERED, HNSW, 0], &[links, building, searching]),
        Algorithm::Vamana => {
            (&[TIERED, VAMANA, training], &[vector.compression, links, building, reduced, searching])
        }
    };
    let common = [vector.element as u64, vector.dimensions as u64, vector.metric as u64, is_multiple.into()];
    [&[vector.size() as u64], before, &common, after]
        .concat()
        .into_iter()
        .for_each(|number| out.unsigned(number));
    if vector.algorithm != Algorithm::Flat {
        out.double(vector.epsilon);
    }
}

fn load_vector(input: &mut ModuleReader) -> Result<VectorField> {
    let mut size = || input.unsigned().map(|number| number as usize);
    let (_size, first) = (size()?, size()? as u64);
    let mut vector = match (first, if first == TIERED { (size()? as u64, size()?) } else { (FLAT, 0) }) {
        (FLAT, _) => VectorField::new(Algorithm::Flat),
        (TIERED, (HNSW, _)) => VectorField::new(Algorithm::Hnsw),
        (TIERED, (VAMANA, training_threshold)) => {
            VectorField { training_threshold, ..VectorField::new(Algorithm::Vamana) }
        }
        _ => return Err(Fault::Corrupt(DAMAGED)),
    };
    let (element, dimensions, metric, _is_multiple) =
        (ELEMENTS.get(size()?), size()?, METRICS.get(size()?), size()?);
    let (element, metric) = element.zip(metric).ok_or(Fault::Corrupt(DAMAGED))?;
    (vector.element, vector.dimensions, vector.metric) = (element.1, dimensions, metric.1);
    ensure((1..=VectorField::MAX_SIZE).contains(&vector.size()), DAMAGED)?;
    match vector.algorithm {
        Algorithm::Flat => return Ok(vector),
        Algorithm::Hnsw => (vector.links, vector.building_effort) = (size()?, size()?),
        Algorithm::Vamana => {
            (vector.compression, vector.links, vector.building_effort) = (size()? as u64, size()?, size()?);
            vector.reduced_dimensions = size()?;
        }
    }
    (vector.searching_effort, vector.epsilon) = (size()?, input.double()?);
    Ok(vector)
}
