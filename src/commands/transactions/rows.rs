use super::*;
use crate::dispatch::table::prelude::*;

rows! { "transactions";
    "discard" 1 "2.0.0" [NOSCRIPT LOADING STALE FAST ALLOW_BUSY AT_ONCE SHARES_KEYS] [TRANSACTION] [] => discard, "";
    "exec" 1 "1.2.0" [NOSCRIPT LOADING STALE SKIP_SLOWLOG AT_ONCE RUNS_QUEUE SHARES_KEYS] [TRANSACTION] [] => exec, "";
    "multi" 1 "1.2.0" [NOSCRIPT LOADING STALE FAST ALLOW_BUSY AT_ONCE OPENS_QUEUE SHARES_KEYS] [TRANSACTION] [] => multi, "";
    "unwatch" 1 "2.2.0" [NOSCRIPT LOADING STALE FAST ALLOW_BUSY SHARES_KEYS] [TRANSACTION] [] => unwatch, "";
    "watch" -2 "2.2.0" [NOSCRIPT LOADING STALE FAST ALLOW_BUSY AT_ONCE SHARES_KEYS] [TRANSACTION] [keys(1, -1, 1, RO)] => watch,
        "key [key ...]";
}
