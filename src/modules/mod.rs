//! Redis's modules. Each folder owns its types, rows, handlers and stored forms, and has a `MODULE`.

pub mod neighbours;
mod opening;

use crate::dispatch::table::Module;
use crate::protocol::Reply;

macro_rules! modules {
    ($($module:ident),* $(,)?) => {
        $(pub mod $module;)*

        pub const ALL: &[&Module] = &[$(&$module::MODULE),*];
    };
}

modules!(json, probabilistic, time_series, vector_sets);

/// The reply of an INFO command whose names are simple strings.
fn facts<T: Into<Reply>>(facts: impl IntoIterator<Item = (&'static str, T)>) -> Reply {
    Reply::map::<Reply, Reply>(facts.into_iter().map(|(name, value)| (Reply::status(name), value.into())))
}
