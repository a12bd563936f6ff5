//! Commands about disks, replicas and clusters, answered as a Redis with none of them would.
//!
//! No command writes a file or opens a connection.

use crate::commands::shared::{NEGATIVE, deadline_after_milliseconds};
use crate::dispatch::admission;
use crate::engine::{Context, Wait};
use crate::protocol::{Args, Bytes, Error, Reply, Result, number};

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

/// WAIT numreplicas timeout
pub fn wait(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let replicas = args.int()?;
    let deadline = deadline_after_milliseconds(cx, args.next()?)?;
    Ok(wait_in_vain(cx, replicas, deadline, Reply::Int(0), args))
}

/// WAITAOF numlocal numreplicas timeout
pub fn waitaof(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let local = args.int_in(0..=1)?;
    let replicas = args.int_or(0..=i64::MAX, NEGATIVE)?;
    let deadline = deadline_after_milliseconds(cx, args.next()?)?;
    let appends = *cx.state.config.get("appendonly") == *b"yes";
    if local == 1 && !appends {
        return Err(Error::fixed(
            "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.",
        ));
    }
    Ok(wait_in_vain(cx, replicas, deadline, Reply::array([appends, false]), args))
}

/// No replica will ever acknowledge, so asking for one means waiting out the timeout.
fn wait_in_vain(cx: &mut Context, replicas: i64, deadline: Option<i64>, reply: Reply, args: Args) -> Reply {
    if replicas <= 0 {
        return reply;
    }
    let mut wait = Wait::on::<Bytes>(&[], deadline, args.all());
    wait.on_timeout = reply;
    cx.block(wait)
}

/// ROLE
pub fn role(_: &mut Context, _: Args) -> Result<Reply> {
    Ok(Reply::array(["master".into(), Reply::Int(0), Reply::EMPTY]))
}

/// REPLICAOF <host port | NO ONE>
pub fn replicaof(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if args.eat("NO") && args.eat("ONE") {
        return Ok(Reply::OK);
    }
    let port = number::parse_int(args.all()[2]).filter(|port| (0..=65535).contains(port));
    port.ok_or(Error::fixed("ERR Invalid master port")).and_then(|_| no_replication(cx, args))
}

/// SYNC and PSYNC
pub fn no_replication(_: &mut Context, _: Args) -> Result<Reply> {
    Err(Error::fixed("ERR redlet does not replicate"))
}

/// REPLCONF [option value ...]
pub fn replconf(cx: &mut Context, args: Args) -> Result<Reply> {
    match args.remaining() {
        0 => Ok(Reply::OK),
        odd if odd % 2 == 1 => Err(Error::SYNTAX),
        _ => no_replication(cx, args),
    }
}

/// FAILOVER [TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]
pub fn failover(_: &mut Context, mut args: Args) -> Result<Reply> {
    if args.remaining() == 1 && args.eat("ABORT") {
        return Err(Error::fixed("ERR No failover in progress."));
    }
    while let Some(option) = args.keyword() {
        match &*option {
            b"TIMEOUT" if args.int()? <= 0 => {
                return Err(Error::fixed("ERR FAILOVER timeout must be greater than 0"));
            }
            b"TO" => _ = number::int(args.take(2)?[1])?,
            b"TIMEOUT" | b"FORCE" => {}
            _ => return Err(Error::SYNTAX),
        }
    }
    Err(Error::fixed("ERR FAILOVER requires connected replicas."))
}

/// MIGRATE host port <key | ""> destination-db timeout [COPY] [REPLACE] [AUTH ...] [KEYS key ...]
pub fn migrate(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (mut keys, db, timeout) = (&args.take(3)?[2..], args.next()?, args.next()?);
    while let Some(option) = args.keyword() {
        match &*option {
            b"COPY" | b"REPLACE" => {}
            b"AUTH" => _ = args.next()?,
            b"AUTH2" => _ = args.take(2)?,
            b"KEYS" if keys[0].is_empty() => keys = args.rest(),
            b"KEYS" => {
                return Err(Error::fixed(
                    "ERR When using MIGRATE KEYS option, the key argument must be set to the empty string",
                ));
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    number::int(timeout).and(number::int(db))?;
    if keys.iter().filter(|key| cx.value(key).is_some()).count() == 0 {
        return Ok(Reply::status("NOKEY"));
    }
    Err(Error::fixed("IOERR error or timeout connecting to the client"))
}

/// DEBUG, and the MODULE subcommands that load code: Redis has them off by default.
pub fn disabled(_: &mut Context, args: Args) -> Result<Reply> {
    Err(admission::disabled_error(&args.name()))
}
