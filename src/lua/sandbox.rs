//! The globals that a script sees. None of them can be changed.

use std::ffi::CStr;

use super::libraries::{self, redis};
use super::until_zero;
use super::vm::{Lua, Type};

/// EVAL's scripts and function libraries live in separate runtimes, with slightly different globals.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Scripts,
    Functions,
}

impl Kind {
    pub(super) fn chunk_name(self) -> &'static CStr {
        match self {
            Kind::Scripts => c"@user_script",
            Kind::Functions => c"@user_function",
        }
    }
}

/// A Redis release: major, minor and patch.
pub type Release = [u8; 3];

const WITHHELD: [&CStr; 6] = [c"dofile", c"loadfile", c"print", c"getfenv", c"setfenv", c"newproxy"];

pub fn build(lua: Lua, kind: Kind, release: Release) {
    lua.open_standard_libraries();
    lua.push_copy(Lua::GLOBALS);
    for name in WITHHELD {
        lua.push_nil();
        lua.set_field(name);
    }
    libraries::open(lua, kind, release);
    refuse_unknown_names(lua);
    lua.each_pair(|| {
        if lua.type_of(-1) == Type::Table {
            lua.freeze(-1, true);
        }
        true
    });
    lua.push_bytes(b"");
    lua.get_metatable(-1);
    lua.freeze(-1, true);
    lua.pop(3);
}

/// Pushes the globals of a library that is being loaded: only `redis`, and little of that.
pub fn push_loading_globals(lua: Lua, release: Release) {
    lua.push_table(0, 1);
    redis::push_for_loading(lua, release);
    refuse_unknown_names(lua);
    lua.freeze(-1, true);
    lua.set_field(c"redis");
    refuse_unknown_names(lua);
    lua.freeze(-1, true);
}

/// Gives the library whose globals are on top of the stack all that its functions may use.
pub fn finish_loading(lua: Lua) {
    let globals = lua.top();
    lua.freeze(globals, false);
    lua.push_copy(Lua::GLOBALS);
    lua.each_pair(|| {
        lua.push_copy(-2);
        lua.insert(-2);
        lua.set(globals);
        true
    });
    lua.pop(1);
    lua.freeze(globals, true);
}

fn refuse_unknown_names(lua: Lua) {
    lua.push_table(0, 1);
    lua.push_function(unknown_name, 0);
    lua.set_field(c"__index");
    lua.freeze(-1, true);
    lua.set_metatable();
}

extern "C-unwind" fn unknown_name(lua: Lua) -> i32 {
    if lua.top() != 2 {
        lua.fail("Wrong number of arguments to luaProtectedTableError");
    }
    let Some(name) = lua.bytes(2) else {
        lua.fail("Second argument to luaProtectedTableError must be a string or number")
    };
    lua.fail([b"Script attempted to access nonexistent global variable '", until_zero(name), b"'"].concat())
}
