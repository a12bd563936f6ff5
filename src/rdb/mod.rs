//! Redis's format for stored data: its pieces, the payloads of DUMP and RESTORE, and whole RDB files.
//!
//! Everything read here is untrusted: no length is believed before the bytes behind it are seen.

mod fault;
pub mod file;
pub mod listpack;
mod module;
pub mod older;
pub mod payload;
mod reader;
mod writer;

use crc::{CRC_64_REDIS, Crc, Table};
pub use fault::{Fault, Result, ensure, ensure_room};
pub use module::{ModuleData, ModuleId, ModuleReader, ModuleWriter};
pub use reader::{Reader, Word};
pub use writer::Writer;

/// The format's version number: 9 in Redis 6.2, and 14 in 8.8.
pub type Format = u16;

/// The newest format that a Redis release reads, which is the one it writes.
pub fn format_of(major: u8, minor: u8) -> Format {
    match (major, minor) {
        (..7, _) => 9,
        (7, ..2) => 10,
        (7, ..4) => 11,
        (7, _) | (8, ..6) => 12,
        (8, ..8) => 13,
        _ => 14,
    }
}

/// The most memory that an element takes while it is read, beside its data.
pub const ELEMENT_ROOM: usize = 128;

static CHECKSUM: Crc<u64, Table<16>> = Crc::<u64, Table<16>>::new(&CRC_64_REDIS);

/// Zero stands for no checksum, which is what a Redis with `rdbchecksum no` writes.
fn has_checksum(data: &[u8], stored: [u8; 8]) -> bool {
    stored == [0; 8] || u64::from_le_bytes(stored) == CHECKSUM.checksum(data)
}

/// The byte before a value that says how it is stored, or before anything else that a file holds.
pub mod tag {
    pub const STRING: u8 = 0;
    pub const LIST: u8 = 1;
    pub const SET: u8 = 2;
    pub const SORTED_SET_OF_TEXT: u8 = 3;
    pub const HASH: u8 = 4;
    pub const SORTED_SET: u8 = 5;
    pub const EARLY_MODULE_VALUE: u8 = 6;
    pub const MODULE_VALUE: u8 = 7;
    pub const HASH_ZIPMAP: u8 = 9;
    pub const LIST_ZIPLIST: u8 = 10;
    pub const SET_OF_INTEGERS: u8 = 11;
    pub const SORTED_SET_ZIPLIST: u8 = 12;
    pub const HASH_ZIPLIST: u8 = 13;
    pub const LIST_OF_ZIPLISTS: u8 = 14;
    pub const STREAM: u8 = 15;
    pub const HASH_LISTPACK: u8 = 16;
    pub const SORTED_SET_LISTPACK: u8 = 17;
    pub const LIST_OF_LISTPACKS: u8 = 18;
    pub const STREAM_WITH_COUNTS: u8 = 19;
    pub const SET_LISTPACK: u8 = 20;
    pub const STREAM_WITH_ACTIVITY: u8 = 21;
    pub const EARLY_TIMED_HASH: u8 = 22;
    pub const EARLY_TIMED_HASH_LISTPACK: u8 = 23;
    pub const TIMED_HASH: u8 = 24;
    pub const TIMED_HASH_LISTPACK: u8 = 25;
    pub const STREAM_WITH_PRODUCERS: u8 = 26;
    pub const STREAM_WITH_RELEASES: u8 = 27;
    pub const ARRAY: u8 = 28;

    pub const MODULE_KEY_DATA: u8 = 243;
    pub const SLOT_SIZES: u8 = 244;
    pub const LIBRARY: u8 = 245;
    pub const EARLY_FUNCTION: u8 = 246;
    pub const MODULE_DATA: u8 = 247;
    pub const IDLE_TIME: u8 = 248;
    pub const FREQUENCY: u8 = 249;
    pub const PROPERTY: u8 = 250;
    pub const DATABASE_SIZE: u8 = 251;
    pub const DEADLINE: u8 = 252;
    pub const DEADLINE_IN_SECONDS: u8 = 253;
    pub const DATABASE: u8 = 254;
    pub const END: u8 = 255;
}
