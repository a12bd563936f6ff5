use super::*;
use crate::commands::cluster;
use crate::commands::dump::restore;
use crate::commands::shared::{older, secrets};
use crate::dispatch::table::prelude::*;

rows! { "server";
    "bgrewriteaof" 1 "1.0.0" [ADMIN NOSCRIPT NO_ASYNC_LOADING] [] [] => bgrewriteaof, "";
    "bgsave" -1 "1.0.0" [ADMIN NOSCRIPT NO_ASYNC_LOADING] [] [] => bgsave,
        "[SCHEDULE]";
    "command" -1 "2.8.13" [LOADING STALE IN_SENTINEL] [CONNECTION] [] => command_info, "", tips "nondeterministic_output_order";
    "command|count" 2 "2.8.13" [LOADING STALE] [CONNECTION] [] => command_count, "";
    "command|docs" -2 "7.0.0" [LOADING STALE] [CONNECTION] [] => command_docs,
        "[command-name [command-name ...]]", tips "nondeterministic_output_order";
    "command|getkeys" -3 "2.8.13" [LOADING STALE] [CONNECTION] [] => command_getkeys,
        "command [arg [arg ...]]";
    "command|getkeysandflags" -3 "7.0.0" [LOADING STALE] [CONNECTION] [] => command_getkeysandflags,
        "command [arg [arg ...]]";
    "command|help" 2 "5.0.0" [LOADING STALE] [CONNECTION] [] => help, "";
    "command|info" -2 "2.8.13" [LOADING STALE] [CONNECTION] [] => command_info,
        "[command-name [command-name ...]]", tips "nondeterministic_output_order";
    "command|list" -2 "7.0.0" [LOADING STALE] [CONNECTION] [] => command_list,
        "[FILTERBY <MODULE module-name|ACLCAT category|PATTERN pattern>]", tips "nondeterministic_output_order";
    "config" -2 "2.0.0" [] [] [] => container, "";
    "config|get" -3 "2.0.0" [ADMIN NOSCRIPT LOADING STALE] [] [] => config_get,
        "parameter [parameter ...]", older older::config_get;
    "config|help" 2 "5.0.0" [LOADING STALE] [] [] => help, "";
    "config|resetstat" 2 "2.0.0" [ADMIN NOSCRIPT LOADING STALE] [] [] => config_resetstat, "", tips "request_policy:all_nodes response_policy:all_succeeded";
    "config|rewrite" 2 "2.8.0" [ADMIN NOSCRIPT LOADING STALE] [] [] => config_rewrite, "", tips "request_policy:all_nodes response_policy:all_succeeded";
    "config|set" -4 "2.0.0" [ADMIN NOSCRIPT LOADING STALE] [] [] => config_set,
        "parameter value [parameter value ...]", tips "request_policy:all_nodes response_policy:all_succeeded", secrets secrets::config_set, older older::config_set;
    "dbsize" 1 "1.0.0" [READONLY FAST SHARES_KEY_NAMES SHARES_CLOCK] [KEYSPACE] [] => dbsize, "", tips "request_policy:all_shards response_policy:agg_sum";
    "debug" -2 "1.0.0" [ADMIN NOSCRIPT LOADING STALE PROTECTED] [] [] => disabled, "";
    "failover" -1 "6.2.0" [ADMIN NOSCRIPT STALE] [] [] => failover,
        "[TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]";
    "flushall" -1 "1.0.0" [WRITE] [KEYSPACE DANGEROUS] [] => flushall,
        "[ASYNC|SYNC]", tips "request_policy:all_shards response_policy:all_succeeded";
    "flushdb" -1 "1.0.0" [WRITE] [KEYSPACE DANGEROUS] [] => flushdb,
        "[ASYNC|SYNC]", tips "request_policy:all_shards response_policy:all_succeeded";
    "hotkeys" -2 "8.6.0" [] [] [] => container, "";
    "hotkeys|get" 2 "8.6.0" [ADMIN NOSCRIPT] [] [] => hotkeys_get, "", tips "nondeterministic_output request_policy:special response_policy:special";
    "hotkeys|help" 2 "8.6.1" [LOADING STALE] [] [] => help, "";
    "hotkeys|reset" 2 "8.6.0" [ADMIN NOSCRIPT] [] [] => hotkeys_reset, "", tips "request_policy:special";
    "hotkeys|start" -2 "8.6.0" [ADMIN NOSCRIPT] [] [] => hotkeys_start,
        "METRICS count [CPU] [NET] [COUNT k] [DURATION seconds] [SAMPLE ratio] [SLOTS count slot [slot ...]]", tips "request_policy:special";
    "hotkeys|stop" 2 "8.6.0" [ADMIN NOSCRIPT] [] [] => hotkeys_stop, "", tips "request_policy:special";
    "info" -1 "1.0.0" [LOADING STALE IN_SENTINEL] [DANGEROUS] [] => info,
        "[section [section ...]]", tips "nondeterministic_output request_policy:all_shards response_policy:special", older older::info;
    "lastsave" 1 "1.0.0" [LOADING STALE FAST] [ADMIN DANGEROUS] [] => lastsave, "", tips "nondeterministic_output";
    "latency" -2 "2.8.13" [] [] [] => container, "";
    "latency|doctor" 2 "2.8.13" [ADMIN NOSCRIPT LOADING STALE] [] [] => latency_doctor, "", tips "nondeterministic_output request_policy:all_nodes response_policy:special";
    "latency|graph" 3 "2.8.13" [ADMIN NOSCRIPT LOADING STALE] [] [] => latency_graph,
        "event", tips "nondeterministic_output request_policy:all_nodes response_policy:special";
    "latency|help" 2 "2.8.13" [LOADING STALE] [] [] => help, "";
    "latency|histogram" -2 "7.0.0" [ADMIN NOSCRIPT LOADING STALE] [] [] => latency_histogram,
        "[command [command ...]]", tips "nondeterministic_output request_policy:all_nodes response_policy:special";
    "latency|history" 3 "2.8.13" [ADMIN NOSCRIPT LOADING STALE] [] [] => latency_history,
        "event", tips "nondeterministic_output request_policy:all_nodes response_policy:special";
    "latency|latest" 2 "2.8.13" [ADMIN NOSCRIPT LOADING STALE] [] [] => latency_latest, "", tips "nondeterministic_output request_policy:all_nodes response_policy:special";
    "latency|reset" -2 "2.8.13" [ADMIN NOSCRIPT LOADING STALE] [] [] => latency_reset,
        "[event [event ...]]", tips "request_policy:all_nodes response_policy:agg_sum";
    "lolwut" -1 "5.0.0" [READONLY FAST] [] [] => lolwut,
        "[VERSION version]";
    "memory" -2 "4.0.0" [] [] [] => container, "";
    "memory|doctor" 2 "4.0.0" [] [] [] => memory_doctor, "", tips "nondeterministic_output request_policy:all_shards response_policy:special";
    "memory|help" 2 "4.0.0" [LOADING STALE] [] [] => help, "";
    "memory|malloc-stats" 2 "4.0.0" [] [] [] => memory_malloc_stats, "", tips "nondeterministic_output request_policy:all_shards response_policy:special";
    "memory|purge" 2 "4.0.0" [] [] [] => memory_purge, "", tips "request_policy:all_shards response_policy:all_succeeded";
    "memory|stats" 2 "4.0.0" [] [] [] => memory_stats, "", tips "nondeterministic_output request_policy:all_shards response_policy:special";
    "memory|usage" -3 "4.0.0" [READONLY] [] [key(2, RO)] => memory_usage,
        "key [SAMPLES count]";
    "module" -2 "4.0.0" [] [] [] => container, "";
    "module|help" 2 "5.0.0" [LOADING STALE] [] [] => help, "";
    "module|list" 2 "4.0.0" [ADMIN NOSCRIPT] [] [] => module_list, "", tips "nondeterministic_output_order";
    "module|load" -3 "4.0.0" [ADMIN NOSCRIPT NO_ASYNC_LOADING PROTECTED] [] [] => disabled,
        "path [arg [arg ...]]";
    "module|loadex" -3 "7.0.0" [ADMIN NOSCRIPT NO_ASYNC_LOADING PROTECTED] [] [] => disabled,
        "path [CONFIG name value [CONFIG name value ...]] [ARGS args [args ...]]";
    "module|unload" 3 "4.0.0" [ADMIN NOSCRIPT NO_ASYNC_LOADING PROTECTED] [] [] => disabled,
        "name";
    "monitor" 1 "1.0.0" [ADMIN NOSCRIPT LOADING STALE] [] [] => monitor, "";
    "psync" -3 "2.8.0" [ADMIN NOSCRIPT NO_ASYNC_LOADING NO_MULTI] [] [] => no_replication,
        "replicationid offset";
    "replconf" -1 "3.0.0" [ADMIN NOSCRIPT LOADING STALE ALLOW_BUSY] [] [] => replconf, "";
    "replicaof" 3 "5.0.0" [ADMIN NOSCRIPT STALE NO_ASYNC_LOADING] [] [] => replicaof,
        "<host port|NO ONE>";
    "restore-asking" -4 "3.0.0" [WRITE DENYOOM ASKING] [KEYSPACE DANGEROUS] [key(1, OW | UPDATE)] => restore,
        "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]";
    "role" 1 "2.8.12" [NOSCRIPT LOADING STALE FAST IN_SENTINEL] [ADMIN DANGEROUS] [] => role, "";
    "save" 1 "1.0.0" [ADMIN NOSCRIPT NO_ASYNC_LOADING NO_MULTI] [] [] => save, "";
    "shutdown" -1 "1.0.0" [ADMIN NOSCRIPT LOADING STALE NO_MULTI ALLOW_BUSY IN_SENTINEL] [] [] => shutdown,
        "[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]", older older::shutdown;
    "slaveof" 3 "1.0.0" [ADMIN NOSCRIPT STALE NO_ASYNC_LOADING] [] [] => replicaof,
        "<host port|NO ONE>";
    "slowlog" -2 "2.2.12" [] [] [] => container, "";
    "slowlog|get" -2 "2.2.12" [ADMIN LOADING STALE] [] [] => slowlog_get,
        "[count]", tips "request_policy:all_nodes nondeterministic_output";
    "slowlog|help" 2 "6.2.0" [LOADING STALE] [] [] => help, "";
    "slowlog|len" 2 "2.2.12" [ADMIN LOADING STALE] [] [] => slowlog_len, "", tips "request_policy:all_nodes response_policy:agg_sum nondeterministic_output";
    "slowlog|reset" 2 "2.2.12" [ADMIN LOADING STALE] [] [] => slowlog_reset, "", tips "request_policy:all_nodes response_policy:all_succeeded";
    "swapdb" 3 "4.0.0" [WRITE FAST] [KEYSPACE DANGEROUS] [] => swapdb,
        "index1 index2";
    "sync" 1 "1.0.0" [ADMIN NOSCRIPT NO_ASYNC_LOADING NO_MULTI] [] [] => no_replication, "";
    "time" 1 "2.6.0" [LOADING STALE FAST SHARES_CLOCK] [] [] => time, "", tips "nondeterministic_output";
    "trimslots" -5 "8.4.0" [WRITE] [KEYSPACE DANGEROUS] [] => cluster::unsupported,
        "RANGES numranges startslot endslot [startslot endslot ...]";
}
