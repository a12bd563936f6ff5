use super::*;
use crate::commands::shared::older;
use crate::dispatch::table::prelude::*;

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
        "key longitude latitude radius <M|KM|FT|MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC] [STORE key|STOREDIST key]", older older::geo_search;
    "georadius_ro" -6 "3.2.10" [READONLY SHARES_KEYS] [GEO] [key(1, RO | ACCESS)] => georadius_ro,
        "key longitude latitude radius <M|KM|FT|MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC]", older older::geo_search;
    "georadiusbymember" -5 "3.2.0" [WRITE DENYOOM WHOLE_VALUES SHARES_KEYS] [GEO] [key(1, RO | ACCESS), after("STORE", 5, 0, OW | UPDATE), after("STOREDIST", 5, 0, OW | UPDATE)] => georadiusbymember,
        "key member radius <M|KM|FT|MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC] [STORE key|STOREDIST key]", older older::geo_search;
    "georadiusbymember_ro" -5 "3.2.10" [READONLY SHARES_KEYS] [GEO] [key(1, RO | ACCESS)] => georadiusbymember_ro,
        "key member radius <M|KM|FT|MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC]", older older::geo_search;
    "geosearch" -7 "6.2.0" [READONLY SHARES_KEYS] [GEO] [key(1, RO | ACCESS)] => geosearch,
        "key <FROMMEMBER member|FROMLONLAT longitude latitude> <BYRADIUS radius <M|KM|FT|MI>|BYBOX width height <M|KM|FT|MI>> [ASC|DESC] [COUNT count [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]", older older::geo_search;
    "geosearchstore" -8 "6.2.0" [WRITE DENYOOM WHOLE_VALUES SHARES_KEYS] [GEO] [key(1, OW | UPDATE), key(2, RO | ACCESS)] => geosearchstore,
        "destination source <FROMMEMBER member|FROMLONLAT longitude latitude> <BYRADIUS radius <M|KM|FT|MI>|BYBOX width height <M|KM|FT|MI>> [ASC|DESC] [COUNT count [ANY]] [STOREDIST]", older older::geo_search;
}
