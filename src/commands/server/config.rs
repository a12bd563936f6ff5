//! CONFIG.

use crate::engine::membership::Member;
use crate::engine::{Client, Context};
use crate::protocol::{Args, Bytes, Error, Reply, Result};

/// CONFIG GET parameter [parameter ...]
pub fn config_get(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let mut settings = cx.state.config.matching(args.rest());
    if let Some(member) = &cx.state.member {
        show_addresses(member, cx.client(), &mut settings);
    }
    Ok(Reply::Map(cx.order().scramble::<2>(Reply::flatten(settings))))
}

/// A client of a served node is told the addresses that it can reach.
fn show_addresses(member: &Member, client: &Client, settings: &mut [(Bytes, Bytes)]) {
    for (name, value) in settings {
        let shown = match &*name.to_ascii_lowercase() {
            b"port" => member.address(member.node, client).1.to_string(),
            b"replicaof" | b"slaveof" if member.is_replica() => {
                let (host, port) = member.address(member.shard().primary, client);
                format!("{host} {port}")
            }
            _ => continue,
        };
        *value = shown.as_bytes().into();
    }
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
