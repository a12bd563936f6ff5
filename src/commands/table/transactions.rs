use super::prelude::*;
use crate::commands::transactions::*;

rows! { "transactions";
    "discard" 1 "2.0.0" [NOSCRIPT LOADING STALE FAST ALLOW_BUSY] [TRANSACTION] [] => discard, "";
    "exec" 1 "1.2.0" [NOSCRIPT LOADING STALE SKIP_SLOWLOG] [TRANSACTION] [] => exec, "";
    "multi" 1 "1.2.0" [NOSCRIPT LOADING STALE FAST ALLOW_BUSY] [TRANSACTION] [] => multi, "";
    "unwatch" 1 "2.2.0" [NOSCRIPT LOADING STALE FAST ALLOW_BUSY] [TRANSACTION] [] => unwatch, "";
    "watch" -2 "2.2.0" [NOSCRIPT LOADING STALE FAST ALLOW_BUSY] [TRANSACTION] [keys(1, -1, 1, RO)] => watch,
        "key [key ...]";
}
