//! The large form of a hash.

use std::collections::BTreeSet;

use crate::protocol::Bytes;
use crate::types::Table;

#[derive(Clone, Default)]
pub struct Large {
    pub fields: Table<Bytes>,
    deadlines: Table<i64>,
    /// The same deadlines, earliest first.
    queue: BTreeSet<(i64, Bytes)>,
    /// What the fields and values hold outside the table.
    held: usize,
}

impl Large {
    /// Returns whether the field is new. Its deadline stays.
    #[inline]
    pub fn update(&mut self, field: &[u8], value: Bytes) -> bool {
        let (slot, added) = self.fields.slot_or_insert(field, Bytes::default);
        if added {
            self.held += self.fields.entries()[slot].0.heap_size();
        }
        self.held += value.heap_size();
        self.held -= std::mem::replace(self.fields.value_mut(slot), value).heap_size();
        added
    }

    #[inline]
    pub fn remove_slot(&mut self, slot: usize) -> Bytes {
        let (field, value) = self.fields.remove_slot(slot);
        self.held -= field.heap_size() + value.heap_size();
        self.set_deadline(&field, None);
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
        self.fields.heap_size() + 2 * self.deadlines.heap_size() + self.held
    }
}
