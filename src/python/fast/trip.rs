//! One round trip on the fast path, for a command or for a pipeline's queue.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use smallvec::SmallVec;

use super::arguments::Buffer;
use super::pool::{Route, Terms};
use super::queue::Queue;
use super::replies::Reader;
use super::request::{Plan, Request};
use super::{FastPath, Kind, tasks};
use crate::dispatch;
use crate::engine::Context;
use crate::protocol::{Argv, Error, Protocol, Reply};
use crate::python::interpreter::{Object, call};
use crate::python::link::Link;
use crate::python::threads;

/// Commands after which redis-py's pipeline considers itself no longer watching.
pub const UNWATCHING: [&str; 3] = ["DISCARD", "EXEC", "UNWATCH"];

/// Commands are timed by a clock that is too rough for a shorter timeout.
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(20);

pub enum Outcome<'py> {
    /// Nothing has run.
    StepAside,
    Done(Object<'py>),
    /// The result must wait until the event loop has run. The link stays taken meanwhile.
    Linger {
        link: Bound<'py, Link>,
        result: PyResult<Object<'py>>,
        was_slow: bool,
    },
    /// The link is taken, and ready for redis-py to send the same again and read the reply.
    HandOver(Bound<'py, Link>),
}

/// What Python is left to do. With neither a result nor a link, all of it, on the wire.
#[pyclass(frozen, get_all, module = "redlet._native")]
#[derive(Default)]
pub struct Detour {
    link: Option<Py<Link>>,
    /// Whether the command has its result, or its error, and only the event loop has yet to run.
    lingers: bool,
    was_slow: bool,
    result: Option<Py<PyAny>>,
    error: Option<Py<PyAny>>,
}

impl<'py> Outcome<'py> {
    #[inline]
    pub fn into_object(self, py: Python<'py>) -> PyResult<Object<'py>> {
        let detour = match self {
            Outcome::Done(result) => return Ok(result),
            Outcome::StepAside => Detour::default(),
            Outcome::HandOver(link) => Detour { link: Some(link.unbind()), ..Detour::default() },
            Outcome::Linger { link, result, was_slow } => {
                let (result, error) = match result {
                    Ok(result) => (Some(result.unbind()), None),
                    Err(error) => (None, Some(error.into_value(py).into_any())),
                };
                Detour { link: Some(link.unbind()), lingers: true, was_slow, result, error }
            }
        };
        Ok(Bound::new(py, detour)?.into_any())
    }
}

/// What holds for one round trip, all found before its link, since finding it may run Python code.
pub struct Trip<'a, 'py> {
    fast: &'a FastPath,
    callbacks: &'a Bound<'py, PyDict>,
    is_async: bool,
    pub tasks_wait: bool,
    pretended: Option<i64>,
}

/// What the engine did with some commands.
struct Ran {
    count: usize,
    protocol: Protocol,
    /// To within a few milliseconds.
    longest: Duration,
    was_stopped: bool,
}

type Found<'py> = PyResult<Option<(Route<'py>, Terms)>>;

impl<'a, 'py> Trip<'a, 'py> {
    #[inline(always)]
    pub fn begin(fast: &'a FastPath, callbacks: &'a Bound<'py, PyDict>, kind: Kind) -> PyResult<Self> {
        let (py, is_async) = (callbacks.py(), kind.is_async);
        let pretended = fast.hooks.host.get().pretended_time(py)?;
        Ok(Trip { fast, callbacks, is_async, tasks_wait: is_async && fast.tasks_wait(py)?, pretended })
    }

    /// Runs one command on the link that `find` gives. Whatever comes of it, that link may have been taken.
    #[inline(always)]
    pub fn run(
        &self,
        request: Request<'_, 'py>,
        find: impl FnOnce() -> Found<'py>,
        used: &mut Option<Route<'py>>,
    ) -> PyResult<Outcome<'py>> {
        let mut buffer = Buffer::new();
        let mut arguments = buffer.for_arguments(request.args.len());
        let Some(plan) = request.prepare(self.fast, self.callbacks, &mut arguments)? else {
            return Ok(Outcome::StepAside);
        };
        let Some((route, terms)) = find()? else { return Ok(Outcome::StepAside) };
        let (route, argv) = (&*used.insert(route), &arguments.argv[..]);
        // The reply is put in its place, because passing it back through each layer would copy it.
        let mut reply = None;
        let send = |cx: &mut Context, _: &dyn Fn() -> bool| {
            let started = cx.wall_time;
            reply = dispatch::execute(cx, argv);
            (1, cx.wall_time - started)
        };
        let Some(ran) = self.call(route, argv, send)? else { return Ok(Outcome::StepAside) };
        let reader = self.reader(&ran, terms.decodes && !plan.never_decode);
        let result = match reply.as_ref().filter(|_| self.is_in_time(route, &ran)) {
            Some(reply) => {
                // Making a list or a dict can start the garbage collector, which may run any code.
                if !matches!(reply, Reply::Bulk(_) | Reply::Status(_) | Reply::Int(_) | Reply::Nil) {
                    self.fast.take(route);
                }
                match request.at_once(&plan, reader, reply) {
                    Some(result) => Some(Ok(result)),
                    None => self.read_in_python(route, terms, request, &plan, reader, reply),
                }
            }
            None => None,
        };
        self.end(route, &ran, reply.as_slice(), result)
    }

    #[inline(never)]
    fn read_in_python(
        &self,
        route: &Route<'py>,
        terms: Terms,
        request: Request<'_, 'py>,
        plan: &Plan<'py>,
        reader: Reader<'py>,
        reply: &Reply,
    ) -> Option<PyResult<Object<'py>>> {
        self.fast.take(route);
        match reply {
            Reply::Error(_) if terms.retries_errors => None,
            Reply::Error(error) => self.exception_for(error).unwrap_or_else(Some).map(Err),
            reply => request.by_callback(plan, reader, reply).transpose(),
        }
    }

    /// `None` for an error, such as LOADING, after which redis-py reconnects.
    fn exception_for(&self, error: &Error) -> PyResult<Option<PyErr>> {
        let py = self.callbacks.py();
        let (text, note) = (error.to_string().into_pyobject(py)?, error.note().into_pyobject(py)?);
        let exception = call(self.fast.hooks.error_for.bind(py), [&text, &note])?;
        Ok((!exception.is_none()).then(|| PyErr::from_value(exception)))
    }

    /// Runs a queue on the link that `find` gives and takes. Any error among the replies is handed over.
    pub fn run_queue(
        &self,
        queue: &Queue,
        transaction: bool,
        find: impl FnOnce() -> Found<'py>,
    ) -> PyResult<Outcome<'py>> {
        let (py, mut buffer) = (self.callbacks.py(), Buffer::new());
        let mut arguments = buffer.for_arguments(queue.argument_count() + 2);
        let mut ends = SmallVec::<[usize; 16]>::with_capacity(queue.len() + 2);
        let mut plans = SmallVec::<[Plan; 16]>::with_capacity(queue.len());
        if transaction {
            arguments.argv.push(b"MULTI");
            ends.push(1);
        }
        for request in queue.requests(py) {
            let start = arguments.argv.len();
            let Some(plan) = request.prepare(self.fast, self.callbacks, &mut arguments)? else {
                return Ok(Outcome::StepAside);
            };
            let name = arguments.argv[start];
            if plan.never_decode
                || name == b"WATCH"
                || UNWATCHING.iter().any(|other| name == other.as_bytes())
            {
                return Ok(Outcome::StepAside);
            }
            ends.push(arguments.argv.len());
            plans.push(plan);
        }
        if transaction {
            arguments.argv.push(b"EXEC");
            ends.push(arguments.argv.len());
        }

        let Some((route, terms)) = find()? else { return Ok(Outcome::StepAside) };
        let (argv, mut replies) = (&arguments.argv[..], SmallVec::<[Reply; 16]>::with_capacity(ends.len()));
        let send = |cx: &mut Context, is_stopped: &dyn Fn() -> bool| {
            let (mut start, mut count, mut longest) = (0, 0, 0);
            for &end in &ends {
                let (started, command) = (cx.wall_time, &argv[std::mem::replace(&mut start, end)..end]);
                count += 1;
                let Some(reply) = dispatch::execute(cx, command) else { break };
                replies.push(reply);
                longest = longest.max(cx.wall_time - started);
                if cx.client().has_mail() || is_stopped() {
                    break;
                }
            }
            (count, longest)
        };
        let Some(mut ran) = self.call(&route, argv, send)? else { return Ok(Outcome::StepAside) };
        if ran.was_stopped {
            // What comes after a script that had to be ended is dropped, as on the wire.
            ran.count = ends.len();
        }

        let is_whole = replies.len() == ends.len() && self.is_in_time(&route, &ran);
        let result = match (&replies[..], transaction) {
            _ if !is_whole => None,
            (results, false) => self.read_all(queue, &plans, self.reader(&ran, terms.decodes), results),
            ([queued @ .., _], true) if !queued.iter().all(|reply| matches!(reply, Reply::Status(_))) => None,
            ([.., Reply::Array(results)], true) if results.len() == queue.len() => {
                self.read_all(queue, &plans, self.reader(&ran, terms.decodes), results)
            }
            ([.., Reply::NilArray], true) if !terms.retries_errors => Some(Err(PyErr::from_type(
                self.fast.hooks.watch_error.bind(py).clone(),
                "Watched variable changed.",
            ))),
            _ => None,
        };
        self.end(&route, &ran, &replies, result)
    }

    fn read_all(
        &self,
        queue: &Queue,
        plans: &[Plan<'py>],
        reader: Reader<'py>,
        replies: &[Reply],
    ) -> Option<PyResult<Object<'py>>> {
        let mut failure = None;
        let read = |((request, plan), reply): ((Request<'_, 'py>, &Plan<'py>), &Reply)| {
            let mut by_callback =
                || request.by_callback(plan, reader, reply).map_err(|error| failure = Some(error));
            request.at_once(plan, reader, reply).or_else(|| by_callback().ok()?)
        };
        let list = reader.list(queue.requests(reader.py).zip(plans).zip(replies).map(read));
        list.map(Ok).or(failure.map(Err))
    }

    /// The rest of the predicate, which only the link and the engine can answer; and then the call.
    #[inline(always)]
    fn call(
        &self,
        route: &Route<'py>,
        argv: Argv,
        send: impl FnOnce(&mut Context, &dyn Fn() -> bool) -> (usize, i64) + Send,
    ) -> PyResult<Option<Ran>> {
        let (py, link) = (route.link.py(), route.link.get());
        if link.timeout(py) < SHORTEST_TIMEOUT {
            return Ok(None);
        }
        link.call_directly(py, self.pretended, &|| self.fast.take(route), |cx, stopped| {
            cx.state.request_limits(cx.client).allow(argv).then_some(())?;
            let (count, microseconds) = send(cx, &|| stopped.load(Relaxed));
            let longest = Duration::from_micros(microseconds.max(0) as u64);
            Some(Ran { count, protocol: cx.client().protocol, longest, was_stopped: stopped.load(Relaxed) })
        })
    }

    #[inline(always)]
    fn is_in_time(&self, route: &Route, ran: &Ran) -> bool {
        !ran.was_stopped
            && (ran.longest.is_zero() || ran.longest <= route.link.get().timeout(route.link.py()))
    }

    #[inline(always)]
    fn reader(&self, ran: &Ran, decodes: bool) -> Reader<'py> {
        Reader::new(self.callbacks.py(), ran.protocol, decodes, self.fast.hooks.parser_makes_sets)
    }

    /// Lets others run while the link is held, as they would while the reply came; or hands over.
    #[inline(always)]
    fn end(
        &self,
        route: &Route<'py>,
        ran: &Ran,
        replies: &[Reply],
        result: Option<PyResult<Object<'py>>>,
    ) -> PyResult<Outcome<'py>> {
        let py = route.link.py();
        let Some(result) = result else {
            self.fast.take(route);
            route.link.get().hand_over(py, ran.count, replies, ran.protocol, ran.longest);
            return Ok(Outcome::HandOver(route.link.clone()));
        };
        if threads::others_may_wait(py, self.fast.hooks.host.get()) {
            self.fast.take(route);
            threads::pause(py);
        }
        if self.is_async && (self.tasks_wait || !ran.longest.is_zero() || tasks::has_woken_one()) {
            self.fast.take(route);
            return Ok(Outcome::Linger {
                link: route.link.clone(),
                result,
                was_slow: !ran.longest.is_zero(),
            });
        }
        result.map(Outcome::Done)
    }
}
