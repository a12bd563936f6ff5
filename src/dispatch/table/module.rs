//! All that the rest of redlet is told of a module.

use super::Row;
use crate::engine::StateKind;
use crate::engine::config::Setting;
use crate::types::Loader;

pub struct Module {
    /// As MODULE LIST shows it, like `version`.
    pub name: &'static str,
    pub version: i64,
    /// They list all of their ACL categories: their flags imply none.
    pub rows: &'static [&'static [Row]],
    pub types: &'static [Loader],
    pub state: Option<StateKind>,
    pub settings: &'static [Setting],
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
