use super::*;
use crate::dispatch::table::key_specs::Keys;
use crate::dispatch::table::prelude::*;
use crate::protocol::Argv;

rows! { "generic";
    "sort" -2 "1.0.0" [WRITE DENYOOM WHOLE_VALUES SHARES_KEYS] [SET SORTEDSET LIST DANGEROUS] [key(1, RO | ACCESS), unknown(RO | ACCESS), unknown(OW | UPDATE)] => sort,
        "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC|DESC] [ALPHA] [STORE destination]", find_keys sorted_keys;
    "sort_ro" -2 "7.0.0" [READONLY WHOLE_VALUES SHARES_KEYS] [SET SORTEDSET LIST DANGEROUS] [key(1, RO | ACCESS), unknown(RO | ACCESS)] => sort_ro,
        "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC|DESC] [ALPHA]";
}

fn sorted_keys<'a>(row: &Row, argv: Argv<'a>) -> Option<Keys<'a>> {
    let mut keys = row.keys_by_specs(argv)?;
    keys.extend(sort_destination(argv).map(|key| (key, OW | UPDATE)));
    Some(keys)
}

fn sort_destination<'a>(argv: Argv<'a>) -> Option<&'a [u8]> {
    let (mut words, mut destination) = (argv[2..].iter(), None);
    while let Some(word) = words.next() {
        match &word.to_ascii_lowercase()[..] {
            b"store" => destination = words.clone().next().copied().or(destination),
            b"limit" => _ = words.nth(1),
            b"get" | b"by" => _ = words.next(),
            _ => {}
        }
    }
    destination
}
