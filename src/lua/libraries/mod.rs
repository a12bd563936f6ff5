//! The libraries that Redis adds to Lua, and its versions of some standard functions.

mod bit;
mod cjson;
mod cmsgpack;
mod random;
pub mod redis;
mod register;
mod standard;
mod structs;

pub use random::Random;
pub use redis::{ALREADY_COUNTED, push_command_error};
pub use register::{Flags, Registered, check_name};

use std::ffi::CStr;

use super::sandbox::{Kind, Release};
use super::vm::{Function, Lua, Type};

type Functions<'a> = &'a [(&'a CStr, Function)];

/// Adds the libraries to the globals, which are on top of the stack.
pub fn open(lua: &mut Lua, kind: Kind, release: Release) {
    add(lua, standard::BASE);
    for (name, functions) in [(c"string", standard::STRING), (c"math", random::FUNCTIONS)] {
        lua.get_field(name);
        add(lua, functions);
        lua.pop(1);
    }
    for (name, functions) in
        [(c"os", standard::OS), (c"bit", bit::FUNCTIONS), (c"struct", structs::FUNCTIONS)]
    {
        lua.push_table(0, functions.len());
        add(lua, functions);
        lua.set_field(name);
    }
    cjson::new(lua);
    lua.set_field(c"cjson");
    cmsgpack::push(lua);
    lua.set_field(c"cmsgpack");
    redis::push(lua, kind, release);
    lua.set_field(c"redis");
}

/// Adds functions to the table on top of the stack.
fn add(lua: &mut Lua, functions: Functions) {
    for &(name, function) in functions {
        lua.push_function(function, 0);
        lua.set_field(name);
    }
}

fn add_texts(lua: &mut Lua, texts: &[(&CStr, &str)]) {
    for (name, text) in texts {
        lua.push_bytes(text.as_bytes());
        lua.set_field(name);
    }
}

/// Counts a step in building `output`, which a small value can make endless.
#[inline]
fn check_output(lua: &Lua, output: &[u8]) {
    lua.tick(1);
    lua.check_memory(output.len());
}

/// The key at `index`, if it is a whole number from 1 up.
#[inline]
fn array_index(lua: &Lua, index: i32) -> Option<f64> {
    (lua.type_of(index) == Type::Number)
        .then(|| lua.number(index))
        .filter(|&key| key >= 1.0 && key.floor() == key)
}
