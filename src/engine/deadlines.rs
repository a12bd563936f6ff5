//! When the fields of hashes expire: one entry for each hash, at its earliest deadline.

use std::collections::BTreeSet;

use crate::protocol::Bytes;
use crate::types::Table;

#[derive(Clone, Default)]
pub struct FieldDeadlines {
    by_key: Table<i64>,
    by_time: BTreeSet<(i64, Bytes)>,
}

impl FieldDeadlines {
    #[inline]
    pub fn len(&self) -> usize {
        self.by_key.len()
    }

    pub fn keys(&self) -> impl Iterator<Item = &Bytes> {
        self.by_time.iter().map(|timer| &timer.1)
    }

    pub fn earliest(&self) -> Option<&(i64, Bytes)> {
        self.by_time.first()
    }

    #[inline]
    pub fn set(&mut self, key: &[u8], deadline: Option<i64>) {
        if deadline.is_some() || self.len() > 0 {
            self.replace(key, deadline);
        }
    }

    fn replace(&mut self, key: &[u8], deadline: Option<i64>) {
        let old = match deadline {
            Some(deadline) => self.by_key.insert(key, deadline),
            None => self.by_key.remove(key),
        };
        if old == deadline {
            return;
        }
        if let Some(old) = old {
            self.by_time.remove(&(old, key.into()));
        }
        self.by_time.extend(deadline.map(|deadline| (deadline, key.into())));
    }
}
