//! The TOPK commands.

mod sketch;

pub use sketch::TopK;

use crate::dispatch::table::prelude::*;
use crate::engine::{Context, Ttl};
use crate::modules::facts;
use crate::modules::opening::writing;
use crate::protocol::number::{parse_double, parse_int};
use crate::protocol::{Args, Error, Reply, Result, until_zero};

rows! { "topk";
    "topk.add" -3 "2.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "topk"] [key(1, RW)] => add, "key item [item ...]";
    "topk.count" -3 "2.0.0" [READONLY SHARES_KEYS] [READ "topk"] [key(1, RO)] => count, "key item [item ...]";
    "topk.incrby" -4 "2.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "topk"] [key(1, RW)] => incrby,
        "key item increment [item increment ...]";
    "topk.info" 2 "2.0.0" [READONLY SHARES_KEYS] [READ FAST "topk"] [key(1, RO)] => info, "key";
    "topk.list" -2 "2.0.0" [READONLY SHARES_KEYS] [READ "topk"] [key(1, RO)] => list, "key [WITHCOUNT]";
    "topk.query" -3 "2.0.0" [READONLY SHARES_KEYS] [READ "topk"] [key(1, RO)] => query, "key item [item ...]";
    "topk.reserve" -3 "2.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE FAST "topk"] [key(1, RW)] => reserve,
        "key topk [width depth decay]";
}

const MISSING: Error = Error::fixed("TopK: key does not exist");
const BAD_INCREMENT: Error = Error::fixed(concat!(
    "TopK: increment must be an integer greater or equal to 0",
    "                            and smaller or equal to 100,000"
));

fn reserve(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if !matches!(args.remaining(), 2 | 5) {
        return Err(args.wrong_count());
    }
    let key = args.next()?;
    writing(cx, key, |cx| {
        if cx.value_for_write(key).is_some() {
            return Err(Error::fixed("TopK: key already exists"));
        }
        let size = |args: &mut Args, error| args.int_or(1..=u32::MAX.into(), error).map(|size| size as u64);
        let k = size(&mut args, "TopK: invalid k")?;
        let (mut width, mut depth, mut decay) = (8, 7, 0.9);
        if args.remaining() > 0 {
            (width, depth) =
                (size(&mut args, "TopK: invalid width")?, size(&mut args, "TopK: invalid depth")?);
            decay = parse_double(args.next()?)
                .filter(|&decay| decay > 0.0 && decay <= 1.0)
                .ok_or(Error::fixed("TopK: invalid decay value. must be '<= 1' & '> 0'"))?;
        }
        let sketch = TopK::new(k, width, depth, decay);
        cx.set(
            key,
            sketch.ok_or(Error::fixed("ERR Insufficient memory to create topk data structure"))?,
            Ttl::Clear,
        );
        Ok(Reply::OK)
    })
}

/// The reply has the item that each has expelled, and ends at the first that has no valid amount.
fn increase<'a>(
    cx: &mut Context,
    key: &[u8],
    items: impl Iterator<Item = (&'a [u8], Option<u32>)>,
) -> Result<Reply> {
    writing(cx, key, |cx| {
        let mut rng = cx.rng().fork();
        let sketch = cx.get_mut::<TopK>(key)?.ok_or(MISSING)?;
        let mut replies = Vec::with_capacity(items.size_hint().0);
        for (item, amount) in items {
            let Some(amount) = amount else {
                replies.push(BAD_INCREMENT.into());
                break;
            };
            replies.push(sketch.increase(item, amount, &mut rng).as_deref().map(until_zero).into());
        }
        Ok(Reply::Array(replies))
    })
}

fn add(cx: &mut Context, mut args: Args) -> Result<Reply> {
    increase(cx, args.next()?, args.rest().iter().map(|&item| (item, Some(1))))
}

fn incrby(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let (pairs, []) = args.rest().as_chunks() else { return Err(args.wrong_count()) };
    let amount =
        |word| parse_int(word).filter(|amount| (0..=100_000).contains(amount)).map(|amount| amount as u32);
    increase(cx, key, pairs.iter().map(|&[item, word]| (item, amount(word))))
}

fn query(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let sketch = cx.get::<TopK>(args.next()?)?.ok_or(MISSING)?;
    Ok(Reply::array(args.rest().iter().map(|item| Reply::Bool(sketch.contains(item)))))
}

fn count(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let sketch = cx.get::<TopK>(args.next()?)?.ok_or(MISSING)?;
    Ok(Reply::array(args.rest().iter().map(|item| sketch.count(item))))
}

fn list(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, option) = (args.next()?, args.keyword());
    if args.remaining() > 0 {
        return Err(args.wrong_count());
    }
    if option
        .as_ref()
        .is_some_and(|option| option.len() != option.as_typed.len() || !b"WITHCOUNT".starts_with(option))
    {
        return Err(Error::fixed("WITHCOUNT keyword expected"));
    }
    let list = cx.get::<TopK>(key)?.ok_or(MISSING)?.list();
    let list = list.into_iter().map(|(item, count)| (until_zero(item), count));
    Ok(if option.is_some() { Reply::flatten(list).into() } else { Reply::array(list.map(|(item, _)| item)) })
}

fn info(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let sketch = cx.get::<TopK>(args.next()?)?.ok_or(MISSING)?;
    let sizes = [("k", sketch.k()), ("width", sketch.width), ("depth", sketch.depth())];
    let sizes = sizes.into_iter().map(|(name, size)| (name, Reply::from(size)));
    Ok(facts(sizes.chain([("decay", sketch.decay.into())])))
}
