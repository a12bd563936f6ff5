//! Search: indexes over hashes and JSON documents, and the FT.* commands.
//!
//! A `query` is parsed against a `schema`, `matching` runs it on an `index`, and a `pipeline` makes rows of the
//! matches. The `state` keeps each index in step with the keys.

mod arguments;
mod commands;
mod deadline;
mod index;
mod matching;
mod pipeline;
mod profile;
mod query;
mod schema;
mod settings;
mod source;
mod state;
mod stored;
mod text;

use self::commands::suggestions::{self, Suggestions};
use self::state::Search;
use crate::dispatch::table::prelude::*;

pub const MODULE: Module = Module {
    name: "search",
    version: 80800,
    rows: &[commands::ROWS, suggestions::ROWS, settings::ROWS],
    types: &[Loader::of::<Suggestions>()],
    state: Some(StateKind::of::<Search>()),
    settings: settings::ALL,
    file: "redisearch.so",
    uses: &["ReJSON"],
    info: Some(|_| {
        vec![("search_version", "search_version:8.8.0\r\nsearch_redis_version:8.8.0 - oss\r\n".into())]
    }),
};

/// Runs `work` with enough stack for the deepest query that is allowed, whatever thread or script calls it.
fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    const NEEDED: usize = if cfg!(debug_assertions) { 3 << 20 } else { 1 << 20 };
    stacker::maybe_grow(NEEDED, 2 * NEEDED, work)
}
