//! `cjson.encode`.

use super::{ARRAY_MARK, NULL, OFF, ON, Settings, settings_for_one_argument};
use crate::lua::libraries::{array_index, check_output};
use crate::lua::number;
use crate::lua::vm::{Lua, Type};

const IS_ESCAPED: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 0x80 {
        table[byte as usize] = matches!(byte, ..0x20 | b'"' | b'\\' | b'/' | 0x7f);
        byte += 1;
    }
    table
};

pub extern "C-unwind" fn encode(lua: &mut Lua) -> i32 {
    let mut encoder = Encoder { settings: settings_for_one_argument(lua), out: Vec::with_capacity(256) };
    encoder.value(lua, 0);
    lua.push_bytes(&encoder.out);
    1
}

struct Encoder {
    settings: Settings,
    out: Vec<u8>,
}

impl Encoder {
    #[cold]
    fn refuse(&self, lua: &Lua, index: i32, why: &str) -> ! {
        lua.fail(format!("Cannot serialise {}: {why}", lua.type_name(index)))
    }

    /// Writes the value on top of the stack, which `depth` tables enclose.
    fn value(&mut self, lua: &mut Lua, depth: i32) {
        match lua.type_of(-1) {
            Type::String => self.string(lua, -1),
            Type::Number => self.number(lua, -1),
            Type::Boolean => self.out.extend_from_slice(if lua.truth(-1) { b"true" } else { b"false" }),
            Type::Nil | Type::Userdata => self.out.extend_from_slice(b"null"),
            Type::Table => self.table(lua, depth + 1),
            _ => self.refuse(lua, -1, "type not supported"),
        }
        check_output(lua, &self.out);
    }

    fn number(&mut self, lua: &Lua, index: i32) {
        let value = lua.number(index);
        match (value.is_finite(), self.settings.encode_invalid_numbers) {
            (false, OFF) => self.refuse(lua, index, "must not be NaN or Inf"),
            (false, NULL) => self.out.extend_from_slice(b"null"),
            _ if value.is_nan() => self.out.extend_from_slice(b"nan"),
            _ => number::with_general(value, self.settings.precision as usize, |text| {
                self.out.extend_from_slice(text)
            }),
        }
    }

    fn string(&mut self, lua: &Lua, index: i32) {
        let mut rest = lua.bytes(index).unwrap_or_default();
        self.out.push(b'"');
        while let Some(at) = rest.iter().position(|&byte| IS_ESCAPED[usize::from(byte)]) {
            self.out.extend_from_slice(&rest[..at]);
            self.escape(lua, rest[at]);
            rest = &rest[at + 1..];
        }
        self.out.extend_from_slice(rest);
        self.out.push(b'"');
    }

    fn escape(&mut self, lua: &Lua, byte: u8) {
        match super::ESCAPES.iter().find(|(_, plain)| *plain == byte) {
            Some(&(letter, _)) => self.out.extend_from_slice(&[b'\\', letter]),
            None => self.out.extend_from_slice(format!("\\u{byte:04x}").as_bytes()),
        }
        check_output(lua, &self.out);
    }

    fn table(&mut self, lua: &mut Lua, depth: i32) {
        if depth > self.settings.encode_depth || !lua.has_room(3) {
            lua.fail(format!("Cannot serialise, excessive nesting ({depth})"));
        }
        match self.marked_length(lua).or_else(|| self.array_length(lua)) {
            Some(length) => self.array(lua, length, depth),
            None => self.object(lua, depth),
        }
    }

    fn marked_length(&self, lua: &mut Lua) -> Option<i32> {
        lua.get_metatable(-1).then_some(())?;
        // Not through `__index`: a script's code must not start this far down the stack.
        lua.get_field(ARRAY_MARK);
        let marked = lua.truth(-1);
        lua.pop(2);
        marked.then(|| lua.length(-1) as i32)
    }

    /// The greatest key, if every key is an array's and they are not too sparse.
    fn array_length(&self, lua: &mut Lua) -> Option<i32> {
        let Settings { sparse_ratio, sparse_safe, .. } = self.settings;
        let (mut count, mut greatest) = (0i32, 0);
        let all_indexes = lua.each_pair(|lua| {
            count += 1;
            let Some(key) = array_index(lua, -2) else { return false };
            if key > f64::from(greatest) {
                // As in Redis, a key too large for an `int` gives way to any that follows it.
                greatest = number::to_int(key);
            }
            true
        });
        if !all_indexes || greatest <= 0 {
            return None;
        }
        if sparse_ratio == 0 || greatest <= count.wrapping_mul(sparse_ratio) || greatest <= sparse_safe {
            return Some(greatest);
        }
        if self.settings.sparse_as_object != ON {
            self.refuse(lua, -1, "excessively sparse array");
        }
        None
    }

    fn array(&mut self, lua: &mut Lua, length: i32, depth: i32) {
        self.out.push(b'[');
        for at in 1..=length {
            if at > 1 {
                self.out.push(b',');
            }
            lua.get_item(-1, at);
            self.value(lua, depth);
            lua.pop(1);
        }
        self.out.push(b']');
    }

    fn object(&mut self, lua: &mut Lua, depth: i32) {
        self.out.push(b'{');
        let start = self.out.len();
        lua.each_pair(|lua| {
            if self.out.len() > start {
                self.out.push(b',');
            }
            match lua.type_of(-2) {
                Type::String => self.string(lua, -2),
                Type::Number => {
                    self.out.push(b'"');
                    self.number(lua, -2);
                    self.out.push(b'"');
                }
                _ => self.refuse(lua, -2, "table key must be a number or string"),
            }
            self.out.push(b':');
            self.value(lua, depth);
            true
        });
        self.out.push(b'}');
    }
}
