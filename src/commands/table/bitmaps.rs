use super::prelude::*;
use crate::commands::bitmaps::*;

rows! { "bitmap";
    "bitcount" -2 "2.6.0" [READONLY] [BITMAP] [key(1, RO | ACCESS)] => bitcount,
        "key [start end [BYTE|BIT]]";
    "bitfield" -2 "3.2.0" [WRITE DENYOOM] [BITMAP] [key(1, RW | ACCESS | UPDATE | VARIABLE_FLAGS)] => bitfield,
        "key [GET encoding offset|[OVERFLOW <WRAP|SAT|FAIL>] <SET encoding offset value|INCRBY encoding offset increment> [GET encoding offset|[OVERFLOW <WRAP|SAT|FAIL>] <SET encoding offset value|INCRBY encoding offset increment> ...]]";
    "bitfield_ro" -2 "6.0.0" [READONLY FAST] [BITMAP] [key(1, RO | ACCESS)] => bitfield_ro,
        "key [GET encoding offset [GET encoding offset ...]]";
    "bitop" -4 "2.6.0" [WRITE DENYOOM] [BITMAP] [key(2, OW | UPDATE), keys(3, -1, 1, RO | ACCESS)] => bitop,
        "<AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE> destkey key [key ...]";
    "bitpos" -3 "2.8.7" [READONLY] [BITMAP] [key(1, RO | ACCESS)] => bitpos,
        "key bit [start [end [BYTE|BIT]]]";
    "getbit" 3 "2.2.0" [READONLY FAST] [BITMAP] [key(1, RO | ACCESS)] => getbit,
        "key offset";
    "setbit" 4 "2.2.0" [WRITE DENYOOM] [BITMAP] [key(1, RW | ACCESS | UPDATE)] => setbit,
        "key offset value";
}
