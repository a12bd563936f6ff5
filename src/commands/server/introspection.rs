//! COMMAND: the table, as clients see it.

use crate::dispatch::admission;
use crate::dispatch::table::flags::{self, flag};
use crate::dispatch::table::key_specs::{Extent, KeySpec, Start, key_flags};
use crate::dispatch::table::{self, Command};
use crate::engine::{Context, Options, State, Version};
use crate::protocol::{Args, Argv, Error, Reply, Result, glob};

/// Those that `rename-command` has not removed.
fn present(state: &State) -> impl Iterator<Item = &'static Command> {
    table::all_in(state.options).filter(|command| state.renames.current(command.name).is_some())
}

fn top_level(state: &State) -> impl Iterator<Item = &'static Command> {
    present(state).filter(|command| command.depth == 1)
}

fn subcommands(command: &Command, options: Options) -> impl Iterator<Item = &'static Command> {
    command.subcommands().iter().filter(move |sub| sub.exists_in(&options))
}

/// The commands with these names, or all of them.
fn named(names: Argv, state: &State) -> Vec<Option<&'static Command>> {
    let find = |name: &&[u8]| {
        let (first, rest) = name.split_at(memchr::memchr(b'|', name).unwrap_or(name.len()));
        let command = table::find_by_full_name(&[state.renames.original(first)?, rest].concat());
        command.filter(|command| command.exists_in(&state.options))
    };
    if names.is_empty() { top_level(state).map(Some).collect() } else { names.iter().map(find).collect() }
}

/// COMMAND, and COMMAND INFO [command-name ...]
pub fn command_info(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let options = cx.state.options;
    Ok(Reply::array(
        named(args.rest(), &cx.state).into_iter().map(|found| found.map(|command| info(command, options))),
    ))
}

fn info(command: &Command, options: Options) -> Reply {
    let movable = if command.has_movable_keys() { flag::MOVABLEKEYS } else { 0 };
    let mut fields =
        vec![command.name.into(), command.arity.into(), statuses(command.flags | movable, flag::NAMES)];
    fields.extend(fixed_key_range(command.key_specs).map(Reply::from));
    let categories = table::category_names(command.categories);
    fields.push(Reply::set(categories.map(|name| Reply::status(format!("@{name}")))));
    if options.version.has(Version(7, 0, 0)) {
        let subcommands = Vec::from_iter(subcommands(command, options).map(|sub| info(sub, options)));
        fields.extend([
            Reply::set(command.tips.split_terminator(' ')),
            Reply::set(command.key_specs.iter().map(key_spec)),
            if subcommands.is_empty() { Reply::Set(subcommands) } else { Reply::Array(subcommands) },
        ]);
    }
    fields.into()
}

fn statuses(bits: impl Into<u64>, names: &'static [&str]) -> Reply {
    let shown = |name: String| Reply::status(if name.len() == 2 { name.to_uppercase() } else { name });
    Reply::set(flags::names(bits.into(), names).map(shown))
}

/// The first key, the last key and the step, as far as the specs make one unbroken run.
fn fixed_key_range(specs: &[KeySpec]) -> [i32; 3] {
    let mut range = [0; 3];
    for spec in specs {
        let (Start::Index(first), Extent::Range { last, step, .. }) = (spec.start, spec.extent) else {
            continue;
        };
        let last = if last < 0 { last } else { first as i32 + last };
        if range[0] == 0 {
            range = [first as i32, last, step as i32];
        } else if range[1] + 1 == first as i32 {
            range[1] = last;
        }
    }
    range
}

fn key_spec(spec: &KeySpec) -> Reply {
    let part = |kind: &str, fields: &[(&str, Reply)]| {
        Reply::map([("type", Reply::from(kind)), ("spec", Reply::map(fields.iter().cloned()))])
    };
    let begin_search = match spec.start {
        Start::Index(index) => part("index", &[("index", index.into())]),
        Start::Keyword(word, from) => {
            part("keyword", &[("keyword", word.into()), ("startfrom", from.into())])
        }
        Start::Unknown => part("unknown", &[]),
    };
    let find_keys = match (spec.start, spec.extent) {
        (Start::Unknown, _) => part("unknown", &[]),
        (_, Extent::Range { last, step, limit }) => {
            part("range", &[("lastkey", last.into()), ("keystep", step.into()), ("limit", limit.into())])
        }
        (_, Extent::Counted { step }) => {
            part("keynum", &[("keynumidx", 0.into()), ("firstkey", 1.into()), ("keystep", step.into())])
        }
    };
    let flags = statuses(spec.flags, key_flags::NAMES);
    Reply::map([("flags", flags), ("begin_search", begin_search), ("find_keys", find_keys)])
}

/// COMMAND COUNT
pub fn command_count(cx: &mut Context, _: Args) -> Result<Reply> {
    Ok(top_level(&cx.state).count().into())
}

/// COMMAND LIST [FILTERBY <MODULE module-name | ACLCAT category | PATTERN pattern>]
pub fn command_list(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let mut commands = Vec::from_iter(present(&cx.state));
    if args.eat("FILTERBY") {
        match (args.keyword().as_deref(), args.next()?) {
            (Some(b"MODULE"), name) => commands.retain(|command| {
                command.module.is_some_and(|module| module.name.as_bytes().eq_ignore_ascii_case(name))
            }),
            (Some(b"ACLCAT"), name) => {
                commands.retain(|command| command.categories & table::category_named(name).unwrap_or(0) != 0)
            }
            (Some(b"PATTERN"), pattern) => {
                commands.retain(|command| glob::matches_any_case(pattern, command.name.as_bytes()))
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    args.end()?;
    Ok(Reply::array(commands.iter().map(|command| command.name)))
}

/// COMMAND DOCS [command-name ...]. A command's summary is its syntax line.
pub fn command_docs(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let options = cx.state.options;
    Ok(docs(named(args.rest(), &cx.state).into_iter().flatten().collect(), options))
}

fn docs(commands: Vec<&Command>, options: Options) -> Reply {
    Reply::map(commands.into_iter().map(|command| {
        let usage = format!("{} {}", command.name.replace('|', " ").to_uppercase(), command.syntax);
        let own = [
            ("summary", usage.trim_end().into()),
            ("since", command.since.to_string().into()),
            ("group", if command.module.is_some() { "module" } else { command.group }.into()),
        ];
        let module = command.module.map(|module| ("module", module.name.into()));
        let inner = command
            .is_container()
            .then(|| ("subcommands", docs(subcommands(command, options).collect(), options)));
        (command.name, Reply::map(own.into_iter().chain(module).chain(inner)))
    }))
}

/// COMMAND GETKEYS command [arg ...]
pub fn command_getkeys(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(Reply::array(keys_of(cx, args.rest())?.into_iter().map(|(key, _)| key)))
}

/// COMMAND GETKEYSANDFLAGS command [arg ...]
pub fn command_getkeysandflags(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let keys = keys_of(cx, args.rest())?.into_iter();
    Ok(Reply::array(keys.map(|(key, flags)| vec![key.into(), statuses(flags, key_flags::NAMES)])))
}

fn keys_of<'a>(cx: &Context, argv: Argv<'a>) -> Result<Vec<(&'a [u8], u32)>> {
    let command =
        admission::resolve_as_sent(cx, argv).map_err(|_| Error::fixed("ERR Invalid command specified"))?;
    if command.key_specs.iter().all(|spec| spec.flags & key_flags::NOT_KEY != 0) {
        return Err(Error::fixed("ERR The command has no key arguments"));
    }
    if !command.accepts(argv.len()) {
        return Err(Error::fixed("ERR Invalid number of arguments specified for command"));
    }
    let keys = command.keys(argv).unwrap_or_default().into_vec();
    if keys.is_empty() && !command.has(flag::NO_MANDATORY_KEYS) {
        return Err(Error::fixed("ERR Invalid arguments specified for command"));
    }
    Ok(keys)
}
