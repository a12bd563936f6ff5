//! The stream of changes: the one way out for every write, expiry, eviction, flush, swap and restore.
//!
//! Notifications, watches, tracking, blocked clients and the race finder hear of a change at once. Any other
//! [`ChangeReader`] hears of it when the command is over, so that it never sees half of one.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::lookup::note;
use super::{Context, Event, Keyspace};
use crate::protocol::Bytes;
use crate::types::{Kind, Stream};

#[derive(Clone, Debug)]
pub enum Change {
    /// The key may now hold anything, or be gone.
    Key {
        db: usize,
        key: Bytes,
        cause: Cause,
    },
    Flushed {
        db: usize,
    },
    Swapped {
        first: usize,
        second: usize,
    },
    /// The database has other contents, from a snapshot or a file.
    Replaced {
        db: usize,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Cause {
    /// By a command, or by the expiry of a hash's fields. There is no event if it has none, or several.
    Written(Option<Event>),
    /// A write that Redis hides from WATCH, as it does the bookkeeping of consumer groups.
    Bookkeeping,
    Expired,
    Evicted,
}

impl Cause {
    #[inline(always)]
    pub fn event(self) -> Option<Event> {
        match self {
            Cause::Written(event) => event,
            Cause::Bookkeeping => None,
            Cause::Expired => Some(Event::EXPIRED),
            Cause::Evicted => Some(Event::EVICTED),
        }
    }
}

impl Change {
    fn db(&self) -> usize {
        let (Change::Key { db, .. }
        | Change::Flushed { db }
        | Change::Swapped { first: db, .. }
        | Change::Replaced { db }) = self;
        *db
    }
}

pub trait ChangeReader: Send {
    /// The change's database is selected. What this writes joins the stream behind the rest.
    fn read(&mut self, cx: &mut Context, change: &Change);

    /// If it need hear only of renames and of keys that start so. [`Changes::forget_prefixes`] says when they change.
    fn prefixes(&self) -> Option<Vec<Bytes>> {
        None
    }
}

/// It is locked only by one who holds the engine.
type SharedReader = Arc<Mutex<dyn ChangeReader>>;

#[derive(Default)]
pub struct Changes {
    readers: Vec<SharedReader>,
    /// Stays empty while there is no reader.
    unread: VecDeque<Change>,
    /// What [`ChangeReader::prefixes`] gives for all readers together, once they have been asked.
    prefixes: OnceCell<Option<Vec<Bytes>>>,
    /// The keys that the running command has added empty.
    pub(super) created: Vec<(usize, Bytes)>,
}

impl Changes {
    pub fn add_reader(&mut self, reader: SharedReader) {
        self.readers.push(reader);
        self.forget_prefixes();
    }

    pub fn remove_reader(&mut self, reader: &SharedReader) {
        self.readers.retain(|own| !Arc::ptr_eq(own, reader));
        self.forget_prefixes();
    }

    pub fn forget_prefixes(&mut self) {
        self.prefixes.take();
    }

    #[inline(always)]
    fn is_wanted(&self, key: &[u8], event: Option<Event>) -> bool {
        !self.readers.is_empty()
            && self.prefixes.get().and_then(Option::as_ref).is_none_or(|prefixes| {
                prefixes.iter().any(|prefix| key.starts_with(prefix))
                    || event.is_some_and(|event| event.name().starts_with("rename_"))
            })
    }

    #[cold]
    fn enqueue(&mut self, change: impl FnOnce() -> Change) {
        self.unread.push_back(change());
    }
}

/// What handlers call.
impl Context<'_> {
    /// Reports a write. A collection that it left empty is removed, with a `del` event of its own.
    #[inline]
    pub fn changed(&mut self, key: &[u8], event: Event) {
        self.changed_fields(key, event, []);
    }

    /// Like `changed`, naming the hash fields for subkey notifications.
    #[inline]
    pub fn changed_fields<'f>(
        &mut self,
        key: &[u8],
        event: Event,
        fields: impl IntoIterator<Item = &'f [u8]>,
    ) {
        self.key_changed(key, Cause::Written(Some(event)), fields);
    }

    /// Like `changed`, for a write that has no event or has sent its events with `notify`.
    #[inline]
    pub fn changed_quietly(&mut self, key: &[u8]) {
        self.key_changed(key, Cause::Written(None), []);
    }

    /// Like `changed_quietly`, for a write that Redis hides from WATCH.
    pub fn changed_unwatched(&mut self, key: &[u8]) {
        self.key_changed(key, Cause::Bookkeeping, []);
    }

    /// Adds to INFO's rdb_changes_since_last_save, for a command that Redis counts more than once.
    #[inline]
    pub fn count_changes(&mut self, changes: usize) {
        self.state.stats.changes += changes as u64;
    }

    pub fn flush(&mut self, dbs: Range<usize>) {
        self.deliver_changes();
        for db in dbs {
            let old = std::mem::take(&mut self.state.dbs[db].keyspace);
            self.count_changes(old.table().len());
            self.databases_changed(Change::Flushed { db }, Some(&old));
        }
        self.state.invalidate_everything();
    }

    pub fn replace_keyspace(&mut self, db: usize, keyspace: Keyspace) {
        self.deliver_changes();
        let old = std::mem::replace(&mut self.state.dbs[db].keyspace, keyspace);
        self.databases_changed(Change::Replaced { db }, Some(&old));
    }

    pub fn swap_keyspaces(&mut self, first: usize, second: usize) {
        self.deliver_changes();
        let Ok([one, other]) = self.state.dbs.get_disjoint_mut([first, second]) else { return };
        std::mem::swap(&mut one.keyspace, &mut other.keyspace);
        self.databases_changed(Change::Swapped { first, second }, None);
    }
}

/// The stream itself.
impl Context<'_> {
    #[inline(always)]
    pub(super) fn key_changed<'f>(
        &mut self,
        key: &[u8],
        cause: Cause,
        fields: impl IntoIterator<Item = &'f [u8]>,
    ) {
        let (db, event) = (self.db, cause.event());
        if let Some(event) = event {
            self.notify_fields(key, event, fields);
        }
        match cause {
            Cause::Written(_) => self.key_written(key),
            Cause::Bookkeeping => {
                self.count_changes(1);
                self.settle(key);
            }
            Cause::Expired | Cause::Evicted => self.tell_clients(key, None),
        }
        if self.state.changes.is_wanted(key, event) {
            self.state.changes.enqueue(move || Change::Key { db, key: key.into(), cause });
        }
    }

    #[inline]
    fn key_written(&mut self, key: &[u8]) {
        self.count_changes(1);
        if self.settle(key) {
            self.notify(key, Event::DEL);
        }
        self.tell_clients(key, Some(self.client().id));
    }

    /// Brings the keyspace up to date with a changed value. Returns whether it was empty and has gone.
    #[inline(always)]
    fn settle(&mut self, key: &[u8]) -> bool {
        if let Some(footprint) = self.state.observers.footprint() {
            note(&mut footprint.writes, self.db, key);
        }
        let Some(slot) = self.slot_again(key) else { return false };
        self.record_modification(slot);
        let keyspace = self.keyspace_mut();
        let spent = keyspace.value(slot).stored().is_spent();
        if spent {
            keyspace.remove(slot);
        } else {
            keyspace.reindex_fields(slot);
        }
        spent
    }

    /// `writer` is the id of the client that changed the key, if one did.
    #[inline(always)]
    fn tell_clients(&mut self, key: &[u8], writer: Option<u64>) {
        self.state.trip_watches(self.db, key);
        if self.state.tracking.minds_changes() {
            self.state.invalidate(key, writer);
        }
        // As in Redis, a client that waits to pop is woken only by the key's creation, in `set`.
        // A stream's commands wake its readers themselves, unless the stream has gone.
        if !self.state.dbs[self.db].waiters.is_empty()
            && self.state.blocking.minds_deletions()
            && self.peek(key).and_then(Stream::of).is_none()
        {
            self.wake(key);
        }
    }

    /// `old` is what a flushed or replaced database held; without it, any key may have been there.
    ///
    /// Earlier changes must be delivered before the keys move, or readers would look for them in vain.
    pub(super) fn databases_changed(&mut self, change: Change, old: Option<&Keyspace>) {
        let dbs = &self.state.dbs;
        let olds: &[_] = match change {
            Change::Swapped { first, second } => {
                &[(first, Some(&dbs[second].keyspace)), (second, Some(&dbs[first].keyspace))]
            }
            _ => &[(change.db(), old)],
        };
        let mut affected = Vec::new();
        for &(db, old) in olds {
            let watched = dbs[db].watchers.entries().iter().map(|entry| &entry.0);
            for key in watched.chain(dbs[db].waiters.entries().iter().map(|entry| &entry.0)) {
                let is_in = |keyspace: &Keyspace| keyspace.table().slot(key).is_some();
                if old.is_none_or(is_in) || is_in(&dbs[db].keyspace) {
                    affected.push((db, key.clone()));
                }
            }
        }
        for (db, key) in affected {
            self.state.trip_watches(db, &key);
            self.in_db(db, |cx| cx.wake(&key));
        }
        if !self.state.changes.readers.is_empty() {
            self.state.changes.enqueue(|| change);
        }
    }

    /// Removes the collections that `get_or_create` added and the command left empty, and tells readers.
    #[inline]
    pub fn finish_command(&mut self) {
        if !self.state.changes.created.is_empty() {
            self.settle_created();
        }
        self.deliver_changes();
    }

    #[inline(never)]
    fn settle_created(&mut self) {
        while let Some((db, key)) = self.state.changes.created.pop() {
            self.in_db(db, |cx| cx.settle(&key));
        }
    }

    #[inline]
    pub(super) fn deliver_changes(&mut self) {
        if !self.state.changes.unread.is_empty() {
            self.deliver_unread();
        }
    }

    #[cold]
    fn deliver_unread(&mut self) {
        let readers = SmallVec::<[_; 2]>::from(&self.state.changes.readers[..]);
        // A reader that is at work gets its own writes afterwards. A second panic would abort the process.
        if readers.iter().any(|reader| reader.is_locked()) || std::thread::panicking() {
            return;
        }
        while let Some(change) = self.state.changes.unread.pop_front() {
            for reader in &readers {
                self.in_db(change.db(), |cx| reader.lock().read(cx, &change));
            }
        }
        self.state.changes.prefixes.get_or_init(|| {
            let each: Option<Vec<_>> = readers.iter().map(|reader| reader.lock().prefixes()).collect();
            each.map(|each| each.concat())
        });
    }
}
