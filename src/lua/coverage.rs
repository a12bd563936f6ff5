//! Coverage of the scripts and function libraries that run, on any engine in this process.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

/// One of the two ways on from a condition or a loop.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Branch {
    /// Tells a chunk's functions apart, in the same way each time that it is compiled.
    pub(super) function: u32,
    /// Places among that function's instructions.
    pub(super) from: u32,
    pub(super) to: u32,
}

/// All that a script could run, and how often it has.
#[derive(Default)]
pub struct Coverage {
    /// By each line that has code, counted from 1.
    pub lines: BTreeMap<u32, u64>,
    /// Each with its line and the line that it leads to, which is 0 for the function's end. They come in pairs.
    pub branches: BTreeMap<Branch, (u32, u32, u64)>,
}

/// What has run in one call.
#[derive(Default)]
pub(super) struct Counts {
    lines: BTreeMap<u32, u64>,
    branches: BTreeMap<Branch, u64>,
}

impl Counts {
    pub fn add_line(&mut self, line: u32) {
        *self.lines.entry(line).or_default() += 1;
    }

    pub fn add_branch(&mut self, branch: Branch) {
        *self.branches.entry(branch).or_default() += 1;
    }
}

static ON: AtomicBool = AtomicBool::new(false);
static SCRIPTS: Mutex<BTreeMap<Vec<u8>, Coverage>> = Mutex::new(BTreeMap::new());

/// Starts or stops counting. Returns whether it was on.
pub fn switch(on: bool) -> bool {
    ON.swap(on, Ordering::Relaxed)
}

/// Takes what has been counted, by each script's source.
pub fn take() -> BTreeMap<Vec<u8>, Coverage> {
    std::mem::take(&mut SCRIPTS.lock())
}

#[inline]
pub(super) fn is_on() -> bool {
    ON.load(Ordering::Relaxed)
}

pub(super) fn record(source: &[u8], unvisited: impl FnOnce() -> Coverage, counts: &Counts) {
    let mut scripts = SCRIPTS.lock();
    let total = scripts.entry(source.to_vec()).or_insert_with(unvisited);
    for (line, count) in &counts.lines {
        total.lines.entry(*line).and_modify(|total| *total += count);
    }
    for (branch, count) in &counts.branches {
        total.branches.entry(*branch).and_modify(|(.., total)| *total += count);
    }
}
