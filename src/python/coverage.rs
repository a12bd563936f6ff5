//! Line coverage of Lua, for the pytest plugin.

use std::collections::BTreeMap;

use pyo3::prelude::*;

use crate::lua::coverage::{self, Hits};

/// Starts or stops counting, on every engine of this process. Returns whether it was on.
#[pyfunction]
pub fn switch_lua_coverage(on: bool) -> bool {
    coverage::switch(on)
}

/// Takes, by each script's source, how often each of its lines has run.
#[pyfunction]
pub fn take_lua_coverage() -> BTreeMap<Vec<u8>, Hits> {
    coverage::take()
}
