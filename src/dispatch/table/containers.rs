//! The handlers that every command with subcommands has.

use crate::engine::Context;
use crate::protocol::{Args, Error, Reply, Result};

/// The handler of a command that is only ever used with a subcommand.
pub fn container(_: &mut Context, args: Args) -> Result<Reply> {
    Err(Error::arity(&args.name()))
}

/// The HELP subcommand of any container, from the table.
pub fn help(_: &mut Context, args: Args) -> Result<Reply> {
    let title =
        format!("{} <subcommand> [<arg> [value] [opt] ...]. Subcommands are:", args.name().to_uppercase());
    let subcommands = super::find(args.all()[0]).into_iter().flat_map(|command| command.subcommands());
    let lines = subcommands.map(|sub| {
        let name = sub.name[args.all()[0].len() + 1..].to_uppercase();
        format!("{name} {}", sub.syntax).trim_end().to_owned()
    });
    Ok(Reply::array([title].into_iter().chain(lines).map(Reply::status)))
}
