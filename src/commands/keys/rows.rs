use super::*;
use crate::commands::server::{migrate, wait, waitaof};
use crate::commands::shared::{older, secrets};
use crate::dispatch::table::key_specs::Keys;
use crate::dispatch::table::prelude::*;
use crate::protocol::Argv;

rows! { "generic";
    "copy" -3 "6.2.0" [WRITE DENYOOM SHARES_KEYS] [KEYSPACE] [key(1, RO | ACCESS), key(2, OW | UPDATE)] => copy,
        "source destination [DB destination-db] [REPLACE]";
    "del" -2 "1.0.0" [WRITE SHARES_KEYS] [KEYSPACE] [keys(1, -1, 1, RM | DELETE)] => del,
        "key [key ...]", tips "request_policy:multi_shard response_policy:agg_sum";
    "exists" -2 "1.0.0" [READONLY FAST SHARES_KEYS] [KEYSPACE] [keys(1, -1, 1, RO)] => exists,
        "key [key ...]", tips "request_policy:multi_shard response_policy:agg_sum";
    "expire" -3 "1.0.0" [WRITE FAST SHARES_CLOCK] [KEYSPACE] [key(1, RW | UPDATE)] => expire,
        "key seconds [NX|XX|GT|LT]", widened "7.0.0";
    "expireat" -3 "1.2.0" [WRITE FAST SHARES_CLOCK] [KEYSPACE] [key(1, RW | UPDATE)] => expireat,
        "key unix-time-seconds [NX|XX|GT|LT]", widened "7.0.0";
    "expiretime" 2 "7.0.0" [READONLY FAST SHARES_CLOCK] [KEYSPACE] [key(1, RO | ACCESS)] => expiretime,
        "key";
    "keys" 2 "1.0.0" [READONLY SHARES_KEY_NAMES SHARES_CLOCK] [KEYSPACE DANGEROUS] [] => matching_keys,
        "pattern", tips "request_policy:all_shards nondeterministic_output_order";
    "migrate" -6 "2.6.0" [WRITE MOVES_KEYS SHARES_KEYS] [KEYSPACE DANGEROUS] [key(3, RW | ACCESS | DELETE), after("KEYS", -2, -1, RW | ACCESS | DELETE | INCOMPLETE)] => migrate,
        "host port <key|\"\"> destination-db timeout [COPY] [REPLACE] [AUTH password|AUTH2 username password] [KEYS key [key ...]]", tips "nondeterministic_output", find_keys migrated_keys, secrets secrets::migrate;
    "move" 3 "1.0.0" [WRITE FAST SHARES_KEYS] [KEYSPACE] [key(1, RW | ACCESS | UPDATE)] => move_key,
        "key db";
    "object" -2 "2.2.3" [SHARES_KEYS] [] [] => container, "";
    "object|encoding" 3 "2.2.3" [READONLY SHARES_KEYS] [KEYSPACE] [key(2, RO)] => object_encoding,
        "key", tips "nondeterministic_output";
    "object|freq" 3 "4.0.0" [READONLY SHARES_KEYS] [KEYSPACE] [key(2, RO)] => object_freq,
        "key", tips "nondeterministic_output";
    "object|help" 2 "6.2.0" [LOADING STALE SHARES_KEYS] [KEYSPACE] [] => help, "";
    "object|idletime" 3 "2.2.3" [READONLY SHARES_CLOCK] [KEYSPACE] [key(2, RO)] => object_idletime,
        "key", tips "nondeterministic_output";
    "object|refcount" 3 "2.2.3" [READONLY SHARES_KEYS] [KEYSPACE] [key(2, RO)] => object_refcount,
        "key", tips "nondeterministic_output";
    "persist" 2 "2.2.0" [WRITE FAST SHARES_KEYS] [KEYSPACE] [key(1, RW | UPDATE)] => persist,
        "key";
    "pexpire" -3 "2.6.0" [WRITE FAST SHARES_CLOCK] [KEYSPACE] [key(1, RW | UPDATE)] => pexpire,
        "key milliseconds [NX|XX|GT|LT]", widened "7.0.0";
    "pexpireat" -3 "2.6.0" [WRITE FAST SHARES_CLOCK] [KEYSPACE] [key(1, RW | UPDATE)] => pexpireat,
        "key unix-time-milliseconds [NX|XX|GT|LT]", widened "7.0.0";
    "pexpiretime" 2 "7.0.0" [READONLY FAST SHARES_CLOCK] [KEYSPACE] [key(1, RO | ACCESS)] => pexpiretime,
        "key";
    "pttl" 2 "2.6.0" [READONLY FAST SHARES_CLOCK] [KEYSPACE] [key(1, RO | ACCESS)] => pttl,
        "key", tips "nondeterministic_output";
    "randomkey" 1 "1.0.0" [READONLY SHARES_KEY_NAMES SHARES_CLOCK] [KEYSPACE] [] => randomkey, "", tips "request_policy:all_shards response_policy:special nondeterministic_output";
    "rename" 3 "1.0.0" [WRITE SHARES_KEYS] [KEYSPACE] [key(1, RW | ACCESS | DELETE), key(2, OW | UPDATE)] => rename,
        "key newkey";
    "renamenx" 3 "1.0.0" [WRITE FAST SHARES_KEYS] [KEYSPACE] [key(1, RW | ACCESS | DELETE), key(2, OW | INSERT)] => renamenx,
        "key newkey";
    "scan" -2 "2.8.0" [READONLY SHARES_KEY_NAMES SHARES_CLOCK] [KEYSPACE] [] => scan,
        "cursor [MATCH pattern] [COUNT count] [TYPE type]", tips "nondeterministic_output request_policy:special response_policy:special", older older::scan_from::<2>;
    "touch" -2 "3.2.1" [READONLY FAST ALWAYS_TOUCHES SHARES_KEYS] [KEYSPACE] [keys(1, -1, 1, RO)] => touch,
        "key [key ...]", tips "request_policy:multi_shard response_policy:agg_sum";
    "ttl" 2 "1.0.0" [READONLY FAST SHARES_CLOCK] [KEYSPACE] [key(1, RO | ACCESS)] => ttl,
        "key", tips "nondeterministic_output";
    "type" 2 "1.0.0" [READONLY FAST SHARES_KEYS] [KEYSPACE] [key(1, RO)] => type_of,
        "key";
    "unlink" -2 "4.0.0" [WRITE FAST SHARES_KEYS] [KEYSPACE] [keys(1, -1, 1, RM | DELETE)] => unlink,
        "key [key ...]", tips "request_policy:multi_shard response_policy:agg_sum";
    "wait" 3 "3.0.0" [BLOCKING SHARES_KEYS] [CONNECTION] [] => wait,
        "numreplicas timeout", tips "request_policy:all_shards response_policy:agg_min";
    "waitaof" 4 "7.2.0" [BLOCKING SHARES_KEYS] [CONNECTION] [] => waitaof,
        "numlocal numreplicas timeout", tips "request_policy:all_shards response_policy:agg_min";
}

fn migrated_keys<'a>(_: &Row, argv: Argv<'a>) -> Option<Keys<'a>> {
    Some(migrated_words(argv)?.iter().map(|&key| (key, RW | ACCESS | DELETE)).collect())
}

/// MIGRATE has either one key, or an empty word and later a list. A password may look like the word KEYS.
fn migrated_words<'a>(argv: Argv<'a>) -> Option<Argv<'a>> {
    let mut options = &argv[6..];
    while let [option, rest @ ..] = options {
        let arguments = match &option.to_ascii_lowercase()[..] {
            b"keys" if !rest.is_empty() => return argv[3].is_empty().then_some(rest),
            b"auth" => 1,
            b"auth2" => 2,
            _ => 0,
        };
        options = rest.get(arguments..).unwrap_or_default();
    }
    Some(&argv[3..4])
}
