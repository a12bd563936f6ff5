//! EVAL, EVALSHA and SCRIPT.

use super::flush_script_cache;
use super::running::{Invocation, run};
use crate::engine::Context;
use crate::engine::scripting::Arrival;
use crate::lua::Sha;
use crate::protocol::{Args, Error, Reply, Result};

const NO_SCRIPT: Error = Error::fixed("NOSCRIPT No matching script. Please use EVAL.");

/// EVAL and EVAL_RO script numkeys [key ...] [arg ...]
pub fn eval<const READ_ONLY: bool>(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (source, keys) = (args.next()?, args.int()?);
    let invocation = Invocation::new(args, keys, READ_ONLY)?;
    let script = cx.state.find_or_add_script(source, Arrival::Evaluated)?;
    run(cx, &script, invocation)
}

/// EVALSHA and EVALSHA_RO sha1 numkeys [key ...] [arg ...]
pub fn evalsha<const READ_ONLY: bool>(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let sha = args.next()?;
    if sha.len() != size_of::<Sha>() {
        return Err(NO_SCRIPT);
    }
    let keys = args.int()?;
    let invocation = Invocation::new(args, keys, READ_ONLY)?;
    let script = cx.state.scripting().scripts.get(sha).ok_or(NO_SCRIPT)?;
    run(cx, &script, invocation)
}

/// SCRIPT LOAD script
pub fn script_load(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(cx.state.find_or_add_script(args.next()?, Arrival::Loaded)?.name.clone().into())
}

/// SCRIPT EXISTS sha1 [sha1 ...]
pub fn script_exists(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let scripts = &cx.state.scripting().scripts;
    Ok(Reply::array(args.rest().iter().map(|sha| scripts.peek(sha).is_some())))
}

/// SCRIPT FLUSH [ASYNC | SYNC]
pub fn script_flush(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let _ = args.eat("ASYNC") || args.eat("SYNC");
    args.end().or(Err(Error::fixed("ERR SCRIPT FLUSH only support SYNC|ASYNC option")))?;
    flush_script_cache(cx);
    Ok(Reply::OK)
}

/// SCRIPT DEBUG YES | SYNC | NO
pub fn script_debug(_: &mut Context, mut args: Args) -> Result<Reply> {
    match args.keyword().as_deref() {
        Some(b"NO") => Ok(Reply::OK),
        Some(b"YES" | b"SYNC") => Err(Error::fixed("ERR redlet has no Lua debugger")),
        _ => Err(Error::fixed("ERR Use SCRIPT DEBUG YES/SYNC/NO")),
    }
}
