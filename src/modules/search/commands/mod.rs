//! The FT.* commands.

mod cursors;
mod documents;
mod highlighting;
mod hybrid;
mod indexes;
mod info;
mod profile;
mod querying;
mod request;
mod results;
mod spelling;
pub mod suggestions;

pub use cursors::Cursor;

use super::Search;

use crate::dispatch::table::prelude::*;

use crate::protocol::Reply;

rows! { "search" for Search;
    "FT.CREATE" -4 "1.0.0" [WRITE DENYOOM] ["search"] [] => indexes::create,
        "index [ON <HASH|JSON>] [PREFIX count prefix [prefix ...]] [FILTER filter] [option ...] SCHEMA field type [option ...]";
    "FT._CREATEIFNX" -4 "1.0.0" [WRITE DENYOOM] ["search"] [] => indexes::create_if_absent, "index [option ...] SCHEMA field type [option ...]";
    "FT.ALTER" -6 "1.0.0" [WRITE DENYOOM] ["search"] [] => indexes::alter, "index [SKIPINITIALSCAN] SCHEMA ADD field type [option ...]";
    "FT._ALTERIFNX" -6 "1.0.0" [WRITE DENYOOM] ["search"] [] => indexes::alter_if_absent,
        "index [SKIPINITIALSCAN] SCHEMA ADD field type [option ...]";
    "FT.DROPINDEX" -2 "2.0.0" [WRITE] [WRITE SLOW DANGEROUS "search"] [] => indexes::drop_index, "index [DD]";
    "FT._DROPINDEXIFX" -2 "2.0.0" [WRITE] [WRITE SLOW DANGEROUS "search"] [] => indexes::drop_index, "index [DD]";
    "FT.DROP" -1 "1.0.0" [WRITE] [WRITE SLOW DANGEROUS "search"] [] => indexes::drop_index, "index [KEEPDOCS]";
    "FT._DROPIFX" -1 "1.0.0" [WRITE] [WRITE "search"] [] => indexes::drop_index, "index [KEEPDOCS]";
    "FT._LIST" -1 "2.0.0" [READONLY] [ADMIN SLOW "search"] [] => indexes::list, "";
    "FT.INFO" -2 "1.0.0" [READONLY] ["search"] [] => info::info, "index";
    "FT.ALIASADD" -3 "1.0.0" [WRITE DENYOOM] ["search"] [] => indexes::add_alias, "alias index";
    "FT._ALIASADDIFNX" -3 "1.0.0" [WRITE DENYOOM] ["search"] [] => indexes::add_alias, "alias index";
    "FT.ALIASUPDATE" -3 "1.0.0" [WRITE DENYOOM] ["search"] [] => indexes::update_alias, "alias index";
    "FT.ALIASDEL" -2 "1.0.0" [WRITE] ["search"] [] => indexes::delete_alias, "alias";
    "FT._ALIASDELIFX" -2 "1.0.0" [WRITE] ["search"] [] => indexes::delete_alias, "alias";
    "FT.TAGVALS" -3 "1.0.0" [READONLY] [READ SLOW DANGEROUS "search"] [] => indexes::tag_values, "index field";
    "FT.SYNUPDATE" -4 "1.2.0" [WRITE DENYOOM] ["search"] [] => indexes::update_synonyms,
        "index group [SKIPINITIALSCAN] term [term ...]";
    "FT.SYNDUMP" -2 "1.2.0" [READONLY] ["search"] [] => indexes::dump_synonyms, "index";
    "FT.SEARCH" -3 "1.0.0" [READONLY] [READ "search"] [] => querying::search,
        "index query [NOCONTENT] [WITHSCORES] [RETURN count field [field ...]] [SORTBY field [ASC|DESC]] [LIMIT offset num] [PARAMS count name value [name value ...]] [DIALECT dialect] [option ...]";
    "FT.AGGREGATE" -3 "1.1.0" [READONLY] [READ "search"] [] => querying::aggregate,
        "index query [LOAD count field [field ...]] [GROUPBY count [property ...] [REDUCE function count [argument ...] [AS name] ...]] [APPLY expression AS name] [FILTER expression] [SORTBY count property [property ...]] [LIMIT offset num] [WITHCURSOR] [option ...]";
    "FT.HYBRID" -4 "8.4.0" [READONLY] [READ "search"] [] => hybrid::hybrid,
        "index SEARCH query VSIM field vector [<KNN|RANGE> count [option ...]] [FILTER filter] [COMBINE <RRF|LINEAR> count [option ...]] [step ...] PARAMS count name value [name value ...]";
    "FT.EXPLAIN" -3 "1.0.0" [READONLY] ["search"] [] => querying::explain, "index query [DIALECT dialect]";
    "FT.EXPLAINCLI" -3 "1.0.0" [READONLY] ["search"] [] => querying::explain_in_lines, "index query [DIALECT dialect]";
    "FT.PROFILE" -5 "2.2.0" [READONLY] [READ "search"] [] => profile::profile, "index <SEARCH|AGGREGATE|HYBRID> [LIMITED] QUERY query";
    "FT.CURSOR" -2 "1.1.0" [READONLY] [READ "search"] [] => |_, cx, args| container(cx, args), "";
    "FT.CURSOR|READ" -3 "1.1.0" [READONLY] [] [] => cursors::read, "index id [COUNT count]", tips "request_policy:special";
    "FT.CURSOR|DEL" -3 "1.1.0" [READONLY] [] [] => cursors::delete, "index id", tips "request_policy:special";
    "FT.CURSOR|GC" -2 "1.1.0" [READONLY] [] [] => cursors::collect, "index id";
    "FT.GET" -1 "1.0.0" [READONLY] [READ "search"] [key(2, RW | ACCESS | UPDATE)] => documents::get, "index key";
    "FT.MGET" -1 "1.0.0" [READONLY] [READ "search"] [] => documents::get_several, "index key [key ...]";
    "FT.DEL" -1 "1.0.0" [WRITE] [WRITE "search"] [key(2, RW | ACCESS | UPDATE)] => documents::delete, "index key [DD]";
    "FT.SPELLCHECK" -3 "1.4.0" [READONLY] ["search"] [] => spelling::check,
        "index query [DISTANCE distance] [TERMS <INCLUDE|EXCLUDE> dictionary ...] [DIALECT dialect]";
    "FT.DICTADD" -3 "1.4.0" [WRITE DENYOOM] ["search"] [] => spelling::add, "dictionary term [term ...]";
    "FT.DICTDEL" -3 "1.4.0" [WRITE] ["search"] [] => spelling::delete, "dictionary term [term ...]";
    "FT.DICTDUMP" -2 "1.4.0" [READONLY] ["search"] [] => spelling::dump, "dictionary";
}

/// A simple string, which cannot hold a line break.
pub fn status(text: impl AsRef<[u8]>) -> Reply {
    let escaped = text.as_ref().iter().flat_map(|byte| match byte {
        b'\r' => b"\\r",
        b'\n' => b"\\n",
        _ => std::slice::from_ref(byte),
    });
    Reply::status(Vec::from_iter(escaped.copied()))
}
