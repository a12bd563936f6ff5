//! What happens between commands: expiry, timeouts, serving blocked clients and ending a pause.

use super::admission;
use super::running::run_again;
use super::table::Command;
use super::table::flags::flag;
use crate::engine::{Context, Hangup};
use crate::memory;
use crate::protocol::{Argv, OwnedArgv, Reply};

/// How to run a command that a pause has held back.
type Execute = fn(&mut Context, Argv) -> Option<Reply>;

pub(super) fn tick(cx: &mut Context, execute: Execute) {
    if cx.is_busy() {
        return;
    }
    memory::review_if_due(cx.wall_time);
    cx.expire_on_tick();
    finish_departed(cx, execute);
    if cx.state.config.timeout > 0 {
        close_idle_clients(cx);
    }
    settle(cx, execute);
}

/// For a client's command that has left something to do for others.
#[inline(never)]
pub(super) fn after_command(cx: &mut Context, execute: Execute) {
    let client = cx.client();
    let id = client.id;
    if client.transaction.is_none()
        && !client.last_command.is_some_and(|last| last.sets_caching)
        && let Some(tracker) = cx.state.tracking.tracker_mut(id)
    {
        tracker.caching_given = false;
    }
    if !cx.is_busy() {
        settle(cx, execute);
    }
}

fn settle(cx: &mut Context, execute: Execute) {
    cx.serve_blocked(run_again);
    if cx.state.tracking.is_on() {
        cx.state.finish_invalidations();
    }
    if cx.state.pause.is_on() {
        end_pause_if_over(cx, execute);
    }
}

fn finish_departed(cx: &mut Context, execute: Execute) {
    for (client, mut requests) in cx.state.clients.take_departed() {
        cx.as_client(client, |cx| {
            while let Ok(Some(argv)) = requests.next(cx.state.request_limits(client)) {
                if execute(cx, &argv).is_none() && cx.client().is_blocked() {
                    break;
                }
            }
        });
        cx.state.disconnect(client);
    }
}

fn close_idle_clients(cx: &mut Context) {
    let (state, since) = (&cx.state, cx.rough_now() - cx.state.config.timeout * 1000);
    let idle = state.connected().filter(|(key, client)| {
        let is_listening =
            client.is_blocked() || client.subscriptions.any() || state.observers.is_monitor(*key);
        client.active_at < since && !is_listening
    });
    for client in Vec::from_iter(idle.map(|(key, _)| key)) {
        cx.state.hang_up(client, Hangup::Closed);
    }
}

/// Holds a command back if CLIENT PAUSE covers it, and returns whether it did.
#[cold]
pub(super) fn postpone(cx: &mut Context, command: &Command, argv: Argv) -> bool {
    let is_undeclared_script = !command.has(flag::READONLY)
        && command.script_flags.is_some_and(|declared| declared(cx, argv).is_none());
    let writes = admission::effective_flags(cx, command, argv) & flag::WRITE != 0;
    let (client, may_write) = (cx.client, writes || is_undeclared_script || command.replicates());
    if !cx.state.pause.hold(client, may_write) {
        return false;
    }
    cx.client_mut().postponed = Some(Box::new(OwnedArgv::new(argv)));
    true
}

fn end_pause_if_over(cx: &mut Context, execute: Execute) {
    let now = cx.now();
    for client in cx.state.pause.end_if_over(now) {
        let Some(argv) = cx.state.clients.get_mut(client).and_then(|client| client.postponed.take()) else {
            continue;
        };
        match cx.as_client(client, |cx| execute(cx, &argv.words())) {
            Some(reply) => cx.state.deliver(client, reply, 0),
            None => cx.state.clients[client].peer.waker.wake_by_ref(),
        }
    }
}
