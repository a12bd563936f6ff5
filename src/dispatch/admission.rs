//! The checks that a command must pass before it is queued or run, in Redis's order.

use super::replica_rules::{self, NO_REPLICAS, lacks_replicas};
use super::table::flags::flag;
use super::table::{self, Command};
use super::{cluster_rules, faults, permissions, room};
use crate::engine::faults::Failure;
use crate::engine::{Context, Version};
use crate::memory;
use crate::protocol::{Argv, Error, Protocol, Result, text};

/// The table's row for a command's first word.
#[inline(always)]
pub(super) fn find(argv: Argv) -> Option<&'static Command> {
    table::find(argv.first()?)
}

/// The row for a command, whatever its number of words.
#[inline(always)]
pub fn resolve(cx: &Context, argv: Argv) -> Result<&'static Command> {
    resolve_found(cx, find(argv), argv)
}

#[inline(always)]
pub(super) fn resolve_found(
    cx: &Context,
    found: Option<&'static Command>,
    argv: Argv,
) -> Result<&'static Command> {
    let exists = |command: &&Command| command.exists_in(&cx.state.options);
    let Some(command) = found.filter(exists) else {
        return Err(unknown_command(cx.state.options.version, argv));
    };
    if !command.is_container() || argv.len() == 1 {
        return Ok(command);
    }
    command
        .subcommand(argv[1])
        .filter(exists)
        .ok_or_else(|| unknown_subcommand(cx.state.options.version, command, argv))
}

/// The same for words that may have a name from `rename-command`.
pub fn resolve_as_sent(cx: &Context, argv: Argv) -> Result<&'static Command> {
    match cx.state.renames.translate(argv) {
        Some(argv) => resolve(cx, &argv),
        None => Err(unknown_command(cx.state.options.version, argv)),
    }
}

#[cold]
fn unknown_subcommand(version: Version, command: &Command, argv: Argv) -> Error {
    if !version.has(Version(7, 0, 0)) {
        return unknown_subcommand_before_7(argv);
    }
    let advice = format!("'. Try {} HELP.", command.name.to_uppercase());
    Error::quoting("ERR unknown subcommand '", shortened(argv[1], 128), &advice)
}

/// How Redis 6.2 refuses a subcommand.
pub fn unknown_subcommand_before_7(argv: Argv) -> Error {
    let advice = format!("'. Try {} HELP.", text(argv[0]).to_uppercase());
    Error::quoting("ERR Unknown subcommand or wrong number of arguments for '", argv[1], &advice)
}

fn shortened(word: &[u8], most: usize) -> &[u8] {
    &word[..word.iter().take(most).take_while(|&&byte| byte != 0).count()]
}

#[cold]
fn unknown_command(version: Version, argv: Argv) -> Error {
    let (name, arguments) = argv.split_first().map_or((&[][..], argv), |(name, rest)| (name, rest));
    let (quote, gap): (&[u8], &[u8]) =
        if version.has(Version(7, 0, 0)) { (b"'", b" ") } else { (b"`", b", ") };
    let mut shown = Vec::new();
    for word in arguments {
        if shown.len() >= 128 {
            break;
        }
        shown.extend([quote, shortened(word, 128 - shown.len()), quote, gap].concat());
    }
    let is_bare = arguments.is_empty() && version.has(Version(8, 6, 0));
    let lead: &[u8] = if is_bare { b"" } else { b", with args beginning with: " };
    let error =
        Error::new([b"ERR unknown command ", quote, shortened(name, 128), quote, lead, &shown].concat());
    if table::find(name).is_some_and(|command| command.has(flag::ONLY_SENTINEL)) {
        return error.with_note(
            "This engine has no Sentinel. For a Sentinel client, use redlet.ReplicaSet().".into(),
        );
    }
    error
}

#[inline]
fn fits_arity(cx: &Context, command: &Command, argv: Argv) -> bool {
    let version = cx.state.options.version;
    command.accepts(argv.len())
        && (version.has(Version::LATEST)
            || command.widened.is_none_or(|since| version.has(since) || argv.len() <= command.least_words()))
}

/// For a command that a client has sent.
#[inline(always)]
pub fn admit(cx: &mut Context, command: &Command, argv: Argv) -> Result<()> {
    if is_unrestricted(cx) && is_ordinary(cx, command, argv) { Ok(()) } else { check_all(cx, command, argv) }
}

/// Whether nothing about the engine or the client could bar an ordinary command.
#[inline(always)]
pub(super) fn is_unrestricted(cx: &Context) -> bool {
    let (state, client) = (&*cx.state, cx.client());
    !state.must_authenticate(cx.client)
        && permissions::allow_everything(cx)
        && !client.subscriptions.any()
        && !state.options.cluster_rules
        && state.config.maxmemory == 0
        && state.config.min_replicas_to_write == 0
        && state.member.is_none()
        && state.script.is_none()
        && state.observers.monitors().is_empty()
        && !memory::is_limited()
}

/// Whether nothing about the command itself could bar it.
#[inline(always)]
pub(super) fn is_ordinary(cx: &Context, command: &Command, argv: Argv) -> bool {
    fits_arity(cx, command, argv) && !command.has(flag::PROTECTED | flag::NO_MULTI)
}

/// A check here is made only if one of those two gives a reason for it.
#[inline(never)]
fn check_all(cx: &mut Context, command: &Command, argv: Argv) -> Result<()> {
    if !fits_arity(cx, command, argv) {
        return Err(Error::arity(command.name));
    }
    if command.has(flag::PROTECTED) {
        return Err(disabled_error(&text(argv[0]).to_lowercase()));
    }
    if cx.state.must_authenticate(cx.client) && !command.has(flag::NO_AUTH) {
        return Err(Error::fixed("NOAUTH Authentication required."));
    }
    if command.has(flag::NO_MULTI) && cx.client().transaction.is_some() {
        return Err(Error::fixed("ERR Command not allowed inside a transaction"));
    }
    check_permission(cx, command, argv)?;
    if cx.state.options.cluster_rules {
        cluster_rules::admit(cx, command, argv, effective_flags(cx, command, argv))?;
    }
    if cx.state.config.maxmemory > 0 {
        // A replica holds what its primary holds.
        cx.state.admitted.out_of_memory = !cx.state.is_replica() && !cx.make_room();
        if cx.state.admitted.out_of_memory && effective_flags(cx, command, argv) & flag::DENYOOM != 0 {
            return Err(Error::OUT_OF_MEMORY);
        }
    }
    if memory::is_limited() {
        room::admit(cx, command, argv, effective_flags(cx, command, argv))?;
    }
    if lacks_replicas(cx) && effective_flags(cx, command, argv) & flag::WRITE != 0 {
        return Err(NO_REPLICAS);
    }
    if cx.state.member.is_some() {
        replica_rules::admit(cx, command, argv, effective_flags(cx, command, argv))?;
    }
    if cx.client().subscriptions.any() && cx.client().protocol == Protocol::Resp2 {
        check_subscriber(command)?;
    }
    if let Some(script) = cx.state.script.as_ref().filter(|_| !command.has(flag::ALLOW_BUSY)) {
        return Err(busy(script.is_function));
    }
    if cx.state.observers.is_monitor(cx.client) && (command.has(flag::READONLY) || command.replicates()) {
        return Err(Error::fixed("ERR Replica can't interact with the keyspace"));
    }
    Ok(())
}

#[inline]
pub fn check_permission(cx: &mut Context, command: &Command, argv: Argv) -> Result<()> {
    permissions::check(cx, command, argv).map_err(|denied| {
        let lead = if cx.in_script { "ERR ACL failure in script:" } else { "NOPERM" };
        Error::new(format!("{lead} {}", denied.report(cx)))
    })
}

/// A command's flags, with those that its script declares; for EXEC, those of the commands it will run.
#[inline]
pub fn effective_flags(cx: &Context, command: &Command, argv: Argv) -> u64 {
    match &cx.client().transaction {
        Some(transaction) if command.has(flag::RUNS_QUEUE) => transaction.flags,
        _ => command.flags | command.script_flags.and_then(|declared| declared(cx, argv)).unwrap_or(0),
    }
}

/// The error that other clients get while a script or function runs too long.
pub fn busy(is_function: bool) -> Error {
    let kind = if is_function { "FUNCTION" } else { "SCRIPT" };
    Error::new(format!(
        "BUSY Redis is busy running a script. You can only call {kind} KILL or SHUTDOWN NOSAVE."
    ))
}

pub fn disabled_error(name: &str) -> Error {
    Error::new(format!(
        "ERR {} command not allowed. If the enable-{name}-command option is set to \"local\", you can run it from \
         a local connection, otherwise you need to set this option in the configuration file, and then restart \
         the server.",
        name.to_uppercase()
    ))
}

fn check_subscriber(command: &Command) -> Result<()> {
    if command.has(flag::FOR_SUBSCRIBERS) {
        return Ok(());
    }
    Err(Error::new(format!(
        "ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context",
        command.name
    )))
}

/// For a command that a script has called.
#[inline]
pub fn admit_from_script(cx: &mut Context, command: &Command, argv: Argv) -> Result<()> {
    if !fits_arity(cx, command, argv) {
        return Err(Error::fixed("ERR Wrong number of args calling Redis command from script"));
    }
    if command.has(flag::NOSCRIPT) {
        return Err(Error::fixed("ERR This Redis command is not allowed from script"));
    }
    check_permission(cx, command, argv)?;
    let Some(script) = &cx.state.script else { return Ok(()) };
    if script.read_only && command.replicates() {
        return Err(Error::fixed("ERR Write commands are not allowed from read-only scripts."));
    }
    if command.has(flag::WRITE) && lacks_replicas(cx) {
        return Err(NO_REPLICAS);
    }
    if cx.state.member.is_some() {
        replica_rules::admit(cx, command, argv, command.flags)?;
    }
    let Some(script) = &cx.state.script else { return Ok(()) };
    // Once a script has written it may finish, because stopping it half way would be worse.
    if is_out_of_memory(cx) && command.has(flag::DENYOOM) && !script.allows_oom && !script.wrote {
        return Err(Error::OUT_OF_MEMORY);
    }
    if cx.state.options.cluster_rules {
        cluster_rules::admit_from_script(cx, command, argv)?;
    }
    if !cx.state.faults.is_empty()
        && let Some(Failure::Reply(error)) = faults::strike(cx, command, argv)
    {
        return Err(error);
    }
    if let Some(script) = &mut cx.state.script {
        script.wrote |= command.has(flag::WRITE);
    }
    Ok(())
}

/// Whether, when the running command arrived, memory was over maxmemory with nothing left to evict.
#[inline]
pub fn is_out_of_memory(cx: &Context) -> bool {
    cx.state.config.maxmemory > 0 && cx.state.admitted.out_of_memory
}
