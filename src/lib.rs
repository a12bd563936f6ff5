//! Redis inside a Python process. A module uses only those listed below it.

pub mod types;

pub mod protocol;
