//! Redis's modules. Each folder owns its types, rows, handlers and stored forms, and has a `MODULE`.

pub mod json;
pub mod probabilistic;
pub mod search;
pub mod time_series;
pub mod vector_sets;

pub mod neighbours;
mod opening;

use crate::dispatch::table::Module;
use crate::protocol::Reply;

pub const ALL: &[&Module] =
    &[&json::MODULE, &probabilistic::MODULE, &search::MODULE, &time_series::MODULE, &vector_sets::MODULE];

/// The reply of an INFO command whose names are simple strings.
fn facts<T: Into<Reply>>(facts: impl IntoIterator<Item = (&'static str, T)>) -> Reply {
    Reply::map::<Reply, Reply>(facts.into_iter().map(|(name, value)| (Reply::status(name), value.into())))
}
