//! Commands about the connection itself.

use super::shared::db_index;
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
    cx.db = db_index(args.int_in(i32::MIN.into()..=i32::MAX.into())?)?;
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
    let client = cx.client_mut();
    (client.db, client.protocol, client.name, client.reply_mode) =
        (0, Protocol::Resp2, Bytes::EMPTY, ReplyMode::On);
    Ok(Reply::status("RESET"))
}

/// HELLO [protover [AUTH username password] [SETNAME clientname]]
pub fn hello(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if args.remaining() > 0 {
        cx.client_mut().protocol = match args
            .int_or(i64::MIN..=i64::MAX, "ERR Protocol version is not an integer or out of range")?
        {
            2 => Protocol::Resp2,
            3 => Protocol::Resp3,
            _ => return Err(Error::fixed("NOPROTO unsupported protocol version")),
        };
    }
    Ok(Reply::map([
        ("server", Reply::from("redis")),
        ("version", cx.state.options.version.to_string().into()),
        ("proto", (cx.client().protocol as i64).into()),
        ("id", cx.client().id.into()),
        ("mode", "standalone".into()),
        ("role", "master".into()),
        ("modules", Reply::EMPTY),
    ]))
}
