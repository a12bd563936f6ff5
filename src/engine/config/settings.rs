//! Every setting of Redis 8.8: its names, the values it takes, and its field or default.

use super::kinds::Kind::{self, *};
use super::{Home, Setting};

const MAX: i64 = i64::MAX;
const INT_MAX: i64 = i32::MAX as i64;
/// Each takes memory from the start, and a look in the periodic work.
const MOST_DATABASES: i64 = 1 << 14;
const IMMUTABLE: Kind = Fixed("immutable");
const PROTECTED: Kind = Fixed("protected");

macro_rules! settings {
    (
        fields { $($names:literal $kind:expr => $($field:ident).+;)* }
        texts { $($text_names:literal $text_kind:expr => $text_default:literal;)* }
        inert { $($inert_names:literal $inert_kind:expr => $inert_default:literal;)* }
    ) => {
        pub static SETTINGS: &[Setting] = &[
            $(Setting { names: $names, kind: $kind, home: Home::Field(|config| &mut config.$($field).+) },)*
            $(Setting { names: $text_names, kind: $text_kind, home: Home::Text($text_default) },)*
            $(Setting { names: $inert_names, kind: $inert_kind, home: Home::Inert($inert_default) },)*
        ];
    };
}

settings! {
    fields {
        "acllog-max-len" Int(0, MAX) => acllog_max_len;
        "array-slice-size" Int(256, 65536) => thresholds.array_slice_size;
        "array-sparse-kmax" Int(0, 256) => thresholds.array_sparse_kmax;
        "array-sparse-kmin" Int(0, 256) => thresholds.array_sparse_kmin;
        "busy-reply-threshold lua-time-limit" Int(0, MAX) => busy_reply_threshold;
        "client-query-buffer-limit" Memory(1048576) => client_query_buffer_limit;
        "databases" AtStart(&Int(1, MOST_DATABASES)) => databases;
        "hash-max-listpack-entries hash-max-ziplist-entries" Int(0, MAX) => thresholds.hash_max_listpack_entries;
        "hash-max-listpack-value hash-max-ziplist-value" Memory(0) => thresholds.hash_max_listpack_value;
        "hll-sparse-max-bytes" Memory(0) => thresholds.hll_sparse_max_bytes;
        "latency-monitor-threshold" Int(0, MAX) => latency_monitor_threshold;
        "lfu-decay-time" Int(0, INT_MAX) => lfu_decay_time;
        "lfu-log-factor" Int(0, INT_MAX) => lfu_log_factor;
        "list-max-listpack-size list-max-ziplist-size" Int(-2147483648, INT_MAX) => thresholds.list_max_listpack_size;
        "lua-memory-limit" Memory(1048576) => lua_memory_limit;
        "script-time-limit" Int(1, MAX) => script_time_limit;
        "maxclients" Int(1, 4294967295) => maxclients;
        "maxmemory" Memory(0) => maxmemory;
        "maxmemory-samples" Int(1, 64) => maxmemory_samples;
        "min-replicas-max-lag min-slaves-max-lag" Int(0, INT_MAX) => min_replicas_max_lag;
        "min-replicas-to-write min-slaves-to-write" Int(0, INT_MAX) => min_replicas_to_write;
        "proto-max-bulk-len" Memory(1048576) => proto_max_bulk_len;
        "set-max-intset-entries" Int(0, MAX) => thresholds.set_max_intset_entries;
        "set-max-listpack-entries" Int(0, MAX) => thresholds.set_max_listpack_entries;
        "set-max-listpack-value" Int(0, MAX) => thresholds.set_max_listpack_value;
        "slowlog-entry-max-argc" Int(2, INT_MAX) => slowlog_entry_max_argc;
        "slowlog-entry-max-string-len" Int(1, MAX) => slowlog_entry_max_string_len;
        "slowlog-log-slower-than" Int(-1, MAX) => slowlog_log_slower_than;
        "slowlog-max-len" Int(0, MAX) => slowlog_max_len;
        "stream-idmp-duration" Int(1, 86400) => thresholds.stream_idmp_duration;
        "stream-idmp-maxsize" Int(1, 10000) => thresholds.stream_idmp_maxsize;
        "stream-node-max-bytes" Memory(0) => thresholds.stream_node_max_bytes;
        "stream-node-max-entries" Int(0, MAX) => thresholds.stream_node_max_entries;
        "timeout" Int(0, INT_MAX) => timeout;
        "tracking-table-max-keys" Int(0, MAX) => tracking_table_max_keys;
        "zset-max-listpack-entries zset-max-ziplist-entries" Int(0, MAX) => thresholds.zset_max_listpack_entries;
        "zset-max-listpack-value zset-max-ziplist-value" Memory(0) => thresholds.zset_max_listpack_value;
    }
    texts {
        "aclfile" IMMUTABLE => "";
        "acl-pubsub-default" Choice("allchannels, resetchannels") => "resetchannels";
        "client-output-buffer-limit" BufferLimits => "normal 0 0 0 slave 268435456 67108864 60 pubsub 33554432 8388608 60";
        "maxmemory-policy" Choice("volatile-lru, volatile-lfu, volatile-random, volatile-ttl, volatile-lrm, allkeys-lru, allkeys-lfu, allkeys-random, allkeys-lrm, noeviction") => "noeviction";
        "notify-keyspace-events" EventClasses => "";
        "requirepass" Any => "";
        "cluster-allow-pubsubshard-when-down" Bool => "yes";
        "cluster-allow-reads-when-down" Bool => "no";
        "cluster-require-full-coverage" Bool => "yes";
        "replica-read-only slave-read-only" Bool => "yes";
        "replica-serve-stale-data slave-serve-stale-data" Bool => "yes";
    }
    inert {
        "active-defrag-cycle-max" Int(1, 99) => "25";
        "active-defrag-cycle-min" Int(1, 99) => "1";
        "active-defrag-ignore-bytes" Memory(1) => "104857600";
        "active-defrag-max-scan-fields" Int(1, MAX) => "1000";
        "active-defrag-threshold-lower" Int(0, 1000) => "10";
        "active-defrag-threshold-upper" Int(0, 1000) => "100";
        "active-expire-effort" Int(1, 10) => "1";
        "activedefrag" Bool => "no";
        "activerehashing" Bool => "yes";
        "always-show-logo" AtStart(&Bool) => "no";
        "aof-load-corrupt-tail-max-size" Int(0, MAX) => "0";
        "aof-load-truncated" Bool => "yes";
        "aof-rewrite-cpulist aof_rewrite_cpulist" IMMUTABLE => "";
        "aof-rewrite-incremental-fsync" Bool => "yes";
        "aof-timestamp-enabled" Bool => "no";
        "aof-use-rdb-preamble" Bool => "yes";
        "appenddirname" IMMUTABLE => "appendonlydir";
        "appendfilename" IMMUTABLE => "appendonly.aof";
        "appendfsync" Choice("everysec, always, no") => "everysec";
        "appendonly" Bool => "no";
        "auto-aof-rewrite-min-size" Memory(0) => "67108864";
        "auto-aof-rewrite-percentage" Int(0, INT_MAX) => "100";
        "bgsave-cpulist bgsave_cpulist" IMMUTABLE => "";
        "bind" Words => "* -::*";
        "bind-source-addr" Any => "";
        "bio-cpulist bio_cpulist" IMMUTABLE => "";
        "cluster-allow-replica-migration" Bool => "yes";
        "cluster-announce-bus-port" Int(0, 65535) => "0";
        "cluster-announce-hostname" Any => "";
        "cluster-announce-human-nodename" Any => "";
        "cluster-announce-ip" Any => "";
        "cluster-announce-port" Int(0, 65535) => "0";
        "cluster-announce-tls-port" Int(0, 65535) => "0";
        "cluster-compatibility-sample-ratio" Int(0, 100) => "0";
        "cluster-config-file" IMMUTABLE => "nodes.conf";
        "cluster-enabled" AtStart(&Bool) => "no";
        "cluster-link-sendbuf-limit" Memory(0) => "0";
        "cluster-migration-barrier" Int(0, INT_MAX) => "1";
        "cluster-node-timeout" Int(0, MAX) => "15000";
        "cluster-port" AtStart(&Int(0, 65535)) => "0";
        "cluster-preferred-endpoint-type" Choice("ip, hostname, unknown-endpoint") => "ip";
        "cluster-replica-no-failover cluster-slave-no-failover" Bool => "no";
        "cluster-replica-validity-factor cluster-slave-validity-factor" Int(0, INT_MAX) => "10";
        "cluster-slot-migration-handoff-max-lag-bytes" Memory(0) => "1048576";
        "cluster-slot-migration-write-pause-timeout" Int(0, MAX) => "10000";
        "cluster-slot-stats-enabled" Choices("no, yes, cpu, net, mem") => "no";
        "crash-log-enabled" Bool => "yes";
        "crash-memcheck-enabled" Bool => "yes";
        "daemonize" AtStart(&Bool) => "no";
        "dbfilename" PROTECTED => "dump.rdb";
        "dir" PROTECTED => ".";
        "disable-thp" AtStart(&Bool) => "yes";
        "dynamic-hz" Bool => "yes";
        "enable-debug-command" AtStart(&Choice("no, yes, local")) => "no";
        "enable-module-command" AtStart(&Choice("no, yes, local")) => "no";
        "enable-protected-configs" AtStart(&Choice("no, yes, local")) => "no";
        "hide-user-data-from-log" Bool => "no";
        "hz" Hz => "10";
        "ignore-warnings" Any => "";
        "io-threads" AtStart(&Int(1, 128)) => "1";
        "jemalloc-bg-thread" Bool => "yes";
        "key-memory-histograms" Bool => "no";
        "latency-tracking" Bool => "yes";
        "latency-tracking-info-percentiles" Words => "50 99 99.9";
        "lazyfree-lazy-eviction" Bool => "no";
        "lazyfree-lazy-expire" Bool => "no";
        "lazyfree-lazy-server-del" Bool => "no";
        "lazyfree-lazy-user-del" Bool => "no";
        "lazyfree-lazy-user-flush" Bool => "no";
        "list-compress-depth" Int(0, INT_MAX) => "0";
        "locale-collate" Any => "";
        "logfile" IMMUTABLE => "";
        "loglevel" Choice("debug, verbose, notice, warning, nothing") => "notice";
        "lookahead" Int(1, INT_MAX) => "16";
        "masterauth" Any => "";
        "masteruser" Any => "";
        "max-new-connections-per-cycle" Int(1, 1000) => "10";
        "max-new-tls-connections-per-cycle" Int(1, 1000) => "1";
        "maxmemory-clients" MemoryOrPercent => "0";
        "maxmemory-eviction-tenacity" Int(0, 100) => "10";
        "no-appendfsync-on-rewrite" Bool => "no";
        "oom-score-adj" Choice("no, yes, relative, absolute") => "no";
        "oom-score-adj-values" Words => "0 200 800";
        "pidfile" IMMUTABLE => "";
        "port" Int(0, 65535) => "6379";
        "proc-title-template" Any => "{title} {listen-addr} {server-mode}";
        "propagation-error-behavior" Choice("ignore, panic, panic-on-replicas") => "ignore";
        "protected-mode" Bool => "yes";
        "rdb-del-sync-files" Bool => "no";
        "rdb-save-incremental-fsync" Bool => "yes";
        "rdbchecksum" AtStart(&Bool) => "yes";
        "rdbcompression" Bool => "yes";
        "repl-backlog-size" Memory(0) => "1048576";
        "repl-backlog-ttl" Int(0, MAX) => "3600";
        "repl-disable-tcp-nodelay" Bool => "no";
        "repl-diskless-load" Choice("disabled, on-empty-db, swapdb, flushdb") => "disabled";
        "repl-diskless-sync" Bool => "yes";
        "repl-diskless-sync-delay" Int(0, INT_MAX) => "5";
        "repl-diskless-sync-max-replicas" Int(0, INT_MAX) => "0";
        "repl-ping-replica-period repl-ping-slave-period" Int(1, INT_MAX) => "10";
        "repl-timeout" Int(1, INT_MAX) => "60";
        "replica-announce-ip slave-announce-ip" Any => "";
        "replica-announce-port slave-announce-port" Int(0, 65535) => "0";
        "replica-announced" Bool => "yes";
        "replica-full-sync-buffer-limit" Memory(0) => "0";
        "replica-ignore-disk-write-errors" Bool => "no";
        "replica-ignore-maxmemory slave-ignore-maxmemory" Bool => "yes";
        "replica-lazy-flush slave-lazy-flush" Bool => "no";
        "replica-priority slave-priority" Int(0, INT_MAX) => "100";
        "replicaof slaveof" AtStart(&Words) => "";
        "sanitize-dump-payload" Choice("no, yes, clients") => "no";
        "save" SavePoints => "";
        "server-cpulist server_cpulist" IMMUTABLE => "";
        "set-proc-title" AtStart(&Bool) => "yes";
        "shutdown-on-sigint" Choices("default, save, nosave, now, force") => "default";
        "shutdown-on-sigterm" Choices("default, save, nosave, now, force") => "default";
        "shutdown-timeout" Int(0, INT_MAX) => "10";
        "socket-mark-id" AtStart(&Int(0, 4294967295)) => "0";
        "stop-writes-on-bgsave-error" Bool => "yes";
        "supervised" AtStart(&Choice("upstart, systemd, auto, no")) => "no";
        "syslog-enabled" AtStart(&Bool) => "no";
        "syslog-facility" AtStart(&Choice("user, local0, local1, local2, local3, local4, local5, local6, local7")) => "local0";
        "syslog-ident" IMMUTABLE => "redis";
        "tcp-backlog" AtStart(&Int(0, INT_MAX)) => "511";
        "tcp-keepalive" Int(0, INT_MAX) => "300";
        "tls-auth-clients" Choice("no, yes, optional") => "yes";
        "tls-auth-clients-user" Choice("CN, off") => "off";
        "tls-ca-cert-dir" Any => "";
        "tls-ca-cert-file" Any => "";
        "tls-cert-file" Any => "";
        "tls-ciphers" Any => "";
        "tls-ciphersuites" Any => "";
        "tls-client-cert-file" Any => "";
        "tls-client-key-file" Any => "";
        "tls-client-key-file-pass" Any => "";
        "tls-cluster" Bool => "no";
        "tls-dh-params-file" Any => "";
        "tls-key-file" Any => "";
        "tls-key-file-pass" Any => "";
        "tls-port" Int(0, 65535) => "0";
        "tls-prefer-server-ciphers" Bool => "no";
        "tls-protocols" Any => "";
        "tls-replication" Bool => "no";
        "tls-session-cache-size" Int(0, INT_MAX) => "20480";
        "tls-session-cache-timeout" Int(0, INT_MAX) => "300";
        "tls-session-caching" Bool => "yes";
        "unixsocket" IMMUTABLE => "";
        "unixsocketperm" AtStart(&Octal) => "0";
    }
}
