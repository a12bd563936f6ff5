//! A pipeline's queued commands, and running them in one turn.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};
use smallvec::SmallVec;

use super::interpreter::{Object, bind_all, imported};
use super::pool::{Outcome, Route};
use super::replies::Reader;
use super::request::{Plan, Request};
use super::words::Room;
use crate::dispatch;
use crate::protocol::Reply;

/// Commands after which redis-py's pipeline considers itself no longer watching.
pub const UNWATCHING: [&str; 3] = ["DISCARD", "EXEC", "UNWATCH"];

#[derive(Default)]
pub struct Queue {
    args: Vec<Py<PyAny>>,
    /// Where each command's arguments end, and its options.
    commands: Vec<(usize, Option<Py<PyDict>>)>,
}

impl Queue {
    #[inline]
    pub fn push(&mut self, request: Request) {
        if self.commands.is_empty() {
            self.args.reserve(32);
            self.commands.reserve(16);
        }
        self.args.extend(request.args.iter().map(|arg| arg.clone().unbind()));
        self.commands.push((self.args.len(), request.options.map(|options| options.clone().unbind())));
    }

    pub fn len(&self) -> usize {
        self.commands.len()
    }

    fn requests<'a, 'py: 'a>(&'a self, py: Python<'py>) -> impl ExactSizeIterator<Item = Request<'a, 'py>> {
        let mut start = 0;
        self.commands.iter().map(move |(end, options)| Request {
            args: bind_all(py, &self.args[std::mem::replace(&mut start, *end)..*end]),
            options: options.as_ref().map(|options| options.bind(py)),
        })
    }

    /// The queue as redis-py's `command_stack`.
    pub fn to_stack<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let entries = self.requests(py).map(|request| {
            let options = request.options.map_or_else(|| Ok(PyDict::new(py)), PyDictMethods::copy)?;
            Ok((PyTuple::new(py, request.args)?, options))
        });
        PyList::new(py, entries.collect::<PyResult<Vec<_>>>()?)
    }

    /// Runs the commands on a route that has been taken. Any error among the replies is handed over.
    pub fn run<'py>(&self, route: &Route<'py>, transaction: bool) -> PyResult<Outcome<'py>> {
        let (py, link) = (route.link.py(), route.link.get());
        let mut room = Room::new();
        let mut words = room.for_words(self.args.len() + 2);
        let mut ends = SmallVec::<[usize; 16]>::with_capacity(self.len() + 2);
        let mut plans = SmallVec::<[Plan; 16]>::with_capacity(self.len());
        if transaction {
            words.argv.push(b"MULTI");
            ends.push(1);
        }
        for request in self.requests(py) {
            let start = words.argv.len();
            let Some(plan) = request.prepare(&route.callbacks, &mut words) else {
                return Ok(Outcome::StepAside);
            };
            let name = words.argv[start];
            if plan.never_decode
                || name == b"WATCH"
                || UNWATCHING.iter().any(|other| name == other.as_bytes())
            {
                return Ok(Outcome::StepAside);
            }
            ends.push(words.argv.len());
            plans.push(plan);
        }
        if transaction {
            words.argv.push(b"EXEC");
            ends.push(words.argv.len());
        }

        let (argv, mut replies) = (&words.argv[..], SmallVec::<[Reply; 16]>::with_capacity(ends.len()));
        let ran = link.shortcut(py, route.pretended, &|| (), |cx, stopped| {
            cx.state.request_limits(cx.client).allow(argv).then_some(())?;
            let (mut start, mut count) = (0, 0);
            for &end in &ends {
                count += 1;
                let Some(reply) = dispatch::execute(cx, &argv[std::mem::replace(&mut start, end)..end])
                else {
                    break;
                };
                replies.push(reply);
                if cx.client().has_mail() || stopped.load(std::sync::atomic::Ordering::Relaxed) {
                    break;
                }
            }
            Some((count, cx.client().protocol))
        })?;
        let Some((count, protocol)) = ran.flatten() else { return Ok(Outcome::StepAside) };

        let results = match (&replies[..], transaction) {
            _ if replies.len() < ends.len() => None,
            (replies, false) => Some(replies),
            ([queued @ .., _], true) if !queued.iter().all(|reply| matches!(reply, Reply::Status(_))) => None,
            ([.., Reply::Array(results)], true) => {
                Some(&results[..]).filter(|results| results.len() == self.len())
            }
            ([.., Reply::NilArray], true) => {
                let error = imported!(py, "redis.exceptions", "WatchError")?.cast::<pyo3::types::PyType>()?;
                return Err(PyErr::from_type(error.clone(), "Watched variable changed."));
            }
            _ => None,
        };
        let reader = Reader::new(py, protocol, link.decode == Some(true));
        let mut failure = None;
        let read =
            |((request, plan), reply): ((Request<'_, 'py>, &Plan<'py>), &Reply)| -> Option<Object<'py>> {
                let mut by_callback =
                    || request.by_callback(plan, reader, reply).map_err(|error| failure = Some(error));
                request.at_once(plan, reader, reply).or_else(|| by_callback().ok()?)
            };
        let list =
            results.and_then(|results| reader.list(self.requests(py).zip(&plans).zip(results).map(read)));
        match (list, failure) {
            (Some(list), _) => Ok(Outcome::Done(list)),
            (None, Some(error)) => Err(error),
            (None, None) => {
                link.hand_over(py, count, &replies, protocol);
                Ok(Outcome::HandOver)
            }
        }
    }
}
