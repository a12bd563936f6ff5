//! The subcommands of CLUSTER that say who is who.

use std::fmt::Write;

use super::member;
use crate::dispatch::cluster_rules;
use crate::engine::layout::NodeIndex;
use crate::engine::membership::Member;
use crate::engine::{Context, Version};
use crate::protocol::{Args, Error, Reply, Result};

/// A node's bus is at its port and this much.
const BUS_OFFSET: u32 = 10_000;
/// Those of CLUSTER MIGRATION, which never runs here.
const MIGRATION_COUNTERS: [&str; 7] = [
    "active_tasks",
    "active_trim_running",
    "active_trim_current_job_keys",
    "active_trim_current_job_trimmed",
    "stats_active_trim_started",
    "stats_active_trim_completed",
    "stats_active_trim_cancelled",
];

/// CLUSTER MYID
pub fn myid(cx: &mut Context, _: Args) -> Result<Reply> {
    member(cx).map(|member| member.layout.node_id(member.node).into())
}

/// CLUSTER MYSHARDID
pub fn myshardid(cx: &mut Context, _: Args) -> Result<Reply> {
    member(cx).map(|member| member.layout.shard_id(member.shard_number()).into())
}

/// CLUSTER INFO
pub fn info(cx: &mut Context, _: Args) -> Result<Reply> {
    let member = member(cx)?;
    let layout = &member.layout;
    let has_failed = |shard: usize| !layout.nodes[layout.shards[shard].primary].is_up();
    let ranges = member.slot_ranges();
    let assigned: usize = ranges.iter().map(|range| range.1 - range.0 + 1).sum();
    let failed: usize =
        ranges.iter().filter(|range| has_failed(range.2)).map(|range| range.1 - range.0 + 1).sum();
    let serving = (0..layout.shards.len()).filter(|&shard| ranges.iter().any(|range| range.2 == shard));
    let state = if cluster_rules::is_down(cx, member) { "fail" } else { "ok" };
    let mut info = format!(
        "cluster_state:{state}\r\ncluster_slots_assigned:{assigned}\r\ncluster_slots_ok:{}\r\n\
         cluster_slots_pfail:0\r\ncluster_slots_fail:{failed}\r\ncluster_known_nodes:{}\r\ncluster_size:{}\r\n\
         cluster_current_epoch:{}\r\ncluster_my_epoch:{}\r\ncluster_stats_messages_sent:0\r\n\
         cluster_stats_messages_received:0\r\ntotal_cluster_links_buffer_limit_exceeded:0\r\n",
        assigned - failed,
        layout.nodes.len(),
        serving.count(),
        layout.epoch,
        member.shard().epoch,
    );
    if cx.state.options.version.has(Version(8, 4, 0)) {
        info.extend(MIGRATION_COUNTERS.map(|name| format!("cluster_slot_migration_{name}:0\r\n")));
    }
    Ok(Reply::verbatim(info))
}

/// CLUSTER SLOTS
pub fn slots(cx: &mut Context, _: Args) -> Result<Reply> {
    let member = member(cx)?;
    let layout = &member.layout;
    let describe = |node| {
        let (host, port) = member.address(node, cx.client());
        let mut fields = vec![host.into(), u32::from(port).into(), layout.node_id(node).into()];
        fields.extend(cx.state.options.version.has(Version(7, 0, 0)).then(|| Reply::Map(Vec::new())));
        Reply::Array(fields)
    };
    Ok(Reply::array(member.slot_ranges().into_iter().map(|(first, last, shard)| {
        let shard = &layout.shards[shard];
        let nodes = [shard.primary].into_iter().chain(layout.replicas_up(shard));
        Reply::Array([first.into(), last.into()].into_iter().chain(nodes.map(describe)).collect())
    })))
}

/// CLUSTER SHARDS
pub fn shards(cx: &mut Context, _: Args) -> Result<Reply> {
    let member = member(cx)?;
    let (layout, ranges) = (&member.layout, member.slot_ranges());
    Ok(Reply::array(layout.shards.iter().enumerate().map(|(number, shard)| {
        let nodes = shard.nodes().map(|node| {
            let (host, port) = member.address(node, cx.client());
            Reply::map([
                ("id", Reply::from(layout.node_id(node))),
                ("port", u32::from(port).into()),
                ("ip", host.clone().into()),
                ("endpoint", host.into()),
                ("role", if node == shard.primary { "master" } else { "replica" }.into()),
                ("replication-offset", layout.nodes[node].offset().into()),
                ("health", if layout.nodes[node].is_up() { "online" } else { "fail" }.into()),
            ])
        });
        let bounds = ranges.iter().filter(|range| range.2 == number).flat_map(|range| [range.0, range.1]);
        Reply::map([("slots", Reply::array(bounds)), ("nodes", Reply::array(nodes))])
    })))
}

/// CLUSTER NODES
pub fn nodes(cx: &mut Context, _: Args) -> Result<Reply> {
    let member = member(cx)?;
    let ranges = member.slot_ranges();
    let lines = (0..member.layout.nodes.len()).map(|node| line(cx, member, node, &ranges) + "\n");
    Ok(Reply::verbatim(String::from_iter(lines)))
}

/// CLUSTER REPLICAS node-id
pub fn replicas(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let member = member(cx)?;
    let node = node_with_id(member, args.next()?)?;
    let shard = member.layout.shards.iter().find(|shard| shard.primary == node);
    let shard = shard.ok_or(Error::fixed("ERR The specified node is not a master"))?;
    Ok(Reply::array(shard.replicas.iter().map(|&replica| line(cx, member, replica, &[]))))
}

/// CLUSTER COUNT-FAILURE-REPORTS node-id. Each other primary that is up reports a node that is down.
pub fn count_failure_reports(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let member = member(cx)?;
    let (layout, node) = (&member.layout, node_with_id(member, args.next()?)?);
    let others = layout.shards.iter().map(|shard| shard.primary).filter(|&primary| primary != member.node);
    Ok(others.filter(|&other| layout.nodes[other].is_up() && !layout.nodes[node].is_up()).count().into())
}

/// CLUSTER LINKS
pub fn links(cx: &mut Context, _: Args) -> Result<Reply> {
    let member = member(cx)?;
    let layout = &member.layout;
    let peers = (0..layout.nodes.len()).filter(|&node| node != member.node && layout.nodes[node].is_up());
    let links = peers.flat_map(|node| [(node, "to"), (node, "from")]);
    Ok(Reply::array(links.map(|(node, direction)| {
        Reply::map([
            ("direction", Reply::from(direction)),
            ("node", layout.node_id(node).into()),
            ("create-time", cx.state.stats.started_at.into()),
            ("events", "r".into()),
            ("send-buffer-allocated", 0.into()),
            ("send-buffer-used", 0.into()),
        ])
    })))
}

pub(super) fn node_with_id(member: &Member, id: &[u8]) -> Result<NodeIndex> {
    let found = (0..member.layout.nodes.len()).find(|&node| member.layout.node_id(node).as_bytes() == id);
    found.ok_or_else(|| Error::quoting("ERR Unknown node ", id, ""))
}

/// One line of CLUSTER NODES, without its line break.
fn line(cx: &Context, member: &Member, node: NodeIndex, ranges: &[(usize, usize, usize)]) -> String {
    let layout = &member.layout;
    let (known, (host, port)) = (&layout.nodes[node], member.address(node, cx.client()));
    let number = known.shard.unwrap_or_default();
    let (shard, is_own) = (&layout.shards[number], node == member.node);
    let is_primary = shard.primary == node;
    let (role, primary) =
        if is_primary { ("master", "-".into()) } else { ("slave", layout.node_id(shard.primary)) };
    let (failure, link) = if known.is_up() { ("", "connected") } else { (",fail", "disconnected") };
    let (myself, pong) =
        if is_own { ("myself,", 0) } else { ("", known.down_since.unwrap_or(cx.rough_now())) };
    let (id, bus, ping) = (layout.node_id(node), u32::from(port) + BUS_OFFSET, known.down_since.unwrap_or(0));
    let mut line = format!(
        "{id} {host}:{port}@{bus} {myself}{role}{failure} {primary} {ping} {pong} {} {link}",
        shard.epoch
    );
    for (first, last, _) in ranges.iter().filter(|range| is_primary && range.2 == number) {
        _ = if first == last { write!(line, " {first}") } else { write!(line, " {first}-{last}") };
    }
    let id_of = |shard: usize| layout.node_id(layout.shards[shard].primary);
    let leaving = layout.migrating.iter().map(|(&place, &other)| (place, "->-", other));
    let coming = layout.importing.iter().map(|(&place, &other)| (place, "-<-", other));
    let mut open = Vec::from_iter(leaving.chain(coming).filter(|((_, shard), ..)| *shard == number));
    open.sort_unstable();
    for ((slot, _), arrow, other) in open.into_iter().filter(|_| is_own && is_primary) {
        _ = write!(line, " [{slot}{arrow}{}]", id_of(other));
    }
    line
}
