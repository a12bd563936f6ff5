//! Commands about the server as a whole.

mod config;
mod databases;

pub use config::*;
pub use databases::*;

use crate::engine::Context;
use crate::protocol::{Args, Bytes, Reply, Result};

/// TIME
pub fn time(cx: &mut Context, _: Args) -> Result<Reply> {
    // The one command that sees time pass inside a script.
    let now = cx.state.clock.now();
    Ok(Reply::array([now / 1_000_000, now % 1_000_000].map(Bytes::from_int)))
}
