//! WATCH: which clients guard which keys.

use super::{ClientKey, Context, State};

impl State {
    #[inline]
    pub(super) fn trip_watches(&mut self, db: usize, key: &[u8]) {
        let watchers = &self.dbs[db].watchers;
        if !watchers.is_empty() {
            for &client in watchers.get(key).into_iter().flatten() {
                self.clients[client].watch_tripped = true;
            }
        }
    }

    pub fn watched_keys(&self) -> usize {
        self.dbs.iter().map(|db| db.watchers.len()).sum()
    }

    pub fn unwatch(&mut self, client: ClientKey) {
        self.clients[client].watch_tripped = false;
        for (db, key) in self.clients[client].watched.drain(..) {
            let watchers = &mut self.dbs[db].watchers;
            let Some(slot) = watchers.slot(&key) else { continue };
            watchers.value_mut(slot).retain(|watcher| *watcher != client);
            if watchers.value_mut(slot).is_empty() {
                watchers.remove_slot(slot);
            }
        }
    }
}

impl Context<'_> {
    pub fn watch(&mut self, key: &[u8]) {
        // A key that is already past its deadline goes now, so that its going does not count as a change.
        if !self.is_busy() {
            self.find(key);
        }
        let (client, db) = (self.client, self.db);
        let watchers = &mut self.state.dbs[db].watchers;
        let (slot, _) = watchers.slot_or_insert(key, Default::default);
        if !watchers.value_mut(slot).contains(&client) {
            watchers.value_mut(slot).push(client);
            self.client_mut().watched.push((db, key.into()));
        }
    }

    /// Whether a watched key has changed or expired.
    pub fn watch_tripped(&mut self) -> bool {
        for index in 0..self.client().watched.len() {
            let (db, key) = self.client().watched[index].clone();
            self.in_db(db, |cx| cx.find(&key));
        }
        self.client().watch_tripped
    }
}
