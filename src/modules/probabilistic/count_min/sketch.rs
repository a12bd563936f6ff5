//! A count-min sketch (Cormode and Muthukrishnan, 2005).

use murmur2::murmur2;

use crate::modules::probabilistic::{preview, storage};
use crate::rdb::{self, Fault, ModuleReader, ModuleWriter};
use crate::types::{Elements, ModuleType};

#[derive(Clone)]
pub struct CountMin {
    width: usize,
    /// Row after row. A counter stops at its largest value.
    counters: Vec<u32>,
    total: u64,
}

impl CountMin {
    pub fn new(width: u64, depth: u64) -> Option<CountMin> {
        let counters = storage::reserve(width.checked_mul(depth)?, 0)?;
        Some(CountMin { width: width as usize, counters, total: 0 })
    }

    /// The width and the depth.
    pub fn shape(&self) -> (usize, usize) {
        (self.width, self.counters.len() / self.width)
    }

    /// The item's counter in each row.
    fn places<'a>(&self, item: &'a [u8]) -> impl Iterator<Item = usize> + use<'a> {
        let (width, depth) = self.shape();
        (0..depth).map(move |row| row * width + murmur2(item, row as u32) as usize % width)
    }

    pub fn count(&self, item: &[u8]) -> u32 {
        self.places(item).map(|place| self.counters[place]).fold(u32::MAX, u32::min)
    }

    /// Returns the item's new count.
    pub fn increase(&mut self, item: &[u8], amount: u64) -> u32 {
        self.total = self.total.wrapping_add(amount);
        let amount = amount.try_into().unwrap_or(u32::MAX);
        self.places(item).fold(u32::MAX, |least, place| {
            self.counters[place] = self.counters[place].saturating_add(amount);
            least.min(self.counters[place])
        })
    }

    /// The weighted sum of sketches of this one's shape, unless a counter could not hold its part.
    pub fn sum(&self, parts: &[(&CountMin, i64)]) -> Option<CountMin> {
        let weighted = |value: &dyn Fn(&CountMin) -> i64| {
            parts
                .iter()
                .try_fold(0i64, |sum, (part, weight)| sum.checked_add(value(part).checked_mul(*weight)?))
        };
        let counter = |place: usize| u32::try_from(weighted(&|part| part.counters[place].into())?).ok();
        Some(CountMin {
            width: self.width,
            total: weighted(&|part| part.total as i64)?.try_into().ok()?,
            counters: (0..self.counters.len()).map(counter).collect::<Option<_>>()?,
        })
    }

    pub fn facts(&self) -> [(&'static str, u64); 3] {
        let (width, depth) = self.shape();
        [("width", width as u64), ("depth", depth as u64), ("count", self.total)]
    }
}

impl ModuleType for CountMin {
    const NAME: &str = "CMSk-TYPE";
    const VERSION: u16 = 0;
    const COPIES: bool = false;

    fn length(&self) -> usize {
        self.total as usize
    }

    fn heap_size(&self) -> usize {
        32 + size_of_val(&*self.counters)
    }

    fn save(&self, out: &mut ModuleWriter) {
        for (_, number) in self.facts() {
            out.unsigned(number);
        }
        out.string(&storage::to_bytes(&self.counters));
    }

    fn load(input: &mut ModuleReader, version: u16) -> rdb::Result<CountMin> {
        rdb::ensure(version == Self::VERSION, "a count-min sketch is in an unknown encoding")?;
        let (width, depth, total) = (input.unsigned()?, input.unsigned()?, input.unsigned()?);
        let counters = storage::from_bytes(&input.string()?, width.saturating_mul(depth));
        let counters = counters.filter(|counters| !counters.is_empty());
        let counters = counters.ok_or(Fault::Corrupt("a count-min sketch does not add up"))?;
        Ok(CountMin { width: width as usize, counters, total })
    }

    fn elements(&self) -> Elements<'_> {
        preview(self.facts())
    }
}
