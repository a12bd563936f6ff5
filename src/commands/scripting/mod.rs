//! EVAL, SCRIPT, FCALL and FUNCTION.

mod functions;
mod loading;
pub(super) mod rows;
mod running;
mod scripts;

pub use functions::*;
pub use running::{function_kill, script_kill};
pub use scripts::*;

use crate::dispatch::table::flags::flag;
use crate::engine::Context;
use crate::engine::scripting::{Policy, ScriptCache, Scripting, shebang};
use crate::lua::Flags;
use crate::protocol::{Argv, Bytes, Result};

/// The flags WRITE and DENYOOM as a script or function declares them.
fn as_command_flags(flags: Flags) -> u64 {
    let unless = |waived, flag| if waived { 0 } else { flag };
    unless(flags.has(Flags::NO_WRITES), flag::WRITE) | unless(running::needs_no_memory(flags), flag::DENYOOM)
}

fn flags_of_source(_: &Context, argv: Argv) -> Option<u64> {
    shebang::script_flags(argv.get(1)?).ok()?.map(as_command_flags)
}

fn flags_of_sha(cx: &Context, argv: Argv) -> Option<u64> {
    cx.state.scripting_if_used()?.scripts.peek(argv.get(1)?)?.flags.map(as_command_flags)
}

fn flags_of_function(cx: &Context, argv: Argv) -> Option<u64> {
    cx.state.scripting_if_used()?.libraries.function(argv.get(1)?)?.flags.map(as_command_flags)
}

/// The figures that INFO shows. Sizes are in bytes.
pub struct Counters {
    pub cached_scripts: usize,
    pub libraries: usize,
    pub functions: usize,
    pub script_sources: usize,
    pub library_sources: usize,
    pub scripts_vm: usize,
    pub functions_vm: usize,
}

pub fn cache_counters(cx: &mut Context) -> Counters {
    let Scripting { scripts, libraries, .. } = cx.state.scripting();
    Counters {
        cached_scripts: scripts.count(),
        libraries: libraries.all().len(),
        functions: libraries.function_count(),
        script_sources: scripts.source_bytes(),
        library_sources: libraries.all().map(|library| library.source.len()).sum(),
        scripts_vm: scripts.interpreter.memory(),
        functions_vm: libraries.interpreter.memory(),
    }
}

/// Forgets every script. One that is running goes on to its end.
pub fn flush_script_cache(cx: &mut Context) {
    cx.state.scripting().scripts = ScriptCache::default();
}

/// The source of each function library.
pub fn library_sources(cx: &mut Context) -> Vec<Bytes> {
    cx.state.scripting().libraries.all().map(|library| library.source.clone()).collect()
}

/// Puts these libraries in place of all the others. If one does not load, nothing changes.
pub fn replace_libraries(cx: &mut Context, sources: &[Bytes]) -> Result<()> {
    loading::restore(cx, sources.iter().cloned().map(Ok), Policy::Flush)
}
