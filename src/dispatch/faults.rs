//! Decides which commands an injected fault strikes.

use super::table::flags::flag;
use super::table::{self, Command};
use crate::engine::Context;
use crate::engine::faults::{Failure, Fault};
use crate::protocol::{Argv, glob};

/// The table's numbers for a name as a test gives it: "GET", "client list", or "CLIENT" for all of those.
pub fn commands_named(name: &str) -> Option<Vec<usize>> {
    let command = table::find_by_full_name(name.split_whitespace().collect::<Vec<_>>().join("|").as_bytes())?;
    Some(command.subcommands().iter().chain([command]).map(|command| command.id).collect())
}

/// The failure that takes the place of this command, if any. One that comes after it is left with the client.
#[cold]
pub fn strike(cx: &mut Context, command: &Command, argv: Argv) -> Option<Failure> {
    if cx.client().failure_due.is_some() {
        return None;
    }
    let in_script = cx.in_script;
    let fault = cx.state.faults.strike(|fault| applies(fault, command, argv, in_script))?;
    let failure = Some(fault.failure.clone());
    if !fault.after {
        return failure;
    }
    cx.client_mut().failure_due = failure;
    None
}

fn applies(fault: &Fault, command: &Command, argv: Argv, in_script: bool) -> bool {
    let is_error = matches!(fault.failure, Failure::Reply(_));
    // A connection cannot fail half way through a script: the script either starts or does not.
    if in_script && !is_error && !fault.after {
        return false;
    }
    let is_chosen = if fault.commands.is_empty() {
        // Unless they are named, spare what the application did not send itself, or the fault would be spent
        // unseen; and MULTI, whose refusal would let the rest of a transaction run outside one.
        !(command.has(flag::HANDSHAKE | flag::SETS_UP) || (is_error && command.has(flag::OPENS_QUEUE)))
    } else {
        fault.commands.contains(&command.id)
    };
    let has_key =
        |pattern: &_| command.keys(argv).into_iter().flatten().any(|(key, _)| glob::selects(pattern, key));
    is_chosen && fault.key_pattern.as_deref().is_none_or(has_key)
}
