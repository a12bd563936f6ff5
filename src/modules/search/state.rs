//! An engine's indexes, aliases and dictionaries, and how the indexes follow the keys.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::arguments::error;
use super::commands::Cursor;
use super::index::Index;
use super::schema::Schema;
use super::settings::{self, Settings};
use super::source::Source;
use crate::dispatch::permissions::may_read_prefix;
use crate::engine::{Cause, Change, ChangeReader, Context, Event, ModuleState, State};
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
    /// When it was last asked whether a collection is worth while.
    reviewed_at: Option<i64>,
}

fn not_found(name: &[u8]) -> Error {
    error!("SEARCH_INDEX_NOT_FOUND Index not found: {}", text(name))
}

impl Entry {
    pub fn new(schema: Schema, now: Option<i64>) -> Entry {
        let index = Arc::new(Index::new(schema));
        Entry {
            index,
            cursors: BTreeMap::new(),
            uses: 0,
            dialects: [false; 4],
            used_at: now,
            reviewed_at: now,
        }
    }

    /// Indexes every key that it covers.
    pub fn scan(&mut self, cx: &mut Context) {
        let (index, settings) = (Arc::make_mut(&mut self.index), Settings::of(cx));
        cx.in_db(0, |cx| {
            for (key, value) in cx.keyspace().entries() {
                let source = Source::of(value, index.schema.on_json);
                if source.is_some() && index.schema.covers(key) {
                    index.update(&key.into(), source, &settings);
                }
            }
        });
    }

    /// Returns whether the key concerns this index.
    fn follow(&mut self, cx: &Context, key: &Bytes, renamed: Option<&Bytes>) -> bool {
        let index = &self.index;
        let source = cx.peek(key).filter(|_| index.schema.covers(key));
        let source = source.and_then(|value| Source::of(value, index.schema.on_json));
        let is_known = |key: &Bytes| index.documents.id_of(key).is_some();
        if source.is_none() && !renamed.is_some_and(is_known) && !is_known(key) {
            return false;
        }
        let admits =
            |key: &Bytes| index.schema.covers(key) && source.is_some_and(|source| index.admits(key, source));
        let keeps_its_place = renamed.filter(|old| admits(old) && admits(key));
        self.collect_if_due(cx);
        let index = Arc::make_mut(&mut self.index);
        match keeps_its_place {
            // Redis does not read it again, even if it was left out before.
            Some(old) => {
                index.remove(key);
                index.documents.rename(old, key);
            }
            None => {
                renamed.inspect(|old| index.remove(old));
                index.update(key, source, &Settings::of(cx));
            }
        }
        true
    }

    fn collect_if_due(&mut self, cx: &Context) {
        let now = cx.rough_now();
        let is_time = now - *self.reviewed_at.get_or_insert(now) >= settings::collection_interval(cx);
        if is_time {
            self.reviewed_at = Some(now);
        }
        if is_time && self.index.documents.removed() >= settings::collection_threshold(cx)
            || self.index.is_mostly_removed()
        {
            Arc::make_mut(&mut self.index).collect();
        }
    }
}

impl Search {
    /// The index's own name, for that or an alias.
    pub fn resolve(&self, name: &[u8]) -> Option<Bytes> {
        self.indexes.get_key_value(name).map(|(name, _)| name).or_else(|| self.aliases.get(name)).cloned()
    }

    /// An index all of whose keys the client may read.
    pub fn find(&mut self, cx: &mut Context, name: &[u8]) -> Result<&mut Entry> {
        let entry = self.find_any(cx, name)?;
        match entry.index.schema.prefixes.iter().all(|prefix| may_read_prefix(cx, prefix)) {
            true => Ok(entry),
            false => {
                Err(Error::fixed("NOPERM User does not have the required permissions to query the index"))
            }
        }
    }

    pub fn find_any(&mut self, cx: &mut Context, name: &[u8]) -> Result<&mut Entry> {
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

    /// Whether a query must answer with nothing, for lack of memory.
    pub fn is_out_of_memory(&self, cx: &Context) -> Result<bool> {
        // The engine cannot measure a state that is at work. A cluster's coordinator holds the keys of all shards.
        let is_out = cx.state.exceeds_maxmemory_with(self.memory()) && cx.client != State::OWN_CLIENT;
        match is_out.then(|| settings::on_out_of_memory(cx)) {
            Some(b"fail") => Err(error!("SEARCH_OOM Not enough memory available to execute the query")),
            policy => Ok(policy == Some(b"return")),
        }
    }

    /// What Redis does on timers.
    pub fn tidy(&mut self, cx: &mut Context) {
        self.expire(cx);
        self.entries_mut().for_each(|entry| entry.collect_if_due(cx));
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
        cx.state.changes.forget_prefixes();
        let Some(entry) = self.indexes.remove(name).filter(|_| with_documents) else { return };
        for document in entry.index.documents.iter() {
            if cx.remove(&document.key).is_some() {
                cx.changed(&document.key, Event::DEL);
            }
        }
    }

    fn rebuild(&mut self, cx: &mut Context) {
        for entry in self.indexes.values_mut() {
            let mut index = Index::new(entry.index.schema.clone());
            index.synonyms = entry.index.synonyms.clone();
            entry.index = Arc::new(index);
            entry.scan(cx);
        }
    }
}

impl ChangeReader for Search {
    fn prefixes(&self) -> Option<Vec<Bytes>> {
        Some(self.indexes.values().flat_map(|entry| entry.index.schema.prefixes.clone()).collect())
    }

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
                let concerned = self.indexes.iter_mut();
                for (name, entry) in
                    concerned.filter(|(_, entry)| renamed.is_some() || entry.index.schema.covers(key))
                {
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
            Change::Flushed { .. } => {
                *self = Search::default();
                cx.state.changes.forget_prefixes();
            }
            Change::Replaced { db: 0 }
            | Change::Swapped { first: 0, .. }
            | Change::Swapped { second: 0, .. } => self.rebuild(cx),
            Change::Replaced { .. } | Change::Swapped { .. } => {}
        }
    }
}
