//! The CMS commands.

mod sketch;

pub use sketch::CountMin;

use super::settings::is_error_rate;
use crate::dispatch::table::prelude::*;
use crate::engine::{Context, Ttl};
use crate::modules::facts;
use crate::modules::opening::writing;
use crate::protocol::number::{parse_double, parse_int};
use crate::protocol::{Args, Error, Reply, Result};
use crate::types::Kind;

rows! { "cms";
    "cms.incrby" -4 "2.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "cms"] [key(1, RW)] => incrby,
        "key item increment [item increment ...]";
    "cms.info" 2 "2.0.0" [READONLY SHARES_KEYS] [READ FAST "cms"] [key(1, RO)] => info, "key";
    "cms.initbydim" 4 "2.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE FAST "cms"] [key(1, RW)] => initbydim,
        "key width depth";
    "cms.initbyprob" 4 "2.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE FAST "cms"] [key(1, RW)] => initbyprob,
        "key error probability";
    "cms.merge" -4 "2.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "cms"] [key(1, RW)] => merge,
        "destination numkeys source [source ...] [WEIGHTS weight [weight ...]]";
    "cms.query" -3 "2.0.0" [READONLY SHARES_KEYS] [READ "cms"] [key(1, RO)] => query, "key item [item ...]";
}

const MISSING: Error = Error::fixed("CMS: key does not exist");

/// `shape` reads the width and the depth, once the key is known to be free.
fn create(cx: &mut Context, key: &[u8], shape: impl FnOnce() -> Result<(u64, u64)>) -> Result<Reply> {
    writing(cx, key, |cx| {
        if cx.value_for_write(key).is_some() {
            return Err(Error::fixed("CMS: key already exists"));
        }
        let (width, depth) = shape()?;
        if width.checked_mul(depth).and_then(|counters| counters.checked_mul(4)).is_none_or(|size| size == 0)
        {
            return Err(Error::fixed("CMS: invalid init arguments"));
        }
        let sketch =
            CountMin::new(width, depth).ok_or(Error::fixed("CMS: Insufficient memory to create the key"))?;
        cx.set(key, sketch, Ttl::Clear);
        Ok(Reply::OK)
    })
}

fn initbydim(cx: &mut Context, mut args: Args) -> Result<Reply> {
    create(cx, args.next()?, || {
        let width = args.int_or(1..=i64::MAX, "CMS: invalid width")?;
        Ok((width as u64, args.int_or(1..=i64::MAX, "CMS: invalid depth")? as u64))
    })
}

fn initbyprob(cx: &mut Context, mut args: Args) -> Result<Reply> {
    create(cx, args.next()?, || {
        let mut rate =
            |error| parse_double(args.next()?).filter(|&rate| is_error_rate(rate)).ok_or(Error::fixed(error));
        let (error, probability) =
            (rate("CMS: invalid overestimation value")?, rate("CMS: invalid prob value")?);
        // Redis works the depth out in single precision.
        Ok(((2.0 / error).ceil() as u64, ((probability as f32).log10() / 0.5f32.log10()).ceil() as u64))
    })
}

fn incrby(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let (pairs, []) = args.rest().as_chunks() else { return Err(args.wrong_count()) };
    writing(cx, key, |cx| {
        let sketch = cx.get_mut::<CountMin>(key)?.ok_or(MISSING)?;
        let amount = |[_, word]: &[&[u8]; 2]| {
            let amount = parse_int(word).ok_or(Error::fixed("CMS: Cannot parse number"))?;
            u64::try_from(amount).map_err(|_| Error::fixed("CMS: Number cannot be negative"))
        };
        let amounts = pairs.iter().map(amount).collect::<Result<Vec<_>>>()?;
        Ok(Reply::array(pairs.iter().zip(amounts).map(|([item, _], amount)| {
            match sketch.increase(item, amount) {
                u32::MAX => Error::fixed("CMS: INCRBY overflow").into(),
                count => Reply::from(count),
            }
        })))
    })
}

fn query(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let sketch = cx.get::<CountMin>(args.next()?)?.ok_or(MISSING)?;
    Ok(Reply::array(args.rest().iter().map(|item| sketch.count(item))))
}

fn merge(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    writing(cx, key, |cx| {
        let shape = cx.get_for_write::<CountMin>(key)?.ok_or(MISSING)?.shape();
        let count = args.int().map_err(|_| Error::fixed("CMS: invalid numkeys"))?;
        if count < 1 {
            return Err(Error::fixed("CMS: Number of keys must be positive"));
        }
        let count = count as usize;
        let mut weights = args.after("WEIGHTS");
        match weights {
            None if args.remaining() != count => return Err(Error::fixed("CMS: wrong number of keys")),
            Some(weights) if weights.remaining() != count || args.remaining() != 2 * count + 1 => {
                return Err(Error::fixed("CMS: wrong number of keys/weights"));
            }
            _ => {}
        }
        let mut sources = Vec::new();
        for &source in args.take(count)? {
            let weight = weights.as_mut().map_or(Ok(1), Args::int);
            sources.push((source, weight.map_err(|_| Error::fixed("CMS: invalid weight value"))?));
            if cx.get::<CountMin>(source)?.ok_or(MISSING)?.shape() != shape {
                return Err(Error::fixed("CMS: width/depth is not equal"));
            }
        }
        let sketch = |key| cx.peek(key).and_then(CountMin::of).ok_or(MISSING);
        let parts = sources.into_iter().map(|(source, weight)| Ok((sketch(source)?, weight)));
        let sum = sketch(key)?.sum(&parts.collect::<Result<Vec<_>>>()?);
        *cx.get_mut(key)?.ok_or(MISSING)? = sum.ok_or(Error::fixed("CMS: MERGE overflow"))?;
        Ok(Reply::OK)
    })
}

fn info(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(facts(cx.get::<CountMin>(args.next()?)?.ok_or(MISSING)?.facts()))
}
