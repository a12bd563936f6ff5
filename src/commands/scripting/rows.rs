use super::*;
use crate::commands::shared::older;
use crate::dispatch::table::prelude::*;

rows! { "scripting";
    "eval" -3 "2.6.0" [NOSCRIPT STALE SKIP_MONITOR NO_MANDATORY_KEYS SHARES_KEYS ALTERS_SCRIPTS] [SCRIPTING] [counted(2, 1, RW | ACCESS | UPDATE)] => eval::<false>,
        "script numkeys [key [key ...]] [arg [arg ...]]", script_flags flags_of_source, older older::script_at::<1>;
    "eval_ro" -3 "7.0.0" [READONLY NOSCRIPT STALE SKIP_MONITOR NO_MANDATORY_KEYS SHARES_KEYS ALTERS_SCRIPTS] [SCRIPTING] [counted(2, 1, RO | ACCESS)] => eval::<true>,
        "script numkeys [key [key ...]] [arg [arg ...]]", script_flags flags_of_source;
    "evalsha" -3 "2.6.0" [NOSCRIPT STALE SKIP_MONITOR NO_MANDATORY_KEYS NAMES_SCRIPT SHARES_SCRIPTS] [SCRIPTING] [counted(2, 1, RW | ACCESS | UPDATE)] => evalsha::<false>,
        "sha1 numkeys [key [key ...]] [arg [arg ...]]", script_flags flags_of_sha;
    "evalsha_ro" -3 "7.0.0" [READONLY NOSCRIPT STALE SKIP_MONITOR NO_MANDATORY_KEYS NAMES_SCRIPT SHARES_SCRIPTS] [SCRIPTING] [counted(2, 1, RO | ACCESS)] => evalsha::<true>,
        "sha1 numkeys [key [key ...]] [arg [arg ...]]", script_flags flags_of_sha;
    "fcall" -3 "7.0.0" [NOSCRIPT STALE SKIP_MONITOR NO_MANDATORY_KEYS SHARES_KEYS] [SCRIPTING] [counted(2, 1, RW | ACCESS | UPDATE)] => fcall::<false>,
        "function numkeys [key [key ...]] [arg [arg ...]]", script_flags flags_of_function;
    "fcall_ro" -3 "7.0.0" [READONLY NOSCRIPT STALE SKIP_MONITOR NO_MANDATORY_KEYS SHARES_KEYS] [SCRIPTING] [counted(2, 1, RO | ACCESS)] => fcall::<true>,
        "function numkeys [key [key ...]] [arg [arg ...]]", script_flags flags_of_function;
    "function" -2 "7.0.0" [] [] [] => container, "";
    "function|delete" 3 "7.0.0" [WRITE NOSCRIPT] [SCRIPTING] [] => function_delete,
        "library-name", tips "request_policy:all_shards response_policy:all_succeeded";
    "function|dump" 2 "7.0.0" [NOSCRIPT] [SCRIPTING] [] => function_dump, "";
    "function|flush" -2 "7.0.0" [WRITE NOSCRIPT] [SCRIPTING] [] => function_flush,
        "[ASYNC|SYNC]", tips "request_policy:all_shards response_policy:all_succeeded";
    "function|help" 2 "7.0.0" [LOADING STALE] [SCRIPTING] [] => help, "";
    "function|kill" 2 "7.0.0" [NOSCRIPT ALLOW_BUSY] [SCRIPTING] [] => function_kill, "", tips "request_policy:all_shards response_policy:one_succeeded";
    "function|list" -2 "7.0.0" [NOSCRIPT] [SCRIPTING] [] => function_list,
        "[LIBRARYNAME library-name-pattern] [WITHCODE]", tips "nondeterministic_output_order";
    "function|load" -3 "7.0.0" [WRITE DENYOOM NOSCRIPT] [SCRIPTING] [] => function_load,
        "[REPLACE] function-code", tips "request_policy:all_shards response_policy:all_succeeded";
    "function|restore" -3 "7.0.0" [WRITE DENYOOM NOSCRIPT] [SCRIPTING] [] => function_restore,
        "serialized-value [FLUSH|APPEND|REPLACE]", tips "request_policy:all_shards response_policy:all_succeeded";
    "function|stats" 2 "7.0.0" [NOSCRIPT ALLOW_BUSY] [SCRIPTING] [] => function_stats, "", tips "nondeterministic_output request_policy:all_shards response_policy:special";
    "script" -2 "2.6.0" [] [] [] => container, "";
    "script|debug" 3 "3.2.0" [NOSCRIPT] [SCRIPTING] [] => script_debug,
        "<YES|SYNC|NO>";
    "script|exists" -3 "2.6.0" [NOSCRIPT SHARES_SCRIPTS LOADS_SCRIPT] [SCRIPTING] [] => script_exists,
        "sha1 [sha1 ...]", tips "request_policy:all_shards response_policy:agg_logical_and";
    "script|flush" -2 "2.6.0" [NOSCRIPT] [SCRIPTING] [] => script_flush,
        "[ASYNC|SYNC]", tips "request_policy:all_nodes response_policy:all_succeeded";
    "script|help" 2 "5.0.0" [LOADING STALE] [SCRIPTING] [] => help, "";
    "script|kill" 2 "2.6.0" [NOSCRIPT ALLOW_BUSY] [SCRIPTING] [] => script_kill, "", tips "request_policy:all_shards response_policy:one_succeeded";
    "script|load" 3 "2.6.0" [NOSCRIPT STALE SHARES_KEYS ALTERS_SCRIPTS LOADS_SCRIPT] [SCRIPTING] [] => script_load,
        "script", tips "request_policy:all_nodes response_policy:all_succeeded", older older::script_at::<2>;
}
