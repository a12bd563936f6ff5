//! The native base of `Pipeline` and `AsyncPipeline`.
//!
//! Like a client, a pipeline starts unopened, with its state here. Stepping aside opens it for good: the
//! state moves into the attributes that redis-py keeps it in.

use std::cell::{Cell, OnceCell, RefCell};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PySet, PyTuple};
use pyo3::{PyTraverseError, PyVisit, ffi, intern};

use super::client::{self, ClientBase};
use super::interpreter::{Object, UnderGil, imported, none, vars};
use super::link::Link;
use super::methods::{Answer, Call, Native};
use super::overrides::{self, Intact};
use super::pool::{Lease, Outcome, Route};
use super::queue::{Queue, UNWATCHING};
use super::request::Request;
use super::{event_loop, host_time, shortcuts, words};

#[pyclass(frozen, subclass, module = "redlet._native")]
#[derive(Default)]
pub struct PipelineBase {
    state: UnderGil<State>,
}

#[derive(Default)]
struct State {
    client: OnceCell<Py<ClientBase>>,
    unopened: Cell<bool>,
    transaction: Cell<bool>,
    explicit_transaction: Cell<bool>,
    watching: Cell<bool>,
    queue: RefCell<Queue>,
    scripts: RefCell<Option<Py<PySet>>>,
    lease: RefCell<Option<Lease>>,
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
        self.state.get(py).client.get()
    }

    fn _belong_to(&self, py: Python, client: Py<ClientBase>) {
        self.state.get(py).client.get_or_init(|| client);
    }

    #[getter]
    fn _unopened(&self, py: Python) -> bool {
        self.state.get(py).unopened.get()
    }

    #[getter]
    fn _watching(&self, py: Python) -> bool {
        self.state.get(py).watching.get()
    }

    #[getter]
    fn _explicit_transaction(&self, py: Python) -> bool {
        self.state.get(py).explicit_transaction.get()
    }

    #[getter]
    fn _scripts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PySet>> {
        let (scripts, empty) = (&self.state.get(py).scripts, PySet::empty(py)?);
        Ok(scripts.borrow_mut().get_or_insert_with(|| empty.unbind()).bind(py).clone())
    }

    /// Marks the pipeline as opened, and gives up `transaction`, `command_stack` and its link.
    fn _surrender<'py>(&self, py: Python<'py>) -> PyResult<(bool, Bound<'py, PyList>, Option<Py<Link>>)> {
        let state = self.state.get(py);
        state.unopened.set(false);
        Ok((
            state.transaction.get(),
            state.queue.take().to_stack(py)?,
            state.lease.take().map(|lease| lease.link),
        ))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(self.state.during_collection(&visit).client.get())
    }
}

pub fn new<'py>(client: &Bound<'py, ClientBase>, transaction: bool, is_async: bool) -> PyResult<Object<'py>> {
    let py = client.py();
    let class = match is_async {
        true => imported!(py, "redlet.asyncio", "AsyncPipeline")?,
        false => imported!(py, "redlet.client", "Pipeline")?,
    };
    let class = class.cast::<pyo3::types::PyType>()?.as_type_ptr();
    // SAFETY: this is `class.__new__(class)`, which every class has; it gives a new reference or an exception.
    let pipeline = unsafe {
        let new: ffi::newfunc = std::mem::transmute(ffi::PyType_GetSlot(class, ffi::Py_tp_new));
        Bound::from_owned_ptr_or_err(py, new(class, PyTuple::empty(py).as_ptr(), std::ptr::null_mut()))?
    };
    let state = pipeline.cast::<PipelineBase>()?.get().state.get(py);
    state.client.get_or_init(|| client.clone().unbind());
    state.transaction.set(transaction);
    state.unopened.set(true);
    Ok(pipeline)
}

/// An unopened pipeline in which nothing has been replaced.
struct Unopened<'a, 'py> {
    state: &'a State,
    client: &'a Bound<'py, ClientBase>,
    is_async: bool,
}

/// Does `work` if the pipeline allows it, and otherwise steps aside.
#[inline]
fn unopened<'a, 'py>(
    call: &Call<'a, 'py>,
    needed: Intact,
    work: impl FnOnce(Unopened<'a, 'py>) -> Answer<'py>,
) -> Answer<'py> {
    let state = call.pipeline().get().state.get(call.py());
    let intact = overrides::of_class_of(call.receiver)? >= needed;
    match state.client.get() {
        Some(client)
            if intact && state.unopened.get() && vars(call.receiver).is_some_and(|vars| vars.is_empty()) =>
        {
            work(Unopened { state, client: client.bind(call.py()), is_async: call.method.is_async })
        }
        _ => Ok(None),
    }
}

impl<'py> Unopened<'_, 'py> {
    /// The pipeline's connection, which it takes from the pool if it has none yet.
    fn route(&self) -> PyResult<Option<Route<'py>>> {
        let py = self.client.py();
        if self.client.get().is_guarded(py) {
            return Ok(None);
        }
        if self.state.lease.borrow().is_some() {
            let pretended = host_time::pretended(py)?;
            return Ok(self.state.lease.borrow().as_ref().map(|lease| lease.route(py, pretended)));
        }
        let Some(attributes) = vars(self.client) else { return Ok(None) };
        let Some(route) = client::next_route(self.client, &attributes, self.is_async)? else {
            return Ok(None);
        };
        route.take();
        self.state.lease.replace(Some(route.to_lease()));
        Ok(Some(route))
    }

    /// Does `work` on the pipeline's connection.
    fn on_route(&self, work: impl FnOnce(&Route<'py>) -> Answer<'py>) -> Answer<'py> {
        let had_one = self.state.lease.borrow().is_some();
        let Some(route) = self.route()? else { return Ok(None) };
        let answer = work(&route)?;
        // A link that was just taken and is of no use may be dead, which only the pool knows how to mend.
        if answer.is_none() && !had_one && !route.link.get().awaits_resend(route.link.py()) {
            self.state.lease.take();
            client::release(self.client, &route)?;
        }
        Ok(answer)
    }

    fn is_immediate(&self, request: Request) -> bool {
        !self.state.explicit_transaction.get() && (self.state.watching.get() || request.is("WATCH"))
    }

    #[inline]
    fn submit(&self, pipeline: &Object<'py>, request: Request<'_, 'py>) -> Answer<'py> {
        if !self.is_immediate(request) {
            self.state.queue.borrow_mut().push(request);
            Ok(Some(pipeline.clone()))
        } else if self.is_async {
            client::later(pipeline, request)
        } else {
            self.run(request)
        }
    }

    /// Runs one command at once. With the link in the lease, stepping aside is also how to hand over.
    fn run(&self, request: Request<'_, 'py>) -> Answer<'py> {
        let answer = self.on_route(|route| Ok(route.run(request)?.into_result()))?;
        if answer.is_some() && request.is("WATCH") {
            self.state.watching.set(true);
        } else if answer.is_some() && UNWATCHING.iter().any(|name| request.is(name)) {
            self.state.watching.set(false);
        }
        Ok(answer)
    }

    fn execute(&self) -> Answer<'py> {
        if self.state.queue.borrow().len() == 0 && !self.state.watching.get() {
            return Ok(Some(PyList::empty(self.client.py()).into_any()));
        }
        self.on_route(|route| self.execute_on(route))
    }

    fn execute_on(&self, route: &Route<'py>) -> Answer<'py> {
        let (py, state) = (self.client.py(), self.state);
        if !self.scripts_are_loaded(route)? {
            return Ok(None);
        }
        let (queue, transaction) =
            (state.queue.take(), state.transaction.get() || state.explicit_transaction.get());
        let answer = queue.run(route, transaction).map(Outcome::into_result);
        if let Ok(None) = answer {
            state.queue.replace(queue);
            return answer;
        }
        if transaction {
            state.watching.set(false);
        }
        if self.reset()?.is_none() {
            // The commands have run, so it is too late to step aside. Closing also ends a watch.
            route.link.get().close(py);
            state.watching.set(false);
            self.reset()?;
        }
        answer
    }

    /// Asks what redis-py would ask. If a script is missing, redis-py asks again and loads it.
    fn scripts_are_loaded(&self, route: &Route<'py>) -> PyResult<bool> {
        let py = self.client.py();
        let scripts = self.state.scripts.borrow().as_ref().map(|scripts| scripts.bind(py).clone());
        let Some(scripts) = scripts.filter(|scripts| !scripts.is_empty()) else { return Ok(true) };
        let mut args = vec![intern!(py, "SCRIPT EXISTS").as_any().clone()];
        for script in &scripts {
            args.push(script.getattr(intern!(py, "sha"))?);
        }
        let Some(found) = route.run(Request { args: &args, options: None })?.into_result() else {
            return Ok(false);
        };
        let loaded = !found.contains(false)?;
        if loaded {
            self.state.scripts.take();
        }
        Ok(loaded)
    }

    fn reset(&self) -> Answer<'py> {
        let (py, state) = (self.client.py(), self.state);
        let unwatch = Request { args: std::slice::from_ref(intern!(py, "UNWATCH").as_any()), options: None };
        if state.watching.get() && self.run(unwatch)?.is_none() {
            return Ok(None);
        }
        state.explicit_transaction.set(false);
        drop((state.queue.take(), state.scripts.take()));
        if let Some(lease) = state.lease.take() {
            client::release(self.client, &lease.route(py, None))?;
        }
        Ok(Some(none(py)))
    }
}

pub fn run_shortcut<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    unopened(call, Intact::All, |pipeline| {
        shortcuts::with_request(call, |request| pipeline.submit(call.receiver, request))
    })
}

pub const METHODS: &[(&str, Native)] = &[
    ("execute_command", execute_command),
    ("_execute", execute),
    ("watch", watch),
    ("multi", multi),
    ("reset", |call| reset(call, 0)),
    ("_reset", |call| reset(call, 0)),
    ("__enter__", |call| unopened(call, Intact::Core, |_| Ok(Some(call.receiver.clone())))),
    ("__exit__", |call| reset(call, 3)),
    ("__del__", finalize),
    ("__len__", length),
    ("_run", run_packed),
    ("_run_in_turn", |call| if event_loop::others_wait(call.py())? { Ok(None) } else { run_packed(call) }),
];

fn execute_command<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    let options = call.keywords()?;
    let request = Request { args: call.positional, options: options.as_ref() };
    unopened(call, Intact::Core, |pipeline| match request.args {
        [] => Ok(None),
        _ => pipeline.submit(call.receiver, request),
    })
}

fn run_packed<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    unopened(call, Intact::Core, |pipeline| client::with_packed(call, |request| pipeline.run(request)))
}

/// `raise_on_error` matters only when there is an error, and then redis-py takes over.
fn execute<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    unopened(call, Intact::Core, |pipeline| pipeline.execute())
}

fn watch<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    unopened(call, Intact::All, |pipeline| {
        if pipeline.state.explicit_transaction.get()
            || call.has_keywords()
            || !call.positional.iter().all(words::is_plain)
        {
            return Ok(None);
        }
        let name = intern!(call.py(), "WATCH").as_any();
        let args: shortcuts::Args = [name].into_iter().chain(call.positional).cloned().collect();
        pipeline.run(Request { args: &args, options: None })
    })
}

fn multi<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    unopened(call, Intact::Core, |Unopened { state, .. }| {
        let allowed = call.bind(&[], &mut []).is_some() && state.queue.borrow().len() == 0;
        Ok((allowed && !state.explicit_transaction.replace(true)).then(|| none(call.py())))
    })
}

fn reset<'py>(call: &Call<'_, 'py>, argument_count: usize) -> Answer<'py> {
    if call.positional.len() != argument_count || call.has_keywords() {
        return Ok(None);
    }
    unopened(call, Intact::Core, |pipeline| pipeline.reset())
}

/// An unopened pipeline without a connection has nothing to clean up.
fn finalize<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    let state = call.pipeline().get().state.get(call.py());
    Ok((state.unopened.get() && state.lease.borrow().is_none()).then(|| none(call.py())))
}

fn length<'py>(call: &Call<'_, 'py>) -> Answer<'py> {
    unopened(call, Intact::Core, |pipeline| {
        Ok(Some(PyInt::new(call.py(), pipeline.state.queue.borrow().len()).into_any()))
    })
}
