//! MULTI, EXEC, DISCARD, WATCH and UNWATCH. The dispatcher does the queueing.

pub(super) mod rows;

use crate::dispatch::{self, table};
use crate::engine::Context;
use crate::protocol::{Args, Error, Reply, Result};

/// MULTI
pub fn multi(cx: &mut Context, _: Args) -> Result<Reply> {
    if cx.client().transaction.is_some() {
        return Err(Error::fixed("ERR MULTI calls can not be nested"));
    }
    cx.client_mut().transaction = Some(cx.state.spare_transaction.take().unwrap_or_default());
    Ok(Reply::OK)
}

/// EXEC
pub fn exec(cx: &mut Context, _: Args) -> Result<Reply> {
    let commands = table::all();
    dispatch::exec(cx, |cx, queue| {
        queue.map(|id, argv| dispatch::run_queued(cx, &commands[id], argv)).collect()
    })
}

/// DISCARD
pub fn discard(cx: &mut Context, _: Args) -> Result<Reply> {
    cx.client().transaction.as_ref().ok_or(Error::fixed("ERR DISCARD without MULTI"))?;
    cx.state.end_transaction(cx.client);
    Ok(Reply::OK)
}

/// WATCH key [key ...]
pub fn watch(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if cx.client().transaction.is_some() {
        return Err(Error::fixed("ERR WATCH inside MULTI is not allowed"));
    }
    args.rest().iter().for_each(|key| cx.watch(key));
    Ok(Reply::OK)
}

/// UNWATCH
pub fn unwatch(cx: &mut Context, _: Args) -> Result<Reply> {
    cx.state.unwatch(cx.client);
    Ok(Reply::OK)
}
