//! A `RedisCluster`'s side of the fast path: the node of a command's slot, and that node's next link.
//!
//! Every error is handed over, since it may be a redirection.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use super::arguments::Buffer;
use super::client::{self, SERVED_STOCK_CLIENT, Source};
use super::pool::{Found, Route};
use super::request::{Callbacks, Request};
use super::trip::{Detour, Outcome, Trip};
use super::{Assumptions, FastPath, Kind};
use crate::dispatch::cluster_rules::slot_of;
use crate::python::call::catching;
use crate::python::exclusive::Section;
use crate::python::interpreter::{Object, call, entry, exactly, intern, vars};

/// An attribute that must keep its value, with its owner; `None` is the client. These may be in `__slots__`.
type Pin = (Option<Py<PyAny>>, Py<PyString>, Py<PyAny>);

/// What Python made of one client. python/redlet/client/cluster_review.py says what each is.
#[pyclass(frozen, module = "redlet._native")]
pub struct Router {
    assumptions: Py<Assumptions>,
    pins: Vec<Pin>,
    /// `None` if the fast path would hide something.
    key_places: Option<Py<PyAny>>,
    /// Whether it would hide nothing of a pipeline either.
    may_split: bool,
    manager: Py<PyAny>,
    node_class: Py<PyAny>,
    /// For an asyncio client, the name of a node's idle connections.
    idle_name: Option<Py<PyString>>,
}

#[pymethods]
impl Router {
    #[new]
    fn new(
        assumptions: Py<Assumptions>,
        pins: Vec<Pin>,
        key_places: Option<Py<PyAny>>,
        may_split: bool,
        manager: Py<PyAny>,
        node_class: Py<PyAny>,
        idle_name: Option<Py<PyString>>,
    ) -> Router {
        Router { assumptions, pins, key_places, may_split, manager, node_class, idle_name }
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        self.pins.iter().try_for_each(|(owner, _, value)| visit.call(owner).and(visit.call(value)))?;
        visit.call(&self.assumptions)?;
        visit.call(&self.key_places)?;
        visit.call(&self.manager).and(visit.call(&self.node_class))
    }
}

impl Router {
    fn holds(&self, client: &Object, attributes: &Bound<PyDict>) -> bool {
        let py = client.py();
        self.assumptions.get().hold(py, Some(attributes))
            && self.pins.iter().all(|(owner, name, value)| {
                let owner = owner.as_ref().map_or(client, |owner| owner.bind(py));
                owner.getattr(name).is_ok_and(|found| found.is(value))
            })
    }

    /// The primary that redis-py would choose. `None` unless the command has keys, all of one slot.
    fn node_for<'py>(&self, Request { name, args, .. }: Request<'_, 'py>) -> Option<Object<'py>> {
        let name = exactly::<PyString>(name)?;
        let py = name.py();
        let places = self.key_places.as_ref()?.bind(py).get_item(name).ok()?;
        let (first, last, step): (usize, Option<isize>, usize) =
            exactly::<PyTuple>(&places)?.extract().ok()?;
        // Places count the name, which `args` lacks.
        let first = first.checked_sub(1)?;
        let end = match last {
            Some(last @ 0..) => last.unsigned_abs(),
            Some(last) => (args.len() + 1).checked_sub(last.unsigned_abs())?,
            None => first.checked_add(exactly::<PyInt>(args.get(first.checked_sub(1)?)?)?.extract().ok()?)?,
        };
        let (keys, mut buffer) = (args.get(first..end)?, Buffer::new());
        let mut encoded = buffer.for_arguments(keys.len());
        keys.iter().step_by(step.max(1)).try_for_each(|key| encoded.push(key))?;
        let mut slots = encoded.argv.iter().map(|key| slot_of(key));
        // redis-py 7.1 takes slot 0 for no slot.
        let slot = slots.next().filter(|&slot| slot != 0 && slots.all(|other| other == slot))?;
        let nodes = self.manager.bind(py).getattr(intern!(py, "slots_cache")).ok()?;
        let node = exactly::<PyDict>(&nodes)?.get_item(slot).ok()??.get_item(0).ok()?;
        node.get_type().is(&self.node_class).then_some(node)
    }
}

/// What is left to Python: with no `detour` the whole command, and otherwise that, on a link of `node`.
#[pyclass(frozen, get_all, module = "redlet._native")]
#[derive(Default)]
pub struct ClusterDetour {
    detour: Option<Py<Detour>>,
    node: Option<Py<PyAny>>,
    /// Nothing has run, because the tasks that wait come first.
    must_yield: bool,
}

/// How redis-py would send a command.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Alone,
    /// In a pipeline, which an asyncio client sends from a new task: after those that were waiting.
    Split {
        has_yielded: bool,
    },
}

#[pyclass(frozen, module = "redlet._native")]
pub struct ClusterPath {
    fast: Py<FastPath>,
    /// Gives a client a new `Router`, and returns it.
    review: Py<PyAny>,
}

#[pymethods]
impl ClusterPath {
    #[new]
    fn new(fast: Py<FastPath>, review: Py<PyAny>) -> ClusterPath {
        ClusterPath { fast, review }
    }

    /// A client's `execute_command`: its result, or a `ClusterDetour`.
    #[pyo3(signature = (client, args, options, /))]
    fn run<'py>(
        &self,
        client: &Object<'py>,
        args: &Bound<'py, PyTuple>,
        options: &Object<'py>,
    ) -> PyResult<Object<'py>> {
        self.take(Way::Alone, client, args, options)
    }

    /// The same for a command that redis-py splits by slot.
    #[pyo3(signature = (client, args, options, has_yielded, /))]
    fn run_split<'py>(
        &self,
        client: &Object<'py>,
        args: &Bound<'py, PyTuple>,
        options: &Object<'py>,
        has_yielded: bool,
    ) -> PyResult<Object<'py>> {
        self.take(Way::Split { has_yielded }, client, args, options)
    }
}

impl ClusterPath {
    #[inline(always)]
    fn take<'py>(
        &self,
        way: Way,
        client: &Object<'py>,
        args: &Bound<'py, PyTuple>,
        options: &Object<'py>,
    ) -> PyResult<Object<'py>> {
        let _section = Section::enter(client.py());
        let left = match catching(|| {
            Request::unpacked(args, options, |request| self.send(way, client, request)).unwrap_or(Ok(None))
        })? {
            Some((Some(Outcome::Done(result)), _)) => return Ok(result),
            Some((Some(Outcome::Detour(detour)), node)) => {
                ClusterDetour { detour: Some(detour.unbind()), node: Some(node.unbind()), must_yield: false }
            }
            Some((None, _)) => ClusterDetour { must_yield: true, ..ClusterDetour::default() },
            Some((Some(Outcome::StepAside), _)) | None => ClusterDetour::default(),
        };
        Bound::new(client.py(), left).map(Bound::into_any)
    }

    /// The command's node, if it has one, and what came of it there; no outcome if it must yield first.
    fn send<'py>(
        &self,
        way: Way,
        client: &Object<'py>,
        request: Request<'_, 'py>,
    ) -> PyResult<Option<(Option<Outcome<'py>>, Object<'py>)>> {
        let (py, fast) = (client.py(), self.fast.get());
        let names_nodes =
            request.options.is_some_and(|options| entry(options, intern!(py, "target_nodes")).is_some());
        let Some(attributes) = vars(client).filter(|_| !names_nodes && !fast.is_closed.get(py).get()) else {
            return Ok(None);
        };
        let known =
            entry(&attributes, intern!(py, "_redlet_router")).and_then(|it| it.cast_into::<Router>().ok());
        let router = match known.filter(|router| router.get().holds(client, &attributes)) {
            Some(router) => router,
            None => call(self.review.bind(py), [client])?.cast_into()?,
        };
        let router = router.get();
        let Some(node) = router.node_for(request).filter(|_| way == Way::Alone || router.may_split) else {
            return Ok(None);
        };
        let outcome = match &router.idle_name {
            Some(name) => send_async(fast, way, &node, &node.getattr(name)?, request)?,
            None => Some(send_sync(fast, &node.getattr(intern!(py, "redis_connection"))?, request)?),
        };
        Ok(Some((outcome, node)))
    }
}

fn handing_over_errors(found: Found) -> Found {
    Ok(found?.map(|(route, terms)| (route, terms.retrying_errors())))
}

/// A node of a sync client has a `Redis`, whose pool and callbacks are used.
fn send_sync<'py>(fast: &FastPath, redis: &Object<'py>, request: Request<'_, 'py>) -> PyResult<Outcome<'py>> {
    let is_pooled = |attributes: &Bound<PyDict>| {
        entry(attributes, intern!(redis.py(), "connection")).is_some_and(|single| single.is_none())
    };
    if let Some(attributes) =
        vars(redis).filter(|attributes| is_pooled(attributes) && client::native(redis).is_none())
        && let Some(kind) = fast.kind_of(redis, None)?
        && !fast.is_mocked(redis, &attributes)?
        && let Some(source) = Source::of(None, &attributes)
    {
        let find = || handing_over_errors(source.next(fast, false));
        return Trip::begin(fast, &source.callbacks, kind)?
            .run(request, find, |route| fast.put_back(&route.link));
    }
    Ok(Outcome::StepAside)
}

/// A node of an asyncio client is its own pool, and uses its idle connections in turn. No task runs meanwhile,
/// so the connection stays first among them until Python takes it for a detour.
fn send_async<'py>(
    fast: &FastPath,
    way: Way,
    node: &Object<'py>,
    idle: &Object<'py>,
    request: Request<'_, 'py>,
) -> PyResult<Option<Outcome<'py>>> {
    let py = node.py();
    let Ok(table) = node.getattr(intern!(py, "response_callbacks"))?.cast_into::<PyDict>() else {
        return Ok(Some(Outcome::StepAside));
    };
    let callbacks = Callbacks { table, are_fixed: false };
    // A node has only slots, so the first attributes of a verdict are the connection's.
    let next = || idle.get_item(0).ok().and_then(|connection| Route::of(vars(&connection)?, connection));
    let find = || {
        let found = fast.first_fit(next, |route| route.review(fast, node))?;
        SERVED_STOCK_CLIENT.set(SERVED_STOCK_CLIENT.get() || found.is_some());
        handing_over_errors(Ok(found))
    };
    let trip = Trip::begin(fast, &callbacks, Kind { is_async: true, ..Kind::default() })?;
    if trip.tasks_wait && way == (Way::Split { has_yielded: false }) {
        return Ok(find()?.is_none().then_some(Outcome::StepAside));
    }
    let outcome = trip.run(request, find, |route| fast.put_back(&route.link))?;
    if matches!(outcome, Outcome::Done(_)) && idle.len()? > 1 {
        idle.call_method1(intern!(py, "rotate"), (-1,))?;
    }
    Ok(Some(outcome))
}
