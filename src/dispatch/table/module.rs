//! All that the rest of redlet is told of a module.

use super::Row;
use crate::engine::config::Setting;
use crate::engine::{Context, StateKind};
use crate::types::Loader;

/// Sections of INFO: the name of each, and its lines.
type Info = fn(&mut Context) -> Vec<(&'static str, String)>;

pub struct Module {
    /// As MODULE LIST shows it, like `version`.
    pub name: &'static str,
    pub version: i64,
    /// They list all of their ACL categories: their flags imply none.
    pub rows: &'static [&'static [Row]],
    pub types: &'static [Loader],
    pub state: Option<StateKind>,
    pub settings: &'static [Setting],
    /// The library that Redis loads it from, unless it is built in.
    pub file: &'static str,
    /// The names of the modules that it relies on.
    pub uses: &'static [&'static str],
    pub info: Option<Info>,
}

impl Module {
    /// What a module does not state.
    pub const DEFAULTS: Module = Module {
        name: "",
        version: 0,
        rows: &[],
        types: &[],
        state: None,
        settings: &[],
        file: "",
        uses: &[],
        info: None,
    };

    pub fn is_built_in(&self) -> bool {
        self.file.is_empty()
    }
}

/// What several modules bring, together.
pub struct OfModules {
    pub types: Vec<Loader>,
    pub states: Vec<StateKind>,
    pub settings: Vec<&'static Setting>,
}

impl OfModules {
    pub(super) fn gather(modules: &[&'static Module]) -> OfModules {
        OfModules {
            types: modules.iter().flat_map(|module| module.types).copied().collect(),
            states: modules.iter().filter_map(|module| module.state).collect(),
            settings: modules.iter().flat_map(|module| module.settings).collect(),
        }
    }
}
