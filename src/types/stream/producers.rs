//! What each producer has lately added, so that XADD can tell a repeat from a new entry.

use std::collections::{BTreeMap, VecDeque};

use super::Id;
use crate::protocol::{Argv, Bytes};
use crate::types::{Table, Thresholds};

/// Redis looks for expired records once a second, so even one for an old entry lasts about that long.
const SWEEP_INTERVAL: i64 = 1000;

#[derive(Clone, Default)]
pub struct Producers {
    limits: Limits,
    by_name: BTreeMap<Bytes, Producer>,
    next_sweep: i64,
    records: usize,
    /// How many records were ever made.
    pub added: u64,
    /// How many repeats were ever turned away.
    pub duplicates: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    /// Seconds that a record lasts, from the time in its entry's ID.
    pub duration: u64,
    /// Records kept for each producer.
    pub max_size: u64,
}

impl Limits {
    pub const MAX: Limits = Limits { duration: 86_400, max_size: 10_000 };

    pub fn configured(thresholds: &Thresholds) -> Limits {
        Limits {
            duration: thresholds.stream_idmp_duration as u64,
            max_size: thresholds.stream_idmp_maxsize as u64,
        }
    }

    /// The last moment at which the record of an entry is within the duration.
    pub fn expiry(self, id: Id) -> i64 {
        id.ms.saturating_add(self.duration * 1000).min(i64::MAX as u64) as i64
    }
}

#[derive(Clone, Default)]
struct Producer {
    /// Each token with its entry, and when the record expires.
    records: Table<(Id, i64)>,
    /// The tokens, oldest first. They expire only in this order.
    order: VecDeque<Bytes>,
    /// Until then it is counted even without records, as when its first XADD has failed.
    new_until: i64,
}

impl Producer {
    fn expired(&self, now: i64) -> usize {
        self.order
            .iter()
            .take_while(|token| self.records.get(token).is_some_and(|record| record.1 <= now))
            .count()
    }

    fn forget_oldest(&mut self, count: usize) -> usize {
        self.order.drain(..count).filter_map(|token| self.records.remove(&token)).count()
    }
}

impl Producers {
    pub fn new(limits: Limits) -> Producers {
        Producers { limits, ..Producers::default() }
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// A change forgets every record. Returns whether there was one.
    pub fn set_limits(&mut self, limits: Limits) -> bool {
        let changed = self.limits != limits;
        if changed {
            *self = Producers { added: self.added, duplicates: self.duplicates, ..Producers::new(limits) };
        }
        changed
    }

    /// Frees what has expired, at most once a second.
    pub fn sweep(&mut self, now: i64) {
        if !self.by_name.is_empty() && now >= self.next_sweep {
            self.next_sweep = now.saturating_add(SWEEP_INTERVAL);
            self.by_name.retain(|_, producer| {
                self.records -= producer.forget_oldest(producer.expired(now));
                !producer.order.is_empty()
            });
        }
    }

    /// The entry that a producer has added under `token`.
    pub fn find(&mut self, producer: &[u8], token: &[u8], now: i64) -> Option<Id> {
        self.sweep(now);
        let new = || Producer { new_until: now.saturating_add(SWEEP_INTERVAL), ..Producer::default() };
        let producer = self.by_name.entry(producer.into()).or_insert_with(new);
        self.records -= producer.forget_oldest(producer.expired(now));
        producer.records.get(token).map(|record| record.0)
    }

    /// Remembers a token that `find` does not know.
    pub fn record(&mut self, producer: &[u8], token: &[u8], id: Id, now: i64) {
        let producer = self.by_name.entry(producer.into()).or_default();
        producer.records.insert(token, (id, self.limits.expiry(id).max(now.saturating_add(SWEEP_INTERVAL))));
        producer.order.push_back(token.into());
        self.added = self.added.wrapping_add(1);
        self.records += 1;
        self.records -=
            producer.forget_oldest(producer.order.len().saturating_sub(self.limits.max_size as usize));
    }

    /// Each producer, with its tokens and their entries, oldest first.
    pub fn tracked(
        &self,
        now: i64,
    ) -> impl Iterator<Item = (&Bytes, impl ExactSizeIterator<Item = (&Bytes, Id)>)> {
        self.by_name.iter().filter_map(move |(name, producer)| {
            let tokens = producer.order.range(producer.expired(now)..);
            let records =
                tokens.map(|token| (token, producer.records.get(token).map_or(Id::MIN, |record| record.0)));
            (records.len() > 0 || now < producer.new_until).then_some((name, records))
        })
    }

    pub fn size(&self) -> usize {
        self.by_name.len() * size_of::<(Bytes, Producer)>()
            + self.records * size_of::<(Bytes, Bytes, Id, i64)>()
    }
}

/// The token of an entry that is known by its contents. The order of its fields does not count.
pub fn content_token(words: Argv) -> [u8; 16] {
    let pair_hash =
        |pair: &[&[u8]]| xxhash_rust::xxh3::xxh3_128_with_seed(pair[1], xxhash_rust::xxh3::xxh3_64(pair[0]));
    words.chunks_exact(2).map(pair_hash).fold(0, u128::wrapping_add).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_lasts_for_the_duration_and_then_frees_its_memory() {
        let (mut producers, id) = (Producers::new(Limits { duration: 5, max_size: 9 }), Id::new(1000, 0));
        producers.record(b"idle", b"token", id, 1000);
        producers.record(b"busy", b"token", id, 1000);
        assert_eq!(producers.find(b"busy", b"token", 5999), Some(id));
        assert_eq!(producers.tracked(6000).count(), 0);
        assert_eq!(producers.find(b"busy", b"token", 6000), None);
        producers.sweep(7000);
        assert_eq!(producers.size(), 0);
    }
}
