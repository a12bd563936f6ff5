//! Calling a command's handler or refusing it, and counting either.

use std::time::Instant;

use super::table::flags::flag;
use super::table::{self, Command};
use super::{admission, cluster_rules, observers, permissions, room};
use crate::engine::{Context, Stopwatch, Transaction, Version};
use crate::memory;
use crate::protocol::{Args, Argv, Error, Reply, Result, text};

/// A command's first calls are timed exactly; after that, a rough clock is right on average.
const CALLS_TIMED_EXACTLY: u64 = 8;
/// The rough clock cannot tell apart times below this many microseconds.
const ROUGH_CLOCK_LIMIT: u64 = 10_000;

/// Refuses a command without running it, which dooms an open transaction, or else uses up ASKING.
#[cold]
pub(super) fn reject(cx: &mut Context, command: Option<&Command>, mut error: Error) -> Reply {
    let client = cx.client_mut();
    match &mut client.transaction {
        Some(transaction) => transaction.failed = true,
        None => client.asks = false,
    }
    if command.is_some_and(|command| command.has(flag::RUNS_QUEUE)) {
        cx.state.end_transaction(cx.client);
        let reason = text(error.text());
        if !cluster_rules::is_refusal(&error) {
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
pub fn count_failure(cx: &mut Context, argv: Argv, error: &Error) {
    if let Ok(command) = admission::resolve(cx, argv) {
        cx.state.stats.command(command.id).failed += 1;
    }
    if !std::mem::take(&mut cx.error_counted) {
        cx.state.stats.count_error(error);
    }
}

/// Runs a command that has been admitted. An error may be on either side of the result.
#[inline(always)]
pub fn run(cx: &mut Context, command: &'static Command, argv: Argv) -> Result<Reply> {
    run_by(
        cx,
        command,
        argv,
        #[inline(always)]
        |cx| call_handler(cx, command, argv),
    )
}

/// The same, with `work` in place of its handler.
#[inline(always)]
pub(super) fn run_by(
    cx: &mut Context,
    command: &'static Command,
    argv: Argv,
    work: impl FnOnce(&mut Context) -> Result<Reply>,
) -> Result<Reply> {
    let observed = observers::are_present(cx);
    if observed {
        observers::before(cx, command, argv);
    }
    let state = &mut *cx.state;
    let exactly = state.stats.command(command.id).calls < CALLS_TIMED_EXACTLY
        || (state.config.slowlog_log_slower_than as u64) < ROUGH_CLOCK_LIMIT
        || state.config.latency_monitor_threshold > 0;
    let stopwatch = if exactly { Stopwatch::Exact(Instant::now()) } else { Stopwatch::Rough(cx.wall_time) };
    // A handler stores its reply in pieces, and the processor stalls if that is moved at once. So it stays here.
    let mut result = work(cx);
    finish(cx, argv, &result);
    let microseconds = stopwatch.stop(&mut cx.wall_time);
    let stats = cx.state.stats.command(command.id);
    stats.calls += 1;
    stats.microseconds += microseconds;
    observers::timed(cx, command, argv, microseconds);
    if observed {
        let reply = Reply::from(result);
        observers::after(cx, command, argv, &reply, microseconds);
        result = Ok(reply);
    }
    result
}

#[inline(always)]
fn finish(cx: &mut Context, argv: Argv, result: &Result<Reply>) {
    cx.finish_command();
    if let Err(error) = result {
        count_failure(cx, argv, error);
    }
}

#[inline(always)]
fn call_handler(cx: &mut Context, command: &'static Command, argv: Argv) -> Result<Reply> {
    let is_plain = cx.state.options.version.has(Version::LATEST) && !memory::is_limited();
    let handler = if is_plain { command.handler } else { call_with_checks };
    handler(cx, Args::new(argv, command.depth))
}

/// For an older release, or where memory is limited.
fn call_with_checks(cx: &mut Context, args: Args) -> Result<Reply> {
    let command = admission::resolve(cx, args.all())?;
    let version = cx.state.options.version;
    if let Some(check) = command.older.filter(|_| !version.has(Version::LATEST)) {
        check(version, args.all())?;
    }
    if memory::is_limited() {
        room::check(cx, command, args.all())?;
    }
    (command.handler)(cx, args)
}

/// Runs a command that was blocked. It has been counted and shown to observers once already.
pub(super) fn run_again(cx: &mut Context, argv: Argv) -> Reply {
    let Some(command) = table::find(argv[0]) else { return Reply::NilArray };
    if let Err(error) = admission::check_permission(cx, command, argv) {
        return reject(cx, Some(command), error);
    }
    let result = call_handler(cx, command, argv);
    finish(cx, argv, &result);
    result.into()
}

/// Ends the client's transaction. Unless it has failed or a watched key has changed, `replies` runs its commands.
#[inline(always)]
pub fn exec(
    cx: &mut Context,
    replies: impl FnOnce(&mut Context, &Transaction) -> Vec<Reply>,
) -> Result<Reply> {
    let transaction = cx.client_mut().transaction.take().ok_or(Error::fixed("ERR EXEC without MULTI"))?;
    let tripped = cx.watch_tripped();
    cx.state.end_transaction(cx.client);
    if transaction.failed {
        return Err(Error::fixed("EXECABORT Transaction discarded because of previous errors."));
    }
    if tripped {
        return Ok(Reply::NilArray);
    }
    cx.in_transaction = true;
    let replies = replies(cx, &transaction);
    cx.state.spare_transaction = transaction.emptied();
    cx.in_transaction = false;
    Ok(Reply::Array(replies))
}

/// Runs one of a transaction's commands.
#[inline(always)]
pub fn run_queued(cx: &mut Context, command: &'static Command, argv: Argv) -> Reply {
    match permissions::check_now(cx, command, argv) {
        Ok(()) => run(cx, command, argv).into(),
        Err(refusal) => Error::new(refusal).into(),
    }
}

/// `redis.call`.
#[inline]
pub fn call_from_script(cx: &mut Context, argv: Argv) -> Result<Reply> {
    let translated;
    let argv = if cx.state.renames.is_empty() {
        argv
    } else {
        translated = cx.state.renames.translate(argv).unwrap_or_default();
        &translated
    };
    let Ok(command) = admission::resolve(cx, argv) else {
        return Err(count_rejection(cx, None, Error::fixed("ERR Unknown Redis command called from script")));
    };
    if let Err(error) = admission::admit_from_script(cx, command, argv) {
        return Err(count_rejection(cx, Some(command), error));
    }
    run(cx, command, argv)
}
