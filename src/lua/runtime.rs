//! Compiles scripts and libraries, and runs them.

use super::arguments::Arguments;
use super::coverage::{self, Coverage};
use super::failure::{self, Failure};
use super::sandbox::{self, Kind, LibraryGlobals, Release};
use super::session::Session;
use super::vm::{Handle, Lua, Vm};
use super::{Host, Registered, note, to_reply, until_zero};
use crate::protocol::{Argv, Error, Reply, Result};

/// The error handler stays at the bottom of Lua's stack.
const HANDLER: i32 = 1;

/// A Lua interpreter with Redis's globals.
pub struct Runtime {
    vm: Vm,
    kind: Kind,
    release: Release,
    arguments: Arguments,
    library_globals: Option<LibraryGlobals>,
}

pub struct Call<'a> {
    /// Of the script, or of the function's library.
    pub source: &'a [u8],
    /// The compiled script, or one of the library's functions.
    pub function: Handle,
    /// The script's SHA-1 or the function's name.
    pub name: &'a [u8],
    pub keys: Argv<'a>,
    pub arguments: Argv<'a>,
}

pub struct Outcome {
    pub reply: Result<Reply>,
    /// Whether the error came from a command, which has counted it in INFO errorstats.
    pub counted: bool,
}

impl Runtime {
    pub fn new(kind: Kind, release: Release) -> Runtime {
        let mut vm = Vm::new();
        let lua = vm.lua();
        lua.set_collecting(false);
        sandbox::build(lua, kind, release);
        lua.push_function(failure::handler, 0);
        lua.set_collecting(true);
        Runtime { vm, kind, release, arguments: Arguments::default(), library_globals: None }
    }

    /// The bytes that Lua holds.
    pub fn memory(&self) -> usize {
        self.vm.memory()
    }

    pub fn compile(&mut self, source: &[u8]) -> Result<Handle> {
        self.vm.with_stack(|lua, _| push_compiled(lua, source, self.kind).map(|()| lua.keep()))
    }

    pub fn release(&mut self, handle: Handle) {
        self.vm.lua().release(handle);
    }

    pub fn run(&mut self, call: &Call, host: &mut dyn Host) -> Outcome {
        let session = Session::new(host, self.kind);
        self.vm.with_stack(|lua, callers_stack| {
            lua.set_top(HANDLER);
            lua.push_kept(call.function);
            let arguments = self.arguments.pass(lua, session.kind, call.keys, call.arguments);
            let outcome = match execute(lua, &session, call.source, arguments) {
                Ok(()) => to_reply::convert(lua, &session, callers_stack),
                Err(failure) => Outcome {
                    reply: Err(failure.of_call(call.name, call.source, session.kind)),
                    counted: failure.counted,
                },
            };
            lua.set_top(HANDLER);
            outcome
        })
    }

    /// Compiles and runs a library, and returns the functions that it registers.
    pub fn load_library(&mut self, source: &[u8], host: &mut dyn Host) -> Result<Vec<Registered>> {
        let globals =
            *self.library_globals.get_or_insert_with(|| LibraryGlobals::new(self.vm.lua(), self.release));
        let session = Session::new(host, self.kind);
        session.registered.replace(Some(Vec::new()));
        self.vm.with_stack(|lua, _| {
            lua.set_top(HANDLER);
            push_compiled(lua, source, session.kind)?;
            globals.begin_loading(lua);
            let loaded = execute(lua, &session, source, 0);
            lua.pop(1);
            globals.end_loading(lua);
            // The chunk is garbage now, and there may be no call for a long time.
            lua.collect_some(1);
            let functions = session.registered.take().unwrap_or_default();
            if let Err(failure) = loaded {
                functions.iter().for_each(|function| lua.release(function.callback));
                return Err(failure.of_load(source));
            }
            Ok(functions)
        })
    }
}

/// Compiles `source`, leaving out its shebang line if it has one.
fn push_compiled(lua: &mut Lua, source: &[u8], kind: Kind) -> Result<()> {
    let shebang = if source.starts_with(b"#!") { memchr::memchr(b'\n', source) } else { None };
    if lua.compile(&source[shebang.unwrap_or(0)..], kind.chunk_name()) {
        return Ok(());
    }
    let error = syntax_error(until_zero(lua.bytes(-1).unwrap_or_default()), source, kind);
    lua.pop(1);
    Err(error)
}

/// Compiles again, because a library's chunk is not kept.
fn unvisited(lua: &mut Lua, source: &[u8], kind: Kind) -> Coverage {
    push_compiled(lua, source, kind).map(|()| lua.pop_coverage()).unwrap_or_default()
}

fn syntax_error(message: &[u8], source: &[u8], kind: Kind) -> Error {
    let before = match kind {
        Kind::Scripts => "ERR Error compiling script (new function): ",
        Kind::Functions => "ERR Error compiling function: ",
    };
    note::for_syntax_error(message, source)
        .into_iter()
        .fold(Error::quoting(before, message, ""), Error::with_note)
}

/// Calls the function on the stack, and leaves one value in its place.
#[inline]
fn execute(lua: &mut Lua, session: &Session, source: &[u8], arguments: i32) -> Result<(), Box<Failure>> {
    let covered = coverage::is_on();
    if covered {
        lua.trace_lines(true);
    }
    let returned = lua.run(session, arguments, HANDLER);
    if covered {
        lua.trace_lines(false);
        coverage::record(
            source,
            || unvisited(lua, source, session.kind),
            &session.counts.take().unwrap_or_default(),
        );
    }
    if returned && !session.is_stopped() {
        return Ok(());
    }
    Err(session.take_failure().unwrap_or_else(|| Box::new(Failure::unhandled(lua))))
}
