//! The stream: a log of entries, and the groups that read it.

mod group;
mod groups;
mod id;
mod log;
mod node;
mod producers;
mod stored_form;

pub use group::{Consumer, Group, Pending};
pub use groups::Groups;
pub use id::Id;
pub use log::{Log, Threshold, Trim};
pub use node::{Entry, MAX_BYTES, Node};
pub use producers::{Limits, Producers, content_token};

use super::element::have_same_elements;
use super::{Element, Elements, Kind, Loading, Stored, Thresholds, Value};
use crate::protocol::Argv;
use crate::rdb::{self, Reader, Writer};

#[derive(Clone, Default)]
pub struct Stream {
    pub log: Log,
    /// No ID at or below this can be added.
    pub last_id: Id,
    /// The highest ID deleted by name. Trimming does not count.
    pub max_deleted_id: Id,
    pub entries_added: u64,
    pub groups: Groups,
    pub producers: Producers,
}

/// What deleting an entry does about the groups that still need it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum References {
    /// They keep its ID pending.
    #[default]
    Keep,
    /// They forget it.
    Delete,
    /// It stays until every group has read and acknowledged it.
    MustBeAcknowledged,
}

impl References {
    /// Readies the groups for an entry to go, or returns false if it must stay.
    fn let_go(self, groups: &mut Groups, id: Id) -> bool {
        if self == References::Delete {
            groups.forget(id);
        }
        self != References::MustBeAcknowledged || !groups.need(id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Deletion {
    Deleted,
    Missing,
    StillNeeded,
}

impl Stream {
    pub fn new(thresholds: &Thresholds) -> Stream {
        Stream { producers: Producers::new(Limits::configured(thresholds)), ..Stream::default() }
    }

    /// Adds an entry whose ID is above `last_id`.
    pub fn add(&mut self, id: Id, words: Argv, thresholds: &Thresholds) {
        self.log.push(id, words, thresholds);
        self.last_id = id;
        self.entries_added = self.entries_added.wrapping_add(1);
    }

    pub fn delete(&mut self, id: Id, references: References) -> Deletion {
        if !references.let_go(&mut self.groups, id) {
            return Deletion::StillNeeded;
        }
        if !self.log.remove(id) {
            return Deletion::Missing;
        }
        self.max_deleted_id = self.max_deleted_id.max(id);
        Deletion::Deleted
    }

    /// Returns how many entries went.
    pub fn trim(&mut self, trim: Trim, references: References) -> usize {
        let mut may_go = |id| references.let_go(&mut self.groups, id);
        self.log.trim(trim, if references == References::Keep { None } else { Some(&mut may_go) })
    }

    /// What can be said about positions in the stream as it is now.
    pub fn census(&self) -> Census {
        Census {
            len: self.log.len() as u64,
            added: self.entries_added,
            first: self.log.first_id().unwrap_or_default(),
            last: self.last_id,
            max_deleted: self.max_deleted_id,
        }
    }
}

/// The counts and bounds from which a group's progress is worked out.
#[derive(Clone, Copy)]
pub struct Census {
    len: u64,
    added: u64,
    first: Id,
    last: Id,
    max_deleted: Id,
}

impl Census {
    /// How many entries had been added up to `id`. That is known only at the ends of the stream.
    pub fn added_up_to(self, id: Id) -> Option<u64> {
        if self.added == 0 || (self.len == 0 && id <= self.last) {
            Some(self.added)
        } else if id != Id::MIN && id < self.max_deleted {
            None
        } else if id >= self.last {
            (id == self.last).then_some(self.added)
        } else {
            let unbroken = self.max_deleted == Id::MIN || self.max_deleted < self.first;
            let gone = self.added.wrapping_sub(self.len);
            (unbroken && id <= self.first).then(|| gone.wrapping_add(u64::from(id == self.first)))
        }
    }

    /// A group's count of entries read, if no deletion ahead of the group has spoiled it.
    fn trusted_count(self, group: &Group) -> Option<u64> {
        let gap_ahead =
            self.len > 0 && self.max_deleted != Id::MIN && group.last_delivered <= self.max_deleted;
        group.entries_read.filter(|_| !gap_ahead)
    }

    /// How many entries a group has yet to be given, if that is known.
    pub fn lag(self, group: &Group) -> Option<u64> {
        if self.added == 0 || self.len == 0 {
            return Some(0);
        }
        if group.last_delivered < self.first && self.max_deleted < self.first {
            return Some(self.len);
        }
        let read = self.trusted_count(group).or_else(|| self.added_up_to(group.last_delivered))?;
        Some(self.added.wrapping_sub(read))
    }

    /// Moves a group on to the next entry, `id`.
    pub fn advance(self, group: &mut Group, id: Id) {
        match self.trusted_count(group).filter(|_| group.last_delivered >= self.first) {
            Some(read) => group.entries_read = Some(read.wrapping_add(1)),
            None if self.added > 0 => group.entries_read = self.added_up_to(id),
            None => {}
        }
        group.last_delivered = id;
    }
}

impl Stored for Stream {
    fn type_name(&self) -> &'static str {
        "stream"
    }

    fn is_spent(&self) -> bool {
        false
    }

    fn encoding(&self) -> &'static str {
        "stream"
    }

    fn heap_size(&self) -> usize {
        size_of::<Stream>() + self.log.size() + self.groups.size() + self.producers.size()
    }

    fn length(&self) -> usize {
        self.log.len()
    }

    #[inline]
    fn read(reader: &mut Reader, tag: u8, loading: &Loading) -> Option<rdb::Result<Stream>> {
        stored_form::TAGS.contains(&tag).then(|| stored_form::read(reader, tag, loading))
    }

    fn write(&self, writer: &mut Writer, now: i64) -> u8 {
        stored_form::write(writer, self, now)
    }

    fn elements(&self) -> Elements<'_> {
        let groups = self.groups.iter().map(|(name, group)| group_element(name, group));
        Box::new(self.log.range(Id::MIN, Id::MAX).map(entry_element).chain(groups))
    }

    fn holds(&self, element: &Element) -> bool {
        let own = match element {
            Element::Entry(id, _) => self.log.get(*id).map(entry_element),
            Element::Group { name, .. } => self.groups.get(*name).map(|group| group_element(name, group)),
            _ => None,
        };
        own.as_ref() == Some(element)
    }

    fn equals(&self, other: &Value) -> bool {
        Stream::of(other).is_some_and(|other| {
            (self.last_id, self.groups.len()) == (other.last_id, other.groups.len())
                && have_same_elements(self, other)
        })
    }

    fn depends_on_time(&self) -> bool {
        true
    }
}

fn entry_element(entry: Entry<'_>) -> Element<'_> {
    Element::Entry(entry.id, entry.collect())
}

fn group_element<'a>(name: &'a [u8], group: &Group) -> Element<'a> {
    let (consumers, pending) = (group.consumers().len(), group.pending().len());
    Element::Group { name, last_delivered: group.last_delivered, consumers, pending }
}
