//! A client's side of the fast path, and the native base of `Client` and `AsyncClient`.
//!
//! Making redis-py's pool costs as much as thousands of commands, so a redlet client with ordinary options has
//! bare links and no attributes until one is used. Then it makes its pool, and the links join it.

use std::cell::{Cell, OnceCell, RefCell};

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit};
use smallvec::SmallVec;

use super::methods::{Answer, Call, Native};
use super::pool::{Found, Route};
use super::request::{Callbacks, Request};
use super::trip::{Outcome, Trip};
use super::{FastPath, Kind, pipeline, shortcuts};
use crate::dispatch;
use crate::protocol::{OwnedArgv, Reply};
use crate::python::engine::Engine;
use crate::python::exclusive::{Exclusive, FREE_THREADED, Section};
use crate::python::interpreter::{Object, call, exactly, intern, none, vars};
use crate::python::link::Link;
use crate::python::witness::steady_entry;

/// Past this the client makes its pool, so that `max_connections` is counted.
const MAX_BARE_LINKS: usize = 8;

thread_local! {
    pub static SERVED_STOCK_CLIENT: Cell<bool> = const { Cell::new(false) };
}

/// What a set of client options comes to, worked out once by redis-py itself.
#[pyclass(frozen, subclass, module = "redlet._native")]
pub struct Profile {
    timeout: Option<f64>,
    callbacks: Py<PyDict>,
    handshake: Vec<OwnedArgv>,
    /// Gives the verdict on the classes that a connection would have.
    review: Py<PyAny>,
    /// For the race finder: called with an engine and a new link, it gives that link's gate or refuses with None.
    make_gate: Option<Py<PyAny>>,
}

#[pymethods]
impl Profile {
    #[new]
    #[pyo3(signature = (timeout, callbacks, handshake, review, make_gate = None))]
    fn new(
        timeout: Option<f64>,
        callbacks: Py<PyDict>,
        handshake: Vec<Vec<String>>,
        review: Py<PyAny>,
        make_gate: Option<Py<PyAny>>,
    ) -> Profile {
        let owned = |words: &Vec<String>| OwnedArgv::new(&Vec::from_iter(words.iter().map(String::as_bytes)));
        Profile { timeout, callbacks, handshake: handshake.iter().map(owned).collect(), review, make_gate }
    }
}

impl Profile {
    /// `None` if anything is mocked, or if the engine refuses, which redis-py is then left to report.
    fn connect<'py>(&self, engine: &Bound<'py, Engine>) -> PyResult<Option<Bound<'py, Link>>> {
        let py = engine.py();
        let verdict = call(self.review.bind(py), [])?;
        let pretended = engine.get().host.get().pretended_time(py)?;
        let is_intact = verdict.get_item(1)?.is_truthy()?;
        let Some(Ok(link)) = is_intact.then(|| Link::new(py, engine.get(), self.timeout)) else {
            return Ok(None);
        };
        let route = Route { link: Bound::new(py, link)?, pooled: None };
        route.accept(&verdict)?;
        let mut is_greeted = false;
        route.link.get().call_directly(py, pretended, &|| (), |cx, _| {
            cx.reply_is_unread = true;
            let mut replies = self.handshake.iter().map(|command| dispatch::execute(cx, &command.words()));
            is_greeted = replies.all(|reply| reply.is_some_and(|reply| !matches!(reply, Reply::Error(_))));
        })?;
        if let Some(make_gate) = self.make_gate.as_ref().filter(|_| is_greeted) {
            let gate = call(make_gate.bind(py), [engine, &route.link])?;
            is_greeted = !gate.is_none();
            route.link.get().set_gate(py, gate.unbind());
        }
        Ok(is_greeted.then_some(route.link))
    }
}

#[pyclass(frozen, subclass, module = "redlet._native")]
pub struct ClientBase {
    pub(super) fast: Py<FastPath>,
    state: Exclusive<State>,
}

#[derive(Default)]
struct State {
    engine: OnceCell<Py<Engine>>,
    profile: OnceCell<Py<Profile>>,
    has_no_pool: Cell<bool>,
    /// While it has no pool: its profile's callbacks with those of modules' clients, if it has made any.
    callbacks: RefCell<Option<Py<PyDict>>>,
    /// All its links, while it has no pool.
    links: RefCell<SmallVec<[Py<Link>; 2]>>,
    /// Whether some thread or task has called `watch` on the client itself.
    is_guarded: Cell<bool>,
}

#[pymethods]
impl ClientBase {
    #[new]
    #[classmethod]
    #[pyo3(signature = (*_args, **_options))]
    fn new(
        class: &Bound<PyType>,
        _args: &Bound<PyTuple>,
        _options: Option<&Bound<PyDict>>,
    ) -> PyResult<Self> {
        let fast = class.getattr(intern!(class.py(), "_fast_path"))?.cast_into()?.unbind();
        Ok(ClientBase { fast, state: Exclusive::default() })
    }

    /// With a profile, the client starts with no pool.
    fn _start(&self, py: Python, engine: Py<Engine>, profile: Option<Py<Profile>>) {
        let _section = Section::enter(py);
        let state = self.state.get(py);
        state.engine.get_or_init(|| engine);
        state.has_no_pool.set(profile.is_some_and(|profile| state.profile.set(profile).is_ok()));
    }

    /// The engine that this client reaches.
    #[getter]
    fn engine(&self, py: Python) -> Option<&Py<Engine>> {
        let _section = Section::enter(py);
        self.state.get(py).engine.get()
    }

    /// Its profile, while it has no pool.
    #[getter]
    fn _profile(&self, py: Python) -> Option<&Py<Profile>> {
        let _section = Section::enter(py);
        let state = self.state.get(py);
        state.profile.get().filter(|_| state.has_no_pool.get())
    }

    /// Its table of callbacks, while it has no pool. It is replaced, and never changed.
    #[getter(_callbacks)]
    fn callbacks<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyDict>> {
        let _section = Section::enter(py);
        Some(self.state.get(py).callbacks(py, self._profile(py)?.get()))
    }

    #[setter(_callbacks)]
    fn set_callbacks(&self, py: Python, table: Py<PyDict>) {
        let _section = Section::enter(py);
        self.state.get(py).callbacks.replace(Some(table));
    }

    /// Opens a link ahead of the first command, while it has no pool.
    fn _connect_now(&self, py: Python) -> PyResult<()> {
        let _section = Section::enter(py);
        let state = self.state.get(py);
        state.profile.get().map_or(Ok(()), |profile| state.add_link(py, profile.get()))
    }

    fn _set_guarded(&self, py: Python, is_guarded: bool) {
        let _section = Section::enter(py);
        self.state.get(py).is_guarded.set(is_guarded);
    }

    /// Notes that the client has a pool now, and gives up its links for that, the last used last.
    fn _hand_over_links(&self, py: Python) -> Vec<Py<Link>> {
        let _section = Section::enter(py);
        let state = self.state.get(py);
        state.has_no_pool.set(false);
        let mut links = state.links.take().into_vec();
        links.sort_by_key(|link| link.get().standing.get(py).recency.get());
        links
    }

    /// Closes a client that has no pool, unless a link is in use. Returns whether it did.
    fn _close_links(&self, py: Python) -> bool {
        let _section = Section::enter(py);
        let state = self.state.get(py);
        let is_taken = |link: &Py<Link>| link.get().standing.get(py).is_taken();
        let is_idle = state.has_no_pool.get() && !state.links.borrow().iter().any(is_taken);
        if is_idle {
            state.links.take().iter().for_each(|link| link.get().close(py));
        }
        is_idle
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(self.state.during_collection(&visit).engine.get())
    }
}

/// Where a client or pipeline gets its connections, and how it reads their replies.
pub struct Source<'a, 'py> {
    pub callbacks: Callbacks<'py>,
    pool: Pool<'a, 'py>,
    is_stock: bool,
}

enum Pool<'a, 'py> {
    NotYet(&'a State, &'a Profile),
    Made(Object<'py>),
}

impl<'a, 'py> Source<'a, 'py> {
    /// `None` while `Client.watch` is in force, or if the attributes are not what redis-py would have.
    #[inline(always)]
    pub fn of(
        client: Option<&'a Bound<'py, ClientBase>>,
        attributes: &Bound<'py, PyDict>,
    ) -> Option<Source<'a, 'py>> {
        let py = attributes.py();
        if let Some(state) = client.map(|client| client.get().state.get(py)) {
            (!state.is_guarded.get()).then_some(())?;
            if let Some(profile) = state.profile.get().map(Py::get).filter(|_| state.has_no_pool.get()) {
                let callbacks = Callbacks { table: state.callbacks(py, profile), are_fixed: true };
                return attributes.is_empty().then_some(Source {
                    callbacks,
                    pool: Pool::NotYet(state, profile),
                    is_stock: false,
                });
            }
        }
        let table = steady_entry!(attributes, intern!(py, "response_callbacks"))?.cast_into().ok()?;
        Some(Source {
            callbacks: Callbacks { table, are_fixed: false },
            pool: Pool::Made(steady_entry!(attributes, intern!(py, "connection_pool"))?),
            is_stock: client.is_none(),
        })
    }

    /// The link that the pool would hand out next. Tasks that wait would run while a new one connected.
    #[inline(always)]
    pub fn next(&self, fast: &FastPath, tasks_wait: bool) -> Found<'py> {
        let found = self.find(fast, tasks_wait)?;
        Ok(found.filter(|(route, _)| !FREE_THREADED || fast.take_if_idle(route)))
    }

    #[inline(always)]
    fn find(&self, fast: &FastPath, tasks_wait: bool) -> Found<'py> {
        let py = self.callbacks.table.py();
        let (state, profile) = match &self.pool {
            Pool::Made(pool) => {
                let found = fast.next_in_pool(pool)?;
                if found.is_some() && self.is_stock {
                    SERVED_STOCK_CLIENT.set(true);
                }
                return Ok(found);
            }
            Pool::NotYet(state, profile) => (*state, *profile),
        };
        if let Some(route) = state.free_route(py)
            && let Some(terms) = route.plain_terms()
        {
            return Ok(Some((route, terms)));
        }
        self.next_bare(fast, state, profile, tasks_wait)
    }

    #[cold]
    fn next_bare(&self, fast: &FastPath, state: &State, profile: &Profile, tasks_wait: bool) -> Found<'py> {
        let py = self.callbacks.table.py();
        if state.free_route(py).is_none() && !tasks_wait {
            state.add_link(py, profile)?;
        }
        fast.first_fit(|| state.free_route(py), |route| self.review(fast, route))
    }

    #[cold]
    pub fn review(&self, fast: &FastPath, route: &Route<'py>) -> PyResult<()> {
        match &self.pool {
            Pool::Made(pool) => route.review(fast, pool),
            Pool::NotYet(_, profile) => route.accept(&call(profile.review.bind(route.link.py()), [])?),
        }
    }
}

impl State {
    #[inline(always)]
    fn callbacks<'py>(&self, py: Python<'py>, profile: &Profile) -> Bound<'py, PyDict> {
        self.callbacks.borrow().as_ref().unwrap_or(&profile.callbacks).bind(py).clone()
    }

    #[inline(always)]
    fn free_route<'py>(&self, py: Python<'py>) -> Option<Route<'py>> {
        let is_free = |link: &&Py<Link>| !link.get().standing.get(py).is_taken() && !link.get().is_closed(py);
        let links = self.links.borrow();
        let link = match &links[..] {
            [only] => Some(only).filter(is_free),
            links => {
                links.iter().filter(is_free).max_by_key(|link| link.get().standing.get(py).recency.get())
            }
        };
        Some(Route { link: link?.bind(py).clone(), pooled: None })
    }

    fn add_link(&self, py: Python, profile: &Profile) -> PyResult<()> {
        let has_room = || self.has_no_pool.get() && self.links.borrow().len() < MAX_BARE_LINKS;
        if let Some(engine) = self.engine.get().filter(|_| has_room())
            && let Some(link) = profile.connect(engine.bind(py))?.filter(|_| has_room())
        {
            self.links.borrow_mut().push(link.unbind());
        }
        Ok(())
    }
}

/// Whether a client has one connection of its own, which it shares under locks that only redis-py takes.
fn has_single_connection(client: &Bound<PyDict>, kind: Kind) -> bool {
    let py = client.py();
    let is_set = |value: Object| !value.is_none() && !value.is(&*PyBool::new(py, false));
    steady_entry!(client, intern!(py, "connection")).is_some_and(is_set)
        || (kind.is_async
            && steady_entry!(client, intern!(py, "single_connection_client")).is_some_and(is_set))
}

/// Runs one command for a client, redlet's or a stock one.
pub fn run<'py>(
    fast: &FastPath,
    client: &Object<'py>,
    kind: Kind,
    request: Request<'_, 'py>,
) -> PyResult<Outcome<'py>> {
    run_for(fast, client, native(client), kind, request)
}

#[inline]
pub fn native<'a, 'py>(client: &'a Object<'py>) -> Option<&'a Bound<'py, ClientBase>> {
    // SAFETY: the type has just been checked.
    client.is_instance_of::<ClientBase>().then(|| unsafe { client.cast_unchecked() })
}

#[inline(never)]
fn run_for<'py>(
    fast: &FastPath,
    client: &Object<'py>,
    native: Option<&Bound<'py, ClientBase>>,
    kind: Kind,
    request: Request<'_, 'py>,
) -> PyResult<Outcome<'py>> {
    let Some(attributes) = vars(client) else { return Ok(Outcome::StepAside) };
    let Some(source) = Source::of(native, &attributes) else { return Ok(Outcome::StepAside) };
    if matches!(source.pool, Pool::Made(_))
        && (has_single_connection(&attributes, kind) || fast.is_mocked(client, &attributes)?)
    {
        return Ok(Outcome::StepAside);
    }
    let trip = Trip::begin(fast, &source.callbacks, kind)?;
    // Left to itself the compiler returns the route through memory, and the processor stalls on reading it.
    trip.run(
        request,
        #[inline(always)]
        || source.next(fast, trip.tasks_wait),
        #[inline(always)]
        |route| fast.put_back(&route.link),
    )
}

/// Runs one command for a native method of `Client`.
#[inline(always)]
pub fn send<'py>(client: &Bound<'py, ClientBase>, kind: Kind, request: Request<'_, 'py>) -> Answer<'py> {
    send_for(client.get().fast.get(), client, Some(client), kind, request)
}

/// The same for any sync client.
#[inline(always)]
pub fn send_for<'py>(
    fast: &FastPath,
    client: &Object<'py>,
    native: Option<&Bound<'py, ClientBase>>,
    kind: Kind,
    request: Request<'_, 'py>,
) -> Answer<'py> {
    match run_for(fast, client, native, kind, request)? {
        Outcome::Done(result) => Ok(Some(result)),
        Outcome::StepAside => Ok(None),
        Outcome::Detour(detour) => finish(fast, client, &detour, request).map(Some),
    }
}

#[cold]
fn finish<'py>(
    fast: &FastPath,
    client: &Object<'py>,
    detour: &Object<'py>,
    request: Request<'_, 'py>,
) -> PyResult<Object<'py>> {
    let [args, options] = request.packed(client.py())?;
    call(&fast.send_of(client)?, [client, detour, &args, &options])
}

/// The coroutine that a native method of an async client or pipeline returns.
#[inline(never)]
pub fn later<'py>(fast: &FastPath, sender: &Object<'py>, request: Request<'_, 'py>) -> Answer<'py> {
    let [args, options] = request.packed(sender.py())?;
    call(&fast.send_of(sender)?, [sender, &args, &options]).map(Some)
}

pub fn run_shortcut<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    let (client, fast) = (call.client(), call.client().get().fast.get());
    let Some(kind) = fast.kind_of(client, Some(call.method.number))? else { return Ok(None) };
    if kind.is_async && vars(client).map_or(Ok(true), |attributes| fast.is_mocked(client, &attributes))? {
        return Ok(None);
    }
    shortcuts::with_request(
        fast,
        call,
        #[inline(always)]
        |request| {
            if kind.is_async { later(fast, client, request) } else { send(client, kind, request) }
        },
    )
}

pub const METHODS: &[(&str, Native)] = &[
    ("execute_command", execute_command),
    ("pipeline", new_pipeline),
    ("__del__", |call| Ok(call.client().get()._profile(call.py()).map(|_| none(call.py())))),
];

fn execute_command<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    let Some(kind) = call.client().get().fast.get().kind_of(call.receiver, None)? else { return Ok(None) };
    let options = call.keywords()?;
    Request::of(call.positional, options.as_ref())
        .map_or(Ok(None), |request| send(call.client(), kind, request))
}

fn new_pipeline<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    let (py, mut given) = (call.py(), [None; 2]);
    let names = [intern!(py, "transaction"), intern!(py, "shard_hint")].map(Bound::as_unbound);
    let is_bound = call.bind(&names, &mut given).is_some();
    let transaction = given[0].map_or(Some(true), |flag| exactly::<PyBool>(flag).map(PyBoolMethods::is_true));
    let kind = call.client().get().fast.get().kind_of(call.receiver, Some(call.method.number))?;
    match transaction {
        Some(transaction) if kind.is_some() && is_bound && given[1].is_none_or(PyAnyMethods::is_none) => {
            pipeline::new(call.client(), transaction)
        }
        _ => Ok(None),
    }
}
