use super::prelude::*;
use crate::commands::pubsub::*;
use crate::commands::shared::{container, help};

rows! { "pubsub";
    "psubscribe" -2 "2.0.0" [DENYOOM PUBSUB NOSCRIPT LOADING STALE] [] [] => psubscribe,
        "pattern [pattern ...]";
    "publish" 3 "2.0.0" [PUBSUB LOADING STALE FAST] [] [] => publish,
        "channel message";
    "pubsub" -2 "2.8.0" [] [] [] => container, "";
    "pubsub|channels" -2 "2.8.0" [PUBSUB LOADING STALE] [] [] => pubsub_channels,
        "[pattern]";
    "pubsub|help" 2 "6.2.0" [LOADING STALE] [] [] => help, "";
    "pubsub|numpat" 2 "2.8.0" [PUBSUB LOADING STALE] [] [] => pubsub_numpat, "";
    "pubsub|numsub" -2 "2.8.0" [PUBSUB LOADING STALE] [] [] => pubsub_numsub,
        "[channel [channel ...]]";
    "pubsub|shardchannels" -2 "7.0.0" [PUBSUB LOADING STALE] [] [] => pubsub_shardchannels,
        "[pattern]";
    "pubsub|shardnumsub" -2 "7.0.0" [PUBSUB LOADING STALE] [] [] => pubsub_shardnumsub,
        "[shardchannel [shardchannel ...]]";
    "punsubscribe" -1 "2.0.0" [PUBSUB NOSCRIPT LOADING STALE] [] [] => punsubscribe,
        "[pattern [pattern ...]]";
    "spublish" 3 "7.0.0" [PUBSUB LOADING STALE FAST] [] [key(1, NOT_KEY)] => spublish,
        "shardchannel message";
    "ssubscribe" -2 "7.0.0" [DENYOOM PUBSUB NOSCRIPT LOADING STALE] [] [keys(1, -1, 1, NOT_KEY)] => ssubscribe,
        "shardchannel [shardchannel ...]";
    "subscribe" -2 "2.0.0" [DENYOOM PUBSUB NOSCRIPT LOADING STALE] [] [] => subscribe,
        "channel [channel ...]";
    "sunsubscribe" -1 "7.0.0" [PUBSUB NOSCRIPT LOADING STALE] [] [keys(1, -1, 1, NOT_KEY)] => sunsubscribe,
        "[shardchannel [shardchannel ...]]";
    "unsubscribe" -1 "2.0.0" [PUBSUB NOSCRIPT LOADING STALE] [] [] => unsubscribe,
        "[channel [channel ...]]";
}
