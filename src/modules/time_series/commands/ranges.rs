//! Reading one series, and the options that all ranges share.

use std::ops::RangeInclusive;

use super::{check_permission, existing, found, refusal, row, rows};
use crate::dispatch::table::prelude::ACCESS;
use crate::engine::Context;
use crate::modules::time_series::aggregation::Aggregator;
use crate::modules::time_series::buckets::Buckets;
use crate::modules::time_series::index::Index;
use crate::modules::time_series::query::{Aggregation, Query};
use crate::modules::time_series::{END_OF_TIME, Sample, links};
use crate::protocol::number::{parse_double, parse_int};
use crate::protocol::{Args, Keyword, Reply, Result};

const MAX_AGGREGATORS: usize = 16;
const MAX_FILTERED_TIMES: usize = 128;

fn parse_time(word: &[u8]) -> Option<u64> {
    parse_int(word)?.try_into().ok()
}

/// The cursor is at the first of the two times.
pub fn parse(mut args: Args, backwards: bool) -> Result<Query> {
    let (from, to) = (args.next()?, args.next()?);
    let start = if from == b"-" { Some(0) } else { parse_time(from) }
        .ok_or_else(|| refusal("wrong fromTimestamp"))?;
    let end = if to == b"+" { Some(END_OF_TIME) } else { parse_time(to) }
        .ok_or_else(|| refusal("wrong toTimestamp"))?;
    let count = parse_count(args)?;
    let mut aggregation = args.after("AGGREGATION").map(parse_aggregation).transpose()?;
    if let Some(mut option) = args.after("ALIGN") {
        let word = option.keyword().ok_or_else(|| args.wrong_count())?;
        let alignment = match &*word {
            b"-" | b"START" if from == b"-" => {
                Err("start alignment can only be used with explicit start timestamp")
            }
            b"+" | b"END" if to == b"+" => Err("end alignment can only be used with explicit end timestamp"),
            b"-" | b"START" => Ok(start),
            b"+" | b"END" => Ok(end),
            _ => Ok(parse_time(word.as_typed).ok_or_else(|| refusal("unknown ALIGN parameter"))?),
        };
        let aggregation = aggregation
            .as_mut()
            .ok_or_else(|| refusal("ALIGN parameter can only be used with AGGREGATION"))?;
        aggregation.buckets.alignment = alignment.map_err(refusal)?;
    }
    let only_values = args.after("FILTER_BY_VALUE").map(parse_values).transpose()?;
    let only_times = args.after("FILTER_BY_TS").map(parse_times).transpose()?;
    let latest = args.after("LATEST").is_some();
    Ok(Query { times: start..=end, backwards, latest, count, only_times, only_values, aggregation })
}

/// The word may also be the name of an aggregator or a reducer.
fn parse_count(args: Args) -> Result<usize> {
    let mut option = args.after("COUNT");
    for naming in ["AGGREGATION", "REDUCE"] {
        if let Some(mut found) = option
            && args.after(naming).is_some_and(|name| name.remaining() == found.remaining() + 1)
        {
            option = Args::new(found.rest(), 0).after("COUNT");
        }
    }
    let Some(mut option) = option else { return Ok(usize::MAX) };
    let word = option.optional().ok_or_else(|| refusal("COUNT argument is missing"))?;
    let count = parse_int(word).ok_or_else(|| refusal("Couldn't parse COUNT"))?;
    if count > 0 { Ok(count as usize) } else { Err(refusal("Invalid COUNT value")) }
}

/// Reads a list of aggregators and a duration.
pub fn parse_aggregators(option: &mut Args) -> Result<(Vec<Aggregator>, u64)> {
    let both = option.optional().zip(option.int().ok());
    let (names, duration) = both.ok_or_else(|| refusal("Couldn't parse AGGREGATION"))?;
    let mut aggregators = Vec::new();
    for name in names.split(|&byte| byte == b',') {
        if name.is_empty() && !names.is_empty() {
            return Err(refusal("Empty aggregation type in list"));
        }
        if aggregators.len() == MAX_AGGREGATORS {
            return Err(refusal("Too many aggregation types"));
        }
        aggregators.push(Aggregator::named(name).ok_or_else(|| refusal("Unknown aggregation type"))?);
    }
    if duration < 1 {
        return Err(refusal("bucketDuration must be greater than zero"));
    }
    Ok((aggregators, duration as u64))
}

fn parse_aggregation(mut option: Args) -> Result<Aggregation> {
    let words = option.remaining();
    let is_at = |flag: Args, places: [usize; 2]| places.iter().any(|place| flag.remaining() + place == words);
    let (aggregators, duration) = parse_aggregators(&mut option)?;
    let empty = option.after("EMPTY");
    if empty.is_some_and(|flag| !is_at(flag, [3, 5])) {
        return Err(refusal("EMPTY flag should be the 3rd or 5th flag after AGGREGATION flag"));
    }
    let offset = match option.after("BUCKETTIMESTAMP") {
        None => 0,
        Some(flag) if !is_at(flag, [3, 4]) => {
            return Err(refusal("BUCKETTIMESTAMP flag should be the 3rd or 4th flag after AGGREGATION flag"));
        }
        Some(mut flag) => match &*flag.keyword().ok_or_else(|| option.wrong_count())? {
            b"-" | b"START" => 0,
            b"~" | b"MID" => duration / 2,
            b"+" | b"END" => duration,
            _ => return Err(refusal("unknown BUCKETTIMESTAMP parameter")),
        },
    };
    Ok(Aggregation {
        aggregators,
        buckets: Buckets { duration, alignment: 0 },
        offset,
        empty: empty.is_some(),
    })
}

fn parse_values(mut option: Args) -> Result<RangeInclusive<f64>> {
    let both = option.take(2).map_err(|_| refusal("FILTER_BY_VALUE one or more arguments are missing"))?;
    let min = parse_double(both[0]).ok_or_else(|| refusal("Couldn't parse MIN"))?;
    Ok(min..=parse_double(both[1]).ok_or_else(|| refusal("Couldn't parse MAX"))?)
}

fn parse_times(mut option: Args) -> Result<Vec<u64>> {
    let mut times: Vec<_> =
        option.rest().iter().take(MAX_FILTERED_TIMES).map_while(|word| parse_time(word)).collect();
    times.sort_unstable();
    if times.is_empty() { Err(refusal("FILTER_BY_TS one or more arguments are missing")) } else { Ok(times) }
}

/// Runs a query on a series that has been looked up.
pub fn run(cx: &mut Context, key: &[u8], query: &Query, generated: &mut u64) -> Result<Vec<Sample>> {
    let seeks_latest = links::peek(cx, key).is_some_and(|series| query.seeks_latest(series));
    let latest = seeks_latest.then(|| links::latest(cx, key)).flatten();
    query.run(found(Ok(links::peek(cx, key)))?, latest, generated)
}

fn read(cx: &mut Context, mut args: Args, backwards: bool) -> Result<Reply> {
    let key = args.next()?;
    check_permission(cx, key, ACCESS)?;
    existing(cx, key)?;
    let query = parse(args, backwards)?;
    Ok(rows(&run(cx, key, &query, &mut 0)?, query.width(), cx.protocol()))
}

pub fn range(_: &mut Index, cx: &mut Context, args: Args) -> Result<Reply> {
    read(cx, args, false)
}

pub fn revrange(_: &mut Index, cx: &mut Context, args: Args) -> Result<Reply> {
    read(cx, args, true)
}

/// The last sample of a series that has been looked up.
pub fn last_row(cx: &mut Context, key: &[u8], latest: bool) -> Reply {
    let sample = latest.then(|| links::latest(cx, key)).flatten().or_else(|| links::peek(cx, key)?.last());
    row(sample.as_slice(), cx.protocol())
}

pub fn get(_: &mut Index, cx: &mut Context, mut args: Args) -> Result<Reply> {
    if args.remaining() > 2 {
        return Err(args.wrong_count());
    }
    let key = args.next()?;
    existing(cx, key)?;
    let option = args.optional().map(Keyword::new);
    if option.as_ref().is_some_and(|option| **option != *b"LATEST") {
        return Err(refusal("wrong 3rd argument"));
    }
    Ok(last_row(cx, key, option.is_some()))
}
