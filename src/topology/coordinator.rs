//! Runs the module commands that must see every shard of a cluster, such as a search.
//!
//! An engine that is no node holds the hashes and module values of all shards. It is made for the first such
//! command, and brought up to date before each. What the command defines or deletes goes back to the primaries.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Topology, member, member_mut, replication};
use crate::dispatch::table::flags::flag;
use crate::dispatch::table::{self, Command};
use crate::dispatch::{self, admission};
use crate::engine::acl::User;
use crate::engine::config::Config;
use crate::engine::layout::NodeIndex;
use crate::engine::membership::{Contents, Entry};
use crate::engine::{
    Caller, Cause, Change, ChangeReader, ClockSetting, Context, Engine, Event, Options, Patient, State,
};
use crate::protocol::{Argv, Bytes, Error, Protocol, Reply, Result};
use crate::rdb::ModuleData;
use crate::types::Value;

/// What has changed in an engine since the last look.
#[derive(Default)]
struct Changed {
    keys: BTreeSet<Bytes>,
    everything: bool,
}

impl ChangeReader for Changed {
    fn read(&mut self, _: &mut Context, change: &Change) {
        match change {
            Change::Key { key, .. } => _ = self.keys.insert(key.clone()),
            _ => self.everything = true,
        }
    }
}

fn follow(state: &mut State) -> Arc<Mutex<Changed>> {
    let changed = Arc::new(Mutex::new(Changed::default()));
    state.changes.add_reader(changed.clone());
    changed
}

pub(super) struct Coordinator {
    engine: Arc<Engine>,
    own_changes: Arc<Mutex<Changed>>,
    /// By node, from when it is first read.
    changes: Vec<Option<Arc<Mutex<Changed>>>>,
    /// The epoch of the cluster when it was last read. Another means a failover.
    epoch: Option<u64>,
}

/// What the command takes along from the node that it was sent to.
struct Origin {
    options: Options,
    config: Config,
    clock: ClockSetting,
    pretended: Option<i64>,
    protocol: Protocol,
    user: Option<(Bytes, User)>,
}

/// What the primaries have for the coordinator.
#[derive(Default)]
struct News {
    keys: Vec<(Bytes, Option<Contents>)>,
    /// If the keys are all that there are: the modules' definitions.
    definitions: Option<Vec<ModuleData>>,
}

impl Topology {
    pub(super) fn run_across_shards(&self, cx: &mut Context, argv: Argv) -> Result<Reply> {
        let command = admission::resolve(cx, argv)?;
        let (state, name) = (&*cx.state, cx.client().user_name());
        let origin = Origin {
            options: state.options,
            config: state.config.clone(),
            clock: state.clock.setting(),
            pretended: state.clock.pretended(),
            protocol: cx.client().protocol,
            user: state.acl.user(name).map(|user| (name.into(), user.clone())),
        };
        match cx.unlocked(|caller| self.run_in_coordinator(&origin, caller, command, argv))? {
            Reply::Error(error) => Err(error),
            reply => Ok(reply),
        }
    }

    fn run_in_coordinator(
        &self,
        origin: &Origin,
        caller: &mut dyn Caller,
        command: &'static Command,
        argv: Argv,
    ) -> Result<Reply> {
        // Whoever has it may be waiting for a script.
        let mut coordinator = self.coordinator.try_lock().unwrap_or_else(|| {
            caller.before_waiting();
            self.coordinator.lock()
        });
        let coordinator = coordinator.get_or_insert_with(|| {
            let engine = Engine::new(origin.options, &table::of_modules(&origin.options).settings);
            let own_changes = follow(&mut engine.lock());
            Coordinator { engine, own_changes, changes: vec![None; self.engines.len()], epoch: None }
        });
        let news = self.gather(coordinator, caller, origin.pretended)?;
        let mut visitor = Patient;
        let mut cx = Context::of_locked(coordinator.engine.lock(), State::OWN_CLIENT, &mut visitor);
        origin.lend_to(&mut cx);
        news.apply(&mut cx)?;
        coordinator.own_changes.lock().keys.clear();
        let reply = Reply::from(dispatch::run(&mut cx, command, argv));
        if command.has(flag::WRITE) {
            let definitions = cx.save_modules(origin.options.version.dump_format());
            let mut deleted = std::mem::take(&mut coordinator.own_changes.lock().keys);
            deleted.retain(|key| cx.peek(key).is_none());
            self.on_each_primary(caller, origin.pretended, |cx, _| pass_back(cx, &definitions, &deleted))?;
        }
        Ok(reply)
    }

    fn gather(
        &self,
        coordinator: &mut Coordinator,
        caller: &mut dyn Caller,
        pretended: Option<i64>,
    ) -> Result<News> {
        // Left out until the end, so that after an error everything is read again.
        let (known, epoch) = (coordinator.epoch.take(), self.layout().epoch);
        let (mut news, mut wants_everything) = (News::default(), known != Some(epoch));
        self.on_each_primary(caller, pretended, |cx, node| {
            let changes = coordinator.changes[node].get_or_insert_with(|| follow(&mut cx.state));
            let changed = std::mem::take(&mut *changes.lock());
            wants_everything |= changed.everything;
            news.add(&cx.state, changed.keys);
            Ok(())
        })?;
        if wants_everything {
            news.keys.clear();
            self.on_each_primary(caller, pretended, |cx, _| {
                let format = cx.state.options.version.dump_format();
                news.definitions.get_or_insert_with(|| cx.save_modules(format));
                news.add(&cx.state, cx.keyspace().keys().map(Bytes::from));
                Ok(())
            })?;
        }
        coordinator.epoch = Some(epoch);
        Ok(news)
    }

    fn on_each_primary(
        &self,
        caller: &mut dyn Caller,
        pretended: Option<i64>,
        mut work: impl FnMut(&mut Context, NodeIndex) -> Result<()>,
    ) -> Result<()> {
        let layout = self.layout();
        for node in layout.shards.iter().map(|shard| shard.primary) {
            let engine = self.engines[node].upgrade().filter(|_| layout.nodes[node].is_up());
            let (engine, mut visitor) =
                (engine.ok_or(Error::fixed("CLUSTERDOWN The cluster is down"))?, Patient);
            let mut cx = Context::of_locked(engine.lock(), State::OWN_CLIENT, &mut visitor);
            cx.outwait_script(caller);
            if let Some(script) = &cx.state.script {
                return Err(admission::busy(script.is_function));
            }
            cx.state.clock.follow(pretended);
            work(&mut cx, node)?;
        }
        Ok(())
    }
}

impl Origin {
    fn lend_to(&self, cx: &mut Context) {
        cx.state.config = self.config.clone();
        cx.state.clock.set(self.clock);
        cx.state.clock.follow(self.pretended);
        cx.client_mut().protocol = self.protocol;
        if let Some((name, user)) = &self.user {
            cx.state.acl.set_user(name, user.clone());
            cx.client_mut().user = Some(name.clone());
        }
    }
}

impl News {
    fn add(&mut self, state: &State, keys: impl IntoIterator<Item = Bytes>) {
        let is_indexed = |contents: &Contents| matches!(contents.0, Value::Hash(_) | Value::Module(_));
        self.keys.extend(keys.into_iter().map(|key| {
            let contents = state.contents(0, &key).filter(is_indexed);
            (key, contents)
        }));
    }

    fn apply(mut self, cx: &mut Context) -> Result<()> {
        if self.definitions.is_some() {
            cx.drop_modules();
            cx.flush(0..1);
        }
        // A key that has migrated is gone from one shard, and then there on another.
        self.keys.sort_by_key(|(_, contents)| contents.is_some());
        for (key, contents) in self.keys {
            let event = if contents.is_some() { Event::generic("restore") } else { Event::DEL };
            cx.put_contents(&key, contents, Some(Cause::Written(Some(event))));
        }
        cx.finish_command();
        self.definitions.map_or(Ok(()), |definitions| replication::define_modules(cx, &definitions))
    }
}

/// Each primary keeps the definitions, so that its snapshots and replicas have them.
fn pass_back(cx: &mut Context, definitions: &[ModuleData], deleted: &BTreeSet<Bytes>) -> Result<()> {
    for key in deleted {
        if cx.peek(key).is_some() {
            cx.put_contents(key, None, Some(Cause::Written(Some(Event::DEL))));
        }
    }
    if member(&cx.state).has_replicas() {
        member_mut(&mut cx.state).journal.push(Entry::Definitions);
    }
    replication::define_modules(cx, definitions)
}
