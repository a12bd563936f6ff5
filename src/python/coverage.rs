//! Coverage of Lua, for the pytest plugin.

use std::collections::BTreeMap;

use pyo3::prelude::*;

use crate::lua::coverage;

type Lines = BTreeMap<u32, u64>;
type Branches = Vec<(u32, u32, u64)>;

/// Starts or stops counting, on every engine of this process. Returns whether it was on.
#[pyfunction]
pub fn switch_lua_coverage(on: bool) -> bool {
    coverage::switch(on)
}

/// Takes, by each script's source, how often each of its lines and branches has run.
#[pyfunction]
pub fn take_lua_coverage() -> BTreeMap<Vec<u8>, (Lines, Branches)> {
    let scripts = coverage::take().into_iter();
    scripts.map(|(source, total)| (source, (total.lines, total.branches.into_values().collect()))).collect()
}
