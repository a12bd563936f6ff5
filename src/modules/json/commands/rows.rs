use super::{arrays, reading, removing, scalars, storing};
use crate::dispatch::table::prelude::*;

rows! { "json";
    "json.arrappend" -3 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "json"] [key(1, RW)] => arrays::append,
        "key path json [json ...]";
    "json.arrindex" -4 "1.0.0" [READONLY SHARES_KEYS] [READ "json"] [key(1, RO)] => arrays::index,
        "key path json-value [start [stop]]";
    "json.arrinsert" -5 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "json"] [key(1, RW)] => arrays::insert,
        "key path index json [json ...]";
    "json.arrlen" -2 "1.0.0" [READONLY SHARES_KEYS] [READ "json"] [key(1, RO)] => reading::array_length,
        "key [path]";
    "json.arrpop" -2 "1.0.0" [WRITE SHARES_KEYS] [WRITE "json"] [key(1, RW)] => arrays::pop,
        "key [FORMAT <STRINGS|EXPAND1|EXPAND>] [path [index]]";
    "json.arrtrim" 5 "1.0.0" [WRITE SHARES_KEYS] [WRITE "json"] [key(1, RW)] => arrays::trim,
        "key path start stop";
    "json.clear" -2 "2.0.0" [WRITE SHARES_KEYS] [WRITE "json"] [key(1, RW)] => removing::clear,
        "key [path]";
    "json.debug" -2 "1.0.0" [READONLY SHARES_KEYS] [READ "json"] [] => reading::debug,
        "<MEMORY key [path]|HELP>";
    "json.del" -2 "1.0.0" [WRITE SHARES_KEYS] [WRITE "json"] [key(1, RW)] => removing::delete,
        "key [path]";
    "json.forget" -2 "1.0.0" [WRITE SHARES_KEYS] [WRITE "json"] [key(1, RW)] => removing::delete,
        "key [path]";
    "json.get" -2 "1.0.0" [READONLY SHARES_KEYS] [READ "json"] [key(1, RO)] => reading::get,
        "key [INDENT indent] [NEWLINE newline] [SPACE space] [FORMAT <STRING|EXPAND1|EXPAND>] [path [path ...]]";
    "json.merge" -4 "2.6.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "json"] [key(1, RW)] => storing::merge,
        "key path json [FORMAT <STRING|JSON|BSON>]";
    "json.mget" -3 "1.0.0" [READONLY SHARES_KEYS] [READ "json"] [key(1, RO)] => reading::mget,
        "key [key ...] path";
    "json.mset" -4 "2.6.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "json"] [keys(1, -1, 3, RW)] => storing::mset,
        "key path json [key path json ...]";
    "json.numincrby" 4 "1.0.0" [WRITE SHARES_KEYS] [WRITE "json"] [key(1, RW)] => scalars::add,
        "key path number";
    "json.nummultby" 4 "1.0.0" [WRITE SHARES_KEYS] [WRITE "json"] [key(1, RW)] => scalars::multiply,
        "key path number";
    "json.numpowby" 4 "1.0.0" [WRITE SHARES_KEYS] [WRITE "json"] [key(1, RW)] => scalars::raise,
        "key path number";
    "json.objkeys" -2 "1.0.0" [READONLY SHARES_KEYS] [READ "json"] [key(1, RO)] => reading::object_names,
        "key [path]";
    "json.objlen" -2 "1.0.0" [READONLY SHARES_KEYS] [READ "json"] [key(1, RO)] => reading::object_length,
        "key [path]";
    "json.resp" -2 "1.0.0" [READONLY SHARES_KEYS] [READ "json"] [key(1, RO)] => reading::resp,
        "key [path]";
    "json.set" -4 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "json"] [key(1, RW)] => storing::set,
        "key path json [NX|XX] [FPHA <BF16|FP16|FP32|FP64>] [FORMAT <STRING|JSON|BSON>]",
        older storing::older_set;
    "json.strappend" -3 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "json"] [key(1, RW)] => scalars::append,
        "key [path] json-string";
    "json.strlen" -2 "1.0.0" [READONLY SHARES_KEYS] [READ "json"] [key(1, RO)] => reading::string_length,
        "key [path]";
    "json.toggle" 3 "2.0.0" [WRITE SHARES_KEYS] [WRITE "json"] [key(1, RW)] => scalars::toggle,
        "key path";
    "json.type" -2 "1.0.0" [READONLY SHARES_KEYS] [READ "json"] [key(1, RO)] => reading::type_name,
        "key [path]";
}
