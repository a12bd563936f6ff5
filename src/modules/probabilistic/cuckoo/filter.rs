//! A cuckoo filter (Fan et al., 2014) of one-byte fingerprints, which adds a table when one is full.

use murmur2::murmur64a;

use crate::modules::probabilistic::preview;
use crate::modules::probabilistic::settings::{BUCKET_SIZES, EXPANSIONS, ITERATIONS};
use crate::modules::probabilistic::storage::{self, Header};
use crate::rdb::{self, ModuleReader, ModuleWriter, ensure};
use crate::types::{Elements, ModuleType};

const FREE: u8 = 0;
const MAX_TABLES: u64 = 1 << 16;

#[derive(Clone)]
pub struct Cuckoo {
    /// Each is a run of buckets, a power of two of them. The newest is last.
    pub tables: Vec<Vec<u8>>,
    pub shape: Shape,
    pub items: u64,
    /// Since the last compaction.
    pub deletions: u64,
    bytes: usize,
}

#[derive(Clone, Copy)]
pub struct Shape {
    /// In the first table.
    pub buckets: u64,
    pub bucket_size: u64,
    pub max_iterations: u64,
    /// Zero if the filter does not grow.
    pub expansion: u64,
}

pub enum Refusal {
    Full,
    TooLarge,
}

/// A fingerprint, and a hash that gives one of its two buckets.
#[derive(Clone, Copy)]
struct Print {
    value: u8,
    hash: u64,
}

impl Print {
    fn of(item: &[u8]) -> Print {
        let hash = murmur64a(item, 0);
        Print { value: (hash % 255 + 1) as u8, hash }
    }

    /// The same fingerprint, in its other bucket.
    fn moved(self) -> Print {
        Print { hash: self.hash ^ (u64::from(self.value) * 0x5bd1_e995), ..self }
    }
}

impl Shape {
    fn is_sound(&self) -> bool {
        self.buckets.is_power_of_two()
            && BUCKET_SIZES.contains(&(self.bucket_size as i64))
            && ITERATIONS.contains(&(self.max_iterations as i64))
            && EXPANSIONS.contains(&(self.expansion as i64))
    }

    fn bucket(&self, table: &[u8], print: Print) -> std::ops::Range<usize> {
        let size = self.bucket_size as usize;
        let start = print.hash as usize % (table.len() / size) * size;
        start..start + size
    }

    /// The slots that a fingerprint may be in. Where its two buckets are one, they come twice.
    fn slots(&self, table: &[u8], print: Print) -> impl Iterator<Item = usize> + use<> {
        self.bucket(table, print).chain(self.bucket(table, print.moved()))
    }

    /// In the first of the tables where one of the slots of `print` holds `old`, puts `new` there.
    fn replace<'a>(
        &self,
        mut tables: impl Iterator<Item = &'a mut Vec<u8>>,
        print: Print,
        old: u8,
        new: u8,
    ) -> bool {
        tables.any(|table| {
            let slot = self.slots(table, print).find(|&slot| table[slot] == old);
            slot.map(|slot| table[slot] = new).is_some()
        })
    }
}

impl Cuckoo {
    pub fn new(shape: Shape) -> Result<Cuckoo, Refusal> {
        let mut cuckoo = Cuckoo { tables: Vec::new(), shape, items: 0, deletions: 0, bytes: 0 };
        cuckoo.grow()?;
        Ok(cuckoo)
    }

    fn grow(&mut self) -> Result<(), Refusal> {
        let Shape { buckets, bucket_size, expansion, .. } = self.shape;
        let growth = expansion.saturating_pow(self.tables.len() as u32);
        if growth == 0 {
            return Err(Refusal::Full);
        }
        let size = buckets.saturating_mul(growth).saturating_mul(bucket_size);
        self.tables.push(storage::reserve(size, self.bytes).ok_or(Refusal::TooLarge)?);
        self.bytes += size as usize;
        Ok(())
    }

    pub fn count(&self, item: &[u8]) -> usize {
        let print = Print::of(item);
        let count = |table: &Vec<u8>| {
            self.shape.slots(table, print).filter(|&slot| table[slot] == print.value).count()
        };
        self.tables.iter().map(count).sum()
    }

    pub fn add(&mut self, item: &[u8]) -> Result<(), Refusal> {
        let print = Print::of(item);
        while !self.shape.replace(self.tables.iter_mut().rev(), print, FREE, print.value)
            && !self.displace(print)
        {
            self.grow()?;
        }
        self.items = self.items.wrapping_add(1);
        Ok(())
    }

    /// Makes room in the newest table by moving fingerprints to their other buckets, or leaves it as it was.
    fn displace(&mut self, mut homeless: Print) -> bool {
        let (shape, table) = (self.shape, self.tables.last_mut().expect("a filter has a table"));
        let mut path = Vec::new();
        for turn in 0..shape.max_iterations {
            let slot = shape.bucket(table, homeless).start + (turn % shape.bucket_size) as usize;
            std::mem::swap(&mut table[slot], &mut homeless.value);
            path.push(slot);
            homeless = homeless.moved();
            if let Some(free) = shape.bucket(table, homeless).find(|&slot| table[slot] == FREE) {
                table[free] = homeless.value;
                return true;
            }
        }
        for slot in path.into_iter().rev() {
            std::mem::swap(&mut table[slot], &mut homeless.value);
        }
        false
    }

    pub fn remove(&mut self, item: &[u8]) -> bool {
        let print = Print::of(item);
        if !self.shape.replace(self.tables.iter_mut().rev(), print, print.value, FREE) {
            return false;
        }
        self.items = self.items.wrapping_sub(1);
        self.deletions = self.deletions.wrapping_add(1);
        if self.tables.len() > 1 && self.deletions as f64 > self.items as f64 * 0.1 {
            self.compact(false);
        }
        true
    }

    /// Moves fingerprints into older tables, and drops the newest while that empties it. Unless `thorough`,
    /// it stops at the first table that it cannot empty.
    pub fn compact(&mut self, thorough: bool) {
        let shape = self.shape;
        for at in (1..self.tables.len()).rev() {
            let (older, newer) = self.tables.split_at_mut(at);
            let mut emptied = true;
            for (slot, value) in newer[0].iter_mut().enumerate().filter(|(_, value)| **value != FREE) {
                let print = Print { value: *value, hash: slot as u64 / shape.bucket_size };
                if shape.replace(older.iter_mut(), print, FREE, print.value) {
                    *value = FREE;
                } else {
                    emptied = false;
                }
            }
            if emptied && newer.len() == 1 {
                self.bytes -= newer[0].len();
                self.tables.pop();
            } else if !emptied && !thorough {
                break;
            }
        }
        self.deletions = 0;
    }

    pub fn facts(&self) -> [(&'static str, u64); 8] {
        [
            ("Size", self.heap_size() as u64),
            ("Number of buckets", self.shape.buckets),
            ("Number of filters", self.tables.len() as u64),
            ("Number of items inserted", self.items),
            ("Number of items deleted", self.deletions),
            ("Bucket size", self.shape.bucket_size),
            ("Expansion rate", self.shape.expansion),
            ("Max iterations", self.shape.max_iterations),
        ]
    }

    /// Everything but the fingerprints, as CF.SCANDUMP gives it first.
    pub fn header(&self) -> Vec<u8> {
        let Shape { buckets, bucket_size, max_iterations, expansion } = self.shape;
        let counts = [self.items, buckets, self.deletions, self.tables.len() as u64].map(|count| (count, 8));
        storage::header(counts.into_iter().chain([(bucket_size, 2), (max_iterations, 2), (expansion, 2)]))
    }

    pub const HEADER_SIZE: usize = 38;

    /// A filter with no fingerprints.
    pub fn from_header(header: &[u8]) -> Option<Cuckoo> {
        let mut header = Header(header);
        let (items, buckets) = (header.unsigned::<8>()?, header.unsigned::<8>()?);
        let (deletions, tables) = (header.unsigned::<8>()?, header.unsigned::<8>()?);
        let (bucket_size, max_iterations) = (header.unsigned::<2>()?, header.unsigned::<2>()?);
        let shape = Shape { buckets, bucket_size, max_iterations, expansion: header.unsigned::<2>()? };
        if !shape.is_sound() || !(1..=MAX_TABLES).contains(&tables) {
            return None;
        }
        let mut cuckoo = Cuckoo { items, deletions, ..Cuckoo::new(shape).ok()? };
        (1..tables).try_for_each(|_| cuckoo.grow()).ok()?;
        Some(cuckoo)
    }
}

impl ModuleType for Cuckoo {
    const NAME: &str = "MBbloomCF";
    const VERSION: u16 = 4;
    const COPIES: bool = false;

    fn length(&self) -> usize {
        self.items as usize
    }

    fn heap_size(&self) -> usize {
        40 + 16 * self.tables.len() + self.bytes
    }

    fn save(&self, out: &mut ModuleWriter) {
        let Shape { buckets, bucket_size, max_iterations, expansion } = self.shape;
        let tables = self.tables.len() as u64;
        for number in [tables, buckets, self.items, self.deletions, bucket_size, max_iterations, expansion] {
            out.unsigned(number);
        }
        for table in &self.tables {
            out.unsigned(table.len() as u64 / bucket_size);
            out.string(table);
        }
    }

    fn load(input: &mut ModuleReader, version: u16) -> rdb::Result<Cuckoo> {
        const UNSOUND: &str = "a cuckoo filter does not add up";
        ensure(version == Self::VERSION, "a cuckoo filter is in an unknown encoding")?;
        let (count, buckets) = (input.unsigned()?, input.unsigned()?);
        let (items, deletions) = (input.unsigned()?, input.unsigned()?);
        let (bucket_size, max_iterations) = (input.unsigned()?, input.unsigned()?);
        let shape = Shape { buckets, bucket_size, max_iterations, expansion: input.unsigned()? };
        ensure(shape.is_sound() && count > 0, UNSOUND)?;
        let mut tables = Vec::new();
        for _ in 0..count {
            let (buckets, table) = (input.unsigned()?, input.string()?);
            ensure(buckets > 0 && buckets.checked_mul(bucket_size) == Some(table.len() as u64), UNSOUND)?;
            tables.push(table.to_vec());
        }
        Ok(Cuckoo { bytes: tables.iter().map(Vec::len).sum(), tables, shape, items, deletions })
    }

    fn elements(&self) -> Elements<'_> {
        preview(self.facts())
    }
}
