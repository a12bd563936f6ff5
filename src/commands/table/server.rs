use super::prelude::*;
use crate::commands::server::*;
use crate::commands::shared::{container, help};

rows! { "server";
    "config" -2 "2.0.0" [] [] [] => container, "";
    "config|get" -3 "2.0.0" [ADMIN NOSCRIPT LOADING STALE] [] [] => config_get,
        "parameter [parameter ...]";
    "config|help" 2 "5.0.0" [LOADING STALE] [] [] => help, "";
    "config|set" -4 "2.0.0" [ADMIN NOSCRIPT LOADING STALE] [] [] => config_set,
        "parameter value [parameter value ...]", tips "request_policy:all_nodes response_policy:all_succeeded";
    "dbsize" 1 "1.0.0" [READONLY FAST] [KEYSPACE] [] => dbsize, "", tips "request_policy:all_shards response_policy:agg_sum";
    "flushall" -1 "1.0.0" [WRITE] [KEYSPACE DANGEROUS] [] => flushall,
        "[ASYNC|SYNC]", tips "request_policy:all_shards response_policy:all_succeeded";
    "flushdb" -1 "1.0.0" [WRITE] [KEYSPACE DANGEROUS] [] => flushdb,
        "[ASYNC|SYNC]", tips "request_policy:all_shards response_policy:all_succeeded";
    "swapdb" 3 "4.0.0" [WRITE FAST] [KEYSPACE DANGEROUS] [] => swapdb,
        "index1 index2";
    "time" 1 "2.6.0" [LOADING STALE FAST] [] [] => time, "", tips "nondeterministic_output";
}
