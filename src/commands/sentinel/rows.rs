use super::*;
use crate::dispatch::table::prelude::*;

rows! { "sentinel";
    "sentinel" -2 "2.8.4" [ADMIN IN_SENTINEL ONLY_SENTINEL] [] [] => container, "";
    "sentinel|ckquorum" 3 "2.8.4" [ADMIN ONLY_SENTINEL] [] [] => ckquorum, "master-name";
    "sentinel|config" -4 "6.2.0" [ADMIN ONLY_SENTINEL] [] [] => unsupported,
        "<SET parameter value [parameter value ...]|GET parameter [parameter ...]>";
    "sentinel|debug" -2 "7.0.0" [ADMIN ONLY_SENTINEL] [] [] => unsupported, "[parameter value [parameter value ...]]";
    "sentinel|failover" 3 "2.8.4" [ADMIN ONLY_SENTINEL] [] [] => failover, "master-name";
    "sentinel|flushconfig" 2 "2.8.4" [ADMIN ONLY_SENTINEL] [] [] => flushconfig, "";
    "sentinel|get-master-addr-by-name" 3 "2.8.4" [ADMIN ONLY_SENTINEL] [] [] => get_master_addr_by_name,
        "master-name";
    "sentinel|help" 2 "6.2.0" [LOADING STALE ONLY_SENTINEL] [] [] => help, "";
    "sentinel|info-cache" -3 "3.2.0" [ADMIN ONLY_SENTINEL] [] [] => unsupported, "nodename [nodename ...]";
    "sentinel|is-master-down-by-addr" 6 "2.8.4" [ADMIN ONLY_SENTINEL] [] [] => unsupported, "ip port current-epoch runid";
    "sentinel|master" 3 "2.8.4" [ADMIN ONLY_SENTINEL] [] [] => master, "master-name";
    "sentinel|masters" 2 "2.8.4" [ADMIN ONLY_SENTINEL] [] [] => masters, "";
    "sentinel|monitor" 6 "2.8.4" [ADMIN ONLY_SENTINEL] [] [] => unsupported, "name ip port quorum";
    "sentinel|myid" 2 "6.2.0" [ADMIN ONLY_SENTINEL] [] [] => myid, "";
    "sentinel|pending-scripts" 2 "2.8.4" [ADMIN ONLY_SENTINEL] [] [] => |_, _| Ok(Reply::EMPTY), "";
    "sentinel|remove" 3 "2.8.4" [ADMIN ONLY_SENTINEL] [] [] => unsupported, "master-name";
    "sentinel|replicas" 3 "5.0.0" [ADMIN ONLY_SENTINEL] [] [] => replicas, "master-name";
    "sentinel|reset" 3 "2.8.4" [ADMIN ONLY_SENTINEL] [] [] => reset, "pattern";
    "sentinel|sentinels" 3 "2.8.4" [ADMIN ONLY_SENTINEL] [] [] => sentinels, "master-name";
    "sentinel|set" -5 "2.8.4" [ADMIN ONLY_SENTINEL] [] [] => unsupported, "master-name option value [option value ...]";
    "sentinel|simulate-failure" -3 "3.2.0" [ADMIN ONLY_SENTINEL] [] [] => unsupported,
        "[crash-after-election|crash-after-promotion|help [...]]";
    "sentinel|slaves" 3 "2.8.0" [ADMIN ONLY_SENTINEL] [] [] => replicas, "master-name";
}
