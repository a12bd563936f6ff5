//! The one path from a command's words to its reply, whoever sends it.

use std::time::Instant;

use super::admission;
use super::table::Command;
use crate::engine::{Context, ReplyMode, Stopwatch};
use crate::protocol::{Args, Argv, Error, OwnedArgv, Reply, Result, text};

/// Runs or queues a command for `cx`'s client, which must not be blocked.
///
/// `None` means that there is no reply now: the client is blocked, has been hung up on or has turned
/// replies off. Its `Client` tells which.
#[inline]
pub fn execute(cx: &mut Context, argv: Argv) -> Option<Reply> {
    cx.forget_time();
    if cx.tick_is_due() {
        tick(cx);
    }
    let now = cx.rough_now();
    let client = cx.client_mut();
    if client.hangup.is_some() {
        return None;
    }
    client.active_at = now;
    client.commands += 1;
    cx.db = client.db;
    let reply = match admission::resolve(cx, argv) {
        Ok(command) => queue_or_run(cx, command, argv),
        Err(error) => reject(cx, None, error),
    };
    if cx.state.blocking.has_ready_keys() && !cx.is_busy() {
        cx.serve_blocked(run_again);
    }
    let client = cx.client_mut();
    let mode = client.reply_mode;
    client.reply_mode = match mode {
        ReplyMode::SkipNext => ReplyMode::Skip,
        ReplyMode::Skip => ReplyMode::On,
        lasting => lasting,
    };
    match &reply {
        Reply::Several(replies) => (!replies.is_empty()).then_some(reply),
        _ => (mode == ReplyMode::On).then_some(reply),
    }
}

#[inline]
fn queue_or_run(cx: &mut Context, command: &'static Command, argv: Argv) -> Reply {
    cx.client_mut().last_command = Some(command.name);
    if let Err(error) = admission::admit(cx, command, argv) {
        return reject(cx, Some(command), error);
    }
    match &mut cx.client_mut().transaction {
        Some(transaction)
            if !matches!(command.name, "exec" | "discard" | "multi" | "watch" | "quit" | "reset") =>
        {
            if !transaction.failed {
                transaction.queue.push((command.id, OwnedArgv::new(argv)));
            }
            Reply::status("QUEUED")
        }
        _ => run(cx, command, argv),
    }
}

/// Refuses a command without running it, which dooms an open transaction.
#[cold]
fn reject(cx: &mut Context, command: Option<&Command>, mut error: Error) -> Reply {
    if let Some(transaction) = &mut cx.client_mut().transaction {
        transaction.failed = true;
    }
    if command.is_some_and(|command| command.name == "exec") {
        super::transactions::close(cx);
        let reason = text(error.text());
        let reason = reason.strip_prefix("ERR ").unwrap_or(&reason);
        error = Error::new(format!("EXECABORT Transaction discarded because of: {reason}"));
    }
    count_rejection(cx, command, error).into()
}

#[cold]
fn count_rejection(cx: &mut Context, command: Option<&Command>, error: Error) -> Error {
    if let Some(command) = command {
        cx.state.stats.command(command.id).rejected += 1;
    }
    cx.state.stats.count_error(&error);
    error
}

/// Runs a command that has been admitted.
#[inline]
pub(super) fn run(cx: &mut Context, command: &'static Command, argv: Argv) -> Reply {
    let stats = cx.state.stats.command(command.id);
    stats.calls += 1;
    let stopwatch =
        if stats.calls <= 16 { Stopwatch::Exact(Instant::now()) } else { Stopwatch::Rough(cx.wall_time) };
    let result = (command.handler)(cx, Args::new(argv, command.depth));
    cx.drop_unfilled();
    let microseconds = stopwatch.stop(&mut cx.wall_time);
    let stats = cx.state.stats.command(command.id);
    stats.microseconds += microseconds;
    result.unwrap_or_else(|error| {
        cx.state.stats.command(command.id).failed += 1;
        if !std::mem::take(&mut cx.error_counted) {
            cx.state.stats.count_error(&error);
        }
        Reply::Error(error)
    })
}

/// Runs a command that was blocked. It has been counted once already.
fn run_again(cx: &mut Context, argv: Argv) -> Reply {
    let again = |command: &'static Command| {
        let calls = &mut cx.state.stats.command(command.id).calls;
        *calls = calls.saturating_sub(1);
        run(cx, command, argv)
    };
    super::table::find(argv[0]).map_or(Reply::NilArray, again)
}

/// `redis.call`. A command that is refused and one that fails are both an `Err`.
#[inline]
pub fn call_from_script(cx: &mut Context, argv: Argv) -> Result<Reply> {
    let Ok(command) = admission::resolve(cx, argv) else {
        return Err(count_rejection(cx, None, Error::fixed("ERR Unknown Redis command called from script")));
    };
    if let Err(error) = admission::admit_from_script(cx, command, argv) {
        return Err(count_rejection(cx, Some(command), error));
    }
    match run(cx, command, argv) {
        Reply::Error(error) => Err(error),
        reply => Ok(reply),
    }
}

/// The work that Redis does on a timer: expiring unread keys and ending blocked commands' waits.
///
/// There is no thread for it. Commands do it as they pass, and so must every caller that is waiting.
pub fn tick(cx: &mut Context) {
    if cx.is_busy() {
        return;
    }
    cx.forget_time();
    cx.state.last_tick = cx.rough_now();
    cx.expire_due_everywhere();
    cx.serve_blocked(run_again);
}
