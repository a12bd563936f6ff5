//! A replica set or a cluster, as Python holds it. `redlet.topology` checks the arguments.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::controls::with_data;
use super::engine::Engine;
use crate::dispatch::cluster_rules;
use crate::engine::layout::Layout;
use crate::engine::membership::Failover;
use crate::protocol::Bytes;
use crate::topology::{self, Plan};

/// The engines stay with Python, which hands over the one that a method works on.
#[pyclass(frozen, module = "redlet._native")]
pub struct Topology {
    core: Arc<topology::Topology>,
    owner: super::fork::Process,
}

/// The shard of each slot at one moment.
#[pyclass(frozen, eq, module = "redlet._native")]
#[derive(PartialEq)]
pub struct Owners(Arc<[u16]>);

impl Topology {
    fn layout(&self) -> PyResult<Arc<Layout>> {
        self.owner.require_current().map(|()| self.core.layout())
    }

    fn amend(&self, py: Python, engine: &Engine, change: impl FnOnce(&mut Layout)) -> PyResult<()> {
        self.owner.require_current()?;
        self.core.amend(engine.host.get().pretended_time(py)?, change);
        Ok(())
    }
}

#[pymethods]
impl Topology {
    /// A cluster if `shards` is given, and otherwise a replica set.
    #[new]
    fn new(engines: Vec<PyRef<Engine>>, host: String, shards: Option<usize>, service: String) -> Topology {
        let engines = Vec::from_iter(engines.iter().map(|engine| engine.core.clone()));
        let plan = shards.map_or(Plan::ReplicaSet { service }, |shards| Plan::Cluster { shards });
        Topology { core: topology::Topology::new(&engines, host, plan), owner: Default::default() }
    }

    /// The made-up port of each node.
    fn ports(&self) -> PyResult<Vec<u16>> {
        Ok(self.layout()?.nodes.iter().map(|node| node.port).collect())
    }

    fn shards(&self) -> PyResult<usize> {
        Ok(self.layout()?.shards.len())
    }

    /// A shard's primary, and then its replicas.
    fn nodes_of(&self, shard: usize) -> PyResult<Vec<usize>> {
        Ok(self.layout()?.shards[shard].nodes().collect())
    }

    fn is_up(&self, node: usize) -> PyResult<bool> {
        Ok(self.layout()?.nodes[node].is_up())
    }

    fn owner(&self, slot: u16) -> PyResult<usize> {
        Ok(self.layout()?.owner(slot))
    }

    fn is_migrating(&self, slot: Option<u16>) -> PyResult<bool> {
        Ok(self.layout()?.open_slots().any(|open| slot.is_none_or(|slot| slot == open)))
    }

    fn owners(&self) -> PyResult<Owners> {
        Ok(Owners(self.layout()?.owners.clone()))
    }

    fn set_owners(&self, py: Python, engine: &Engine, owners: &Owners) -> PyResult<()> {
        self.amend(py, engine, |layout| {
            layout.owners = owners.0.clone();
            layout.unassigned.clear();
        })
    }

    /// Says on which ports the nodes are served, or no longer are.
    fn set_served(&self, py: Python, engine: &Engine, ports: Vec<u16>, is_served: bool) -> PyResult<()> {
        self.amend(py, engine, |layout| {
            layout.servings.retain(|served| *served != ports);
            layout.servings.extend(is_served.then_some(ports));
        })
    }

    fn failover(&self, py: Python, primary: &Engine, to: usize) -> PyResult<()> {
        let failover = Failover { to, catches_up: false, drops_clients: true };
        let is_done = with_data(py, primary, |cx| Ok(self.core.fail_over(cx, failover)))?;
        if is_done { Ok(()) } else { Err(PyValueError::new_err("another failover came first")) }
    }

    fn set_lagging(&self, py: Python, primary: &Engine, lagging: bool) -> PyResult<()> {
        primary.control(py, |cx| self.core.set_lagging(cx, lagging))
    }

    fn begin_migration(&self, py: Python, source: &Engine, slot: u16, target: usize) -> PyResult<()> {
        source.control(py, |_| self.core.begin_migration(slot, target))
    }

    fn migrate_keys(&self, py: Python, source: &Engine, slot: u16, keys: Vec<Vec<u8>>) -> PyResult<()> {
        with_data(py, source, |cx| {
            self.core.migrate_keys(cx, slot, keys.into_iter().map(Bytes::from).collect());
            Ok(())
        })
    }

    fn finish_migration(&self, py: Python, source: &Engine, slot: u16) -> PyResult<()> {
        with_data(py, source, |cx| {
            self.core.finish_migration(cx, slot);
            Ok(())
        })
    }
}

#[pyfunction]
pub fn slot_of(key: &[u8]) -> u16 {
    cluster_rules::slot_of(key)
}
