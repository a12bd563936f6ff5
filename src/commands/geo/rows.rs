use super::*;
use crate::commands::shared::older;
use crate::dispatch::table::key_specs::Keys;
use crate::dispatch::table::prelude::*;
use crate::protocol::Argv;

rows! { "geo";
    "geoadd" -5 "3.2.0" [WRITE DENYOOM SHARES_KEYS] [GEO] [key(1, RW | UPDATE)] => geoadd,
        "key [NX|XX] [CH] longitude latitude member [longitude latitude member ...]";
    "geodist" -4 "3.2.0" [READONLY SHARES_KEYS] [GEO] [key(1, RO | ACCESS)] => geodist,
        "key member1 member2 [M|KM|FT|MI]", older older::geodist;
    "geohash" -2 "3.2.0" [READONLY SHARES_KEYS] [GEO] [key(1, RO | ACCESS)] => geohash,
        "key [member [member ...]]";
    "geopos" -2 "3.2.0" [READONLY SHARES_KEYS] [GEO] [key(1, RO | ACCESS)] => geopos,
        "key [member [member ...]]";
    "georadius" -6 "3.2.0" [WRITE DENYOOM WHOLE_VALUES SHARES_KEYS] [GEO] [key(1, RO | ACCESS), after("STORE", 6, 0, OW | UPDATE), after("STOREDIST", 6, 0, OW | UPDATE)] => georadius,
        "key longitude latitude radius <M|KM|FT|MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC] [STORE key|STOREDIST key]", older older::geo_search, script_keys source_and_last_destination;
    "georadius_ro" -6 "3.2.10" [READONLY SHARES_KEYS] [GEO] [key(1, RO | ACCESS)] => georadius_ro,
        "key longitude latitude radius <M|KM|FT|MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC]", older older::geo_search;
    "georadiusbymember" -5 "3.2.0" [WRITE DENYOOM WHOLE_VALUES SHARES_KEYS] [GEO] [key(1, RO | ACCESS), after("STORE", 5, 0, OW | UPDATE), after("STOREDIST", 5, 0, OW | UPDATE)] => georadiusbymember,
        "key member radius <M|KM|FT|MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC] [STORE key|STOREDIST key]", older older::geo_search, script_keys source_and_last_destination;
    "georadiusbymember_ro" -5 "3.2.10" [READONLY SHARES_KEYS] [GEO] [key(1, RO | ACCESS)] => georadiusbymember_ro,
        "key member radius <M|KM|FT|MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC]", older older::geo_search;
    "geosearch" -7 "6.2.0" [READONLY SHARES_KEYS] [GEO] [key(1, RO | ACCESS)] => geosearch,
        "key <FROMMEMBER member|FROMLONLAT longitude latitude> <BYRADIUS radius <M|KM|FT|MI>|BYBOX width height <M|KM|FT|MI>> [ASC|DESC] [COUNT count [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]", older older::geo_search;
    "geosearchstore" -8 "6.2.0" [WRITE DENYOOM WHOLE_VALUES SHARES_KEYS] [GEO] [key(1, OW | UPDATE), key(2, RO | ACCESS)] => geosearchstore,
        "destination source <FROMMEMBER member|FROMLONLAT longitude latitude> <BYRADIUS radius <M|KM|FT|MI>|BYBOX width height <M|KM|FT|MI>> [ASC|DESC] [COUNT count [ANY]] [STOREDIST]", older older::geo_search;
}

fn source_and_last_destination<'a>(_: &Row, argv: Argv<'a>) -> Option<Keys<'a>> {
    let (mut words, mut destination) = (argv[5..].iter(), None);
    while let Some(word) = words.next() {
        if word.eq_ignore_ascii_case(b"store") || word.eq_ignore_ascii_case(b"storedist") {
            destination = words.next().map(|&key| (key, OW | UPDATE)).or(destination);
        }
    }
    Some([(argv[1], RO | ACCESS)].into_iter().chain(destination).collect())
}
