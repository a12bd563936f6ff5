//! The command table: all that is known of a command apart from what it does.

mod containers;
pub mod flags;
pub mod key_specs;
mod module;
mod row;
mod spelling;

/// What a file of rows needs.
pub mod prelude {
    pub use super::containers::{container, help};
    pub use super::key_specs::{key_flags::*, specs::*};
    pub use super::{Module, Row};
    pub use crate::engine::StateKind;
    pub use crate::rows;
    pub use crate::types::Loader;
}

use std::ops::{Deref, Range};
use std::sync::OnceLock;

pub use module::{Module, OfModules};
pub use row::{Handler, Row};

use self::flags::{category, flag};
use self::spelling::{LONGEST_NAME, PLACES, Spelling, place_of};
use crate::engine::membership::Mode;
use crate::engine::{Called, Options};
use crate::protocol::in_words;

/// A row with its place in the table.
pub struct Command {
    row: Row,
    pub id: usize,
    /// How many words name it: 2 for a subcommand.
    pub depth: usize,
    /// Its ACL categories, listed and implied.
    pub categories: u64,
    pub module: Option<&'static Module>,
    pub called: Called,
    subcommands: Range<usize>,
    spelling: Spelling,
}

impl Deref for Command {
    type Target = Row;

    #[inline]
    fn deref(&self) -> &Row {
        &self.row
    }
}

impl Command {
    #[inline]
    pub fn exists_in(&self, options: &Options) -> bool {
        if self.has(flag::ONLY_SENTINEL) {
            matches!(options.mode, Mode::Replicated | Mode::Sentinel) && options.version.has(self.since)
        } else if options.mode == Mode::Sentinel && self.depth == 1 && !self.has(flag::IN_SENTINEL) {
            false
        } else if self.has(flag::MODULE) {
            options.has_modules() && options.version_of_modules().has(self.since)
        } else {
            options.version.has(self.since)
        }
    }

    #[inline]
    pub fn is_container(&self) -> bool {
        !self.subcommands.is_empty()
    }

    pub fn subcommands(&self) -> &'static [Command] {
        &all()[self.subcommands.clone()]
    }

    pub fn subcommand(&self, name: &[u8]) -> Option<&'static Command> {
        let skipped = self.name.len() + 1;
        self.subcommands().iter().find(|sub| sub.name.as_bytes()[skipped..].eq_ignore_ascii_case(name))
    }
}

struct Table {
    commands: Vec<Command>,
    /// Each name's command is at the first place from `place_of` on that was free. Most places are.
    by_name: [Option<u16>; PLACES],
    /// In lower case, by bit: Redis's own, then those of the modules.
    categories: Vec<String>,
    modules: &'static [&'static Module],
    of_modules: OfModules,
}

static TABLE: OnceLock<Table> = OnceLock::new();

/// Hands over the rows, which lie above this folder. The first call decides for the whole process.
pub fn install(families: &'static [&'static [Row]], modules: &'static [&'static Module]) {
    TABLE.get_or_init(|| {
        let mut table = Table {
            commands: Vec::new(),
            by_name: [None; PLACES],
            categories: flags::names(u64::MAX, category::NAMES).collect(),
            modules,
            of_modules: OfModules::gather(modules),
        };
        for row in families.iter().copied().flatten() {
            table.add(*row, None);
        }
        for &module in modules {
            for row in module.rows.iter().copied().flatten() {
                table.add(Row { flags: row.flags | flag::MODULE, ..*row }, Some(module));
            }
        }
        table
    });
}

#[inline]
fn table() -> &'static Table {
    TABLE.get().expect("the table is installed before the first engine is made")
}

impl Table {
    fn add(&mut self, row: Row, module: Option<&'static Module>) {
        let (id, depth) = (self.commands.len(), if row.name.contains('|') { 2 } else { 1 });
        let mut categories =
            row.listed_categories | if module.is_none() { row.implied_categories() } else { 0 };
        for name in row.module_categories {
            categories |= self.add_category(name);
        }
        let called = Called {
            name: row.name,
            always_touches: row.has(flag::ALWAYS_TOUCHES),
            sets_caching: row.has(flag::SETS_CACHING),
        };
        let (commands, spelling) = (&mut self.commands, Spelling::of(row.name.as_bytes()));
        commands.push(Command {
            row,
            id,
            depth,
            categories,
            module,
            called,
            subcommands: id + 1..id + 1,
            spelling,
        });
        if depth == 1 {
            assert!(row.name.len() <= LONGEST_NAME, "{} could not be found", row.name);
            let free = self.by_name[place_of(spelling.words)..].iter_mut().find(|place| place.is_none());
            *free.expect("the table has room") = Some(id as u16);
        } else if let Some(container) = commands.iter_mut().rfind(|command| command.depth == 1) {
            container.subcommands.end = id + 1;
        }
    }

    fn add_category(&mut self, name: &str) -> u64 {
        let bit = self.categories.iter().position(|known| known == name).unwrap_or_else(|| {
            self.categories.push(name.into());
            self.categories.len() - 1
        });
        1 << bit
    }
}

/// Every command and subcommand, indexed by id.
#[inline]
pub fn all() -> &'static [Command] {
    &table().commands
}

/// The top-level command of this name, in any letter case.
#[inline]
pub fn find(name: &[u8]) -> Option<&'static Command> {
    let Table { commands, by_name, .. } = table();
    let words = in_words(Some(name).filter(|name| name.len() <= LONGEST_NAME)?);
    let mut candidates = by_name[place_of(words)..].iter().map_while(|&id| commands.get(usize::from(id?)));
    candidates.find(|command| command.spelling.matches(words) && command.name.len() == name.len())
}

/// A command by its full name, such as "get" or "config|get".
pub fn find_by_full_name(name: &[u8]) -> Option<&'static Command> {
    match name.iter().position(|&byte| byte == b'|') {
        Some(bar) => find(&name[..bar])?.subcommand(&name[bar + 1..]),
        None => find(name),
    }
}

/// The commands and subcommands that an engine with these options has.
pub fn all_in(options: Options) -> impl Iterator<Item = &'static Command> {
    all().iter().filter(move |command| command.exists_in(&options))
}

/// The modules that an engine with these options has.
pub fn modules(options: &Options) -> &'static [&'static Module] {
    if options.has_modules() { table().modules } else { &[] }
}

/// The types, states and settings of those modules.
pub fn of_modules(options: &Options) -> &'static OfModules {
    static NONE: OfModules = OfModules { types: Vec::new(), states: Vec::new(), settings: Vec::new() };
    if options.has_modules() { &table().of_modules } else { &NONE }
}

pub fn category_named(name: &[u8]) -> Option<u64> {
    table().categories.iter().position(|own| own.as_bytes().eq_ignore_ascii_case(name)).map(|bit| 1 << bit)
}

/// The same, if an engine with these options has it.
pub fn category_in(options: &Options, name: &[u8]) -> Option<u64> {
    category_named(name).filter(|category| category & categories_in(options) != 0)
}

/// The ACL categories that an engine with these options has.
pub fn categories_in(options: &Options) -> u64 {
    if options.has_modules() { u64::MAX } else { (1 << category::NAMES.len()) - 1 }
}

pub fn category_names(bits: u64) -> impl Iterator<Item = String> {
    flags::names(bits, &table().categories)
}
