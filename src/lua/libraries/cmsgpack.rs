//! The `cmsgpack` library: MessagePack without its binary and extension types.

use rmp::Marker;
use rmp::encode::{self, ByteBuf};

use super::{add, add_texts, check_output};
use crate::lua::number;
use crate::lua::vm::{Lua, Type};

/// A table nested deeper than this is packed as nil.
const MOST_NESTING: usize = 16;

pub fn push(lua: &mut Lua) {
    lua.push_table(0, 8);
    add(
        lua,
        &[(c"pack", pack), (c"unpack", unpack), (c"unpack_one", unpack_one), (c"unpack_limit", unpack_limit)],
    );
    add_texts(lua, &[(c"_NAME", "cmsgpack"), (c"_VERSION", "lua-cmsgpack 0.4.0")]);
}

extern "C-unwind" fn pack(lua: &mut Lua) -> i32 {
    let count = lua.top();
    if count == 0 {
        lua.bad_argument(0, "MessagePack pack needs input.");
    }
    if !lua.has_room(count) {
        lua.bad_argument(0, "Too many arguments for MessagePack pack.");
    }
    let mut out = ByteBuf::with_capacity(128);
    for at in 1..=count {
        lua.push_copy(at);
        write_value(lua, 0, &mut out);
    }
    lua.push_bytes(out.as_slice());
    1
}

/// Writing to memory cannot fail.
fn written<T, E>(_: Result<T, E>) {}

/// Packs the value on top of the stack and pops it.
fn write_value(lua: &mut Lua, depth: usize, out: &mut ByteBuf) {
    match lua.type_of(-1) {
        Type::String => {
            let text = lua.bytes(-1).unwrap_or_default();
            written(encode::write_str_len(out, text.len() as u32));
            out.as_mut_vec().extend_from_slice(text);
        }
        Type::Number => match lua.number(-1) {
            value if number::to_long(value) as f64 == value => written(encode::write_sint(out, value as i64)),
            value if f64::from(value as f32) == value => written(encode::write_f32(out, value as f32)),
            value => written(encode::write_f64(out, value)),
        },
        Type::Boolean => written(encode::write_bool(out, lua.truth(-1))),
        Type::Table if depth < MOST_NESTING => write_table(lua, depth + 1, out),
        _ => written(encode::write_nil(out)),
    }
    lua.pop(1);
    check_output(lua, out.as_slice());
}

/// A table is an array if its keys are exactly 1 to some n.
fn write_table(lua: &mut Lua, depth: usize, out: &mut ByteBuf) {
    lua.need_room(3, "in function table_is_an_array");
    let (mut count, mut greatest) = (0, Some(0.0));
    lua.each_pair(|lua| {
        count += 1;
        greatest = greatest.and_then(|greatest| Some(super::array_index(lua, -2)?.max(greatest)));
        true
    });
    if greatest == Some(count.into()) {
        written(encode::write_array_len(out, count as u32));
        for at in 1..=count {
            lua.get_item(-1, at);
            write_value(lua, depth, out);
        }
    } else {
        written(encode::write_map_len(out, count as u32));
        lua.each_pair(|lua| {
            lua.push_copy(-2);
            write_value(lua, depth, out);
            write_value(lua, depth, out);
            true
        });
    }
}

extern "C-unwind" fn unpack(lua: &mut Lua) -> i32 {
    lua.with_bytes_argument(1, |lua, data| unpack_values(lua, data, 0, 0))
}

extern "C-unwind" fn unpack_one(lua: &mut Lua) -> i32 {
    let offset = lua.long_argument_or(2, 0);
    lua.with_bytes_argument(1, |lua, data| unpack_values(lua, data, 1, offset))
}

extern "C-unwind" fn unpack_limit(lua: &mut Lua) -> i32 {
    let (limit, offset) = (lua.long_argument(2), lua.long_argument_or(3, 0));
    lua.with_bytes_argument(1, |lua, data| unpack_values(lua, data, limit, offset))
}

/// With neither a limit nor an offset, pushes every value. Otherwise the next offset comes first: -1 at the end.
fn unpack_values(lua: &mut Lua, data: &[u8], limit: i64, offset: i64) -> i32 {
    let (length, everything) = (data.len(), limit == 0 && offset == 0);
    let shown = offset as i32;
    if offset < 0 || limit < 0 {
        lua.fail(format!("Invalid request to unpack with offset of {shown} and limit of {length}."));
    }
    let Some(rest) = data.get(offset as usize..) else {
        lua.fail(format!("Start offset {shown} greater than input length {length}."))
    };
    lua.set_top(1);
    let mut reader = Reader { lua, rest };
    while !reader.rest.is_empty() && (everything || i64::from(reader.lua.top()) <= limit) {
        reader.value();
    }
    let left = reader.rest.len();
    if !everything {
        lua.need_room(1, "in function mp_unpack_full");
        lua.push_number(if left == 0 { -1.0 } else { (length - left) as f64 });
        lua.insert(2);
    }
    lua.top() - 1
}

struct Reader<'a> {
    lua: &'a mut Lua,
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> &'a [u8] {
        self.rest.split_off(..length).unwrap_or_else(|| self.lua.fail("Missing bytes in input."))
    }

    fn unsigned(&mut self, length: usize) -> u64 {
        self.take(length).iter().fold(0, |value, byte| value << 8 | u64::from(*byte))
    }

    fn value(&mut self) {
        let marker = Marker::from_u8(self.take(1)[0]);
        self.lua.need_room(1, "too many return values at once; use unpack_one or unpack_limit instead.");
        match marker {
            Marker::Null => self.lua.push_nil(),
            Marker::True | Marker::False => self.lua.push_bool(marker == Marker::True),
            Marker::FixPos(value) => self.lua.push_number(value),
            Marker::FixNeg(value) => self.lua.push_number(value),
            Marker::U8 => self.number(1, |bits| bits as u8),
            Marker::U16 => self.number(2, |bits| bits as u16),
            Marker::U32 => self.number(4, |bits| bits as u32),
            Marker::I8 => self.number(1, |bits| bits as i8),
            Marker::I16 => self.number(2, |bits| bits as i16),
            Marker::I32 => self.number(4, |bits| bits as i32),
            // Redis reads both as signed.
            Marker::U64 | Marker::I64 => self.number(8, |bits| bits as i64 as f64),
            Marker::F32 => self.number(4, |bits| f32::from_bits(bits as u32)),
            Marker::F64 => self.number(8, f64::from_bits),
            Marker::FixStr(length) => self.string(length.into()),
            Marker::Str8 => self.sized(1, Self::string),
            Marker::Str16 => self.sized(2, Self::string),
            Marker::Str32 => self.sized(4, Self::string),
            Marker::FixArray(length) => self.array(length.into()),
            Marker::Array16 => self.sized(2, Self::array),
            Marker::Array32 => self.sized(4, Self::array),
            Marker::FixMap(length) => self.map(length.into()),
            Marker::Map16 => self.sized(2, Self::map),
            Marker::Map32 => self.sized(4, Self::map),
            _ => self.lua.fail("Bad data format in input."),
        }
    }

    /// Pushes the number that `convert` makes of the next `width` bytes.
    fn number<T: Into<f64>>(&mut self, width: usize, convert: impl FnOnce(u64) -> T) {
        let bits = self.unsigned(width);
        self.lua.push_number(convert(bits));
    }

    /// Reads a length of `width` bytes, and then what has that length.
    fn sized(&mut self, width: usize, read: fn(&mut Self, usize)) {
        let length = self.unsigned(width) as usize;
        read(self, length);
    }

    fn string(&mut self, length: usize) {
        let bytes = self.take(length);
        self.lua.push_bytes(bytes);
    }

    fn array(&mut self, length: usize) {
        self.lua.push_table(0, 0);
        self.lua.need_room(1, "in function mp_decode_to_lua_array");
        for at in 1..=length {
            self.lua.push_number(at as f64);
            self.entry_value();
        }
    }

    fn map(&mut self, length: usize) {
        self.lua.push_table(0, 0);
        for _ in 0..length {
            self.value();
            self.entry_value();
        }
    }

    fn entry_value(&mut self) {
        self.value();
        self.lua.set(-3);
        self.lua.tick(1);
    }
}
