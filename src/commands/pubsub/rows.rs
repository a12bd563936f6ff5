use super::*;
use crate::dispatch::table::prelude::*;
use crate::protocol::Argv;

rows! { "pubsub";
    "psubscribe" -2 "2.0.0" [DENYOOM PUBSUB NOSCRIPT LOADING STALE FOR_SUBSCRIBERS SHARES_CHANNELS IN_SENTINEL] [] [] => psubscribe,
        "pattern [pattern ...]", channels all_patterns;
    "publish" 3 "2.0.0" [PUBSUB LOADING STALE FAST MAY_REPLICATE SHARES_CHANNELS ALTERS_CHANNELS IN_SENTINEL] [] [] => publish,
        "channel message", channels first_channel;
    "pubsub" -2 "2.8.0" [SHARES_CHANNELS ALTERS_CHANNELS] [] [] => container, "";
    "pubsub|channels" -2 "2.8.0" [PUBSUB LOADING STALE SHARES_CHANNELS ALTERS_CHANNELS] [] [] => pubsub_channels,
        "[pattern]";
    "pubsub|help" 2 "6.2.0" [LOADING STALE SHARES_CHANNELS ALTERS_CHANNELS] [] [] => help, "";
    "pubsub|numpat" 2 "2.8.0" [PUBSUB LOADING STALE SHARES_CHANNELS ALTERS_CHANNELS] [] [] => pubsub_numpat, "";
    "pubsub|numsub" -2 "2.8.0" [PUBSUB LOADING STALE SHARES_CHANNELS ALTERS_CHANNELS] [] [] => pubsub_numsub,
        "[channel [channel ...]]";
    "pubsub|shardchannels" -2 "7.0.0" [PUBSUB LOADING STALE SHARES_CHANNELS ALTERS_CHANNELS] [] [] => pubsub_shardchannels,
        "[pattern]";
    "pubsub|shardnumsub" -2 "7.0.0" [PUBSUB LOADING STALE SHARES_CHANNELS ALTERS_CHANNELS] [] [] => pubsub_shardnumsub,
        "[shardchannel [shardchannel ...]]";
    "punsubscribe" -1 "2.0.0" [PUBSUB NOSCRIPT LOADING STALE FOR_SUBSCRIBERS SHARES_CHANNELS IN_SENTINEL] [] [] => punsubscribe,
        "[pattern [pattern ...]]";
    "spublish" 3 "7.0.0" [PUBSUB LOADING STALE FAST MAY_REPLICATE SHARES_CHANNELS ALTERS_CHANNELS] [] [key(1, NOT_KEY)] => spublish,
        "shardchannel message", channels first_channel;
    "ssubscribe" -2 "7.0.0" [DENYOOM PUBSUB NOSCRIPT LOADING STALE FOR_SUBSCRIBERS SHARES_CHANNELS] [] [keys(1, -1, 1, NOT_KEY)] => ssubscribe,
        "shardchannel [shardchannel ...]", channels all_channels;
    "subscribe" -2 "2.0.0" [DENYOOM PUBSUB NOSCRIPT LOADING STALE FOR_SUBSCRIBERS SHARES_CHANNELS IN_SENTINEL] [] [] => subscribe,
        "channel [channel ...]", channels all_channels;
    "sunsubscribe" -1 "7.0.0" [PUBSUB NOSCRIPT LOADING STALE FOR_SUBSCRIBERS SHARES_CHANNELS ANY_NODE] [] [keys(1, -1, 1, NOT_KEY)] => sunsubscribe,
        "[shardchannel [shardchannel ...]]";
    "unsubscribe" -1 "2.0.0" [PUBSUB NOSCRIPT LOADING STALE FOR_SUBSCRIBERS SHARES_CHANNELS IN_SENTINEL] [] [] => unsubscribe,
        "[channel [channel ...]]";
}

fn first_channel(argv: Argv<'_>) -> (Topic, Argv<'_>) {
    (Topic::Channel, &argv[1..2])
}

fn all_channels(argv: Argv<'_>) -> (Topic, Argv<'_>) {
    (Topic::Channel, &argv[1..])
}

fn all_patterns(argv: Argv<'_>) -> (Topic, Argv<'_>) {
    (Topic::Pattern, &argv[1..])
}
