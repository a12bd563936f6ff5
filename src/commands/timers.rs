//! What happens between commands: expiry, timeouts, serving blocked clients and ending a pause.

use std::time::Instant;

use super::dispatch::{execute, run_again};
use super::table::Command;
use super::table::flags::flag;
use super::{admission, scripting};
use crate::engine::{Context, Hangup, Pause};
use crate::protocol::{Argv, OwnedArgv};

/// The work that Redis does on a timer.
///
/// There is no thread for it. Commands do it as they pass, and so must every caller that is waiting.
pub fn tick(cx: &mut Context) {
    if cx.is_busy() {
        return;
    }
    cx.forget_time();
    cx.state.last_tick = cx.rough_now();
    cx.expire_due_everywhere();
    if cx.state.config.timeout > 0 {
        close_idle_clients(cx);
    }
    settle(cx);
}

/// For a client's command that has left something to do for others.
#[inline(never)]
pub(super) fn after_command(cx: &mut Context) {
    let client = cx.client();
    if client.transaction.is_none() && client.last_command != Some("client|caching") {
        let id = client.id;
        cx.state.tracking.trackers.entry(id).and_modify(|tracker| tracker.caching_given = false);
    }
    if !cx.is_busy() {
        settle(cx);
    }
}

fn settle(cx: &mut Context) {
    cx.serve_blocked(run_again);
    if cx.state.tracking.is_on() {
        cx.state.finish_invalidations();
    }
    if cx.state.pause.is_some() {
        end_pause_if_over(cx);
    }
}

fn close_idle_clients(cx: &mut Context) {
    let (state, since) = (&cx.state, cx.rough_now() - cx.state.config.timeout * 1000);
    let idle = state.connected().filter(|(key, client)| {
        let is_listening = client.is_blocked() || client.subscriptions.any() || state.monitors.contains(key);
        client.active_at < since && !is_listening
    });
    for client in Vec::from_iter(idle.map(|(key, _)| key)) {
        cx.state.hang_up(client, Hangup::Closed);
    }
}

/// Holds a command back if CLIENT PAUSE covers it, and returns whether it did.
#[cold]
pub(super) fn postpone(cx: &mut Context, command: &Command, argv: Argv) -> bool {
    let is_undeclared_script = matches!(command.name, "eval" | "evalsha" | "fcall")
        && scripting::declared_flags(cx, command, argv).is_none();
    let writes = admission::effective_flags(cx, command, argv) & flag::WRITE != 0;
    let (client, may_write) = (cx.client, writes || is_undeclared_script || admission::replicates(command));
    let Some(pause) = cx.state.pause.as_mut().filter(|pause| may_write || !pause.only_writes) else {
        return false;
    };
    pause.held.push(client);
    cx.client_mut().postponed = Some(Box::new(OwnedArgv::new(argv)));
    true
}

fn end_pause_if_over(cx: &mut Context) {
    let now = cx.now();
    let is_over =
        |pause: &mut Pause| pause.until <= now || pause.really_until.is_some_and(|end| end <= Instant::now());
    for client in cx.state.pause.take_if(is_over).map(|pause| pause.held).unwrap_or_default() {
        let Some(argv) = cx.state.clients.get_mut(client).and_then(|client| client.postponed.take()) else {
            continue;
        };
        match cx.as_client(client, |cx| execute(cx, &argv.words())) {
            Some(reply) => cx.state.deliver(client, reply, 0),
            None => cx.state.clients[client].peer.waker.wake_by_ref(),
        }
    }
}
