//! The module `redlet._native`.
//!
//! A [`link::Link`] is a connection that redis-py can use as it would a socket. The rest is a shortcut past
//! redis-py for ordinary calls, and has two ways out. Before a command runs it may *step aside* and call
//! redis-py's own method. After it has run, it may *hand over*: redis-py sends the command to a link that
//! knows not to run it twice, and deals with the reply as it always does.
#![allow(unsafe_code)]

mod bell;
mod client;
mod controls;
mod coverage;
mod engine;
mod event_loop;
mod files;
mod fork;
mod host_time;
mod inspection;
mod interpreter;
mod link;
mod methods;
mod overrides;
mod pipeline;
mod pool;
mod queue;
mod races;
mod replies;
mod request;
mod script;
mod shapes;
mod shortcuts;
mod stock;
mod syntax;
mod turn;
mod words;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use super::{
        client::{ClientBase, Profile},
        controls::{Clock, Recording, Snapshot, add_fault, fault_hits, restart, set_offline},
        engine::{Engine, Server},
        event_loop::others_wait,
        files::{load, save},
        inspection::{Change, ConnectionStatus, KeySummary},
        inspection::{connection_status, is_shut_down, list_changes, list_keys, readable_word},
        link::Link,
        methods::install,
        pipeline::PipelineBase,
        script::ScriptBase,
        shapes::learn_callbacks,
        shortcuts::signatures,
        syntax::{Answer, CommandSyntax, RequestCounter, command_syntax, read_answers, split_words},
    };

    #[pymodule_export]
    use super::{
        coverage::{switch_lua_coverage, take_lua_coverage},
        fork::{disown, live_engines},
        races::{Splitter, Tracer, freeze_clock_at},
        stock::{run_command, run_immediately, run_stack},
    };

    #[cfg(unix)]
    #[pymodule_export]
    use super::fork::{ChildServer, count_forks};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
