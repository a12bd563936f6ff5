//! The CLIENT subcommands that change how a connection is served.

use crate::commands::shared::{deadline_after_milliseconds, subcommand_syntax};
use crate::dispatch;
use crate::engine::{Context, ReplyMode};
use crate::protocol::{Args, Bytes, Error, Reply, Result, text};

/// CLIENT LIST separates its fields with spaces, so no name may hold one. Redis looks no further than a zero byte.
pub(super) fn checked_name(what: &str, name: &[u8]) -> Result<Bytes> {
    if name.iter().take_while(|&&byte| byte != 0).all(u8::is_ascii_graphic) {
        return Ok(name.into());
    }
    Err(Error::new(format!("ERR {what} cannot contain spaces, newlines or special characters.")))
}

/// CLIENT ID
pub fn client_id(cx: &mut Context, _: Args) -> Result<Reply> {
    Ok(cx.client().id.into())
}

/// CLIENT GETNAME
pub fn client_getname(cx: &mut Context, _: Args) -> Result<Reply> {
    Ok(Some(&cx.client().name).filter(|name| !name.is_empty()).into())
}

/// CLIENT SETNAME connection-name
pub fn client_setname(cx: &mut Context, mut args: Args) -> Result<Reply> {
    cx.client_mut().name = checked_name("Client names", args.next()?)?;
    Ok(Reply::OK)
}

/// CLIENT SETINFO <LIB-NAME libname | LIB-VER libver>
pub fn client_setinfo(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (attribute, client) = (args.next()?, cx.client_mut());
    let field = match &attribute.to_ascii_uppercase()[..] {
        b"LIB-NAME" => &mut client.library_name,
        b"LIB-VER" => &mut client.library_version,
        _ => return Err(Error::quoting("ERR Unrecognized option '", attribute, "'")),
    };
    *field = checked_name(&text(attribute), args.next()?)?;
    Ok(Reply::OK)
}

/// Reads one of two words: true for the first.
pub(super) fn either(args: &mut Args, yes: &str, no: &str) -> Result<bool> {
    if args.eat(yes) { Ok(true) } else { args.eat(no).then_some(false).ok_or(Error::SYNTAX) }
}

/// CLIENT NO-EVICT <ON | OFF>
pub fn client_no_evict(cx: &mut Context, mut args: Args) -> Result<Reply> {
    cx.client_mut().no_evict = either(&mut args, "ON", "OFF")?;
    Ok(Reply::OK)
}

/// CLIENT NO-TOUCH <ON | OFF>
pub fn client_no_touch(cx: &mut Context, mut args: Args) -> Result<Reply> {
    cx.client_mut().no_touch = either(&mut args, "ON", "OFF")?;
    Ok(Reply::OK)
}

/// CLIENT REPLY <ON | OFF | SKIP>
pub fn client_reply(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let mode = &mut cx.client_mut().reply_mode;
    if !args.eat("SKIP") {
        *mode = if either(&mut args, "ON", "OFF")? { ReplyMode::On } else { ReplyMode::Off };
    } else if *mode != ReplyMode::Off {
        *mode = ReplyMode::SkipNext;
    }
    Ok(Reply::OK)
}

/// CLIENT UNBLOCK client-id [TIMEOUT | ERROR]
pub fn client_unblock(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if args.remaining() > 2 {
        return Err(subcommand_syntax(&args));
    }
    let id = args.next()?;
    let unknown_reason = |_| Error::fixed("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
    let with_error =
        args.remaining() == 1 && either(&mut args, "ERROR", "TIMEOUT").map_err(unknown_reason)?;
    let client = cx.state.client_with_id(crate::protocol::number::int(id)? as u64);
    let Some((client, blocked)) = client.and_then(|client| Some((client, cx.state.unblock(client)?))) else {
        return Ok(false.into());
    };
    let reply = if with_error {
        let error = Error::fixed("UNBLOCKED client unblocked via CLIENT UNBLOCK");
        dispatch::count_failure(cx, &blocked.wait.command.words(), &error);
        error.into()
    } else {
        blocked.wait.on_timeout
    };
    cx.state.answer(client, reply);
    Ok(true.into())
}

/// CLIENT PAUSE timeout [WRITE | ALL]
pub fn client_pause(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if args.remaining() > 2 {
        return Err(subcommand_syntax(&args));
    }
    let timeout = args.next()?;
    let unknown_mode = |_| Error::fixed("ERR CLIENT PAUSE mode must be WRITE or ALL");
    let only_writes = args.remaining() == 1 && either(&mut args, "WRITE", "ALL").map_err(unknown_mode)?;
    let (until, now) = (deadline_after_milliseconds(cx, timeout)?, cx.now());
    if let Some(until) = until {
        cx.state.pause.begin(until, only_writes, now);
    }
    Ok(Reply::OK)
}

/// CLIENT UNPAUSE
pub fn client_unpause(cx: &mut Context, _: Args) -> Result<Reply> {
    cx.state.pause.cut_short();
    Ok(Reply::OK)
}
