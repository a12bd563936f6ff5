//! The data at one moment, to come back to.

use super::{Context, DATABASES, Keyspace};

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

    /// Keys and hash fields get back the time to live that they had left.
    pub fn restore(&mut self, snapshot: &Snapshot) {
        let elapsed = self.now() - snapshot.taken_at;
        for (db, saved) in (0..DATABASES).zip(&snapshot.keyspaces) {
            let mut keyspace = saved.clone();
            keyspace.postpone_deadlines(elapsed);
            self.in_db(db, |cx| cx.replace_keyspace(keyspace));
        }
        self.state.invalidate_everything();
    }
}
