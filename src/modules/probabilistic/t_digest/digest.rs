//! A merging t-digest (Dunning and Ertl, 2019): values wait in a buffer, and are then merged into centroids.

use std::borrow::Cow;
use std::f64::consts::PI;

use crate::modules::probabilistic::storage::MAX_SIZE;
use crate::protocol::Bytes;
use crate::protocol::number::format_double;
use crate::rdb::{self, Fault, ModuleReader, ModuleWriter, ensure};
use crate::types::{Element, Elements, ModuleType};

/// More centroids than this are sorted by the library, in n log n whatever the values.
const MAX_QUICKSORT: usize = 8192;

#[derive(Clone, Copy)]
pub struct Centroid {
    pub mean: f64,
    pub weight: i64,
}

#[derive(Clone)]
pub struct TDigest {
    pub compression: i64,
    pub min: f64,
    pub max: f64,
    /// The first `merged` are in order; the rest wait.
    centroids: Vec<Centroid>,
    merged: usize,
    merged_weight: i64,
    weight: i64,
    compressions: u64,
}

/// The total weight would not fit in 63 bits.
pub struct Overflow;

/// Lomuto's quicksort around the middle element. The order in which it leaves equal means decides which
/// centroids merge, and so every later answer.
fn quicksort(mut part: &mut [Centroid]) {
    while part.len() > 2 {
        let last = part.len() - 1;
        part.swap(last / 2, last);
        let mut smaller = 0;
        for at in 0..last {
            if part[at].mean < part[last].mean {
                part.swap(smaller, at);
                smaller += 1;
            }
        }
        part.swap(smaller, last);
        let (left, rest) = part.split_at_mut(smaller);
        let right = &mut rest[1..];
        let (short, long) = if left.len() < right.len() { (left, right) } else { (right, left) };
        quicksort(short);
        part = long;
    }
    if let [first, second] = part
        && first.mean > second.mean
    {
        std::mem::swap(first, second);
    }
}

impl TDigest {
    pub fn new(compression: i64) -> Option<TDigest> {
        let digest = TDigest {
            compression,
            min: f64::MAX,
            max: f64::MIN,
            centroids: Vec::new(),
            merged: 0,
            merged_weight: 0,
            weight: 0,
            compressions: 0,
        };
        (1..=(MAX_SIZE / 100) as i64).contains(&compression).then_some(digest)
    }

    fn capacity(&self) -> usize {
        6 * self.compression as usize + 10
    }

    /// How many values were added.
    pub fn weight(&self) -> i64 {
        self.weight
    }

    /// The centroids that answers come from.
    pub fn merged(&self) -> &[Centroid] {
        &self.centroids[..self.merged]
    }

    pub fn add(&mut self, centroid: Centroid) -> Result<(), Overflow> {
        if self.centroids.len() + 1 >= self.capacity() {
            self.compress();
        }
        self.weight = self.weight.checked_add(centroid.weight).ok_or(Overflow)?;
        self.min = if centroid.mean < self.min { centroid.mean } else { self.min };
        self.max = if centroid.mean > self.max { centroid.mean } else { self.max };
        self.centroids.push(centroid);
        Ok(())
    }

    /// Adds the centroids of a digest that has been compressed.
    pub fn absorb(&mut self, other: &TDigest) -> Result<(), Overflow> {
        self.compress();
        other.centroids.iter().try_for_each(|&centroid| self.add(centroid))
    }

    /// Redis never merges a lone value, and so has no estimates until there is a second.
    pub fn needs_compressing(&self) -> bool {
        self.merged < self.centroids.len() && self.weight > 1
    }

    pub fn compress(&mut self) {
        if !self.needs_compressing() {
            return;
        }
        if self.centroids.len() <= MAX_QUICKSORT {
            quicksort(&mut self.centroids);
        } else {
            self.centroids.sort_by(|a, b| a.mean.total_cmp(&b.mean));
        }
        let total = self.weight as f64;
        let scale = self.compression as f64 / (2.0 * PI * total * total.ln());
        let mut before = 0.0;
        self.centroids.dedup_by(|next, kept| {
            let joint = kept.weight as f64 + next.weight as f64;
            let fits = |quantile: f64| joint * scale <= quantile * (1.0 - quantile);
            let joins = fits(before / total) && fits((before + joint) / total);
            if joins {
                kept.weight += next.weight;
                kept.mean += (next.mean - kept.mean) * next.weight as f64 / kept.weight as f64;
            } else {
                before += kept.weight as f64;
            }
            joins
        });
        (self.merged, self.merged_weight) = (self.centroids.len(), self.weight);
        self.compressions = self.compressions.wrapping_add(1);
    }

    fn compressed(&self) -> Cow<'_, TDigest> {
        let mut digest = Cow::Borrowed(self);
        if self.needs_compressing() {
            digest.to_mut().compress();
        }
        digest
    }

    pub fn facts(&self) -> [(&'static str, u64); 9] {
        [
            ("Compression", self.compression as u64),
            ("Capacity", self.capacity() as u64),
            ("Merged nodes", self.merged as u64),
            ("Unmerged nodes", (self.centroids.len() - self.merged) as u64),
            ("Merged weight", self.merged_weight as u64),
            ("Unmerged weight", (self.weight - self.merged_weight) as u64),
            ("Observations", self.weight as u64),
            ("Total compressions", self.compressions),
            ("Memory usage", self.heap_size() as u64),
        ]
    }
}

impl ModuleType for TDigest {
    const NAME: &str = "TDIS-TYPE";
    const VERSION: u16 = 0;
    const COPIES: bool = false;

    fn length(&self) -> usize {
        self.weight as usize
    }

    fn heap_size(&self) -> usize {
        80 + size_of::<Centroid>() * self.capacity()
    }

    fn save(&self, out: &mut ModuleWriter) {
        let digest = self.compressed();
        for number in [digest.compression as f64, digest.min, digest.max] {
            out.double(number);
        }
        let waiting = digest.centroids.len() - digest.merged;
        for count in [digest.capacity(), digest.merged, waiting, digest.compressions as usize] {
            out.signed(count as i64);
        }
        out.double(digest.merged_weight as f64);
        out.double((digest.weight - digest.merged_weight) as f64);
        digest.merged().iter().for_each(|centroid| out.double(centroid.mean));
        digest.merged().iter().for_each(|centroid| out.double(centroid.weight as f64));
    }

    fn load(input: &mut ModuleReader, version: u16) -> rdb::Result<TDigest> {
        const UNSOUND: &str = "a t-digest does not add up";
        ensure(version == Self::VERSION, "a t-digest is in an unknown encoding")?;
        let mut digest = TDigest::new(input.double()? as i64).ok_or(Fault::Corrupt(UNSOUND))?;
        let (min, max) = (input.double()?, input.double()?);
        let (_capacity, merged, waiting) = (input.signed()?, input.signed()?, input.signed()?);
        digest.compressions = input.signed()? as u64;
        let _weights = (input.double()?, input.double()?);
        ensure((0..digest.capacity() as i64).contains(&merged), UNSOUND)?;
        let means = (0..merged).map(|_| input.double()).collect::<rdb::Result<Vec<_>>>()?;
        for mean in means {
            let weight = input.double()? as i64;
            ensure(weight >= 0, UNSOUND)?;
            digest.add(Centroid { mean, weight }).map_err(|Overflow| Fault::Corrupt(UNSOUND))?;
        }
        (digest.merged, digest.merged_weight) = (digest.centroids.len(), digest.weight);
        (digest.min, digest.max) = (min, max);
        // A lone value is not stored, but it is the minimum.
        if (merged, waiting) == (0, 1) {
            (digest.centroids, digest.weight) = (vec![Centroid { mean: min, weight: 1 }], 1);
        }
        Ok(digest)
    }

    fn elements(&self) -> Elements<'_> {
        let centroids = self.compressed().centroids.clone().into_iter();
        Box::new(centroids.map(|each| Element::Field(format_double(each.mean), Bytes::from_int(each.weight))))
    }
}
