//! What the prompt and the notebook need to read commands and write replies as redis-cli does.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::engine::Engine;
use crate::dispatch::table;
use crate::inspect;
use crate::protocol::quoting;
use crate::protocol::request::{Limits, Requests};

/// The words of a line, or None if a quote is left open or runs into the next word.
#[pyfunction]
pub fn split_words(line: &[u8]) -> Option<Vec<Vec<u8>>> {
    quoting::split(line)
}

/// Follows a stream of requests, to say where it goes wrong.
#[pyclass(module = "redlet._native")]
#[derive(Default)]
pub struct RequestCounter {
    requests: Requests,
    #[pyo3(get)]
    count: usize,
}

#[pymethods]
impl RequestCounter {
    #[new]
    fn new() -> RequestCounter {
        RequestCounter::default()
    }

    /// Returns the error that Redis would give, if any.
    fn feed(&mut self, data: &[u8]) -> Option<String> {
        let limits = Limits { argument: usize::MAX / 4, request: usize::MAX, authenticated: true };
        self.requests.feed(data);
        loop {
            match self.requests.next(limits) {
                Ok(Some(_)) => self.count += 1,
                Ok(None) => return None,
                Err(error) => return Some(error.to_string()),
            }
        }
    }

    #[getter]
    fn is_within_request(&self) -> bool {
        self.requests.buffered() > 0
    }
}

#[pyclass(frozen, get_all, module = "redlet._native")]
pub struct CommandSyntax {
    /// In upper case; two words for a subcommand.
    name: String,
    arguments: &'static str,
    group: &'static str,
    since: String,
}

/// The commands and subcommands of the Redis release that `engine` stands in for.
#[pyfunction]
pub fn command_syntax(engine: &Engine) -> Vec<CommandSyntax> {
    let options = engine.core.lock().options;
    let describe = |command: &table::Command| CommandSyntax {
        name: command.name.to_uppercase().replace('|', " "),
        arguments: if command.is_container() { "subcommand" } else { command.syntax },
        group: command.group,
        since: command.since.to_string(),
    };
    table::all_in(options).map(describe).collect()
}

#[pyclass(frozen, module = "redlet._native")]
pub struct Answer(inspect::Answer);

#[pymethods]
impl Answer {
    #[pyo3(signature = (limit = usize::MAX))]
    fn numbered(&self, limit: usize) -> Vec<u8> {
        self.0.numbered(limit)
    }

    fn raw(&self) -> Vec<u8> {
        self.0.raw()
    }

    #[getter]
    fn error(&self) -> Option<String> {
        self.0.error()
    }

    #[getter]
    fn is_push(&self) -> bool {
        self.0.is_push()
    }
}

#[pyfunction]
pub fn read_answers(data: &[u8]) -> PyResult<Vec<Answer>> {
    let answers =
        inspect::read_answers(data).ok_or_else(|| PyValueError::new_err("not a whole RESP reply"))?;
    Ok(answers.into_iter().map(Answer).collect())
}
