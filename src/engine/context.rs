//! One client's turn at the engine.

use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::clock::rough_wall_time;
use super::{Client, ClientKey, Engine, Keyspace, RunningScript, State};
use crate::protocol::Protocol;
use crate::types::Thresholds;

/// The caller gave up, on Ctrl-C say. It keeps the reason itself.
#[derive(Debug)]
pub struct Interrupted;

/// Whoever runs commands: Python, or the socket server. Its methods run with the engine unlocked.
pub trait Caller {
    /// Another client's script is running. `nap` sleeps for a moment; it is called until the script ends
    /// or has run long enough for commands to be answered BUSY.
    fn wait_for_script(&mut self, nap: &(dyn Fn() + Sync)) -> Result<(), Interrupted> {
        nap();
        Ok(())
    }

    /// Its command is about to wait for another thread, which may need what the caller holds.
    fn before_waiting(&mut self) {}

    /// This caller's own script is still running. `busy` is whether other clients now get BUSY.
    fn during_script(&mut self, _elapsed: Duration, _busy: bool) -> Result<(), Interrupted> {
        Ok(())
    }
}

/// A caller that has nothing else to do.
pub struct Patient;

impl Caller for Patient {}

/// The locked engine, and on whose behalf. Handlers do everything through this.
pub struct Context<'a> {
    pub state: MutexGuard<'a, State>,
    pub client: ClientKey,
    /// The selected database. A script or a command such as MOVE changes it without telling the client.
    pub db: usize,
    pub in_transaction: bool,
    pub in_script: bool,
    /// Set by a handler whose error is that of a command it ran, so that INFO errorstats counts it once.
    pub error_counted: bool,
    /// Set by a caller that asks of a reply only whether it is an error.
    pub reply_is_unread: bool,
    /// The real time to within milliseconds, as last read.
    pub wall_time: i64,
    pub(super) caller: &'a mut dyn Caller,
    /// Time stands still during a command, transaction or script, and is read only if it is needed.
    now: Option<i64>,
    /// Where the last lookup ended, which saves a second one when that key is changed.
    pub(super) last_slot: usize,
}

impl<'a> Context<'a> {
    /// Locks the engine for a connected client, once no script is in the way.
    #[inline(always)]
    pub fn enter(
        engine: &'a Engine,
        client: ClientKey,
        caller: &'a mut dyn Caller,
    ) -> Result<Self, Interrupted> {
        let mut state = engine.lock();
        if state.script.is_some() || state.member.is_some() {
            wait_for_turn(&mut state, caller)?;
        }
        Ok(Context::of_locked(state, client, caller))
    }

    /// A turn that has waited for nothing, so that it may find a script in the middle of its work.
    #[inline(always)]
    pub fn of_locked(state: MutexGuard<'a, State>, client: ClientKey, caller: &'a mut dyn Caller) -> Self {
        Context {
            db: state.clients[client].db,
            state,
            client,
            in_transaction: false,
            in_script: false,
            error_counted: false,
            reply_is_unread: false,
            wall_time: rough_wall_time(),
            caller,
            now: None,
            last_slot: 0,
        }
    }

    /// Unlocks the engine during `work`, for a command that goes to other engines.
    pub fn unlocked<T>(&mut self, work: impl FnOnce(&mut dyn Caller) -> T) -> T {
        MutexGuard::unlocked(&mut self.state, || work(self.caller))
    }

    /// For a visit in the middle of `caller`'s command: until a script has ended, or others would get BUSY.
    pub fn outwait_script(&mut self, caller: &mut dyn Caller) {
        // The script's thread may be in a signal handler that waits for this caller.
        let (began, limit) =
            (Instant::now(), Duration::from_millis(self.state.config.script_time_limit as u64));
        while self.state.script.as_ref().is_some_and(RunningScript::holds_up_others)
            && began.elapsed() < limit
        {
            self.unlocked(|_| {
                caller.before_waiting();
                nap();
            });
        }
    }

    /// Whether another client's script has outlasted its threshold. Data must then be left alone.
    #[inline]
    pub fn is_busy(&self) -> bool {
        self.state.script.is_some() && !self.in_script
    }

    /// Lets time move on, between two commands of one turn.
    #[inline]
    pub fn forget_time(&mut self) {
        self.now = None;
    }

    #[inline]
    pub fn now_micros(&mut self) -> i64 {
        *self.now.get_or_insert_with(|| self.state.clock.now())
    }

    /// Milliseconds since the epoch.
    #[inline]
    pub fn now(&mut self) -> i64 {
        self.now_micros() / 1000
    }

    /// Like `now` to within a few milliseconds, and free.
    #[inline]
    pub fn rough_now(&self) -> i64 {
        self.state.clock.given(|| self.wall_time) / 1000
    }

    #[inline]
    pub fn client(&self) -> &Client {
        &self.state.clients[self.client]
    }

    #[inline]
    pub fn client_mut(&mut self) -> &mut Client {
        &mut self.state.clients[self.client]
    }

    /// The protocol that the reply will be read in: inside a script, the script's.
    pub fn protocol(&self) -> Protocol {
        self.script().map_or(self.client().protocol, |script| script.protocol)
    }

    #[inline]
    pub fn thresholds(&self) -> Thresholds {
        self.state.config.thresholds
    }

    /// The seeded generator behind every random choice. Fork it to use it beside a borrowed value.
    #[inline]
    pub fn rng(&mut self) -> &mut fastrand::Rng {
        if let Some(footprint) = self.state.observers.footprint() {
            footprint.used_random = true;
        }
        &mut self.state.rng
    }

    #[inline]
    pub fn keyspace(&self) -> &Keyspace {
        &self.state.dbs[self.db].keyspace
    }

    #[inline]
    pub(super) fn keyspace_mut(&mut self) -> &mut Keyspace {
        &mut self.state.dbs[self.db].keyspace
    }

    /// Does `work` with another database selected.
    pub fn in_db<T>(&mut self, db: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let selected = std::mem::replace(&mut self.db, db);
        let result = work(self);
        self.db = selected;
        result
    }

    /// Does `work` on behalf of another client.
    pub fn as_client<T>(&mut self, client: ClientKey, work: impl FnOnce(&mut Self) -> T) -> T {
        let own = std::mem::replace(&mut self.client, client);
        let result = self.in_db(self.client().db, work);
        self.client = own;
        result
    }
}

fn nap() {
    std::thread::sleep(Duration::from_micros(500));
}

/// Until no script is in the way and, on a node of a topology, the data is up to date.
#[inline(never)]
fn wait_for_turn(state: &mut MutexGuard<State>, caller: &mut dyn Caller) -> Result<(), Interrupted> {
    loop {
        match (&state.script, &state.member) {
            (Some(script), _) if script.holds_up_others() => {}
            (None, Some(member)) if member.network.has_mail(member) => {
                let (network, node, pretended) =
                    (member.network.clone(), member.node, state.clock.pretended());
                MutexGuard::unlocked(state, || network.deliver(node, pretended));
                continue;
            }
            (None, Some(member)) if member.awaits_values => {}
            _ => return Ok(()),
        }
        MutexGuard::unlocked(state, || caller.wait_for_script(&nap))?;
    }
}

impl Drop for Context<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // A panic inside a script must not leave the engine busy for ever.
        if self.in_script {
            self.end_script();
        }
        self.deliver_changes();
        if self.state.member.is_some() {
            end_turn_of_node(self);
        }
    }
}

#[inline(never)]
fn end_turn_of_node(cx: &mut Context) {
    // A second panic would abort the process.
    if let Some(member) = cx.state.member.as_ref().filter(|_| !std::thread::panicking()) {
        member.network.clone().end_turn(cx);
    }
}
