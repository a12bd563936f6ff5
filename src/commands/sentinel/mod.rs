//! SENTINEL, which every node of a replica set answers as its one Sentinel would.

pub(super) mod rows;

use crate::engine::Context;
use crate::engine::layout::NodeIndex;
use crate::engine::membership::{Failover, Member};
use crate::protocol::{Args, Error, Reply, Result, glob, text};

const NO_SUCH_MASTER: Error = Error::fixed("ERR No such master with that name");

fn member<'a>(cx: &'a Context) -> Result<&'a Member> {
    cx.state.member.as_deref().ok_or(NO_SUCH_MASTER)
}

/// This node, if the next argument names its service.
fn named<'a>(cx: &'a Context, args: &mut Args) -> Result<&'a Member> {
    let (member, name) = (member(cx)?, args.next()?);
    if member.layout.service.as_bytes() == name { Ok(member) } else { Err(NO_SUCH_MASTER) }
}

/// What changes whom or how a Sentinel watches, and what Sentinels ask each other.
fn unsupported(_: &mut Context, args: Args) -> Result<Reply> {
    Err(Error::new(format!(
        "ERR redlet does not support 'sentinel|{}': its Sentinel watches one replica set, and fails over on request",
        text(args.all()[1]).to_lowercase()
    )))
}

/// SENTINEL MASTERS
fn masters(cx: &mut Context, _: Args) -> Result<Reply> {
    member(cx).map(|member| Reply::array([describe(cx, member, member.shard().primary)]))
}

/// SENTINEL MASTER master-name
fn master(cx: &mut Context, mut args: Args) -> Result<Reply> {
    named(cx, &mut args).map(|member| describe(cx, member, member.shard().primary))
}

/// SENTINEL REPLICAS master-name
fn replicas(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let member = named(cx, &mut args)?;
    Ok(Reply::array(member.shard().replicas.iter().map(|&replica| describe(cx, member, replica))))
}

/// SENTINEL SENTINELS master-name, which lists the others.
fn sentinels(cx: &mut Context, mut args: Args) -> Result<Reply> {
    named(cx, &mut args).map(|_| Reply::EMPTY)
}

/// SENTINEL GET-MASTER-ADDR-BY-NAME master-name
fn get_master_addr_by_name(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let Ok(member) = named(cx, &mut args) else { return Ok(Reply::NilArray) };
    let (host, port) = member.address(member.shard().primary, cx.client());
    Ok(Reply::array([host, port.to_string()]))
}

/// SENTINEL CKQUORUM master-name
fn ckquorum(cx: &mut Context, mut args: Args) -> Result<Reply> {
    named(cx, &mut args)?;
    Ok(Reply::status("OK 1 usable Sentinels. Quorum and failover authorization can be reached"))
}

/// SENTINEL MYID
fn myid(cx: &mut Context, _: Args) -> Result<Reply> {
    member(cx).map(|member| member.layout.node_id(member.layout.nodes.len() - 1).into())
}

/// SENTINEL FLUSHCONFIG. Like SAVE, it writes no file.
fn flushconfig(_: &mut Context, _: Args) -> Result<Reply> {
    Ok(Reply::OK)
}

/// SENTINEL RESET pattern. What a Sentinel then forgets, this one has found again at once.
fn reset(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(glob::matches(args.next()?, member(cx)?.layout.service.as_bytes()).into())
}

/// SENTINEL FAILOVER master-name
fn failover(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let member = named(cx, &mut args)?;
    let replica = member.layout.replicas_up(member.shard()).first().copied();
    let to = replica.ok_or(Error::fixed("NOGOODSLAVE No suitable replica to promote"))?;
    cx.state.request_failover(Failover { to, catches_up: false, drops_clients: true });
    Ok(Reply::OK)
}

fn describe(cx: &Context, member: &Member, node: NodeIndex) -> Reply {
    let (layout, shard) = (&member.layout, member.shard());
    let (known, (host, port)) = (&layout.nodes[node], member.address(node, cx.client()));
    let down_for =
        |node: NodeIndex| layout.nodes[node].down_since.map_or(0, |since| cx.rough_now() - since).max(0);
    let (name, role, failure) = if node == shard.primary {
        (layout.service.clone(), "master", "s_down,o_down")
    } else {
        (format!("{host}:{port}"), "slave", "s_down")
    };
    let silence = down_for(node).to_string();
    let mut fields = vec![
        ("name", name),
        ("ip", host),
        ("port", port.to_string()),
        ("runid", layout.run_id(node)),
        ("flags", if known.is_up() { role.into() } else { format!("{failure},{role},disconnected") }),
        ("link-pending-commands", "0".into()),
        ("link-refcount", "1".into()),
        ("last-ping-sent", silence.clone()),
        ("last-ok-ping-reply", silence.clone()),
        ("last-ping-reply", silence.clone()),
        ("down-after-milliseconds", "30000".into()),
        ("info-refresh", silence),
        ("role-reported", role.into()),
        ("role-reported-time", (cx.rough_now() - cx.state.stats.started_at).max(0).to_string()),
    ];
    if node == shard.primary {
        fields.extend([
            ("config-epoch", shard.epoch.to_string()),
            ("num-slaves", shard.replicas.len().to_string()),
            ("num-other-sentinels", "0".into()),
            ("quorum", "1".into()),
            ("failover-timeout", "180000".into()),
            ("parallel-syncs", "1".into()),
        ]);
    } else {
        let (primary_host, primary_port) = member.address(shard.primary, cx.client());
        fields.extend([
            ("master-link-down-time", down_for(shard.primary).to_string()),
            ("master-link-status", if layout.nodes[shard.primary].is_up() { "ok" } else { "err" }.into()),
            ("master-host", primary_host),
            ("master-port", primary_port.to_string()),
            ("slave-priority", "100".into()),
            ("slave-repl-offset", known.offset().to_string()),
            ("replica-announced", "1".into()),
        ]);
    }
    Reply::map(fields)
}
