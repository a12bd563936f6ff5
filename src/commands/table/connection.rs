use super::prelude::*;
use crate::commands::connection::*;

rows! { "connection";
    "echo" 2 "1.0.0" [LOADING STALE FAST] [CONNECTION] [] => echo,
        "message";
    "hello" -1 "6.0.0" [NOSCRIPT LOADING STALE FAST NO_AUTH ALLOW_BUSY] [CONNECTION] [] => hello,
        "[protover [AUTH username password] [SETNAME clientname]]";
    "ping" -1 "1.0.0" [FAST] [CONNECTION] [] => ping,
        "[message]", tips "request_policy:all_shards response_policy:all_succeeded";
    "quit" -1 "1.0.0" [NOSCRIPT LOADING STALE FAST NO_AUTH ALLOW_BUSY] [CONNECTION] [] => quit, "";
    "reset" 1 "6.2.0" [NOSCRIPT LOADING STALE FAST NO_AUTH ALLOW_BUSY] [CONNECTION] [] => reset, "";
    "select" 2 "1.0.0" [LOADING STALE FAST] [CONNECTION] [] => select,
        "index";
}
