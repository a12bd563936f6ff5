use super::prelude::*;
use crate::commands::dump::*;

rows! { "generic";
    "dump" 2 "2.6.0" [READONLY] [KEYSPACE] [key(1, RO | ACCESS)] => dump,
        "key", tips "nondeterministic_output";
    "restore" -4 "2.6.0" [WRITE DENYOOM] [KEYSPACE DANGEROUS] [key(1, OW | UPDATE)] => restore,
        "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]";
}
