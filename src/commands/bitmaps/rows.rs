use super::*;
use crate::commands::shared::older;
use crate::dispatch::table::prelude::*;
use crate::protocol::Argv;

rows! { "bitmap";
    "bitcount" -2 "2.6.0" [READONLY SHARES_KEYS] [BITMAP] [key(1, RO | ACCESS)] => bitcount,
        "key [start end [BYTE|BIT]]", older older::bitcount;
    "bitfield" -2 "3.2.0" [WRITE DENYOOM SHARES_KEYS] [BITMAP] [key(1, RW | ACCESS | UPDATE | VARIABLE_FLAGS)] => bitfield,
        "key [GET encoding offset|[OVERFLOW <WRAP|SAT|FAIL>] <SET encoding offset value|INCRBY encoding offset increment> [GET encoding offset|[OVERFLOW <WRAP|SAT|FAIL>] <SET encoding offset value|INCRBY encoding offset increment> ...]]", key_flags bitfield_flags;
    "bitfield_ro" -2 "6.0.0" [READONLY FAST SHARES_KEYS] [BITMAP] [key(1, RO | ACCESS)] => bitfield_ro,
        "key [GET encoding offset [GET encoding offset ...]]";
    "bitop" -4 "2.6.0" [WRITE DENYOOM WHOLE_VALUES SHARES_KEYS] [BITMAP] [key(2, OW | UPDATE), keys(3, -1, 1, RO | ACCESS)] => bitop,
        "<AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE> destkey key [key ...]", older older::bitop;
    "bitpos" -3 "2.8.7" [READONLY SHARES_KEYS] [BITMAP] [key(1, RO | ACCESS)] => bitpos,
        "key bit [start [end [BYTE|BIT]]]", older older::bitpos;
    "getbit" 3 "2.2.0" [READONLY FAST SHARES_KEYS] [BITMAP] [key(1, RO | ACCESS)] => getbit,
        "key offset";
    "setbit" 4 "2.2.0" [WRITE DENYOOM SHARES_KEYS] [BITMAP] [key(1, RW | ACCESS | UPDATE)] => setbit,
        "key offset value";
}

fn bitfield_flags(argv: Argv) -> u32 {
    if only_gets(&argv[2..]) { RO | ACCESS } else { RW | ACCESS | UPDATE }
}

/// Whether these are the operations of a well-formed BITFIELD that only reads.
fn only_gets(mut operations: Argv) -> bool {
    loop {
        operations = match operations {
            [name, _, _, rest @ ..] if name.eq_ignore_ascii_case(b"get") => rest,
            [name, _, rest @ ..] if name.eq_ignore_ascii_case(b"overflow") => rest,
            rest => return rest.is_empty(),
        }
    }
}
