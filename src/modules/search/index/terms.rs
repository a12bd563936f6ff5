//! The inverted index that all TEXT fields share.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use foldhash::HashMap;

use super::DocId;
use crate::modules::search::schema::{ALL_FIELDS, FieldMask, Schema, TextField};
use crate::modules::search::settings::Settings;
use crate::modules::search::text::{Language, SOUND, STEM, SYNONYM, marked, sound_of, tokens};
use crate::protocol::Bytes;

/// How far apart the values of a JSON array stand.
const MULTI_TEXT_SLOP: u32 = 100;

#[derive(Clone, Default)]
pub struct Terms {
    postings: HashMap<Bytes, Postings>,
    sorted: BTreeSet<Bytes>,
    masks: Masks,
}

/// The documents that have one term.
#[derive(Clone, Default)]
pub struct Postings {
    pub list: Vec<Posting>,
    positions: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct Posting {
    pub id: DocId,
    pub frequency: u32,
    fields: u32,
    /// Where its positions end.
    end: u32,
}

/// Numbers the sets of fields that occur, which halves a posting's size.
#[derive(Clone, Default)]
struct Masks {
    masks: Vec<FieldMask>,
    numbers: HashMap<FieldMask, u32>,
}

impl Masks {
    fn number(&mut self, mask: FieldMask) -> u32 {
        *self.numbers.entry(mask).or_insert_with(|| {
            self.masks.push(mask);
            self.masks.len() as u32 - 1
        })
    }
}

impl Postings {
    pub fn positions(&self, at: usize) -> &[u32] {
        let start = at.checked_sub(1).map_or(0, |before| self.list[before].end);
        &self.positions[start as usize..self.list[at].end as usize]
    }

    pub fn position_count(&self) -> usize {
        self.positions.len()
    }
}

impl Terms {
    pub fn get(&self, term: &[u8]) -> Option<(&Bytes, &Postings)> {
        self.postings.get_key_value(term)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Bytes, &Postings)> {
        self.postings.iter()
    }

    pub fn words(&self) -> impl Iterator<Item = &Bytes> {
        self.sorted.iter().filter(|term| !term.is_empty())
    }

    pub fn starting_with(&self, start: &[u8]) -> impl Iterator<Item = &Bytes> {
        let from = (Bound::Included(start), Bound::Unbounded);
        self.sorted.range::<[u8], _>(from).take_while(move |term| term.starts_with(start))
    }

    pub fn fields(&self, posting: &Posting) -> FieldMask {
        self.masks.masks[posting.fields as usize]
    }

    pub(super) fn writer<'a>(
        &'a mut self,
        id: DocId,
        schema: &'a Schema,
        synonyms: &'a BTreeMap<Bytes, Vec<Bytes>>,
        language: Language,
        settings: &'a Settings,
    ) -> Writer<'a> {
        Writer {
            terms: self,
            id,
            schema,
            synonyms,
            language,
            settings,
            sound: None,
            position: 0,
            length: 0,
            top_frequency: 0,
            size: 0,
        }
    }

    pub(super) fn renumber(&mut self, renumber: &impl Fn(&mut DocId) -> bool) {
        self.postings.retain(|_, postings| {
            let old = std::mem::take(postings);
            for (at, mut posting) in old.list.iter().copied().enumerate() {
                if renumber(&mut posting.id) {
                    postings.positions.extend(old.positions(at));
                    postings.list.push(Posting { end: postings.positions.len() as u32, ..posting });
                }
            }
            !postings.list.is_empty()
        });
        self.sorted.retain(|term| self.postings.contains_key(term));
    }
}

/// Adds the text of the newest document, field by field.
pub struct Writer<'a> {
    terms: &'a mut Terms,
    id: DocId,
    schema: &'a Schema,
    synonyms: &'a BTreeMap<Bytes, Vec<Bytes>>,
    language: Language,
    settings: &'a Settings,
    sound: Option<Vec<u8>>,
    position: u32,
    length: u32,
    top_frequency: u32,
    /// The bytes that it has added.
    pub size: usize,
}

impl Writer<'_> {
    /// Returns the position before the field's first word.
    pub fn add(&mut self, values: &[Bytes], field: &TextField, indexes_empty: bool) -> u32 {
        let start = self.position;
        let fields = self.terms.masks.number(if self.schema.keeps.fields { field.bit } else { ALL_FIELDS });
        for (at, value) in values.iter().enumerate() {
            self.sound = None;
            if at > 0 {
                self.position = self.position.saturating_add(MULTI_TEXT_SLOP - 1);
            }
            if value.is_empty() && indexes_empty {
                self.add_word(b"", field, fields);
            }
            for (word, _) in tokens(value).filter(|(word, _)| !self.schema.is_stop_word(word)) {
                self.add_word(&word, field, fields);
            }
        }
        start
    }

    fn add_word(&mut self, word: &[u8], field: &TextField, fields: u32) {
        let frequency = |weight: f64| (weight as f32 as i64 as u32).max(1);
        let full = frequency(field.weight);
        self.position = self.position.saturating_add(1);
        self.length = self.length.wrapping_add(full);
        self.post(word, full, fields);
        if field.stems && word.len() >= self.settings.min_stem_length {
            let stem = self.language.stem(word);
            if *stem != *word {
                self.post(&marked(STEM, &stem), frequency(field.weight * 0.2), fields);
            }
        }
        for group in self.synonyms.get(word).into_iter().flatten() {
            self.post(&marked(SYNONYM, group), full, fields);
        }
        // As in Redis, a word too short to have a sound takes that of the one before it.
        if field.phonetic && word.len() >= self.settings.min_phonetic_length {
            self.sound = sound_of(word);
        }
        if let Some(sound) = &self.sound {
            self.post(&marked(SOUND, sound), full, fields);
        }
    }

    fn post(&mut self, term: &[u8], frequency: u32, fields: u32) {
        let Terms { postings, sorted, masks } = &mut *self.terms;
        let postings = match postings.get_mut(term) {
            Some(postings) => postings,
            None => {
                sorted.insert(term.into());
                postings.entry(term.into()).or_default()
            }
        };
        if self.schema.keeps.positions {
            postings.positions.push(self.position);
            self.size += size_of::<u32>();
        }
        let mut posting = Posting { id: self.id, frequency, fields, end: postings.positions.len() as u32 };
        if let Some(earlier) = postings.list.pop_if(|last| last.id == self.id) {
            posting.frequency = frequency.wrapping_add(earlier.frequency);
            if earlier.fields != fields {
                posting.fields =
                    masks.number(masks.masks[earlier.fields as usize] | masks.masks[fields as usize]);
            }
        } else {
            self.size += size_of::<Posting>();
        }
        self.top_frequency = self.top_frequency.max(posting.frequency);
        postings.list.push(posting);
    }

    /// The document's length and its highest frequency, which Redis keeps in 24 bits each.
    pub fn finish(self) -> (u32, u32) {
        (self.length & 0xff_ffff, self.top_frequency & 0xff_ffff)
    }
}
