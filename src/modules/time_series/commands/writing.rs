//! Adding and deleting samples.

use super::creating::{create_for_sample, policy};
use super::{WRONG_TYPE, found, ranges, refusal};
use crate::dispatch::permissions::may_use_key;
use crate::dispatch::table::prelude::{ACCESS, UPDATE};
use crate::engine::{Context, Event};
use crate::modules::opening::writing;
use crate::modules::time_series::index::Index;
use crate::modules::time_series::links::FIRST_DB;
use crate::modules::time_series::number::parse_value;
use crate::modules::time_series::series::{Added, Policy, Series};
use crate::modules::time_series::{Sample, links, settings};
use crate::protocol::number::{parse_double, parse_int};
use crate::protocol::{Args, Error, Reply, Result};

const ADDED: Event = Event::module("ts.add");
const NOT_A_SERIES: Error = Error::fixed("ERR TSDB: the key is not a TSDB key");

fn parse_time(cx: &mut Context, word: &[u8]) -> Result<i64> {
    if word == b"*" { Ok(cx.now()) } else { parse_int(word).ok_or_else(|| refusal("invalid timestamp")) }
}

fn parse_sample(cx: &mut Context, time: &[u8], value: &[u8]) -> Result<Sample> {
    let value = parse_value(value).ok_or_else(|| refusal("invalid value"))?;
    let time = parse_time(cx, time)?.try_into();
    Ok(Sample { time: time.map_err(|_| refusal("invalid timestamp, must be a nonnegative integer"))?, value })
}

/// Stores a sample in a series that has been looked up. The reply is its time, or the last if it is ignored.
fn store(cx: &mut Context, key: &[u8], sample: Sample, asked: Option<Policy>) -> Result<Reply> {
    let series = cx.get_mut::<Series>(key).unwrap_or(None).ok_or(NOT_A_SERIES)?;
    let Some(policy) = asked.or(series.options.policy) else {
        return store(cx, key, sample, Some(settings::policy(cx)));
    };
    let is_newest = match series.add(sample, policy)? {
        Added::Ignored => return Ok(series.last_time().into()),
        added => added == Added::Newest,
    };
    if !series.rules.is_empty() {
        let db = if is_newest { cx.db } else { FIRST_DB };
        // As in Redis, a new sample from a writer who may not read a destination ends its rule.
        links::drop_broken(cx, key, db, |cx, destination| !is_newest || may_use_key(cx, destination, ACCESS));
        links::follow(cx, key, db, |cx, rule, source| {
            if is_newest {
                rule.pushed(sample, |destination| may_use_key(cx, destination, UPDATE))
            } else {
                rule.upserted(source, sample.time)
            }
        });
    }
    Ok(sample.time.into())
}

/// The event is sent even if the sample is refused.
pub fn add(index: &mut Index, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, time, value) = (args.next()?, args.next()?, args.next()?);
    let reply = parse_sample(cx, time, value).and_then(|sample| {
        let asked = match cx.get_for_write::<Series>(key).map_err(|_| NOT_A_SERIES)? {
            Some(_) => policy(args, "ON_DUPLICATE")?,
            None => create_for_sample(index, cx, key, args).map(|()| None)?,
        };
        store(cx, key, sample, asked)
    });
    cx.changed(key, ADDED);
    reply
}

pub fn madd(_: &mut Index, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (triples, []) = args.rest().as_chunks() else { return Err(args.wrong_count()) };
    let replies = Reply::array(triples.iter().map(|&[key, time, value]| {
        parse_sample(cx, time, value).and_then(|sample| store(cx, key, sample, None))
    }));
    for [key, ..] in triples {
        cx.changed(key, ADDED);
    }
    Ok(replies)
}

pub fn incrby(index: &mut Index, cx: &mut Context, args: Args) -> Result<Reply> {
    increase(index, cx, args, |last, amount| last + amount, Event::generic("ts.incrby"))
}

pub fn decrby(index: &mut Index, cx: &mut Context, args: Args) -> Result<Reply> {
    increase(index, cx, args, |last, amount| last - amount, Event::generic("ts.decrby"))
}

fn increase(
    index: &mut Index,
    cx: &mut Context,
    mut args: Args,
    apply: fn(f64, f64) -> f64,
    event: Event,
) -> Result<Reply> {
    let key = args.next()?;
    writing(cx, key, |cx| {
        let last = cx
            .get_for_write::<Series>(key)
            .map_err(|_| WRONG_TYPE)?
            .map(|series| series.last().unwrap_or_default());
        let amount = parse_double(args.next()?).ok_or_else(|| refusal("invalid increase/decrease value"))?;
        let time =
            args.after("TIMESTAMP").map_or(&b"*"[..], |mut option| option.optional().unwrap_or_default());
        let time = parse_time(cx, time)? as u64;
        let last = match last {
            Some(last) => last,
            None => create_for_sample(index, cx, key, args).map(|()| Sample::default())?,
        };
        if time < last.time {
            return Err(Error::fixed(
                "TSDB: timestamp must be equal to or higher than the maximum existing timestamp",
            ));
        }
        if last.value.is_nan() {
            return Err(refusal("cannot increment/decrement NaN value"));
        }
        let reply = store(cx, key, Sample { time, value: apply(last.value, amount) }, Some(Policy::Last));
        cx.notify(key, event);
        reply
    })
}

pub fn del(_: &mut Index, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let times = ranges::parse(args, false)?.times;
    writing(cx, key, |cx| {
        let series = found(cx.get_mut::<Series>(key))?;
        let is_cut = |time| time < series.horizon();
        if series.rules.iter().any(|rule| is_cut(rule.buckets.holding(*times.start()).time())) {
            return Err(refusal(
                "When a series has compactions, deleting samples or compaction buckets beyond the series \
                 retention period is not possible",
            ));
        }
        let last_time = series.last_time();
        let deleted = series.delete(times.clone());
        if !series.rules.is_empty() {
            links::drop_broken(cx, key, FIRST_DB, |_, _| true);
            links::follow(cx, key, FIRST_DB, |_, rule, source| rule.deleted(source, &times, last_time));
            if deleted > 0 {
                links::follow(cx, key, FIRST_DB, |cx, rule, source| {
                    rule.reopen(source, links::peek_first(cx, &rule.destination), last_time)
                });
            }
        }
        cx.notify(key, Event::module("ts.del"));
        Ok(deleted.into())
    })
}
