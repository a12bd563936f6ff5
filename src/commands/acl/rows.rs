use super::*;
use crate::commands::shared::{older, secrets};
use crate::dispatch::table::prelude::*;

rows! { "server";
    "acl" -2 "6.0.0" [IN_SENTINEL] [] [] => container, "";
    "acl|cat" -2 "6.0.0" [NOSCRIPT LOADING STALE] [] [] => acl_cat,
        "[category]";
    "acl|deluser" -3 "6.0.0" [ADMIN NOSCRIPT LOADING STALE] [] [] => acl_deluser,
        "username [username ...]", tips "request_policy:all_nodes response_policy:all_succeeded", secrets secrets::after::<1>;
    "acl|dryrun" -4 "7.0.0" [ADMIN NOSCRIPT LOADING STALE] [] [] => acl_dryrun,
        "username command [arg [arg ...]]";
    "acl|genpass" -2 "6.0.0" [NOSCRIPT LOADING STALE] [] [] => acl_genpass,
        "[bits]";
    "acl|getuser" 3 "6.0.0" [ADMIN NOSCRIPT LOADING STALE] [] [] => acl_getuser,
        "username", secrets secrets::after::<1>;
    "acl|help" 2 "6.0.0" [LOADING STALE] [] [] => help, "";
    "acl|list" 2 "6.0.0" [ADMIN NOSCRIPT LOADING STALE] [] [] => acl_list, "";
    "acl|load" 2 "6.0.0" [ADMIN NOSCRIPT LOADING STALE] [] [] => no_acl_file, "";
    "acl|log" -2 "6.0.0" [ADMIN NOSCRIPT LOADING STALE] [] [] => acl_log,
        "[count|RESET]";
    "acl|save" 2 "6.0.0" [ADMIN NOSCRIPT LOADING STALE] [] [] => no_acl_file, "", tips "request_policy:all_nodes response_policy:all_succeeded";
    "acl|setuser" -3 "6.0.0" [ADMIN NOSCRIPT LOADING STALE] [] [] => acl_setuser,
        "username [rule [rule ...]]", tips "request_policy:all_nodes response_policy:all_succeeded", secrets secrets::after::<1>, older older::acl_setuser;
    "acl|users" 2 "6.0.0" [ADMIN NOSCRIPT LOADING STALE] [] [] => acl_users, "";
    "acl|whoami" 2 "6.0.0" [NOSCRIPT LOADING STALE] [] [] => acl_whoami, "";
}
