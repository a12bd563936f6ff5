//! A JSON object. Objects with the same names in the same order share one list of them.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use triomphe::Arc;

use super::recent::Recent;
use super::{Json, Text, resizing};

/// Up to this many names are searched one by one.
const MAX_UNINDEXED: usize = 16;
/// An object with more names is likely to be a map, whose names no other has.
const MAX_SHARED: usize = 128;
const MAX_SHARED_SIZE: usize = 8 << 10;

#[derive(Clone, Debug)]
pub struct Object {
    names: Arc<Names>,
    values: Vec<Json>,
    /// The heap sizes of the values.
    nested_size: usize,
}

#[derive(Clone, Debug, Default)]
struct Names {
    list: Vec<Text>,
    index: Option<Box<Index>>,
    size: usize,
}

#[derive(Clone, Debug, Default)]
struct Index {
    positions: HashTable<u32>,
    hasher: RandomState,
}

thread_local!(static RECENT: Recent<Arc<Names>> = const { Recent::new() });

impl Object {
    /// Of two members with one name, the first gives the place and the last the value.
    pub fn new(names: &[Text], mut values: Vec<Json>) -> Object {
        let distinct = Names::shared(names);
        if distinct.list.len() < names.len() {
            let mut last = vec![Json::Null; distinct.list.len()];
            let positions = names.iter().filter_map(|name| distinct.position(name));
            positions.zip(values).for_each(|(position, value)| last[position] = value);
            values = last;
        }
        Object { names: distinct, nested_size: values.iter().map(Json::heap_size).sum(), values }
    }

    pub fn empty() -> Object {
        Object::new(&[], Vec::new())
    }

    pub fn names(&self) -> &[Text] {
        &self.names.list
    }

    pub fn values(&self) -> &[Json] {
        &self.values
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Text, &Json)> {
        self.names().iter().zip(&self.values)
    }

    #[inline]
    pub fn position(&self, name: &Text) -> Option<usize> {
        self.names.position(name)
    }

    pub fn get(&self, name: &Text) -> Option<&Json> {
        self.position(name).map(|position| &self.values[position])
    }

    pub fn edit<T>(&mut self, name: &Text, change: impl FnOnce(&mut Json) -> T) -> Option<T> {
        let position = self.position(name)?;
        Some(resizing(&mut self.nested_size, &mut self.values[position], change))
    }

    /// Adds a member, unless there is one of that name.
    pub fn add(&mut self, name: &Text, value: Json) -> bool {
        if self.position(name).is_some() {
            return false;
        }
        if self.values.len() < MAX_UNINDEXED {
            self.names = Names::shared(&[self.names(), std::slice::from_ref(name)].concat());
            self.values.reserve_exact(1);
        } else {
            Arc::make_mut(&mut self.names).push(name.clone());
        }
        self.nested_size += value.heap_size();
        self.values.push(value);
        true
    }

    /// The last member moves into the gap, as in Redis.
    pub fn remove(&mut self, name: &Text) -> bool {
        let Some(position) = self.position(name) else { return false };
        Arc::make_mut(&mut self.names).swap_remove(position);
        self.nested_size -= self.values.swap_remove(position).heap_size();
        true
    }

    /// Names count only where they are too many or too long to be shared.
    #[inline]
    pub fn heap_size(&self) -> usize {
        let names = if is_shared(self.values.len(), self.names.size) { 0 } else { self.names.size };
        size_of::<(usize, Object)>() + size_of_val(self.values()) + self.nested_size + names
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Object) -> bool {
        self.values.len() == other.values.len()
            && self.iter().all(|(name, value)| other.get(name) == Some(value))
    }
}

fn is_shared(count: usize, size: usize) -> bool {
    count <= MAX_SHARED && size <= MAX_SHARED_SIZE
}

fn size_of_name(name: &Text) -> usize {
    size_of::<(Text, u32)>() + name.heap_size()
}

impl Names {
    fn shared(names: &[Text]) -> Arc<Names> {
        let make = || {
            let mut distinct = Names { list: Vec::with_capacity(names.len()), ..Names::default() };
            for name in names {
                if distinct.position(name).is_none() {
                    distinct.push(name.clone());
                }
            }
            Arc::new(distinct)
        };
        if !is_shared(names.len(), names.iter().map(size_of_name).sum()) {
            return make();
        }
        RECENT.with(|recent| recent.share(names, |other| other.list == names, make))
    }

    #[inline]
    fn position(&self, name: &Text) -> Option<usize> {
        let Some(index) = &self.index else { return self.list.iter().position(|other| other == name) };
        let found = index.positions.find(index.hasher.hash_one(name), |&at| self.list[at as usize] == *name);
        found.map(|&at| at as usize)
    }

    fn push(&mut self, name: Text) {
        self.size += size_of_name(&name);
        self.list.push(name);
        if self.index.is_some() || self.list.len() > MAX_UNINDEXED {
            let Index { positions, hasher } = &mut **self.index.get_or_insert_default();
            let hash = |&at: &u32| hasher.hash_one(&self.list[at as usize]);
            for at in positions.len() as u32..self.list.len() as u32 {
                positions.insert_unique(hash(&at), at, hash);
            }
        }
    }

    fn swap_remove(&mut self, position: usize) {
        let removed = self.list.swap_remove(position);
        self.size -= size_of_name(&removed);
        let Some(index) = &mut self.index else { return };
        let Index { positions, hasher } = &mut **index;
        if let Ok(entry) = positions.find_entry(hasher.hash_one(&removed), |&at| at as usize == position) {
            entry.remove();
        }
        if let Some(moved) = self.list.get(position)
            && let Some(at) = positions.find_mut(hasher.hash_one(moved), |&at| at as usize == self.list.len())
        {
            *at = position as u32;
        }
    }
}
