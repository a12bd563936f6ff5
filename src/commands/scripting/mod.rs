//! EVAL, SCRIPT, FCALL and FUNCTION.

mod cache;
mod functions;
mod libraries;
mod running;
mod scripts;
mod shebang;

pub use functions::*;
pub use running::{function_kill, script_kill};
pub use scripts::*;

use cache::ScriptCache;
use libraries::{Libraries, Policy};

use crate::commands::table::{Command, flags::flag};
use crate::engine::{Context, State};
use crate::lua::{Flags, Random};
use crate::protocol::{Argv, Bytes, Result};

/// What an engine keeps for scripting.
#[derive(Default)]
struct Scripting {
    scripts: ScriptCache,
    libraries: Libraries,
    random: Random,
}

#[inline]
fn scripting(state: &mut State) -> &mut Scripting {
    let slot = state.scripting.get_or_insert_with(|| Box::new(Scripting::default()));
    slot.downcast_mut().expect("the slot is scripting's alone")
}

/// The flags WRITE and DENYOOM, as the script or function that this command would run declares them.
///
/// `None` for any other command, and for a script that declares nothing.
pub fn declared_flags(cx: &Context, command: &Command, argv: Argv) -> Option<u32> {
    let kept = || cx.state.scripting.as_ref()?.downcast_ref::<Scripting>();
    let flags = match command.name {
        "eval" | "eval_ro" => shebang::script_flags(argv.get(1)?).ok()?,
        "evalsha" | "evalsha_ro" => kept()?.scripts.peek(argv.get(1)?)?.flags,
        "fcall" | "fcall_ro" => kept()?.libraries.function(argv.get(1)?)?.flags,
        _ => None,
    }?;
    let unless = |waived, flag| if waived { 0 } else { flag };
    Some(
        unless(flags.has(Flags::NO_WRITES), flag::WRITE)
            | unless(running::needs_no_memory(flags), flag::DENYOOM),
    )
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
    let Scripting { scripts, libraries, .. } = scripting(&mut cx.state);
    Counters {
        cached_scripts: scripts.len(),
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
    scripting(&mut cx.state).scripts = ScriptCache::default();
}

/// The source of each function library.
pub fn library_sources(cx: &mut Context) -> Vec<Bytes> {
    scripting(&mut cx.state).libraries.all().map(|library| library.source.clone()).collect()
}

/// Puts these libraries in place of all the others. If one does not load, nothing changes.
pub fn replace_libraries(cx: &mut Context, sources: &[Bytes]) -> Result<()> {
    libraries::restore(cx, sources.iter().cloned().map(Ok), Policy::Flush)
}
