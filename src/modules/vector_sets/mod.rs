//! Vector sets: named vectors with attributes, searched by the cosine of their angle.

mod arguments;
mod filter;
mod projection;
mod read;
mod set;
mod similar;
mod stored_form;
mod vectors;
mod write;

use read::*;
use set::VectorSet;
use similar::vsim;
use write::*;

use crate::dispatch::table::prelude::*;
use crate::engine::config::{Kind, Setting};

pub const MODULE: Module = Module {
    name: "vectorset",
    version: 1,
    rows: &[ROWS],
    types: &[Loader::of::<VectorSet>()],
    settings: &[Setting::inert("vset-force-single-threaded-execution", Kind::Bool, "no")],
    ..Module::DEFAULTS
};

// Redis puts these in no ACL category, and has even the readers ask for the right to write.
rows! { "vector-set";
    "VADD" -5 "8.0.0" [WRITE DENYOOM SHARES_KEYS] [] [key(1, RW | ACCESS | UPDATE)] => vadd,
        "key [REDUCE dim] <FP32 blob|VALUES num value [value ...]> element [CAS] [NOQUANT|Q8|BIN] [EF effort] [SETATTR attributes] [M numlinks]";
    "VCARD" 2 "8.0.0" [READONLY FAST SHARES_KEYS] [] [key(1, RW | ACCESS | UPDATE)] => vcard,
        "key";
    "VDIM" 2 "8.0.0" [READONLY FAST SHARES_KEYS] [] [key(1, RW | ACCESS | UPDATE)] => vdim,
        "key";
    "VEMB" -3 "8.0.0" [READONLY FAST SHARES_KEYS] [] [key(1, RW | ACCESS | UPDATE)] => vemb,
        "key element [RAW]";
    "VGETATTR" 3 "8.0.0" [READONLY FAST SHARES_KEYS] [] [key(1, RW | ACCESS | UPDATE)] => vgetattr,
        "key element";
    "VINFO" 2 "8.0.0" [READONLY FAST SHARES_KEYS] [] [key(1, RW | ACCESS | UPDATE)] => vinfo,
        "key";
    "VISMEMBER" 3 "8.2.0" [READONLY SHARES_KEYS] [] [key(1, RW | ACCESS | UPDATE)] => vismember,
        "key element";
    "VLINKS" -3 "8.0.0" [READONLY FAST SHARES_KEYS] [] [key(1, RW | ACCESS | UPDATE)] => vlinks,
        "key element [WITHSCORES]";
    "VRANDMEMBER" -2 "8.0.0" [READONLY SHARES_KEYS] [] [key(1, RW | ACCESS | UPDATE)] => vrandmember,
        "key [count]";
    "VRANGE" -4 "8.4.0" [READONLY SHARES_KEYS] [] [key(1, RW | ACCESS | UPDATE)] => vrange,
        "key start end [count]";
    "VREM" 3 "8.0.0" [WRITE SHARES_KEYS] [] [key(1, RW | ACCESS | UPDATE)] => vrem,
        "key element";
    "VSETATTR" 4 "8.0.0" [WRITE FAST SHARES_KEYS] [] [key(1, RW | ACCESS | UPDATE)] => vsetattr,
        "key element attributes";
    "VSIM" -4 "8.0.0" [READONLY SHARES_KEYS] [] [key(1, RW | ACCESS | UPDATE)] => vsim,
        "key <ELE element|FP32 blob|VALUES num value [value ...]> [WITHSCORES] [WITHATTRIBS] [COUNT count] [EPSILON delta] [EF effort] [FILTER expression] [FILTER-EF effort] [TRUTH] [NOTHREAD]";
}
