//! SCAN over a table: a descending slot number is the cursor.

use std::ops::Range;

use foldhash::HashSet;
use parking_lot::Mutex;

/// Keeps the latest scan from visiting again the entries that a removal has moved into its way.
///
/// Redis may repeat an entry too, but only when its table is resized. A copy of a table starts with none.
#[derive(Debug, Default)]
pub struct LastScan(Mutex<Option<Box<Progress>>>);

#[derive(Debug, Default)]
struct Progress {
    cursor: usize,
    /// Slots below the cursor whose entries came from above it.
    passed: HashSet<usize>,
}

impl Clone for LastScan {
    fn clone(&self) -> LastScan {
        LastScan::default()
    }
}

impl LastScan {
    #[inline]
    pub fn follow_move(&mut self, from: usize, to: usize) {
        if let Some(progress) = self.0.get_mut() {
            progress.follow_move(from, to);
        }
    }

    /// A scan walks down from the top, and removal only moves an entry down, so none is missed.
    ///
    /// Another scan that has waited at the same cursor has passed the same entries, so it can take over.
    pub fn step(&self, len: usize, cursor: u64, count: usize) -> ScanStep {
        let end = if cursor == 0 { len } else { cursor.min(len as u64) as usize };
        let slots = end.saturating_sub(count)..end;
        let mut last = self.0.lock();
        let mut progress = last.take().filter(|last| last.cursor as u64 == cursor).unwrap_or_default();
        let passed = match progress.passed.is_empty() {
            true => Vec::new(),
            false => slots.clone().filter(|slot| progress.passed.remove(slot)).collect(),
        };
        progress.cursor = slots.start;
        *last = (slots.start > 0).then_some(progress);
        ScanStep { next_cursor: slots.start, slots, passed }
    }
}

impl Progress {
    #[cold]
    fn follow_move(&mut self, from: usize, to: usize) {
        self.passed.remove(&to);
        if from != to && (from >= self.cursor || self.passed.remove(&from)) && to < self.cursor {
            self.passed.insert(to);
        }
    }
}

/// One step of a scan.
pub struct ScanStep {
    pub next_cursor: usize,
    slots: Range<usize>,
    passed: Vec<usize>,
}

impl ScanStep {
    /// For a collection that is small enough to be returned at once.
    pub fn whole(len: usize) -> ScanStep {
        ScanStep { next_cursor: 0, slots: 0..len, passed: Vec::new() }
    }

    /// Those that it visits.
    pub fn slots(&self) -> impl Iterator<Item = usize> {
        self.slots.clone().filter(|slot| self.passed.binary_search(slot).is_err())
    }
}
