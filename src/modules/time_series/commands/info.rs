//! TS.INFO.

use super::rules::linked;
use crate::engine::Context;
use crate::modules::facts;
use crate::modules::opening::writing;
use crate::modules::time_series::chunk::Chunk;
use crate::modules::time_series::compaction::Rule;
use crate::modules::time_series::index::Index;
use crate::modules::time_series::series::{Options, Series};
use crate::protocol::{Args, Protocol, Reply, Result};
use crate::types::ModuleType;

/// It counts as a write, because it drops broken links.
pub fn info(_: &mut Index, cx: &mut Context, mut args: Args) -> Result<Reply> {
    if args.remaining() > 2 {
        return Err(args.wrong_count());
    }
    let (key, protocol) = (args.next()?, cx.protocol());
    writing(cx, key, |cx| {
        let series = linked(cx, key)?;
        let details = args.after("DEBUG").map(|_| {
            [
                ("keySelfName", (&series.name).into()),
                ("Chunks", Reply::array(series.chunks().iter().map(chunk))),
            ]
        });
        Ok(facts(summary(series, protocol).into_iter().chain(details.into_iter().flatten())))
    })
}

fn summary(series: &Series, protocol: Protocol) -> [(&'static str, Reply); 14] {
    let Options { retention, chunk_size, encoding, policy, ignore } = series.options;
    let first = series.kept(0..=u64::MAX).next();
    [
        ("totalSamples", series.length().into()),
        ("memoryUsage", series.memory().into()),
        ("firstTimestamp", first.map_or(0, |first| first.time).into()),
        ("lastTimestamp", series.last_time().into()),
        ("retentionTime", retention.into()),
        ("chunkCount", series.chunks().len().into()),
        ("chunkSize", chunk_size.into()),
        ("chunkType", Reply::status(encoding.name())),
        ("duplicatePolicy", policy.map(|policy| Reply::status(policy.name())).into()),
        ("labels", Reply::PairMap(Reply::flatten(series.labels().iter().cloned()))),
        ("sourceKey", series.source.as_ref().into()),
        ("rules", rules(&series.rules, protocol)),
        ("ignoreMaxTimeDiff", ignore.0.into()),
        ("ignoreMaxValDiff", ignore.1.into()),
    ]
}

fn rules(rules: &[Rule], protocol: Protocol) -> Reply {
    let rule = |rule: &Rule| {
        let name = Reply::status(rule.accumulator.aggregator.name().to_ascii_uppercase());
        (rule.destination.clone(), vec![rule.buckets.duration.into(), name, rule.buckets.alignment.into()])
    };
    super::keyed(rules.iter().map(rule), protocol)
}

fn chunk(chunk: &Chunk) -> Reply {
    let time = |time: u64| Reply::from(if chunk.count > 0 { time as i64 } else { -1 });
    let share = if chunk.count > 0 { chunk.size as f32 / chunk.count as f32 } else { 0.0 };
    facts([
        ("startTimestamp", time(chunk.first.time)),
        ("endTimestamp", time(chunk.last().time)),
        ("samples", chunk.count.into()),
        ("size", chunk.size.into()),
        ("bytesPerSample", f64::from(share).into()),
    ])
}
