use super::prelude::*;
use crate::commands::sort::*;

rows! { "generic";
    "sort" -2 "1.0.0" [WRITE DENYOOM] [SET SORTEDSET LIST DANGEROUS] [key(1, RO | ACCESS), unknown(RO | ACCESS), unknown(OW | UPDATE)] => sort,
        "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC|DESC] [ALPHA] [STORE destination]";
    "sort_ro" -2 "7.0.0" [READONLY] [SET SORTEDSET LIST DANGEROUS] [key(1, RO | ACCESS), unknown(RO | ACCESS)] => sort_ro,
        "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC|DESC] [ALPHA]";
}
