//! Making and deleting compaction rules.

use super::ranges::parse_aggregators;
use super::{check_permission, found, refusal};
use crate::dispatch::table::prelude::{ACCESS, UPDATE};
use crate::engine::{Context, Event};
use crate::modules::opening::writing;
use crate::modules::time_series::buckets::Buckets;
use crate::modules::time_series::compaction::Rule;
use crate::modules::time_series::index::Index;
use crate::modules::time_series::links;
use crate::modules::time_series::series::Series;
use crate::protocol::{Args, Reply, Result};

/// A series whose links all hold.
pub fn linked<'a>(cx: &'a mut Context, key: &[u8]) -> Result<&'a Series> {
    found(cx.get_for_write::<Series>(key))?;
    links::drop_broken(cx, key, cx.db, |_, _| true);
    found(Ok(links::peek(cx, key)))
}

pub fn createrule(_: &mut Index, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let has_alignment = args.remaining() == 6;
    let option = args.after("AGGREGATION").filter(|_| matches!(args.remaining(), 5 | 6));
    let (aggregators, duration) = parse_aggregators(&mut option.ok_or_else(|| args.wrong_count())?)?;
    let (source, destination) = (args.next()?, args.next()?);
    let alignment = match option.filter(|_| has_alignment) {
        Some(mut option) => {
            option.take(2)?;
            option.int_or(0..=i64::MAX, "ERR TSDB: Couldn't parse alignTimestamp")? as u64
        }
        None => 0,
    };
    let [aggregator] = aggregators[..] else {
        return Err(refusal("CREATERULE requires exactly one aggregation type"));
    };
    if source == destination {
        return Err(refusal("the source key and destination key should be different"));
    }
    check_permission(cx, source, ACCESS | UPDATE)?;
    writing(cx, source, |cx| {
        if linked(cx, source)?.source.is_some() {
            return Err(refusal("the source key already has a source rule"));
        }
        check_permission(cx, destination, ACCESS | UPDATE)?;
        writing(cx, destination, |cx| {
            let series = linked(cx, destination)?;
            if !series.rules.is_empty() {
                return Err(refusal("the destination key already has a dst rule"));
            }
            if series.source.is_some() {
                return Err(refusal("the destination key already has a src rule"));
            }
            found(cx.get_mut::<Series>(destination))?.source = Some(source.into());
            let rule = Rule::new(destination, aggregator, Buckets { duration, alignment });
            found(cx.get_mut::<Series>(source))?.rules.push(rule);
            cx.notify(source, Event::module("ts.createrule:src"));
            cx.notify(destination, Event::module("ts.createrule:dest"));
            Ok(Reply::OK)
        })
    })
}

pub fn deleterule(_: &mut Index, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (source, destination) = (args.next()?, args.next()?);
    writing(cx, source, |cx| {
        let place = linked(cx, source)?.rules.iter().position(|rule| *rule.destination == *destination);
        let place = place.ok_or_else(|| refusal("compaction rule does not exist"))?;
        found(cx.get_mut::<Series>(source))?.rules.remove(place);
        found(cx.get_mut::<Series>(destination))?.source = None;
        cx.notify(source, Event::module("ts.deleterule:src"));
        cx.changed(destination, Event::module("ts.deleterule:dest"));
        Ok(Reply::OK)
    })
}
