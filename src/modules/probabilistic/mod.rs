//! Bloom and cuckoo filters, count-min sketches, top-k and t-digest: the module that Redis calls `bf`.

mod bloom;
mod count_min;
mod cuckoo;
mod settings;
mod storage;
mod t_digest;
mod top_k;

use crate::dispatch::table::prelude::*;
use crate::protocol::{Bytes, Error};
use crate::types::{Element, Elements, Loader};

pub const MODULE: Module = Module {
    name: "bf",
    version: 80800,
    file: "redisbloom.so",
    rows: &[bloom::ROWS, cuckoo::ROWS, count_min::ROWS, top_k::ROWS, t_digest::ROWS],
    types: &[
        Loader::of::<bloom::Bloom>(),
        Loader::of::<cuckoo::Cuckoo>(),
        Loader::of::<count_min::CountMin>(),
        Loader::of::<top_k::TopK>(),
        Loader::of::<t_digest::TDigest>(),
    ],
    settings: settings::ALL,
    ..Module::DEFAULTS
};

const NOT_FOUND: Error = Error::fixed("ERR not found");
const EXISTS: Error = Error::fixed("ERR item exists");
const UNKNOWN_ARGUMENT: Error = Error::fixed("Unknown argument received");

/// The preview of a value that cannot list what was put into it.
fn preview<'a>(facts: impl IntoIterator<Item = (&'static str, u64)> + 'a) -> Elements<'a> {
    Box::new(
        facts.into_iter().map(|(name, value)| Element::Field(name.into(), Bytes::from_int(value as i64))),
    )
}
