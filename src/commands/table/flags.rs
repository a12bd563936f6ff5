//! Command flags and ACL categories, each in the order that COMMAND lists them.

use super::Row;

/// Defines a bit for each name, and `NAMES` to read them back.
macro_rules! bits {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($name),* }
        $(pub const $name: u32 = 1 << Bit::$name as u32;)*
        pub const NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}
pub(super) use bits;

pub mod flag {
    bits!(
        WRITE READONLY DENYOOM ADMIN PUBSUB NOSCRIPT BLOCKING LOADING STALE SKIP_MONITOR SKIP_SLOWLOG ASKING
        FAST NO_AUTH NO_MANDATORY_KEYS NO_ASYNC_LOADING NO_MULTI MOVABLEKEYS ALLOW_BUSY
    );
}

pub mod category {
    bits!(
        KEYSPACE READ WRITE SET SORTEDSET LIST HASH STRING ARRAY BITMAP HYPERLOGLOG GEO STREAM PUBSUB ADMIN
        FAST SLOW BLOCKING DANGEROUS CONNECTION TRANSACTION SCRIPTING
    );

    pub fn named(name: &[u8]) -> Option<u32> {
        NAMES.iter().position(|own| own.as_bytes().eq_ignore_ascii_case(name)).map(|bit| 1 << bit)
    }
}

/// The lower-case names of the bits that are set.
pub fn names(bits: u32, all: &'static [&str]) -> impl Iterator<Item = String> {
    all.iter().enumerate().filter(move |(bit, _)| bits >> bit & 1 == 1).map(|(_, name)| name.to_lowercase())
}

impl Row {
    pub fn categories(&self) -> u32 {
        let reads = if self.listed_categories & category::SCRIPTING == 0 { category::READ } else { 0 };
        let implied = [
            (flag::WRITE, category::WRITE),
            (flag::READONLY, reads),
            (flag::ADMIN, category::ADMIN | category::DANGEROUS),
            (flag::PUBSUB, category::PUBSUB),
            (flag::BLOCKING, category::BLOCKING),
        ];
        let speed = if self.flags & flag::FAST == 0 { category::SLOW } else { category::FAST };
        let implied = implied.iter().filter(|(flag, _)| self.flags & flag != 0);
        implied.fold(self.listed_categories | speed, |all, (_, categories)| all | categories)
    }
}
