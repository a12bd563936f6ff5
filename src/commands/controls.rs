//! What a test can do to an engine that no command can.

use super::scripting;
use crate::dispatch::tick;
use crate::engine::Context;
use crate::engine::stats::Stats;
use crate::protocol::Result;

/// Moves the clock on, and does all that falls due.
pub fn advance_clock(cx: &mut Context, microseconds: i64) {
    cx.state.clock.advance(microseconds);
    cx.state.wake_sleepers();
    tick(cx);
}

/// As a server that stops and starts again, from a fresh dump or from nothing. Settings and users stay,
/// as they would in a configuration file.
pub fn restart(cx: &mut Context, keep_data: bool) -> Result<()> {
    cx.state.hang_up_on_all();
    scripting::flush_script_cache(cx);
    if !keep_data {
        scripting::replace_libraries(cx, &[])?;
        cx.drop_modules();
        cx.flush(0..cx.state.databases());
    }
    let started_at = cx.now();
    let state = &mut *cx.state;
    state.stats = Stats { started_at, ..Stats::default() };
    (state.diagnostics, state.tracking, state.pause, state.acl.log) = Default::default();
    state.availability.restart();
    Ok(())
}
