//! A stream's groups by name, and their size without a visit to each.

use std::collections::BTreeMap;
use std::ops::Deref;

use super::{Group, Id};
use crate::protocol::Bytes;

#[derive(Clone, Default)]
pub struct Groups {
    by_name: BTreeMap<Bytes, Group>,
    /// The group last handed out to be changed, which is the only one that `settled_size` leaves out.
    lent: Option<Bytes>,
    settled_size: usize,
}

impl Deref for Groups {
    type Target = BTreeMap<Bytes, Group>;

    fn deref(&self) -> &Self::Target {
        &self.by_name
    }
}

impl Groups {
    pub fn size(&self) -> usize {
        self.settled_size + self.lent.as_ref().and_then(|name| self.by_name.get(name)).map_or(0, Group::size)
    }

    pub fn get_mut(&mut self, name: &[u8]) -> Option<&mut Group> {
        if self.lent.as_deref() != Some(name) {
            let (name, group) = self.by_name.get_key_value(name)?;
            (self.settled_size, self.lent) = (self.size() - group.size(), Some(name.clone()));
        }
        self.by_name.get_mut(name)
    }

    /// Returns false, and changes nothing, if the name is taken.
    pub fn add(&mut self, name: &[u8], group: Group) -> bool {
        let free = !self.by_name.contains_key(name);
        if free {
            self.settled_size += group.size();
            self.by_name.insert(name.into(), group);
        }
        free
    }

    pub fn remove(&mut self, name: &[u8]) -> bool {
        if self.get_mut(name).is_none() {
            return false;
        }
        self.lent = None;
        self.by_name.remove(name).is_some()
    }

    /// Makes an entry pending in no group.
    pub fn forget(&mut self, id: Id) {
        self.by_name.values_mut().for_each(|group| _ = group.acknowledge(id));
        (self.settled_size, self.lent) = (self.by_name.values().map(Group::size).sum(), None);
    }

    /// Whether some group has yet to read or to acknowledge an entry.
    pub fn need(&self, id: Id) -> bool {
        self.by_name.values().any(|group| id > group.last_delivered || group.pending().contains_key(&id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_follows_every_change() {
        let (mut rng, mut groups) = (fastrand::Rng::with_seed(5), Groups::default());
        for _ in 0..2000 {
            let (name, id) = ([rng.u8(..3)], Id::new(rng.u64(..9), 0));
            match rng.u8(..8) {
                0 => _ = groups.add(&name, Group::new(id, None)),
                1 => _ = groups.remove(&name),
                2 => groups.forget(id),
                _ => _ = groups.get_mut(&name).map(|group| group.release(id, 0)),
            }
            assert_eq!(groups.size(), groups.values().map(Group::size).sum::<usize>());
        }
    }
}
