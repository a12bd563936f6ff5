//! The commands: one table, one dispatcher, and a module for each family.

pub mod admission;
pub mod cluster_rules;
pub mod controls;
pub mod dispatch;
pub mod faults;
mod observers;
mod releases;
pub mod session;
pub mod shared;
pub mod table;
mod timers;

pub mod acl;
mod arrays;
mod bitmaps;
mod connection;
pub mod dump;
mod geo;
mod hashes;
mod hyperloglog;
mod keys;
mod lists;
mod pubsub;
pub mod scripting;
pub mod server;
mod sets;
mod sort;
mod sorted_sets;
mod streams;
mod strings;
mod transactions;

pub use dispatch::execute;
pub use timers::tick;
