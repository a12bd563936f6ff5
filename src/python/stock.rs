//! The shortcut for stock redis-py clients and pipelines whose connection `patch` has made a link.
//!
//! Each function returns the result, or `NotImplemented` to step aside, or the link to hand over. `routes`
//! is the patch in force: a connection that was last used under another must first go through Python.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use smallvec::SmallVec;

use super::host_time;
use super::interpreter::{Object, entry, vars};
use super::overrides::{self, Intact, Unshadowed};
use super::pool::{Outcome, Route, has_single_connection};
use super::queue::{Queue, UNWATCHING};
use super::request::Request;

/// A client or a pipeline in which nothing that a command passes through has been replaced.
struct Stock<'a, 'py> {
    vars: Bound<'py, PyDict>,
    routes: &'a Object<'py>,
    is_async: bool,
    pretended: Option<i64>,
}

impl<'a, 'py> Stock<'a, 'py> {
    fn of(object: &Object<'py>, routes: &'a Object<'py>, is_async: bool) -> PyResult<Option<Self>> {
        if routes.is_none() || overrides::of_class_of(object)? == Intact::Nothing {
            return Ok(None);
        }
        let pretended = host_time::pretended(object.py())?;
        let vars = vars(object).filter(|vars| Unshadowed::default().holds(vars));
        Ok(vars.map(|vars| Stock { vars, routes, is_async, pretended }))
    }

    fn has(&self, name: &Bound<'py, PyString>) -> bool {
        entry(&self.vars, name).is_some_and(|value| value.is_truthy().unwrap_or(true))
    }

    fn follows_patch(&self, connection: &Object<'py>) -> bool {
        let routes = vars(connection).and_then(|vars| entry(&vars, intern!(vars.py(), "_redlet_routes")));
        routes.is_some_and(|routes| routes.is(self.routes))
    }

    fn next_in_pool(&self) -> PyResult<Option<Route<'py>>> {
        let route = Route::through_pool(&self.vars, &Unshadowed::default(), self.is_async, self.pretended)?;
        Ok(route.filter(|route| route.pooled.as_ref().is_some_and(|(_, next)| self.follows_patch(next))))
    }

    /// The pipeline's connection, or the pool's next if it has none.
    fn own_or_next(&self) -> PyResult<Option<Route<'py>>> {
        let py = self.vars.py();
        let name = intern!(py, "connection");
        let Some(connection) = entry(&self.vars, name).filter(|connection| !connection.is_none()) else {
            return self.next_in_pool();
        };
        let intact = overrides::of_class_of(&connection)? != Intact::Nothing;
        let route = Route::on_connection(&connection, &self.vars, self.is_async, self.pretended);
        Ok(route.filter(|_| intact && self.follows_patch(&connection)))
    }

    /// Leaves the connection with the pipeline, whose `reset` returns it. This is only for a link that has
    /// run something: a dead one must stay in the pool, which would replace it.
    fn keep(&self, route: &mut Route<'py>) -> PyResult<()> {
        route.take();
        let Some((_, connection)) = route.pooled.take() else { return Ok(()) };
        self.vars.set_item(intern!(self.vars.py(), "connection"), connection)
    }

    fn set_watching(&self, watching: bool) -> PyResult<()> {
        self.vars.set_item(intern!(self.vars.py(), "watching"), watching)
    }
}

fn step_aside(py: Python) -> PyResult<Object> {
    Ok(py.NotImplemented().into_bound(py))
}

fn conclude<'py>(route: &Route<'py>, outcome: PyResult<Outcome<'py>>) -> PyResult<Object<'py>> {
    if !matches!(outcome, Ok(Outcome::HandOver)) {
        route.put_back()?;
    }
    match outcome? {
        Outcome::Done(result) => Ok(result),
        Outcome::StepAside => step_aside(route.link.py()),
        Outcome::HandOver => Ok(route.link.clone().into_any()),
    }
}

fn with_request<'py, T>(
    args: &Bound<'py, PyTuple>,
    options: &Bound<'py, PyDict>,
    work: impl FnOnce(Request<'_, 'py>) -> T,
) -> T {
    let args: SmallVec<[Object; 8]> = args.iter().collect();
    work(Request { args: &args, options: Some(options).filter(|options| !options.is_empty()) })
}

/// A client's `execute_command`.
#[pyfunction]
pub fn run_command<'py>(
    client: &Object<'py>,
    routes: &Object<'py>,
    is_async: bool,
    args: &Bound<'py, PyTuple>,
    options: &Bound<'py, PyDict>,
) -> PyResult<Object<'py>> {
    let py = client.py();
    let pooled = |client: &Stock<'_, 'py>| !has_single_connection(&client.vars, is_async);
    let Some(client) = Stock::of(client, routes, is_async)?.filter(pooled) else { return step_aside(py) };
    let Some(route) = client.next_in_pool()? else { return step_aside(py) };
    conclude(&route, with_request(args, options, |request| route.run(request)))
}

/// A pipeline's `immediate_execute_command`.
#[pyfunction]
pub fn run_immediately<'py>(
    pipeline: &Object<'py>,
    routes: &Object<'py>,
    is_async: bool,
    args: &Bound<'py, PyTuple>,
    options: &Bound<'py, PyDict>,
) -> PyResult<Object<'py>> {
    let py = pipeline.py();
    let Some(pipeline) = Stock::of(pipeline, routes, is_async)? else { return step_aside(py) };
    let Some(mut route) = pipeline.own_or_next()? else { return step_aside(py) };
    let outcome = with_request(args, options, |request| {
        let (outcome, watches) = (route.run(request)?, request.is("WATCH"));
        if matches!(outcome, Outcome::Done(_)) && (watches || UNWATCHING.iter().any(|name| request.is(name)))
        {
            pipeline.set_watching(watches)?;
        }
        Ok(outcome)
    });
    if !matches!(outcome, Ok(Outcome::StepAside)) {
        pipeline.keep(&mut route)?;
    }
    conclude(&route, outcome)
}

/// A pipeline's `execute`, but for the `reset` at its end.
#[pyfunction]
pub fn run_stack<'py>(pipeline: &Object<'py>, routes: &Object<'py>, is_async: bool) -> PyResult<Object<'py>> {
    let py = pipeline.py();
    let (stack, scripts) = (intern!(py, "command_stack"), intern!(py, "scripts"));
    let ready = |pipeline: &Stock<'_, 'py>| pipeline.has(stack) && !pipeline.has(scripts);
    let Some(pipeline) = Stock::of(pipeline, routes, is_async)?.filter(ready) else { return step_aside(py) };
    let Some(queue) = entry(&pipeline.vars, stack).and_then(|stack| to_queue(&stack)) else {
        return step_aside(py);
    };
    let Some(route) = pipeline.own_or_next()? else { return step_aside(py) };
    let asked = if is_async { intern!(py, "is_transaction") } else { intern!(py, "transaction") };
    let transaction = pipeline.has(asked) || pipeline.has(intern!(py, "explicit_transaction"));
    route.take();
    let outcome = queue.run(&route, transaction);
    if transaction && matches!(outcome, Ok(Outcome::Done(_)) | Err(_)) {
        pipeline.set_watching(false)?;
    }
    conclude(&route, outcome)
}

fn to_queue(stack: &Object) -> Option<Queue> {
    let mut queue = Queue::default();
    for command in stack.cast_exact::<PyList>().ok()? {
        let (args, options): (Bound<PyTuple>, Bound<PyDict>) = command.extract().ok()?;
        with_request(&args, &options, |request| queue.push(request));
    }
    Some(queue)
}
