//! Command flags and ACL categories, each in the order that COMMAND lists them.

/// Defines a bit for each name, and `NAMES` to read back those before the semicolon.
macro_rules! bits {
    ($type:ty: $($name:ident)* $(; $($(#[$doc:meta])* $own:ident)*)?) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($name,)* $($($own,)*)? }
        $(pub const $name: $type = 1 << Bit::$name as u32;)*
        $($($(#[$doc])* pub const $own: $type = 1 << Bit::$own as u32;)*)?
        pub const NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}
pub(super) use bits;

/// Redis's flags, then those that only redlet has and COMMAND does not show.
pub mod flag {
    bits!(
        u64: WRITE READONLY DENYOOM MODULE ADMIN PUBSUB NOSCRIPT BLOCKING LOADING STALE SKIP_MONITOR SKIP_SLOWLOG
        ASKING FAST NO_AUTH NO_MANDATORY_KEYS NO_ASYNC_LOADING NO_MULTI MOVABLEKEYS ALLOW_BUSY;
        /// It runs inside MULTI, and is not queued.
        AT_ONCE
        /// It starts a transaction.
        OPENS_QUEUE
        /// It runs a transaction, and is admitted by the flags and keys of that.
        RUNS_QUEUE
        /// It is no write, and yet Redis passes it on to replicas.
        MAY_REPLICATE
        /// Redis has it switched off by default.
        PROTECTED
        /// A RESP2 connection may send it while subscribed.
        FOR_SUBSCRIBERS
        /// A client library sends it by itself when it connects. It is not recorded.
        HANDSHAKE
        /// A client library may send it by itself. Like a handshake, only a fault that names it strikes it.
        SETS_UP
        /// It counts as a use of its keys even under CLIENT NO-TOUCH.
        ALWAYS_TOUCHES
        /// Its first argument is a script's SHA-1.
        NAMES_SCRIPT
        /// A client library sends it by itself before it runs a script.
        LOADS_SCRIPT
        /// A Sentinel has it too.
        IN_SENTINEL
        /// Only the nodes of a replica set have it.
        ONLY_SENTINEL
        /// Any node of a cluster serves it, whatever it names.
        ANY_NODE
        /// Both ends of a slot's migration serve it, whichever keys they have.
        MOVES_KEYS
        /// It says how the next command is to be tracked.
        SETS_CACHING
        /// It may need memory for all of each value that it reads.
        WHOLE_VALUES
        /// With other clients' commands it shares only the keys that it looks up. Every SHARES_ flag says
        /// that, and adds to it. A row with none shares everything.
        SHARES_KEYS
        /// It depends on which keys there are, or on keys that it does not look up.
        SHARES_KEY_NAMES
        /// It depends on the time, and not only on whether its keys have expired.
        SHARES_CLOCK
        /// It depends on the script cache.
        SHARES_SCRIPTS
        /// It depends on what is published.
        SHARES_CHANNELS
        ALTERS_SCRIPTS
        ALTERS_CHANNELS
    );
}

pub mod category {
    bits!(
        u64: KEYSPACE READ WRITE SET SORTEDSET LIST HASH STRING ARRAY BITMAP HYPERLOGLOG GEO STREAM PUBSUB ADMIN
        FAST SLOW BLOCKING DANGEROUS CONNECTION TRANSACTION SCRIPTING
    );
}

/// The lower-case names of the bits that are set.
pub fn names(bits: u64, all: &[impl AsRef<str>]) -> impl Iterator<Item = String> {
    all.iter()
        .enumerate()
        .filter(move |(bit, _)| bits >> bit & 1 == 1)
        .map(|(_, name)| name.as_ref().to_lowercase())
}
