//! Hands the commands and modules to the layers below them.

use std::sync::Arc;

use crate::dispatch::table::{self, Command};
use crate::engine::{Engine, Options};
use crate::{commands, modules};

/// Every command and subcommand.
pub fn commands() -> &'static [Command] {
    table::install(commands::FAMILIES, modules::ALL);
    table::all()
}

pub fn new_engine(options: Options) -> Arc<Engine> {
    commands();
    Engine::new(options, &table::of_modules(&options).settings)
}

#[cfg(test)]
mod tests {
    use super::commands;
    use crate::dispatch::table::find;

    #[test]
    fn a_name_is_found_in_any_case_and_no_other_spelling_is() {
        for command in commands().iter().filter(|command| command.depth == 1) {
            assert_eq!(find(command.name.to_uppercase().as_bytes()).map(|found| found.id), Some(command.id));
        }
        for name in ["", "get\0", "get ", "eval\x7fro", "restore\rasking", "georadiusbymember_ro_and_more"] {
            assert!(find(name.as_bytes()).is_none(), "{name:?}");
        }
    }
}
