//! Making a series, and changing its options.

use super::{found, refusal};
use crate::engine::{Context, Event, Ttl};
use crate::modules::opening::writing;
use crate::modules::time_series::chunk::Encoding;
use crate::modules::time_series::compaction::Rule;
use crate::modules::time_series::index::Index;
use crate::modules::time_series::series::{Label, Options, Policy, Series};
use crate::modules::time_series::settings::{self, BAD_CHUNK_SIZE, Compaction, is_chunk_size};
use crate::protocol::number::parse_double;
use crate::protocol::{Args, Bytes, Error, Reply, Result, until_zero};

/// The policy after `keyword`.
pub fn policy(args: Args, keyword: &str) -> Result<Option<Policy>> {
    let Some(mut option) = args.after(keyword) else { return Ok(None) };
    let name = option.optional().ok_or_else(|| refusal("Couldn't parse DUPLICATE_POLICY"))?;
    Policy::named(name).map(Some).ok_or_else(|| refusal("Unknown DUPLICATE_POLICY"))
}

fn labels(args: Args) -> Result<Option<Vec<Label>>> {
    let label = |&[name, value]: &[&[u8]; 2]| {
        let is_sound = !name.is_empty()
            && !value.is_empty()
            && !until_zero(value).iter().any(|byte| b"(),".contains(byte));
        is_sound.then(|| (name.into(), value.into())).ok_or_else(|| refusal("Couldn't parse LABELS"))
    };
    args.after("LABELS").map(|mut option| option.rest().as_chunks().0.iter().map(label).collect()).transpose()
}

/// The labels if there are any, and `options` with what the command changes.
fn parse(args: Args, mut options: Options) -> Result<(Options, Option<Vec<Label>>)> {
    let labels = labels(args)?;
    if let Some(mut option) = args.after("RETENTION") {
        let retention = option.int().map_err(|_| refusal("Couldn't parse RETENTION"))?;
        options.retention =
            retention.try_into().map_err(|_| Error::fixed("TSDB: Couldn't parse RETENTION"))?;
    }
    if let Some(mut option) = args.after("CHUNK_SIZE") {
        let size = option.int().map_err(|_| refusal("Couldn't parse CHUNK_SIZE"))?;
        if !is_chunk_size(size) {
            return Err(Error::new(format!("ERR {BAD_CHUNK_SIZE}")));
        }
        options.chunk_size = size as usize;
    }
    if let Some(mut option) = args.after("ENCODING") {
        let name = option.optional().ok_or_else(|| args.wrong_count())?;
        options.encoding = Encoding::named(name).ok_or_else(|| refusal("unknown ENCODING parameter"))?;
    } else if args.after("UNCOMPRESSED").is_some() {
        options.encoding = Encoding::Uncompressed;
    }
    options.policy = policy(args, "DUPLICATE_POLICY")?.or(options.policy);
    if let Some(mut option) = args.after("IGNORE") {
        let both = option.int().ok().zip(option.optional().and_then(parse_double));
        let (time, value) = both.ok_or_else(|| refusal("Couldn't parse IGNORE"))?;
        if time < 0 || value < 0.0 {
            return Err(refusal("IGNORE arguments cannot be negative"));
        }
        options.ignore = (time as u64, value);
    }
    Ok((options, labels))
}

fn described(cx: &Context, key: &[u8], args: Args) -> Result<Series> {
    let (options, labels) = parse(args, settings::options(cx))?;
    Ok(Series::new(key, options, labels.unwrap_or_default()))
}

fn store(index: &mut Index, cx: &mut Context, series: Series) {
    let key = series.name.clone();
    index.add(cx.db, &key, series.labels());
    cx.set(&key, series, Ttl::Clear);
}

pub fn create(index: &mut Index, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let series = described(cx, key, args)?;
    writing(cx, key, |cx| {
        if cx.value_for_write(key).is_some() {
            return Err(refusal("key already exists"));
        }
        store(index, cx, series);
        cx.notify(key, Event::module("ts.create"));
        Ok(Reply::OK)
    })
}

/// Makes the series that a command adds to, with the rules of `ts-compaction-policy`.
pub fn create_for_sample(index: &mut Index, cx: &mut Context, key: &[u8], args: Args) -> Result<()> {
    let series = described(cx, key, args)?;
    store(index, cx, series);
    for compaction in settings::compactions(cx) {
        add_compaction(index, cx, key, &compaction)?;
    }
    Ok(())
}

fn add_compaction(index: &mut Index, cx: &mut Context, key: &[u8], compaction: &Compaction) -> Result<()> {
    let &Compaction { aggregator, buckets, .. } = compaction;
    let (name, duration) = (aggregator.name().to_ascii_uppercase(), buckets.duration.to_string());
    let alignment = if buckets.alignment > 0 { format!("_{}", buckets.alignment) } else { String::new() };
    let destination = [until_zero(key), format!("_{name}_{duration}{alignment}").as_bytes()].concat();
    writing(cx, &destination, |cx| {
        if cx.value_for_write(&destination).is_some() {
            return Ok(());
        }
        let source = found(cx.get_mut::<Series>(key))?;
        source.rules.push(Rule::new(&destination, aggregator, buckets));
        let added = [("aggregation", name), ("time_bucket", duration)]
            .map(|(name, value)| (name.into(), Bytes::from(value)));
        let labels = [source.labels(), &added].concat();
        let mut series = Series::new(&destination, settings::options_for(cx, compaction), labels);
        series.source = Some(key.into());
        store(index, cx, series);
        Ok(())
    })
}

pub fn alter(index: &mut Index, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    parse(args, settings::options(cx))?;
    writing(cx, key, |cx| {
        let db = cx.db;
        let series = found(cx.get_mut::<Series>(key))?;
        let (options, labels) = parse(args, series.options)?;
        series.options = Options { encoding: series.options.encoding, ..options };
        if let Some(labels) = labels {
            index.remove(db, key);
            index.add(db, key, &labels);
            series.set_labels(labels);
        }
        cx.notify(key, Event::module("ts.alter"));
        Ok(Reply::OK)
    })
}
