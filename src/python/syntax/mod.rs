//! What the prompt and the notebook need to read commands and write replies as redis-cli does.

mod replies;

use pyo3::prelude::*;
pub use replies::{Answer, read_answers};

use super::engine::Engine;
use crate::commands::table;
use crate::protocol::quoting;

/// The words of a line, or None if a quote is left open or runs into the next word.
#[pyfunction]
pub fn split_words(line: &[u8]) -> Option<Vec<Vec<u8>>> {
    quoting::split(line)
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
    let version = engine.core.lock().options.version;
    let describe = |command: &table::Command| CommandSyntax {
        name: command.name.to_uppercase().replace('|', " "),
        arguments: if command.is_container() { "subcommand" } else { command.syntax },
        group: command.group,
        since: command.since.to_string(),
    };
    table::of_release(version).map(describe).collect()
}
