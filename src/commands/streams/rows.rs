use super::*;
use crate::commands::shared::older;
use crate::dispatch::table::key_specs::Keys;
use crate::dispatch::table::prelude::*;
use crate::protocol::Argv;

rows! { "stream";
    "xack" -4 "5.0.0" [WRITE FAST SHARES_KEYS] [STREAM] [key(1, RW | UPDATE)] => xack,
        "key group id [id ...]";
    "xackdel" -6 "8.2.0" [WRITE FAST SHARES_KEYS] [STREAM] [key(1, RW | UPDATE | DELETE)] => xackdel,
        "key group [KEEPREF|DELREF|ACKED] IDS numids id [id ...]";
    "xadd" -5 "5.0.0" [WRITE DENYOOM FAST SHARES_KEYS] [STREAM] [key(1, RW | UPDATE)] => xadd,
        "key [NOMKSTREAM] [KEEPREF|DELREF|ACKED] [IDMPAUTO pid|IDMP pid iid] [<MAXLEN|MINID> [=|~] threshold [LIMIT count]] <*|id> field value [field value ...]", tips "nondeterministic_output", older older::xadd;
    "xautoclaim" -6 "6.2.0" [WRITE FAST SHARES_KEYS] [STREAM] [key(1, RW | DELETE)] => xautoclaim,
        "key group consumer min-idle-time start [COUNT count] [JUSTID]", tips "nondeterministic_output";
    "xcfgset" -2 "8.6.0" [WRITE FAST SHARES_KEYS] [STREAM] [key(1, RW | UPDATE)] => xcfgset,
        "key [IDMP-DURATION idmp-duration] [IDMP-MAXSIZE idmp-maxsize]";
    "xclaim" -6 "5.0.0" [WRITE FAST SHARES_KEYS] [STREAM] [key(1, RW | UPDATE)] => xclaim,
        "key group consumer min-idle-time id [id ...] [IDLE ms] [TIME unix-time-milliseconds] [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID lastid]", tips "nondeterministic_output";
    "xdel" -3 "5.0.0" [WRITE FAST SHARES_KEYS] [STREAM] [key(1, RW | DELETE)] => xdel,
        "key id [id ...]";
    "xdelex" -5 "8.2.0" [WRITE FAST SHARES_KEYS] [STREAM] [key(1, RW | DELETE)] => xdelex,
        "key [KEEPREF|DELREF|ACKED] IDS numids id [id ...]";
    "xgroup" -2 "5.0.0" [SHARES_KEYS] [] [] => container, "";
    "xgroup|create" -5 "5.0.0" [WRITE DENYOOM SHARES_KEYS] [STREAM] [key(2, RW | INSERT)] => xgroup_create,
        "key group <id|$> [MKSTREAM] [ENTRIESREAD entries-read]", older older::xgroup;
    "xgroup|createconsumer" 5 "6.2.0" [WRITE DENYOOM SHARES_KEYS] [STREAM] [key(2, RW | INSERT)] => xgroup_createconsumer,
        "key group consumer";
    "xgroup|delconsumer" 5 "5.0.0" [WRITE SHARES_KEYS] [STREAM] [key(2, RW | DELETE)] => xgroup_delconsumer,
        "key group consumer";
    "xgroup|destroy" 4 "5.0.0" [WRITE SHARES_KEYS] [STREAM] [key(2, RW | DELETE)] => xgroup_destroy,
        "key group";
    "xgroup|help" 2 "5.0.0" [LOADING STALE SHARES_KEYS] [STREAM] [] => help, "";
    "xgroup|setid" -5 "5.0.0" [WRITE SHARES_KEYS] [STREAM] [key(2, RW | UPDATE)] => xgroup_setid,
        "key group <id|$> [ENTRIESREAD entries-read]", older older::xgroup;
    "xidmprecord" 5 "8.6.2" [WRITE DENYOOM FAST SHARES_KEYS] [STREAM] [key(1, RW | UPDATE)] => xidmprecord,
        "key pid iid stream-id";
    "xinfo" -2 "5.0.0" [SHARES_KEYS] [] [] => container, "";
    "xinfo|consumers" 4 "5.0.0" [READONLY SHARES_KEYS] [STREAM] [key(2, RO | ACCESS)] => xinfo_consumers,
        "key group", tips "nondeterministic_output";
    "xinfo|groups" 3 "5.0.0" [READONLY SHARES_KEYS] [STREAM] [key(2, RO | ACCESS)] => xinfo_groups,
        "key";
    "xinfo|help" 2 "5.0.0" [LOADING STALE SHARES_KEYS] [STREAM] [] => help, "";
    "xinfo|stream" -3 "5.0.0" [READONLY SHARES_KEYS] [STREAM] [key(2, RO | ACCESS)] => xinfo_stream,
        "key [FULL [COUNT count]]";
    "xlen" 2 "5.0.0" [READONLY FAST SHARES_KEYS] [STREAM] [key(1, RO)] => xlen,
        "key";
    "xnack" -7 "8.8.0" [WRITE FAST SHARES_KEYS] [STREAM] [key(1, RW | UPDATE)] => xnack,
        "key group <SILENT|FAIL|FATAL> IDS numids id [id ...] [RETRYCOUNT count] [FORCE]";
    "xpending" -3 "5.0.0" [READONLY SHARES_KEYS] [STREAM] [key(1, RO | ACCESS)] => xpending,
        "key group [[IDLE min-idle-time] start end count [consumer]]", tips "nondeterministic_output";
    "xrange" -4 "5.0.0" [READONLY SHARES_KEYS] [STREAM] [key(1, RO | ACCESS)] => xrange,
        "key start end [COUNT count]";
    "xread" -4 "5.0.0" [READONLY BLOCKING SHARES_KEYS] [STREAM] [streams(1, RO | ACCESS)] => xread,
        "[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]", script_keys well_formed_streams;
    "xreadgroup" -7 "5.0.0" [WRITE BLOCKING SHARES_KEYS] [STREAM] [streams(4, RO | ACCESS)] => xreadgroup,
        "GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle-time] [NOACK] STREAMS key [key ...] id [id ...]", older older::xreadgroup, script_keys well_formed_streams;
    "xrevrange" -4 "5.0.0" [READONLY SHARES_KEYS] [STREAM] [key(1, RO | ACCESS)] => xrevrange,
        "key end start [COUNT count]";
    "xsetid" -3 "5.0.0" [WRITE DENYOOM FAST SHARES_KEYS] [STREAM] [key(1, RW | UPDATE)] => xsetid,
        "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]", widened "7.0.0";
    "xtrim" -4 "5.0.0" [WRITE SHARES_KEYS] [STREAM] [key(1, RW | DELETE)] => xtrim,
        "key <MAXLEN|MINID> [=|~] threshold [LIMIT count] [KEEPREF|DELREF|ACKED]", tips "nondeterministic_output", older older::xtrim;
}

/// None after any other option than these, CLAIM too, or if keys and IDs do not pair up.
fn well_formed_streams<'a>(_: &Row, argv: Argv<'a>) -> Option<Keys<'a>> {
    let mut words = &argv[1..];
    loop {
        let (option, rest) = words.split_first()?;
        words = match &option.to_ascii_lowercase()[..] {
            b"noack" => rest,
            b"count" | b"block" => rest.get(1..)?,
            b"group" => rest.get(2..)?,
            b"streams" if rest.len() % 2 == 0 => {
                return Some(rest[..rest.len() / 2].iter().map(|&key| (key, RO | ACCESS)).collect());
            }
            _ => return None,
        };
    }
}
