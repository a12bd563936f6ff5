//! The lines of `redis.log`, kept for a caller to take and pass on once it has let go of the lock.

use std::collections::VecDeque;

const MAX_UNREAD: usize = 10_000;

/// A line, with its level from 0 (debug) to 3 (warning).
pub struct LogRecord {
    pub level: u8,
    pub message: Vec<u8>,
}

#[derive(Default)]
pub struct Log(VecDeque<LogRecord>);

impl Log {
    pub fn add(&mut self, record: LogRecord) {
        if self.0.len() == MAX_UNREAD {
            self.0.pop_front();
        }
        self.0.push_back(record);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn take(&mut self) -> VecDeque<LogRecord> {
        std::mem::take(&mut self.0)
    }
}
