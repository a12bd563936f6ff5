//! What Redis reads as it starts: the directives of a redis.conf.

mod file;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

pub use file::parse;

use super::acl;
use crate::dispatch::table;
use crate::engine::{State, Version};
use crate::protocol::{quoting, text};

/// Redis still takes these, or has them for its own tests, and CONFIG GET does not show them.
const WITHOUT_EFFECT: &[&str] = &[
    "aof-disable-auto-gc",
    "io-threads-do-reads",
    "key-load-delay",
    "list-max-ziplist-entries",
    "list-max-ziplist-value",
    "lua-replicate-commands",
    "rdb-key-save-delay",
    "use-exit-on-panic",
    "watchdog-period",
];

/// A line of a redis.conf.
pub struct Directive {
    /// In lower case.
    name: String,
    values: Vec<Vec<u8>>,
    /// What its errors start with.
    place: String,
    /// That of its file.
    folder: Option<PathBuf>,
}

impl Directive {
    fn of_words(mut words: Vec<Vec<u8>>, place: String, folder: Option<&Path>) -> Option<Directive> {
        let name = text(words.first()?).to_ascii_lowercase();
        words.remove(0);
        let place = format!("{place}: {}", name.escape_debug());
        Some(Directive { name, values: words, place, folder: folder.map(PathBuf::from) })
    }

    /// From a name and one value, as CONFIG SET takes them.
    pub fn of_pair(name: &str, value: &[u8]) -> Result<Directive, String> {
        let (place, name) = (format!("cannot set {name} to {:?}", text(value)), name.to_ascii_lowercase());
        // A file's own errors name it.
        let place = if name == "include" { "config".into() } else { place };
        let values = match &*name {
            "rename-command" | "user" | "loadmodule" => {
                quoting::split(value).ok_or_else(|| format!("{place}: unbalanced quotes"))?
            }
            _ => vec![value.to_vec()],
        };
        Ok(Directive { name, values, place, folder: None })
    }

    fn refusal(&self, cause: impl Display) -> String {
        format!("{}: {cause}", self.place)
    }

    fn value(&self) -> Result<&[u8], String> {
        match &self.values[..] {
            [value] => Ok(value),
            _ => Err(self.wrong_count()),
        }
    }

    fn wrong_count(&self) -> String {
        let has_comment = self.values.iter().any(|value| value.starts_with(b"#"));
        let advice = if has_comment { "; a comment needs a line of its own" } else { "" };
        self.refusal(format!("wrong number of arguments{advice}"))
    }
}

/// Sets up an engine that nobody has yet, and that is thrown away if this fails.
pub fn configure(state: &mut State, directives: Vec<Directive>) -> Result<(), String> {
    let directives = file::follow_includes(directives)?;
    for directive in &directives {
        match &*directive.name {
            "user" => {}
            "rename-command" => rename_command(state, directive)?,
            "loadmodule" => check_module(state, directive)?,
            "gopher-enabled" if !state.options.version.has(Version(7, 0, 0)) => {}
            name if WITHOUT_EFFECT.contains(&name) => directive.value().map(drop)?,
            _ => set(state, directive)?,
        }
    }
    state.apply_start_up_settings();
    declare_users(state, &directives)
}

fn set(state: &mut State, directive: &Directive) -> Result<(), String> {
    let setting = state.config.find(directive.name.as_bytes());
    let setting = setting.ok_or_else(|| directive.refusal("Redis has no such setting"))?;
    let value =
        if setting.takes_words() { directive.values.join(&b' ') } else { directive.value()?.to_vec() };
    let lacking = match (setting.name(), &*text(&value).to_ascii_lowercase()) {
        ("cluster-enabled", "yes") if !state.options.cluster_rules => {
            Some("an engine is one standalone server; see redlet.Cluster")
        }
        ("replicaof", "" | "no one") => None,
        ("replicaof", _) => Some("an engine cannot follow another server; see redlet.ReplicaSet"),
        _ => None,
    };
    let outcome = lacking.map_or_else(|| state.config.set_at_start(setting, &value), |why| Err(why.into()));
    outcome.map_err(|cause| directive.refusal(cause))
}

fn rename_command(state: &mut State, directive: &Directive) -> Result<(), String> {
    let [old, new] = &directive.values[..] else { return Err(directive.wrong_count()) };
    let find = |state: &State, name| {
        table::find(state.renames.original(name)?).filter(|command| command.exists_in(&state.options))
    };
    let unknown = || directive.refusal(format!("there is no command {}", text(old)));
    let command = find(state, old).ok_or_else(unknown)?;
    state.renames.set(old, None);
    if find(state, new).is_some() {
        return Err(directive.refusal(format!("there is a command {} already", text(new))));
    }
    if !new.is_empty() {
        state.renames.set(new, Some(command.name));
    }
    Ok(())
}

/// Redis's own modules are here already, and no other can be.
fn check_module(state: &State, directive: &Directive) -> Result<(), String> {
    let path = text(directive.values.first().ok_or_else(|| directive.wrong_count())?);
    let name = Path::new(&*path).file_name();
    let is_it = |module: &&table::Module| name.is_some() && Path::new(module.file).file_name() == name;
    if !table::modules(&state.options).iter().any(is_it) {
        return Err(directive.refusal(format!("this engine does not have the module {path}")));
    }
    match directive.values.len() {
        1 => Ok(()),
        _ => Err(directive.refusal("give a module's arguments as settings, each on its own line")),
    }
}

/// Users come last, as in Redis: `requirepass` and `acl-pubsub-default` apply first, wherever they stand.
fn declare_users(state: &mut State, directives: &[Directive]) -> Result<(), String> {
    let mut users = Vec::from_iter(directives.iter().filter(|directive| directive.name == "user"));
    let acl_file = directives.iter().rfind(|directive| directive.name == "aclfile");
    let from_file = match acl_file.filter(|file| file.values != [b""]) {
        Some(file) if !users.is_empty() => return Err(file.refusal("it cannot stand beside `user` lines")),
        Some(file) => file::read_named(file, directives)?,
        None => Vec::new(),
    };
    users.extend(&from_file);
    let mut names = BTreeSet::new();
    for user in users {
        let words = Vec::from_iter(user.values.iter().map(Vec::as_slice));
        let ("user", [name, rules @ ..]) = (&*user.name, &words[..]) else {
            return Err(user.refusal("a user is declared as `user NAME RULE ...`"));
        };
        if !names.insert(*name) {
            return Err(user.refusal(format!("{} is declared twice", text(name))));
        }
        acl::declare_user(state, name, rules).map_err(|error| user.refusal(error))?;
    }
    Ok(())
}
