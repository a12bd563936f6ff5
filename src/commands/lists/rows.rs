use super::*;
use crate::dispatch::table::prelude::*;

rows! { "list";
    "blmove" 6 "6.2.0" [WRITE DENYOOM BLOCKING SHARES_KEYS] [LIST] [key(1, RW | ACCESS | DELETE), key(2, RW | INSERT)] => blmove,
        "source destination <LEFT|RIGHT> <LEFT|RIGHT> timeout";
    "blmpop" -5 "7.0.0" [WRITE BLOCKING SHARES_KEYS] [LIST] [counted(2, 1, RW | ACCESS | DELETE)] => blmpop,
        "timeout numkeys key [key ...] <LEFT|RIGHT> [COUNT count]";
    "blpop" -3 "2.0.0" [WRITE BLOCKING SHARES_KEYS] [LIST] [keys(1, -2, 1, RW | ACCESS | DELETE)] => blpop,
        "key [key ...] timeout";
    "brpop" -3 "2.0.0" [WRITE BLOCKING SHARES_KEYS] [LIST] [keys(1, -2, 1, RW | ACCESS | DELETE)] => brpop,
        "key [key ...] timeout";
    "brpoplpush" 4 "2.2.0" [WRITE DENYOOM BLOCKING SHARES_KEYS] [LIST] [key(1, RW | ACCESS | DELETE), key(2, RW | INSERT)] => brpoplpush,
        "source destination timeout";
    "lindex" 3 "1.0.0" [READONLY SHARES_KEYS] [LIST] [key(1, RO | ACCESS)] => lindex,
        "key index";
    "linsert" 5 "2.2.0" [WRITE DENYOOM SHARES_KEYS] [LIST] [key(1, RW | INSERT)] => linsert,
        "key <BEFORE|AFTER> pivot element";
    "llen" 2 "1.0.0" [READONLY FAST SHARES_KEYS] [LIST] [key(1, RO)] => llen,
        "key";
    "lmove" 5 "6.2.0" [WRITE DENYOOM SHARES_KEYS] [LIST] [key(1, RW | ACCESS | DELETE), key(2, RW | INSERT)] => lmove,
        "source destination <LEFT|RIGHT> <LEFT|RIGHT>";
    "lmpop" -4 "7.0.0" [WRITE SHARES_KEYS] [LIST] [counted(1, 1, RW | ACCESS | DELETE)] => lmpop,
        "numkeys key [key ...] <LEFT|RIGHT> [COUNT count]";
    "lpop" -2 "1.0.0" [WRITE FAST SHARES_KEYS] [LIST] [key(1, RW | ACCESS | DELETE)] => lpop,
        "key [count]";
    "lpos" -3 "6.0.6" [READONLY SHARES_KEYS] [LIST] [key(1, RO | ACCESS)] => lpos,
        "key element [RANK rank] [COUNT num-matches] [MAXLEN len]";
    "lpush" -3 "1.0.0" [WRITE DENYOOM FAST SHARES_KEYS] [LIST] [key(1, RW | INSERT)] => lpush,
        "key element [element ...]";
    "lpushx" -3 "2.2.0" [WRITE DENYOOM FAST SHARES_KEYS] [LIST] [key(1, RW | INSERT)] => lpushx,
        "key element [element ...]";
    "lrange" 4 "1.0.0" [READONLY SHARES_KEYS] [LIST] [key(1, RO | ACCESS)] => lrange,
        "key start stop";
    "lrem" 4 "1.0.0" [WRITE SHARES_KEYS] [LIST] [key(1, RW | DELETE)] => lrem,
        "key count element";
    "lset" 4 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [LIST] [key(1, RW | UPDATE)] => lset,
        "key index element";
    "ltrim" 4 "1.0.0" [WRITE SHARES_KEYS] [LIST] [key(1, RW | DELETE)] => ltrim,
        "key start stop";
    "rpop" -2 "1.0.0" [WRITE FAST SHARES_KEYS] [LIST] [key(1, RW | ACCESS | DELETE)] => rpop,
        "key [count]";
    "rpoplpush" 3 "1.2.0" [WRITE DENYOOM SHARES_KEYS] [LIST] [key(1, RW | ACCESS | DELETE), key(2, RW | INSERT)] => rpoplpush,
        "source destination";
    "rpush" -3 "1.0.0" [WRITE DENYOOM FAST SHARES_KEYS] [LIST] [key(1, RW | INSERT)] => rpush,
        "key element [element ...]";
    "rpushx" -3 "2.2.0" [WRITE DENYOOM FAST SHARES_KEYS] [LIST] [key(1, RW | INSERT)] => rpushx,
        "key element [element ...]";
}
