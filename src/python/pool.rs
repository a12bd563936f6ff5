//! Finds the connection that a client's pool would hand out next, and runs a command on it.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyList, PySet};

use super::interpreter::{Object, entry, vars};
use super::link::Link;
use super::overrides::{self, Intact, Unshadowed};
use super::replies::Reader;
use super::request::{self, Request};
use super::words::Room;
use crate::dispatch;
use crate::protocol::Reply;

/// A link with what is needed to use it. Nothing can come between finding it and using it while no Python
/// code runs, so it leaves its pool only when it has to.
pub struct Route<'py> {
    pub link: Bound<'py, Link>,
    pub callbacks: Bound<'py, PyDict>,
    /// The pool's attributes and the connection; `None` while the client has yet to make a pool.
    pub pooled: Option<(Bound<'py, PyDict>, Object<'py>)>,
    pub pretended: Option<i64>,
}

/// A route kept between calls.
pub struct Lease {
    pub link: Py<Link>,
    callbacks: Py<PyDict>,
    pooled: Option<(Py<PyDict>, Py<PyAny>)>,
}

pub enum Outcome<'py> {
    /// Nothing has run.
    StepAside,
    Done(Object<'py>),
    /// The link is ready for redis-py to send the same again and read the reply.
    HandOver,
}

fn available<'py>(pool: &Bound<'py, PyDict>) -> Option<Bound<'py, PyList>> {
    entry(pool, intern!(pool.py(), "_available_connections"))?.cast_into_exact().ok()
}

fn in_use<'py>(pool: &Bound<'py, PyDict>) -> Option<Bound<'py, PySet>> {
    entry(pool, intern!(pool.py(), "_in_use_connections"))?.cast_into_exact().ok()
}

/// Whether a client has one connection of its own, which it shares under locks that only redis-py takes.
#[inline]
pub fn has_single_connection(client: &Bound<PyDict>, is_async: bool) -> bool {
    let py = client.py();
    let name = if is_async { intern!(py, "single_connection_client") } else { intern!(py, "connection") };
    entry(client, name).is_some_and(|single| !single.is_none() && !single.is(&*PyBool::new(py, false)))
}

impl<'py> Route<'py> {
    #[inline]
    pub fn through_pool(
        client: &Bound<'py, PyDict>,
        pool_vars: &Unshadowed,
        is_async: bool,
        pretended: Option<i64>,
    ) -> PyResult<Option<Route<'py>>> {
        let py = client.py();
        let Some(pool) = entry(client, intern!(py, "connection_pool")) else { return Ok(None) };
        if overrides::of_class_of(&pool)? == Intact::Nothing {
            return Ok(None);
        }
        let Some(pool) = vars(&pool).filter(|pool| pool_vars.holds(pool)) else { return Ok(None) };
        // Resetting an async pool gives it a weak set, which only Python code can add to.
        if is_async && in_use(&pool).is_none() {
            return Ok(None);
        }
        let next = || available(&pool).and_then(|idle| idle.get_item(idle.len().checked_sub(1)?).ok());
        let Some(connection) = next() else { return Ok(None) };
        match overrides::remembered_of(&connection) {
            Some(Intact::Nothing) => Ok(None),
            Some(_) => {
                let route = Route::on_connection(&connection, client, is_async, pretended);
                Ok(route.map(|route| Route { pooled: Some((pool, connection)), ..route }))
            }
            // Judging runs Python code, during which another thread may take the connection.
            None => overrides::of_class_of(&connection).map(|_| None),
        }
    }

    /// The route on a connection whose class is intact. `owner` is a client's or a pipeline's attributes.
    #[inline]
    pub fn on_connection(
        connection: &Object<'py>,
        owner: &Bound<'py, PyDict>,
        is_async: bool,
        pretended: Option<i64>,
    ) -> Option<Route<'py>> {
        let (py, attributes) = (connection.py(), vars(connection)?);
        let link = match is_async {
            // An async connection keeps this in a slot.
            true => connection.getattr(intern!(py, "_writer")).ok()?,
            false => entry(&attributes, intern!(py, "_sock"))?,
        };
        let link = link.cast_into::<Link>().ok()?;
        let usable = link.get().decode.is_some() && link.get().state(py).connection_vars.holds(&attributes);
        let callbacks = entry(owner, intern!(py, "response_callbacks"))?.cast_into().ok()?;
        usable.then_some(Route { link, callbacks, pooled: None, pretended })
    }

    /// Keeps others from being given this link. Runs no Python code.
    pub fn take(&self) {
        if !self.link.get().state(self.link.py()).lent.replace(true)
            && let Some((pool, connection)) = &self.pooled
        {
            in_use(pool).map(|in_use| in_use.add(connection));
            available(pool)
                .and_then(|idle| idle.del_item(idle.iter().rposition(|idle| idle.is(connection))?).ok());
        }
    }

    pub fn is_taken(&self) -> bool {
        self.link.get().state(self.link.py()).lent.get()
    }

    /// Undoes `take`. A pool that has been reset meanwhile does not want the connection back.
    pub fn put_back(&self) -> PyResult<()> {
        if self.link.get().state(self.link.py()).lent.replace(false)
            && let Some((pool, connection)) = &self.pooled
            && let (Some(in_use), Some(idle)) = (in_use(pool), available(pool))
            && in_use.discard(connection)?
        {
            idle.append(connection)?;
        }
        Ok(())
    }

    /// Runs one command. The route may be taken afterwards, and is if the outcome is `HandOver`.
    #[inline]
    pub fn run(&self, request: Request<'_, 'py>) -> PyResult<Outcome<'py>> {
        let (py, link, mut room) = (self.link.py(), self.link.get(), Room::new());
        let mut words = room.for_words(request.args.len());
        let Some(plan) = request.prepare(&self.callbacks, &mut words) else { return Ok(Outcome::StepAside) };
        // The reply is put in its place, because passing it back through each layer would copy it.
        let mut reply = None;
        let ran = link.shortcut(py, self.pretended, &|| self.take(), |cx, _| {
            cx.state.request_limits(cx.client).allow(&words.argv).then(|| {
                reply = dispatch::execute(cx, &words.argv);
                cx.client().protocol
            })
        })?;
        let Some(protocol) = ran.flatten() else { return Ok(Outcome::StepAside) };
        let reader = Reader::new(py, protocol, link.decode == Some(true) && !plan.never_decode);
        if let Some(reply) = &reply
            && let Some(result) = request.at_once(&plan, reader, reply)
        {
            return Ok(Outcome::Done(result));
        }
        // From here on Python code may run, and the reply may yet have to be read from this link.
        self.take();
        let outcome = match &reply {
            Some(Reply::Error(error)) => request::raise(py, error).map(|()| None)?,
            Some(reply) => request.by_callback(&plan, reader, reply)?.map(Outcome::Done),
            None => None,
        };
        Ok(outcome.unwrap_or_else(|| {
            link.hand_over(py, 1, reply.as_slice(), protocol);
            Outcome::HandOver
        }))
    }

    pub fn to_lease(&self) -> Lease {
        let pooled = self.pooled.clone().map(|(pool, connection)| (pool.unbind(), connection.unbind()));
        Lease { link: self.link.clone().unbind(), callbacks: self.callbacks.clone().unbind(), pooled }
    }
}

impl<'py> Outcome<'py> {
    pub fn into_result(self) -> Option<Object<'py>> {
        match self {
            Outcome::Done(result) => Some(result),
            Outcome::StepAside | Outcome::HandOver => None,
        }
    }
}

impl Lease {
    pub fn route<'py>(&self, py: Python<'py>, pretended: Option<i64>) -> Route<'py> {
        let pooled = self
            .pooled
            .as_ref()
            .map(|(pool, connection)| (pool.bind(py).clone(), connection.bind(py).clone()));
        Route {
            link: self.link.bind(py).clone(),
            callbacks: self.callbacks.bind(py).clone(),
            pooled,
            pretended,
        }
    }
}
