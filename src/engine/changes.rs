//! The one place that every write passes: it trips watches, wakes blocked clients and notifies.

use super::lookup::note;
use super::state::Db;
use super::{Context, Event, Keyspace};
use crate::protocol::Bytes;
use crate::types::Value;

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
        self.notify_fields(key, event, fields);
        self.changed_quietly(key);
    }

    /// Like `changed`, for a write that has no event or has sent its events with `notify`.
    #[inline]
    pub fn changed_quietly(&mut self, key: &[u8]) {
        self.count_changes(1);
        if self.settle(key) {
            self.notify(key, Event::DEL);
        }
        self.tell_watchers(key, Some(self.client().id));
    }

    /// Reports a key that has gone by no client's doing: it expired or was evicted.
    pub(super) fn lapsed(&mut self, key: &[u8], event: Event) {
        self.notify(key, event);
        self.tell_watchers(key, None);
    }

    /// Reports a write that Redis hides from WATCH, as it does the bookkeeping of consumer groups.
    pub fn changed_unwatched(&mut self, key: &[u8]) {
        self.count_changes(1);
        self.settle(key);
    }

    /// Adds to INFO's rdb_changes_since_last_save, for a command that Redis counts more than once.
    #[inline]
    pub fn count_changes(&mut self, changes: usize) {
        self.state.stats.changes += changes as u64;
    }

    /// Brings the keyspace up to date with a changed value. Returns whether it was empty and has gone.
    #[inline(always)]
    fn settle(&mut self, key: &[u8]) -> bool {
        if let Some(footprint) = &mut self.state.footprint {
            note(&mut footprint.writes, self.db, key);
        }
        let Some(slot) = self.slot_again(key) else { return false };
        self.record_modification(slot);
        let keyspace = self.keyspace_mut();
        let spent = keyspace.entry(slot).value.stored().is_spent();
        if spent {
            keyspace.remove(slot);
        } else {
            keyspace.reindex_fields(slot);
        }
        spent
    }

    #[inline(always)]
    fn tell_watchers(&mut self, key: &[u8], writer: Option<u64>) {
        self.state.trip_watches(self.db, key);
        if self.state.tracking.is_on() || !self.state.tracking.readers.is_empty() {
            self.state.invalidate(key, writer);
        }
        // As in Redis, a client that waits to pop is woken only by the key's creation, in `set`.
        // A stream's commands wake its readers themselves, unless the stream has gone.
        if !self.state.dbs[self.db].waiters.is_empty()
            && self.state.blocking.minds_deletions()
            && !matches!(self.peek(key), Some(Value::Stream(_)))
        {
            self.wake(key);
        }
    }

    /// Removes the collections that `get_or_create` added and the command then left empty.
    #[inline]
    pub fn drop_unfilled(&mut self) {
        if !self.state.created.is_empty() {
            self.settle_created();
        }
    }

    #[inline(never)]
    fn settle_created(&mut self) {
        while let Some((db, key)) = self.state.created.pop() {
            self.in_db(db, |cx| cx.settle(&key));
        }
    }

    /// Puts other contents in the selected database, as FLUSHDB and loading do. Returns the old ones.
    pub fn replace_keyspace(&mut self, keyspace: Keyspace) -> Keyspace {
        let old = std::mem::replace(self.keyspace_mut(), keyspace);
        let affected = self.state.dbs[self.db].affected_keys(&old);
        self.changed_wholesale(affected);
        old
    }

    pub fn swap_keyspaces(&mut self, first: usize, second: usize) {
        let Ok([one, other]) = self.state.dbs.get_disjoint_mut([first, second]) else { return };
        std::mem::swap(&mut one.keyspace, &mut other.keyspace);
        for (db, affected) in
            [(first, one.affected_keys(&other.keyspace)), (second, other.affected_keys(&one.keyspace))]
        {
            self.in_db(db, |cx| cx.changed_wholesale(affected));
        }
    }

    pub(super) fn changed_wholesale(&mut self, affected: Vec<Bytes>) {
        for key in affected {
            self.state.trip_watches(self.db, &key);
            self.wake(&key);
        }
    }
}

impl Db {
    /// The keys that a client watches or is blocked on.
    pub(super) fn awaited_keys(&self) -> impl Iterator<Item = &Bytes> {
        let watched = self.watchers.entries().iter().map(|entry| &entry.0);
        watched.chain(self.waiters.entries().iter().map(|entry| &entry.0))
    }

    /// Those of them that exist now or did in `old`.
    fn affected_keys(&self, old: &Keyspace) -> Vec<Bytes> {
        let is_in = |keyspace: &Keyspace, key: &[u8]| keyspace.table().slot(key).is_some();
        self.awaited_keys().filter(|key| is_in(old, key) || is_in(&self.keyspace, key)).cloned().collect()
    }
}
