//! Standard functions that Redis changes, or that need a guard.

use std::ffi::CString;

use super::{Functions, check_output};
use crate::lua::until_zero;
use crate::lua::vm::{self, Lua, Type};

pub const BASE: Functions = &[(c"pcall", pcall), (c"xpcall", xpcall), (c"load", load)];
pub const STRING: Functions = &[(c"rep", repeat)];
pub const OS: Functions = &[(c"clock", clock)];

/// Gives the text of an error table, so that a failed `redis.call` is caught as a string.
extern "C-unwind" fn pcall(lua: &mut Lua) -> i32 {
    if lua.top() == 0 {
        // Redis goes on to call a boolean here, and reports that.
        lua.push_bool(true);
    }
    lua.push_bool(true);
    lua.insert(1);
    if lua.protected_call(lua.top() - 2, Lua::ALL_RESULTS, 0) {
        return lua.top();
    }
    if lua.type_of(2) == Type::Table {
        // As in Redis, a field that is not text stays on as a third result.
        lua.index(2, c"err");
        if matches!(lua.type_of(3), Type::String | Type::Number) {
            lua.replace(2);
        }
    }
    lua.push_bool(false);
    lua.replace(1);
    lua.top()
}

/// Makes room for its first result beforehand. Lua's own overruns its frame when there are many others.
extern "C-unwind" fn xpcall(lua: &mut Lua) -> i32 {
    if lua.type_of(2) == Type::Absent {
        lua.bad_argument(2, "value expected");
    }
    lua.set_top(2);
    lua.push_bool(true);
    lua.push_copy(1);
    if !lua.protected_call(0, Lua::ALL_RESULTS, 2) {
        lua.push_bool(false);
        lua.replace(3);
    }
    lua.top() - 2
}

/// Reads all the pieces before it compiles them: Lua's parser is not safe from a reader that collects garbage.
extern "C-unwind" fn load(lua: &mut Lua) -> i32 {
    let name = if lua.is_nil(2) { b"=(load)" } else { until_zero(lua.bytes_argument(2)) };
    let name = CString::new(name).unwrap_or_default();
    if lua.type_of(1) != Type::Function {
        lua.wrong_type(1, "function");
    }
    if read_pieces(lua).is_some_and(|source| lua.compile(&source, &name)) {
        return 1;
    }
    lua.push_nil();
    lua.insert(-2);
    2
}

/// Leaves an error on the stack if it returns nothing.
fn read_pieces(lua: &mut Lua) -> Option<Vec<u8>> {
    let mut source = Vec::new();
    loop {
        lua.set_top(1);
        lua.push_copy(1);
        lua.protected_call(0, 1, 0).then_some(())?;
        match lua.bytes(-1) {
            Some(piece @ [_, ..]) => source.extend_from_slice(piece),
            None if !lua.is_nil(-1) => {
                lua.push_bytes(b"reader function must return a string");
                return None;
            }
            _ => return Some(source),
        }
        check_output(lua, &source);
    }
}

/// Knows the size before it starts, so that it is quick and refuses too much at once.
extern "C-unwind" fn repeat(lua: &mut Lua) -> i32 {
    let (text, times) = (lua.bytes_argument(1), lua.int_argument(2).max(0) as usize);
    lua.check_memory(text.len().saturating_mul(times));
    lua.push_bytes(&text.repeat(if text.is_empty() { 0 } else { times }));
    1
}

extern "C-unwind" fn clock(lua: &mut Lua) -> i32 {
    lua.push_number(vm::cpu_seconds());
    1
}
