//! The module `redlet._native`.
//!
//! A [`link::Link`] is a connection that redis-py uses as it would a socket: that is the wire. `fast` is the way
//! past redis-py.
#![allow(unsafe_code)]

mod allocator;
mod attach;
mod call;
mod checkpoint;
mod children;
mod controls;
mod coverage;
mod diversion;
mod engine;
mod exclusive;
mod fast;
mod files;
mod first_use;
mod fork;
mod host;
mod inspection;
mod interpreter;
mod link;
mod options;
mod races;
mod sockets;
mod syntax;
mod threads;
mod topology;
mod turn;
mod waker;
mod wire;
mod witness;

#[pyo3::pymodule(gil_used = false)]
mod _native {
    use pyo3::exceptions::PyImportError;
    use pyo3::ffi;
    use pyo3::prelude::*;

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        // Statics hold Python objects, and a server's thread attaches to the main interpreter.
        // SAFETY: the thread is attached.
        if unsafe { ffi::PyInterpreterState_Get() != ffi::PyInterpreterState_Main() } {
            return Err(PyImportError::new_err("redlet does not support loading in subinterpreters"));
        }
        // pyo3 panics if the first attachment is that of a server's thread, just as Python ends.
        module.py().detach(|| Python::try_attach(|_| ()));
        super::first_use::get_over_with(module)
    }

    #[pymodule_export]
    use super::{
        controls::{
            Clock, Recording, Snapshot, add_fault, check_fault, fault_hits, restart, set_offline, share_fault,
        },
        engine::{Engine, Server},
        fast::{Assumptions, ClientBase, Detour, FastPath, PipelineBase, Profile, ScriptBase},
        fast::{ClusterDetour, ClusterPath, Router},
        fast::{JsonEncoder, StockMethod, install, native_methods, signatures},
        files::{load, save},
        inspection::{Change, ConnectionStatus, KeySummary},
        inspection::{
            connection_status, discards_data, is_shut_down, list_changes, list_keys, readable_word,
        },
        link::Link,
        syntax::{Answer, CommandSyntax, RequestCounter, command_syntax, read_answers, split_words},
    };

    #[pymodule_export]
    use super::{
        checkpoint::Checkpoint,
        children::ChildServer,
        coverage::{switch_lua_coverage, take_lua_coverage},
        diversion::Diversion,
        fork::{disown, live_engines},
        host::Host,
        races::{Splitter, Tracer, freeze_clock_at, run_step},
        topology::{Owners, Topology, slot_of},
        turn::Turn,
        waker::{Descriptor, monotonic},
    };

    #[cfg(unix)]
    #[pymodule_export]
    use super::{
        attach::{pause_attaching, resume_attaching},
        children::{answer_at, answer_line},
        fork::count_forks,
    };

    #[cfg(windows)]
    #[pymodule_export]
    use super::children::answer_on_loopback;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const RELEASES: &[&str] = &crate::engine::Version::SUPPORTED;
}
