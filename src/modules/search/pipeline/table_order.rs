//! The order in which Redis gives groups and TOLIST's values. It is that of a hash table with a fixed hash, so
//! it is the same on every server, and programs come to rely on it.

use std::collections::VecDeque;

/// The places of `hashes`, by bucket in a table that probes by triangular numbers and grows at a load of 0.77.
pub fn of_groups(hashes: &[u64]) -> Vec<usize> {
    let free_bucket = |table: &[Option<usize>], item: usize| {
        let (hash, mask) = (hashes[item], table.len() - 1);
        let (mut bucket, mut step) = ((hash >> 33 ^ hash ^ hash << 11) as usize & mask, 0);
        while table[bucket].is_some() {
            step += 1;
            bucket = (bucket + step) & mask;
        }
        bucket
    };
    let mut table = vec![None; 4];
    for item in 0..hashes.len() {
        if item >= (table.len() as f64 * 0.77 + 0.5) as usize {
            let doubled = vec![None; 2 * table.len()];
            let mut old = std::mem::replace(&mut table, doubled);
            for start in 0..old.len() {
                // It grows in place: an item that lands on one not yet moved makes that one move next.
                let mut moving = old[start].take();
                while let Some(item) = moving {
                    let bucket = free_bucket(&table, item);
                    table[bucket] = Some(item);
                    moving = old.get_mut(bucket).and_then(Option::take);
                }
            }
        }
        let bucket = free_bucket(&table, item);
        table[bucket] = Some(item);
    }
    table.into_iter().flatten().collect()
}

/// A set in chained buckets. When it is full it doubles, and each later use moves one bucket over.
#[derive(Clone)]
pub struct ChainedSet<T> {
    /// The buckets that have yet to move, each with its newest item last.
    old: VecDeque<Vec<(u64, T)>>,
    old_size: usize,
    moved: usize,
    buckets: Vec<Vec<(u64, T)>>,
    count: usize,
}

impl<T: Clone> ChainedSet<T> {
    pub fn new() -> ChainedSet<T> {
        ChainedSet { old: VecDeque::new(), old_size: 1, moved: 0, buckets: vec![Vec::new(); 4], count: 0 }
    }

    /// Redis asks `is_equal` of all items in the bucket, whatever their hashes.
    pub fn insert(&mut self, hash: u64, item: &T, is_equal: impl Fn(&T, &T) -> bool) {
        self.move_a_bucket();
        if self.old.is_empty() && self.count >= self.buckets.len() {
            let size = (self.count + 1).next_power_of_two();
            self.old = std::mem::replace(&mut self.buckets, vec![Vec::new(); size]).into();
            (self.old_size, self.moved) = (self.old.len(), 0);
            self.old
                .truncate(self.old.iter().rposition(|bucket| !bucket.is_empty()).map_or(0, |last| last + 1));
        }
        let old =
            (hash as usize & (self.old_size - 1)).checked_sub(self.moved).and_then(|at| self.old.get(at));
        let new = &self.buckets[hash as usize & (self.buckets.len() - 1)];
        if !old.into_iter().flatten().chain(new).any(|(_, known)| is_equal(item, known)) {
            self.count += 1;
            self.put(hash, item.clone());
        }
    }

    fn put(&mut self, hash: u64, item: T) {
        let bucket = hash as usize & (self.buckets.len() - 1);
        self.buckets[bucket].push((hash, item));
    }

    fn move_a_bucket(&mut self) {
        let buckets = std::iter::from_fn(|| self.old.pop_front()).inspect(|_| self.moved += 1);
        let bucket = buckets.take(10).find(|bucket| !bucket.is_empty());
        bucket.into_iter().flatten().rev().for_each(|(hash, item)| self.put(hash, item));
    }

    pub fn into_items(self) -> impl Iterator<Item = T> {
        self.old
            .into_iter()
            .chain(self.buckets)
            .flat_map(|bucket| bucket.into_iter().rev())
            .map(|(_, item)| item)
    }
}
