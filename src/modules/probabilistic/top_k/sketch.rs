//! HeavyKeeper (Gong et al., 2018): counters that rivals wear down, and a heap of the k largest items.

use std::cmp::Reverse;

use fastrand::Rng;
use murmur2::murmur2;

use crate::memory;
use crate::modules::probabilistic::storage;
use crate::protocol::Bytes;
use crate::rdb::{self, Fault, ModuleReader, ModuleWriter, ensure};
use crate::types::{Element, Elements, ModuleType};

const MAX_K: u64 = 1 << 22;
const FINGERPRINT_SEED: u32 = 1919;
/// In a dump, an entry of the heap is six words: fingerprint, length, an address, count and padding.
const ENTRY_WORDS: usize = 6;

#[derive(Clone)]
pub struct TopK {
    pub width: usize,
    pub decay: f64,
    /// Row after row of fingerprints and counts.
    buckets: Vec<[u32; 2]>,
    /// The least count is first.
    heap: Vec<Entry>,
    item_bytes: usize,
}

#[derive(Clone, Default)]
struct Entry {
    fingerprint: u32,
    count: u32,
    item: Option<Bytes>,
}

/// Lets an item of weight `amount` wear down a rival's count, each unit with a chance of decay ^ count.
/// Returns what is left of the weight if the count reached zero.
fn wear_down(count: &mut u32, mut amount: u32, decay: f64, rng: &mut Rng) -> Option<u32> {
    while amount > 0 {
        // The units that fail before one succeeds follow a geometric distribution.
        let (chance, luck) = (decay.powf((*count).into()), rng.f64());
        if luck >= chance {
            let failures =
                if amount > 1 && chance > 0.0 { (-luck).ln_1p() / (-chance).ln_1p() } else { f64::MAX };
            amount = amount.checked_sub(failures as u32).filter(|&left| left > 0)?;
        }
        *count -= 1;
        if *count == 0 {
            return Some(amount);
        }
        amount -= 1;
    }
    None
}

impl TopK {
    pub fn new(k: u64, width: u64, depth: u64, decay: f64) -> Option<TopK> {
        let fits = k <= MAX_K && memory::fits(k as usize * size_of::<Entry>());
        let buckets = storage::reserve(width * depth, 0).filter(|_| fits)?;
        let heap = vec![Entry::default(); k as usize];
        Some(TopK { width: width as usize, decay, buckets, heap, item_bytes: 0 })
    }

    pub fn k(&self) -> usize {
        self.heap.len()
    }

    pub fn depth(&self) -> usize {
        self.buckets.len() / self.width
    }

    /// The item's bucket in each row.
    fn places<'a>(&self, item: &'a [u8]) -> impl Iterator<Item = usize> + use<'a> {
        let width = self.width;
        (0..self.depth()).map(move |row| row * width + murmur2(item, row as u32) as usize % width)
    }

    fn place_in_heap(&self, item: &[u8], fingerprint: u32) -> Option<usize> {
        self.heap
            .iter()
            .rposition(|entry| entry.fingerprint == fingerprint && entry.item.as_deref() == Some(item))
    }

    /// Returns the item that this one has pushed out of the top k.
    pub fn increase(&mut self, item: &[u8], amount: u32, rng: &mut Rng) -> Option<Bytes> {
        let fingerprint = murmur2(item, FINGERPRINT_SEED);
        let mut estimate = 0;
        for place in self.places(item) {
            let [holder, count] = &mut self.buckets[place];
            if *count == 0 || *holder == fingerprint {
                *count = count.wrapping_add(amount);
            } else if let Some(left) = wear_down(count, amount, self.decay, rng) {
                *count = left;
            } else {
                continue;
            }
            *holder = fingerprint;
            estimate = estimate.max(*count);
        }
        if estimate < self.heap[0].count {
            return None;
        }
        if let Some(place) = self.place_in_heap(item, fingerprint) {
            self.heap[place].count = estimate;
            self.sink(place);
            return None;
        }
        let entry = Entry { fingerprint, count: estimate, item: Some(item.into()) };
        let expelled = std::mem::replace(&mut self.heap[0], entry).item;
        self.item_bytes = self.item_bytes + item.len() - expelled.as_ref().map_or(0, |item| item.len());
        self.sink(0);
        expelled
    }

    /// An entry passes an equal child at the first step only. That decides which of equals is expelled.
    fn sink(&mut self, start: usize) {
        let (heap, mut place) = (&mut self.heap, start);
        while let Some(child) = (2 * place + 1..heap.len()).take(2).min_by_key(|&child| heap[child].count) {
            let (own, below) = (heap[place].count, heap[child].count);
            if below > own || (below == own && place != start) {
                break;
            }
            heap.swap(place, child);
            place = child;
        }
    }

    pub fn contains(&self, item: &[u8]) -> bool {
        self.place_in_heap(item, murmur2(item, FINGERPRINT_SEED)).is_some()
    }

    /// For an item of the top k, counts below the least of theirs are passed over.
    pub fn count(&self, item: &[u8]) -> u32 {
        let fingerprint = murmur2(item, FINGERPRINT_SEED);
        let least = self.place_in_heap(item, fingerprint).map_or(0, |_| self.heap[0].count);
        let buckets = self.places(item).map(|place| self.buckets[place]);
        buckets
            .filter(|&[holder, count]| holder == fingerprint && count >= least)
            .fold(0, |most, [_, count]| count.max(most))
    }

    /// The items and their counts, the largest first.
    pub fn list(&self) -> Vec<(&Bytes, u32)> {
        let counted = self.heap.iter().filter(|entry| entry.count > 0);
        let mut list: Vec<_> =
            counted.filter_map(|entry| Some((entry.item.as_ref()?, entry.count))).collect();
        list.sort_by_key(|&(_, count)| Reverse(count));
        list
    }
}

impl ModuleType for TopK {
    const NAME: &str = "TopK-TYPE";
    const VERSION: u16 = 0;
    const COPIES: bool = false;

    fn length(&self) -> usize {
        self.heap.iter().filter(|entry| entry.count > 0).count()
    }

    fn heap_size(&self) -> usize {
        2088 + size_of_val(&*self.buckets) + 4 * ENTRY_WORDS * self.k() + self.item_bytes
    }

    fn save(&self, out: &mut ModuleWriter) {
        for number in [self.k(), self.width, self.depth()] {
            out.unsigned(number as u64);
        }
        out.double(self.decay);
        out.string(&storage::to_bytes(self.buckets.as_flattened()));
        let items = || self.heap.iter().map(|entry| entry.item.as_deref().unwrap_or_default());
        let words =
            |(entry, item): (&Entry, &[u8])| [entry.fingerprint, item.len() as u32, 0, 0, entry.count, 0];
        out.string(&storage::to_bytes(&self.heap.iter().zip(items()).flat_map(words).collect::<Vec<_>>()));
        for item in items() {
            out.string(&[item, b"\0"].concat());
        }
    }

    fn load(input: &mut ModuleReader, version: u16) -> rdb::Result<TopK> {
        const UNSOUND: &str = "a top-k sketch does not add up";
        ensure(version == Self::VERSION, "a top-k sketch is in an unknown encoding")?;
        let (k, width, depth, decay) =
            (input.unsigned()?, input.unsigned()?, input.unsigned()?, input.double()?);
        ensure(k > 0 && width > 0 && depth > 0 && decay > 0.0 && decay <= 1.0, UNSOUND)?;
        let mut words = |count| storage::from_bytes(&input.string()?, count).ok_or(Fault::Corrupt(UNSOUND));
        let buckets = words(width.saturating_mul(depth).saturating_mul(2))?.as_chunks().0.to_vec();
        let entries = words(k.saturating_mul(ENTRY_WORDS as u64))?;
        let mut sketch = TopK { width: width as usize, decay, buckets, heap: Vec::new(), item_bytes: 0 };
        for &[fingerprint, _, _, _, count, _] in entries.as_chunks::<ENTRY_WORDS>().0 {
            let text = input.string()?;
            let item = text.strip_suffix(b"\0").ok_or(Fault::Corrupt(UNSOUND))?;
            sketch.item_bytes += item.len();
            let item = (fingerprint != 0 || !item.is_empty()).then(|| item.into());
            sketch.heap.push(Entry { fingerprint, count, item });
        }
        Ok(sketch)
    }

    fn elements(&self) -> Elements<'_> {
        Box::new(self.list().into_iter().map(|(item, count)| Element::Scored(item, count.into())))
    }
}
