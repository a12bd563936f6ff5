//! Adds commands to the slow log, the latency monitor and HOTKEYS's counts.

use super::table::Command;
use super::table::flags::flag;
use crate::engine::Context;
use crate::engine::diagnostics::{Cost, SlowCommand};
use crate::protocol::{Argv, Bytes, Reply, encode};

const SAMPLES_KEPT: usize = 160;
/// Past this many keys the coldest half is forgotten, which bounds the memory.
const KEYS_KEPT: usize = 20_000;

/// Adds a command to the slow log, shortened as the settings say.
#[cold]
pub fn log_slow(cx: &mut Context, argv: Argv, microseconds: u64) {
    let config = &cx.state.config;
    let (most_words, most_bytes) =
        (config.slowlog_entry_max_argc as usize, config.slowlog_entry_max_string_len as usize);
    let kept = if argv.len() > most_words { most_words - 1 } else { argv.len() };
    let shortened = |word: &&[u8]| match word.split_at_checked(most_bytes) {
        Some((head, tail @ [_, ..])) => {
            [head, format!("... ({} more bytes)", tail.len()).as_bytes()].concat().into()
        }
        _ => Bytes::from(*word),
    };
    let mut words = Vec::from_iter(argv[..kept].iter().map(shortened));
    words.extend((kept < argv.len()).then(|| format!("... ({} more arguments)", argv.len() - kept).into()));
    let (most, id) = (config.slowlog_max_len as usize, cx.state.diagnostics.next_slowlog_id);
    let (second, address, client_name) =
        (cx.now() / 1000, cx.client().addresses().0, cx.client().name.clone());
    let diagnostics = &mut cx.state.diagnostics;
    diagnostics.next_slowlog_id += 1;
    diagnostics.slowlog.push_front(SlowCommand { id, second, microseconds, words, address, client_name });
    diagnostics.slowlog.truncate(most);
}

/// Adds a sample to the latency monitor, which keeps the worst of each second.
#[cold]
pub fn log_spike(cx: &mut Context, command: &Command, milliseconds: u64) {
    let (second, event) = (cx.now() / 1000, if command.has(flag::FAST) { "fast-command" } else { "command" });
    let spikes = cx.state.diagnostics.spikes.entry(event).or_default();
    spikes.worst = spikes.worst.max(milliseconds);
    match spikes.samples.back_mut() {
        Some(last) if last.0 == second => last.1 = last.1.max(milliseconds),
        _ => spikes.samples.push_back((second, milliseconds)),
    }
    spikes.samples.drain(..spikes.samples.len().saturating_sub(SAMPLES_KEPT));
}

/// Shares a command's cost among its keys.
pub fn count_hot_keys(cx: &mut Context, command: &Command, argv: Argv, reply: &Reply, microseconds: u64) {
    let (protocol, mut wire) = (cx.protocol(), Vec::new());
    let Some((session, is_sampled)) = cx.sample_hot_keys() else { return };
    encode(&Reply::Several(vec![Reply::array(argv.iter().copied()), reply.clone()]), protocol, &mut wire);
    let add = |cost: &mut Cost, shares: usize| {
        cost.microseconds += microseconds.max(1).div_ceil(shares as u64);
        cost.bytes += (wire.len() / shares) as u64;
    };
    add(&mut session.total, 1);
    let keys = command.keys(argv).filter(|_| is_sampled).unwrap_or_default();
    for (key, _) in &keys {
        let (slot, _) = session.keys.slot_or_insert(key, Cost::default);
        add(session.keys.value_mut(slot), keys.len());
    }
    if session.keys.len() > KEYS_KEPT {
        let mut all = session.keys.entries().to_vec();
        all.sort_by_key(|(_, cost)| cost.bytes + cost.microseconds);
        all[..KEYS_KEPT / 2].iter().for_each(|(key, _)| _ = session.keys.remove(key));
    }
}
