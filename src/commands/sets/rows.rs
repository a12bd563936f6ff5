use super::*;
use crate::commands::shared::older;
use crate::dispatch::table::prelude::*;

rows! { "set";
    "sadd" -3 "1.0.0" [WRITE DENYOOM FAST SHARES_KEYS] [SET] [key(1, RW | INSERT)] => sadd,
        "key member [member ...]";
    "scard" 2 "1.0.0" [READONLY FAST SHARES_KEYS] [SET] [key(1, RO)] => scard,
        "key";
    "sdiff" -2 "1.0.0" [READONLY WHOLE_VALUES SHARES_KEYS] [SET] [keys(1, -1, 1, RO | ACCESS)] => sdiff,
        "key [key ...]", tips "nondeterministic_output_order";
    "sdiffstore" -3 "1.0.0" [WRITE DENYOOM WHOLE_VALUES SHARES_KEYS] [SET] [key(1, OW | UPDATE), keys(2, -1, 1, RO | ACCESS)] => sdiffstore,
        "destination key [key ...]";
    "sinter" -2 "1.0.0" [READONLY WHOLE_VALUES SHARES_KEYS] [SET] [keys(1, -1, 1, RO | ACCESS)] => sinter,
        "key [key ...]", tips "nondeterministic_output_order";
    "sintercard" -3 "7.0.0" [READONLY SHARES_KEYS] [SET] [counted(1, 1, RO | ACCESS)] => sintercard,
        "numkeys key [key ...] [LIMIT limit]";
    "sinterstore" -3 "1.0.0" [WRITE DENYOOM WHOLE_VALUES SHARES_KEYS] [SET] [key(1, OW | UPDATE), keys(2, -1, 1, RO | ACCESS)] => sinterstore,
        "destination key [key ...]";
    "sismember" 3 "1.0.0" [READONLY FAST SHARES_KEYS] [SET] [key(1, RO)] => sismember,
        "key member";
    "smembers" 2 "1.0.0" [READONLY WHOLE_VALUES SHARES_KEYS] [SET] [key(1, RO | ACCESS)] => smembers,
        "key", tips "nondeterministic_output_order";
    "smismember" -3 "6.2.0" [READONLY FAST SHARES_KEYS] [SET] [key(1, RO | ACCESS)] => smismember,
        "key member [member ...]";
    "smove" 4 "1.0.0" [WRITE FAST SHARES_KEYS] [SET] [key(1, RW | ACCESS | DELETE), key(2, RW | INSERT)] => smove,
        "source destination member";
    "spop" -2 "1.0.0" [WRITE FAST SHARES_KEYS] [SET] [key(1, RW | ACCESS | DELETE)] => spop,
        "key [count]", tips "nondeterministic_output";
    "srandmember" -2 "1.0.0" [READONLY SHARES_KEYS] [SET] [key(1, RO | ACCESS)] => srandmember,
        "key [count]", tips "nondeterministic_output";
    "srem" -3 "1.0.0" [WRITE FAST SHARES_KEYS] [SET] [key(1, RW | DELETE)] => srem,
        "key member [member ...]";
    "sscan" -3 "2.8.0" [READONLY SHARES_KEYS] [SET] [key(1, RO | ACCESS)] => sscan,
        "key cursor [MATCH pattern] [COUNT count]", tips "nondeterministic_output", older older::scan_from::<3>;
    "sunion" -2 "1.0.0" [READONLY WHOLE_VALUES SHARES_KEYS] [SET] [keys(1, -1, 1, RO | ACCESS)] => sunion,
        "key [key ...]", tips "nondeterministic_output_order";
    "sunionstore" -3 "1.0.0" [WRITE DENYOOM WHOLE_VALUES SHARES_KEYS] [SET] [key(1, OW | UPDATE), keys(2, -1, 1, RO | ACCESS)] => sunionstore,
        "destination key [key ...]";
}
