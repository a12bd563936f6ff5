//! One round trip on the fast path, for a command or for a pipeline's queue.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use pyo3::prelude::*;
use smallvec::SmallVec;

use super::arguments::Buffer;
use super::pool::{Found, Route, Terms};
use super::queue::Queue;
use super::replies::Reader;
use super::request::{Callbacks, Plan, Request};
use super::{FastPath, Kind, tasks};
use crate::dispatch::table::{self, flags::category};
use crate::dispatch::{self, EXEC, MULTI};
use crate::engine::Context;
use crate::protocol::{Argv, Error, Protocol, Reply};
use crate::python::interpreter::{CollectorPause, Object, call};
use crate::python::link::Link;
use crate::python::threads;

/// Commands are timed by a clock that is too rough for a shorter timeout.
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(20);

pub enum Outcome<'py> {
    /// Nothing has run.
    StepAside,
    Done(Object<'py>),
    /// It has run, and its link has been taken.
    Detour(Bound<'py, Detour>),
}

/// What Python is left to do. With no link, all of it, on the wire. With a link alone, redis-py must send the
/// same again on it and read the reply.
#[pyclass(frozen, get_all, module = "redlet._native")]
#[derive(Default)]
pub struct Detour {
    link: Option<Py<Link>>,
    /// Whether the command has its result, or its error, and only the event loop has yet to run.
    pub lingers: bool,
    was_slow: bool,
    pub result: Option<Py<PyAny>>,
    error: Option<Py<PyAny>>,
}

impl<'py> Outcome<'py> {
    #[inline]
    pub fn into_object(self, py: Python<'py>) -> PyResult<Object<'py>> {
        match self {
            Outcome::Done(result) => Ok(result),
            Outcome::StepAside => Ok(Bound::new(py, Detour::default())?.into_any()),
            Outcome::Detour(detour) => Ok(detour.into_any()),
        }
    }

    /// The result, even if the event loop has yet to run.
    pub fn result(&self) -> Option<&Object<'py>> {
        match self {
            Outcome::Done(result) => Some(result),
            Outcome::StepAside => None,
            Outcome::Detour(detour) => detour.get().result.as_ref().map(|result| result.bind(detour.py())),
        }
    }
}

/// What holds for one round trip, all found before its link, since finding it may run Python code.
pub struct Trip<'a, 'py> {
    fast: &'a FastPath,
    callbacks: &'a Callbacks<'py>,
    is_async: bool,
    pub tasks_wait: bool,
    pretended: Option<i64>,
}

/// What the engine did with some commands.
#[derive(Default)]
struct Ran {
    /// How many it ran; none if it could not be called.
    count: usize,
    protocol: Protocol,
    /// In microseconds, to within a few thousand.
    longest: i64,
    was_stopped: bool,
}

impl Ran {
    fn longest(&self) -> Duration {
        Duration::from_micros(self.longest.max(0) as u64)
    }
}

impl<'a, 'py> Trip<'a, 'py> {
    #[inline(always)]
    pub fn begin(fast: &'a FastPath, callbacks: &'a Callbacks<'py>, kind: Kind) -> PyResult<Self> {
        let (py, is_async) = (callbacks.table.py(), kind.is_async);
        let pretended = fast.hooks.host.get().pretended_time(py)?;
        Ok(Trip { fast, callbacks, is_async, tasks_wait: is_async && fast.tasks_wait(py)?, pretended })
    }

    /// Runs one command on the link that `find` gives. Unless there is a detour, `then` is given that link.
    #[inline(always)]
    pub fn run(
        &self,
        request: Request<'_, 'py>,
        find: impl FnOnce() -> Found<'py>,
        then: impl FnOnce(&Route<'py>),
    ) -> PyResult<Outcome<'py>> {
        let mut buffer = Buffer::new();
        let mut arguments = buffer.for_arguments(1 + request.args.len());
        arguments.argv.reserve(1 + request.args.len());
        let mut plan = Plan::default();
        if !request.prepare(self.fast, self.callbacks, &mut arguments, &mut plan)? {
            return Ok(Outcome::StepAside);
        }
        let found = find();
        let &Ok(Some((ref route, terms))) = &found else { return found.map(|_| Outcome::StepAside) };
        // These are filled in where they are, because passing them back through each layer would copy them.
        let (command, argv, mut reply, mut ran) = (plan.command, &arguments.argv[..], None, Ran::default());
        let called = if route.link.get().has_gate(route.link.py()) {
            self.call_through_gate(route, terms, &[argv], &mut ran).map(|mut replies| reply = replies.pop())
        } else {
            self.call(
                route,
                terms,
                argv,
                &mut ran,
                #[inline(always)]
                |cx, ran, _| {
                    let started = cx.wall_time;
                    reply = dispatch::execute_found(cx, command, argv);
                    (ran.count, ran.longest) = (1, cx.wall_time - started);
                },
            )
        };
        let reader = self.reader(&ran, terms.decodes() && !plan.never_decode);
        let mut result = None;
        if let Some(reply) = reply.as_ref().filter(|_| called.is_ok() && self.is_in_time(route, &ran)) {
            // The link has not been taken, so no other code may run.
            let _pause = plan.may_make_container(reply).then(|| CollectorPause::begin(reader.py));
            result = request.at_once(&plan, reader, reply);
        }
        let outcome = match result {
            Some(result) if self.let_others_run(route, &ran) => {
                then(route);
                reply.into_iter().for_each(Reply::discard);
                return Ok(Outcome::Done(result));
            }
            Some(result) => self.linger(route, &ran, Ok(result)),
            None if called.is_err() || ran.count == 0 => called.map(|()| Outcome::StepAside),
            None => {
                self.fast.take(route);
                let result = match reply.as_ref().filter(|_| self.is_in_time(route, &ran)) {
                    Some(Reply::Error(error)) if !terms.retries_errors() => {
                        self.exception_for(error).unwrap_or_else(Some).map(Err)
                    }
                    Some(reply) => request.by_callback(&plan, reader, reply).transpose(),
                    None => None,
                };
                self.end(route, &ran, reply.as_slice(), result)
            }
        };
        if !matches!(outcome, Ok(Outcome::Detour(_))) {
            then(route);
        }
        outcome
    }

    /// `None` for an error, such as LOADING, after which redis-py reconnects.
    fn exception_for(&self, error: &Error) -> PyResult<Option<PyErr>> {
        let py = self.callbacks.table.py();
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
        let (py, mut buffer) = (self.callbacks.table.py(), Buffer::new());
        let mut arguments = buffer.for_arguments(queue.argument_count());
        arguments.argv.reserve(queue.argument_count());
        let mut plans = SmallVec::<[Plan; 16]>::new();
        plans.resize_with(queue.len(), Plan::default);
        // Each command, and where its words end.
        let mut ends = SmallVec::<[_; 16]>::from_elem((None, 0), queue.len());
        for ((request, plan), end) in queue.requests(py).zip(&mut plans).zip(&mut ends) {
            // redis-py keeps track of watches, and so must see the commands that begin or end one.
            if !request.prepare(self.fast, self.callbacks, &mut arguments, plan)?
                || plan.never_decode
                || plan.command.is_some_and(|command| command.categories & category::TRANSACTION != 0)
            {
                return Ok(Outcome::StepAside);
            }
            *end = (plan.command, arguments.argv.len());
        }

        let Some((route, terms)) = find()? else { return Ok(Outcome::StepAside) };
        let (argv, count) = (&arguments.argv[..], queue.len() + if transaction { 2 } else { 0 });
        let mut start = 0;
        let queued =
            ends.iter().map(move |&(command, end)| (command, &argv[std::mem::replace(&mut start, end)..end]));
        let around = |words: Argv<'static>| transaction.then(|| (table::find(words[0]), words));
        let all = || around(MULTI).into_iter().chain(queued.clone()).chain(around(EXEC));
        // The replies before EXEC's are left out of `replies` if the transaction has run at once.
        let (mut ran, mut replies, mut left_out) = (Ran::default(), SmallVec::<[Reply; 16]>::new(), 0);
        if route.link.get().has_gate(py) {
            let commands = Vec::from_iter(all().map(|(_, words)| words));
            replies.extend(self.call_through_gate(&route, terms, &commands, &mut ran)?);
        } else {
            self.call(&route, terms, argv, &mut ran, |cx, ran, stopped| {
                let started = cx.wall_time;
                if transaction && let Ok(reply) = dispatch::execute_transaction(cx, queued.clone()) {
                    (ran.count, ran.longest, left_out) = (count, cx.wall_time - started, count - 1);
                    return reply.into_iter().for_each(|reply| replies.push(reply));
                }
                replies.reserve(count);
                for (command, words) in all() {
                    let started = cx.wall_time;
                    ran.count += 1;
                    let Some(reply) = dispatch::execute_found(cx, command, words) else { break };
                    replies.push(reply);
                    ran.longest = ran.longest.max(cx.wall_time - started);
                    if cx.client().has_mail() || stopped.load(Relaxed) {
                        break;
                    }
                }
            })?;
        }
        if ran.count == 0 {
            return Ok(Outcome::StepAside);
        }
        if ran.was_stopped {
            // What comes after a script that had to be ended is dropped, as on the wire.
            ran.count = count;
        }

        let is_whole = left_out + replies.len() == count && self.is_in_time(&route, &ran);
        let result = match (&replies[..], transaction) {
            _ if !is_whole => None,
            (results, false) => self.read_all(queue, &plans, self.reader(&ran, terms.decodes()), results),
            ([earlier @ .., _], true) if !earlier.iter().all(|reply| matches!(reply, Reply::Status(_))) => {
                None
            }
            ([.., Reply::Array(results)], true) if results.len() == queue.len() => {
                self.read_all(queue, &plans, self.reader(&ran, terms.decodes()), results)
            }
            ([.., Reply::NilArray], true) if !terms.retries_errors() => Some(Err(PyErr::from_type(
                self.fast.hooks.watch_error.bind(py).clone(),
                "Watched variable changed.",
            ))),
            _ => None,
        };
        if result.is_none() && left_out > 0 {
            replies.insert_many(
                0,
                std::iter::once(Reply::OK).chain(std::iter::repeat_n(Reply::QUEUED, queue.len())),
            );
        }
        let outcome = self.end(&route, &ran, &replies, result);
        while let Some(reply) = replies.pop() {
            reply.discard();
        }
        outcome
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
        terms: Terms,
        argv: Argv,
        ran: &mut Ran,
        send: impl FnOnce(&mut Context, &mut Ran, &AtomicBool) + Send,
    ) -> PyResult<()> {
        let (py, link) = (route.link.py(), route.link.get());
        if link.timeout(py) < SHORTEST_TIMEOUT || (self.tasks_wait && terms.awaits_before_sending()) {
            return Ok(());
        }
        link.call_directly(
            py,
            self.pretended,
            &|| self.fast.take(route),
            #[inline(always)]
            |cx, stopped| {
                if cx.state.request_limits(cx.client).allow(argv) {
                    send(cx, ran, stopped);
                    (ran.protocol, ran.was_stopped) = (cx.client().protocol, stopped.load(Relaxed));
                }
            },
        )
    }

    /// For the race finder, which runs the commands on the wire. With no replies, they are still there.
    #[cold]
    #[inline(never)]
    fn call_through_gate(
        &self,
        route: &Route<'py>,
        terms: Terms,
        commands: &[Argv],
        ran: &mut Ran,
    ) -> PyResult<Vec<Reply>> {
        self.call(route, terms, &commands.concat(), ran, |_, ran, _| ran.count = commands.len())?;
        if ran.count == 0 {
            return Ok(Vec::new());
        }
        self.fast.take(route);
        let (replies, protocol) =
            route.link.get().send_through_gate(route.link.py(), commands)?.unwrap_or_default();
        ran.protocol = protocol;
        Ok(replies)
    }

    #[inline(always)]
    fn is_in_time(&self, route: &Route, ran: &Ran) -> bool {
        !ran.was_stopped && (ran.longest == 0 || ran.longest() <= route.link.get().timeout(route.link.py()))
    }

    #[inline(always)]
    fn reader(&self, ran: &Ran, decodes: bool) -> Reader<'py> {
        Reader::new(self.callbacks.table.py(), ran.protocol, decodes, self.fast.hooks.parser_makes_sets)
    }

    /// Lets other threads run while the link is held, as they would while the reply came. Returns false if the
    /// event loop must run too.
    #[inline(always)]
    fn let_others_run(&self, route: &Route<'py>, ran: &Ran) -> bool {
        if threads::others_may_wait(route.link.py(), self.fast.hooks.host.get())
            && !route.link.get().has_gate(route.link.py())
        {
            self.fast.take(route);
            threads::pause(route.link.py());
        }
        !self.is_async || !(self.tasks_wait || ran.longest != 0 || tasks::has_woken_one())
    }

    /// With no result, hands over.
    fn end(
        &self,
        route: &Route<'py>,
        ran: &Ran,
        replies: &[Reply],
        result: Option<PyResult<Object<'py>>>,
    ) -> PyResult<Outcome<'py>> {
        match result {
            Some(result) if self.let_others_run(route, ran) => result.map(Outcome::Done),
            Some(result) => self.linger(route, ran, result),
            None => {
                route.link.get().hand_over(route.link.py(), ran.count, replies, ran.protocol, ran.longest());
                self.detour(route, Detour::default())
            }
        }
    }

    #[inline(never)]
    fn linger(&self, route: &Route<'py>, ran: &Ran, result: PyResult<Object<'py>>) -> PyResult<Outcome<'py>> {
        let (result, error) = match result {
            Ok(result) => (Some(result.unbind()), None),
            Err(error) => (None, Some(error.into_value(route.link.py()).into_any())),
        };
        self.detour(route, Detour { link: None, lingers: true, was_slow: ran.longest != 0, result, error })
    }

    fn detour(&self, route: &Route<'py>, detour: Detour) -> PyResult<Outcome<'py>> {
        self.fast.take(route);
        Bound::new(route.link.py(), Detour { link: Some(route.link.clone().unbind()), ..detour })
            .map(Outcome::Detour)
    }
}
