//! Finds the link that a pool would hand out next, takes it and puts it back.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySet};
use pyo3::{PyTraverseError, PyVisit};

use super::{Assumptions, FastPath};
use crate::python::call::NAP;
use crate::python::exclusive::FREE_THREADED;
use crate::python::interpreter::{Object, call, entry, intern, vars};
use crate::python::link::Link;
use crate::python::witness::steady_entry;

const LOCK_TRIES: usize = 10_000;

/// What the fast path knows of a link.
#[derive(Default)]
pub struct Standing {
    verdict: RefCell<Option<Verdict>>,
    is_taken: Cell<bool>,
    /// While it is taken from a pool: the pool's attributes and its connection.
    lease: RefCell<Option<(Py<PyDict>, Py<PyAny>)>>,
    /// Greater for a link that was put back later.
    pub(super) recency: Cell<u64>,
}

/// What Python made of all that lies between a client and a link.
pub struct Verdict {
    assumptions: Py<Assumptions>,
    is_intact: bool,
    terms: Terms,
    /// Called with the connection before each use, if it has health checks. False if one is due.
    is_fresh: Option<Py<PyAny>>,
}

impl Standing {
    pub fn forget_verdict(&self) {
        self.verdict.take();
    }

    pub(super) fn is_taken(&self) -> bool {
        self.is_taken.get()
    }

    pub fn traverse(&self, visit: &PyVisit) -> Result<(), PyTraverseError> {
        if let (Ok(verdict), Ok(lease)) = (self.verdict.try_borrow(), self.lease.try_borrow()) {
            visit.call(verdict.as_ref().map(|verdict| &verdict.assumptions))?;
            lease.iter().try_for_each(|(pool, connection)| visit.call(pool).and(visit.call(connection)))?;
        }
        Ok(())
    }
}

/// A link, and where it belongs. Nothing can come between finding it and using it while no Python code runs,
/// so it is taken from its pool only when it has to be. On free threads it is taken at once.
pub struct Route<'py> {
    pub link: Bound<'py, Link>,
    /// The pool's attributes and the connection; `None` while the client has no pool yet.
    pub pooled: Option<(Bound<'py, PyDict>, Object<'py>)>,
}

/// How redis-py uses a link. It fills a word, because to move a few bytes and their padding stalls the processor.
#[derive(Clone, Copy)]
pub struct Terms(usize);

impl Terms {
    fn new(decodes: bool, retries_errors: bool, awaits_before_sending: bool) -> Terms {
        Terms(
            usize::from(decodes) | usize::from(retries_errors) << 1 | usize::from(awaits_before_sending) << 2,
        )
    }

    pub fn decodes(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn retries_errors(self) -> bool {
        self.0 & 2 != 0
    }

    pub fn retrying_errors(self) -> Terms {
        Terms(self.0 | 2)
    }

    /// Whether tasks that wait would run before the command, and not only after it.
    pub fn awaits_before_sending(self) -> bool {
        self.0 & 4 != 0
    }
}

pub type Found<'py> = PyResult<Option<(Route<'py>, Terms)>>;

/// Whether a link is fit for the fast path.
pub enum Fitness {
    Fit(Terms),
    Unfit,
    /// It has no verdict that still holds.
    Unknown,
}

impl FastPath {
    fn lists_of<'py>(&self, pool: &Bound<'py, PyDict>) -> Option<(Bound<'py, PyList>, Bound<'py, PySet>)> {
        let busy = entry(pool, self.hooks.busy_connections.bind(pool.py()))?.cast_into_exact().ok()?;
        Some((self.idle_in(pool)?, busy))
    }

    #[inline]
    fn idle_in<'py>(&self, pool: &Bound<'py, PyDict>) -> Option<Bound<'py, PyList>> {
        entry(pool, self.hooks.idle_connections.bind(pool.py()))?.cast_into_exact().ok()
    }

    /// The connection that the pool would hand out next, if it has a link and is fit.
    #[inline(always)]
    pub(super) fn next_in_pool<'py>(&self, pool: &Object<'py>) -> Found<'py> {
        let next = || {
            let attributes = vars(pool)?;
            let idle = self.idle_in(&attributes)?;
            Route::of(attributes, idle.get_item(idle.len().checked_sub(1)?).ok()?)
        };
        self.first_fit(next, |route| route.review(self, pool))
    }

    /// A review runs Python code, during which another thread may take the link. So `find` is asked again.
    #[inline(always)]
    pub(super) fn first_fit<'py>(
        &self,
        find: impl Fn() -> Option<Route<'py>>,
        review: impl Fn(&Route<'py>) -> PyResult<()>,
    ) -> Found<'py> {
        for _ in 0..2 {
            let Some(route) = find() else { break };
            if let Some(terms) = route.plain_terms() {
                return Ok(Some((route, terms)));
            }
            match route.fitness(self)? {
                Fitness::Fit(terms) => return Ok(Some((route, terms))),
                Fitness::Unfit => break,
                Fitness::Unknown => review(&route)?,
            }
        }
        Ok(None)
    }

    /// Adds a connection to a pool that has just been made, as idle or busy as its link is.
    pub(super) fn add_to_pool(&self, route: &Route) -> PyResult<()> {
        let Some((pool, connection)) = &route.pooled else { return Ok(()) };
        let Some((idle, busy)) = self.lists_of(pool) else { return Ok(()) };
        route.standing().forget_verdict();
        if route.standing().is_taken.get() {
            route.keep();
            return busy.add(connection);
        }
        idle.append(connection)
    }

    /// Keeps others from being given this link. Runs no Python code.
    #[inline]
    pub(super) fn take(&self, route: &Route) {
        if !route.standing().is_taken.get() {
            route.keep();
            route.pooled.iter().for_each(|(pool, connection)| _ = self.make_busy(pool, connection));
        }
    }

    /// The same, unless another thread has taken it since it was found.
    pub(super) fn take_if_idle(&self, route: &Route) -> bool {
        let is_idle = match &route.pooled {
            Some((pool, connection)) => self.with_lock_of(pool, || self.make_busy(pool, connection)),
            None => !route.standing().is_taken.get(),
        };
        if is_idle {
            route.keep();
        }
        is_idle
    }

    /// Returns whether it was idle.
    fn make_busy(&self, pool: &Bound<PyDict>, connection: &Object) -> bool {
        let Some((idle, busy)) = self.lists_of(pool) else { return false };
        let place = idle.iter().rposition(|idle| idle.is(connection));
        place.is_some_and(|place| busy.add(connection).and_then(|()| idle.del_item(place)).is_ok())
    }

    /// Another thread may be going through the pool's connections, as `disconnect` does.
    fn with_lock_of<T>(&self, pool: &Bound<PyDict>, work: impl FnOnce() -> T) -> T {
        let (py, hooks) = (pool.py(), &self.hooks);
        let lock = (FREE_THREADED || hooks.host.get().thread_count(py) > 1)
            .then(|| entry(pool, hooks.pool_lock.bind(py)))
            .flatten()
            .filter(|lock| hooks.thread_locks.iter().any(|class| lock.get_type().is(class)));
        let Some(lock) = lock else { return work() };
        let try_once = || lock.call_method1(intern!(py, "acquire"), (false,))?.is_truthy();
        // In a finalizer, this very thread may have it.
        let is_held = (0..LOCK_TRIES).any(|tries| {
            if tries > 0 {
                py.detach(|| std::thread::sleep(NAP));
            }
            try_once().unwrap_or(false)
        });
        let result = work();
        if is_held {
            drop(lock.call_method0(intern!(py, "release")));
        }
        result
    }

    /// Undoes `take`, if that was done. A pool that has been reset meanwhile does not want the connection.
    #[inline]
    pub(super) fn put_back(&self, link: &Bound<Link>) {
        if link.get().standing.get(link.py()).is_taken.get() {
            self.put_back_taken(link);
        }
    }

    fn put_back_taken(&self, link: &Bound<Link>) {
        static PUT_BACK: AtomicU64 = AtomicU64::new(0);
        let standing = link.get().standing.get(link.py());
        PUT_BACK.store(PUT_BACK.load(Relaxed) + 1, Relaxed);
        standing.recency.set(PUT_BACK.load(Relaxed));
        let Some((pool, connection)) = claim(link) else { return };
        self.with_lock_of(&pool, || {
            if let Some((idle, busy)) = self.lists_of(&pool)
                && busy.discard(&connection).unwrap_or(false)
            {
                drop(idle.append(connection));
            }
        });
    }
}

/// The pool and connection of a link that has been taken. From now on, the caller must release it.
#[inline]
pub fn claim<'py>(link: &Bound<'py, Link>) -> Option<(Bound<'py, PyDict>, Object<'py>)> {
    let (py, standing) = (link.py(), link.get().standing.get(link.py()));
    standing.is_taken.set(false);
    standing.lease.take().map(|(pool, connection)| (pool.into_bound(py), connection.into_bound(py)))
}

impl<'py> Route<'py> {
    #[inline]
    pub fn of(pool: Bound<'py, PyDict>, connection: Object<'py>) -> Option<Route<'py>> {
        let link =
            steady_entry!(&vars(&connection)?, intern!(pool.py(), "_redlet_link"))?.cast_into_exact().ok()?;
        Some(Route { link, pooled: Some((pool, connection)) })
    }

    /// The route of a link that has been taken.
    #[inline]
    pub fn of_taken(link: Bound<'py, Link>) -> Route<'py> {
        let (py, lease) = (link.py(), link.get().standing.get(link.py()).lease.borrow());
        let pooled =
            lease.as_ref().map(|(pool, connection)| (pool.bind(py).clone(), connection.bind(py).clone()));
        drop(lease);
        Route { link, pooled }
    }

    #[inline]
    fn standing(&self) -> &Standing {
        self.link.get().standing.get(self.link.py())
    }

    /// Notes that the connection is out of its pool.
    #[inline]
    pub fn keep(&self) {
        self.standing().is_taken.set(true);
        if let Some((pool, connection)) = self.pooled.clone() {
            self.standing().lease.replace(Some((pool.unbind(), connection.unbind())));
        }
    }

    /// The terms, if the link is fit and Python need not be asked.
    #[inline(always)]
    pub fn plain_terms(&self) -> Option<Terms> {
        self.verdict(|verdict| (verdict.is_intact && verdict.is_fresh.is_none()).then_some(verdict.terms))
    }

    /// What `read` takes from the link's verdict, if it has one that still holds.
    #[inline(always)]
    fn verdict<T>(&self, read: impl FnOnce(&Verdict) -> Option<T>) -> Option<T> {
        let (py, kept) = (self.link.py(), self.standing().verdict.borrow());
        let (facts, assumptions) = (read(kept.as_ref()?)?, kept.as_ref()?.assumptions.bind(py).clone());
        drop(kept);
        assumptions.get().hold(py, self.pooled.as_ref().map(|(pool, _)| pool)).then_some(facts)
    }

    #[cold]
    fn fitness(&self, fast: &FastPath) -> PyResult<Fitness> {
        let py = self.link.py();
        let read = |verdict: &Verdict| {
            Some((verdict.is_intact, verdict.terms, verdict.is_fresh.as_ref().map(|it| it.bind(py).clone())))
        };
        let Some((is_intact, terms, is_fresh)) = self.verdict(read) else {
            return Ok(if self.link.get().is_closed(py) { Fitness::Unfit } else { Fitness::Unknown });
        };
        let fit = Fitness::Fit(terms);
        match (is_intact, is_fresh, &self.pooled) {
            (false, ..) => Ok(Fitness::Unfit),
            (true, Some(is_fresh), Some((_, connection))) => {
                let was_taken = self.standing().is_taken.get();
                if !was_taken && !fast.take_if_idle(self) {
                    return Ok(Fitness::Unfit);
                }
                let is_fresh = call(&is_fresh, [connection]).and_then(|answer| answer.is_truthy());
                if !was_taken {
                    fast.put_back(&self.link);
                }
                Ok(if is_fresh? { fit } else { Fitness::Unfit })
            }
            _ => Ok(fit),
        }
    }

    #[cold]
    pub fn review(&self, fast: &FastPath, pool: &Object) -> PyResult<()> {
        let Some((_, connection)) = &self.pooled else { return Ok(()) };
        self.accept(&call(fast.hooks.review_connection.bind(pool.py()), [pool, connection])?)
    }

    pub fn accept(&self, verdict: &Object) -> PyResult<()> {
        let (assumptions, is_intact, decodes, retries_errors, awaits_before_sending, is_fresh) =
            verdict.extract()?;
        let terms = Terms::new(decodes, retries_errors, awaits_before_sending);
        self.standing().verdict.replace(Some(Verdict { assumptions, is_intact, terms, is_fresh }));
        Ok(())
    }
}
