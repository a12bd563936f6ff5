//! INFO. A field that has no meaning here holds what a fresh, lone Redis shows.

use std::io::Write;

use super::memory::used_and_peak;
use super::modules;
use crate::commands::scripting;
use crate::dispatch::table;
use crate::engine::eviction::STARTUP_MEMORY;
use crate::engine::membership::{Member, Mode};
use crate::engine::pubsub::Topic;
use crate::engine::{Client, Context};
use crate::lua::sha1hex;
use crate::protocol::{Args, Reply, Result, text};

type Section = fn(&mut Context, &mut Vec<u8>);

/// Each section, and whether it is shown by default.
const SECTIONS: [(&str, Section, bool); 13] = [
    ("Server", server, true),
    ("Clients", clients, true),
    ("Memory", memory, true),
    ("Persistence", persistence, true),
    ("Stats", stats, true),
    ("Replication", replication, true),
    ("CPU", cpu, true),
    ("Modules", modules::describe, true),
    ("Commandstats", commandstats, false),
    ("Errorstats", errorstats, true),
    ("Cluster", cluster, true),
    ("Keyspace", keyspace, true),
    ("Sentinel", sentinel, true),
];
const SENTINEL_SECTIONS: [&str; 5] = ["Server", "Clients", "Stats", "CPU", "Sentinel"];

/// INFO [section ...]
pub fn info(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let wanted = args.rest();
    let is_wanted = |name: &str| wanted.iter().any(|word| word.eq_ignore_ascii_case(name.as_bytes()));
    let (all, default) =
        (is_wanted("all") || is_wanted("everything"), wanted.is_empty() || is_wanted("default"));
    cx.expire_due_everywhere();
    let mut out = Vec::with_capacity(4096);
    let is_sentinel = cx.state.options.mode == Mode::Sentinel;
    let exists =
        |name: &str| if is_sentinel { SENTINEL_SECTIONS.contains(&name) } else { name != "Sentinel" };
    let sections = SECTIONS.iter().filter(|section| exists(section.0));
    for (name, write, _) in sections.filter(|section| all || (default && section.2) || is_wanted(section.0)) {
        start_section(name, &mut out);
        write(cx, &mut out);
    }
    for (name, lines) in modules::sections(cx, is_wanted) {
        start_section(name, &mut out);
        out.extend(lines.bytes());
    }
    Ok(Reply::verbatim(out))
}

fn start_section(name: &str, out: &mut Vec<u8>) {
    _ = write!(out, "{}# {name}\r\n", if out.is_empty() { "" } else { "\r\n" });
}

macro_rules! fields {
    ($out:ident; $($name:ident: $value:expr),* $(,)?) => {
        $(_ = write!($out, concat!(stringify!($name), ":{}\r\n"), $value);)*
    };
}

/// Forty hex digits that stay the same until the engine restarts.
fn identity(cx: &Context, purpose: &str) -> String {
    let source = format!(
        "{purpose} {} {} {:p}",
        cx.state.stats.started_at,
        cx.state.availability.restarts(),
        &*cx.state
    );
    text(&sha1hex(source.as_bytes())).into()
}

fn server(cx: &mut Context, out: &mut Vec<u8>) {
    let (uptime, hz) = ((cx.now() - cx.state.stats.started_at).max(0) / 1000, cx.state.config.get("hz"));
    let (run_id, address) = match &cx.state.member {
        Some(member) => {
            (member.layout.run_id(member.node), member.address(member.node, cx.client()).1.to_string())
        }
        None => (identity(cx, "run"), cx.client().addresses().1),
    };
    fields! { out;
        redis_version: cx.state.options.version,
        redlet_version: env!("CARGO_PKG_VERSION"),
        redis_git_sha1: "00000000",
        redis_git_dirty: 0,
        redis_mode: cx.state.options.mode.name(),
        os: format_args!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
        arch_bits: usize::BITS,
        process_id: std::process::id(),
        process_supervised: "no",
        run_id: run_id,
        tcp_port: address.rsplit(':').next().unwrap_or_default(),
        server_time_usec: cx.now_micros(),
        uptime_in_seconds: uptime,
        uptime_in_days: uptime / 86_400,
        hz: text(&hz),
        configured_hz: text(&hz),
        lru_clock: cx.now() / 1000 % (1 << 24),
        executable: "redlet",
        config_file: "",
        io_threads_active: 0,
    }
}

fn clients(cx: &mut Context, out: &mut Vec<u8>) {
    let state = &cx.state;
    let count = |test: fn(&Client) -> bool| state.connected().filter(|(_, client)| test(client)).count();
    fields! { out;
        connected_clients: count(|_| true),
        cluster_connections: 0,
        maxclients: state.config.maxclients,
        client_recent_max_input_buffer: 0,
        client_recent_max_output_buffer: state.connected().map(|(_, client)| client.backlog().1).max().unwrap_or(0),
        blocked_clients: count(Client::is_blocked),
        tracking_clients: state.tracking.trackers().len(),
        pubsub_clients: count(|client| client.subscriptions.any()),
        watching_clients: count(|client| !client.watched.is_empty()),
        clients_in_timeout_table: state.blocking.with_timeout(),
        total_watched_keys: state.watched_keys(),
        total_blocking_keys: state.keys_awaited(),
        total_blocking_keys_on_nokey: state.keys_awaited_to_go(),
    }
}

fn human(bytes: usize) -> String {
    match (bytes.max(1).ilog2() / 10).min(4) as usize {
        0 => format!("{bytes}B"),
        unit => format!("{:.2}{}", bytes as f64 / 1024f64.powi(unit as i32), ["K", "M", "G", "T"][unit - 1]),
    }
}

fn memory(cx: &mut Context, out: &mut Vec<u8>) {
    let ((used, peak), lua) = (used_and_peak(&mut cx.state), scripting::cache_counters(cx));
    let with_human_form = [
        ("used_memory", used),
        ("used_memory_rss", used),
        ("used_memory_peak", peak),
        ("used_memory_lua", lua.scripts_vm),
        ("used_memory_vm_total", lua.scripts_vm + lua.functions_vm),
        ("used_memory_scripts", lua.script_sources + lua.library_sources),
        ("maxmemory", cx.state.config.maxmemory as usize),
    ];
    for (name, bytes) in with_human_form {
        _ = write!(out, "{name}:{bytes}\r\n{name}_human:{}\r\n", human(bytes));
    }
    fields! { out;
        used_memory_peak_perc: format_args!("{:.2}%", 100.0 * used as f64 / peak as f64),
        used_memory_overhead: STARTUP_MEMORY,
        used_memory_startup: STARTUP_MEMORY,
        used_memory_dataset: cx.state.dataset_memory(),
        allocator_allocated: used + lua.scripts_vm + lua.functions_vm,
        used_memory_vm_eval: lua.scripts_vm,
        used_memory_scripts_eval: lua.script_sources,
        number_of_cached_scripts: lua.cached_scripts,
        number_of_functions: lua.functions,
        number_of_libraries: lua.libraries,
        used_memory_vm_functions: lua.functions_vm,
        used_memory_functions: lua.library_sources,
        maxmemory_policy: text(&cx.state.config.get("maxmemory-policy")),
        mem_fragmentation_ratio: "1.00",
        mem_fragmentation_bytes: 0,
        mem_not_counted_for_evict: 0,
        mem_clients_normal: cx.state.connected().map(|(_, client)| client.backlog().1).sum::<usize>(),
        active_defrag_running: 0,
        lazyfree_pending_objects: 0,
        lazyfreed_objects: 0,
    }
}

fn persistence(cx: &mut Context, out: &mut Vec<u8>) {
    fields! { out;
        loading: 0,
        async_loading: 0,
        rdb_changes_since_last_save: cx.state.stats.changes,
        rdb_bgsave_in_progress: 0,
        rdb_last_save_time: cx.state.stats.last_save_second(),
        rdb_last_bgsave_status: "ok",
        rdb_last_bgsave_time_sec: -1,
        rdb_current_bgsave_time_sec: -1,
        rdb_saves: cx.state.stats.saves,
        aof_enabled: u8::from(*cx.state.config.get("appendonly") == *b"yes"),
        aof_rewrite_in_progress: 0,
        aof_rewrite_scheduled: 0,
        aof_last_bgrewrite_status: "ok",
        aof_last_write_status: "ok",
    }
}

fn stats(cx: &mut Context, out: &mut Vec<u8>) {
    let (state, stats) = (&cx.state, &cx.state.stats);
    let denials = |reason| stats.denials.get(reason).unwrap_or(&0);
    let prefixes = state.tracking.trackers().flat_map(|tracker| &tracker.prefixes);
    fields! { out;
        total_connections_received: stats.connections,
        total_commands_processed: stats.commands.iter().map(|command| command.calls).sum::<u64>(),
        instantaneous_ops_per_sec: 0,
        total_net_input_bytes: 0,
        total_net_output_bytes: 0,
        rejected_connections: stats.rejected_connections,
        sync_full: 0,
        expired_subkeys: stats.expired_subkeys,
        expired_subkeys_active: stats.expired_subkeys_active,
        expired_keys: stats.expired_keys,
        expired_keys_active: stats.expired_keys_active,
        evicted_keys: stats.evicted_keys,
        evicted_clients: 0,
        evicted_scripts: stats.evicted_scripts,
        keyspace_hits: stats.keyspace_hits,
        keyspace_misses: stats.keyspace_misses,
        pubsub_channels: state.pubsub.subscribers(Topic::Channel).len(),
        pubsub_patterns: state.pubsub.subscribers(Topic::Pattern).len(),
        pubsubshard_channels: state.pubsub.subscribers(Topic::Shard).len(),
        latest_fork_usec: 0,
        total_forks: 0,
        migrate_cached_sockets: 0,
        tracking_total_keys: state.tracking.reader_counts().len(),
        tracking_total_items: state.tracking.reader_counts().sum::<usize>(),
        tracking_total_prefixes: std::collections::BTreeSet::from_iter(prefixes).len(),
        total_error_replies: stats.error_replies,
        client_output_buffer_limit_disconnections: stats.output_buffer_disconnections,
        acl_access_denied_auth: denials("auth"),
        acl_access_denied_cmd: denials("command"),
        acl_access_denied_key: denials("key"),
        acl_access_denied_channel: denials("channel"),
    }
}

fn replication(cx: &mut Context, out: &mut Vec<u8>) {
    let backlog_size = text(&cx.state.config.get("repl-backlog-size")).parse().unwrap_or_default();
    if let Some(member) = &cx.state.member {
        replication_of_node(cx, member, out);
        let offset = member.layout.nodes[member.node].offset();
        return backlog(backlog_size, (!member.shard().replicas.is_empty()).then_some(offset), out);
    }
    fields! { out;
        role: "master",
        connected_slaves: 0,
        master_failover_state: "no-failover",
        master_replid: identity(cx, "replication"),
        master_replid2: "0".repeat(40),
        master_repl_offset: 0,
        second_repl_offset: -1,
    }
    backlog(backlog_size, None, out);
}

fn replication_of_node(cx: &Context, member: &Member, out: &mut Vec<u8>) {
    let (layout, shard, now) = (&member.layout, member.shard(), cx.rough_now());
    let (offset, lag) = (layout.nodes[member.node].offset(), shard.lag(now));
    if member.is_primary() {
        let replicas = layout.replicas_up(shard);
        fields! { out; role: "master", connected_slaves: replicas.len() }
        if cx.state.config.min_replicas_to_write > 0 && cx.state.config.min_replicas_max_lag > 0 {
            fields! { out; min_slaves_good_slaves: cx.state.good_replicas(now) }
        }
        for (place, replica) in replicas.into_iter().enumerate() {
            let ((host, port), offset) =
                (member.address(replica, cx.client()), layout.nodes[replica].offset());
            _ = write!(out, "slave{place}:ip={host},port={port},state=online,offset={offset},lag={lag}\r\n");
        }
    } else {
        let (host, port) = member.address(shard.primary, cx.client());
        let down_since = layout.nodes[shard.primary].down_since;
        fields! { out;
            role: "slave",
            master_host: host,
            master_port: port,
            master_link_status: if down_since.is_none() { "up" } else { "down" },
            master_last_io_seconds_ago: if down_since.is_none() { lag } else { -1 },
            master_sync_in_progress: 0,
            slave_read_repl_offset: offset,
            slave_repl_offset: offset,
        }
        if let Some(since) = down_since {
            fields! { out; master_link_down_since_seconds: (now - since).max(0) / 1000 }
        }
        fields! { out;
            slave_priority: 100,
            slave_read_only: u8::from(cx.state.config.is_on("replica-read-only")),
            replica_announced: 1,
            connected_slaves: 0,
        }
    }
    fields! { out;
        master_failover_state: "no-failover",
        master_replid: layout.replication_id(shard.epoch),
        master_replid2: shard.previous.map_or("0".repeat(40), |(epoch, _)| layout.replication_id(epoch)),
        master_repl_offset: offset,
        second_repl_offset: shard.previous.map_or(-1, |(_, parted_at)| parted_at as i64 + 1),
    }
}

/// What a backlog would hold at this offset, if the server has one.
fn backlog(size: u64, offset: Option<u64>, out: &mut Vec<u8>) {
    let length = offset.map_or(0, |offset| offset.min(size));
    fields! { out;
        repl_backlog_active: u8::from(offset.is_some()),
        repl_backlog_size: size,
        repl_backlog_first_byte_offset: offset.map_or(0, |offset| offset - length + 1),
        repl_backlog_histlen: length,
    }
}

fn cluster(cx: &mut Context, out: &mut Vec<u8>) {
    fields! { out; cluster_enabled: u8::from(cx.state.options.mode == Mode::Cluster) }
}

fn sentinel(cx: &mut Context, out: &mut Vec<u8>) {
    let Some(member) = &cx.state.member else { return };
    let (layout, shard) = (&member.layout, member.shard());
    let (host, port) = member.address(shard.primary, cx.client());
    let status = if layout.nodes[shard.primary].is_up() { "ok" } else { "odown" };
    let (name, replicas) = (&layout.service, shard.replicas.len());
    fields! { out;
        sentinel_masters: 1,
        sentinel_tilt: 0,
        sentinel_tilt_since_seconds: -1,
        sentinel_total_tilt: 0,
        sentinel_running_scripts: 0,
        sentinel_scripts_queue_length: 0,
        sentinel_simulate_failure_flags: 0,
        master0: format_args!("name={name},status={status},address={host}:{port},slaves={replicas},sentinels=1"),
    }
}

fn cpu(cx: &mut Context, out: &mut Vec<u8>) {
    let microseconds: u64 = cx.state.stats.commands.iter().map(|command| command.microseconds).sum();
    fields! { out; used_cpu_sys: "0.000000", used_cpu_user: format_args!("{:.6}", microseconds as f64 / 1e6) }
}

fn commandstats(cx: &mut Context, out: &mut Vec<u8>) {
    for (command, stats) in table::all().iter().zip(&cx.state.stats.commands) {
        let (name, calls, usec, rejected, failed) =
            (command.name, stats.calls, stats.microseconds, stats.rejected, stats.failed);
        if calls + rejected + failed > 0 {
            let mean = usec as f64 / calls.max(1) as f64;
            _ = write!(out, "cmdstat_{name}:calls={calls},usec={usec},usec_per_call={mean:.2},");
            _ = write!(out, "rejected_calls={rejected},failed_calls={failed}\r\n");
        }
    }
}

fn errorstats(cx: &mut Context, out: &mut Vec<u8>) {
    for (code, count) in &cx.state.stats.errors {
        out.extend(b"errorstat_");
        out.extend(code.iter().map(|&byte| if matches!(byte, b'#' | b':') { b'_' } else { byte }));
        _ = write!(out, ":count={count}\r\n");
    }
}

fn keyspace(cx: &mut Context, out: &mut Vec<u8>) {
    let now = cx.now();
    for (number, keyspace) in cx.state.keyspaces().enumerate() {
        let (keys, deadlines, hashes) =
            (keyspace.table().len(), keyspace.deadlines(), keyspace.field_deadlines().len());
        // Redis's average is from a sample too.
        let sample = deadlines.iter().step_by(deadlines.len() / 100 + 1);
        let mean =
            sample.clone().map(|timer| i128::from(timer.0 - now)).sum::<i128>() / sample.len().max(1) as i128;
        if keys > 0 {
            _ = write!(
                out,
                "db{number}:keys={keys},expires={},avg_ttl={mean},subexpiry={hashes}\r\n",
                deadlines.len()
            );
        }
    }
}
