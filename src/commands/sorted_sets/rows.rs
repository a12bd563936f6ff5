use super::*;
use crate::commands::shared::older;
use crate::dispatch::table::prelude::*;

rows! { "sorted-set";
    "bzmpop" -5 "7.0.0" [WRITE BLOCKING SHARES_KEYS] [SORTEDSET] [counted(2, 1, RW | ACCESS | DELETE)] => bzmpop,
        "timeout numkeys key [key ...] <MIN|MAX> [COUNT count]";
    "bzpopmax" -3 "5.0.0" [WRITE BLOCKING FAST SHARES_KEYS] [SORTEDSET] [keys(1, -2, 1, RW | ACCESS | DELETE)] => bzpopmax,
        "key [key ...] timeout";
    "bzpopmin" -3 "5.0.0" [WRITE BLOCKING FAST SHARES_KEYS] [SORTEDSET] [keys(1, -2, 1, RW | ACCESS | DELETE)] => bzpopmin,
        "key [key ...] timeout";
    "zadd" -4 "1.2.0" [WRITE DENYOOM FAST SHARES_KEYS] [SORTEDSET] [key(1, RW | UPDATE)] => zadd,
        "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]";
    "zcard" 2 "1.2.0" [READONLY FAST SHARES_KEYS] [SORTEDSET] [key(1, RO)] => zcard,
        "key";
    "zcount" 4 "2.0.0" [READONLY FAST SHARES_KEYS] [SORTEDSET] [key(1, RO | ACCESS)] => zcount,
        "key min max";
    "zdiff" -3 "6.2.0" [READONLY WHOLE_VALUES SHARES_KEYS] [SORTEDSET] [counted(1, 1, RO | ACCESS)] => zdiff,
        "numkeys key [key ...] [WITHSCORES]";
    "zdiffstore" -4 "6.2.0" [WRITE DENYOOM WHOLE_VALUES SHARES_KEYS] [SORTEDSET] [key(1, OW | UPDATE), counted(2, 1, RO | ACCESS)] => zdiffstore,
        "destination numkeys key [key ...]";
    "zincrby" 4 "1.2.0" [WRITE DENYOOM FAST SHARES_KEYS] [SORTEDSET] [key(1, RW | ACCESS | UPDATE)] => zincrby,
        "key increment member";
    "zinter" -3 "6.2.0" [READONLY WHOLE_VALUES SHARES_KEYS] [SORTEDSET] [counted(1, 1, RO | ACCESS)] => zinter,
        "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM|MIN|MAX|COUNT>] [WITHSCORES]", older older::combination_at::<1>;
    "zintercard" -3 "7.0.0" [READONLY SHARES_KEYS] [SORTEDSET] [counted(1, 1, RO | ACCESS)] => zintercard,
        "numkeys key [key ...] [LIMIT limit]";
    "zinterstore" -4 "2.0.0" [WRITE DENYOOM WHOLE_VALUES SHARES_KEYS] [SORTEDSET] [key(1, OW | UPDATE), counted(2, 1, RO | ACCESS)] => zinterstore,
        "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM|MIN|MAX|COUNT>]", older older::combination_at::<2>;
    "zlexcount" 4 "2.8.9" [READONLY FAST SHARES_KEYS] [SORTEDSET] [key(1, RO | ACCESS)] => zlexcount,
        "key min max";
    "zmpop" -4 "7.0.0" [WRITE SHARES_KEYS] [SORTEDSET] [counted(1, 1, RW | ACCESS | DELETE)] => zmpop,
        "numkeys key [key ...] <MIN|MAX> [COUNT count]";
    "zmscore" -3 "6.2.0" [READONLY FAST SHARES_KEYS] [SORTEDSET] [key(1, RO | ACCESS)] => zmscore,
        "key member [member ...]";
    "zpopmax" -2 "5.0.0" [WRITE FAST SHARES_KEYS] [SORTEDSET] [key(1, RW | ACCESS | DELETE)] => zpopmax,
        "key [count]";
    "zpopmin" -2 "5.0.0" [WRITE FAST SHARES_KEYS] [SORTEDSET] [key(1, RW | ACCESS | DELETE)] => zpopmin,
        "key [count]";
    "zrandmember" -2 "6.2.0" [READONLY SHARES_KEYS] [SORTEDSET] [key(1, RO | ACCESS)] => zrandmember,
        "key [count [WITHSCORES]]", tips "nondeterministic_output";
    "zrange" -4 "1.2.0" [READONLY SHARES_KEYS] [SORTEDSET] [key(1, RO | ACCESS)] => zrange,
        "key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count] [WITHSCORES]";
    "zrangebylex" -4 "2.8.9" [READONLY SHARES_KEYS] [SORTEDSET] [key(1, RO | ACCESS)] => zrangebylex,
        "key min max [LIMIT offset count]";
    "zrangebyscore" -4 "1.0.5" [READONLY SHARES_KEYS] [SORTEDSET] [key(1, RO | ACCESS)] => zrangebyscore,
        "key min max [WITHSCORES] [LIMIT offset count]";
    "zrangestore" -5 "6.2.0" [WRITE DENYOOM WHOLE_VALUES SHARES_KEYS] [SORTEDSET] [key(1, OW | UPDATE), key(2, RO | ACCESS)] => zrangestore,
        "dst src min max [BYSCORE|BYLEX] [REV] [LIMIT offset count]";
    "zrank" -3 "2.0.0" [READONLY FAST SHARES_KEYS] [SORTEDSET] [key(1, RO | ACCESS)] => zrank,
        "key member [WITHSCORE]", widened "7.2.0";
    "zrem" -3 "1.2.0" [WRITE FAST SHARES_KEYS] [SORTEDSET] [key(1, RW | DELETE)] => zrem,
        "key member [member ...]";
    "zremrangebylex" 4 "2.8.9" [WRITE SHARES_KEYS] [SORTEDSET] [key(1, RW | DELETE)] => zremrangebylex,
        "key min max";
    "zremrangebyrank" 4 "2.0.0" [WRITE SHARES_KEYS] [SORTEDSET] [key(1, RW | DELETE)] => zremrangebyrank,
        "key start stop";
    "zremrangebyscore" 4 "1.2.0" [WRITE SHARES_KEYS] [SORTEDSET] [key(1, RW | DELETE)] => zremrangebyscore,
        "key min max";
    "zrevrange" -4 "1.2.0" [READONLY SHARES_KEYS] [SORTEDSET] [key(1, RO | ACCESS)] => zrevrange,
        "key start stop [WITHSCORES]";
    "zrevrangebylex" -4 "2.8.9" [READONLY SHARES_KEYS] [SORTEDSET] [key(1, RO | ACCESS)] => zrevrangebylex,
        "key max min [LIMIT offset count]";
    "zrevrangebyscore" -4 "2.2.0" [READONLY SHARES_KEYS] [SORTEDSET] [key(1, RO | ACCESS)] => zrevrangebyscore,
        "key max min [WITHSCORES] [LIMIT offset count]";
    "zrevrank" -3 "2.0.0" [READONLY FAST SHARES_KEYS] [SORTEDSET] [key(1, RO | ACCESS)] => zrevrank,
        "key member [WITHSCORE]", widened "7.2.0";
    "zscan" -3 "2.8.0" [READONLY SHARES_KEYS] [SORTEDSET] [key(1, RO | ACCESS)] => zscan,
        "key cursor [MATCH pattern] [COUNT count]", tips "nondeterministic_output", older older::scan_from::<3>;
    "zscore" 3 "1.2.0" [READONLY FAST SHARES_KEYS] [SORTEDSET] [key(1, RO | ACCESS)] => zscore,
        "key member";
    "zunion" -3 "6.2.0" [READONLY WHOLE_VALUES SHARES_KEYS] [SORTEDSET] [counted(1, 1, RO | ACCESS)] => zunion,
        "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM|MIN|MAX|COUNT>] [WITHSCORES]", older older::combination_at::<1>;
    "zunionstore" -4 "2.0.0" [WRITE DENYOOM WHOLE_VALUES SHARES_KEYS] [SORTEDSET] [key(1, OW | UPDATE), counted(2, 1, RO | ACCESS)] => zunionstore,
        "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM|MIN|MAX|COUNT>]", older older::combination_at::<2>;
}
