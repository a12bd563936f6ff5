//! A row: the facts of one command. No other place lists commands by name.

use super::flags::{category, flag};
use super::key_specs::{KeySpec, Keys};
use crate::engine::pubsub::Topic;
use crate::engine::{Context, Version};
use crate::protocol::{Args, Argv, Reply, Result};

/// Defines `ROWS`, the rows of one group. A row reads:
///
/// ```text
/// name arity since [flags] [ACL categories] [keys] => handler, "syntax", fact value, ...;
/// ```
///
/// A category in quotes is a module's own. The facts are optional, and are the last fields of [`Row`].
/// After `"group" for State`, each handler takes that module's `&mut State` first.
#[macro_export]
macro_rules! rows {
    ($group:literal; $(
        $name:literal $arity:literal $since:literal [$($flag:ident)*] [$($category:ident)* $($own:literal)*]
            [$($keys:expr),*] => $handler:expr, $syntax:literal $(, $fact:ident $value:expr)*;
    )*) => {
        pub const ROWS: &[$crate::dispatch::table::Row] = &[$($crate::dispatch::table::Row {
            name: $name,
            arity: $arity,
            since: $crate::engine::Version::of($since),
            flags: 0 $(| $crate::dispatch::table::flags::flag::$flag)*,
            listed_categories: 0 $(| $crate::dispatch::table::flags::category::$category)*,
            module_categories: &[$($own),*],
            key_specs: &[$($keys),*],
            handler: $handler,
            group: $group,
            syntax: $syntax,
            tips: "",
            find_keys: None,
            script_keys: None,
            key_flags: None,
            channels: None,
            script_flags: None,
            secrets: None,
            older: None,
            widened: None,
        }$(.$fact($value))*),*];
    };
    ($group:literal for $state:ty; $(
        $name:literal $arity:literal $since:literal $flags:tt $categories:tt $keys:tt
            => $handler:expr, $syntax:literal $(, $fact:ident $value:expr)*;
    )*) => {
        const _: () = {
            use $crate::engine::Context;
            use $crate::protocol::{Args, Reply, Result};

            impl $crate::engine::Handlers for $state {
                fn run(&mut self, cx: &mut Context, command: &str, args: Args) -> Result<Reply> {
                    let handler: fn(&mut $state, &mut Context, Args) -> Result<Reply> = match command {
                        $($name => $handler,)*
                        _ => unreachable!("only these rows lead here"),
                    };
                    handler(self, cx, args)
                }
            }
        };

        $crate::rows! { $group; $(
            $name $arity $since $flags $categories $keys
                => |cx, args| cx.run_in_module::<$state>($name, args), $syntax $(, $fact $value)*;
        )* }
    };
}

pub type Handler = fn(&mut Context, Args) -> Result<Reply>;
type FindKeys = for<'a> fn(&Row, Argv<'a>) -> Option<Keys<'a>>;
type Channels = for<'a> fn(Argv<'a>) -> (Topic, Argv<'a>);

#[derive(Clone, Copy)]
pub struct Row {
    /// As COMMAND shows it. A subcommand's is "container|subcommand", and its row follows the container's.
    pub name: &'static str,
    /// The number of words, the name included; if negative, the least number.
    pub arity: i32,
    pub since: Version,
    pub flags: u64,
    /// The ACL categories that the flags do not imply.
    pub listed_categories: u64,
    pub module_categories: &'static [&'static str],
    pub key_specs: &'static [KeySpec],
    pub handler: Handler,
    pub group: &'static str,
    pub syntax: &'static str,

    pub tips: &'static str,
    /// Finds the keys, where the specs alone cannot.
    pub find_keys: Option<FindKeys>,
    /// The keys that a cluster node checks when a script calls it, where those are others.
    pub script_keys: Option<FindKeys>,
    /// The flags of a key whose spec has VARIABLE_FLAGS.
    pub key_flags: Option<fn(Argv) -> u32>,
    /// The channels or patterns that ACL rules must allow.
    pub channels: Option<Channels>,
    /// For a command that runs a script: WRITE and DENYOOM as the script declares them, if it does.
    pub script_flags: Option<fn(&Context, Argv) -> Option<u64>>,
    /// Whether the word at this place is a password, which logs must not show.
    pub secrets: Option<fn(Argv, usize) -> bool>,
    /// Refuses the options that an older release lacks, in that release's words.
    pub older: Option<fn(Version, Argv) -> Result<()>>,
    /// The first release to take more than the least number of words.
    pub widened: Option<Version>,
}

/// For `rows!`.
macro_rules! setters {
    ($($fact:ident: $type:ty,)*) => {$(
        pub const fn $fact(self, $fact: $type) -> Row {
            Row { $fact: Some($fact), ..self }
        }
    )*};
}

impl Row {
    setters! {
        find_keys: FindKeys,
        script_keys: FindKeys,
        key_flags: fn(Argv) -> u32,
        channels: Channels,
        script_flags: fn(&Context, Argv) -> Option<u64>,
        secrets: fn(Argv, usize) -> bool,
        older: fn(Version, Argv) -> Result<()>,
    }

    pub const fn tips(self, tips: &'static str) -> Row {
        Row { tips, ..self }
    }

    pub const fn widened(self, since: &str) -> Row {
        Row { widened: Some(Version::of(since)), ..self }
    }

    /// Whether it has any of these flags.
    #[inline]
    pub fn has(&self, flags: u64) -> bool {
        self.flags & flags != 0
    }

    #[inline]
    pub fn least_words(&self) -> usize {
        self.arity.unsigned_abs() as usize
    }

    #[inline]
    pub fn accepts(&self, words: usize) -> bool {
        words == self.least_words() || (self.arity < 0 && words > self.least_words())
    }

    /// Whether Redis might pass the command on to a replica, which is what read-only contexts forbid.
    #[inline]
    pub fn replicates(&self) -> bool {
        self.has(flag::WRITE | flag::MAY_REPLICATE)
    }

    /// Whether the race finder must take it to conflict with every other command.
    pub fn shares_everything(&self) -> bool {
        !self.has(
            flag::SHARES_KEYS
                | flag::SHARES_KEY_NAMES
                | flag::SHARES_CLOCK
                | flag::SHARES_SCRIPTS
                | flag::SHARES_CHANNELS,
        )
    }

    pub(super) fn implied_categories(&self) -> u64 {
        let reads = if self.listed_categories & category::SCRIPTING == 0 { category::READ } else { 0 };
        let implied = [
            (flag::WRITE, category::WRITE),
            (flag::READONLY, reads),
            (flag::ADMIN, category::ADMIN | category::DANGEROUS),
            (flag::PUBSUB, category::PUBSUB),
            (flag::BLOCKING, category::BLOCKING),
        ];
        let speed = if self.flags & flag::FAST == 0 { category::SLOW } else { category::FAST };
        let implied = implied.iter().filter(|(flag, _)| self.flags & flag != 0);
        implied.fold(speed, |all, (_, categories)| all | categories)
    }
}
