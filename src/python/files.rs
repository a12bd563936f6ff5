//! `engine.save` and `Engine.load`. Other threads run while a file is read or written.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::call::internal_error;
use super::controls::no_room_for_copy;
use super::engine::Engine;
use super::interpreter::{Object, call};
use crate::commands::dump::files::{Dataset, FileError, Progress};
use crate::engine::{Interrupted, can_copy};

/// Taking the interpreter lock can mean waiting for another thread, so it is not done more often.
const REPORT_PERIOD: Duration = Duration::from_millis(50);

/// Writes the engine's data to `path`, calling `report(done, total)` now and then.
#[pyfunction]
pub fn save(engine: &Engine, path: PathBuf, report: Object) -> PyResult<()> {
    let dataset = engine
        .control(report.py(), |cx| can_copy(cx.state.keyspaces()).then(|| Dataset::of(cx)))?
        .ok_or_else(no_room_for_copy)?;
    reporting(&report, |progress| dataset.write(&path, progress))?
        .map_err(|error| exception("save", &path, error))
}

/// Fills a new engine from `path`, calling `report(done, total)` now and then.
#[pyfunction]
pub fn load(engine: &Engine, path: PathBuf, report: Object) -> PyResult<()> {
    let (py, failed) = (report.py(), |error| exception("load", &path, error));
    let empty = engine.control(py, Dataset::empty_for)?;
    let dataset = reporting(&report, |progress| empty.read(&path, progress))?.map_err(failed)?;
    engine.control(py, |cx| dataset.install(cx))?.map_err(failed)
}

/// Does `work` without the interpreter lock. Signal handlers run in `report`, and what it raises ends the work.
fn reporting<T: Send>(report: &Object, work: impl FnOnce(Progress) -> T + Send) -> PyResult<T> {
    let (py, report) = (report.py(), report.as_unbound());
    let (mut raised, mut last) = (None, None::<Instant>);
    let mut progress = |done: usize, total: usize| {
        if last.is_none_or(|last| last.elapsed() >= REPORT_PERIOD) {
            let tell = |py: Python| {
                call(report.bind(py), [&done.into_bound_py_any(py)?, &total.into_bound_py_any(py)?]).map(drop)
            };
            raised = Python::try_attach(tell).and_then(Result::err);
            last = Some(Instant::now());
        }
        if raised.is_some() { Err(Interrupted) } else { Ok(()) }
    };
    let outcome = py.detach(|| catch_unwind(AssertUnwindSafe(|| work(&mut progress))));
    raised.map_or(outcome.map_err(internal_error), Err)
}

fn exception(verb: &str, path: &Path, error: FileError) -> PyErr {
    let described = |cause: &dyn std::fmt::Display| format!("cannot {verb} {}: {cause}", path.display());
    match error {
        FileError::Io(error) => io::Error::new(error.kind(), described(&error)).into(),
        FileError::Refused(cause) => PyValueError::new_err(described(&cause)),
        FileError::Interrupted => unreachable!("the exception that interrupted is raised instead"),
    }
}
