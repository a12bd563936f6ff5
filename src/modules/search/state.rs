//! An engine's indexes, aliases and dictionaries, and how the indexes follow the keys.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::arguments::error;
use super::commands::Cursor;
use super::index::Index;
use super::schema::Schema;
use super::settings::Settings;
use super::source::Source;
use crate::engine::{Cause, Change, ChangeReader, Context, Event};
use crate::protocol::{Bytes, Error, Result, text};

#[derive(Clone, Default)]
pub struct Search {
    pub indexes: BTreeMap<Bytes, Entry>,
    /// The name of the index that each stands for.
    pub aliases: BTreeMap<Bytes, Bytes>,
    pub dictionaries: BTreeMap<Bytes, Arc<BTreeSet<Bytes>>>,
    /// Between the two changes of a RENAME, the old key.
    renamed: Option<Bytes>,
}

/// An index, which snapshots share until it is written, with what reading it changes.
#[derive(Clone)]
pub struct Entry {
    pub index: Arc<Index>,
    pub cursors: BTreeMap<i64, Cursor>,
    pub uses: u64,
    pub dialects: [bool; 4],
    /// Unknown until the first use of an index that came from a file.
    used_at: Option<i64>,
}

fn not_found(name: &[u8]) -> Error {
    error!("SEARCH_INDEX_NOT_FOUND Index not found: {}", text(name))
}

impl Entry {
    pub fn new(schema: Schema, now: Option<i64>) -> Entry {
        let index = Arc::new(Index::new(schema, now.unwrap_or_default()));
        Entry { index, cursors: BTreeMap::new(), uses: 0, dialects: [false; 4], used_at: now }
    }

    /// Indexes every key that it covers.
    pub fn scan(&mut self, cx: &mut Context) {
        let (index, settings) = (Arc::make_mut(&mut self.index), Settings::of(cx));
        cx.in_db(0, |cx| {
            for (key, entry) in cx.keyspace().table().entries().iter().map(|entry| (&entry.0, &entry.1)) {
                let source = Source::of(&entry.value, index.schema.on_json);
                if source.is_some() && index.schema.covers(key) {
                    index.update(key, source, &settings);
                }
            }
        });
    }

    /// Returns whether the key concerns this index.
    fn follow(&mut self, cx: &Context, key: &Bytes, renamed: Option<&Bytes>) -> bool {
        let index = &self.index;
        let source = cx.peek(key).filter(|_| index.schema.covers(key));
        let source = source.and_then(|value| Source::of(value, index.schema.on_json));
        let renamed = renamed.filter(|old| index.documents.id_of(old).is_some());
        if source.is_none() && renamed.is_none() && index.documents.id_of(key).is_none() {
            return false;
        }
        let index = Arc::make_mut(&mut self.index);
        match renamed {
            Some(old) if source.is_some_and(|source| index.admits(key, source)) => {
                index.remove(key);
                index.documents.rename(old, key);
            }
            _ => {
                renamed.inspect(|old| index.remove(old));
                index.update(key, source, &Settings::of(cx));
            }
        }
        let now = cx.rough_now();
        if index.is_due_for_collection(now) {
            index.collect(now);
        }
        true
    }
}

impl Search {
    /// The index's own name, for that or an alias.
    pub fn resolve(&self, name: &[u8]) -> Option<Bytes> {
        self.indexes.get_key_value(name).map(|(name, _)| name).or_else(|| self.aliases.get(name)).cloned()
    }

    pub fn find(&mut self, cx: &mut Context, name: &[u8]) -> Result<&mut Entry> {
        self.expire(cx);
        self.resolve(name).and_then(|name| self.indexes.get_mut(&name)).ok_or_else(|| not_found(name))
    }

    /// Like `find`, and counts as a use.
    pub fn open(&mut self, cx: &mut Context, name: &[u8]) -> Result<&mut Entry> {
        let entry = self.find(cx, name)?;
        entry.uses += 1;
        if entry.index.schema.lifetime.is_some() {
            entry.used_at = Some(cx.now());
        }
        Ok(entry)
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.indexes.values_mut()
    }

    pub fn cursor_count(&self) -> usize {
        self.indexes.values().map(|entry| entry.cursors.len()).sum()
    }

    /// Drops idle cursors, and TEMPORARY indexes with their documents.
    pub fn expire(&mut self, cx: &mut Context) {
        let mut lapsed = Vec::new();
        for (name, entry) in &mut self.indexes {
            entry.cursors.retain(|_, cursor| cursor.expires_at > cx.now());
            if let Some(seconds) = entry.index.schema.lifetime
                && cx.now() - *entry.used_at.get_or_insert(cx.now()) >= seconds.saturating_mul(1000)
            {
                lapsed.push(name.clone());
            }
        }
        lapsed.iter().for_each(|name| cx.in_db(0, |cx| self.drop_index(cx, name, true)));
    }

    pub fn drop_index(&mut self, cx: &mut Context, name: &Bytes, with_documents: bool) {
        self.aliases.retain(|_, index| index != name);
        let Some(entry) = self.indexes.remove(name).filter(|_| with_documents) else { return };
        for document in entry.index.documents.iter() {
            if cx.remove(&document.key).is_some() {
                cx.changed(&document.key, Event::DEL);
            }
        }
    }

    fn rebuild(&mut self, cx: &mut Context) {
        let now = cx.rough_now();
        for entry in self.indexes.values_mut() {
            let mut index = Index::new(entry.index.schema.clone(), now);
            index.synonyms = entry.index.synonyms.clone();
            entry.index = Arc::new(index);
            entry.scan(cx);
        }
    }
}

impl ChangeReader for Search {
    /// As in Redis, an index knows keys by name alone, whichever database they are written in.
    fn read(&mut self, cx: &mut Context, change: &Change) {
        match change {
            Change::Key { key, cause, .. } => {
                let event = cause.event().map(Event::name);
                if event == Some("rename_from") {
                    self.renamed = Some(key.clone());
                    return;
                }
                let renamed = self.renamed.take();
                // Redis's module hears only of what has an event.
                let is_unheard = matches!(cause, Cause::Written(None) | Cause::Bookkeeping);
                for (name, entry) in &mut self.indexes {
                    let is_kept = || {
                        cx.peek(key)
                            .is_some_and(|value| Source::of(value, entry.index.schema.on_json).is_some())
                    };
                    if !(is_unheard && is_kept() && entry.index.documents.id_of(key).is_some())
                        && entry.follow(cx, key, renamed.as_ref())
                        && let Some(footprint) = cx.state.observers.footprint()
                    {
                        footprint.indexes.insert(name.clone());
                    }
                }
            }
            Change::Flushed { .. } => *self = Search::default(),
            Change::Replaced { db: 0 }
            | Change::Swapped { first: 0, .. }
            | Change::Swapped { second: 0, .. } => self.rebuild(cx),
            Change::Replaced { .. } | Change::Swapped { .. } => {}
        }
    }
}
