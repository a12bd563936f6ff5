//! Commands about the server as a whole.

mod config;
mod databases;
mod hot_keys;
mod info;
mod introspection;
mod memory;
mod migration;
mod modules;
mod replication;
pub(super) mod rows;
mod slowlog;
mod standalone;

pub use config::*;
pub use databases::*;
pub use hot_keys::*;
pub use info::*;
pub use introspection::*;
pub use memory::*;
pub use migration::*;
pub use modules::*;
pub use replication::*;
pub use slowlog::*;
pub use standalone::*;

use crate::engine::Context;
use crate::protocol::{Args, Bytes, Error, Reply, Result, number};

/// TIME
pub fn time(cx: &mut Context, _: Args) -> Result<Reply> {
    let now = cx.now_micros();
    Ok(Reply::array([now / 1_000_000, now % 1_000_000].map(Bytes::from_int)))
}

/// MONITOR
pub fn monitor(cx: &mut Context, _: Args) -> Result<Reply> {
    if !cx.may_block() {
        return Err(Error::fixed("ERR MONITOR isn't allowed for DENY BLOCKING client"));
    }
    if cx.state.observers.is_monitor(cx.client) {
        return Ok(Reply::NONE);
    }
    cx.state.observers.add_monitor(cx.client);
    Ok(Reply::OK)
}

/// LOLWUT [VERSION version]. It draws no picture.
pub fn lolwut(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if args.remaining() >= 2 && args.eat("VERSION") {
        // The pictures of versions 5 and 6 take their size from further numbers.
        let numbers = match args.int()? {
            5 => 3,
            6 => 2,
            _ => 0,
        };
        args.rest().iter().take(numbers).try_for_each(|word| number::int(word).map(drop))?;
    }
    Ok(Reply::verbatim(format!("Redis ver. {}\n", cx.state.options.version)))
}
