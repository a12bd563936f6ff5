//! For the race finder: what each step touched, and where one command ends and the next begins.

use std::collections::BTreeSet;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::engine::Engine;
use crate::dispatch::table::flags::flag;
use crate::dispatch::table::{self, Command};
use crate::engine::footprint::Footprint;
use crate::engine::{Classes, Keyspace, State};
use crate::protocol::request::{Limits, Requests};
use crate::protocol::{self, Bytes, Protocol, Reply};
use crate::types::Value;

type Key = (usize, Bytes);
type Words = Vec<Vec<u8>>;
type PlainKeys = Vec<(usize, Vec<u8>)>;

// What steps share beside keys. python/redlet/races/effects.py names them in the same order.
const EVERYTHING: u8 = 1;
const CLOCK: u8 = 1 << 1;
const CHANNELS: u8 = 1 << 2;
const KEY_NAMES: u8 = 1 << 3;
const SCRIPTS: u8 = 1 << 4;
const RANDOM: u8 = 1 << 5;

/// What a command observes and what it alters, of the things that are not keys.
fn shared_by(command: &Command) -> (u8, u8) {
    if command.shares_everything() {
        return (EVERYTHING | CLOCK, EVERYTHING);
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
}

#[pymethods]
impl Tracer {
    #[new]
    fn new(engine: Py<Engine>) -> PyResult<Tracer> {
        engine.get().lock()?.observers.trace(true);
        Ok(Tracer { engine })
    }

    /// Since the last call: the keys read, the keys written, and what else was observed and altered.
    fn take(&self) -> PyResult<(PlainKeys, PlainKeys, u8, u8)> {
        let mut state = self.engine.get().lock()?;
        let Footprint { reads, writes, commands, used_random } =
            state.observers.footprint().map(std::mem::take).unwrap_or_default();
        let mut exclusive = if used_random { RANDOM } else { 0 };
        if !commands.is_empty() && couples_all_commands(&state) {
            exclusive |= EVERYTHING;
        }
        if !writes.is_empty() && state.config.notify_keyspace_events != Classes::default() {
            exclusive |= CHANNELS;
        }
        let (mut observed, mut altered) = (exclusive, exclusive);
        for (observes, alters) in commands.iter().map(|&id| shared_by(&table::all()[id])) {
            (observed, altered) = (observed | observes, altered | alters);
        }
        if reads.union(&writes).any(|key| depends_on_time(&state, key)) {
            observed |= CLOCK;
        }
        if !writes.is_empty() {
            altered |= KEY_NAMES;
        }
        let plain = |keys: BTreeSet<Key>| keys.into_iter().map(|(db, key)| (db, key.to_vec())).collect();
        Ok((plain(reads), plain(writes), observed, altered))
    }

    /// When a blocked command next times out, if one will, in milliseconds since the epoch.
    fn next_timeout(&self) -> PyResult<Option<i64>> {
        let state = self.engine.get().lock()?;
        Ok(state.blocking.next_deadline().into_iter().chain(state.pause.deadline()).min())
    }

    /// The earliest deadline of a key or a field, in milliseconds since the epoch.
    fn next_expiry(&self) -> PyResult<Option<i64>> {
        Ok(self.engine.get().lock()?.keyspaces().flat_map(|keyspace| deadlines(keyspace, 1)).min())
    }

    /// Every deadline of a key, and the earliest among each hash's fields.
    fn expiries(&self) -> PyResult<BTreeSet<i64>> {
        let state = self.engine.get().lock()?;
        Ok(state.keyspaces().flat_map(|keyspace| deadlines(keyspace, usize::MAX)).collect())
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

/// Those of the first `keys` keys in the heap, whose first is the earliest, and those of hashes' fields.
fn deadlines(keyspace: &Keyspace, keys: usize) -> impl Iterator<Item = i64> {
    let of_fields = keyspace.field_deadlines().keys().filter_map(|key| {
        match &keyspace.entry(keyspace.table().slot(key)?).value {
            Value::Hash(hash) => hash.next_deadline(),
            _ => None,
        }
    });
    keyspace.deadlines().iter().take(keys).map(|&(deadline, _)| deadline).chain(of_fields)
}

fn depends_on_time(state: &State, (db, key): &Key) -> bool {
    let keyspace = state.keyspace(*db);
    keyspace.table().slot(key).is_some_and(|slot| keyspace.entry(slot).value.stored().depends_on_time())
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
