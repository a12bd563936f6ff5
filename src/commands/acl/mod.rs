//! The ACL command. The dispatcher enforces its rules.

mod log;
pub(super) mod rows;
mod rules;

pub use log::acl_log;

use super::shared::subcommand_syntax;
use crate::dispatch::{admission, permissions, table};
use crate::engine::acl::{DEFAULT_USER, Selector, User};
use crate::engine::pubsub::Topic;
use crate::engine::{Client, Context, Hangup, State};
use crate::protocol::{Args, Argv, Error, Reply, Result};

/// ACL SETUSER username [rule ...]
pub fn acl_setuser(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let name = args.next()?;
    let old = cx.state.acl.user(name).cloned();
    let user = with_rules(&mut cx.state, name, old, args.rest())?;
    hang_up_on(cx, name, |client| {
        let lost =
            |topic| client.subscriptions.names(topic).any(|name| !permissions::may_hear(&user, topic, name));
        Topic::ALL.into_iter().any(lost)
    });
    cx.state.acl.set_user(name, user);
    Ok(Reply::OK)
}

/// For a `user` line of a redis.conf, which starts from no rights even for the default user.
pub fn declare_user(state: &mut State, name: &[u8], rules: Argv) -> Result<()> {
    with_rules(state, name, None, rules).map(|user| state.acl.set_user(name, user))
}

fn with_rules(state: &mut State, name: &[u8], old: Option<User>, rules: Argv) -> Result<User> {
    if name.iter().any(|byte| *byte == 0 || byte.is_ascii_whitespace()) {
        return Err(Error::fixed("ERR Usernames can't contain spaces or null characters"));
    }
    let all_channels = *state.config.get("acl-pubsub-default") == *b"allchannels";
    let blank = Selector { all_channels, ..Selector::default() };
    let mut user = old.unwrap_or(User { root: blank.clone(), ..User::default() });
    rules::apply(&mut user, rules, &blank, &state.options).map(|()| user)
}

fn hang_up_on(cx: &mut Context, user: &[u8], test: impl Fn(&Client) -> bool) {
    let clients = cx.state.connected().filter(|(_, client)| client.user_name() == user && test(client));
    for client in Vec::from_iter(clients.map(|(key, _)| key)) {
        cx.state.hang_up(client, Hangup::Closed);
    }
}

/// ACL DELUSER username [username ...]
pub fn acl_deluser(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let names = args.rest();
    if names.contains(&DEFAULT_USER) {
        return Err(Error::fixed("ERR The 'default' user cannot be removed"));
    }
    let removed = names
        .iter()
        .filter_map(|&name| cx.state.acl.others.remove(name).map(|_| hang_up_on(cx, name, |_| true)));
    Ok(removed.count().into())
}

/// ACL GETUSER username
pub fn acl_getuser(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let Some(user) = cx.state.acl.user(args.next()?) else { return Ok(Reply::Nil) };
    let permissions = |selector| {
        let (keys, channels) =
            (rules::key_rules(selector).join(&b' '), rules::channel_rules(selector).join(&b' '));
        [
            ("commands", Reply::from(rules::command_rules(selector))),
            ("keys", keys.into()),
            ("channels", channels.into()),
        ]
    };
    let own = [
        ("flags", Reply::set(rules::flags(user))),
        ("passwords", Reply::array(user.passwords.iter().cloned())),
    ];
    let selectors = Reply::array(user.selectors.iter().map(|selector| Reply::map(permissions(selector))));
    Ok(Reply::map(own.into_iter().chain(permissions(&user.root)).chain([("selectors", selectors)])))
}

fn users<'a>(cx: &'a Context) -> Vec<(&'a [u8], &'a User)> {
    let others = cx.state.acl.others.iter().map(|(name, user)| (&name[..], user));
    let mut users = Vec::from_iter(others.chain([(DEFAULT_USER, &cx.state.acl.default)]));
    users.sort_by_key(|user| user.0);
    users
}

/// ACL LIST
pub fn acl_list(cx: &mut Context, _: Args) -> Result<Reply> {
    Ok(Reply::array(
        users(cx).into_iter().map(|(name, user)| [b"user", name, &rules::describe(user)].join(&b' ')),
    ))
}

/// ACL USERS
pub fn acl_users(cx: &mut Context, _: Args) -> Result<Reply> {
    Ok(Reply::array(users(cx).into_iter().map(|user| user.0)))
}

/// ACL WHOAMI
pub fn acl_whoami(cx: &mut Context, _: Args) -> Result<Reply> {
    Ok(cx.client().user_name().into())
}

/// ACL CAT [category]
pub fn acl_cat(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let Some(name) = args.optional() else {
        return Ok(Reply::array(table::category_names(table::categories_in(&cx.state.options))));
    };
    args.end().map_err(|_| subcommand_syntax(&args))?;
    let wanted = table::category_in(&cx.state.options, name)
        .ok_or_else(|| Error::quoting("ERR Unknown category '", name, "'"))?;
    let members = table::all_in(cx.state.options).filter(|command| command.categories & wanted != 0);
    Ok(Reply::array(members.map(|command| command.name)))
}

/// ACL DRYRUN username command [arg ...]
pub fn acl_dryrun(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (name, argv) = (args.next()?, args.rest());
    let user = cx.state.acl.user(name).ok_or_else(|| Error::quoting("ERR User '", name, "' not found"))?;
    let command = admission::resolve_as_sent(cx, argv)
        .map_err(|_| Error::quoting("ERR Command '", argv[0], "' not found"))?;
    if !command.accepts(argv.len()) {
        return Err(Error::arity(command.name));
    }
    Ok(permissions::check_user(user, command, argv)
        .map_or_else(|denied| Reply::from(&denied.in_full(name)[..]), |()| Reply::OK))
}

/// ACL GENPASS [bits]
pub fn acl_genpass(_: &mut Context, mut args: Args) -> Result<Reply> {
    if args.remaining() > 1 {
        return Err(subcommand_syntax(&args));
    }
    let bits = if args.remaining() == 1 { args.int()? } else { 256 };
    if !(1..=4096).contains(&bits) {
        return Err(Error::fixed(
            "ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to 4096",
        ));
    }
    // A password must not be guessable, so this alone ignores the engine's seed.
    let mut random = vec![0; (bits as usize).div_ceil(4)];
    getrandom::fill(&mut random).map_err(|error| Error::new(format!("ERR {error}")))?;
    Ok(Vec::from_iter(random.iter().map(|byte| b"0123456789abcdef"[usize::from(byte & 15)])).into())
}

/// ACL SAVE and ACL LOAD
pub fn no_acl_file(_: &mut Context, _: Args) -> Result<Reply> {
    Err(Error::fixed(
        "ERR This Redis instance is not configured to use an ACL file. You may want to specify users via the ACL \
         SETUSER command and then issue a CONFIG REWRITE (assuming you have a Redis configuration file set) in \
         order to store users in the Redis configuration.",
    ))
}
