//! The native base of `Client` and `AsyncClient`.
//!
//! Making redis-py's pool costs as much as thousands of commands, so a client with ordinary options starts
//! *unopened*: it has bare links and no attributes. The first use of an attribute opens it, and the links
//! become the pool's connections.

use std::cell::{Cell, OnceCell, RefCell};

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit, intern};
use smallvec::SmallVec;

use super::interpreter::{Object, UnderGil, call, call_method, exactly, imported, none, vars};
use super::link::Link;
use super::methods::{Answer, Call, Native};
use super::overrides::{self, Intact, Unshadowed};
use super::pool::{Outcome, Route, has_single_connection};
use super::request::Request;
use super::{event_loop, host_time, pipeline, shortcuts};
use crate::dispatch;
use crate::protocol::{OwnedArgv, Reply};

/// Past this the client opens, so that `max_connections` is counted.
const MAX_BARE_LINKS: usize = 8;

/// What a set of client options comes to, worked out once by redis-py itself.
#[pyclass(frozen, subclass, module = "redlet._native")]
pub struct Profile {
    link_class: Py<PyType>,
    /// What follows the engine in making a link.
    link_args: [Py<PyAny>; 2],
    /// The pool and connection classes that would be in use.
    bypassed: [Py<PyType>; 2],
    callbacks: Py<PyDict>,
    handshake: Vec<OwnedArgv>,
}

#[pymethods]
impl Profile {
    #[new]
    fn new(
        link_class: Py<PyType>,
        link_args: [Py<PyAny>; 2],
        bypassed: [Py<PyType>; 2],
        callbacks: Py<PyDict>,
        handshake: Vec<Vec<String>>,
    ) -> Profile {
        let owned = |words: &Vec<String>| OwnedArgv::new(&Vec::from_iter(words.iter().map(String::as_bytes)));
        Profile {
            link_class,
            link_args,
            bypassed,
            callbacks,
            handshake: handshake.iter().map(owned).collect(),
        }
    }
}

impl Profile {
    /// `None` if the engine refuses the link or its handshake, which redis-py is then left to report.
    fn connect<'py>(
        &self,
        engine: &Object<'py>,
        pretended: Option<i64>,
    ) -> PyResult<Option<Bound<'py, Link>>> {
        let py = engine.py();
        let [timeout, decode] = self.link_args.each_ref().map(|arg| arg.bind(py));
        let Ok(link) = self.link_class.bind(py).call1((engine, timeout, decode)) else { return Ok(None) };
        let link = link.cast_into::<Link>()?;
        let greeted = link.get().shortcut(py, pretended, &|| (), |cx, _| {
            let mut replies = self.handshake.iter().map(|command| dispatch::execute(cx, &command.words()));
            replies.all(|reply| reply.is_some_and(|reply| !matches!(reply, Reply::Error(_))))
        })?;
        Ok((greeted == Some(true)).then_some(link))
    }
}

#[pyclass(frozen, subclass, module = "redlet._native")]
#[derive(Default)]
pub struct ClientBase {
    state: UnderGil<State>,
}

#[derive(Default)]
struct State {
    engine: OnceCell<Py<PyAny>>,
    profile: OnceCell<Py<Profile>>,
    unopened: Cell<bool>,
    /// While unopened: all its links, the most recently used last.
    links: RefCell<SmallVec<[Py<Link>; 2]>>,
    /// Whether some thread or task has called `watch` on the client itself.
    guarded: Cell<bool>,
    own_vars: Unshadowed,
    pool_vars: Unshadowed,
}

#[pymethods]
impl ClientBase {
    #[new]
    #[pyo3(signature = (*_args, **_options))]
    fn new(_args: &Bound<PyTuple>, _options: Option<&Bound<PyDict>>) -> ClientBase {
        ClientBase::default()
    }

    /// With a profile, the client starts unopened.
    fn _start(&self, py: Python, engine: Py<PyAny>, profile: Option<Py<Profile>>) {
        let state = self.state.get(py);
        state.engine.get_or_init(|| engine);
        state.unopened.set(profile.is_some_and(|profile| state.profile.set(profile).is_ok()));
    }

    /// The engine that this client reaches.
    #[getter]
    fn engine(&self, py: Python) -> Option<&Py<PyAny>> {
        self.state.get(py).engine.get()
    }

    #[getter]
    fn _profile(&self, py: Python) -> Option<&Py<Profile>> {
        self.state.get(py).profile.get()
    }

    #[getter]
    fn _unopened(&self, py: Python) -> bool {
        self.state.get(py).unopened.get()
    }

    fn _set_guarded(&self, py: Python, guarded: bool) {
        self.state.get(py).guarded.set(guarded);
    }

    /// Marks the client as opened, and gives up its links for the pool to adopt.
    fn _surrender(&self, py: Python) -> Vec<Py<Link>> {
        let state = self.state.get(py);
        state.unopened.set(false);
        state.links.take().into_vec()
    }

    /// Closes an unopened client, unless a link is in use. Returns whether it did.
    fn _close_unopened(&self, py: Python) -> bool {
        let state = self.state.get(py);
        let idle =
            state.unopened.get() && !state.links.borrow().iter().any(|link| link.get().state(py).lent.get());
        if idle {
            state.links.take().iter().for_each(|link| link.get().close(py));
        }
        idle
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(self.state.during_collection(&visit).engine.get())
    }
}

impl ClientBase {
    pub fn is_guarded(&self, py: Python) -> bool {
        self.state.get(py).guarded.get()
    }
}

/// The client's attributes, if nothing that a command would pass through has been replaced.
#[inline(always)]
fn intact_vars<'py>(client: &Bound<'py, ClientBase>, needed: Intact) -> PyResult<Option<Bound<'py, PyDict>>> {
    let intact = overrides::of_class_of(client)? >= needed;
    Ok(vars(client).filter(|vars| intact && client.get().state.get(client.py()).own_vars.holds(vars)))
}

/// The link that the client's pool would hand out next. `attributes` are the client's.
#[inline(always)]
pub fn next_route<'py>(
    client: &Bound<'py, ClientBase>,
    attributes: &Bound<'py, PyDict>,
    is_async: bool,
) -> PyResult<Option<Route<'py>>> {
    let (py, state) = (client.py(), client.get().state.get(client.py()));
    let pretended = host_time::pretended(py)?;
    if state.guarded.get() {
        return Ok(None);
    }
    let Some(profile) = state.profile.get().map(Py::get).filter(|_| state.unopened.get()) else {
        return Route::through_pool(attributes, &state.pool_vars, is_async, pretended);
    };
    for class in &profile.bypassed {
        if overrides::of_class(class.bind(py))? == Intact::Nothing {
            return Ok(None);
        }
    }
    if !attributes.is_empty() {
        return Ok(None);
    }
    let is_free = |link: &&Py<Link>| !link.get().state(py).lent.get() && !link.get().is_closed(py);
    let free = state.links.borrow().iter().rfind(is_free).map(|link| link.bind(py).clone());
    let link = if free.is_some() { free } else { add_link(py, state, profile, pretended)? };
    Ok(link.map(|link| Route {
        link,
        callbacks: profile.callbacks.bind(py).clone(),
        pooled: None,
        pretended,
    }))
}

#[cold]
fn add_link<'py>(
    py: Python<'py>,
    state: &State,
    profile: &Profile,
    pretended: Option<i64>,
) -> PyResult<Option<Bound<'py, Link>>> {
    let has_room = || state.unopened.get() && state.links.borrow().len() < MAX_BARE_LINKS;
    let Some(engine) = state.engine.get().filter(|_| has_room()) else { return Ok(None) };
    let link = profile.connect(engine.bind(py), pretended)?.filter(|_| has_room());
    state.links.borrow_mut().extend(link.clone().map(Bound::unbind));
    Ok(link)
}

/// Returns a route that may have been taken.
#[inline]
pub fn release<'py>(client: &Bound<'py, ClientBase>, route: &Route<'py>) -> PyResult<()> {
    let (py, state) = (client.py(), client.get().state.get(client.py()));
    if !route.is_taken() {
        return Ok(());
    }
    if route.pooled.is_none() {
        if !state.unopened.get() {
            return call_method(client, intern!(py, "_take_back"), &[&route.link]).map(drop);
        }
        let mut links = state.links.borrow_mut();
        if let Some(place) = links.iter().position(|link| link.is(&route.link)) {
            links[place..].rotate_left(1);
        }
    }
    route.put_back()
}

/// Runs one command. For an async client the answer may be a coroutine, which gives the result.
#[inline]
pub fn run<'py>(
    client: &Bound<'py, ClientBase>,
    request: Request<'_, 'py>,
    needed: Intact,
    is_async: bool,
) -> Answer<'py> {
    let py = client.py();
    let Some(attributes) = intact_vars(client, needed)? else { return Ok(None) };
    if !attributes.is_empty() && has_single_connection(&attributes, is_async) {
        return Ok(None);
    }
    let Some(route) = next_route(client, &attributes, is_async)? else { return Ok(None) };
    let answer = match route.run(request) {
        Ok(Outcome::Done(result)) => Ok(Some(result)),
        Ok(Outcome::StepAside) => Ok(None),
        Err(error) => Err(error),
        Ok(Outcome::HandOver) => {
            let [args, options] = request.to_python(py)?;
            return call_method(client, intern!(py, "_finish"), &[&route.link, &args, &options]).map(Some);
        }
    };
    release(client, &route)?;
    answer
}

/// The coroutine that an async client or pipeline returns for a command.
#[inline]
pub fn later<'py>(receiver: &Object<'py>, request: Request<'_, 'py>) -> Answer<'py> {
    let [args, options] = request.to_python(receiver.py())?;
    call(imported!(receiver.py(), "redlet.asyncio", "_send")?, &[receiver, &args, &options], None).map(Some)
}

/// Calls `run` with the request in the `(args, options)` of an async client's or pipeline's `_run`.
#[inline]
pub fn with_packed<'py>(
    call: &Call<'_, 'py>,
    run: impl FnOnce(Request<'_, 'py>) -> Answer<'py>,
) -> Answer<'py> {
    let [args, options] = call.positional else { return Ok(None) };
    let mut unpacked = shortcuts::Args::new();
    args.cast::<PyTuple>()?.iter().for_each(|arg| unpacked.push(arg));
    run(Request {
        args: &unpacked,
        options: exactly::<PyDict>(options).filter(|options| !options.is_empty()),
    })
}

pub fn run_shortcut<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    shortcuts::with_request(call, |request| {
        if !call.method.is_async {
            return run(call.client(), request, Intact::All, false);
        }
        intact_vars(call.client(), Intact::All)?.map_or(Ok(None), |_| later(call.receiver, request))
    })
}

pub const METHODS: &[(&str, Native)] = &[
    ("execute_command", execute_command),
    ("pipeline", new_pipeline),
    ("_run", run_packed),
    ("_run_in_turn", |call| if event_loop::others_wait(call.py())? { Ok(None) } else { run_packed(call) }),
    ("__del__", |call| Ok(call.client().get()._unopened(call.py()).then(|| none(call.py())))),
];

fn execute_command<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    let options = call.keywords()?;
    run(call.client(), Request { args: call.positional, options: options.as_ref() }, Intact::Core, false)
}

fn run_packed<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    with_packed(call, |request| run(call.client(), request, Intact::Core, true))
}

fn new_pipeline<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    let mut given = [None; 2];
    let bound = call.bind(&["transaction", "shard_hint"], &mut given);
    let transaction =
        given[0].map_or(Some(true), |flag| flag.cast::<PyBool>().ok().map(PyBoolMethods::is_true));
    let ordinary = bound.is_some() && given[1].is_none_or(PyAnyMethods::is_none);
    match transaction {
        Some(transaction) if ordinary && overrides::of_class_of(call.receiver)? == Intact::All => {
            pipeline::new(call.client(), transaction, call.method.is_async).map(Some)
        }
        _ => Ok(None),
    }
}
