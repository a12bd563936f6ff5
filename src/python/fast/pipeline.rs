//! What a pipeline does on the fast path, and the native base of `Pipeline` and `AsyncPipeline`.
//!
//! A redlet pipeline keeps its state here until one of redis-py's attributes is used. Any other pipeline has
//! its state in those attributes, from which it is read for the length of a call.

use std::cell::{Cell, OnceCell, RefCell};
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyInt, PyList, PySet, PyString, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit};

use super::client::{self, ClientBase, Source};
use super::methods::{Answer, Call, Native};
use super::pool::{self, Found, Route};
use super::queue::Queue;
use super::request::Request;
use super::trip::{Outcome, Trip};
use super::{FastPath, Kind, arguments, shortcuts};
use crate::protocol::{Protocol, Reply};
use crate::python::exclusive::{Exclusive, Section};
use crate::python::interpreter::{Object, entry, exactly, intern, none, vars};
use crate::python::link::Link;

/// Commands after which redis-py's pipeline considers itself no longer watching.
const UNWATCHING: [&str; 3] = ["DISCARD", "EXEC", "UNWATCH"];

#[pyclass(frozen, subclass, module = "redlet._native")]
#[derive(Default)]
pub struct PipelineBase {
    client: Exclusive<OnceCell<Py<ClientBase>>>,
    is_native: Exclusive<Cell<bool>>,
    state: Exclusive<State>,
}

#[derive(Default)]
struct State {
    transaction: Cell<bool>,
    explicit_transaction: Cell<bool>,
    watching: Cell<bool>,
    queue: RefCell<Queue>,
    scripts: RefCell<Option<Py<PySet>>>,
    /// The link that it has taken.
    link: RefCell<Option<Py<Link>>>,
}

impl State {
    /// `None` for attributes that are not as redis-py leaves them, or for a connection with no link.
    fn load(attributes: &Bound<PyDict>, kind: Kind) -> Option<State> {
        let py = attributes.py();
        let flag =
            |name: &Bound<PyString>| Some(exactly::<PyBool>(&entry(attributes, name)?)?.is_true().into());
        let scripts = entry(attributes, intern!(py, "scripts"))?.cast_into_exact::<PySet>().ok()?;
        let state = State {
            transaction: flag(if kind.is_async {
                intern!(py, "is_transaction")
            } else {
                intern!(py, "transaction")
            })?,
            explicit_transaction: flag(intern!(py, "explicit_transaction"))?,
            watching: flag(intern!(py, "watching"))?,
            queue: Queue::from_stack(&entry(attributes, intern!(py, "command_stack"))?)?.into(),
            scripts: Some(scripts.unbind()).into(),
            link: None.into(),
        };
        let connection = entry(attributes, intern!(py, "connection"))?;
        if !connection.is_none() {
            let route = Route::of(vars(&entry(attributes, intern!(py, "connection_pool"))?)?, connection)?;
            route.keep();
            state.link.replace(Some(route.link.unbind()));
        }
        Some(state)
    }

    /// Puts back what `load` took, as it is now. A queue that was not run is still there.
    fn store(&self, attributes: &Bound<PyDict>) -> PyResult<()> {
        let py = attributes.py();
        let pooled = self.link.take().and_then(|link| pool::claim(link.bind(py)));
        attributes.set_item(intern!(py, "connection"), pooled.map(|(_, connection)| connection))?;
        attributes.set_item(intern!(py, "watching"), self.watching.get())?;
        attributes.set_item(intern!(py, "explicit_transaction"), self.explicit_transaction.get())?;
        if self.scripts.borrow().is_none() {
            attributes.set_item(intern!(py, "scripts"), PySet::empty(py)?)?;
        }
        if self.queue.borrow().len() == 0 {
            attributes.set_item(intern!(py, "command_stack"), PyList::empty(py))?;
        }
        Ok(())
    }

    fn scripts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PySet>> {
        let empty = PySet::empty(py)?;
        Ok(self.scripts.borrow_mut().get_or_insert_with(|| empty.unbind()).bind(py).clone())
    }

    fn is_immediate(&self, request: Request) -> bool {
        !self.explicit_transaction.get() && (self.watching.get() || request.is("WATCH"))
    }
}

#[pymethods]
impl PipelineBase {
    #[new]
    #[pyo3(signature = (*_args, **_options))]
    fn new(_args: &Bound<PyTuple>, _options: Option<&Bound<PyDict>>) -> PipelineBase {
        PipelineBase::default()
    }

    #[getter]
    fn _client(&self, py: Python) -> Option<&Py<ClientBase>> {
        let _section = Section::enter(py);
        self.client.get(py).get()
    }

    fn _belong_to(&self, py: Python, client: Py<ClientBase>) {
        let _section = Section::enter(py);
        self.client.get(py).get_or_init(|| client);
    }

    /// Whether its state is still here, and not in redis-py's attributes.
    #[getter]
    fn _is_native(&self, py: Python) -> bool {
        let _section = Section::enter(py);
        self.is_native.get(py).get()
    }

    #[getter]
    fn _transaction(&self, py: Python) -> bool {
        let _section = Section::enter(py);
        self.state.get(py).transaction.get()
    }

    #[getter]
    fn _watching(&self, py: Python) -> bool {
        let _section = Section::enter(py);
        self.state.get(py).watching.get()
    }

    #[getter]
    fn _explicit_transaction(&self, py: Python) -> bool {
        let _section = Section::enter(py);
        self.state.get(py).explicit_transaction.get()
    }

    #[getter]
    fn _scripts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PySet>> {
        let _section = Section::enter(py);
        self.state.get(py).scripts(py)
    }

    /// Moves its state into `fresh`, the attributes of a new pipeline, and takes those that it lacks.
    fn _hand_over_state(pipeline: &Bound<Self>, fresh: &Bound<PyDict>) -> PyResult<()> {
        let _section = Section::enter(pipeline.py());
        let (py, state) = (pipeline.py(), pipeline.get().state.get(pipeline.py()));
        fresh.set_item(intern!(py, "command_stack"), state.queue.borrow().to_stack(py)?)?;
        fresh.set_item(intern!(py, "scripts"), state.scripts(py)?)?;
        state.store(fresh)?;
        pipeline.get().is_native.get(py).set(false);
        drop((state.queue.take(), state.scripts.take()));
        vars(pipeline).map_or(Ok(()), |own| own.update_if_missing(fresh.as_mapping()))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(self.client.during_collection(&visit).get())
    }
}

/// A pipeline with its state here, unless a mock would miss its making.
pub fn new<'py>(client: &Bound<'py, ClientBase>, transaction: bool) -> Answer<'py> {
    let py = client.py();
    let class = client.get_type().getattr(intern!(py, "_pipeline_class"))?.cast_into::<PyType>()?;
    // SAFETY: this is `class.__new__(class)`, which gives a new reference or an exception.
    let pipeline = unsafe {
        let Some(new) = (*class.as_type_ptr()).tp_new else { return Ok(None) };
        Bound::from_owned_ptr_or_err(
            py,
            new(class.as_type_ptr(), PyTuple::empty(py).as_ptr(), std::ptr::null_mut()),
        )?
    };
    let base = pipeline.cast::<PipelineBase>()?.get();
    base.client.get(py).get_or_init(|| client.clone().unbind());
    base.state.get(py).transaction.set(transaction);
    base.is_native.get(py).set(true);
    Ok(client.get().fast.get().kind_of(&pipeline, None)?.map(|_| pipeline))
}

/// A pipeline in which nothing has been replaced.
pub struct Pipeline<'a, 'py> {
    fast: &'a FastPath,
    kind: Kind,
    state: &'a State,
    client: Option<&'a Bound<'py, ClientBase>>,
    /// What has the pool: the client, or else the pipeline itself.
    owner: &'a Object<'py>,
}

/// Does `work` with any pipeline, wherever its state is.
pub fn with<'py>(
    fast: &FastPath,
    pipeline: &Object<'py>,
    kind: Kind,
    work: impl FnOnce(&Pipeline<'_, 'py>) -> PyResult<Outcome<'py>>,
) -> PyResult<Outcome<'py>> {
    let py = pipeline.py();
    let base =
        pipeline.is_instance_of::<PipelineBase>().then(|| pipeline.cast::<PipelineBase>()).transpose()?;
    if let Some(base) = base.filter(|base| base.get().is_native.get(py).get()) {
        return Pipeline::native(base, fast, kind).map_or(Ok(Outcome::StepAside), |pipeline| work(&pipeline));
    }
    let client = base.and_then(|base| base.get().client.get(py).get()).map(|client| client.bind(py));
    let Some(attributes) = vars(pipeline) else { return Ok(Outcome::StepAside) };
    let is_mocked = fast.is_mocked(pipeline, &attributes)?;
    let Some(state) = (!is_mocked).then(|| State::load(&attributes, kind)).flatten() else {
        return Ok(Outcome::StepAside);
    };
    let outcome = work(&Pipeline { fast, kind, state: &state, client, owner: pipeline });
    state.store(&attributes)?;
    outcome
}

impl<'a, 'py> Pipeline<'a, 'py> {
    #[inline(always)]
    fn native(pipeline: &'a Bound<'py, PipelineBase>, fast: &'a FastPath, kind: Kind) -> Option<Self> {
        let (py, base) = (pipeline.py(), pipeline.get());
        let client = base.client.get(py).get()?.bind(py);
        (base.is_native.get(py).get() && vars(pipeline)?.is_empty()).then(|| Pipeline {
            fast,
            kind,
            state: base.state.get(py),
            client: Some(client),
            owner: client,
        })
    }

    #[inline(always)]
    fn source(&self) -> Option<Source<'a, 'py>> {
        Source::of(self.client, &vars(self.owner)?)
    }

    /// The pipeline's link, which it takes from the pool if it has none yet.
    #[inline(always)]
    fn route(&self, trip: &Trip, source: &Source<'_, 'py>) -> Found<'py> {
        let own = || Some(Route::of_taken(self.state.link.borrow().as_ref()?.bind(self.owner.py()).clone()));
        if self.state.link.borrow().is_some() {
            return self.fast.first_fit(own, |route| source.review(self.fast, route));
        }
        let found = source.next(self.fast, trip.tasks_wait)?;
        if let Some((route, _)) = &found {
            self.fast.take(route);
            self.state.link.replace(Some(route.link.clone().unbind()));
        }
        Ok(found)
    }

    /// Makes a trip on the pipeline's link. Since that stays with it, stepping aside is also how to hand over.
    #[inline(always)]
    fn trip(
        &self,
        make: impl FnOnce(Trip<'_, 'py>, &Source<'_, 'py>) -> PyResult<Outcome<'py>>,
    ) -> PyResult<Outcome<'py>> {
        let Some(source) = self.source() else { return Ok(Outcome::StepAside) };
        let had_link = self.state.link.borrow().is_some();
        match make(Trip::begin(self.fast, &source.callbacks, self.kind)?, &source)? {
            // A link that was just taken and is of no use may be dead, which only the pool knows how to mend.
            Outcome::StepAside if !had_link => {
                self.put_back();
                Ok(Outcome::StepAside)
            }
            Outcome::Detour(detour) if !detour.get().lingers => Ok(Outcome::StepAside),
            outcome => Ok(outcome),
        }
    }

    fn put_back(&self) {
        if let Some(link) = self.state.link.take() {
            self.fast.put_back(link.bind(self.owner.py()));
        }
    }

    /// Runs one command at once.
    pub fn run(&self, request: Request<'_, 'py>) -> PyResult<Outcome<'py>> {
        let outcome = self.trip(|trip, source| trip.run(request, || self.route(&trip, source), |_| ()))?;
        if outcome.result().is_some() {
            let ends_watch = UNWATCHING.iter().any(|name| request.is(name));
            self.state.watching.set(request.is("WATCH") || (self.state.watching.get() && !ends_watch));
        }
        Ok(outcome)
    }

    pub fn execute(&self) -> PyResult<Outcome<'py>> {
        let (py, state) = (self.owner.py(), self.state);
        let transaction = state.transaction.get() || state.explicit_transaction.get();
        if state.queue.borrow().len() == 0 && !state.watching.get() {
            return Ok(Outcome::Done(PyList::empty(py).into_any()));
        }
        // Without EXEC, a watch would have to be ended by a trip of its own.
        if (state.watching.get() && !transaction) || !self.scripts_are_loaded()? {
            return Ok(Outcome::StepAside);
        }
        let queue = state.queue.take();
        let outcome =
            self.trip(|trip, source| trip.run_queue(&queue, transaction, || self.route(&trip, source)));
        match &outcome {
            Ok(Outcome::StepAside) => {
                state.queue.replace(queue);
                return outcome;
            }
            Ok(Outcome::Detour(_)) => drop(state.link.take()),
            _ => {}
        }
        self.clear();
        queue.release(py);
        outcome
    }

    /// Asks what redis-py would ask. If a script is missing, it is handed the answer and loads it.
    fn scripts_are_loaded(&self) -> PyResult<bool> {
        let py = self.owner.py();
        let scripts = self.state.scripts.borrow().as_ref().map(|scripts| scripts.bind(py).clone());
        let Some(scripts) = scripts.filter(|scripts| !scripts.is_empty()) else { return Ok(true) };
        let args: Vec<_> =
            scripts.iter().map(|script| script.getattr(intern!(py, "sha"))).collect::<PyResult<_>>()?;
        let outcome = self.run(Request { name: intern!(py, "SCRIPT EXISTS"), args: &args, options: None })?;
        let Some(found) = outcome.result().map(PyAnyMethods::extract::<Vec<bool>>).transpose()? else {
            return Ok(false);
        };
        if !found.contains(&false) {
            self.state.scripts.take();
        } else if let Some(link) = &*self.state.link.borrow() {
            let reply = Reply::array(found.iter().map(|&is_there| Reply::Int(is_there.into())));
            link.get().hand_over(py, 1, &[reply], Protocol::Resp2, Duration::ZERO);
        }
        Ok(!found.contains(&false))
    }

    fn clear(&self) {
        self.state.watching.set(false);
        self.state.explicit_transaction.set(false);
        drop((self.state.queue.take(), self.state.scripts.take()));
        self.put_back();
    }

    fn reset(&self) -> Answer<'py> {
        let py = self.owner.py();
        let unwatch = Request { name: intern!(py, "UNWATCH"), args: &[], options: None };
        if self.state.watching.get() && matches!(self.run(unwatch)?, Outcome::StepAside) {
            return Ok(None);
        }
        self.clear();
        Ok(Some(none(py)))
    }

    /// `execute_command`
    #[inline(always)]
    pub fn submit(&self, pipeline: &Object<'py>, request: Request<'_, 'py>) -> Answer<'py> {
        if !self.state.is_immediate(request) {
            self.state.queue.borrow_mut().push(request);
            return Ok(Some(pipeline.clone()));
        }
        if self.kind.is_async {
            return client::later(self.fast, pipeline, request);
        }
        Ok(if let Outcome::Done(result) = self.run(request)? { Some(result) } else { None })
    }

    /// Queues a registered script's EVALSHA, unless it would run at once.
    pub fn queue_script(
        &self,
        pipeline: &Object<'py>,
        script: &Object<'py>,
        request: Request<'_, 'py>,
    ) -> Answer<'py> {
        if self.state.is_immediate(request) {
            return Ok(None);
        }
        self.state.scripts(script.py())?.add(script)?;
        self.submit(pipeline, request)
    }
}

/// Does `work` for a pipeline that has its state here and allows that native method; or else steps aside.
#[inline(always)]
pub fn natively<'py>(
    pipeline: &Bound<'py, PipelineBase>,
    method: usize,
    work: impl FnOnce(Pipeline<'_, 'py>) -> Answer<'py>,
) -> Answer<'py> {
    let Some(client) = pipeline.get().client.get(pipeline.py()).get() else { return Ok(None) };
    let fast = client.get().fast.get();
    let kind = fast.kind_of(pipeline, Some(method))?;
    kind.and_then(|kind| Pipeline::native(pipeline, fast, kind)).map_or(Ok(None), work)
}

#[inline(always)]
fn method<'py>(call: &Call<'_, 'py>, work: impl FnOnce(Pipeline<'_, 'py>) -> Answer<'py>) -> Answer<'py> {
    natively(call.pipeline(), call.method.number, work)
}

pub fn run_shortcut<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    method(call, |pipeline| {
        shortcuts::with_request(pipeline.fast, call, |request| pipeline.submit(call.receiver, request))
    })
}

pub const METHODS: &[(&str, Native)] = &[
    ("execute_command", execute_command),
    ("watch", watch),
    ("multi", multi),
    ("reset", |call| reset(call, 0)),
    ("_reset", |call| reset(call, 0)),
    ("__enter__", |call| method(call, |_| Ok(Some(call.receiver.clone())))),
    ("__exit__", |call| reset(call, 3)),
    ("__len__", length),
    ("__del__", finalize),
];

fn execute_command<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    let options = call.keywords()?;
    let Some(request) = Request::of(call.positional, options.as_ref()) else { return Ok(None) };
    method(call, |pipeline| pipeline.submit(call.receiver, request))
}

fn watch<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    method(call, |pipeline| {
        let is_ordinary = !call.has_keywords() && call.positional.iter().all(arguments::is_plain);
        if pipeline.state.explicit_transaction.get() || !is_ordinary {
            return Ok(None);
        }
        let name = intern!(call.py(), "WATCH");
        pipeline.submit(call.receiver, Request { name, args: call.positional, options: None })
    })
}

fn multi<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    method(call, |Pipeline { state, .. }| {
        let is_allowed =
            call.positional.is_empty() && !call.has_keywords() && state.queue.borrow().len() == 0;
        Ok((is_allowed && !state.explicit_transaction.replace(true)).then(|| none(call.py())))
    })
}

fn reset<'py>(call: &Call<'_, 'py>, argument_count: usize) -> Answer<'py> {
    let is_ordinary = call.positional.len() == argument_count && !call.has_keywords();
    method(call, |pipeline| if is_ordinary { pipeline.reset() } else { Ok(None) })
}

fn length<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    method(call, |pipeline| Ok(Some(PyInt::new(call.py(), pipeline.state.queue.borrow().len()).into_any())))
}

/// A pipeline with its state here and no link has nothing to clean up.
fn finalize<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    let (py, base) = (call.py(), call.pipeline().get());
    Ok((base.is_native.get(py).get() && base.state.get(py).link.borrow().is_none()).then(|| none(py)))
}
