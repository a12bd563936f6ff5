//! JSON documents, as the RedisJSON module has them.

mod bson;
mod cbor;
mod commands;
mod document;
mod parse;
mod path;
mod print;
mod value;

pub use self::commands::expanded;
pub use self::document::Document;
pub use self::parse::parse;
pub use self::path::{Match, Path};
pub use self::print::{print, print_all, short_escape};
pub use self::value::{Array, Json, Object, Text};
use crate::dispatch::table::Module;
use crate::types::Loader;

pub const MODULE: Module = Module {
    name: "ReJSON",
    version: 80800,
    file: "rejson.so",
    rows: &[commands::ROWS],
    types: &[Loader::of::<Document>()],
    ..Module::DEFAULTS
};
