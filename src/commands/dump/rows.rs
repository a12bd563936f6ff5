use super::*;
use crate::dispatch::table::prelude::*;

rows! { "generic";
    "dump" 2 "2.6.0" [READONLY WHOLE_VALUES SHARES_KEYS] [KEYSPACE] [key(1, RO | ACCESS)] => dump,
        "key", tips "nondeterministic_output";
    "restore" -4 "2.6.0" [WRITE DENYOOM SHARES_KEYS] [KEYSPACE DANGEROUS] [key(1, OW | UPDATE)] => restore,
        "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]";
}
