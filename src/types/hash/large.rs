//! The large form of a hash.

use std::collections::BTreeSet;

use crate::protocol::Bytes;
use crate::types::{PackedTable, Table};

#[derive(Clone, Default)]
pub struct Large {
    pub fields: PackedTable<2>,
    deadlines: Table<i64>,
    /// The same deadlines, earliest first.
    queue: BTreeSet<(i64, Bytes)>,
}

impl Large {
    /// Returns the value.
    #[inline]
    pub fn remove_slot(&mut self, slot: usize) -> Bytes {
        let value = self.fields.owned(slot, 1);
        if !self.deadlines.is_empty() {
            self.set_deadline(&self.fields.owned::<Bytes>(slot, 0), None);
        }
        self.fields.remove_slot(slot);
        value
    }

    pub fn deadline(&self, field: &[u8]) -> Option<i64> {
        self.deadlines.get(field).copied()
    }

    /// Returns the deadline that the field had.
    #[inline]
    pub fn set_deadline(&mut self, field: &[u8], deadline: Option<i64>) -> Option<i64> {
        let slot = if self.deadlines.is_empty() { None } else { self.deadlines.slot(field) };
        let old = slot.map(|slot| {
            let (field, old) = self.deadlines.remove_slot(slot);
            self.queue.remove(&(old, field));
            old
        });
        if let Some(deadline) = deadline {
            let (slot, _) = self.deadlines.slot_or_insert(field, || deadline);
            self.queue.insert((deadline, self.deadlines.entries()[slot].0.clone()));
        }
        old
    }

    #[inline]
    pub fn earliest(&self) -> Option<(i64, &[u8])> {
        self.queue.first().map(|(deadline, field)| (*deadline, &**field))
    }

    #[inline]
    pub fn heap_size(&self) -> usize {
        self.fields.heap_size() + 2 * self.deadlines.heap_size()
    }
}
