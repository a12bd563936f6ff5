//! Line coverage of the scripts and function libraries that run, on any engine in this process.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

/// For each line that has code, counted from 1, how often it ran.
pub type Hits = BTreeMap<u32, u64>;

static ON: AtomicBool = AtomicBool::new(false);
static SCRIPTS: Mutex<BTreeMap<Vec<u8>, Hits>> = Mutex::new(BTreeMap::new());

/// Starts or stops counting. Returns whether it was on.
pub fn switch(on: bool) -> bool {
    ON.swap(on, Ordering::Relaxed)
}

/// Takes what has been counted, by each script's source.
pub fn take() -> BTreeMap<Vec<u8>, Hits> {
    std::mem::take(&mut SCRIPTS.lock())
}

#[inline]
pub(super) fn is_on() -> bool {
    ON.load(Ordering::Relaxed)
}

pub(super) fn record(source: &[u8], executable: impl FnOnce() -> BTreeSet<u32>, hits: &Hits) {
    let mut scripts = SCRIPTS.lock();
    let unvisited = || executable().into_iter().map(|line| (line, 0)).collect();
    let total = scripts.entry(source.to_vec()).or_insert_with(unvisited);
    for (line, count) in hits {
        total.entry(*line).and_modify(|total| *total += count);
    }
}
