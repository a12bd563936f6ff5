//! Documents repeat their member names and many of their strings. Those seen lately are shared.

use std::cell::RefCell;
use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;

const SLOTS: usize = 1024;

/// A cache in which each value has two slots that it may be in, so that a few values never evict each other.
pub struct Recent<T>(RefCell<Vec<Option<T>>>);

impl<T: Clone> Recent<T> {
    pub const fn new() -> Recent<T> {
        Recent(RefCell::new(Vec::new()))
    }

    /// A recent value that `is_it` accepts, or else a new one.
    #[inline]
    pub fn share(&self, key: impl Hash, is_it: impl Fn(&T) -> bool, make: impl FnOnce() -> T) -> T {
        let mut slots = self.0.borrow_mut();
        slots.resize(SLOTS, None);
        let pair = &mut slots[(FixedState::default().hash_one(key) as usize % SLOTS) & !1..][..2];
        if !pair[0].as_ref().is_some_and(&is_it) {
            pair.swap(0, 1);
            pair[0].take_if(|other| !is_it(other));
        }
        pair[0].get_or_insert_with(make).clone()
    }
}
