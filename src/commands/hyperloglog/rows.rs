use super::*;
use crate::dispatch::table::prelude::*;

rows! { "hyperloglog";
    "pfadd" -2 "2.8.9" [WRITE DENYOOM FAST SHARES_KEYS] [HYPERLOGLOG] [key(1, RW | INSERT)] => pfadd,
        "key [element [element ...]]";
    "pfcount" -2 "2.8.9" [READONLY MAY_REPLICATE SHARES_KEYS] [HYPERLOGLOG] [keys(1, -1, 1, RW | ACCESS)] => pfcount,
        "key [key ...]";
    "pfdebug" 3 "2.8.9" [WRITE DENYOOM ADMIN SHARES_KEYS] [HYPERLOGLOG] [key(2, RW | ACCESS)] => pfdebug,
        "subcommand key";
    "pfmerge" -2 "2.8.9" [WRITE DENYOOM SHARES_KEYS] [HYPERLOGLOG] [key(1, RW | ACCESS | INSERT), keys(2, -1, 1, RO | ACCESS)] => pfmerge,
        "destkey [sourcekey [sourcekey ...]]";
    "pfselftest" 1 "2.8.9" [ADMIN SHARES_KEYS] [HYPERLOGLOG] [] => pfselftest, "";
}
