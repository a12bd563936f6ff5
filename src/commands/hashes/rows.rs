use super::*;
use crate::commands::shared::older;
use crate::dispatch::table::prelude::*;

rows! { "hash";
    "hdel" -3 "2.0.0" [WRITE FAST SHARES_KEYS] [HASH] [key(1, RW | DELETE)] => hdel,
        "key field [field ...]";
    "hexists" 3 "2.0.0" [READONLY FAST SHARES_KEYS] [HASH] [key(1, RO)] => hexists,
        "key field";
    "hexpire" -6 "7.4.0" [WRITE FAST SHARES_CLOCK] [HASH] [key(1, RW | UPDATE)] => hexpire,
        "key seconds [NX|XX|GT|LT] FIELDS numfields field [field ...]";
    "hexpireat" -6 "7.4.0" [WRITE FAST SHARES_CLOCK] [HASH] [key(1, RW | UPDATE)] => hexpireat,
        "key unix-time-seconds [NX|XX|GT|LT] FIELDS numfields field [field ...]";
    "hexpiretime" -5 "7.4.0" [READONLY FAST SHARES_CLOCK] [HASH] [key(1, RO | ACCESS)] => hexpiretime,
        "key FIELDS numfields field [field ...]";
    "hget" 3 "2.0.0" [READONLY FAST SHARES_KEYS] [HASH] [key(1, RO | ACCESS)] => hget,
        "key field";
    "hgetall" 2 "2.0.0" [READONLY WHOLE_VALUES SHARES_KEYS] [HASH] [key(1, RO | ACCESS)] => hgetall,
        "key", tips "nondeterministic_output_order";
    "hgetdel" -5 "8.0.0" [WRITE FAST SHARES_KEYS] [HASH] [key(1, RW | ACCESS | DELETE)] => hgetdel,
        "key FIELDS numfields field [field ...]";
    "hgetex" -5 "8.0.0" [WRITE FAST SHARES_KEYS] [HASH] [key(1, RW | ACCESS | UPDATE)] => hgetex,
        "key [EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds|PERSIST] FIELDS numfields field [field ...]";
    "hincrby" 4 "2.0.0" [WRITE DENYOOM FAST SHARES_KEYS] [HASH] [key(1, RW | ACCESS | UPDATE)] => hincrby,
        "key field increment";
    "hincrbyfloat" 4 "2.6.0" [WRITE DENYOOM FAST SHARES_KEYS] [HASH] [key(1, RW | ACCESS | UPDATE)] => hincrbyfloat,
        "key field increment";
    "hkeys" 2 "2.0.0" [READONLY WHOLE_VALUES SHARES_KEYS] [HASH] [key(1, RO | ACCESS)] => hkeys,
        "key", tips "nondeterministic_output_order";
    "hlen" 2 "2.0.0" [READONLY FAST SHARES_KEYS] [HASH] [key(1, RO)] => hlen,
        "key";
    "hmget" -3 "2.0.0" [READONLY FAST SHARES_KEYS] [HASH] [key(1, RO | ACCESS)] => hmget,
        "key field [field ...]";
    "hmset" -4 "2.0.0" [WRITE DENYOOM FAST SHARES_KEYS] [HASH] [key(1, RW | UPDATE)] => hmset,
        "key field value [field value ...]";
    "hpersist" -5 "7.4.0" [WRITE FAST SHARES_KEYS] [HASH] [key(1, RW | UPDATE)] => hpersist,
        "key FIELDS numfields field [field ...]";
    "hpexpire" -6 "7.4.0" [WRITE FAST SHARES_CLOCK] [HASH] [key(1, RW | UPDATE)] => hpexpire,
        "key milliseconds [NX|XX|GT|LT] FIELDS numfields field [field ...]";
    "hpexpireat" -6 "7.4.0" [WRITE FAST SHARES_CLOCK] [HASH] [key(1, RW | UPDATE)] => hpexpireat,
        "key unix-time-milliseconds [NX|XX|GT|LT] FIELDS numfields field [field ...]";
    "hpexpiretime" -5 "7.4.0" [READONLY FAST SHARES_CLOCK] [HASH] [key(1, RO | ACCESS)] => hpexpiretime,
        "key FIELDS numfields field [field ...]";
    "hpttl" -5 "7.4.0" [READONLY FAST SHARES_CLOCK] [HASH] [key(1, RO | ACCESS)] => hpttl,
        "key FIELDS numfields field [field ...]", tips "nondeterministic_output";
    "hrandfield" -2 "6.2.0" [READONLY SHARES_KEYS] [HASH] [key(1, RO | ACCESS)] => hrandfield,
        "key [count [WITHVALUES]]", tips "nondeterministic_output";
    "hscan" -3 "2.8.0" [READONLY SHARES_KEYS] [HASH] [key(1, RO | ACCESS)] => hscan,
        "key cursor [MATCH pattern] [COUNT count] [NOVALUES]", tips "nondeterministic_output", older older::scan_from::<3>;
    "hset" -4 "2.0.0" [WRITE DENYOOM FAST SHARES_KEYS] [HASH] [key(1, RW | UPDATE)] => hset,
        "key field value [field value ...]";
    "hsetex" -6 "8.0.0" [WRITE DENYOOM FAST SHARES_KEYS] [HASH] [key(1, RW | UPDATE)] => hsetex,
        "key [FNX|FXX] [EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds|KEEPTTL] FIELDS numfields field value [field value ...]";
    "hsetnx" 4 "2.0.0" [WRITE DENYOOM FAST SHARES_KEYS] [HASH] [key(1, RW | INSERT)] => hsetnx,
        "key field value";
    "hstrlen" 3 "3.2.0" [READONLY FAST SHARES_KEYS] [HASH] [key(1, RO)] => hstrlen,
        "key field";
    "httl" -5 "7.4.0" [READONLY FAST SHARES_CLOCK] [HASH] [key(1, RO | ACCESS)] => httl,
        "key FIELDS numfields field [field ...]", tips "nondeterministic_output";
    "hvals" 2 "2.0.0" [READONLY WHOLE_VALUES SHARES_KEYS] [HASH] [key(1, RO | ACCESS)] => hvals,
        "key", tips "nondeterministic_output_order";
}
