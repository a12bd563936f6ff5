//! For the race finder: what each step touched, and where one command ends and the next begins.

use std::collections::BTreeSet;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyTuple};

use super::engine::Engine;
use super::exclusive::Section;
use super::inspection::connection_status;
use super::link::Link;
use crate::dispatch::table::flags::flag;
use crate::dispatch::table::{self, Command};
use crate::engine::footprint::Footprint;
use crate::engine::{Classes, Keyspace, State};
use crate::protocol::request::{Limits, Requests};
use crate::protocol::{self, Bytes};
use crate::types::Value;

type Key = (usize, Bytes);
type Keys<'py> = Bound<'py, PyTuple>;

/// In place of a database, for the name of a search index.
const INDEXES: usize = usize::MAX;

// What steps share beside keys. python/redlet/races/effects.py names them in the same order.
const EVERYTHING: u8 = 1;
const CLOCK: u8 = 1 << 1;
const CHANNELS: u8 = 1 << 2;
const KEY_NAMES: u8 = 1 << 3;
const SCRIPTS: u8 = 1 << 4;
const RANDOM: u8 = 1 << 5;
const READINGS: u8 = 1 << 6;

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
    /// With `minds_deadlines`, to write a key that has a deadline counts as reading the clock.
    fn take<'py>(&self, py: Python<'py>, minds_deadlines: bool) -> PyResult<(Keys<'py>, Keys<'py>, u8, u8)> {
        let mut state = self.engine.get().lock()?;
        let Footprint { reads, mut writes, indexes, commands, used_random } =
            state.observers.footprint().map(std::mem::take).unwrap_or_default();
        let mut exclusive = if used_random { RANDOM } else { 0 };
        if !commands.is_empty() && couples_all_commands(&state) {
            exclusive |= EVERYTHING;
        }
        if !writes.is_empty() && state.config.notify_keyspace_events != Classes::default() {
            exclusive |= CHANNELS;
        }
        let sets_deadline = writes.iter().any(|key| has_deadline(&state, key));
        let is_stamped = |key: &Key| depends_on_time(&state, key) && !has_field_deadlines(&state, key);
        let tells_time = |command: &Command| {
            let only_sets_deadline = command.has(flag::WRITE) && (sets_deadline || writes.is_empty());
            command.has(flag::SHARES_CLOCK) && !command.has(flag::SHARES_KEY_NAMES) && !only_sets_deadline
        };
        if (sets_deadline && minds_deadlines)
            || writes.iter().any(is_stamped)
            || commands.iter().any(|&id| tells_time(&table::all()[id]))
        {
            exclusive |= READINGS;
        }
        let (mut observed, mut altered) = (exclusive, exclusive);
        if reads.iter().any(is_stamped) {
            observed |= READINGS;
        }
        for (observes, alters) in commands.iter().map(|&id| shared_by(&table::all()[id])) {
            (observed, altered) = (observed | observes, altered | alters);
        }
        if reads.union(&writes).any(|key| depends_on_time(&state, key)) {
            observed |= CLOCK;
        }
        if !writes.is_empty() {
            altered |= KEY_NAMES;
        }
        drop(state);
        writes.extend(indexes.into_iter().map(|name| (INDEXES, name)));
        let plain = |keys: &BTreeSet<Key>| PyTuple::new(py, keys.iter().map(|(db, key)| (*db, &key[..])));
        Ok((plain(&reads)?, plain(&writes)?, observed, altered))
    }

    /// When a blocked command next times out, if one will, in milliseconds since the epoch.
    fn next_timeout(&self) -> PyResult<Option<i64>> {
        let state = self.engine.get().lock()?;
        Ok(state.blocking.next_deadline().into_iter().chain(state.pause.deadline()).min())
    }

    /// The earliest deadline of a key or a field, in milliseconds since the epoch.
    fn next_expiry(&self) -> PyResult<Option<i64>> {
        let state = self.engine.get().lock()?;
        let used = state.keyspaces().filter(|keyspace| !keyspace.table().is_empty());
        Ok(used.filter_map(|keyspace| deadlines(keyspace, 1).min()).min())
    }

    /// Every deadline of a key, and the earliest among each hash's fields.
    fn expiries(&self) -> PyResult<Vec<i64>> {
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
        match keyspace.value(keyspace.table().slot(key)?) {
            Value::Hash(hash) => hash.next_deadline(),
            _ => None,
        }
    });
    keyspace.deadlines().iter().take(keys).map(|&(deadline, _)| deadline).chain(of_fields)
}

fn has_field_deadlines(state: &State, (db, key): &Key) -> bool {
    state.keyspace(*db).field_deadlines().keys().any(|other| other[..] == key[..])
}

fn has_deadline(state: &State, key: &Key) -> bool {
    let keyspace = state.keyspace(key.0);
    keyspace.table().slot(&key.1).is_some_and(|slot| keyspace.deadline(slot).is_some())
        || has_field_deadlines(state, key)
}

fn depends_on_time(state: &State, (db, key): &Key) -> bool {
    let keyspace = state.keyspace(*db);
    keyspace.table().slot(key).is_some_and(|slot| keyspace.value(slot).stored().depends_on_time())
}

/// Stops an engine's clock at this many microseconds since the epoch.
#[pyfunction]
pub fn freeze_clock_at(engine: &Engine, microseconds: i64) -> PyResult<()> {
    let clock = &mut engine.lock()?.clock;
    clock.follow(Some(microseconds));
    clock.freeze();
    Ok(())
}

/// Runs commands. Returns what arrives for them, which stays to be read, and then `ConnectionStatus::waits`.
#[pyfunction]
pub fn run_step<'py>(
    py: Python<'py>,
    link: &Link,
    resp: &[u8],
) -> PyResult<(Bound<'py, PyBytes>, bool, bool)> {
    let _section = Section::enter(py);
    let earlier = link.unread(py);
    link.feed(py, resp)?;
    let mut arrived = link.take(py, usize::MAX, true);
    if earlier > 0 {
        arrived = PyBytes::new(py, arrived.as_bytes().get(earlier..).unwrap_or_default());
    }
    let (listens, is_blocked) = connection_status(py, link).map(|status| status.waits()).unwrap_or_default();
    Ok((arrived, listens, is_blocked))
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
    fn split<'py>(&mut self, py: Python<'py>, data: &[u8]) -> PyResult<Bound<'py, PyList>> {
        let limits = Limits { argument: usize::MAX / 4, request: usize::MAX, authenticated: true };
        let (commands, mut resp) = (PyList::empty(py), Vec::with_capacity(data.len()));
        self.0.feed(data);
        while let Some(argv) =
            self.0.next(limits).map_err(|error| PyValueError::new_err(error.to_string()))?
        {
            resp.clear();
            protocol::encode_command(&argv, &mut resp);
            let words = PyList::new(py, argv.iter().map(|word| PyBytes::new(py, word)))?;
            commands.append((words, PyBytes::new(py, &resp)))?;
        }
        Ok(commands)
    }
}
