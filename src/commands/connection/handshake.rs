//! HELLO and AUTH.

use super::client::checked_name;
use crate::commands::server::listed_modules;
use crate::dispatch::denials::log_denial;
use crate::engine::Context;
use crate::engine::acl::DEFAULT_USER;
use crate::engine::membership::Mode;
use crate::protocol::{Args, Error, Protocol, Reply, Result};

/// AUTH [username] password
pub fn auth(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (user, password) = match *args.rest() {
        [_] if cx.state.acl.default.needs_no_password && !cx.client().peer.any_password => {
            return Err(Error::fixed(
                "ERR AUTH <password> called without any password configured for the default user. \
                 Are you sure your configuration is correct?",
            ));
        }
        [password] => (DEFAULT_USER, password),
        [user, password] => (user, password),
        _ => return Err(Error::SYNTAX),
    };
    log_in(cx, args.all()[0], user, password).map(|()| Reply::OK)
}

fn log_in(cx: &mut Context, command: &[u8], user: &[u8], password: &[u8]) -> Result<()> {
    let is_stranger = cx.client().peer.any_password && cx.state.acl.user(user).is_none();
    let user = if is_stranger && !cx.state.acl.requires_authentication() { DEFAULT_USER } else { user };
    if !cx.state.acl.user(user).is_some_and(|user| user.accepts(password)) {
        log_denial(cx, "auth", command, user);
        return Err(Error::fixed("WRONGPASS invalid username-password pair or user is disabled."));
    }
    let client = cx.client_mut();
    (client.user, client.authenticated) = ((user != DEFAULT_USER).then(|| user.into()), true);
    Ok(())
}

/// HELLO [protover [AUTH username password] [SETNAME clientname]]
pub fn hello(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (mut protocol, mut login, mut name) = (cx.client().protocol, None, None);
    if args.remaining() > 0 {
        protocol = match args
            .int_or(i64::MIN..=i64::MAX, "ERR Protocol version is not an integer or out of range")?
        {
            2 => Protocol::Resp2,
            3 => Protocol::Resp3,
            _ => return Err(Error::fixed("NOPROTO unsupported protocol version")),
        };
    }
    while let Some(option) = args.keyword() {
        match (&*option, args.remaining()) {
            (b"AUTH", 2..) => login = Some((args.next()?, args.next()?)),
            (b"SETNAME", 1..) => name = Some(checked_name("Client names", args.next()?)?),
            _ => return Err(Error::quoting("ERR Syntax error in HELLO option '", option.as_typed, "'")),
        }
    }
    if let Some((user, password)) = login {
        log_in(cx, args.all()[0], user, password)?;
    }
    if cx.state.must_authenticate(cx.client) {
        return Err(Error::fixed(
            "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH \
             <user> <pass> option can be used to authenticate the client and select the RESP protocol version at \
             the same time",
        ));
    }
    let client = cx.client_mut();
    client.protocol = protocol;
    if let Some(name) = name {
        client.name = name;
    }
    if cx.reply_is_unread {
        return Ok(Reply::OK);
    }
    let (mode, role) = (cx.state.options.mode, if cx.state.is_replica() { "replica" } else { "master" });
    let fields = [
        ("server", Reply::from("redis")),
        ("version", cx.state.options.version.to_string().into()),
        ("proto", (protocol as i64).into()),
        ("id", cx.client().id.into()),
        ("mode", mode.name().into()),
        ("role", role.into()),
        ("modules", listed_modules(&cx.state.options)),
    ];
    Ok(Reply::map(fields.into_iter().filter(|field| mode != Mode::Sentinel || field.0 != "role")))
}
