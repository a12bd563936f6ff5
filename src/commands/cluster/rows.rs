use super::no_cluster;
use crate::dispatch::table::prelude::*;

rows! { "cluster";
    "asking" 1 "3.0.0" [FAST] [CONNECTION] [] => no_cluster, "";
    "cluster" -2 "3.0.0" [] [] [] => container, "";
    "cluster|addslots" -3 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => no_cluster,
        "slot [slot ...]";
    "cluster|addslotsrange" -4 "7.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => no_cluster,
        "start-slot end-slot [start-slot end-slot ...]";
    "cluster|bumpepoch" 2 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => no_cluster, "", tips "nondeterministic_output";
    "cluster|count-failure-reports" 3 "3.0.0" [ADMIN LOADING STALE] [] [] => no_cluster,
        "node-id", tips "nondeterministic_output";
    "cluster|countkeysinslot" 3 "3.0.0" [STALE] [] [] => no_cluster,
        "slot";
    "cluster|delslots" -3 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => no_cluster,
        "slot [slot ...]";
    "cluster|delslotsrange" -4 "7.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => no_cluster,
        "start-slot end-slot [start-slot end-slot ...]";
    "cluster|failover" -2 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => no_cluster,
        "[FORCE|TAKEOVER]";
    "cluster|flushslots" 2 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => no_cluster, "";
    "cluster|forget" 3 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => no_cluster,
        "node-id";
    "cluster|getkeysinslot" 4 "3.0.0" [STALE] [] [] => no_cluster,
        "slot count", tips "nondeterministic_output";
    "cluster|help" 2 "5.0.0" [LOADING STALE] [] [] => no_cluster, "";
    "cluster|info" 2 "3.0.0" [LOADING STALE] [] [] => no_cluster, "", tips "nondeterministic_output";
    "cluster|keyslot" 3 "3.0.0" [LOADING STALE] [] [] => no_cluster,
        "key";
    "cluster|links" 2 "7.0.0" [LOADING STALE] [] [] => no_cluster, "", tips "nondeterministic_output";
    "cluster|meet" -4 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => no_cluster,
        "ip port [cluster-bus-port]";
    "cluster|migration" -4 "8.4.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => no_cluster,
        "<IMPORT start-slot end-slot [start-slot end-slot ...]|CANCEL <ID task-id|ALL>|STATUS <[ID task-id]|[ALL]>>";
    "cluster|myid" 2 "3.0.0" [LOADING STALE] [] [] => no_cluster, "";
    "cluster|myshardid" 2 "7.2.0" [LOADING STALE] [] [] => no_cluster, "", tips "nondeterministic_output";
    "cluster|nodes" 2 "3.0.0" [LOADING STALE] [] [] => no_cluster, "", tips "nondeterministic_output";
    "cluster|replicas" 3 "5.0.0" [ADMIN LOADING STALE] [] [] => no_cluster,
        "node-id", tips "nondeterministic_output";
    "cluster|replicate" 3 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => no_cluster,
        "node-id";
    "cluster|reset" -2 "3.0.0" [ADMIN NOSCRIPT STALE] [] [] => no_cluster,
        "[HARD|SOFT]";
    "cluster|saveconfig" 2 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => no_cluster, "";
    "cluster|set-config-epoch" 3 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => no_cluster,
        "config-epoch";
    "cluster|setslot" -4 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => no_cluster,
        "slot <IMPORTING node-id|MIGRATING node-id|NODE node-id|STABLE>";
    "cluster|shards" 2 "7.0.0" [LOADING STALE] [] [] => no_cluster, "", tips "nondeterministic_output";
    "cluster|slaves" 3 "3.0.0" [ADMIN LOADING STALE] [] [] => no_cluster,
        "node-id", tips "nondeterministic_output";
    "cluster|slot-stats" -4 "8.2.0" [LOADING STALE] [] [] => no_cluster,
        "<SLOTSRANGE start-slot end-slot|ORDERBY metric [LIMIT limit] [ASC|DESC]>", tips "nondeterministic_output request_policy:all_shards";
    "cluster|slots" 2 "3.0.0" [LOADING STALE] [] [] => no_cluster, "", tips "nondeterministic_output";
    "cluster|syncslots" -3 "8.4.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => no_cluster,
        "<SYNC task-id start-slot end-slot [start-slot end-slot ...]|RDBCHANNEL task-id|SNAPSHOT-EOF|STREAM-EOF|ACK state offset|FAIL error|CONF option [option ...] value [value ...]>", tips "nondeterministic_output";
    "readonly" 1 "3.0.0" [LOADING STALE FAST] [CONNECTION] [] => no_cluster, "";
    "readwrite" 1 "3.0.0" [LOADING STALE FAST] [CONNECTION] [] => no_cluster, "";
}
