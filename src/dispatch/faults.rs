//! Decides which commands an injected fault strikes.

use super::table::flags::flag;
use super::table::key_specs::key_flags;
use super::table::{self, Command};
use crate::engine::faults::{Failure, Fault};
use crate::engine::{Context, State};
use crate::protocol::{Argv, glob};

/// The table's numbers for a name as a test gives it: "GET", "client list", or "CLIENT" for all of those.
///
/// The error says why no such command could be struck, given whether the fault asks for a key.
pub fn commands_named(state: &State, name: &str, by_key: bool) -> Result<Vec<usize>, String> {
    let command = table::find_by_full_name(name.split_whitespace().collect::<Vec<_>>().join("|").as_bytes())
        .ok_or_else(|| format!("unknown Redis command {name:?}"))?;
    if !command.exists_in(&state.options) || state.renames.current(command.name).is_none() {
        return Err(format!("this engine has no command {name:?}, so the fault could never strike"));
    }
    let commands = || command.subcommands().iter().chain([command]);
    let mut specs = commands().flat_map(|command| command.key_specs);
    if by_key && specs.all(|spec| spec.flags & key_flags::NOT_KEY != 0) {
        return Err(format!("{name} has no keys, so a fault with key= could never strike it"));
    }
    Ok(commands().map(|command| command.id).collect())
}

/// The failure that takes the place of this command, if any. One that comes after it is left with the client.
#[cold]
pub fn strike(cx: &mut Context, command: &Command, argv: Argv) -> Option<Failure> {
    if cx.client().failure_due.is_some() {
        return None;
    }
    let (in_script, misses_script) = (cx.in_script, misses_script(cx, command, argv));
    let fault = cx.state.faults.strike(|fault| {
        // A client library loads the script and tries again, and that is the call that a test means.
        let waits_for_script = misses_script && (fault.after || fault.skip > 0 || fault.times.is_some());
        !waits_for_script && applies(fault, command, argv, in_script)
    })?;
    match (fault.failure, fault.after) {
        (None, _) => cx.client_mut().watch_tripped = true,
        (failure, true) => cx.client_mut().failure_due = failure,
        (failure, false) => return failure,
    }
    None
}

/// Whether the reply would be NOSCRIPT. In a transaction that is not known yet.
fn misses_script(cx: &Context, command: &Command, argv: Argv) -> bool {
    command.has(flag::NAMES_SCRIPT)
        && cx.client().transaction.is_none()
        && cx.state.scripting_if_used().is_none_or(|scripting| scripting.scripts.peek(argv[1]).is_none())
}

fn applies(fault: &Fault, command: &Command, argv: Argv, in_script: bool) -> bool {
    let is_error = matches!(fault.failure, Some(Failure::Reply(_)));
    // A connection cannot fail half way through a script: the script either starts or does not.
    if in_script && !is_error && !fault.after {
        return false;
    }
    // Any command includes the script itself, which `skip` has counted.
    if in_script && fault.commands.is_empty() && fault.key_pattern.is_none() {
        return false;
    }
    let is_chosen = if fault.commands.is_empty() {
        // Unless they are named, spare what the application did not send itself, or the fault would be spent
        // unseen; and MULTI, whose refusal would let the rest of a transaction run outside one.
        // Nor is it the reply of loading a script that a test wants lost, but that of running it.
        let loads_script = fault.after && command.has(flag::LOADS_SCRIPT);
        !(command.has(flag::HANDSHAKE | flag::SETS_UP)
            || loads_script
            || (is_error && command.has(flag::OPENS_QUEUE)))
    } else {
        fault.commands.contains(&command.id)
    };
    let has_key =
        |pattern: &_| command.keys(argv).into_iter().flatten().any(|(key, _)| glob::selects(pattern, key));
    is_chosen && fault.key_pattern.as_deref().is_none_or(has_key)
}
