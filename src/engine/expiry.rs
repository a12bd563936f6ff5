//! Removes keys and hash fields that are past their deadline, when they are looked up and when not.

use std::time::Duration;

use super::{Cause, Context, Event};
use crate::protocol::Bytes;
use crate::types::{Hash, Kind};

/// The longest that a waiting caller sleeps between ticks, which is also Redis's own period.
const TICK: Duration = Duration::from_millis(100);

impl Context<'_> {
    /// Returns whether the key in `slot` has gone.
    #[inline(never)]
    pub(super) fn expire_if_due(&mut self, slot: usize) -> bool {
        if self.keyspace().deadline(slot).is_some_and(|deadline| deadline < self.now()) {
            let (key, _) = self.keyspace_mut().remove(slot);
            self.state.stats.expired_keys += 1;
            // A replica never says that a key has expired: it is told to delete it.
            let cause =
                if self.state.is_replica() { Cause::Written(Some(Event::DEL)) } else { Cause::Expired };
            self.key_changed(&key, cause, []);
            return true;
        }
        let field_deadline = Hash::of(self.keyspace().value(slot)).and_then(Hash::next_deadline);
        field_deadline.is_some_and(|deadline| deadline < self.now()) && self.expire_fields(slot)
    }

    fn expire_fields(&mut self, slot: usize) -> bool {
        let (now, key) = (self.now(), Bytes::from(self.keyspace().key(slot)));
        let hash = Hash::of_mut(self.keyspace_mut().value_mut(slot));
        let fields = hash.map(|hash| hash.expire(now)).unwrap_or_default();
        self.state.stats.expired_subkeys += fields.len() as u64;
        self.changed_fields(&key, Event::hash("hexpired"), fields.iter().map(|field| &field[..]));
        self.peek(&key).is_none()
    }

    /// Expires all that is due in the selected database. Commands that list or count keys call this first.
    pub fn expire_due(&mut self) {
        while let Some(&(_, slot)) = self.keyspace().deadlines().first() {
            if !self.expire_if_due(slot as usize) {
                break;
            }
            self.state.stats.expired_keys_active += 1;
        }
        while let Some((deadline, key)) = self.keyspace().field_deadlines().earliest().cloned() {
            let Some(slot) = self.keyspace().table().slot(&key).filter(|_| deadline < self.now()) else {
                break;
            };
            let before = self.state.stats.expired_subkeys;
            self.expire_fields(slot);
            self.state.stats.expired_subkeys_active += self.state.stats.expired_subkeys - before;
        }
    }

    pub fn expire_due_everywhere(&mut self) {
        for db in 0..self.state.databases() {
            self.in_db(db, Context::expire_due);
        }
    }

    /// Whether enough time has passed that a command should first do the periodic work.
    #[inline]
    pub fn tick_is_due(&self) -> bool {
        self.rough_now().abs_diff(self.state.last_tick) >= 10
    }

    /// The engine's own share of the periodic work.
    pub fn expire_on_tick(&mut self) {
        self.forget_time();
        self.state.last_tick = self.rough_now();
        self.expire_due_everywhere();
        self.tick_modules();
    }

    /// How long a caller that waits for a reply or a push may sleep before it must call `dispatch::tick`.
    pub fn time_to_next_tick(&mut self) -> Duration {
        self.client_mut().sleeps = false;
        let keyspaces = self.state.keyspaces();
        let deadlines = keyspaces.flat_map(|keyspace| {
            let fields = keyspace.field_deadlines().earliest().map(|earliest| earliest.0);
            keyspace.deadlines().first().map(|earliest| earliest.0).into_iter().chain(fields)
        });
        let next = deadlines.chain(self.state.blocking.next_deadline()).min();
        next.map_or(TICK, |deadline| self.time_until(deadline).min(TICK))
    }
}
