//! CLUSTER and the commands that go with it.

mod describing;
mod reshaping;
pub(super) mod rows;
mod slots;

use super::shared::subcommand_syntax;
use crate::engine::Context;
use crate::engine::membership::{Failover, Member};
use crate::protocol::{Args, Error, Reply, Result};

/// This node, if it is one of a cluster.
fn member<'a>(cx: &'a Context) -> Result<&'a Member> {
    cx.state.cluster_member().ok_or_else(|| {
        let note = "This engine is not in a cluster. For a cluster client, use redlet.Cluster().";
        Error::fixed("ERR This instance has cluster support disabled").with_note(note.into())
    })
}

/// What adds or removes nodes, and the atomic migration of slots.
pub fn unsupported(cx: &mut Context, args: Args) -> Result<Reply> {
    member(cx)?;
    let name = cx.client().last_command.map_or_else(|| args.name(), |command| command.name.into());
    Err(Error::new(format!(
        "ERR redlet does not support '{name}': its clusters keep their nodes, and slots move by cluster.migrating() or CLUSTER SETSLOT"
    )))
}

/// ASKING
fn asking(cx: &mut Context, _: Args) -> Result<Reply> {
    member(cx)?;
    cx.client_mut().asks = true;
    Ok(Reply::OK)
}

/// READONLY and READWRITE
fn read_replicas<const ALLOWED: bool>(cx: &mut Context, _: Args) -> Result<Reply> {
    member(cx)?;
    cx.client_mut().reads_replicas = ALLOWED;
    Ok(Reply::OK)
}

/// CLUSTER FAILOVER [FORCE | TAKEOVER]
fn failover(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let member = member(cx)?;
    if args.remaining() > 1 {
        return Err(subcommand_syntax(&args));
    }
    let is_forced = args.eat("FORCE") || args.eat("TAKEOVER");
    args.end()?;
    if !member.is_replica() {
        return Err(Error::fixed("ERR You should send CLUSTER FAILOVER to a replica"));
    }
    if !is_forced && !member.layout.nodes[member.shard().primary].is_up() {
        return Err(Error::fixed("ERR Master is down or failed, please use CLUSTER FAILOVER FORCE"));
    }
    let failover = Failover { to: member.node, catches_up: !is_forced, drops_clients: false };
    cx.state.request_failover(failover);
    Ok(Reply::OK)
}

/// CLUSTER SAVECONFIG. Like SAVE, it writes no file.
fn saveconfig(cx: &mut Context, _: Args) -> Result<Reply> {
    member(cx).map(|_| Reply::OK)
}

/// CLUSTER SET-CONFIG-EPOCH config-epoch
fn set_config_epoch(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (member, epoch) = (member(cx)?, args.int()?);
    Err(Error::new(match epoch {
        ..0 => format!("ERR Invalid config epoch specified: {epoch}"),
        _ if member.layout.nodes.len() == 1 => "ERR Node config epoch is already non-zero".into(),
        _ => "ERR The user can assign a config epoch only when the node does not know any other node.".into(),
    }))
}
