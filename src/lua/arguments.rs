//! A call's keys and arguments: the globals KEYS and ARGV for a script, two parameters for a function.

use std::ffi::CStr;

use super::Kind;
use super::from_reply::array_size;
use super::vm::{Handle, Lua};
use crate::protocol::Argv;

/// The tables that the last script had. No script can keep one, so the next may have them again.
#[derive(Default)]
pub struct Arguments {
    keys: Option<Handle>,
    arguments: Option<Handle>,
}

impl Arguments {
    /// Returns how many values it has left on the stack.
    #[inline]
    pub fn pass(&mut self, lua: &mut Lua, kind: Kind, keys: Argv, arguments: Argv) -> i32 {
        if kind == Kind::Scripts {
            set_global(lua, c"KEYS", &mut self.keys, keys);
            set_global(lua, c"ARGV", &mut self.arguments, arguments);
            return 0;
        }
        for words in [keys, arguments] {
            lua.push_table(array_size(words.len()), 0);
            lua.set_strings(words);
        }
        2
    }
}

#[inline]
fn set_global(lua: &mut Lua, name: &CStr, kept: &mut Option<Handle>, words: Argv) {
    let (top, size) = (lua.top(), array_size(words.len()));
    let fits = kept.is_some_and(|table| {
        lua.push_kept(table);
        lua.plain_array_size(-1) == Some(size)
    });
    if !fits {
        lua.push_copy(Lua::GLOBALS);
        lua.push_table(size, 0);
        lua.push_copy(-1);
        if let Some(old) = kept.replace(lua.keep()) {
            lua.release(old);
        }
        lua.freeze(Lua::GLOBALS, false);
        lua.set_field(name);
        lua.freeze(Lua::GLOBALS, true);
        lua.get_field(name);
    }
    lua.set_strings(words);
    for unused in words.len() + 1..=size {
        lua.push_nil();
        lua.set_item(unused as i32);
    }
    lua.set_top(top);
}
