//! CONFIG.

use crate::engine::Context;
use crate::protocol::{Args, Error, Reply, Result};

/// CONFIG GET parameter [parameter ...]
pub fn config_get(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(Reply::Map(cx.order().scramble::<2>(Reply::flatten(cx.state.config.matching(args.rest())))))
}

/// CONFIG SET parameter value [parameter value ...]
pub fn config_set(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (pairs, []) = args.rest().as_chunks::<2>() else { return Err(Error::SYNTAX) };
    cx.state.configure(pairs)?;
    // Redis starts to evict on its own, without waiting for another command.
    if cx.state.config.maxmemory > 0 && !cx.in_transaction {
        cx.make_room();
    }
    Ok(Reply::OK)
}

/// CONFIG RESETSTAT
pub fn config_resetstat(cx: &mut Context, _: Args) -> Result<Reply> {
    cx.state.stats.reset();
    Ok(Reply::OK)
}

/// CONFIG REWRITE
pub fn config_rewrite(_: &mut Context, _: Args) -> Result<Reply> {
    Err(Error::fixed("ERR The server is running without a config file"))
}
