//! The large form of a hash.

use std::collections::BTreeSet;

use crate::protocol::Bytes;
use crate::types::{PackedTable, Table};

#[derive(Clone, Default)]
pub struct Large {
    pub fields: PackedTable<2>,
    /// Only while some field has one.
    deadlines: Option<Box<Deadlines>>,
}

#[derive(Clone, Default)]
struct Deadlines {
    by_field: Table<i64>,
    earliest_first: BTreeSet<(i64, Bytes)>,
}

impl Large {
    /// Returns the value.
    #[inline]
    pub fn remove_slot(&mut self, slot: usize) -> Bytes {
        let value = self.fields.owned(slot, 1);
        if self.deadlines.is_some() {
            self.set_deadline(&self.fields.owned::<Bytes>(slot, 0), None);
        }
        self.fields.remove_slot(slot);
        value
    }

    pub fn deadline(&self, field: &[u8]) -> Option<i64> {
        self.deadlines.as_ref()?.by_field.get(field).copied()
    }

    /// Returns the deadline that the field had.
    #[inline]
    pub fn set_deadline(&mut self, field: &[u8], deadline: Option<i64>) -> Option<i64> {
        if deadline.is_some() {
            self.deadlines.get_or_insert_default();
        }
        let Deadlines { by_field, earliest_first } = &mut **self.deadlines.as_mut()?;
        let old = by_field.slot(field).map(|slot| {
            let (field, old) = by_field.remove_slot(slot);
            earliest_first.remove(&(old, field));
            old
        });
        if let Some(deadline) = deadline {
            let (slot, _) = by_field.slot_or_insert(field, || deadline);
            earliest_first.insert((deadline, by_field.entries()[slot].0.clone()));
        }
        self.deadlines.take_if(|deadlines| deadlines.by_field.is_empty());
        old
    }

    #[inline]
    pub fn earliest(&self) -> Option<(i64, &[u8])> {
        self.deadlines.as_ref()?.earliest_first.first().map(|(deadline, field)| (*deadline, &**field))
    }

    #[inline]
    pub fn heap_size(&self) -> usize {
        self.fields.heap_size()
            + self.deadlines.as_ref().map_or(0, |deadlines| 2 * deadlines.by_field.heap_size())
    }
}
