//! Commands on whole databases.

use crate::commands::shared::{DB_NUMBERS, db_index};
use crate::dispatch::cluster_rules;
use crate::dispatch::cluster_rules::listing;
use crate::engine::Context;
use crate::protocol::{Args, Reply, Result};

/// DBSIZE
pub fn dbsize(cx: &mut Context, _: Args) -> Result<Reply> {
    cx.expire_due();
    let table = cx.keyspace().table();
    // Unlike a primary, a replica leaves out the keys that it does not list.
    if cx.state.cluster_member().is_some_and(|member| member.is_replica()) {
        return Ok(cx.keyspace().keys().filter(|key| listing(&cx.state)(key)).count().into());
    }
    Ok(table.len().into())
}

/// FLUSHDB [ASYNC | SYNC]
pub fn flushdb(cx: &mut Context, args: Args) -> Result<Reply> {
    flush(cx, args, cx.db..cx.db + 1)
}

/// FLUSHALL [ASYNC | SYNC]
pub fn flushall(cx: &mut Context, args: Args) -> Result<Reply> {
    let all = 0..cx.state.databases();
    flush(cx, args, all)
}

fn flush(cx: &mut Context, mut args: Args, dbs: std::ops::Range<usize>) -> Result<Reply> {
    _ = args.eat("ASYNC") || args.eat("SYNC");
    args.end()?;
    cx.flush(dbs);
    Ok(Reply::OK)
}

/// SWAPDB index1 index2
pub fn swapdb(cx: &mut Context, mut args: Args) -> Result<Reply> {
    cluster_rules::refuse(cx, "SWAPDB")?;
    let first = args.int_or(DB_NUMBERS, "ERR invalid first DB index")?;
    let second = args.int_or(DB_NUMBERS, "ERR invalid second DB index")?;
    let (first, second) = (db_index(cx, first)?, db_index(cx, second)?);
    if first != second {
        cx.swap_keyspaces(first, second);
    }
    cx.count_changes(1);
    Ok(Reply::OK)
}
