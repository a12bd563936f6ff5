//! Everything that watches commands go by: MONITOR, recorders, tracking, the slow log and HOTKEYS.

use smallvec::SmallVec;

use super::diagnostics;
use super::table::Command;
use super::table::flags::flag;
use crate::engine::Context;
use crate::protocol::{Argv, Bytes, Reply, quoting};

/// Whether `before` and `after` have anything to do beside the slow log.
#[inline]
pub fn are_present(cx: &Context) -> bool {
    let state = &cx.state;
    state.observers.any() || state.tracking.is_on() || state.diagnostics.hot_keys.is_some()
}

/// A script is shown before the commands it calls. All else, EXEC too, is shown when it has run.
fn is_script(command: &Command) -> bool {
    command.script_flags.is_some()
}

#[cold]
pub fn before(cx: &mut Context, command: &Command, argv: Argv) {
    if let Some(footprint) = cx.state.observers.footprint() {
        footprint.commands.insert(command.id);
    }
    if is_script(command) {
        show(cx, command, argv);
    }
}

#[cold]
pub fn after(cx: &mut Context, command: &Command, argv: Argv, reply: &Reply, microseconds: u64) {
    if !is_script(command) {
        show(cx, command, argv);
        if cx.state.tracking.is_on() && command.has(flag::READONLY) {
            cx.track(command.keys(argv).unwrap_or_default().iter().map(|key| key.0));
        }
    }
    if cx.state.diagnostics.hot_keys.is_some() {
        diagnostics::count_hot_keys(cx, command, argv, reply, microseconds);
    }
}

fn show(cx: &mut Context, command: &Command, argv: Argv) {
    let argv = redacted(command, argv);
    if !command.has(flag::HANDSHAKE) {
        let (db, id, script) = (cx.db, cx.client().id, cx.script().map(|script| Bytes::from(&*script.name)));
        cx.state.observers.recorders().for_each(|recorder| recorder.add(&argv, db, id, script.clone()));
    }
    if !command.has(flag::ADMIN) {
        feed_monitors(cx, &argv);
    }
}

fn feed_monitors(cx: &mut Context, argv: Argv) {
    if cx.state.observers.monitors().is_empty() {
        return;
    }
    let (now, address) = (cx.state.clock.now(), cx.client().addresses().0);
    let source = match address.strip_suffix(":0") {
        _ if cx.in_script => "lua".into(),
        Some(path) => format!("unix:{path}"),
        None => address,
    };
    let mut line = format!("{}.{:06} [{} {source}]", now / 1_000_000, now % 1_000_000, cx.db).into_bytes();
    for word in argv {
        line.push(b' ');
        quoting::quote(word, &mut line);
    }
    let (size, line) = (line.len(), Reply::status(line));
    for monitor in cx.state.observers.monitors().to_vec() {
        cx.state.deliver(monitor, line.clone(), size);
    }
}

/// The slow log and the latency monitor. They see every command, so the common case is two comparisons.
#[inline]
pub fn timed(cx: &mut Context, command: &Command, argv: Argv, microseconds: u64) {
    // A threshold of -1, which is off, becomes the greatest number.
    if microseconds >= cx.state.config.slowlog_log_slower_than as u64
        && !command.has(flag::SKIP_SLOWLOG)
        && !cx.in_script
    {
        diagnostics::log_slow(cx, &redacted(command, argv), microseconds);
    }
    let threshold = cx.state.config.latency_monitor_threshold as u64;
    if threshold > 0 && microseconds / 1000 >= threshold && !cx.in_script {
        diagnostics::log_spike(cx, command, microseconds / 1000);
    }
}

/// The command without its passwords.
#[cold]
fn redacted<'a>(command: &Command, argv: Argv<'a>) -> SmallVec<[&'a [u8]; 8]> {
    let is_secret = |place| command.secrets.is_some_and(|is_secret| is_secret(argv, place));
    argv.iter()
        .enumerate()
        .map(|(place, word)| if is_secret(place) { &b"(redacted)"[..] } else { word })
        .collect()
}
