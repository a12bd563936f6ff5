//! The TS commands. Options are found by their keywords wherever those stand, and other words are passed over.

mod creating;
mod info;
mod multi;
mod ranges;
mod rules;
mod writing;

use super::Sample;
use super::index::Index;
use super::number::format_value;
use super::series::Series;
use crate::dispatch::permissions::may_use_key;
use crate::dispatch::table::prelude::*;
use crate::engine::Context;
use crate::protocol::{Bytes, Error, Protocol, Reply, Result};

rows! { "ts" for Index;
    "ts.add" -4 "1.0.0" [WRITE DENYOOM SHARES_KEYS SHARES_CLOCK] [WRITE "timeseries"] [key(1, RW | INSERT)] => writing::add,
        "key timestamp value [RETENTION retention] [ENCODING COMPRESSED|UNCOMPRESSED] [CHUNK_SIZE size] [DUPLICATE_POLICY policy] [ON_DUPLICATE policy] [IGNORE time value] [LABELS label value [label value ...]]";
    "ts.alter" -2 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "timeseries"] [key(1, RW)] => creating::alter,
        "key [RETENTION retention] [CHUNK_SIZE size] [DUPLICATE_POLICY policy] [IGNORE time value] [LABELS [label value ...]]";
    "ts.create" -2 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE FAST "timeseries"] [key(1, RW | INSERT)] => creating::create,
        "key [RETENTION retention] [ENCODING COMPRESSED|UNCOMPRESSED] [CHUNK_SIZE size] [DUPLICATE_POLICY policy] [IGNORE time value] [LABELS label value [label value ...]]";
    "ts.createrule" -5 "1.0.0" [WRITE FAST SHARES_KEYS] [WRITE "timeseries"] [key(1, RO), key(2, RW)] => rules::createrule,
        "source destination AGGREGATION aggregator duration [alignment]";
    "ts.decrby" -3 "1.0.0" [WRITE DENYOOM SHARES_KEYS SHARES_CLOCK] [WRITE "timeseries"] [key(1, RW)] => writing::decrby,
        "key subtrahend [TIMESTAMP timestamp] [RETENTION retention] [ENCODING COMPRESSED|UNCOMPRESSED] [CHUNK_SIZE size] [DUPLICATE_POLICY policy] [IGNORE time value] [LABELS label value [label value ...]]";
    "ts.del" 4 "1.6.0" [WRITE SHARES_KEYS] [WRITE "timeseries"] [key(1, RW)] => writing::del, "key from to";
    "ts.deleterule" 3 "1.0.0" [WRITE SHARES_KEYS] [WRITE FAST "timeseries"] [key(1, RO), key(2, RW)] => rules::deleterule,
        "source destination";
    "ts.get" -2 "1.0.0" [READONLY SHARES_KEYS] [READ FAST "timeseries"] [key(1, RO)] => ranges::get, "key [LATEST]";
    "ts.incrby" -3 "1.0.0" [WRITE DENYOOM SHARES_KEYS SHARES_CLOCK] [WRITE "timeseries"] [key(1, RW)] => writing::incrby,
        "key addend [TIMESTAMP timestamp] [RETENTION retention] [ENCODING COMPRESSED|UNCOMPRESSED] [CHUNK_SIZE size] [DUPLICATE_POLICY policy] [IGNORE time value] [LABELS label value [label value ...]]";
    "ts.info" -2 "1.0.0" [READONLY SHARES_KEYS] [READ FAST "timeseries"] [key(1, RO)] => info::info, "key [DEBUG]";
    "ts.madd" -4 "1.0.0" [WRITE DENYOOM SHARES_KEYS SHARES_CLOCK] [WRITE "timeseries"] [keys(1, -1, 3, RW | INSERT)] => writing::madd,
        "key timestamp value [key timestamp value ...]";
    "ts.mget" -3 "1.0.0" [READONLY] [READ "timeseries"] [] => multi::mget,
        "[LATEST] [WITHLABELS|SELECTED_LABELS label [label ...]] FILTER filter [filter ...]";
    "ts.mrange" -4 "1.0.0" [READONLY] [READ "timeseries"] [] => multi::mrange,
        "from to [LATEST] [FILTER_BY_TS timestamp [timestamp ...]] [FILTER_BY_VALUE min max] [WITHLABELS|SELECTED_LABELS label [label ...]] [COUNT count] [[ALIGN alignment] AGGREGATION aggregators duration [BUCKETTIMESTAMP place] [EMPTY]] FILTER filter [filter ...] [GROUPBY label REDUCE reducer]";
    "ts.mrevrange" -4 "1.4.0" [READONLY] [READ "timeseries"] [] => multi::mrevrange,
        "from to [LATEST] [FILTER_BY_TS timestamp [timestamp ...]] [FILTER_BY_VALUE min max] [WITHLABELS|SELECTED_LABELS label [label ...]] [COUNT count] [[ALIGN alignment] AGGREGATION aggregators duration [BUCKETTIMESTAMP place] [EMPTY]] FILTER filter [filter ...] [GROUPBY label REDUCE reducer]";
    "ts.queryindex" -2 "1.0.0" [READONLY] [READ "timeseries"] [] => multi::queryindex, "filter [filter ...]";
    "ts.range" -4 "1.0.0" [READONLY SHARES_KEYS] [READ "timeseries"] [key(1, RO)] => ranges::range,
        "key from to [LATEST] [FILTER_BY_TS timestamp [timestamp ...]] [FILTER_BY_VALUE min max] [COUNT count] [[ALIGN alignment] AGGREGATION aggregators duration [BUCKETTIMESTAMP place] [EMPTY]]";
    "ts.revrange" -4 "1.4.0" [READONLY SHARES_KEYS] [READ "timeseries"] [key(1, RO)] => ranges::revrange,
        "key from to [LATEST] [FILTER_BY_TS timestamp [timestamp ...]] [FILTER_BY_VALUE min max] [COUNT count] [[ALIGN alignment] AGGREGATION aggregators duration [BUCKETTIMESTAMP place] [EMPTY]]";
}

const WRONG_TYPE: Error =
    Error::fixed("ERR WRONGTYPE Operation against a key holding the wrong kind of value");
const MISSING: Error = Error::fixed("ERR TSDB: the key does not exist");

fn refusal(text: &str) -> Error {
    Error::new(format!("ERR TSDB: {text}"))
}

/// The key specifications ask for no particular permission, so some commands check for themselves.
fn check_permission(cx: &Context, key: &[u8], flags: u32) -> Result<()> {
    let mut needed = [(ACCESS, "read"), (UPDATE, "write")].into_iter().filter(|(flag, _)| flags & flag != 0);
    let Some((_, lacking)) = needed.find(|&(flag, _)| !may_use_key(cx, key, flag)) else { return Ok(()) };
    Err(Error::new(format!(
        "NOPERM the current user doesn't have the {lacking} permission to one or more keys that match the specified filter"
    )))
}

/// What a lookup found, with this module's errors.
fn found<T>(lookup: Result<Option<T>>) -> Result<T> {
    lookup.map_err(|_| WRONG_TYPE)?.ok_or(MISSING)
}

fn existing<'a>(cx: &'a mut Context, key: &[u8]) -> Result<&'a Series> {
    found(cx.get(key))
}

#[inline(always)]
fn value(sample: &Sample, protocol: Protocol) -> Reply {
    match protocol {
        Protocol::Resp2 => Reply::Status(format_value(sample.value)),
        Protocol::Resp3 => Reply::Double(sample.value),
    }
}

/// A time and the values of its samples. With no sample it is empty.
fn row(samples: &[Sample], protocol: Protocol) -> Reply {
    if let [only] = samples {
        return Reply::Array(vec![only.time.into(), value(only, protocol)]);
    }
    let values = samples.iter().map(|sample| value(sample, protocol));
    Reply::array(samples.first().map(|first| Reply::from(first.time)).into_iter().chain(values))
}

fn rows(samples: &[Sample], width: usize, protocol: Protocol) -> Reply {
    if width > 1 {
        return Reply::array(samples.chunks(width).map(|samples| row(samples, protocol)));
    }
    // Each is an array of pairs in its protocol, and needs no allocation for a pair.
    let pairs = if protocol == Protocol::Resp3 { Reply::Pairs } else { Reply::PairMap };
    pairs(Reply::flatten(samples.iter().map(|sample| (sample.time, value(sample, protocol)))))
}

/// A map from keys to arrays. In RESP2 each key leads its array instead.
fn keyed(entries: impl IntoIterator<Item = (Bytes, Vec<Reply>)>, protocol: Protocol) -> Reply {
    let flat = |(key, items): (Bytes, Vec<Reply>)| Reply::array([Reply::from(key)].into_iter().chain(items));
    if protocol == Protocol::Resp3 {
        Reply::map(entries)
    } else {
        Reply::array(entries.into_iter().map(flat))
    }
}
