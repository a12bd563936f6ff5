//! For the race finder: what each step touched, and where one command ends and the next begins.

use std::collections::BTreeSet;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::engine::Engine;
use crate::dispatch::table::flags::flag;
use crate::dispatch::table::{self, Command};
use crate::engine::footprint::Footprint;
use crate::engine::{Classes, State};
use crate::protocol::request::{Limits, Requests};
use crate::protocol::{self, Bytes, Protocol, Reply};

type Key = (usize, Bytes);
type Words = Vec<Vec<u8>>;
type PlainKeys = Vec<(usize, Vec<u8>)>;

// What steps share beside keys. python/redlet/races/effects.py has the same bits.
const EVERYTHING: u8 = 1;
const CLOCK: u8 = 1 << 1;
const CHANNELS: u8 = 1 << 2;
const KEY_NAMES: u8 = 1 << 3;
const SCRIPTS: u8 = 1 << 4;
const RANDOM: u8 = 1 << 5;

/// What a command observes and what it alters, of the things that are not keys.
fn shared_by(command: &Command) -> (u8, u8) {
    if command.shares_everything() {
        return (EVERYTHING, EVERYTHING);
    }
    let bit = |flag, bit| if command.has(flag) { bit } else { 0 };
    let observed = bit(flag::SHARES_KEY_NAMES, KEY_NAMES)
        | bit(flag::SHARES_CLOCK, CLOCK)
        | bit(flag::SHARES_SCRIPTS, SCRIPTS)
        | bit(flag::SHARES_CHANNELS, CHANNELS);
    (observed, bit(flag::ALTERS_SCRIPTS, SCRIPTS) | bit(flag::ALTERS_CHANNELS, CHANNELS))
}

/// Follows an engine from step to step. While it does, timeouts pass only by the engine's clock.
#[pyclass(module = "redlet._native")]
pub struct Tracer {
    engine: Py<Engine>,
    /// The keys that have had a deadline, so that what a step finds there depends on the time.
    timed: BTreeSet<Key>,
}

#[pymethods]
impl Tracer {
    #[new]
    fn new(engine: Py<Engine>) -> PyResult<Tracer> {
        let mut timed = BTreeSet::new();
        let mut state = engine.get().lock()?;
        state.observers.trace(true);
        for (db, keyspace) in state.keyspaces().enumerate() {
            let keys = keyspace.deadlines().iter().map(|&(_, slot)| keyspace.key(slot as usize));
            timed.extend(keys.chain(keyspace.field_deadlines().keys()).map(|key| (db, key.clone())));
        }
        drop(state);
        Ok(Tracer { engine, timed })
    }

    /// Since the last call: the keys read, the keys written, and what else was observed and altered.
    fn take(&mut self) -> PyResult<(PlainKeys, PlainKeys, u8, u8)> {
        let mut state = self.engine.get().lock()?;
        let Footprint { reads, writes, commands, used_random } =
            state.observers.footprint().map(std::mem::take).unwrap_or_default();
        let mut exclusive = if used_random { RANDOM } else { 0 };
        if !commands.is_empty() && couples_all_commands(&state) {
            exclusive |= EVERYTHING;
        }
        if !writes.is_empty() && state.config.notify_keyspace_events != Classes::default() {
            exclusive |= CHANNELS | CLOCK;
        }
        let (mut observed, mut altered) = (exclusive, exclusive);
        for (observes, alters) in commands.iter().map(|&id| shared_by(&table::all()[id])) {
            (observed, altered) = (observed | observes, altered | alters);
        }
        for key in reads.union(&writes) {
            if depends_on_time(&state, key) {
                self.timed.insert(key.clone());
            }
            if self.timed.contains(key) {
                observed |= CLOCK;
            }
        }
        if !writes.is_empty() {
            altered |= KEY_NAMES;
        }
        let plain = |keys: BTreeSet<Key>| keys.into_iter().map(|(db, key)| (db, key.to_vec())).collect();
        Ok((plain(reads), plain(writes), observed, altered))
    }

    /// The seconds until a blocked command times out, if one will.
    fn next_timeout(&self) -> PyResult<Option<f64>> {
        let state = self.engine.get().lock()?;
        let deadlines = state.blocking.next_deadline().into_iter();
        let first = deadlines.chain(state.pause.deadline()).min();
        Ok(first.map(|deadline| deadline.saturating_sub(state.clock.now() / 1000) as f64 / 1000.0))
    }

    fn stop(&self) -> PyResult<()> {
        self.engine.get().lock().map(|mut state| state.observers.trace(false))
    }
}

/// Whether something is on through which any command can affect any other.
fn couples_all_commands(state: &State) -> bool {
    state.config.maxmemory > 0
        || !state.faults.is_empty()
        || !state.observers.monitors().is_empty()
        || state.tracking.is_on()
        || state.pause.is_on()
}

fn depends_on_time(state: &State, (db, key): &Key) -> bool {
    let keyspace = state.keyspace(*db);
    keyspace.table().slot(key).is_some_and(|slot| {
        keyspace.deadline(slot).is_some() || keyspace.entry(slot).value.stored().depends_on_time()
    })
}

/// Stops an engine's clock at this many microseconds since the epoch.
#[pyfunction]
pub fn freeze_clock_at(engine: &Engine, microseconds: i64) -> PyResult<()> {
    let clock = &mut engine.lock()?.clock;
    clock.follow(Some(microseconds));
    clock.freeze();
    Ok(())
}

/// Cuts what a client sends into commands.
#[pyclass(module = "redlet._native")]
#[derive(Default)]
pub struct Splitter(Requests);

#[pymethods]
impl Splitter {
    #[new]
    fn new() -> Splitter {
        Splitter::default()
    }

    /// The commands that `data` completes, each as its words and as RESP.
    fn split(&mut self, data: &[u8]) -> PyResult<Vec<(Words, Vec<u8>)>> {
        let limits = Limits { argument: usize::MAX / 4, request: usize::MAX, authenticated: true };
        let mut commands = Vec::new();
        self.0.feed(data);
        while let Some(argv) =
            self.0.next(limits).map_err(|error| PyValueError::new_err(error.to_string()))?
        {
            let mut resp = Vec::new();
            let words = Reply::array(argv.iter().map(|&word| Reply::from(word)));
            protocol::encode(&words, Protocol::Resp2, &mut resp);
            commands.push((argv.iter().map(|word| word.to_vec()).collect(), resp));
        }
        Ok(commands)
    }
}
