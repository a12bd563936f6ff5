//! The data at one moment, to come back to.

use super::modules::ModuleStates;
use super::{Change, Context, Keyspace};
use crate::memory;

#[derive(Clone)]
pub struct Snapshot {
    pub keyspaces: Vec<Keyspace>,
    modules: ModuleStates,
    /// In milliseconds since the epoch.
    pub taken_at: i64,
}

impl Snapshot {
    /// How many databases an engine needs to take it.
    pub fn databases_used(&self) -> usize {
        self.keyspaces.iter().rposition(|keyspace| !keyspace.table().is_empty()).map_or(0, |db| db + 1)
    }
}

impl Context<'_> {
    /// Long strings and large collections are shared with the engine, and copied only if it changes them.
    pub fn snapshot(&mut self) -> Snapshot {
        self.expire_due_everywhere();
        self.deliver_changes();
        Snapshot {
            keyspaces: self.state.keyspaces().cloned().collect(),
            modules: self.state.modules.clone(),
            taken_at: self.now(),
        }
    }

    /// Keys and hash fields get back the time to live that they had left. Returns how far that moved them.
    pub fn restore(&mut self, snapshot: &Snapshot) -> i64 {
        let elapsed = self.now() - snapshot.taken_at;
        self.drop_modules();
        self.deliver_changes();
        let empty = Keyspace::default();
        for db in 0..self.state.databases() {
            let saved = snapshot.keyspaces.get(db).unwrap_or(&empty);
            let keyspace = &mut self.state.dbs[db].keyspace;
            keyspace.copy_from(saved);
            keyspace.postpone_deadlines(elapsed);
            self.databases_changed(Change::Replaced { db }, None);
        }
        self.restore_modules(&snapshot.modules);
        self.state.invalidate_everything();
        elapsed
    }
}

/// Whether the process has the memory for a copy of these.
pub fn can_copy<'a>(keyspaces: impl IntoIterator<Item = &'a Keyspace>) -> bool {
    memory::review();
    !memory::is_limited() || memory::fits(keyspaces.into_iter().map(Keyspace::size_of_copy).sum())
}
