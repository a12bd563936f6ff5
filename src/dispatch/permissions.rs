//! Whether a user may run a command.

use super::denials::log_denial;
use super::table::flags::flag;
use super::table::key_specs::key_flags::{ACCESS, DELETE, INSERT, NOT_KEY, UPDATE};
use super::table::{self, Command};
use crate::engine::Context;
use crate::engine::acl::{Selector, User};
use crate::engine::pubsub::Topic;
use crate::protocol::{Argv, Bytes, glob, text};

/// Of several selectors' refusals, Redis reports the one that got furthest: the greatest of these.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Denied {
    Command(&'static str),
    /// With its place among the command's keys.
    Key(usize, Bytes),
    Channel(usize, Bytes),
}

impl Denied {
    /// The reason and the object, as ACL LOG shows them.
    fn parts(&self) -> (&'static str, &[u8]) {
        match self {
            Denied::Command(name) => ("command", name.as_bytes()),
            Denied::Key(_, key) => ("key", key),
            Denied::Channel(_, channel) => ("channel", channel),
        }
    }

    pub fn in_full(&self, user: &[u8]) -> Vec<u8> {
        let (kind, object) = self.parts();
        let verb = if kind == "command" { "run" } else { "access" };
        let middle = format!(" has no permissions to {verb} the '");
        [b"User ", user, middle.as_bytes(), object, b"' ", kind.as_bytes()].concat()
    }

    /// Logs the refusal, and returns what the client is told: that names no key or channel.
    #[cold]
    pub fn report(self, cx: &mut Context) -> String {
        let ((kind, object), user) = (self.parts(), Bytes::from(cx.client().user_name()));
        log_denial(cx, kind, object, &user);
        if kind == "command" {
            text(&self.in_full(&user)).into()
        } else {
            format!("No permissions to access a {kind}")
        }
    }
}

fn user<'a>(cx: &'a Context) -> Option<&'a User> {
    cx.state.acl.user(cx.client().user_name())
}

/// Whether `cx`'s client may run the command.
#[inline(always)]
pub fn check(cx: &Context, command: &Command, argv: Argv) -> Result<(), Denied> {
    if allow_everything(cx) { Ok(()) } else { check_restricted(cx, command, argv) }
}

/// Whether `cx`'s client is the default user, with all the rights that it has at first.
#[inline(always)]
pub(super) fn allow_everything(cx: &Context) -> bool {
    cx.client().user.is_none() && cx.state.acl.default.root.allows_everything()
}

#[cold]
fn check_restricted(cx: &Context, command: &Command, argv: Argv) -> Result<(), Denied> {
    user(cx).map_or(Err(Denied::Command(command.name)), |user| check_user(user, command, argv))
}

/// Checks a queued command again at EXEC, since the rules may have changed. Returns the error's text.
#[inline(always)]
pub fn check_now(cx: &mut Context, command: &Command, argv: Argv) -> Result<(), String> {
    check(cx, command, argv).map_err(|denied| report_changed_rules(cx, denied))
}

#[cold]
fn report_changed_rules(cx: &mut Context, denied: Denied) -> String {
    let reason = match denied {
        Denied::Command(_) => "execute the command or subcommand",
        Denied::Key(..) => "touch the specified keys",
        Denied::Channel(..) => "access one of the channels used as arguments",
    };
    denied.report(cx);
    format!(
        "NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC call. \
         This command is no longer allowed for the following reason: no permission to {reason}"
    )
}

/// SORT's patterns can name any key, so they need one selector that allows both the command and all reads.
pub fn may_read_every_key(cx: &Context, argv: Argv) -> bool {
    let reads_all = |selector: &Selector| {
        selector.all_keys || selector.keys.iter().any(|key| key.read && *key.pattern == *b"*")
    };
    let runs =
        |selector| table::find(argv[0]).is_some_and(|command| refusal(selector, command, argv).is_none());
    user(cx).is_some_and(|user| selectors(user).any(|selector| reads_all(selector) && runs(selector)))
}

/// Whether `cx`'s client may use, as these key flags say, a key that the command does not name.
pub fn may_use_key(cx: &Context, key: &[u8], flags: u32) -> bool {
    user(cx).is_some_and(|user| selectors(user).any(|selector| allows_key(selector, key, flags)))
}

/// Whether `cx`'s client has one pattern that lets it read every key that starts so.
pub fn may_read_prefix(cx: &Context, prefix: &[u8]) -> bool {
    let covers = |pattern: &[u8]| {
        let escapes = pattern.iter().rev().skip(1).take_while(|&&byte| byte == b'\\').count();
        pattern.ends_with(b"*") && escapes % 2 == 0 && (pattern == b"*" || glob::matches(pattern, prefix))
    };
    let allows = |selector: &Selector| {
        selector.all_keys || selector.keys.iter().any(|rule| rule.read && covers(&rule.pattern))
    };
    user(cx).is_some_and(|user| selectors(user).any(allows))
}

fn selectors(user: &User) -> impl Iterator<Item = &Selector> {
    [&user.root].into_iter().chain(&user.selectors)
}

pub fn check_user(user: &User, command: &Command, argv: Argv) -> Result<(), Denied> {
    let refusals: Option<Vec<Denied>> =
        selectors(user).map(|selector| refusal(selector, command, argv)).collect();
    refusals.and_then(|refusals| refusals.into_iter().max()).map_or(Ok(()), Err)
}

pub fn may_hear(user: &User, topic: Topic, name: &[u8]) -> bool {
    selectors(user).any(|selector| allows_channel(selector, topic, name))
}

fn refusal(selector: &Selector, command: &Command, argv: Argv) -> Option<Denied> {
    if !command.has(flag::NO_AUTH) && !allows_command(selector, command, argv) {
        return Some(Denied::Command(command.name));
    }
    let keys = command.keys(argv).unwrap_or_default();
    if let Some(place) = keys.iter().position(|&(key, flags)| !allows_key(selector, key, flags)) {
        return Some(Denied::Key(place, keys[place].0.into()));
    }
    let (topic, channels) = (command.channels?)(argv);
    let place = channels.iter().position(|channel| !allows_channel(selector, topic, channel))?;
    Some(Denied::Channel(place, channels[place].into()))
}

fn allows_command(selector: &Selector, command: &Command, argv: Argv) -> bool {
    let covers = |subject: &[u8]| match subject {
        [b'@', name @ ..] => {
            table::category_named(name).is_some_and(|category| command.categories & category != 0)
        }
        // "name|word" is a subcommand or a first argument; either way it is the command's first two words.
        _ => subject
            .splitn(2, |&byte| byte == b'|')
            .enumerate()
            .all(|(place, wanted)| argv.get(place).is_some_and(|word| word.eq_ignore_ascii_case(wanted))),
    };
    let deciding = selector.command_rules.iter().rfind(|rule| covers(&rule.as_bytes()[1..]));
    deciding.map_or(selector.from_all_commands, |rule| rule.starts_with('+'))
}

fn allows_key(selector: &Selector, key: &[u8], flags: u32) -> bool {
    let (reads, writes) = (flags & ACCESS != 0, flags & (INSERT | UPDATE | DELETE) != 0);
    let mut sufficient = selector.keys.iter().filter(|rule| (rule.read || !reads) && (rule.write || !writes));
    selector.all_keys || flags & NOT_KEY != 0 || sufficient.any(|rule| glob::matches(&rule.pattern, key))
}

/// To subscribe to a pattern, a user needs that very pattern.
fn allows_channel(selector: &Selector, topic: Topic, name: &[u8]) -> bool {
    let allows =
        |rule: &Bytes| if topic == Topic::Pattern { **rule == *name } else { glob::matches(rule, name) };
    selector.all_channels || selector.channels.iter().any(allows)
}
