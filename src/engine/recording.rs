//! Logs of the commands that ran, for `engine.record()` and test reports.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::protocol::{Argv, Bytes, OwnedArgv};

#[derive(Clone)]
pub struct Record {
    pub argv: OwnedArgv,
    pub db: usize,
    pub client_id: u64,
    /// The SHA-1 or function name of the script that called it.
    pub script: Option<Bytes>,
    /// Orders the records of several engines.
    pub serial: u64,
}

static RECORDS: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub struct Recorder {
    pub records: VecDeque<Record>,
    /// Keep only the last so many, and of those only the first words and bytes: enough for a report.
    pub tail: Option<usize>,
    pub dropped: u64,
}

const TAIL_WORDS: usize = 32;
const TAIL_BYTES: usize = 512;

impl Recorder {
    pub fn add(&mut self, argv: Argv, db: usize, client_id: u64, script: Option<Bytes>) {
        let (words, bytes) =
            if self.tail.is_some() { (TAIL_WORDS, TAIL_BYTES) } else { (usize::MAX, usize::MAX) };
        let mut kept = OwnedArgv::default();
        argv.iter().take(words).for_each(|word| kept.push(&word[..word.len().min(bytes)]));
        if self.tail == Some(self.records.len()) {
            self.records.pop_front();
            self.dropped += 1;
        }
        self.records.push_back(Record {
            argv: kept,
            db,
            client_id,
            script,
            serial: RECORDS.fetch_add(1, Relaxed),
        });
    }
}
