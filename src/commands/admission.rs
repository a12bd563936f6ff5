//! The checks that a command must pass before it is queued or run, in Redis's order.

use super::table::flags::flag;
use super::table::{self, Command};
use crate::engine::Context;
use crate::protocol::{Argv, Error, Protocol, Result};

/// The row for a command, whatever its number of words.
#[inline]
pub fn resolve(cx: &Context, argv: Argv) -> Result<&'static Command> {
    let exists = |command: &&Command| cx.state.options.version.has(command.since);
    let Some(command) = argv.first().and_then(|name| table::find(name)).filter(exists) else {
        return Err(unknown_command(argv));
    };
    if !command.is_container() || argv.len() == 1 {
        return Ok(command);
    }
    command.subcommand(argv[1]).filter(exists).ok_or_else(|| {
        let advice = format!("'. Try {} HELP.", command.name.to_uppercase());
        Error::quoting("ERR unknown subcommand '", shortened(argv[1], 128), &advice)
    })
}

fn shortened(word: &[u8], most: usize) -> &[u8] {
    &word[..word.iter().take(most).take_while(|&&byte| byte != 0).count()]
}

#[cold]
fn unknown_command(argv: Argv) -> Error {
    let (name, arguments) = argv.split_first().map_or((&[][..], argv), |(name, rest)| (name, rest));
    let mut shown = Vec::new();
    for word in arguments {
        if shown.len() >= 128 {
            break;
        }
        shown.extend([b"'", shortened(word, 128 - shown.len()), b"' "].concat());
    }
    let lead: &[u8] = if arguments.is_empty() { b"'" } else { b"', with args beginning with: " };
    Error::new([b"ERR unknown command '", shortened(name, 128), lead, &shown].concat())
}

/// For a command that a client has sent.
#[inline]
pub fn admit(cx: &mut Context, command: &Command, argv: Argv) -> Result<()> {
    if !command.accepts(argv.len()) {
        return Err(Error::arity(command.name));
    }
    let client = cx.client();
    if command.has(flag::NO_MULTI) && client.transaction.is_some() {
        return Err(Error::fixed("ERR Command not allowed inside a transaction"));
    }
    if client.subscriptions.any() && client.protocol == Protocol::Resp2 {
        check_subscriber(command)?;
    }
    match &cx.state.script {
        Some(script) if !command.has(flag::ALLOW_BUSY) => Err(busy(script.is_function)),
        _ => Ok(()),
    }
}

/// The error that other clients get while a script or function runs too long.
pub fn busy(is_function: bool) -> Error {
    let kind = if is_function { "FUNCTION" } else { "SCRIPT" };
    Error::new(format!(
        "BUSY Redis is busy running a script. You can only call {kind} KILL or SHUTDOWN NOSAVE."
    ))
}

fn check_subscriber(command: &Command) -> Result<()> {
    if command.name.ends_with("subscribe") || matches!(command.name, "ping" | "quit" | "reset") {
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
    if !command.accepts(argv.len()) {
        return Err(Error::fixed("ERR Wrong number of args calling Redis command from script"));
    }
    if command.has(flag::NOSCRIPT) {
        return Err(Error::fixed("ERR This Redis command is not allowed from script"));
    }
    let Some(script) = &mut cx.state.script else { return Ok(()) };
    let replicates =
        || command.has(flag::WRITE) || matches!(command.name, "publish" | "spublish" | "pfcount");
    if script.read_only && replicates() {
        return Err(Error::fixed("ERR Write commands are not allowed from read-only scripts."));
    }
    script.wrote |= command.has(flag::WRITE);
    Ok(())
}

/// Whether the client's ACL user may run this command, with these keys and channels.
pub fn is_permitted(_cx: &Context, _command: &Command, _argv: Argv) -> bool {
    true
}

/// Whether more memory is in use than maxmemory allows, with nothing left to evict.
pub fn is_out_of_memory(_cx: &Context) -> bool {
    false
}
