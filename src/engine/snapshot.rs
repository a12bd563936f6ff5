//! The data at one moment, to come back to.

use super::{Context, Keyspace};

#[derive(Clone)]
pub struct Snapshot {
    pub keyspaces: Vec<Keyspace>,
    /// In milliseconds since the epoch.
    pub taken_at: i64,
}

impl Context<'_> {
    /// Long strings and large collections are shared with the engine, and copied only if it changes them.
    pub fn snapshot(&mut self) -> Snapshot {
        self.expire_due_everywhere();
        Snapshot {
            keyspaces: self.state.dbs.iter().map(|db| db.keyspace.clone()).collect(),
            taken_at: self.now(),
        }
    }

    /// Keys and hash fields get back the time to live that they had left. Returns how far that moved them.
    pub fn restore(&mut self, snapshot: &Snapshot) -> i64 {
        let elapsed = self.now() - snapshot.taken_at;
        for (db, saved) in snapshot.keyspaces.iter().enumerate() {
            self.in_db(db, |cx| {
                cx.keyspace_mut().copy_from(saved);
                cx.keyspace_mut().postpone_deadlines(elapsed);
                cx.changed_wholesale(cx.state.dbs[db].awaited_keys().cloned().collect());
            });
        }
        self.state.invalidate_everything();
        elapsed
    }
}
