use super::prelude::*;
use crate::commands::lists::*;

rows! { "list";
    "blmove" 6 "6.2.0" [WRITE DENYOOM BLOCKING] [LIST] [key(1, RW | ACCESS | DELETE), key(2, RW | INSERT)] => blmove,
        "source destination <LEFT|RIGHT> <LEFT|RIGHT> timeout";
    "blmpop" -5 "7.0.0" [WRITE BLOCKING] [LIST] [counted(2, 1, RW | ACCESS | DELETE)] => blmpop,
        "timeout numkeys key [key ...] <LEFT|RIGHT> [COUNT count]";
    "blpop" -3 "2.0.0" [WRITE BLOCKING] [LIST] [keys(1, -2, 1, RW | ACCESS | DELETE)] => blpop,
        "key [key ...] timeout";
    "brpop" -3 "2.0.0" [WRITE BLOCKING] [LIST] [keys(1, -2, 1, RW | ACCESS | DELETE)] => brpop,
        "key [key ...] timeout";
    "brpoplpush" 4 "2.2.0" [WRITE DENYOOM BLOCKING] [LIST] [key(1, RW | ACCESS | DELETE), key(2, RW | INSERT)] => brpoplpush,
        "source destination timeout";
    "lindex" 3 "1.0.0" [READONLY] [LIST] [key(1, RO | ACCESS)] => lindex,
        "key index";
    "linsert" 5 "2.2.0" [WRITE DENYOOM] [LIST] [key(1, RW | INSERT)] => linsert,
        "key <BEFORE|AFTER> pivot element";
    "llen" 2 "1.0.0" [READONLY FAST] [LIST] [key(1, RO)] => llen,
        "key";
    "lmove" 5 "6.2.0" [WRITE DENYOOM] [LIST] [key(1, RW | ACCESS | DELETE), key(2, RW | INSERT)] => lmove,
        "source destination <LEFT|RIGHT> <LEFT|RIGHT>";
    "lmpop" -4 "7.0.0" [WRITE] [LIST] [counted(1, 1, RW | ACCESS | DELETE)] => lmpop,
        "numkeys key [key ...] <LEFT|RIGHT> [COUNT count]";
    "lpop" -2 "1.0.0" [WRITE FAST] [LIST] [key(1, RW | ACCESS | DELETE)] => lpop,
        "key [count]";
    "lpos" -3 "6.0.6" [READONLY] [LIST] [key(1, RO | ACCESS)] => lpos,
        "key element [RANK rank] [COUNT num-matches] [MAXLEN len]";
    "lpush" -3 "1.0.0" [WRITE DENYOOM FAST] [LIST] [key(1, RW | INSERT)] => lpush,
        "key element [element ...]";
    "lpushx" -3 "2.2.0" [WRITE DENYOOM FAST] [LIST] [key(1, RW | INSERT)] => lpushx,
        "key element [element ...]";
    "lrange" 4 "1.0.0" [READONLY] [LIST] [key(1, RO | ACCESS)] => lrange,
        "key start stop";
    "lrem" 4 "1.0.0" [WRITE] [LIST] [key(1, RW | DELETE)] => lrem,
        "key count element";
    "lset" 4 "1.0.0" [WRITE DENYOOM] [LIST] [key(1, RW | UPDATE)] => lset,
        "key index element";
    "ltrim" 4 "1.0.0" [WRITE] [LIST] [key(1, RW | DELETE)] => ltrim,
        "key start stop";
    "rpop" -2 "1.0.0" [WRITE FAST] [LIST] [key(1, RW | ACCESS | DELETE)] => rpop,
        "key [count]";
    "rpoplpush" 3 "1.2.0" [WRITE DENYOOM] [LIST] [key(1, RW | ACCESS | DELETE), key(2, RW | INSERT)] => rpoplpush,
        "source destination";
    "rpush" -3 "1.0.0" [WRITE DENYOOM FAST] [LIST] [key(1, RW | INSERT)] => rpush,
        "key element [element ...]";
    "rpushx" -3 "2.2.0" [WRITE DENYOOM FAST] [LIST] [key(1, RW | INSERT)] => rpushx,
        "key element [element ...]";
}
