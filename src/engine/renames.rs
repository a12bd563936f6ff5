//! What `rename-command` has done to the names of commands.

use std::collections::BTreeMap;

/// By a name in lower case, the command that it now means, if any.
#[derive(Default)]
pub struct Renames(BTreeMap<Vec<u8>, Option<&'static str>>);

impl Renames {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn set(&mut self, name: &[u8], command: Option<&'static str>) {
        self.0.insert(name.to_ascii_lowercase(), command);
    }

    /// The table's name for what a client calls `name`. `None` if that name has been taken away.
    pub fn original<'a>(&self, name: &'a [u8]) -> Option<&'a [u8]> {
        self.0.get(&name.to_ascii_lowercase()).map_or(Some(name), |command| command.map(str::as_bytes))
    }

    /// A command's words, with the table's name for it.
    pub fn translate<'a>(&self, argv: &[&'a [u8]]) -> Option<Vec<&'a [u8]>> {
        let (name, rest) = argv.split_first()?;
        Some([&[self.original(name)?], rest].concat())
    }

    /// What clients call a command or a subcommand's container. `None` if it has been removed.
    pub fn current<'a>(&'a self, command: &'a str) -> Option<&'a [u8]> {
        let command = command.split('|').next()?;
        let renamed = self.0.iter().find(|(_, meant)| **meant == Some(command)).map(|(name, _)| &name[..]);
        renamed.or((!self.0.contains_key(command.as_bytes())).then_some(command.as_bytes()))
    }
}
