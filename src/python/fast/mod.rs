//! The fast path: a command goes straight to the dispatcher while nothing could tell that from the wire.
//!
//! `trip` holds the one predicate. Before a command runs, the fast path may *step aside* for redis-py. After it
//! has run, it may *hand over*: redis-py sends the command to a link that knows not to run it twice, and deals
//! with the reply as it always does.

mod arguments;
mod assumptions;
mod client;
mod cluster;
mod json;
mod methods;
mod names;
mod pipeline;
mod pool;
mod queue;
mod replies;
mod request;
mod samples;
mod script;
mod shapes;
mod shortcuts;
mod stock;
mod tasks;
mod trip;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

pub use assumptions::Assumptions;
pub use client::{ClientBase, Profile};
pub use cluster::{ClusterDetour, ClusterPath, Router};
pub use json::JsonEncoder;
pub use methods::{install, native_methods};
pub use pipeline::PipelineBase;
pub use pool::Standing;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyString, PyTuple, PyType};
pub use script::ScriptBase;
pub use shortcuts::signatures;
pub use stock::StockMethod;
pub use trip::Detour;

use self::pool::Route;
use self::request::Request;
use self::shapes::Shape;
use super::call::catching;
use super::exclusive::{Exclusive, Section};
use super::first_use::from_attributes;
use super::host::Host;
use super::interpreter::{Object, call, next_item};
use super::link::Link;
use super::witness::Witness;

type ByAddress<T> = Exclusive<RefCell<HashMap<usize, T, foldhash::fast::FixedState>>>;

/// Tests make classes and callbacks without end, so a table of them is emptied when it is this full.
const MAX_REMEMBERED: usize = 1024;
const RECENT_CLASSES: usize = 1024;

/// One for each import of redlet, since each may have its own redis-py.
#[pyclass(frozen, module = "redlet._native")]
pub struct FastPath {
    hooks: Hooks,
    classes: ByAddress<ClassVerdict>,
    /// By their version tags, which takes a fraction of the time.
    recent_classes: Exclusive<Box<[Cell<Class>; RECENT_CLASSES]>>,
    /// The callback is held, so that no other object can come to have its address.
    shapes: ByAddress<(Py<PyAny>, Shape)>,
    names: Exclusive<names::Names>,
    event_loop: Exclusive<tasks::LastLoop>,
    is_closed: Exclusive<Cell<bool>>,
    has_no_callable: Witness,
}

from_attributes! {
    /// What the fast path needs of Python. python/redlet/client/fast_path.py says what each is.
    struct Hooks {
        host: Py<Host>,
        review_class: Py<PyAny>,
        review_connection: Py<PyAny>,
        hides_a_method: Py<PyAny>,
        shape_of: Py<PyAny>,
        error_for: Py<PyAny>,
        watch_error: Py<PyType>,
        no_script_error: Py<PyType>,
        score_options: [Py<PyDict>; 2],
        dump_options: Py<PyDict>,
        sort_options: Py<PyDict>,
        set_puts_condition_first: bool,
        parser_makes_sets: bool,
        idle_connections: Py<PyString>,
        busy_connections: Py<PyString>,
        pool_lock: Py<PyString>,
        thread_locks: [Py<PyType>; 2],
        asyncio: tasks::Hooks,
    }
}

from_attributes! {
    /// What Python made of the class of a client, pipeline or script.
    struct ClassVerdict {
        assumptions: Py<Assumptions>,
        is_intact: bool,
        is_async: bool,
        is_pipeline: bool,
        is_stock: bool,
        /// For each native method, whether redis-py's is one that it has been compared with.
        methods: Vec<bool>,
        /// What its shortcuts go on with: if it is async, the coroutine function; if not, what ends a detour.
        send: Py<PyAny>,
    }
}

/// A class in which nothing that a command passes through has been replaced.
#[derive(Clone, Copy, Default)]
struct Kind {
    is_async: bool,
    is_pipeline: bool,
    /// Whether it is not one of redlet's, and a `StockMethod` would hide nothing of it.
    is_stock: bool,
}

/// What each call needs of a verdict.
#[derive(Clone, Copy, Default)]
struct Class {
    tag: u32,
    is_intact: bool,
    kind: Kind,
    /// A bit for each native method.
    methods: u128,
}

impl Class {
    fn of(verdict: &ClassVerdict) -> Class {
        let &ClassVerdict { is_intact, is_async, is_pipeline, is_stock, .. } = verdict;
        let methods =
            verdict.methods.iter().rfold(0, |bits, &is_compared| bits << 1 | u128::from(is_compared));
        Class { tag: 0, is_intact, kind: Kind { is_async, is_pipeline, is_stock }, methods }
    }
}

impl FastPath {
    /// `None` if the fast path, or the native method of that number, would hide something of this class.
    #[inline(always)]
    fn kind_of(&self, object: &Object, method: Option<usize>) -> PyResult<Option<Kind>> {
        let (py, tag) = (object.py(), assumptions::tag_of_class(object));
        let recent = &self.recent_classes.get(py)[tag as usize % RECENT_CLASSES];
        let class = match recent.get() {
            class if class.tag == tag && tag != 0 => class,
            _ => self.look_up_class(object, recent)?,
        };
        let is_usable = class.is_intact && method.is_none_or(|method| class.methods >> method & 1 != 0);
        Ok((is_usable && !self.is_closed.get(py).get()).then_some(class.kind))
    }

    #[inline(never)]
    fn look_up_class(&self, object: &Object, recent: &Cell<Class>) -> PyResult<Class> {
        let (py, class) = (object.py(), object.get_type());
        let recall = |verdict: &ClassVerdict| (verdict.assumptions.bind(py).clone(), Class::of(verdict));
        let known = self.classes.get(py).borrow().get(&(class.as_ptr() as usize)).map(recall);
        let (assumptions, found) = match known.filter(|(assumptions, _)| assumptions.get().hold(py, None)) {
            Some(known) => known,
            None => {
                let verdict = call(self.hooks.review_class.bind(py), [&class])?.extract()?;
                let made = recall(&verdict);
                remember(&self.classes, &class, verdict);
                made
            }
        };
        let tag = assumptions::tag_of_class(object);
        if assumptions.get().are_only(tag) {
            recent.set(Class { tag, ..found });
        }
        Ok(found)
    }

    #[inline]
    fn send_of<'py>(&self, sender: &Object<'py>) -> PyResult<Object<'py>> {
        let (py, class) = (sender.py(), sender.get_type_ptr() as usize);
        let known = self.classes.get(py).borrow().get(&class).map(|verdict| verdict.send.bind(py).clone());
        known
            .map_or_else(|| call(self.hooks.review_class.bind(py), [&sender.get_type()])?.getattr("send"), Ok)
    }

    /// Whether a mock has been set on the instance whose attributes these are.
    #[inline(always)]
    fn is_mocked(&self, object: &Object, attributes: &Bound<PyDict>) -> PyResult<bool> {
        let has_no_callable = || {
            // SAFETY: the value is alive, and asking runs no code.
            let (is_callable, mut position) =
                (|_, value| unsafe { pyo3::ffi::PyCallable_Check(value) } != 0, 0);
            (0..attributes.len()).all(|_| next_item(attributes, &mut position, is_callable) != Some(true))
        };
        if attributes.is_empty() || self.has_no_callable.holds(attributes, has_no_callable) {
            return Ok(false);
        }
        call(self.hooks.hides_a_method.bind(object.py()), [object])?.is_truthy()
    }

    /// `None` for a callback that is not redis-py's, which the fast path must not call.
    #[inline]
    fn shape_of(&self, callback: &Object) -> PyResult<Option<Shape>> {
        let known =
            self.shapes.get(callback.py()).borrow().get(&(callback.as_ptr() as usize)).map(|known| known.1);
        known.map_or_else(|| self.review_callback(callback), |shape| Ok(Some(shape)))
    }

    #[cold]
    fn review_callback(&self, callback: &Object) -> PyResult<Option<Shape>> {
        let answer = call(self.hooks.shape_of.bind(callback.py()), [callback])?;
        let Some((name, is_lasting)) = answer.extract::<Option<(String, bool)>>()? else { return Ok(None) };
        let shape = Shape::named(&name);
        if is_lasting {
            remember(&self.shapes, callback, (callback.clone().unbind(), shape));
        }
        Ok(Some(shape))
    }
}

/// What is replaced is dropped last, because that may run code that uses the table.
fn remember<T>(table: &ByAddress<T>, key: &Object, value: T) {
    let mut table = table.get(key.py()).borrow_mut();
    let emptied = (table.len() == MAX_REMEMBERED).then(|| std::mem::take(&mut *table));
    let replaced = table.insert(key.as_ptr() as usize, value);
    drop((table, emptied, replaced));
}

#[pymethods]
impl FastPath {
    #[new]
    fn new(hooks: Hooks) -> FastPath {
        // It looks up names, also in a child process that has made no engine.
        crate::catalog::commands();
        let (classes, shapes, names, event_loop, is_closed, has_no_callable) = Default::default();
        let recent_classes = Exclusive::new(Box::new(std::array::from_fn(|_| Cell::default())));
        FastPath { hooks, classes, recent_classes, shapes, names, event_loop, is_closed, has_no_callable }
    }

    /// A client's `execute_command` or a pipeline's `immediate_execute_command`: its result, or a `Detour`.
    #[pyo3(signature = (sender, args, options, /))]
    fn run<'py>(
        &self,
        sender: &Object<'py>,
        args: &Bound<'py, PyTuple>,
        options: &Object<'py>,
    ) -> PyResult<Object<'py>> {
        let _section = Section::enter(sender.py());
        let run = |request: Request<'_, 'py>| match self.kind_of(sender, None)? {
            Some(kind) if kind.is_pipeline => {
                pipeline::with(self, sender, kind, |pipeline| pipeline.run(request))
            }
            Some(kind) => client::run(self, sender, kind, request),
            None => Ok(trip::Outcome::StepAside),
        };
        catching(|| {
            Request::unpacked(args, options, run)
                .unwrap_or(Ok(trip::Outcome::StepAside))?
                .into_object(sender.py())
        })
    }

    /// A pipeline's `execute`: its result, or a `Detour`. `raise_on_error` matters only on the wire.
    #[pyo3(signature = (sender, /))]
    fn execute<'py>(&self, sender: &Object<'py>) -> PyResult<Object<'py>> {
        let _section = Section::enter(sender.py());
        let outcome = match self.kind_of(sender, None)? {
            Some(kind) => catching(|| pipeline::with(self, sender, kind, |pipeline| pipeline.execute()))?,
            None => trip::Outcome::StepAside,
        };
        outcome.into_object(sender.py())
    }

    /// Whether the object's class is still as redis-py and redlet wrote it.
    #[pyo3(signature = (object, /))]
    fn is_intact<'py>(&self, object: &Object<'py>) -> PyResult<Borrowed<'py, 'py, PyBool>> {
        let _section = Section::enter(object.py());
        Ok(PyBool::new(object.py(), self.kind_of(object, None)?.is_some()))
    }

    /// Returns a link that a `Detour` had to its pool.
    #[pyo3(name = "put_back")]
    fn put_back_link(&self, link: &Bound<Link>) {
        let _section = Section::enter(link.py());
        self.put_back(link);
    }

    /// The connection of a link that a `Detour` had, which the caller must then release; None if it has none.
    fn claim<'py>(&self, link: &Bound<'py, Link>) -> Option<Object<'py>> {
        let _section = Section::enter(link.py());
        pool::claim(link).map(|(_, connection)| connection)
    }

    /// Adds a link's new connection to a pool.
    fn adopt<'py>(
        &self,
        pool: Bound<'py, PyDict>,
        connection: Object<'py>,
        link: Bound<'py, Link>,
    ) -> PyResult<()> {
        let _section = Section::enter(link.py());
        self.add_to_pool(&Route { link, pooled: Some((pool, connection)) })
    }

    /// Whether this thread has ever sent a stock client's command by the fast path.
    fn has_served_stock_client(&self) -> bool {
        client::SERVED_STOCK_CLIENT.get()
    }

    /// From now on it always steps aside.
    fn close(&self, py: Python) {
        let _section = Section::enter(py);
        self.is_closed.get(py).set(true);
    }
}
