use super::*;
use crate::commands::shared::{older, secrets};
use crate::dispatch::table::prelude::*;

rows! { "connection";
    "auth" -2 "1.0.0" [NOSCRIPT LOADING STALE FAST NO_AUTH ALLOW_BUSY HANDSHAKE SHARES_KEYS IN_SENTINEL] [CONNECTION] [] => auth,
        "[username] password", secrets secrets::after::<0>;
    "client" -2 "2.4.0" [IN_SENTINEL] [] [] => container, "";
    "client|caching" 3 "6.0.0" [NOSCRIPT LOADING STALE SETS_CACHING] [CONNECTION] [] => client_caching,
        "<YES|NO>";
    "client|getname" 2 "2.6.9" [NOSCRIPT LOADING STALE SHARES_KEYS] [CONNECTION] [] => client_getname, "";
    "client|getredir" 2 "6.0.0" [NOSCRIPT LOADING STALE] [CONNECTION] [] => client_getredir, "";
    "client|help" 2 "5.0.0" [LOADING STALE] [CONNECTION] [] => help, "";
    "client|id" 2 "5.0.0" [NOSCRIPT LOADING STALE] [CONNECTION] [] => client_id, "";
    "client|info" 2 "6.2.0" [NOSCRIPT LOADING STALE] [CONNECTION] [] => client_info, "", tips "nondeterministic_output";
    "client|kill" -3 "2.4.0" [ADMIN NOSCRIPT LOADING STALE] [CONNECTION] [] => client_kill,
        "<ip:port|<[ID client-id]|[TYPE <NORMAL|MASTER|SLAVE|REPLICA|PUBSUB>]|[USER username]|[ADDR ip:port]|[LADDR ip:port]|[SKIPME <YES|NO>]|[MAXAGE maxage]> [<[ID client-id]|[TYPE <NORMAL|MASTER|SLAVE|REPLICA|PUBSUB>]|[USER username]|[ADDR ip:port]|[LADDR ip:port]|[SKIPME <YES|NO>]|[MAXAGE maxage]> ...]>", older older::client_kill;
    "client|list" -2 "2.4.0" [ADMIN NOSCRIPT LOADING STALE] [CONNECTION] [] => client_list,
        "[TYPE <NORMAL|MASTER|REPLICA|PUBSUB>] [ID client-id [client-id ...]]", tips "nondeterministic_output";
    "client|no-evict" 3 "7.0.0" [ADMIN NOSCRIPT LOADING STALE] [CONNECTION] [] => client_no_evict,
        "<ON|OFF>";
    "client|no-touch" 3 "7.2.0" [NOSCRIPT LOADING STALE] [CONNECTION] [] => client_no_touch,
        "<ON|OFF>";
    "client|pause" -3 "3.0.0" [ADMIN NOSCRIPT LOADING STALE] [CONNECTION] [] => client_pause,
        "timeout [WRITE|ALL]";
    "client|reply" 3 "3.2.0" [NOSCRIPT LOADING STALE] [CONNECTION] [] => client_reply,
        "<ON|OFF|SKIP>";
    "client|setinfo" 4 "7.2.0" [NOSCRIPT LOADING STALE HANDSHAKE SHARES_KEYS] [CONNECTION] [] => client_setinfo,
        "<LIB-NAME libname|LIB-VER libver>", tips "request_policy:all_nodes response_policy:all_succeeded";
    "client|setname" 3 "2.6.9" [NOSCRIPT LOADING STALE SETS_UP SHARES_KEYS] [CONNECTION] [] => client_setname,
        "connection-name", tips "request_policy:all_nodes response_policy:all_succeeded";
    "client|tracking" -3 "6.0.0" [NOSCRIPT LOADING STALE] [CONNECTION] [] => client_tracking,
        "<ON|OFF> [REDIRECT client-id] [PREFIX prefix [PREFIX prefix ...]] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]";
    "client|trackinginfo" 2 "6.2.0" [NOSCRIPT LOADING STALE] [CONNECTION] [] => client_trackinginfo, "";
    "client|unblock" -3 "5.0.0" [ADMIN NOSCRIPT LOADING STALE] [CONNECTION] [] => client_unblock,
        "client-id [TIMEOUT|ERROR]";
    "client|unpause" 2 "6.2.0" [ADMIN NOSCRIPT LOADING STALE] [CONNECTION] [] => client_unpause, "";
    "echo" 2 "1.0.0" [LOADING STALE FAST SHARES_KEYS] [CONNECTION] [] => echo,
        "message";
    "hello" -1 "6.0.0" [NOSCRIPT LOADING STALE FAST NO_AUTH ALLOW_BUSY HANDSHAKE SHARES_KEYS IN_SENTINEL] [CONNECTION] [] => hello,
        "[protover [AUTH username password] [SETNAME clientname]]", secrets secrets::hello;
    "ping" -1 "1.0.0" [FAST FOR_SUBSCRIBERS SHARES_KEYS IN_SENTINEL] [CONNECTION] [] => ping,
        "[message]", tips "request_policy:all_shards response_policy:all_succeeded";
    "quit" -1 "1.0.0" [NOSCRIPT LOADING STALE FAST NO_AUTH ALLOW_BUSY AT_ONCE FOR_SUBSCRIBERS] [CONNECTION] [] => quit, "";
    "reset" 1 "6.2.0" [NOSCRIPT LOADING STALE FAST NO_AUTH ALLOW_BUSY AT_ONCE FOR_SUBSCRIBERS] [CONNECTION] [] => reset, "";
    "select" 2 "1.0.0" [LOADING STALE FAST SETS_UP SHARES_KEYS] [CONNECTION] [] => select,
        "index";
}
