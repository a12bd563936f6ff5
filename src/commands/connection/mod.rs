//! Commands about the connection itself.

mod client;
mod handshake;
mod listing;
pub(super) mod rows;
mod tracking;

pub use client::*;
pub use handshake::*;
pub use listing::*;
pub use tracking::*;

use super::shared::{DB_NUMBERS, db_index};
use crate::dispatch::cluster_rules;
use crate::engine::{Context, Hangup, ReplyMode};
use crate::protocol::{Args, Bytes, Error, Protocol, Reply, Result};

/// PING [message]
pub fn ping(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let message = args.optional();
    args.end().map_err(|_| Error::arity("ping"))?;
    if cx.client().subscriptions.any() && cx.client().protocol == Protocol::Resp2 {
        return Ok(Reply::array([b"pong", message.unwrap_or_default()]));
    }
    Ok(message.map_or(Reply::status("PONG"), Reply::from))
}

/// ECHO message
pub fn echo(_: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(args.next()?.into())
}

/// SELECT index
pub fn select(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let index = args.int_in(DB_NUMBERS)?;
    if index != 0 {
        cluster_rules::refuse(cx, "SELECT")?;
    }
    cx.db = db_index(cx, index)?;
    if !cx.in_script {
        cx.client_mut().db = cx.db;
    }
    Ok(Reply::OK)
}

/// QUIT
pub fn quit(cx: &mut Context, _: Args) -> Result<Reply> {
    cx.state.hang_up(cx.client, Hangup::Closed);
    Ok(Reply::OK)
}

/// RESET
pub fn reset(cx: &mut Context, _: Args) -> Result<Reply> {
    cx.state.release(cx.client);
    let authenticated = !cx.state.acl.requires_authentication();
    let client = cx.client_mut();
    (client.user, client.authenticated, client.no_evict, client.no_touch) =
        (None, authenticated, false, false);
    (client.db, client.protocol, client.name, client.reply_mode) =
        (0, Protocol::Resp2, Bytes::EMPTY, ReplyMode::On);
    client.reads_replicas = false;
    Ok(Reply::status("RESET"))
}
