//! How an error that a script does not catch becomes an error reply.

use super::libraries::ALREADY_COUNTED;
use super::vm::{Frame, Lua, Type};
use super::{Kind, note, until_zero};
use crate::protocol::Error;

pub struct Failure {
    pub message: Vec<u8>,
    /// From the function that raised it, outwards.
    pub frames: Vec<Frame>,
    /// Whether it came from a command, which has counted it in INFO errorstats.
    pub counted: bool,
}

/// Lua calls this with the error, while the calls that led to it are still on its stack.
pub extern "C-unwind" fn handler(lua: &mut Lua) -> i32 {
    let (message, counted) = if lua.type_of(1) == Type::Table {
        lua.index(1, c"err");
        lua.index(1, ALREADY_COUNTED);
        (until_zero(lua.bytes(-2).unwrap_or(b"ERR unknown error")).to_vec(), lua.truth(-1))
    } else {
        lua.index(Lua::GLOBALS, c"tostring");
        lua.push_copy(1);
        lua.call(1, 1);
        (general_message(lua), false)
    };
    lua.session(|session| session.fail(Failure { message, frames: lua.frames(1), counted }));
    1
}

fn general_message(lua: &Lua) -> Vec<u8> {
    [b"ERR ", until_zero(lua.bytes(-1).unwrap_or_default())].concat()
}

impl Failure {
    /// For the error on top of the stack, when Lua could not call the handler.
    pub fn unhandled(lua: &Lua) -> Failure {
        Failure { message: general_message(lua), frames: Vec::new(), counted: false }
    }

    /// The reply for a script or function called `name`.
    pub fn of_call(&self, name: &[u8], source: &[u8], kind: Kind) -> Error {
        let mut text = self.message.clone();
        let skipped = self.frames.first().is_some_and(|frame| frame.is_native);
        if let Some(frame) = self.frames.get(usize::from(skipped)) {
            let line = format!(":{}.", frame.line);
            text.extend([b" script: ", name, b", on ", &frame.source, line.as_bytes()].concat());
        }
        self.explained(text, source, kind)
    }

    /// The reply for a library that failed while it was being loaded.
    pub fn of_load(&self, source: &[u8]) -> Error {
        let text = [b"ERR Error registering functions: ", &self.message[..]].concat();
        self.explained(text, source, Kind::Functions)
    }

    fn explained(&self, text: Vec<u8>, source: &[u8], kind: Kind) -> Error {
        match note::for_failure(self, source, kind) {
            Some(note) => Error::new(text).with_note(note),
            None => Error::new(text),
        }
    }
}
