//! Redis inside a Python process. A module uses only those listed below it.

#[cfg(feature = "python")]
mod python;

pub mod server;

pub mod inspect;

pub mod catalog;

pub mod topology;

pub mod modules;

pub mod commands;

pub mod dispatch;

pub mod engine;

pub mod lua;

pub mod types;

pub mod rdb;

pub mod protocol;

pub mod memory;
