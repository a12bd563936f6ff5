use super::*;
use crate::dispatch::table::prelude::*;

rows! { "cluster";
    "asking" 1 "3.0.0" [FAST SETS_UP] [CONNECTION] [] => asking, "";
    "cluster" -2 "3.0.0" [] [] [] => container, "";
    "cluster|addslots" -3 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => reshaping::assign::<true>,
        "slot [slot ...]";
    "cluster|addslotsrange" -4 "7.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => reshaping::assign_ranges::<true>,
        "start-slot end-slot [start-slot end-slot ...]";
    "cluster|bumpepoch" 2 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => unsupported, "", tips "nondeterministic_output";
    "cluster|count-failure-reports" 3 "3.0.0" [ADMIN LOADING STALE] [] [] => describing::count_failure_reports,
        "node-id", tips "nondeterministic_output";
    "cluster|countkeysinslot" 3 "3.0.0" [STALE] [] [] => slots::countkeysinslot,
        "slot";
    "cluster|delslots" -3 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => reshaping::assign::<false>,
        "slot [slot ...]";
    "cluster|delslotsrange" -4 "7.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => reshaping::assign_ranges::<false>,
        "start-slot end-slot [start-slot end-slot ...]";
    "cluster|failover" -2 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => failover,
        "[FORCE|TAKEOVER]";
    "cluster|flushslots" 2 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => reshaping::flushslots, "";
    "cluster|forget" 3 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => unsupported,
        "node-id";
    "cluster|getkeysinslot" 4 "3.0.0" [STALE] [] [] => slots::getkeysinslot,
        "slot count", tips "nondeterministic_output";
    "cluster|help" 2 "5.0.0" [LOADING STALE] [] [] => |cx, args| member(cx).map(drop).and_then(|()| help(cx, args)), "";
    "cluster|info" 2 "3.0.0" [LOADING STALE] [] [] => describing::info, "", tips "nondeterministic_output";
    "cluster|keyslot" 3 "3.0.0" [LOADING STALE] [] [] => slots::keyslot,
        "key";
    "cluster|links" 2 "7.0.0" [LOADING STALE] [] [] => describing::links, "", tips "nondeterministic_output";
    "cluster|meet" -4 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => unsupported,
        "ip port [cluster-bus-port]";
    "cluster|migration" -4 "8.4.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => unsupported,
        "<IMPORT start-slot end-slot [start-slot end-slot ...]|CANCEL <ID task-id|ALL>|STATUS <[ID task-id]|[ALL]>>";
    "cluster|myid" 2 "3.0.0" [LOADING STALE] [] [] => describing::myid, "";
    "cluster|myshardid" 2 "7.2.0" [LOADING STALE] [] [] => describing::myshardid, "", tips "nondeterministic_output";
    "cluster|nodes" 2 "3.0.0" [LOADING STALE] [] [] => describing::nodes, "", tips "nondeterministic_output";
    "cluster|replicas" 3 "5.0.0" [ADMIN LOADING STALE] [] [] => describing::replicas,
        "node-id", tips "nondeterministic_output";
    "cluster|replicate" 3 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => unsupported,
        "node-id";
    "cluster|reset" -2 "3.0.0" [ADMIN NOSCRIPT STALE] [] [] => unsupported,
        "[HARD|SOFT]";
    "cluster|saveconfig" 2 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => saveconfig, "";
    "cluster|set-config-epoch" 3 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => set_config_epoch,
        "config-epoch";
    "cluster|setslot" -4 "3.0.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => reshaping::setslot,
        "slot <IMPORTING node-id|MIGRATING node-id|NODE node-id|STABLE>";
    "cluster|shards" 2 "7.0.0" [LOADING STALE] [] [] => describing::shards, "", tips "nondeterministic_output";
    "cluster|slaves" 3 "3.0.0" [ADMIN LOADING STALE] [] [] => describing::replicas,
        "node-id", tips "nondeterministic_output";
    "cluster|slot-stats" -4 "8.2.0" [LOADING STALE] [] [] => slots::slot_stats,
        "<SLOTSRANGE start-slot end-slot|ORDERBY metric [LIMIT limit] [ASC|DESC]>", tips "nondeterministic_output request_policy:all_shards";
    "cluster|slots" 2 "3.0.0" [LOADING STALE SETS_UP] [] [] => describing::slots, "", tips "nondeterministic_output";
    "cluster|syncslots" -3 "8.4.0" [ADMIN STALE NO_ASYNC_LOADING] [] [] => unsupported,
        "<SYNC task-id start-slot end-slot [start-slot end-slot ...]|RDBCHANNEL task-id|SNAPSHOT-EOF|STREAM-EOF|ACK state offset|FAIL error|CONF option [option ...] value [value ...]>", tips "nondeterministic_output";
    "readonly" 1 "3.0.0" [LOADING STALE FAST SETS_UP] [CONNECTION] [] => read_replicas::<true>, "";
    "readwrite" 1 "3.0.0" [LOADING STALE FAST] [CONNECTION] [] => read_replicas::<false>, "";
}
