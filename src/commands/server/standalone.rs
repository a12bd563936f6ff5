//! Commands about disks and other servers, answered as a Redis with neither would.
//!
//! No command writes a file or opens a connection.

use crate::dispatch::admission;
use crate::engine::Context;
use crate::protocol::{Args, Error, Reply, Result};

/// SAVE
pub fn save(cx: &mut Context, _: Args) -> Result<Reply> {
    let now = cx.now();
    let stats = &mut cx.state.stats;
    (stats.saved_at, stats.changes, stats.saves) = (Some(now), 0, stats.saves + 1);
    Ok(Reply::OK)
}

/// BGSAVE [SCHEDULE]
pub fn bgsave(cx: &mut Context, mut args: Args) -> Result<Reply> {
    args.eat("SCHEDULE");
    args.end()?;
    save(cx, args)?;
    Ok(Reply::status(format!("Background saving {}", started(cx))))
}

/// BGREWRITEAOF
pub fn bgrewriteaof(cx: &mut Context, _: Args) -> Result<Reply> {
    Ok(Reply::status(format!("Background append only file rewriting {}", started(cx))))
}

fn started(cx: &Context) -> &'static str {
    if cx.in_transaction { "scheduled" } else { "started" }
}

/// LASTSAVE
pub fn lastsave(cx: &mut Context, _: Args) -> Result<Reply> {
    Ok(cx.state.stats.last_save_second().into())
}

/// SHUTDOWN [NOSAVE | SAVE] [NOW] [FORCE] [ABORT]. The engine refuses connections until it is restarted.
pub fn shutdown(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let options = Vec::from_iter(args.rest().iter().map(|option| option.to_ascii_uppercase()));
    let has = |name: &str| options.iter().any(|option| option == name.as_bytes());
    let is_known =
        |option: &Vec<u8>| matches!(&option[..], b"NOSAVE" | b"SAVE" | b"NOW" | b"FORCE" | b"ABORT");
    let aborts_and_more = has("ABORT") && options.iter().any(|option| option != b"ABORT");
    if !options.iter().all(is_known) || (has("SAVE") && has("NOSAVE")) || aborts_and_more {
        return Err(Error::SYNTAX);
    }
    if has("ABORT") {
        return Err(Error::fixed("ERR No shutdown in progress."));
    }
    if let Some(script) = &mut cx.state.script {
        if !has("NOSAVE") {
            return Err(admission::busy(script.is_function));
        }
        script.killed = true;
    }
    cx.state.availability.shut_down(has("NOSAVE"));
    cx.state.hang_up_on_all();
    Ok(Reply::NONE)
}

/// DEBUG, and the MODULE subcommands that load code: Redis has them off by default.
pub fn disabled(_: &mut Context, args: Args) -> Result<Reply> {
    Err(admission::disabled_error(&args.name()))
}
