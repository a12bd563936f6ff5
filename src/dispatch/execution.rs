//! The one path from a command's words to its reply, whoever sends it.

use super::running::{exec, reject, run, run_by, run_queued};
use super::table::Command;
use super::table::flags::flag;
use super::{admission, faults, timers};
use crate::engine::faults::Failure;
use crate::engine::membership::Mode;
use crate::engine::{Context, Hangup, ReplyMode, Transaction, Version};
use crate::protocol::{Argv, Error, Reply};

pub const MULTI: Argv = &[b"MULTI"];
pub const EXEC: Argv = &[b"EXEC"];

pub struct OneByOne;

/// The work that Redis does on a timer.
///
/// There is no thread for it. Commands do it as they pass, and so must every caller that is waiting.
pub fn tick(cx: &mut Context) {
    timers::tick(cx, execute_plain);
}

/// Runs or queues a command for `cx`'s client, which must not be blocked.
///
/// `None` means that there is no reply now: the client is blocked, has been hung up on or has turned
/// replies off. Its `Client` tells which.
#[inline]
pub fn execute(cx: &mut Context, argv: Argv) -> Option<Reply> {
    execute_found(cx, admission::find(argv), argv)
}

/// The same for a caller that has looked up the first word in the table.
#[inline]
pub fn execute_found(cx: &mut Context, found: Option<&'static Command>, argv: Argv) -> Option<Reply> {
    if cx.state.renames.is_empty() { execute_as(cx, found, argv) } else { execute_renamed(cx, argv) }
}

/// From here on a command has the table's name, which is the one that its handler knows.
#[cold]
fn execute_renamed(cx: &mut Context, argv: Argv) -> Option<Reply> {
    match cx.state.renames.translate(argv) {
        Some(argv) => execute_plain(cx, &argv),
        None => execute_as(cx, None, argv),
    }
}

fn execute_plain(cx: &mut Context, argv: Argv) -> Option<Reply> {
    execute_as(cx, admission::find(argv), argv)
}

#[inline(never)]
fn execute_as(cx: &mut Context, found: Option<&'static Command>, argv: Argv) -> Option<Reply> {
    catch_up(cx);
    if cx.client().hangup.is_some() {
        return None;
    }
    count_arrivals(cx, 1);
    let reply = match admission::resolve_found(cx, found, argv) {
        Ok(command) => match hold_back(cx, command, argv) {
            Some(reply) => reply,
            None => {
                let result = run(cx, command, argv);
                return answer(cx, result);
            }
        },
        Err(error) => reject(cx, None, error),
    };
    answer(cx, Ok(reply))
}

/// MULTI, `queue` and EXEC, without the work of queueing. Gives EXEC's reply as `execute` would.
///
/// An error means that none has run, since one might be refused or held up. They must then be sent one by one.
#[inline]
pub fn execute_transaction<'a>(
    cx: &mut Context,
    queue: impl ExactSizeIterator<Item = (Option<&'static Command>, Argv<'a>)> + Clone,
) -> Result<Option<Reply>, OneByOne> {
    catch_up(cx);
    let mut size = 0;
    let is_queued = |(found, argv): (Option<&Command>, Argv)| {
        size += Transaction::size_of(argv);
        found.is_some_and(|command| {
            command.exists_in(&cx.state.options)
                && !command.is_container()
                && !command.has(flag::AT_ONCE)
                && admission::is_ordinary(cx, command, argv)
        })
    };
    if !(is_undisturbed(cx) && queue.clone().all(is_queued))
        || size > cx.state.config.client_query_buffer_limit as usize
    {
        return Err(OneByOne);
    }
    let (Some(opening), Some(closing)) = (admission::find(MULTI), admission::find(EXEC)) else {
        return Err(OneByOne);
    };
    count_arrivals(cx, queue.len() + 2);
    cx.client_mut().last_command = Some(&opening.called);
    Reply::from(run(cx, opening, MULTI)).discard();
    cx.forget_time();
    cx.client_mut().last_command = Some(&closing.called);
    let replies = |cx: &mut Context, _: &Transaction| {
        queue.map(|(found, argv)| run_queued(cx, found.expect("each was found"), argv)).collect()
    };
    let reply = run_by(cx, closing, EXEC, |cx| exec(cx, replies));
    Ok(answer(cx, reply))
}

/// Whether MULTI and each ordinary command after it would get its usual reply, and the client nothing else.
#[inline(always)]
fn is_undisturbed(cx: &Context) -> bool {
    let (state, client) = (&*cx.state, cx.client());
    admission::is_unrestricted(cx)
        && state.options.mode != Mode::Sentinel
        && state.renames.is_empty()
        && state.faults.is_empty()
        && !state.pause.is_on()
        && !state.blocking.has_ready_keys()
        && client.transaction.is_none()
        && client.hangup.is_none()
        && client.failure_due.is_none()
        && client.reply_mode == ReplyMode::On
        && !client.has_mail()
}

#[inline(always)]
fn catch_up(cx: &mut Context) {
    cx.forget_time();
    if cx.tick_is_due() {
        tick(cx);
    }
}

#[inline(always)]
fn count_arrivals(cx: &mut Context, commands: usize) {
    let now = cx.rough_now();
    let client = cx.client_mut();
    client.active_at = now;
    client.commands += commands as u64;
    cx.db = client.db;
}

/// Does what a command has left for others, and gives what its client gets of its reply.
#[inline(always)]
fn answer(cx: &mut Context, result: Result<Reply, Error>) -> Option<Reply> {
    if cx.state.blocking.has_ready_keys() || cx.state.tracking.is_on() || cx.state.pause.is_on() {
        timers::after_command(cx, execute_plain);
    }
    let is_awaited = cx.client().reply_mode == ReplyMode::On && cx.client().failure_due.is_none();
    match result {
        Ok(ref reply) if reply.is_too_large() => cx.state.outgoing(cx.client, Reply::TOO_LARGE.into()),
        Ok(reply) if is_awaited && !matches!(reply, Reply::Several(_)) => Some(reply),
        result => cx.state.outgoing(cx.client, result.into()),
    }
}

/// The reply of a command that is refused, postponed or queued. `None` if it is to run now.
#[inline(always)]
fn hold_back(cx: &mut Context, command: &'static Command, argv: Argv) -> Option<Reply> {
    cx.client_mut().last_command = Some(&command.called);
    if let Err(error) = admission::admit(cx, command, argv) {
        return Some(reject(cx, Some(command), error));
    }
    if cx.state.pause.is_on() && timers::postpone(cx, command, argv) {
        return Some(Reply::NONE);
    }
    match (!cx.state.faults.is_empty()).then(|| faults::strike(cx, command, argv)).flatten() {
        Some(Failure::Reply(error)) => return Some(reject(cx, Some(command), error)),
        Some(Failure::Hangup(how)) => {
            cx.state.hang_up(cx.client, how);
            return Some(Reply::NONE);
        }
        None => {}
    }
    if cx.client().transaction.is_none() || command.has(flag::AT_ONCE) {
        return None;
    }
    let flags = admission::effective_flags(cx, command, argv);
    // Redis keeps no commands for a transaction that cannot run.
    let is_lost = cx.client().watch_tripped && cx.state.options.version.has(Version(7, 0, 0));
    if let Some(transaction) = cx.client_mut().transaction.as_mut().filter(|queue| !queue.failed && !is_lost)
    {
        transaction.flags |= flags;
        transaction.push(command.id, argv);
        if transaction.size() > cx.state.config.client_query_buffer_limit as usize {
            cx.state.hang_up(cx.client, Hangup::Closed);
            return Some(Reply::NONE);
        }
    }
    Some(Reply::QUEUED)
}
