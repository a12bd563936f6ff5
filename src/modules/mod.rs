//! Redis's modules. Each folder owns its types, rows, handlers and stored forms, and has a `MODULE`.

pub mod neighbours;

use crate::dispatch::table::Module;

macro_rules! modules {
    ($($module:ident),* $(,)?) => {
        $(pub mod $module;)*

        pub const ALL: &[&Module] = &[$(&$module::MODULE),*];
    };
}

modules!(json, vector_sets);
