//! The `cjson` library and its settings.

mod decode;
mod encode;

use std::ffi::CStr;
use std::ops::RangeInclusive;

use super::{Functions, add, add_texts};
use crate::lua::vm::{Lua, Type};
use crate::lua::{number, until_zero};

/// A table whose metatable has this field is encoded as an array, even if it is empty.
const ARRAY_MARK: &CStr = c"__is_cjson_array";

/// What follows a backslash in a JSON string, and the byte that it stands for.
const ESCAPES: [(u8, u8); 8] = [
    (b'"', b'"'),
    (b'\\', b'\\'),
    (b'/', b'/'),
    (b'n', b'\n'),
    (b'r', b'\r'),
    (b't', b'\t'),
    (b'b', 8),
    (b'f', 12),
];

/// The values of a switch. Only `encode_invalid_numbers` has the third.
const CHOICES: [&[u8]; 3] = [b"off", b"on", b"null"];
const OFF: i32 = 0;
const ON: i32 = 1;
const NULL: i32 = 2;

/// Each copy of the library has its own, and they outlast the script that changes them.
#[derive(Clone, Copy)]
struct Settings {
    sparse_as_object: i32,
    sparse_ratio: i32,
    sparse_safe: i32,
    encode_depth: i32,
    decode_depth: i32,
    precision: i32,
    keep_buffer: i32,
    encode_invalid_numbers: i32,
    decode_invalid_numbers: i32,
    mark_arrays: i32,
}

const DEFAULTS: Settings = Settings {
    sparse_as_object: OFF,
    sparse_ratio: 2,
    sparse_safe: 10,
    encode_depth: 1000,
    decode_depth: 1000,
    precision: number::PRECISION as i32,
    keep_buffer: ON,
    encode_invalid_numbers: OFF,
    decode_invalid_numbers: ON,
    mark_arrays: OFF,
};

enum Allowed {
    /// This many of `CHOICES`.
    Choice(usize),
    Within(RangeInclusive<i32>),
}

use Allowed::{Choice, Within};

/// Makes a function that changes the settings it is given values for, and returns them all.
macro_rules! setting {
    ($($field:ident: $allowed:expr),+) => {{
        extern "C-unwind" fn function(lua: &mut Lua) -> i32 {
            configure(lua, &[$((|settings| &mut settings.$field, $allowed)),+])
        }
        function
    }};
}

const FUNCTIONS: Functions = &[
    (c"encode", encode::encode),
    (c"decode", decode::decode),
    (
        c"encode_sparse_array",
        setting!(sparse_as_object: Choice(2), sparse_ratio: Within(0..=i32::MAX), sparse_safe: Within(0..=i32::MAX)),
    ),
    (c"encode_max_depth", setting!(encode_depth: Within(1..=i32::MAX))),
    (c"decode_max_depth", setting!(decode_depth: Within(1..=i32::MAX))),
    (c"encode_number_precision", setting!(precision: Within(1..=DEFAULTS.precision))),
    (c"encode_keep_buffer", setting!(keep_buffer: Choice(2))),
    (c"encode_invalid_numbers", setting!(encode_invalid_numbers: Choice(3))),
    (c"decode_invalid_numbers", setting!(decode_invalid_numbers: Choice(2))),
    (c"decode_array_with_array_mt", setting!(mark_arrays: Choice(2))),
];

/// Pushes a copy of the library with the default settings.
pub extern "C-unwind" fn new(lua: &mut Lua) -> i32 {
    lua.push_shared(DEFAULTS);
    lua.push_table(0, 16);
    for &(name, function) in FUNCTIONS {
        lua.push_copy(-2);
        lua.push_function(function, 1);
        lua.set_field(name);
    }
    lua.replace(-2);
    add(lua, &[(c"new", new)]);
    add_texts(lua, &[(c"_NAME", "cjson"), (c"_VERSION", "2.1.0")]);
    lua.push_null();
    lua.set_field(c"null");
    1
}

/// The settings for `encode` or `decode`, which take exactly one argument.
fn settings_for_one_argument(lua: &Lua) -> Settings {
    if lua.top() != 1 {
        lua.bad_argument(1, "expected 1 argument");
    }
    lua.shared().get()
}

type Field = fn(&mut Settings) -> &mut i32;

fn configure(lua: &mut Lua, fields: &[(Field, Allowed)]) -> i32 {
    let count = fields.len() as i32;
    if lua.top() > count {
        lua.bad_argument(count + 1, "found too many arguments");
    }
    lua.set_top(count);
    let shared = lua.shared::<Settings>();
    for ((field, allowed), at) in fields.iter().zip(1..) {
        let mut settings = shared.get();
        let value = field(&mut settings);
        if !lua.is_nil(at) {
            *value = read_setting(lua, at, allowed);
        }
        match (allowed, *value) {
            (Choice(_), NULL) => lua.push_bytes(CHOICES[NULL as usize]),
            (Choice(_), value) => lua.push_bool(value == ON),
            (Within(_), value) => lua.push_number(value),
        }
        shared.set(settings);
    }
    count
}

fn read_setting(lua: &Lua, at: i32, allowed: &Allowed) -> i32 {
    match allowed {
        Choice(_) if lua.type_of(at) == Type::Boolean => lua.truth(at).into(),
        Choice(count) => {
            let word = until_zero(lua.bytes_argument(at));
            let choice = CHOICES[..*count].iter().position(|choice| *choice == word);
            choice.unwrap_or_else(|| lua.bad_argument(at, [b"invalid option '", word, b"'"].concat())) as i32
        }
        Within(range) => match lua.int_argument(at) {
            value if range.contains(&value) => value,
            // Redis blames the first argument, whichever it was.
            _ => {
                lua.bad_argument(1, format!("expected integer between {} and {}", range.start(), range.end()))
            }
        },
    }
}
