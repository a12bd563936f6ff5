//! Commands about primaries and replicas. A lone engine is a primary with no replica.

use crate::commands::shared::{NEGATIVE, deadline_after_milliseconds};
use crate::engine::membership::{Failover, Member, Mode};
use crate::engine::{Context, Wait};
use crate::protocol::{Args, Bytes, Error, Reply, Result, number};

fn replica<'a>(cx: &'a Context) -> Option<&'a Member> {
    cx.state.member.as_deref().filter(|member| member.is_replica())
}

/// How many replicas are known to have the client's writes.
fn acknowledgements(cx: &mut Context) -> usize {
    // Unasked, a replica says once a second how far it is.
    const REPORT_INTERVAL: i64 = 1000;
    let (may_ask, now, command) = (cx.may_block(), cx.rough_now(), cx.client().commands);
    let [last, earlier] = cx.client().writes;
    let Some(member) = cx.state.member.as_deref_mut() else { return 0 };
    // The writes of a transaction or a script leave at its end, so there WAIT is about those before it.
    let write = if last.command == command { earlier } else { last };
    if may_ask {
        member.asked_at = member.layout.nodes[member.node].offset();
    }
    let is_reported = may_ask || write.offset <= member.asked_at || now - write.time >= REPORT_INTERVAL;
    if is_reported { member.acknowledgements(write) } else { 0 }
}

/// WAIT numreplicas timeout
pub fn wait(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if cx.state.is_replica() {
        return Err(Error::fixed(
            "ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 if a replica is \
             configured to be writable (which is not the default) writes to replicas are just local and are not \
             propagated.",
        ));
    }
    let wanted = args.int()?.max(0) as usize;
    let deadline = deadline_after_milliseconds(cx, args.next()?)?;
    let count = acknowledgements(cx);
    if count >= wanted {
        return Ok(count.into());
    }
    let mut wait = Wait::on::<Bytes>(&[], deadline, args.all());
    (wait.on_timeout, wait.replicas) = (count.into(), Some(wanted));
    Ok(cx.block(wait))
}

/// WAITAOF numlocal numreplicas timeout. Replicas are taken to append if their primary does.
pub fn waitaof(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let local = args.int_in(0..=1)?;
    let wanted = args.int_or(0..=i64::MAX, NEGATIVE)? as usize;
    let deadline = deadline_after_milliseconds(cx, args.next()?)?;
    if cx.state.is_replica() {
        return Err(Error::fixed(
            "ERR WAITAOF cannot be used with replica instances. Please also note that writes to replicas are just \
             local and are not propagated.",
        ));
    }
    let appends = cx.state.config.is_on("appendonly");
    if local == 1 && !appends {
        return Err(Error::fixed(
            "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.",
        ));
    }
    let count = if appends { acknowledgements(cx) } else { 0 };
    let reply = Reply::array([usize::from(appends), count]);
    if count >= wanted {
        return Ok(reply);
    }
    let mut wait = Wait::on::<Bytes>(&[], deadline, args.all());
    (wait.on_timeout, wait.replicas) = (reply, appends.then_some(wanted));
    Ok(cx.block(wait))
}

/// ROLE
pub fn role(cx: &mut Context, _: Args) -> Result<Reply> {
    let Some(member) = cx.state.member.as_deref() else {
        return Ok(Reply::array(["master".into(), Reply::Int(0), Reply::EMPTY]));
    };
    let (layout, shard) = (&member.layout, member.shard());
    let offset = layout.nodes[member.node].offset();
    Ok(Reply::Array(if member.is_primary() {
        let replicas = layout.replicas_up(shard).into_iter().map(|replica| {
            let (host, port) = member.address(replica, cx.client());
            Reply::array([host, port.to_string(), layout.nodes[replica].offset().to_string()])
        });
        vec!["master".into(), offset.into(), Reply::array(replicas)]
    } else if member.is_replica() {
        let (host, port) = member.address(shard.primary, cx.client());
        let is_linked = layout.nodes[shard.primary].is_up();
        let (link, offset) = if is_linked { ("connected", offset as i64) } else { ("connect", -1) };
        vec!["slave".into(), host.into(), u32::from(port).into(), link.into(), offset.into()]
    } else {
        vec!["sentinel".into(), Reply::array([&*layout.service])]
    }))
}

/// REPLICAOF <host port | NO ONE>
pub fn replicaof(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if cx.state.options.mode == Mode::Cluster {
        return Err(Error::fixed("ERR REPLICAOF not allowed in cluster mode."));
    }
    if args.eat("NO") && args.eat("ONE") {
        return if cx.state.is_replica() { no_replication(cx, args) } else { Ok(Reply::OK) };
    }
    let port = number::parse_int(args.all()[2]).and_then(|port| u16::try_from(port).ok());
    let port = port.ok_or(Error::fixed("ERR Invalid master port"))?;
    match replica(cx).map(|member| member.address(member.shard().primary, cx.client())) {
        Some((host, own)) if host.as_bytes().eq_ignore_ascii_case(args.all()[1]) && own == port => {
            Ok(Reply::status("OK Already connected to specified master"))
        }
        _ => no_replication(cx, args),
    }
}

/// SYNC and PSYNC
pub fn no_replication(_: &mut Context, _: Args) -> Result<Reply> {
    Err(Error::fixed(
        "ERR redlet replicates only within a ReplicaSet or a Cluster, whose roles change by failover",
    ))
}

/// REPLCONF [option value ...]
pub fn replconf(cx: &mut Context, args: Args) -> Result<Reply> {
    match args.remaining() {
        0 => Ok(Reply::OK),
        odd if odd % 2 == 1 => Err(Error::SYNTAX),
        _ => no_replication(cx, args),
    }
}

/// FAILOVER [TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]
pub fn failover(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if cx.state.options.mode == Mode::Cluster {
        return Err(Error::fixed(
            "ERR FAILOVER not allowed in cluster mode. Use CLUSTER FAILOVER command instead.",
        ));
    }
    if args.remaining() == 1 && args.eat("ABORT") {
        return Err(Error::fixed("ERR No failover in progress."));
    }
    let (mut target, mut has_timeout, mut is_forced) = (None, false, false);
    while let Some(option) = args.keyword() {
        match &*option {
            b"TIMEOUT" if args.int()? <= 0 => {
                return Err(Error::fixed("ERR FAILOVER timeout must be greater than 0"));
            }
            b"TIMEOUT" => has_timeout = true,
            b"TO" => target = args.take(2).and_then(|words| Ok(Some((words[0], number::int(words[1])?))))?,
            b"FORCE" => is_forced = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    if cx.state.is_replica() {
        return Err(Error::fixed("ERR FAILOVER is not valid when server is a replica."));
    }
    let member = cx.state.member.as_deref();
    let replicas = member.map(|member| member.layout.replicas_up(member.shard())).unwrap_or_default();
    let Some(member) = member.filter(|_| !replicas.is_empty()) else {
        return Err(Error::fixed("ERR FAILOVER requires connected replicas."));
    };
    if is_forced && !(has_timeout && target.is_some()) {
        return Err(Error::fixed(
            "ERR FAILOVER with force option requires both a timeout and target HOST and IP.",
        ));
    }
    let is_target = |&replica: &usize| {
        let (host, port) = member.address(replica, cx.client());
        target.is_none_or(|target| target == (host.as_bytes(), port.into()))
    };
    let to = replicas.into_iter().find(is_target);
    let to = to.ok_or(Error::fixed("ERR FAILOVER target HOST and PORT is not a replica."))?;
    cx.state.request_failover(Failover { to, catches_up: !is_forced, drops_clients: false });
    Ok(Reply::OK)
}
