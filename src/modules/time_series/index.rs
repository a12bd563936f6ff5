//! Which keys have which labels. As in Redis there is one index for all databases, and it knows a series by
//! its key's name alone.

use std::sync::Arc;

use smallvec::SmallVec;

use super::links;
use super::matcher::Matcher;
use super::series::{Label, Series};
use crate::engine::{Change, ChangeReader, Context, ModuleState};
use crate::protocol::Bytes;
use crate::rdb::{self, Fault, ModuleReader, ModuleWriter};
use crate::types::{Kind, ModuleType, Table};

#[derive(Clone, Default)]
pub struct Index(Arc<Tables>);

#[derive(Clone, Default)]
struct Tables {
    entries: Table<Entry>,
    /// The keys that have a label, under `posting_name`.
    postings: Table<Table<()>>,
}

#[derive(Clone, Default)]
struct Entry {
    /// Those that have a series of this name.
    dbs: SmallVec<[usize; 1]>,
    labels: Vec<Label>,
}

/// An empty value stands for any.
fn posting_name(name: &[u8], value: &[u8]) -> Vec<u8> {
    [name, b"=", value].concat()
}

fn posting_names(labels: &[Label]) -> impl Iterator<Item = Vec<u8>> {
    labels.iter().flat_map(|(name, value)| [posting_name(name, value), posting_name(name, b"")])
}

impl Index {
    /// Adds to any labels that the name already has.
    pub fn add(&mut self, db: usize, key: &[u8], labels: &[Label]) {
        let Tables { entries, postings } = Arc::make_mut(&mut self.0);
        let (slot, _) = entries.slot_or_insert(key, Entry::default);
        let entry = entries.value_mut(slot);
        if !entry.dbs.contains(&db) {
            entry.dbs.push(db);
        }
        for label in labels {
            let mut is_new = false;
            for posting in posting_names(std::slice::from_ref(label)) {
                let (slot, _) = postings.slot_or_insert(&posting, Table::default);
                is_new |= postings.value_mut(slot).insert(key, ()).is_none();
            }
            entry.labels.extend(is_new.then(|| label.clone()));
        }
    }

    fn has(&self, db: usize, key: &[u8]) -> bool {
        self.0.entries.get(key).is_some_and(|entry| entry.dbs.contains(&db))
    }

    /// The name loses its labels in other databases too.
    pub fn remove(&mut self, db: usize, key: &[u8]) {
        if self.has(db, key) {
            self.leave(db, key);
            self.unlabel(key);
        }
    }

    fn leave(&mut self, db: usize, key: &[u8]) {
        if let Some(entry) = Arc::make_mut(&mut self.0).entries.get_mut(key) {
            entry.dbs.retain(|other| *other != db);
        }
    }

    fn forget(&mut self, key: &[u8]) {
        self.unlabel(key);
        Arc::make_mut(&mut self.0).entries.remove(key);
    }

    fn unlabel(&mut self, key: &[u8]) {
        let Tables { entries, postings } = Arc::make_mut(&mut self.0);
        let Some(entry) = entries.get_mut(key) else { return };
        let labels = std::mem::take(&mut entry.labels);
        if entry.dbs.is_empty() {
            entries.remove(key);
        }
        for posting in posting_names(&labels) {
            if postings.get_mut(&posting).is_some_and(|keys| keys.remove(key).is_some() && keys.is_empty()) {
                postings.remove(&posting);
            }
        }
    }

    /// The keys that have the rarest of the labels that the matchers want.
    pub fn candidates(&self, matchers: &[Matcher]) -> impl Iterator<Item = &Bytes> {
        let postings_of = |matcher: &Matcher| -> Vec<_> {
            let values = matcher.values.as_deref().unwrap_or(&[b""]);
            values
                .iter()
                .filter_map(|value| self.0.postings.get(&posting_name(matcher.name, value)))
                .collect()
        };
        let wanted = matchers.iter().filter(|matcher| matcher.wanted).map(postings_of);
        let fewest = wanted.min_by_key(|postings| postings.iter().map(|keys| keys.len()).sum::<usize>());
        fewest.into_iter().flatten().flat_map(Table::entries).map(|entry| &entry.0)
    }

    /// The keys that pass all the matchers, in order.
    pub fn find(&self, matchers: &[Matcher]) -> Vec<Bytes> {
        let passes = |entry: &Entry| matchers.iter().all(|matcher| matcher.passes(&entry.labels));
        let mut keys: Vec<_> = self.candidates(matchers).cloned().collect();
        // The candidates of a lone matcher are those that pass it.
        if matchers.len() > 1 {
            keys.retain(|key| self.0.entries.get(key).is_some_and(passes));
        }
        if !keys.is_sorted_by(|a, b| **a < **b) {
            keys.sort_unstable_by(|a, b| (**a).cmp(b));
            keys.dedup();
        }
        keys
    }

    /// Takes in a series that has come from elsewhere. After RENAME, the labels of one that it replaced stay.
    fn adopt(&mut self, cx: &mut Context, key: &[u8], relink: fn(&mut Context, &[u8])) {
        relink(cx, key);
        match links::peek(cx, key) {
            Some(series) => self.add(cx.db, key, series.labels()),
            None => self.remove(cx.db, key),
        }
    }

    fn replace(&mut self, cx: &mut Context, key: &[u8], relink: fn(&mut Context, &[u8])) {
        if links::peek(cx, key).is_some() {
            self.unlabel(key);
        }
        self.adopt(cx, key, relink);
    }

    /// For a replica, which gets each series as its primary left it and runs no command of this module's.
    fn mirror(&mut self, cx: &Context, key: &[u8]) {
        let Some(series) = links::peek(cx, key) else { return self.remove(cx.db, key) };
        if let Some(entry) = self.0.entries.get(key).filter(|entry| entry.dbs.contains(&cx.db)) {
            let is_known = |label| entry.labels.contains(label);
            // With the name in several databases, the entry has the labels of them all.
            let has_no_other =
                entry.dbs.len() > 1 || entry.labels.iter().all(|label| series.labels().contains(label));
            if has_no_other && series.labels().iter().all(is_known) {
                return;
            }
            self.forget(key);
        }
        self.add(cx.db, key, series.labels());
    }

    fn rebuild(&mut self, cx: &mut Context) {
        let known = self.0.entries.entries().iter().filter(|(_, entry)| entry.dbs.contains(&cx.db));
        let known: Vec<_> = known.map(|entry| entry.0.clone()).collect();
        known.iter().for_each(|key| self.forget(key));
        let found = cx
            .keyspace()
            .entries()
            .filter(|(_, value)| Series::of(value).is_some())
            .map(|(key, _)| Bytes::from(key));
        // Before this index is made, only RESTORE can bring a series, and leaves it with its old name.
        for key in Vec::from_iter(found) {
            self.adopt(cx, &key, links::detach_if_renamed);
        }
    }
}

impl ChangeReader for Index {
    fn read(&mut self, cx: &mut Context, change: &Change) {
        match change {
            Change::Key { key, .. }
                if cx.state.member.as_ref().is_some_and(|member| !member.is_primary()) =>
            {
                self.mirror(cx, key)
            }
            Change::Key { db, key, cause } => match cause.event().map(|event| event.name()) {
                Some("ts.add" | "ts.incrby") => {}
                Some("rename_to") => self.adopt(cx, key, links::rename),
                Some("copy_to") => self.replace(cx, key, links::detach),
                // A slot's keys lose their links as they do in Redis, which migrates them as payloads.
                Some("restore") if cx.state.member.is_some() => self.replace(cx, key, links::detach),
                Some("restore") => self.replace(cx, key, links::detach_if_renamed),
                Some("move_from") if self.has(*db, key) => self.leave(*db, key),
                Some("move_to") if links::peek(cx, key).is_some() => self.add(*db, key, &[]),
                _ if self.0.entries.get(key).is_none() || links::peek(cx, key).is_some() => {}
                _ if self.has(*db, key) => self.remove(*db, key),
                Some("del" | "expired" | "evicted") => self.unlabel(key),
                _ => {}
            },
            Change::Flushed { .. } => *self = Index::default(),
            Change::Replaced { .. } => self.rebuild(cx),
            &Change::Swapped { first, second } => {
                let entries = &mut Arc::make_mut(&mut self.0).entries;
                for slot in 0..entries.len() {
                    for db in entries.value_mut(slot).dbs.iter_mut().filter(|db| [first, second].contains(db))
                    {
                        *db = first + second - *db;
                    }
                }
            }
        }
    }
}

/// The index follows from the keys, so files hold nothing of it.
impl ModuleState for Index {
    const NAME: &str = Series::NAME;
    const VERSION: u16 = Series::VERSION;

    fn save(&self, _: &mut ModuleWriter) {}

    fn load(&mut self, _: &mut ModuleReader, _: u16) -> rdb::Result<()> {
        Err(Fault::Corrupt("time series have no data apart from their keys"))
    }
}
