//! The TDIGEST commands.

mod digest;
mod estimates;

pub use digest::TDigest;
use digest::{Centroid, Overflow};
use estimates::Estimates;

use crate::dispatch::table::prelude::*;
use crate::engine::{Context, Ttl};
use crate::modules::facts;
use crate::modules::opening::writing;
use crate::protocol::number::{parse_double, parse_int};
use crate::protocol::{Args, Argv, Error, Reply, Result};
use crate::types::Kind;

// TDIGEST.INFO shows whether reads have compressed the digest, so the race finder must not reorder it.
rows! { "tdigest";
    "tdigest.add" -3 "2.4.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "tdigest"] [key(1, RW)] => add,
        "key value [value ...]";
    "tdigest.byrank" -3 "2.4.0" [READONLY SHARES_KEYS] [READ FAST "tdigest"] [key(1, RO)] => by_rank::<false>,
        "key rank [rank ...]";
    "tdigest.byrevrank" -3 "2.4.0" [READONLY SHARES_KEYS] [READ FAST "tdigest"] [key(1, RO)] => by_rank::<true>,
        "key reverse_rank [reverse_rank ...]";
    "tdigest.cdf" -3 "2.4.0" [READONLY SHARES_KEYS] [READ FAST "tdigest"] [key(1, RO)] => cdf,
        "key value [value ...]";
    "tdigest.create" -2 "2.4.0" [WRITE DENYOOM SHARES_KEYS] [WRITE FAST "tdigest"] [key(1, RW)] => create,
        "key [COMPRESSION compression]";
    "tdigest.info" 2 "2.4.0" [READONLY] [READ FAST "tdigest"] [key(1, RO)] => info, "key";
    "tdigest.max" 2 "2.4.0" [READONLY SHARES_KEYS] [READ FAST "tdigest"] [key(1, RO)] => extreme::<true>, "key";
    "tdigest.merge" -4 "2.4.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "tdigest"] [key(1, RW), counted(2, 1, RO)] => merge,
        "destination numkeys source [source ...] [COMPRESSION compression] [OVERRIDE]";
    "tdigest.min" 2 "2.4.0" [READONLY SHARES_KEYS] [READ FAST "tdigest"] [key(1, RO)] => extreme::<false>, "key";
    "tdigest.quantile" -3 "2.4.0" [READONLY SHARES_KEYS] [READ FAST "tdigest"] [key(1, RO)] => quantile,
        "key quantile [quantile ...]";
    "tdigest.rank" -3 "2.4.0" [READONLY SHARES_KEYS] [READ FAST "tdigest"] [key(1, RO)] => rank::<false>,
        "key value [value ...]";
    "tdigest.reset" 2 "2.4.0" [WRITE DENYOOM SHARES_KEYS] [WRITE FAST "tdigest"] [key(1, RW)] => reset, "key";
    "tdigest.revrank" -3 "2.4.0" [READONLY SHARES_KEYS] [READ FAST "tdigest"] [key(1, RO)] => rank::<true>,
        "key value [value ...]";
    "tdigest.trimmed_mean" 4 "2.4.0" [READONLY SHARES_KEYS] [READ "tdigest"] [key(1, RO)] => trimmed_mean,
        "key low_cut_quantile high_cut_quantile";
}

const DEFAULT_COMPRESSION: i64 = 100;
const MISSING: Error = Error::fixed("ERR T-Digest: key does not exist");
const WRONG_KEYWORD: Error = Error::fixed("ERR T-Digest: wrong keyword");
const NO_MEMORY: Error = Error::fixed("ERR T-Digest: allocation failed");

impl From<Overflow> for Error {
    fn from(_: Overflow) -> Error {
        Error::fixed("ERR T-Digest: overflow detected")
    }
}

fn refusal(text: &str) -> Error {
    Error::new(format!("ERR T-Digest: {text}"))
}

fn double(word: &[u8], name: &str) -> Result<f64> {
    parse_double(word).ok_or_else(|| refusal(&format!("error parsing {name}")))
}

fn int(word: &[u8], name: &str) -> Result<i64> {
    parse_int(word).ok_or_else(|| refusal(&format!("error parsing {name}")))
}

fn positive(word: &[u8], name: &str) -> Result<i64> {
    Some(int(word, name)?)
        .filter(|&number| number > 0)
        .ok_or_else(|| refusal(&format!("{name} needs to be a positive integer")))
}

fn each<T>(words: Argv, read: impl Fn(&[u8]) -> Result<T>) -> Result<Vec<T>> {
    words.iter().map(|word| read(word)).collect()
}

fn existing<'a>(cx: &'a mut Context, key: &[u8]) -> Result<&'a TDigest> {
    cx.get(key)?.ok_or(MISSING)
}

/// A digest that this command has looked up, with what waited merged in. To Redis that is no write.
fn compressed<'a>(cx: &'a mut Context, key: &[u8]) -> Result<&'a TDigest> {
    if cx.peek(key).and_then(TDigest::of).is_some_and(TDigest::needs_compressing) {
        cx.get_mut::<TDigest>(key)?.ok_or(MISSING)?.compress();
    }
    cx.peek(key).and_then(TDigest::of).ok_or(MISSING)
}

fn create(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if !matches!(args.remaining(), 1 | 3) {
        return Err(args.wrong_count());
    }
    let key = args.next()?;
    writing(cx, key, |cx| {
        if cx.get_for_write::<TDigest>(key)?.is_some() {
            return Err(refusal("key already exists"));
        }
        let compression = match args.rest() {
            [] => DEFAULT_COMPRESSION,
            words => {
                Args::new(words, 0).after("COMPRESSION").ok_or(WRONG_KEYWORD)?;
                positive(words[1], "compression parameter")?
            }
        };
        cx.set(key, TDigest::new(compression).ok_or(NO_MEMORY)?, Ttl::Clear);
        Ok(Reply::OK)
    })
}

fn reset(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    writing(cx, key, |cx| {
        let digest = cx.get_mut::<TDigest>(key)?.ok_or(MISSING)?;
        *digest = TDigest::new(digest.compression).ok_or(NO_MEMORY)?;
        Ok(Reply::OK)
    })
}

fn add(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    writing(cx, key, |cx| {
        let digest = cx.get_mut::<TDigest>(key)?.ok_or(MISSING)?;
        let values = each(args.rest(), |word| {
            let finite = Some(double(word, "val parameter")?).filter(|value| value.is_finite());
            finite.ok_or_else(|| refusal("val parameter needs to be a finite number"))
        })?;
        values.into_iter().try_for_each(|mean| digest.add(Centroid { mean, weight: 1 }))?;
        Ok(Reply::OK)
    })
}

fn merge(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let own_compression = cx.get::<TDigest>(key)?.map(|digest| digest.compression);
    let count = positive(args.next()?, "numkeys")?;
    let sources = args.take(count as usize).map_err(|_| args.wrong_count())?;
    let options = Args::new(args.rest(), 0);
    let asked = options.after("COMPRESSION").map(|mut option| {
        positive(option.optional().ok_or_else(|| args.wrong_count())?, "compression parameter")
    });
    let (asked, overrides) = (asked.transpose()?, options.after("OVERRIDE").is_some());
    if options.remaining() > 0 && asked.is_none() && !overrides {
        return Err(WRONG_KEYWORD);
    }
    let mut largest = 0;
    for &source in sources {
        let digest =
            if source == key { own_compression.ok_or(MISSING)? } else { existing(cx, source)?.compression };
        largest = largest.max(digest);
    }
    let kept = own_compression.filter(|_| !overrides);
    let mut merged = TDigest::new(asked.or(kept).unwrap_or(largest))
        .ok_or_else(|| refusal("allocation of destination digest failed"))?;
    for source in kept.map(|_| key).iter().chain(sources) {
        merged.absorb(compressed(cx, source)?)?;
    }
    cx.remove(key);
    cx.set(key, merged, Ttl::Clear);
    cx.changed_quietly(key);
    Ok(Reply::OK)
}

fn extreme<const MAX: bool>(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let digest = existing(cx, args.next()?)?;
    let extreme = if MAX { digest.max } else { digest.min };
    Ok(if digest.weight() > 0 { extreme } else { f64::NAN }.into())
}

fn quantile(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    existing(cx, key)?;
    let quantiles = each(args.rest(), |word| {
        let quantile = Some(double(word, "quantile")?).filter(|quantile| (0.0..=1.0).contains(quantile));
        quantile.ok_or_else(|| refusal("quantile should be in [0,1]"))
    })?;
    let estimates = Estimates::of(compressed(cx, key)?);
    Ok(Reply::array(quantiles.into_iter().map(|quantile| estimates.quantile(quantile))))
}

fn cdf(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    existing(cx, key)?;
    let values = each(args.rest(), |word| double(word, "cdf"))?;
    let estimates = Estimates::of(compressed(cx, key)?);
    Ok(Reply::array(values.into_iter().map(|value| estimates.cdf(value))))
}

fn rank<const REVERSE: bool>(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let digest = existing(cx, key)?;
    let (range, total) = (digest.min..=digest.max, digest.weight());
    let values = each(args.rest(), |word| double(word, "value"))?;
    let estimated = values.iter().any(|value| range.contains(value));
    let estimates = if estimated { Some(Estimates::of(compressed(cx, key)?)) } else { None };
    Ok(Reply::array(values.into_iter().map(|value| match &estimates {
        Some(estimates) if range.contains(&value) => match estimates.cdf(value) * total as f64 {
            below if below.is_nan() => i64::MIN,
            below if REVERSE => (total as f64 - below.round()) as i64,
            below => (below - 0.5).ceil() as i64,
        },
        _ if total == 0 => -2,
        _ if (value < *range.start()) == REVERSE => total,
        _ => -1,
    })))
}

fn by_rank<const REVERSE: bool>(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let digest = existing(cx, key)?;
    let (first, total) = (if REVERSE { digest.max } else { digest.min }, digest.weight());
    let ranks = each(args.rest(), |word| {
        Some(int(word, "rank")?)
            .filter(|&rank| rank >= 0)
            .ok_or_else(|| refusal("rank needs to be non negative"))
    })?;
    let estimated = ranks.iter().any(|rank| (1..total).contains(rank));
    let estimates = if estimated { Some(Estimates::of(compressed(cx, key)?)) } else { None };
    Ok(Reply::array(ranks.into_iter().map(|rank| match &estimates {
        Some(estimates) if (1..total).contains(&rank) => {
            estimates.at_rank(if REVERSE { total - 1 - rank } else { rank })
        }
        _ if total == 0 => f64::NAN,
        _ if rank == 0 => first,
        _ if REVERSE => f64::NEG_INFINITY,
        _ => f64::INFINITY,
    })))
}

fn trimmed_mean(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    existing(cx, key)?;
    let (low, high) =
        (double(args.next()?, "low_cut_percentile")?, double(args.next()?, "high_cut_percentile")?);
    if !(0.0..=1.0).contains(&low) || !(0.0..=1.0).contains(&high) {
        return Err(refusal("low_cut_percentile and high_cut_percentile should be in [0,1]"));
    }
    if low >= high {
        return Err(refusal("low_cut_percentile should be lower than high_cut_percentile"));
    }
    Ok(Estimates::of(compressed(cx, key)?).trimmed_mean(low, high).into())
}

fn info(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(facts(existing(cx, args.next()?)?.facts()))
}
