//! The one path from a command's words to its reply, whoever sends it.

use std::time::Instant;

use super::table::{self, Command};
use super::{admission, faults, observers, releases, timers, transactions};
use crate::engine::faults::Failure;
use crate::engine::{Context, Hangup, ReplyMode, Stopwatch, Version};
use crate::protocol::{Args, Argv, Error, OwnedArgv, Reply, Result, text};

/// A command's first calls are timed exactly; after that, a rough clock is right on average.
const CALLS_TIMED_EXACTLY: u64 = 8;
/// The rough clock cannot tell apart times below this many microseconds.
const ROUGH_CLOCK_LIMIT: u64 = 10_000;

/// Runs or queues a command for `cx`'s client, which must not be blocked.
///
/// `None` means that there is no reply now: the client is blocked, has been hung up on or has turned
/// replies off. Its `Client` tells which.
#[inline]
pub fn execute(cx: &mut Context, argv: Argv) -> Option<Reply> {
    cx.forget_time();
    if cx.tick_is_due() {
        timers::tick(cx);
    }
    let now = cx.rough_now();
    let client = cx.client_mut();
    if client.hangup.is_some() {
        return None;
    }
    client.active_at = now;
    client.commands += 1;
    cx.db = client.db;
    let mut reply = match admission::resolve(cx, argv) {
        Ok(command) => queue_or_run(cx, command, argv),
        Err(error) => reject(cx, None, error),
    };
    if reply.is_too_large() {
        reply = Reply::TOO_LARGE.into();
    }
    if cx.state.blocking.has_ready_keys() || cx.state.tracking.is_on() || cx.state.pause.is_some() {
        timers::after_command(cx);
    }
    let client = cx.client();
    if client.reply_mode != ReplyMode::On
        || client.failure_due.is_some()
        || matches!(reply, Reply::Several(_))
    {
        return cx.state.outgoing(cx.client, reply);
    }
    Some(reply)
}

#[inline]
fn queue_or_run(cx: &mut Context, command: &'static Command, argv: Argv) -> Reply {
    cx.client_mut().last_command = Some(command.name);
    if let Err(error) = admission::admit(cx, command, argv) {
        return reject(cx, Some(command), error);
    }
    if cx.state.pause.is_some() && timers::postpone(cx, command, argv) {
        return Reply::NONE;
    }
    match (!cx.state.faults.is_empty()).then(|| faults::strike(cx, command, argv)).flatten() {
        Some(Failure::Reply(error)) => return reject(cx, Some(command), error),
        Some(Failure::Hangup(how)) => {
            cx.state.hang_up(cx.client, how);
            return Reply::NONE;
        }
        None => {}
    }
    if cx.client().transaction.is_none()
        || matches!(command.name, "exec" | "discard" | "multi" | "watch" | "quit" | "reset")
    {
        return run(cx, command, argv);
    }
    let flags = admission::effective_flags(cx, command, argv);
    if let Some(transaction) = cx.client_mut().transaction.as_mut().filter(|transaction| !transaction.failed)
    {
        transaction.flags |= flags;
        // Filled where it lies, which saves moving it.
        transaction.queue.push((command.id, OwnedArgv::default()));
        transaction.queue.last_mut().into_iter().for_each(|queued| queued.1.extend(argv));
        transaction.size += argv.iter().map(|word| word.len() + size_of::<usize>()).sum::<usize>();
        if transaction.size > cx.state.config.client_query_buffer_limit as usize {
            cx.state.hang_up(cx.client, Hangup::Closed);
            return Reply::NONE;
        }
    }
    Reply::QUEUED
}

/// Refuses a command without running it, which dooms an open transaction.
#[cold]
fn reject(cx: &mut Context, command: Option<&Command>, mut error: Error) -> Reply {
    if let Some(transaction) = &mut cx.client_mut().transaction {
        transaction.failed = true;
    }
    if command.is_some_and(|command| command.name == "exec") {
        transactions::close(cx);
        let reason = text(error.text());
        if !reason.starts_with("CROSSSLOT") {
            let reason = reason.strip_prefix("ERR ").unwrap_or(&reason);
            error = Error::new(format!("EXECABORT Transaction discarded because of: {reason}"));
        }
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

/// Counts the error of a command that has been called.
#[cold]
pub(super) fn count_failure(cx: &mut Context, argv: Argv, error: &Error) {
    if let Ok(command) = admission::resolve(cx, argv) {
        cx.state.stats.command(command.id).failed += 1;
    }
    if !std::mem::take(&mut cx.error_counted) {
        cx.state.stats.count_error(error);
    }
}

/// Runs a command that has been admitted.
#[inline(always)]
pub(super) fn run(cx: &mut Context, command: &'static Command, argv: Argv) -> Reply {
    let observed = observers::are_present(cx);
    if observed {
        observers::before(cx, command, argv);
    }
    let state = &mut *cx.state;
    let exactly = state.stats.command(command.id).calls < CALLS_TIMED_EXACTLY
        || (state.config.slowlog_log_slower_than as u64) < ROUGH_CLOCK_LIMIT
        || state.config.latency_monitor_threshold > 0;
    let stopwatch = if exactly { Stopwatch::Exact(Instant::now()) } else { Stopwatch::Rough(cx.wall_time) };
    let reply = call(cx, command, argv);
    let microseconds = stopwatch.stop(&mut cx.wall_time);
    let stats = cx.state.stats.command(command.id);
    stats.calls += 1;
    stats.microseconds += microseconds;
    observers::timed(cx, command, argv, microseconds);
    if observed {
        observers::after(cx, command, argv, &reply, microseconds);
    }
    reply
}

#[inline(always)]
fn call(cx: &mut Context, command: &'static Command, argv: Argv) -> Reply {
    let handler =
        if cx.state.options.version.has(Version::LATEST) { command.handler } else { as_older_release };
    let result = handler(cx, Args::new(argv, command.depth));
    cx.drop_unfilled();
    result.unwrap_or_else(|error| {
        count_failure(cx, argv, &error);
        Reply::Error(error)
    })
}

fn as_older_release(cx: &mut Context, args: Args) -> Result<Reply> {
    let command = admission::resolve(cx, args.all())?;
    releases::check_options(cx.state.options.version, command, args.all())?;
    (command.handler)(cx, args)
}

/// Runs a command that was blocked. It has been counted and shown to observers once already.
pub(super) fn run_again(cx: &mut Context, argv: Argv) -> Reply {
    let Some(command) = table::find(argv[0]) else { return Reply::NilArray };
    match admission::check_permission(cx, command, argv) {
        Ok(()) => call(cx, command, argv),
        Err(error) => reject(cx, Some(command), error),
    }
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
