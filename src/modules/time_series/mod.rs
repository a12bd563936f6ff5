//! Time series: samples in compressed chunks, with retention, labels and compaction rules.

mod aggregation;
mod bits;
mod buckets;
mod chunk;
mod columns;
mod commands;
mod compaction;
mod gorilla;
mod index;
mod links;
mod matcher;
mod number;
mod query;
mod reduction;
mod series;
mod settings;
mod stored_form;
mod weighted;

use crate::dispatch::table::prelude::*;
use crate::types::Loader;

pub const MODULE: Module = Module {
    name: "timeseries",
    version: 80800,
    file: "redistimeseries.so",
    rows: &[commands::ROWS],
    types: &[Loader::of::<series::Series>()],
    state: Some(StateKind::of::<index::Index>()),
    settings: settings::ALL,
    ..Module::DEFAULTS
};

#[derive(Clone, Copy, Debug, Default)]
struct Sample {
    /// In milliseconds.
    time: u64,
    value: f64,
}

/// The last time that a query can name.
const END_OF_TIME: u64 = i64::MAX as u64;
