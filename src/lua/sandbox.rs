//! The globals that a script sees. None of them can be changed.

use std::ffi::CStr;

use super::libraries::{self, redis};
use super::until_zero;
use super::vm::{Handle, Lua, Type};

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

pub fn build(lua: &mut Lua, kind: Kind, release: Release) {
    lua.open_standard_libraries();
    lua.push_copy(Lua::GLOBALS);
    for name in WITHHELD {
        lua.push_nil();
        lua.set_field(name);
    }
    libraries::open(lua, kind, release);
    refuse_unknown_names(lua);
    lua.each_pair(|lua| {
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

/// The one table of globals that all function libraries have. Its contents change while one is loading.
#[derive(Clone, Copy)]
pub struct LibraryGlobals {
    table: Handle,
    early_redis: Handle,
}

impl LibraryGlobals {
    pub fn new(lua: &mut Lua, release: Release) -> LibraryGlobals {
        let keep_sealed = |lua: &mut Lua| {
            refuse_unknown_names(lua);
            lua.freeze(-1, true);
            lua.keep()
        };
        lua.push_table(0, 0);
        let table = keep_sealed(lua);
        redis::push_for_loading(lua, release);
        LibraryGlobals { table, early_redis: keep_sealed(lua) }
    }

    /// Gives the globals to the chunk on top of the stack, with nothing in them but a little of `redis`.
    pub fn begin_loading(self, lua: &mut Lua) {
        self.fill(lua, |lua| match lua.bytes(-1) {
            Some(b"redis") => lua.push_kept(self.early_redis),
            _ => lua.push_nil(),
        });
        lua.push_kept(self.table);
        lua.set_environment();
    }

    pub fn end_loading(self, lua: &mut Lua) {
        self.fill(lua, |lua| lua.push_copy(-2));
    }

    /// Sets each name of the sandbox to what `push_value` pushes. The name is on top, with its usual value under it.
    fn fill(self, lua: &mut Lua, push_value: impl Fn(&Lua)) {
        lua.push_kept(self.table);
        let table = lua.top();
        lua.freeze(table, false);
        lua.push_copy(Lua::GLOBALS);
        lua.each_pair(|lua| {
            lua.push_copy(-2);
            push_value(lua);
            lua.set(table);
            true
        });
        lua.freeze(table, true);
        lua.pop(2);
    }
}

fn refuse_unknown_names(lua: &mut Lua) {
    lua.push_table(0, 1);
    lua.push_function(unknown_name, 0);
    lua.set_field(c"__index");
    lua.freeze(-1, true);
    lua.set_metatable();
}

extern "C-unwind" fn unknown_name(lua: &mut Lua) -> i32 {
    if lua.top() != 2 {
        lua.fail("Wrong number of arguments to luaProtectedTableError");
    }
    let Some(name) = lua.bytes(2) else {
        lua.fail("Second argument to luaProtectedTableError must be a string or number")
    };
    lua.fail([b"Script attempted to access nonexistent global variable '", until_zero(name), b"'"].concat())
}
