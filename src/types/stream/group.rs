//! A consumer group: its consumers, and the entries delivered but not yet acknowledged.

use std::collections::{BTreeMap, BTreeSet};

use triomphe::Arc;

use super::Id;
use crate::protocol::Bytes;

#[derive(Clone)]
pub struct Group {
    pub last_delivered: Id,
    /// How many entries the stream had been given up to `last_delivered`, if that is known.
    pub entries_read: Option<u64>,
    consumers: BTreeMap<Bytes, Consumer>,
    pending: BTreeMap<Id, Pending>,
    /// The pending entries in the order they can be claimed: released ones first, then longest idle.
    queue: BTreeMap<Turn, Id>,
    turns_taken: u64,
    released: usize,
}

/// A delivery time (-1 for a released entry), and a count that orders equal times.
type Turn = (i64, u64);

#[derive(Clone)]
pub struct Consumer {
    /// Shared with its pending entries, to keep them small.
    name: Arc<Bytes>,
    pub seen_at: i64,
    /// When it was last given an entry.
    pub active_at: Option<i64>,
    pending: BTreeSet<Id>,
}

#[derive(Clone)]
pub struct Pending {
    /// None once XNACK has released the entry.
    owner: Option<Arc<Bytes>>,
    turn: Turn,
    pub deliveries: u64,
}

impl Pending {
    pub fn owner(&self) -> Option<&Bytes> {
        self.owner.as_deref()
    }

    /// The epoch itself for a released entry, so that it is idle enough for anyone.
    pub fn delivered_at(&self) -> i64 {
        self.turn.0.max(0)
    }

    pub fn idle(&self, now: i64) -> i64 {
        now.saturating_sub(self.delivered_at())
    }

    /// The count of deliveries after one more. It stays at the mark of XNACK FATAL.
    pub fn redelivered(&self) -> u64 {
        self.deliveries.saturating_add(1).min(i64::MAX as u64)
    }
}

impl Consumer {
    pub fn pending(&self) -> &BTreeSet<Id> {
        &self.pending
    }
}

impl Group {
    pub fn new(last_delivered: Id, entries_read: Option<u64>) -> Group {
        let (consumers, pending, queue) = Default::default();
        Group { last_delivered, entries_read, consumers, pending, queue, turns_taken: 0, released: 0 }
    }

    pub fn consumers(&self) -> &BTreeMap<Bytes, Consumer> {
        &self.consumers
    }

    pub fn pending(&self) -> &BTreeMap<Id, Pending> {
        &self.pending
    }

    /// How many pending entries have no owner.
    pub fn released(&self) -> usize {
        self.released
    }

    /// The pending entries in the order they can be claimed.
    pub fn queue(&self) -> impl Iterator<Item = (Id, &Pending)> {
        self.queue.values().map(|id| (*id, &self.pending[id]))
    }

    /// Returns whether the consumer is new.
    pub fn add_consumer(&mut self, name: &[u8], now: i64) -> bool {
        let new = !self.consumers.contains_key(name);
        if new {
            self.consumers.insert(
                name.into(),
                Consumer {
                    name: Arc::new(name.into()),
                    seen_at: now,
                    active_at: None,
                    pending: BTreeSet::new(),
                },
            );
        }
        new
    }

    /// Notes that a consumer has asked for entries. Returns whether it is new.
    pub fn see_consumer(&mut self, name: &[u8], now: i64) -> bool {
        self.consumers.get_mut(name).map(|consumer| consumer.seen_at = now).is_none()
            && self.add_consumer(name, now)
    }

    pub fn mark_active(&mut self, name: &[u8], now: i64) {
        if let Some(consumer) = self.consumers.get_mut(name) {
            consumer.active_at = Some(now);
        }
    }

    /// Forgets a consumer and its pending entries, and returns how many those were.
    pub fn remove_consumer(&mut self, name: &[u8]) -> Option<usize> {
        let consumer = self.consumers.remove(name)?;
        Some(consumer.pending.into_iter().filter(|&id| self.acknowledge(id)).count())
    }

    /// Makes an entry pending for a consumer that exists, whoever had it before.
    pub fn assign(&mut self, id: Id, owner: &[u8], delivered_at: i64, deliveries: u64) {
        self.take(id);
        let turn = self.next_turn(delivered_at.max(0));
        let Some(consumer) = self.consumers.get_mut(owner) else { return };
        consumer.pending.insert(id);
        let owner = Some(consumer.name.clone());
        self.put(id, Pending { owner, turn, deliveries });
    }

    /// Makes an entry pending for nobody.
    pub fn release(&mut self, id: Id, deliveries: u64) {
        self.take(id);
        self.released += 1;
        let turn = self.next_turn(-1);
        self.put(id, Pending { owner: None, turn, deliveries });
    }

    /// Returns whether the entry was pending.
    pub fn acknowledge(&mut self, id: Id) -> bool {
        self.take(id).is_some()
    }

    fn next_turn(&mut self, time: i64) -> Turn {
        self.turns_taken += 1;
        (time, self.turns_taken)
    }

    fn put(&mut self, id: Id, pending: Pending) {
        self.queue.insert(pending.turn, id);
        self.pending.insert(id, pending);
    }

    fn take(&mut self, id: Id) -> Option<Pending> {
        let pending = self.pending.remove(&id)?;
        self.queue.remove(&pending.turn);
        match pending.owner() {
            Some(owner) => _ = self.consumers.get_mut(owner).map(|consumer| consumer.pending.remove(&id)),
            None => self.released -= 1,
        }
        Some(pending)
    }

    pub fn size(&self) -> usize {
        let per_entry = size_of::<(Id, Pending)>() + size_of::<(Turn, Id)>() + size_of::<Id>();
        size_of::<(Bytes, Group)>()
            + self.consumers.len() * size_of::<(Bytes, Consumer)>()
            + self.pending.len() * per_entry
    }
}
