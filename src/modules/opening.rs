//! A key that one of Redis's modules opens for writing counts as written, even if nothing changes or the
//! command fails.

use crate::engine::Context;

/// Does `work`, and then reports `key` as written, with no event.
#[inline]
pub fn writing<T>(cx: &mut Context, key: &[u8], work: impl FnOnce(&mut Context) -> T) -> T {
    let outcome = work(cx);
    cx.changed_quietly(key);
    outcome
}
