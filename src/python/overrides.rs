//! Notices mocks, subclasses and instrumentation, which must see every command, at almost no cost.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use foldhash::fast::FixedState;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString, PyType};
use pyo3::{ffi, intern};

use super::interpreter::{Object, UnderGil, call, entry, imported};

/// How much of a class is as redis-py and redlet wrote it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Intact {
    /// Something that every command passes through has been replaced.
    Nothing,
    /// `execute_command` may be native, but the methods above it must be redis-py's.
    Core,
    All,
}

/// By version tag. Each mock of a class leaves a stale entry, so the table is emptied when it is full.
static VERDICTS: UnderGil<RefCell<HashMap<u32, Intact, FixedState>>> =
    UnderGil::new(RefCell::new(HashMap::with_hasher(FixedState::with_seed(0))));
const MAX_VERDICTS: usize = 4096;

/// The number that CPython gives each state of a class and its bases, for its own caches; 0 for none.
///
/// The stable ABI has no way to ask, so `tags_work` checks that the field is where it has always been.
#[inline]
fn version_tag(class: *mut ffi::PyTypeObject) -> u32 {
    const WORDS_BEFORE_TAG: usize = 48;
    // SAFETY: a type object is longer than 49 words in every CPython, and any bits make a `u32`.
    unsafe { class.cast::<usize>().add(WORDS_BEFORE_TAG).cast::<u32>().read() }
}

/// A class gets its tag when something is looked up on it.
fn fresh_tag(class: &Bound<PyType>) -> u32 {
    drop(class.getattr(intern!(class.py(), "__init__")));
    version_tag(class.as_type_ptr())
}

fn tags_work(py: Python) -> PyResult<bool> {
    let class = py.get_type::<PyType>().call1(("Probe", (), PyDict::new(py)))?.cast_into::<PyType>()?;
    let before = fresh_tag(&class);
    class.setattr("changed", true)?;
    Ok(before != 0 && ![0, before].contains(&fresh_tag(&class)))
}

#[inline]
pub fn of_class(class: &Bound<PyType>) -> PyResult<Intact> {
    remembered(class.py(), class.as_type_ptr()).map_or_else(|| judge(class), Ok)
}

#[inline]
pub fn of_class_of(object: &Object) -> PyResult<Intact> {
    remembered(object.py(), object.get_type_ptr()).map_or_else(|| judge(&object.get_type()), Ok)
}

/// The verdict if it is at hand. Unlike judging, this runs no Python code.
#[inline]
pub fn remembered_of(object: &Object) -> Option<Intact> {
    remembered(object.py(), object.get_type_ptr())
}

#[inline]
fn remembered(py: Python, class: *mut ffi::PyTypeObject) -> Option<Intact> {
    VERDICTS.get(py).borrow().get(&version_tag(class)).copied()
}

#[cold]
fn judge(class: &Bound<PyType>) -> PyResult<Intact> {
    static TAGS_WORK: PyOnceLock<bool> = PyOnceLock::new();
    let py = class.py();
    let tag = fresh_tag(class);
    if tag == 0 || !*TAGS_WORK.get_or_try_init(py, || tags_work(py))? {
        return Ok(Intact::Nothing);
    }
    let verdict = match call(imported!(py, "redlet._overrides", "intact")?, &[class], None)?.extract()? {
        (true, true) => Intact::All,
        (true, false) => Intact::Core,
        (false, _) => Intact::Nothing,
    };
    let mut verdicts = VERDICTS.get(py).borrow_mut();
    if verdicts.len() == MAX_VERDICTS {
        verdicts.clear();
    }
    verdicts.insert(tag, verdict);
    Ok(verdict)
}

/// Remembers that an instance had none of the watched methods set on it, until it gains or loses a name.
#[derive(Default)]
pub struct Unshadowed(Cell<usize>);

impl Unshadowed {
    #[inline]
    pub fn holds(&self, vars: &Bound<PyDict>) -> bool {
        vars.len() == self.0.get() || self.check(vars)
    }

    #[cold]
    fn check(&self, vars: &Bound<PyDict>) -> bool {
        static NAMES: PyOnceLock<Vec<Py<PyString>>> = PyOnceLock::new();
        let py = vars.py();
        let names = NAMES.get_or_try_init(py, || {
            imported!(py, "redlet._overrides", "WATCHED_ON_INSTANCES")?.extract::<Vec<Py<PyString>>>()
        });
        let clear = names.is_ok_and(|names| names.iter().all(|name| entry(vars, name.bind(py)).is_none()));
        self.0.set(if clear { vars.len() } else { 0 });
        clear
    }
}
