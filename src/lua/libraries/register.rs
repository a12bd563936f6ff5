//! `redis.register_function`, and the flags that functions and scripts declare.

use super::redis::raise;
use crate::lua::until_zero;
use crate::lua::vm::{Handle, Lua, Type};
use crate::protocol::{Bytes, Error, Keyword, Result};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Flags(u8);

impl Flags {
    pub const NO_WRITES: Flags = Flags(1);
    pub const ALLOW_OOM: Flags = Flags(2);
    pub const NO_CLUSTER: Flags = Flags(8);
    pub const ALLOW_CROSS_SLOT_KEYS: Flags = Flags(16);
    /// In the order of their bits.
    const NAMES: [&str; 5] = ["no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys"];

    /// These flags and the one called `name`, if there is such a flag.
    pub fn with(self, name: &[u8]) -> Option<Flags> {
        Flags::NAMES.iter().position(|known| known.as_bytes() == name).map(|bit| Flags(self.0 | 1 << bit))
    }

    #[inline]
    pub fn has(self, flag: Flags) -> bool {
        self.0 & flag.0 != 0
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Flags::NAMES.into_iter().zip(0..).filter(move |(_, bit)| self.0 >> bit & 1 == 1).map(|(name, _)| name)
    }
}

/// A function of a library.
#[derive(Clone)]
pub struct Registered {
    pub name: Bytes,
    pub description: Option<Bytes>,
    pub flags: Flags,
    pub callback: Handle,
}

/// Checks the name of a library or of a function.
pub fn check_name(name: &[u8]) -> Result<()> {
    if name.is_empty() || !name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Err(Error::fixed(
            "ERR Library names can only contain letters, numbers, or underscores(_) and must be at least one character long",
        ));
    }
    Ok(())
}

/// What the arguments say. The callback is left at index 2.
#[derive(Default)]
struct Described {
    name: Option<Bytes>,
    description: Option<Bytes>,
    flags: Flags,
}

pub extern "C-unwind" fn register_function(lua: &mut Lua) -> i32 {
    if lua.session(|session| session.registered.borrow().is_none()) {
        raise(lua, "ERR redis.register_function can only be called on FUNCTION LOAD command");
    }
    let Described { name, description, flags } = match lua.top() {
        1 => named_arguments(lua),
        2 => positional_arguments(lua),
        _ => raise(lua, "ERR wrong number of arguments to redis.register_function"),
    };
    let Some(name) = name else {
        raise(lua, "ERR redis.register_function must get a function name argument")
    };
    if lua.is_nil(2) {
        raise(lua, "ERR redis.register_function must get a callback argument");
    }
    check_name(&name).unwrap_or_else(|error| raise(lua, error.text()));
    let is_taken = |other: &Registered| other.name.eq_ignore_ascii_case(&name);
    if lua.session(|session| session.registered.borrow().iter().flatten().any(is_taken)) {
        raise(lua, "ERR Function already exists in the library");
    }
    lua.push_copy(2);
    let function = Registered { name, description, flags, callback: lua.keep() };
    lua.session(|session| session.registered.borrow_mut().get_or_insert_default().push(function));
    0
}

fn wrong_type(lua: &mut Lua, argument: &str, wanted: &str) -> ! {
    raise(lua, format!("ERR {argument} to redis.register_function must be a {wanted}"))
}

fn text(lua: &mut Lua, index: i32, argument: &str) -> Option<Bytes> {
    lua.bytes(index).map(Bytes::from).or_else(|| wrong_type(lua, argument, "string"))
}

fn positional_arguments(lua: &mut Lua) -> Described {
    let name = text(lua, 1, "first argument");
    if lua.type_of(2) != Type::Function {
        wrong_type(lua, "second argument", "function");
    }
    Described { name, ..Described::default() }
}

fn named_arguments(lua: &mut Lua) -> Described {
    if lua.type_of(1) != Type::Table {
        raise(
            lua,
            "ERR calling redis.register_function with a single argument is only applicable to Lua table (representing named arguments).",
        );
    }
    let mut described = Described::default();
    lua.push_nil();
    lua.push_copy(1);
    lua.each_pair(|lua| {
        let Some(key) = lua.bytes(-2) else {
            raise(lua, "ERR named argument key given to redis.register_function is not a string")
        };
        match &*Keyword::new(until_zero(key)) {
            b"FUNCTION_NAME" => described.name = text(lua, -1, "function_name argument given"),
            b"DESCRIPTION" => described.description = text(lua, -1, "description argument given"),
            b"CALLBACK" if lua.type_of(-1) == Type::Function => lua.replace(2),
            b"CALLBACK" => wrong_type(lua, "callback argument given", "function"),
            b"FLAGS" if lua.type_of(-1) == Type::Table => described.flags = flags(lua),
            b"FLAGS" => wrong_type(lua, "flags argument", "table representing function flags"),
            _ => raise(lua, "ERR unknown argument given to redis.register_function"),
        }
        true
    });
    described
}

/// Reads the list on top of the stack.
fn flags(lua: &mut Lua) -> Flags {
    let mut flags = Flags::default();
    for at in 1.. {
        lua.get_item(-1, at);
        if lua.is_nil(-1) {
            break;
        }
        let more = lua.bytes(-1).and_then(|name| flags.with(&until_zero(name).to_ascii_lowercase()));
        flags = more.unwrap_or_else(|| raise(lua, "ERR unknown flag given"));
        lua.pop(1);
    }
    flags
}
