//! What a module keeps beside the keys, such as search indexes.
//!
//! Modules lie above this folder. A state is therefore known here by its methods, and runs its own handlers.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Change, ChangeReader, Context};
use crate::protocol::{Args, Reply, Result};
use crate::rdb::{self, Fault, Format, ModuleData, ModuleId, ModuleReader, ModuleWriter};

/// A module's own data, made at its first command. It is then told that each database was replaced.
///
/// A snapshot holds a clone, and puts a clone back without telling it of any change.
pub trait ModuleState: ChangeReader + Handlers + Clone + Default + 'static {
    /// The nine characters that its data carries in a file. Loading a key of a type so named makes it too.
    const NAME: &str;
    /// The version of the encoding that `save` writes.
    const VERSION: u16;

    /// In bytes, which count toward maxmemory. It is asked before every command while there is such a limit.
    fn memory(&self) -> usize {
        0
    }

    /// Periodic work. A node of a topology has none, so the module's commands must also do what falls due.
    fn tick(&mut self, _: &mut Context) {}

    /// If this writes nothing, the file has no trace of the module.
    fn save(&self, out: &mut ModuleWriter);
    /// Nothing in `input` is to be trusted, and `version` may be any.
    fn load(&mut self, input: &mut ModuleReader, version: u16) -> rdb::Result<()>;

    /// A second part of its data, under a name of its own, which Redis marks as coming after the keys.
    const APPENDIX: Option<ModuleId> = None;

    fn save_appendix(&self, _: &mut ModuleWriter) {}

    fn load_appendix(&mut self, _: &mut ModuleReader) -> rdb::Result<()> {
        Err(Fault::Module)
    }
}

/// Written by `rows!`.
pub trait Handlers {
    fn run(&mut self, cx: &mut Context, command: &str, args: Args) -> Result<Reply>;
}

/// A [`ModuleState`] of any module.
trait Kept: ChangeReader + Handlers {
    fn copy(&self) -> Shared;
    fn memory(&self) -> usize;
    fn tick(&mut self, cx: &mut Context);
    fn save(&self, format: Format) -> [Option<ModuleData>; 2];
    fn load(&mut self, part: &ModuleData) -> rdb::Result<()>;
}

type Shared = Arc<Mutex<dyn Kept>>;

impl<S: ModuleState> Kept for S {
    fn copy(&self) -> Shared {
        Arc::new(Mutex::new(self.clone()))
    }

    fn memory(&self) -> usize {
        ModuleState::memory(self)
    }

    fn tick(&mut self, cx: &mut Context) {
        ModuleState::tick(self, cx);
    }

    fn save(&self, format: Format) -> [Option<ModuleData>; 2] {
        let appendix = S::APPENDIX.and_then(|id| ModuleData::of(id, format, |out| self.save_appendix(out)));
        let main = ModuleData::of(StateKind::of::<S>().id, format, |out| ModuleState::save(self, out));
        [main, appendix.map(ModuleData::after_keys)]
    }

    fn load(&mut self, part: &ModuleData) -> rdb::Result<()> {
        part.load(|input| match S::APPENDIX.is_some_and(|id| part.id.has_name_of(id)) {
            true => self.load_appendix(input),
            false => ModuleState::load(self, input, part.id.version()),
        })
    }
}

/// Names a module's state, and can make it.
#[derive(Clone, Copy)]
pub struct StateKind {
    name: &'static str,
    id: ModuleId,
    appendix: Option<ModuleId>,
    new: fn() -> Shared,
}

impl StateKind {
    pub const fn of<S: ModuleState>() -> StateKind {
        StateKind {
            name: S::NAME,
            id: ModuleId::new(S::NAME, S::VERSION),
            appendix: S::APPENDIX,
            new: || Arc::new(Mutex::new(S::default())),
        }
    }
}

/// The states that have been made.
#[derive(Default)]
pub struct ModuleStates(Vec<(ModuleId, Shared)>);

impl Clone for ModuleStates {
    fn clone(&self) -> ModuleStates {
        ModuleStates(self.0.iter().map(|(id, state)| (*id, state.lock().copy())).collect())
    }
}

impl ModuleStates {
    /// Without that of a state that is at work.
    pub(super) fn memory(&self) -> usize {
        self.0.iter().filter_map(|(_, state)| state.try_lock()).map(|state| state.memory()).sum()
    }
}

impl Context<'_> {
    pub(super) fn tick_modules(&mut self) {
        if self.state.member.is_some() || self.state.modules.0.is_empty() {
            return;
        }
        self.deliver_changes();
        for (_, state) in self.state.modules.0.clone() {
            state.try_lock().into_iter().for_each(|mut state| state.tick(self));
        }
        self.deliver_changes();
    }

    /// Runs the handler of a command with its module's state, which has by then read every change.
    pub fn run_in_module<S: ModuleState>(&mut self, command: &str, args: Args) -> Result<Reply> {
        if let Some(member) = self.state.member.as_ref().filter(|member| member.spans_shards) {
            return member.network.clone().coordinate(self, args.all());
        }
        self.expire_due();
        self.deliver_changes();
        let kind = const { StateKind::of::<S>() };
        let state = match self.state.modules.0.iter().find(|(id, _)| *id == kind.id) {
            Some((_, state)) => state.clone(),
            None => self.start_module(kind.id, (kind.new)()),
        };
        state.lock().run(self, command, args)
    }

    fn start_module(&mut self, id: ModuleId, state: Shared) -> Shared {
        self.add_module(id, state.clone());
        for db in 0..self.state.databases() {
            self.in_db(db, |cx| state.lock().read(cx, &Change::Replaced { db }));
        }
        state
    }

    fn add_module(&mut self, id: ModuleId, state: Shared) {
        self.state.changes.add_reader(state.clone());
        self.state.modules.0.push((id, state));
    }

    /// What a file must hold for the modules.
    pub fn save_modules(&mut self, format: Format) -> Vec<ModuleData> {
        self.deliver_changes();
        let states = self.state.modules.0.iter();
        states.flat_map(|(_, state)| state.lock().save(format)).flatten().collect()
    }

    /// Gives a new engine, whose keys are in place, what a file held for modules of these `kinds`.
    pub fn load_modules(&mut self, data: &[ModuleData], kinds: &[StateKind]) -> rdb::Result<()> {
        let is_for = |part: &ModuleData, kind: &StateKind| {
            kind.appendix.into_iter().chain([kind.id]).any(|id| part.id.has_name_of(id))
        };
        if !data.iter().all(|part| kinds.iter().any(|kind| is_for(part, kind))) {
            return Err(Fault::Module);
        }
        self.deliver_changes();
        for kind in kinds {
            if !data.iter().any(|part| is_for(part, kind)) && !self.has_key_of_type(kind.name) {
                continue;
            }
            let state = (kind.new)();
            for part in data.iter().filter(|part| is_for(part, kind)) {
                state.lock().load(part)?;
            }
            self.start_module(kind.id, state);
        }
        Ok(())
    }

    fn has_key_of_type(&self, name: &str) -> bool {
        let mut entries = self.state.dbs.iter().flat_map(|db| db.keyspace.entries());
        entries.any(|(_, value)| value.stored().type_name() == name)
    }

    pub fn drop_modules(&mut self) {
        for (_, state) in std::mem::take(&mut self.state.modules.0) {
            self.state.changes.remove_reader(&(state as _));
        }
    }

    pub(super) fn restore_modules(&mut self, saved: &ModuleStates) {
        self.deliver_changes();
        for (id, state) in saved.clone().0 {
            self.add_module(id, state);
        }
    }
}
