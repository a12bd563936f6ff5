//! From a command's words to its reply. This knows commands only by their rows, which it is handed.
//!
//! Each file uses only those listed below it.

pub mod session;

mod execution;

mod timers;

mod running;

mod observers;

mod diagnostics;

pub mod admission;

mod room;

pub mod faults;

pub mod cluster_rules;

pub mod replica_rules;

pub mod permissions;

pub mod denials;

pub mod client_info;

pub mod table;

pub use execution::{EXEC, MULTI, execute, execute_found, execute_transaction, tick};
pub use running::{call_from_script, count_failure, exec, run, run_queued};
