use super::prelude::*;
use crate::commands::keys::*;
use crate::commands::server::{migrate, wait, waitaof};
use crate::commands::shared::{container, help};

rows! { "generic";
    "copy" -3 "6.2.0" [WRITE DENYOOM] [KEYSPACE] [key(1, RO | ACCESS), key(2, OW | UPDATE)] => copy,
        "source destination [DB destination-db] [REPLACE]";
    "del" -2 "1.0.0" [WRITE] [KEYSPACE] [keys(1, -1, 1, RM | DELETE)] => del,
        "key [key ...]", tips "request_policy:multi_shard response_policy:agg_sum";
    "exists" -2 "1.0.0" [READONLY FAST] [KEYSPACE] [keys(1, -1, 1, RO)] => exists,
        "key [key ...]", tips "request_policy:multi_shard response_policy:agg_sum";
    "expire" -3 "1.0.0" [WRITE FAST] [KEYSPACE] [key(1, RW | UPDATE)] => expire,
        "key seconds [NX|XX|GT|LT]";
    "expireat" -3 "1.2.0" [WRITE FAST] [KEYSPACE] [key(1, RW | UPDATE)] => expireat,
        "key unix-time-seconds [NX|XX|GT|LT]";
    "expiretime" 2 "7.0.0" [READONLY FAST] [KEYSPACE] [key(1, RO | ACCESS)] => expiretime,
        "key";
    "keys" 2 "1.0.0" [READONLY] [KEYSPACE DANGEROUS] [] => matching_keys,
        "pattern", tips "request_policy:all_shards nondeterministic_output_order";
    "migrate" -6 "2.6.0" [WRITE] [KEYSPACE DANGEROUS] [key(3, RW | ACCESS | DELETE), after("KEYS", -2, -1, RW | ACCESS | DELETE | INCOMPLETE)] => migrate,
        "host port <key|\"\"> destination-db timeout [COPY] [REPLACE] [AUTH password|AUTH2 username password] [KEYS key [key ...]]", tips "nondeterministic_output";
    "move" 3 "1.0.0" [WRITE FAST] [KEYSPACE] [key(1, RW | ACCESS | UPDATE)] => move_key,
        "key db";
    "object" -2 "2.2.3" [] [] [] => container, "";
    "object|encoding" 3 "2.2.3" [READONLY] [KEYSPACE] [key(2, RO)] => object_encoding,
        "key", tips "nondeterministic_output";
    "object|freq" 3 "4.0.0" [READONLY] [KEYSPACE] [key(2, RO)] => object_freq,
        "key", tips "nondeterministic_output";
    "object|help" 2 "6.2.0" [LOADING STALE] [KEYSPACE] [] => help, "";
    "object|idletime" 3 "2.2.3" [READONLY] [KEYSPACE] [key(2, RO)] => object_idletime,
        "key", tips "nondeterministic_output";
    "object|refcount" 3 "2.2.3" [READONLY] [KEYSPACE] [key(2, RO)] => object_refcount,
        "key", tips "nondeterministic_output";
    "persist" 2 "2.2.0" [WRITE FAST] [KEYSPACE] [key(1, RW | UPDATE)] => persist,
        "key";
    "pexpire" -3 "2.6.0" [WRITE FAST] [KEYSPACE] [key(1, RW | UPDATE)] => pexpire,
        "key milliseconds [NX|XX|GT|LT]";
    "pexpireat" -3 "2.6.0" [WRITE FAST] [KEYSPACE] [key(1, RW | UPDATE)] => pexpireat,
        "key unix-time-milliseconds [NX|XX|GT|LT]";
    "pexpiretime" 2 "7.0.0" [READONLY FAST] [KEYSPACE] [key(1, RO | ACCESS)] => pexpiretime,
        "key";
    "pttl" 2 "2.6.0" [READONLY FAST] [KEYSPACE] [key(1, RO | ACCESS)] => pttl,
        "key", tips "nondeterministic_output";
    "randomkey" 1 "1.0.0" [READONLY] [KEYSPACE] [] => randomkey, "", tips "request_policy:all_shards response_policy:special nondeterministic_output";
    "rename" 3 "1.0.0" [WRITE] [KEYSPACE] [key(1, RW | ACCESS | DELETE), key(2, OW | UPDATE)] => rename,
        "key newkey";
    "renamenx" 3 "1.0.0" [WRITE FAST] [KEYSPACE] [key(1, RW | ACCESS | DELETE), key(2, OW | INSERT)] => renamenx,
        "key newkey";
    "scan" -2 "2.8.0" [READONLY] [KEYSPACE] [] => scan,
        "cursor [MATCH pattern] [COUNT count] [TYPE type]", tips "nondeterministic_output request_policy:special response_policy:special";
    "touch" -2 "3.2.1" [READONLY FAST] [KEYSPACE] [keys(1, -1, 1, RO)] => touch,
        "key [key ...]", tips "request_policy:multi_shard response_policy:agg_sum";
    "ttl" 2 "1.0.0" [READONLY FAST] [KEYSPACE] [key(1, RO | ACCESS)] => ttl,
        "key", tips "nondeterministic_output";
    "type" 2 "1.0.0" [READONLY FAST] [KEYSPACE] [key(1, RO)] => type_of,
        "key";
    "unlink" -2 "4.0.0" [WRITE FAST] [KEYSPACE] [keys(1, -1, 1, RM | DELETE)] => unlink,
        "key [key ...]", tips "request_policy:multi_shard response_policy:agg_sum";
    "wait" 3 "3.0.0" [BLOCKING] [CONNECTION] [] => wait,
        "numreplicas timeout", tips "request_policy:all_shards response_policy:agg_min";
    "waitaof" 4 "7.2.0" [BLOCKING] [CONNECTION] [] => waitaof,
        "numlocal numreplicas timeout", tips "request_policy:all_shards response_policy:agg_min";
}
