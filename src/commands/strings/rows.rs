use super::*;
use crate::commands::shared::has_any;
use crate::commands::shared::older;
use crate::dispatch::table::prelude::*;
use crate::protocol::Argv;

rows! { "string";
    "append" 3 "2.0.0" [WRITE DENYOOM FAST SHARES_KEYS] [STRING] [key(1, RW | INSERT)] => append,
        "key value";
    "decr" 2 "1.0.0" [WRITE DENYOOM FAST SHARES_KEYS] [STRING] [key(1, RW | ACCESS | UPDATE)] => decr,
        "key";
    "decrby" 3 "1.0.0" [WRITE DENYOOM FAST SHARES_KEYS] [STRING] [key(1, RW | ACCESS | UPDATE)] => decrby,
        "key decrement";
    "delex" -2 "8.4.0" [WRITE FAST SHARES_KEYS] [STRING] [key(1, RW | DELETE | VARIABLE_FLAGS)] => delex,
        "key [IFEQ ifeq-value|IFNE ifne-value|IFDEQ ifdeq-digest|IFDNE ifdne-digest]", key_flags delex_flags;
    "digest" 2 "8.4.0" [READONLY FAST SHARES_KEYS] [STRING] [key(1, RO | ACCESS)] => digest,
        "key";
    "get" 2 "1.0.0" [READONLY FAST SHARES_KEYS] [STRING] [key(1, RO | ACCESS)] => get,
        "key";
    "getdel" 2 "6.2.0" [WRITE FAST SHARES_KEYS] [STRING] [key(1, RW | ACCESS | DELETE)] => getdel,
        "key";
    "getex" -2 "6.2.0" [WRITE FAST SHARES_KEYS] [STRING] [key(1, RW | ACCESS | UPDATE)] => getex,
        "key [EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds|PERSIST]";
    "getrange" 4 "2.4.0" [READONLY SHARES_KEYS] [STRING] [key(1, RO | ACCESS)] => getrange,
        "key start end";
    "getset" 3 "1.0.0" [WRITE DENYOOM FAST SHARES_KEYS] [STRING] [key(1, RW | ACCESS | UPDATE)] => getset,
        "key value";
    "incr" 2 "1.0.0" [WRITE DENYOOM FAST SHARES_KEYS] [STRING] [key(1, RW | ACCESS | UPDATE)] => incr,
        "key";
    "incrby" 3 "1.0.0" [WRITE DENYOOM FAST SHARES_KEYS] [STRING] [key(1, RW | ACCESS | UPDATE)] => incrby,
        "key increment";
    "incrbyfloat" 3 "2.6.0" [WRITE DENYOOM FAST SHARES_KEYS] [STRING] [key(1, RW | ACCESS | UPDATE)] => incrbyfloat,
        "key increment";
    "increx" -2 "8.8.0" [WRITE DENYOOM FAST SHARES_KEYS] [STRING] [key(1, RW | ACCESS | UPDATE)] => increx,
        "key [BYFLOAT float|BYINT integer] [SATURATE] [LBOUND lowerbound] [UBOUND upperbound] [EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds|PERSIST] [ENX]";
    "lcs" -3 "7.0.0" [READONLY SHARES_KEYS] [STRING] [keys(1, 1, 1, RO | ACCESS)] => lcs,
        "key1 key2 [LEN] [IDX] [MINMATCHLEN min-match-len] [WITHMATCHLEN]";
    "mget" -2 "1.0.0" [READONLY FAST SHARES_KEYS] [STRING] [keys(1, -1, 1, RO | ACCESS)] => mget,
        "key [key ...]", tips "request_policy:multi_shard";
    "mset" -3 "1.0.1" [WRITE DENYOOM SHARES_KEYS] [STRING] [keys(1, -1, 2, OW | UPDATE)] => mset,
        "key value [key value ...]", tips "request_policy:multi_shard response_policy:all_succeeded";
    "msetex" -4 "8.4.0" [WRITE DENYOOM SHARES_KEYS] [STRING] [counted(1, 2, OW | UPDATE)] => msetex,
        "numkeys key value [key value ...] [NX|XX] [EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds|KEEPTTL]", tips "request_policy:multi_shard response_policy:all_succeeded", script_keys |_, _| None;
    "msetnx" -3 "1.0.1" [WRITE DENYOOM SHARES_KEYS] [STRING] [keys(1, -1, 2, OW | INSERT)] => msetnx,
        "key value [key value ...]";
    "psetex" 4 "2.6.0" [WRITE DENYOOM SHARES_KEYS] [STRING] [key(1, OW | UPDATE)] => psetex,
        "key milliseconds value";
    "set" -3 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [STRING] [key(1, RW | ACCESS | UPDATE | VARIABLE_FLAGS)] => set,
        "key value [NX|XX|IFEQ ifeq-value|IFNE ifne-value|IFDEQ ifdeq-digest|IFDNE ifdne-digest] [GET] [EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds|KEEPTTL]", key_flags set_flags, older older::set;
    "setex" 4 "2.0.0" [WRITE DENYOOM SHARES_KEYS] [STRING] [key(1, OW | UPDATE)] => setex,
        "key seconds value";
    "setnx" 3 "1.0.0" [WRITE DENYOOM FAST SHARES_KEYS] [STRING] [key(1, OW | INSERT)] => setnx,
        "key value";
    "setrange" 4 "2.2.0" [WRITE DENYOOM SHARES_KEYS] [STRING] [key(1, RW | UPDATE)] => setrange,
        "key offset value";
    "strlen" 2 "2.2.0" [READONLY FAST SHARES_KEYS] [STRING] [key(1, RO)] => strlen,
        "key";
    "substr" 4 "1.0.0" [READONLY SHARES_KEYS] [STRING] [key(1, RO | ACCESS)] => getrange,
        "key start end";
}

const COMPARISONS: &str = "IFEQ IFNE IFDEQ IFDNE";

fn set_flags(argv: Argv) -> u32 {
    if has_any(&argv[3..], "GET") {
        return RW | ACCESS | UPDATE;
    }
    UPDATE | if has_any(&argv[3..], COMPARISONS) { RW } else { OW }
}

fn delex_flags(argv: Argv) -> u32 {
    DELETE | if has_any(&argv[2..], COMPARISONS) { RW } else { RM }
}
