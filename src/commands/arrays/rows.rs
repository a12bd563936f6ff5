use super::*;
use crate::dispatch::table::prelude::*;

rows! { "array";
    "arcount" 2 "8.8.0" [READONLY FAST SHARES_KEYS] [ARRAY] [key(1, RO | ACCESS)] => arcount,
        "key";
    "ardel" -3 "8.8.0" [WRITE FAST SHARES_KEYS] [ARRAY] [key(1, RW | DELETE)] => ardel,
        "key index [index ...]";
    "ardelrange" -4 "8.8.0" [WRITE SHARES_KEYS] [ARRAY] [key(1, RW | DELETE)] => ardelrange,
        "key start end [start end ...]";
    "arget" 3 "8.8.0" [READONLY FAST SHARES_KEYS] [ARRAY] [key(1, RO | ACCESS)] => arget,
        "key index";
    "argetrange" 4 "8.8.0" [READONLY SHARES_KEYS] [ARRAY] [key(1, RO | ACCESS)] => argetrange,
        "key start end";
    "argrep" -6 "8.8.0" [READONLY SHARES_KEYS] [ARRAY] [key(1, RO | ACCESS)] => argrep,
        "key start end <EXACT string|MATCH string|GLOB pattern|RE pattern> [<EXACT string|MATCH string|GLOB pattern|RE pattern> ...] [AND|OR|LIMIT limit|WITHVALUES|NOCASE [AND|OR|LIMIT limit|WITHVALUES|NOCASE ...]]";
    "arinfo" -2 "8.8.0" [READONLY SHARES_KEYS] [ARRAY] [key(1, RO | ACCESS)] => arinfo,
        "key [FULL]";
    "arinsert" -3 "8.8.0" [WRITE DENYOOM FAST SHARES_KEYS] [ARRAY] [key(1, RW | UPDATE)] => arinsert,
        "key value [value ...]";
    "arlastitems" -3 "8.8.0" [READONLY SHARES_KEYS] [ARRAY] [key(1, RO | ACCESS)] => arlastitems,
        "key count [REV]";
    "arlen" 2 "8.8.0" [READONLY FAST SHARES_KEYS] [ARRAY] [key(1, RO | ACCESS)] => arlen,
        "key";
    "armget" -3 "8.8.0" [READONLY FAST SHARES_KEYS] [ARRAY] [key(1, RO | ACCESS)] => armget,
        "key index [index ...]";
    "armset" -4 "8.8.0" [WRITE DENYOOM FAST SHARES_KEYS] [ARRAY] [key(1, RW | UPDATE)] => armset,
        "key index value [index value ...]";
    "arnext" 2 "8.8.0" [READONLY FAST SHARES_KEYS] [ARRAY] [key(1, RO | ACCESS)] => arnext,
        "key";
    "arop" -5 "8.8.0" [READONLY SHARES_KEYS] [ARRAY] [key(1, RO | ACCESS)] => arop,
        "key start end <SUM|MIN|MAX|AND|OR|XOR|MATCH value|USED>";
    "arring" -4 "8.8.0" [WRITE DENYOOM SHARES_KEYS] [ARRAY] [key(1, RW | UPDATE)] => arring,
        "key size value [value ...]";
    "arscan" -4 "8.8.0" [READONLY SHARES_KEYS] [ARRAY] [key(1, RO | ACCESS)] => arscan,
        "key start end [LIMIT limit]";
    "arseek" 3 "8.8.0" [WRITE FAST SHARES_KEYS] [ARRAY] [key(1, RW | UPDATE)] => arseek,
        "key index";
    "arset" -4 "8.8.0" [WRITE DENYOOM FAST SHARES_KEYS] [ARRAY] [key(1, RW | UPDATE)] => arset,
        "key index value [value ...]";
}
