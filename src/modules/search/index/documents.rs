//! The documents of an index, by number and by key.

use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::modules::search::pipeline::Value;
use crate::protocol::Bytes;

/// From 1 up, in the order of writing.
pub type DocId = u32;

#[derive(Clone, Default)]
pub struct Document {
    pub key: Bytes,
    pub payload: Option<Bytes>,
    pub sortables: Vec<Option<Value>>,
    /// For each indexed TEXT field, the position before its first word.
    pub text_starts: SmallVec<[u32; 4]>,
    /// About how many bytes of the index it takes.
    pub size: usize,
}

/// What scorers need, kept apart so that scoring touches little memory.
#[derive(Clone, Copy, Default)]
pub struct Statistics {
    /// In words, each counted with its field's weight.
    pub length: u32,
    pub top_frequency: u32,
    pub score: f32,
    pub is_live: bool,
}

#[derive(Clone, Default)]
pub struct Documents {
    ids: HashMap<Bytes, DocId>,
    documents: Vec<Option<Arc<Document>>>,
    statistics: Vec<Statistics>,
    total_length: u64,
    pub ever_added: u64,
    /// The sizes of those that are there, and of those that were removed and await a collection.
    pub size: usize,
    pub removed_size: usize,
}

impl Documents {
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn removed(&self) -> usize {
        self.documents.len() - self.len()
    }

    pub fn next_id(&self) -> DocId {
        self.documents.len() as DocId + 1
    }

    pub fn id_of(&self, key: &[u8]) -> Option<DocId> {
        self.ids.get(key).copied()
    }

    pub fn get(&self, id: DocId) -> Option<&Arc<Document>> {
        self.documents[id as usize - 1].as_ref()
    }

    /// Whether its key has not been written since.
    pub fn has(&self, document: &Arc<Document>) -> bool {
        self.id_of(&document.key)
            .and_then(|id| self.get(id))
            .is_some_and(|found| Arc::ptr_eq(found, document))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Document>> {
        self.documents.iter().flatten()
    }

    pub fn statistics(&self, id: DocId) -> Statistics {
        self.statistics[id as usize - 1]
    }

    pub fn average_length(&self) -> f64 {
        if self.ids.is_empty() { 0.0 } else { self.total_length as f64 / self.len() as f64 }
    }

    pub(super) fn add(&mut self, document: Document, statistics: Statistics) {
        self.ids.insert(document.key.clone(), self.next_id());
        self.size += document.size;
        self.documents.push(Some(Arc::new(document)));
        self.statistics.push(statistics);
        self.total_length += u64::from(statistics.length);
        self.ever_added += 1;
    }

    pub(super) fn remove(&mut self, key: &[u8]) -> Option<DocId> {
        let id = self.ids.remove(key)?;
        let size = self.documents[id as usize - 1].take().map_or(0, |document| document.size);
        (self.size, self.removed_size) = (self.size - size, self.removed_size + size);
        self.statistics[id as usize - 1].is_live = false;
        self.total_length -= u64::from(self.statistics(id).length);
        Some(id)
    }

    /// The document keeps its number. No document may have the new key.
    pub fn rename(&mut self, from: &[u8], to: &Bytes) {
        let Some(id) = self.ids.remove(from) else { return };
        self.ids.insert(to.clone(), id);
        if let Some(document) = &mut self.documents[id as usize - 1] {
            Arc::make_mut(document).key = to.clone();
        }
    }

    /// Returns the new number for each old one, or 0.
    pub(super) fn compact(&mut self) -> Vec<DocId> {
        let (mut new_ids, mut kept) = (vec![0], 0);
        for statistics in &self.statistics {
            kept += DocId::from(statistics.is_live);
            new_ids.push(if statistics.is_live { kept } else { 0 });
        }
        self.removed_size = 0;
        self.documents.retain(Option::is_some);
        self.statistics.retain(|statistics| statistics.is_live);
        self.ids.values_mut().for_each(|id| *id = new_ids[*id as usize]);
        new_ids
    }
}
