//! From a primary's stream of changes to its replicas.
//!
//! The journal names keys. When it is sent, each replica gets what those keys then hold, and shares the values with
//! the primary. Before a large one is changed the replicas let go of it, so that it need not be copied.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::mail::Mail;
use super::{Topology, member, member_mut};
use crate::commands::scripting::{library_sources, replace_libraries};
use crate::dispatch::table;
use crate::engine::layout::NodeIndex;
use crate::engine::membership::{Contents, Entry, Publication, Write};
use crate::engine::{Cause, Change, ChangeReader, Context, Event, Keyspace, LogRecord, State};
use crate::protocol::{Bytes, Error, Reply, Result};
use crate::rdb::ModuleData;

/// A value of fewer bytes is copied sooner than recalled.
const LARGE: usize = 2048;
/// What a change adds to the offset beside its key: about the framing of a command.
const BYTES_PER_CHANGE: u64 = 32;
/// Redis's level for a warning.
const WARNING: u8 = 3;

pub(super) struct JournalKeeper;

impl ChangeReader for JournalKeeper {
    fn read(&mut self, cx: &mut Context, change: &Change) {
        let (client, time, is_skipped) = (cx.client, cx.rough_now(), cx.state.skips_replicas());
        let member = member_mut(&mut cx.state);
        if is_skipped || !member.is_primary() {
            return;
        }
        let size = BYTES_PER_CHANGE + if let Change::Key { key, .. } = change { key.len() as u64 } else { 0 };
        let offset = member.layout.nodes[member.node].offset.fetch_add(size, Relaxed) + size;
        member.journal.push(Entry::Change(change.clone()));
        if let Some(client) = cx.state.clients.get_mut(client) {
            let ([last, earlier], command) = (client.writes, client.commands);
            client.writes =
                [Write { command, offset, time }, if last.command == command { earlier } else { last }];
        }
    }
}

enum Update {
    Key { db: usize, key: Bytes, contents: Option<Contents>, cause: Option<Cause> },
    Flush(usize),
    Database(usize, Box<Keyspace>),
    Publication(Publication),
}

/// What an engine has beside its keys.
struct Definitions {
    libraries: Vec<Bytes>,
    modules: Vec<ModuleData>,
}

/// What a replica takes in at one go.
#[derive(Default)]
pub(super) struct Batch {
    updates: Vec<Update>,
    definitions: Option<Definitions>,
}

impl Definitions {
    fn of(cx: &mut Context) -> Definitions {
        let format = cx.state.options.version.dump_format();
        Definitions { libraries: library_sources(cx), modules: cx.save_modules(format) }
    }

    fn apply(&self, cx: &mut Context) -> Result<()> {
        if library_sources(cx) != self.libraries {
            replace_libraries(cx, &self.libraries)?;
        }
        define_modules(cx, &self.modules)
    }
}

/// Makes what modules keep beside the keys the same as on another engine.
pub(super) fn define_modules(cx: &mut Context, definitions: &[ModuleData]) -> Result<()> {
    if cx.save_modules(cx.state.options.version.dump_format()) == definitions {
        return Ok(());
    }
    cx.drop_modules();
    let kinds = &table::of_modules(&cx.state.options).states;
    cx.load_modules(definitions, kinds).map_err(|fault| Error::new(format!("ERR {fault}")))
}

impl Batch {
    /// Every update states how things now stand, or is followed by all later ones. So their sum is the present.
    fn of(cx: &mut Context, journal: Vec<Entry>) -> Batch {
        let (mut updates, mut redefines) = (Vec::with_capacity(journal.len()), false);
        let state = &*cx.state;
        let key = |db, key: Bytes, cause| Update::Key { db, contents: state.contents(db, &key), key, cause };
        let database = |db| Update::Database(db, Box::new(state.keyspace(db).clone()));
        for entry in journal {
            redefines |= matches!(
                entry,
                Entry::Definitions | Entry::Change(Change::Flushed { .. } | Change::Replaced { .. })
            );
            match entry {
                Entry::Change(Change::Key { db, key: name, cause }) => {
                    updates.push(key(db, name, Some(cause)))
                }
                Entry::Recalled { db, key: name } => updates.push(key(db, name, None)),
                Entry::Change(Change::Flushed { db }) => updates.push(Update::Flush(db)),
                Entry::Change(Change::Replaced { db }) => updates.push(database(db)),
                Entry::Change(Change::Swapped { first, second }) => {
                    updates.extend([first, second].map(database))
                }
                Entry::Publication(publication) => updates.push(Update::Publication(publication)),
                Entry::Definitions => {}
            }
        }
        Batch { updates, definitions: redefines.then(|| Definitions::of(cx)) }
    }

    pub fn apply(&self, cx: &mut Context) {
        for update in &self.updates {
            match update {
                Update::Key { db, key, contents, cause } => cx.in_db(*db, |cx| {
                    let cause = match cause {
                        // To a replica that is a DEL, unless the key has run out there already.
                        Some(Cause::Expired | Cause::Evicted) => {
                            cx.peek(key).map(|_| Cause::Written(Some(Event::DEL)))
                        }
                        other => *other,
                    };
                    cx.put_contents(key, contents.clone(), cause);
                }),
                Update::Flush(db) => cx.flush(*db..db + 1),
                Update::Database(db, keyspace) => {
                    cx.replace_keyspace(*db, Keyspace::clone(keyspace));
                    cx.state.invalidate_everything();
                }
                Update::Publication(Publication { topic, channel, message }) => {
                    cx.state.publish(*topic, channel, message);
                }
            }
        }
        member_mut(&mut cx.state).awaits_values = false;
        if let Some(Err(cause)) = self.definitions.as_ref().map(|definitions| definitions.apply(cx)) {
            let message = format!("A replica could not load its primary's functions or indexes: {cause}");
            cx.state.log.add(LogRecord { level: WARNING, message: message.into() });
        }
    }
}

impl Topology {
    pub(super) fn send_journal(&self, cx: &mut Context) {
        let member = member_mut(&mut cx.state);
        if member.journal.is_empty() {
            return;
        }
        let (journal, replicas) = (std::mem::take(&mut member.journal), member.shard().replicas.clone());
        member.owes_values = false;
        self.send(cx, journal, &replicas);
    }

    pub(super) fn send_everything(&self, cx: &mut Context, replica: NodeIndex) {
        let journal = (0..cx.state.databases()).map(|db| Entry::Change(Change::Replaced { db }));
        self.send(cx, journal.collect(), &[replica]);
    }

    fn send(&self, cx: &mut Context, journal: Vec<Entry>, replicas: &[NodeIndex]) {
        let mail = Mail::Changes(Arc::new(Batch::of(cx, journal)));
        let member = member(&cx.state);
        for &replica in replicas {
            member.layout.nodes[replica].offset.store(member.layout.nodes[member.node].offset(), Relaxed);
        }
        self.office.lock().post_to_all(replicas.iter().copied(), &mail);
    }

    /// Has the replicas let go of a large value. One that is in use keeps it, and the primary then makes a copy.
    pub(super) fn recall(&self, cx: &mut Context, key: &[u8]) {
        let db = cx.db;
        let holds_large = |state: &State| {
            let keyspace = state.keyspace(db);
            keyspace.table().slot(key).is_some_and(|slot| keyspace.value(slot).stored().heap_size() >= LARGE)
        };
        let shard = member(&cx.state).shard();
        if shard.lags > 0 || !holds_large(&cx.state) {
            return;
        }
        let mut is_recalled = false;
        for &replica in &shard.replicas {
            let Some(engine) = self.engines[replica].upgrade() else { continue };
            let Some(mut state) = engine.try_lock() else { continue };
            // With an empty inbox, the next changes that it gets are those that bring the value back.
            if state.script.is_none() && holds_large(&state) && self.office.lock().inboxes[replica].is_empty()
            {
                state.let_go_of(db, key);
                is_recalled = true;
            }
        }
        if is_recalled {
            let member = member_mut(&mut cx.state);
            member.journal.push(Entry::Recalled { db, key: key.into() });
            member.owes_values = true;
        }
    }

    /// Holds a shard's changes back, until each caller has said that it no longer does.
    pub fn set_lagging(&self, cx: &mut Context, lagging: bool) {
        let (shard, now) = (member(&cx.state).shard_number(), cx.now());
        self.office.lock().amend(|layout| {
            let shard = &mut layout.shards[shard];
            if shard.lags == 0 {
                shard.lagging_since = now;
            }
            shard.lags = if lagging { shard.lags + 1 } else { shard.lags.saturating_sub(1) };
        });
    }
}

/// Answers each WAIT that now has its replicas, and keeps the others' counts true.
pub(super) fn answer_waits(state: &mut State) {
    let waits = state.connected().filter_map(|(key, client)| {
        let wanted = client.blocked.as_ref()?.wait.replicas?;
        Some((key, wanted, member(state).acknowledgements(client.writes[0])))
    });
    for (client, wanted, count) in Vec::from_iter(waits) {
        let Some(blocked) = &mut state.clients[client].blocked else { continue };
        match &mut blocked.wait.on_timeout {
            Reply::Array(counts) => counts[1] = count.into(),
            reply => *reply = count.into(),
        }
        if count >= wanted {
            state.time_out(client);
        }
    }
}
