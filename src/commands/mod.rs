//! Redis's own commands: a folder for each family, with its rows beside its handlers.

pub mod controls;
pub mod shared;
pub mod start_up;

mod acl;
mod arrays;
mod bitmaps;
mod cluster;
mod connection;
pub mod dump;
pub mod geo;
mod hashes;
mod hyperloglog;
mod keys;
mod lists;
mod pubsub;
pub mod scripting;
mod sentinel;
mod server;
mod sets;
mod sort;
mod sorted_sets;
mod streams;
mod strings;
mod transactions;

use crate::dispatch::table::Row;

pub const FAMILIES: &[&[Row]] = &[
    strings::rows::ROWS,
    keys::rows::ROWS,
    transactions::rows::ROWS,
    hashes::rows::ROWS,
    lists::rows::ROWS,
    sets::rows::ROWS,
    sorted_sets::rows::ROWS,
    scripting::rows::ROWS,
    connection::rows::ROWS,
    pubsub::rows::ROWS,
    streams::rows::ROWS,
    bitmaps::rows::ROWS,
    hyperloglog::rows::ROWS,
    geo::rows::ROWS,
    sort::rows::ROWS,
    dump::rows::ROWS,
    arrays::rows::ROWS,
    server::rows::ROWS,
    acl::rows::ROWS,
    cluster::rows::ROWS,
    sentinel::rows::ROWS,
];
