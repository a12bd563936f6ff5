//! The `bit` library: operations on signed 32-bit numbers.

use super::Functions;
use crate::lua::vm::{Lua, Type};

/// Adding this leaves a number's rounded low bits at the bottom of the sum's mantissa.
const BIAS: f64 = (3u64 << 51) as f64;

/// Makes a function from what it computes with the Lua state.
macro_rules! computing {
    ($compute:expr) => {{
        extern "C-unwind" fn function(lua: &mut Lua) -> i32 {
            let compute: fn(&Lua) -> i32 = $compute;
            lua.push_number(compute(lua));
            1
        }
        function
    }};
}

pub const FUNCTIONS: Functions = &[
    (c"tobit", computing!(|lua| bits(lua, 1))),
    (c"bnot", computing!(|lua| !bits(lua, 1))),
    (c"bswap", computing!(|lua| bits(lua, 1).swap_bytes())),
    (c"band", computing!(|lua| fold(lua, |left, right| left & right))),
    (c"bor", computing!(|lua| fold(lua, |left, right| left | right))),
    (c"bxor", computing!(|lua| fold(lua, |left, right| left ^ right))),
    (c"lshift", computing!(|lua| bits(lua, 1) << distance(lua))),
    (c"rshift", computing!(|lua| (bits(lua, 1) as u32 >> distance(lua)) as i32)),
    (c"arshift", computing!(|lua| bits(lua, 1) >> distance(lua))),
    (c"rol", computing!(|lua| bits(lua, 1).rotate_left(distance(lua)))),
    (c"ror", computing!(|lua| bits(lua, 1).rotate_right(distance(lua)))),
    (c"tohex", tohex),
];

fn bits(lua: &Lua, at: i32) -> i32 {
    (lua.number_argument(at) + BIAS).to_bits() as i32
}

fn distance(lua: &Lua) -> u32 {
    bits(lua, 2) as u32 % 32
}

/// Takes the first argument and then the rest from the last, which decides the one that an error names.
fn fold(lua: &Lua, combine: fn(i32, i32) -> i32) -> i32 {
    (2..=lua.top()).rev().fold(bits(lua, 1), |result, at| combine(result, bits(lua, at)))
}

/// A negative number of digits asks for upper case.
extern "C-unwind" fn tohex(lua: &mut Lua) -> i32 {
    let value = bits(lua, 1);
    let digits = if lua.type_of(2) == Type::Absent { 8 } else { bits(lua, 2) };
    let text = if digits < 0 { format!("{value:08X}") } else { format!("{value:08x}") };
    lua.push_bytes(&text.as_bytes()[8 - digits.unsigned_abs().min(8) as usize..]);
    1
}
