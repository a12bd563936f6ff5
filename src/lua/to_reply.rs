//! The value that a script returns, as a reply.

use std::ffi::CStr;

use super::libraries::ALREADY_COUNTED;
use super::session::Session;
use super::vm::{Exhausted, Lua, Type};
use super::{Outcome, number, until_zero};
use crate::memory::Growing;
use crate::protocol::{Bytes, Error, Protocol, Reply};

/// What a level of nesting takes of the caller's stack when the reply is dropped.
const STACK_PER_LEVEL: usize = 256;

/// Converts the value on top of the stack. `callers_stack` is the room that the caller's thread has left.
#[inline]
pub fn convert(lua: &mut Lua, session: &Session, callers_stack: usize) -> Outcome {
    let mut converter = Converter {
        protocol: session.protocol.get(),
        levels_left: callers_stack / STACK_PER_LEVEL,
        bytes: 0,
        limit: session.memory_limit,
        growing: Growing::default(),
        exhausted: None,
        counted: false,
    };
    let reply = converter.value(lua);
    if let Some(whose) = converter.exhausted {
        return Outcome { reply: Err(session.memory_error(whose)), counted: false };
    }
    match reply {
        Reply::Error(error) => Outcome { reply: Err(error), counted: converter.counted },
        reply => Outcome { reply: Ok(reply), counted: false },
    }
}

struct Converter {
    protocol: Protocol,
    levels_left: usize,
    /// A small table that holds itself twice makes an endless reply.
    bytes: usize,
    limit: usize,
    growing: Growing,
    exhausted: Option<Exhausted>,
    counted: bool,
}

impl Converter {
    /// Converts the value on top of the stack and pops it.
    fn value(&mut self, lua: &mut Lua) -> Reply {
        let reply = match lua.type_of(-1) {
            Type::String => Reply::Bulk(self.copy(lua.bytes(-1).unwrap_or_default())),
            Type::Number => Reply::Int(number::to_long(lua.number(-1))),
            Type::Boolean if self.protocol == Protocol::Resp3 => Reply::Bool(lua.truth(-1)),
            Type::Boolean if lua.truth(-1) => Reply::Int(1),
            Type::Table => self.table(lua),
            _ => Reply::Nil,
        };
        lua.pop(1);
        reply
    }

    fn spend(&mut self, bytes: usize) -> bool {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > self.limit {
            self.exhausted.get_or_insert(Exhausted::Script);
        } else if self.exhausted.is_none() && !self.growing.may_reach(self.bytes) {
            self.exhausted = Some(Exhausted::Process);
        }
        self.exhausted.is_none()
    }

    fn copy(&mut self, data: &[u8]) -> Bytes {
        if self.spend(data.len()) { data.into() } else { Bytes::EMPTY }
    }

    fn table(&mut self, lua: &mut Lua) -> Reply {
        if self.levels_left == 0 || !lua.has_room(4) {
            return Reply::Error(Error::fixed("ERR reached lua stack limit"));
        }
        self.levels_left -= 1;
        let special = if lua.plain_array_size(-1).is_none() { self.special(lua) } else { None };
        let reply = special.unwrap_or_else(|| self.array(lua));
        self.levels_left += 1;
        reply
    }

    fn array(&mut self, lua: &mut Lua) -> Reply {
        // Holes can make the length far more than the number of items.
        let mut items = Vec::with_capacity(lua.length(-1).min(128));
        self.spend(items.capacity() * size_of::<Reply>());
        for at in 1.. {
            lua.get_item(-1, at);
            if lua.is_nil(-1) || !self.grow(&mut items) {
                break;
            }
            items.push(self.value(lua));
        }
        lua.pop(1);
        Reply::Array(items)
    }

    /// Makes room for one more item, if the limit allows.
    fn grow(&mut self, items: &mut Vec<Reply>) -> bool {
        let more = if items.len() == items.capacity() { items.len().max(4) } else { 0 };
        let allowed = self.spend(more * size_of::<Reply>());
        items.reserve_exact(if allowed { more } else { 0 });
        allowed
    }

    /// The reply that a field of the table asks for, if any does.
    fn special(&mut self, lua: &mut Lua) -> Option<Reply> {
        self.field(lua, c"err", Type::String, Self::error)
            .or_else(|| {
                self.field(lua, c"ok", Type::String, |this, lua| {
                    Some(Reply::Status(this.line(lua, until_zero)))
                })
            })
            .or_else(|| {
                self.field(lua, c"double", Type::Number, |_, lua| Some(Reply::Double(lua.number(-1))))
            })
            .or_else(|| {
                self.field(lua, c"big_number", Type::String, |this, lua| {
                    Some(Reply::BigNumber(this.line(lua, |all| all)))
                })
            })
            .or_else(|| self.field(lua, c"verbatim_string", Type::Table, Self::verbatim))
            .or_else(|| {
                self.field(lua, c"map", Type::Table, |this, lua| {
                    Some(Reply::Map(this.entries(lua, &[-2, -1])))
                })
            })
            .or_else(|| {
                self.field(lua, c"set", Type::Table, |this, lua| Some(Reply::Set(this.entries(lua, &[-2]))))
            })
    }

    /// Calls `read` with a field on top of the stack, if it has the type `wanted`.
    fn field<T>(
        &mut self,
        lua: &mut Lua,
        name: &CStr,
        wanted: Type,
        read: impl FnOnce(&mut Self, &mut Lua) -> Option<T>,
    ) -> Option<T> {
        let found = if lua.get_field(name) == wanted { read(self, lua) } else { None };
        lua.pop(1);
        found
    }

    /// The chosen part of the string on top, with spaces for its line breaks.
    fn line(&mut self, lua: &Lua, part: fn(&[u8]) -> &[u8]) -> Bytes {
        let text = self.copy(part(lua.bytes(-1).unwrap_or_default()));
        if memchr::memchr2(b'\r', b'\n', &text).is_none() {
            return text;
        }
        text.iter()
            .map(|&byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte })
            .collect::<Vec<_>>()
            .into()
    }

    fn error(&mut self, lua: &mut Lua) -> Option<Reply> {
        let text = self.line(lua, |text| {
            let text = until_zero(text);
            &text[..text.iter().rposition(|byte| !matches!(byte, b'\r' | b'\n')).map_or(0, |last| last + 1)]
        });
        lua.push_copy(-2);
        lua.get_field(ALREADY_COUNTED);
        self.counted = lua.truth(-1);
        lua.pop(2);
        Some(Reply::Error(Error::new(&*text)))
    }

    fn verbatim(&mut self, lua: &mut Lua) -> Option<Reply> {
        let mut head = *b"   :";
        let format = self
            .field(lua, c"format", Type::String, |this, lua| Some(this.copy(until_zero(lua.bytes(-1)?))))?;
        head[..3].iter_mut().zip(format.iter()).for_each(|(to, from)| *to = *from);
        self.field(lua, c"string", Type::String, |this, lua| {
            Some(Reply::Verbatim(this.copy(&[&head, lua.bytes(-1)?].concat())))
        })
    }

    /// Converts the `parts` of each pair: -2 is its key and -1 its value.
    fn entries(&mut self, lua: &mut Lua, parts: &[i32]) -> Vec<Reply> {
        let mut items = Vec::new();
        lua.each_pair(|lua| {
            parts.iter().all(|&part| {
                let allowed = self.grow(&mut items);
                if allowed {
                    lua.push_copy(part);
                    items.push(self.value(lua));
                }
                allowed
            })
        });
        items
    }
}
