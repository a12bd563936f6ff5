//! Redis inside a Python process. A module uses only those listed below it.

#[cfg(feature = "python")]
mod python;

pub mod server;

pub mod commands;

pub mod lua;

pub mod engine;

pub mod rdb;

pub mod types;

pub mod protocol;
