//! How handlers read and store keys. Expiry, type errors and usage counts are done for them here.

use std::collections::BTreeSet;
use std::mem::discriminant;

use super::{Context, Event};
use crate::protocol::{Argv, Bytes, Error, Result};
use crate::types::{Kind, Value};

/// What a write does to the key's deadline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ttl {
    Clear,
    Keep,
    /// Milliseconds since the epoch.
    At(i64),
}

#[inline]
fn typed<T: Kind>(value: Option<&Value>) -> Result<Option<&T>> {
    match value.map(T::of) {
        Some(None) => Err(Error::WRONG_TYPE),
        found => Ok(found.flatten()),
    }
}

/// Adds a key to one side of a footprint, out of the way of ordinary commands.
#[cold]
pub(super) fn note(keys: &mut BTreeSet<(usize, Bytes)>, db: usize, key: &[u8]) {
    keys.insert((db, key.into()));
}

impl Context<'_> {
    /// Reads a key of type `T`, counting a hit or a miss. A string's type is `Bytes`.
    #[inline]
    pub fn get<T: Kind>(&mut self, key: &[u8]) -> Result<Option<&T>> {
        typed(self.value(key))
    }

    /// Reads several keys at once, in order; the first of a wrong type is the error.
    pub fn get_all<T: Kind>(&mut self, keys: Argv) -> Result<Vec<Option<&T>>> {
        for key in keys {
            self.get::<T>(key)?;
        }
        keys.iter().map(|key| typed(self.peek(key))).collect()
    }

    /// Like `get` for a command that means to write: no hit, miss or keymiss event.
    #[inline]
    pub fn get_for_write<T: Kind>(&mut self, key: &[u8]) -> Result<Option<&T>> {
        typed(self.value_for_write(key))
    }

    /// A key to change in place. Call [`Context::changed`] afterwards if it did change.
    #[inline]
    pub fn get_mut<T: Kind>(&mut self, key: &[u8]) -> Result<Option<&mut T>> {
        self.use_key(key).map(|slot| self.typed_mut(slot)).transpose()
    }

    /// Like `get_mut`, adding an empty value if there is none. Check the arguments first.
    #[inline]
    pub fn get_or_create<T: Kind + Default>(&mut self, key: &[u8]) -> Result<&mut T> {
        let slot = match self.use_key(key) {
            Some(slot) => slot,
            None => {
                self.state.changes.created.push((self.db, key.into()));
                self.set(key, T::default(), Ttl::Keep);
                self.last_slot
            }
        };
        self.typed_mut(slot)
    }

    #[inline]
    fn typed_mut<T: Kind>(&mut self, slot: usize) -> Result<&mut T> {
        match T::of_mut(self.keyspace_mut().value_mut(slot)) {
            Some(value) => Ok(value),
            None => Err(Error::WRONG_TYPE),
        }
    }

    /// Reads a key of any type, counting a hit or a miss. A clone of the value is cheap.
    #[inline]
    pub fn value(&mut self, key: &[u8]) -> Option<&Value> {
        let slot = self.use_key(key);
        self.count_read(key, slot).map(|slot| self.keyspace().value(slot))
    }

    #[inline]
    pub fn value_for_write(&mut self, key: &[u8]) -> Option<&Value> {
        self.use_key(key).map(|slot| self.keyspace().value(slot))
    }

    /// The slot of a key for TYPE, TTL and the like, which count as reads but not as uses.
    #[inline]
    pub fn inspect(&mut self, key: &[u8]) -> Option<usize> {
        let slot = self.find(key);
        self.count_read(key, slot)
    }

    /// A key that this command has already looked up, borrowed so that several can be held at once.
    #[inline]
    pub fn peek(&self, key: &[u8]) -> Option<&Value> {
        self.slot_again(key).map(|slot| self.keyspace().value(slot))
    }

    /// Stores a value over whatever was there. Call [`Context::changed`] afterwards.
    #[inline(always)]
    pub fn set(&mut self, key: &[u8], value: impl Into<Value>, ttl: Ttl) {
        let keyspace = self.keyspace();
        if !keyspace.deadlines().is_empty() || keyspace.field_deadlines().len() > 0 {
            self.find(key);
        }
        let fresh = self.first_usage();
        let (slot, old) = self.keyspace_mut().insert(key, value, fresh);
        self.last_slot = slot;
        match ttl {
            Ttl::Keep => {}
            Ttl::Clear => self.keyspace_mut().set_deadline(slot, None),
            Ttl::At(deadline) => self.keyspace_mut().set_deadline(slot, Some(deadline)),
        }
        match old {
            None => {
                self.notify(key, Event::NEW);
                self.wake(key);
            }
            Some(old) => {
                self.record_use(slot);
                let type_changed = old != discriminant(self.keyspace().value(slot));
                self.notify_overwritten(key, type_changed);
            }
        }
    }

    #[inline]
    pub fn notify_overwritten(&mut self, key: &[u8], type_changed: bool) {
        self.notify(key, Event::OVERWRITTEN);
        if type_changed {
            self.notify(key, Event::TYPE_CHANGED);
        }
    }

    /// Takes a key out. Call [`Context::changed`] afterwards if there was one.
    #[inline]
    pub fn remove(&mut self, key: &[u8]) -> Option<Value> {
        self.find(key).map(|slot| self.keyspace_mut().remove(slot).1)
    }

    /// The deadline of a key that this command has already looked up.
    pub fn deadline(&self, key: &[u8]) -> Option<i64> {
        self.keyspace().deadline(self.slot_again(key)?)
    }

    /// Sets or clears the deadline of a key that this command has already looked up.
    pub fn set_deadline(&mut self, key: &[u8], deadline: Option<i64>) {
        if let Some(slot) = self.slot_again(key) {
            self.keyspace_mut().set_deadline(slot, deadline);
        }
    }

    /// The slot of a key that is not past its deadline. One that is, expires here.
    #[inline]
    pub fn find(&mut self, key: &[u8]) -> Option<usize> {
        if let Some(footprint) = self.state.observers.footprint() {
            note(&mut footprint.reads, self.db, key);
        }
        let keyspace = self.keyspace();
        let slot = keyspace.table().slot(key)?;
        if (keyspace.deadline(slot).is_some() || keyspace.field_deadlines().len() > 0)
            && self.expire_if_due(slot)
        {
            return None;
        }
        self.last_slot = slot;
        Some(slot)
    }

    #[inline]
    pub(super) fn slot_again(&self, key: &[u8]) -> Option<usize> {
        self.keyspace().slot_with_hint(key, self.last_slot)
    }

    #[inline]
    fn use_key(&mut self, key: &[u8]) -> Option<usize> {
        self.find(key).inspect(|&slot| self.record_use(slot))
    }

    #[inline]
    fn count_read(&mut self, key: &[u8], slot: Option<usize>) -> Option<usize> {
        if slot.is_some() {
            self.state.stats.keyspace_hits += 1;
        } else {
            self.state.stats.keyspace_misses += 1;
            self.notify(key, Event::KEY_MISS);
        }
        slot
    }
}
