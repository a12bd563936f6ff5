//! What being a primary or a replica means for a command.

use super::table::flags::flag;
use super::table::{self, Command};
use crate::engine::Context;
use crate::engine::membership::Entry;
use crate::protocol::{Argv, Bytes, Error, Result};

pub const NO_REPLICAS: Error = Error::fixed("NOREPLICAS Not enough good replicas to write.");

/// Whether min-replicas-to-write asks for more replicas than there are.
#[inline]
pub fn lacks_replicas(cx: &Context) -> bool {
    let config = &cx.state.config;
    config.min_replicas_to_write > 0
        && config.min_replicas_max_lag > 0
        && !cx.state.is_replica()
        && (cx.state.good_replicas(cx.rough_now()) as i64) < config.min_replicas_to_write
}

pub fn is_read_only(cx: &Context) -> bool {
    cx.state.is_replica() && cx.state.config.is_on("replica-read-only")
}

/// For a node of a replica set or a cluster. `flags` are the command's effective ones.
#[inline(never)]
pub fn admit(cx: &mut Context, command: &Command, argv: Argv, flags: u64) -> Result<()> {
    let Some(member) = cx.state.member.as_deref() else { return Ok(()) };
    if flags & flag::WRITE != 0 && is_read_only(cx) {
        return Err(Error::fixed("READONLY You can't write against a read only replica."));
    }
    if member.is_replica()
        && flags & flag::STALE == 0
        && !member.layout.nodes[member.shard().primary].is_up()
        && !cx.state.config.is_on("replica-serve-stale-data")
    {
        return Err(Error::fixed(
            "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.",
        ));
    }
    let spans_shards = member.layout.shards.len() > 1 && needs_all_keys(command);
    if spans_shards && (cx.in_script || cx.client().transaction.is_some()) {
        return Err(Error::new(format!(
            "ERR redlet cannot run '{}' across the shards of a cluster inside a transaction or a script",
            command.name
        )));
    }
    if flags & flag::WRITE != 0 && member.has_replicas() && !cx.is_busy() && !cx.state.skips_replicas() {
        prepare_writes(cx, command, argv);
    }
    if let Some(member) = &mut cx.state.member {
        member.spans_shards = spans_shards;
    }
    Ok(())
}

/// Whether it works on what a module keeps beside the keys, such as an index of them all.
fn needs_all_keys(command: &Command) -> bool {
    command.key_specs.is_empty() && command.module.is_some_and(|module| module.state.is_some())
}

fn prepare_writes(cx: &mut Context, command: &Command, argv: Argv) {
    let (mut keys, mut has_keyless) = (Vec::<Bytes>::new(), false);
    let mut add = |command: &Command, argv: Argv| {
        if command.has(flag::WRITE) {
            has_keyless |= command.key_specs.is_empty();
            keys.extend(command.keys(argv).into_iter().flatten().map(|(key, _)| Bytes::from(key)));
        }
    };
    match &cx.client().transaction {
        None => add(command, argv),
        Some(transaction) if command.has(flag::RUNS_QUEUE) => {
            transaction.for_each(|id, argv| add(&table::all()[id], argv));
        }
        Some(_) => return,
    }
    let Some(member) = &mut cx.state.member else { return };
    if has_keyless {
        member.journal.push(Entry::Definitions);
    }
    let network = member.network.clone();
    keys.iter().for_each(|key| network.before_write(cx, key));
}
