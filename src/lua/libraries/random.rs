//! `math.random`, which in Redis is POSIX's `lrand48`, the same on every platform.

use super::Functions;
use crate::lua::vm::Lua;

pub const FUNCTIONS: Functions = &[(c"random", random), (c"randomseed", randomseed)];

/// The generator's state. It carries on from one script to the next.
#[derive(Clone, Copy)]
pub struct Random(u64);

impl Default for Random {
    fn default() -> Random {
        Random::seeded(0x1234_abcd)
    }
}

impl Random {
    fn seeded(seed: i32) -> Random {
        Random(u64::from(seed as u32) << 16 | 0x330e)
    }

    /// From 0 up to, but not including, 1.
    fn fraction(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(0x5_deec_e66d).wrapping_add(0xb) & ((1 << 48) - 1);
        f64::from((self.0 >> 17) as i32 % i32::MAX) / f64::from(i32::MAX)
    }
}

extern "C-unwind" fn random(lua: &mut Lua) -> i32 {
    let fraction = lua.session(|session| session.host().random().fraction());
    let (low, high) = match lua.top() {
        0 => {
            lua.push_number(fraction);
            return 1;
        }
        1 => (1, lua.int_argument(1)),
        2 => (lua.int_argument(1), lua.int_argument(2)),
        _ => lua.fail("wrong number of arguments"),
    };
    if low > high {
        lua.bad_argument(lua.top(), "interval is empty");
    }
    let width = high.wrapping_sub(low).wrapping_add(1);
    lua.push_number((fraction * f64::from(width)).floor() + f64::from(low));
    1
}

extern "C-unwind" fn randomseed(lua: &mut Lua) -> i32 {
    let seed = lua.int_argument(1);
    lua.session(|session| *session.host().random() = Random::seeded(seed));
    0
}
