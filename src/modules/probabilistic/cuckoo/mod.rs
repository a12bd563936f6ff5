//! The CF commands.

mod filter;

use std::ops::RangeInclusive;

pub use filter::Cuckoo;
use filter::{Refusal, Shape};

use super::settings::{self, BUCKET_SIZES, CAPACITIES, EXPANSIONS, ITERATIONS, shown};
use super::storage::{MAX_PIECE, locate};
use super::{EXISTS, NOT_FOUND, UNKNOWN_ARGUMENT};
use crate::dispatch::table::prelude::*;
use crate::engine::{Context, Ttl};
use crate::modules::facts;
use crate::modules::opening::writing;
use crate::protocol::number::parse_int;
use crate::protocol::{Args, Error, Protocol, Reply, Result};

rows! { "cf";
    "cf.add" 3 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "cuckoo"] [key(1, RW)] => add::<false>, "key item";
    "cf.addnx" 3 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "cuckoo"] [key(1, RW)] => add::<true>, "key item";
    "cf.compact" -1 "1.0.0" [READONLY FAST SHARES_KEYS] [READ "cuckoo"] [key(1, RW | ACCESS | UPDATE)] => compact,
        "key";
    "cf.count" 3 "1.0.0" [READONLY FAST SHARES_KEYS] [READ "cuckoo"] [key(1, RO)] => count, "key item";
    "cf.debug" -1 "1.0.0" [READONLY FAST SHARES_KEYS] [READ "cuckoo"] [key(1, RW | ACCESS | UPDATE)] => debug, "key";
    "cf.del" 3 "1.0.0" [WRITE FAST SHARES_KEYS] [WRITE "cuckoo"] [key(1, RW)] => del, "key item";
    "cf.exists" 3 "1.0.0" [READONLY FAST SHARES_KEYS] [READ "cuckoo"] [key(1, RO)] => exists, "key item";
    "cf.info" 2 "1.0.0" [READONLY FAST SHARES_KEYS] [READ FAST "cuckoo"] [key(1, RO)] => info, "key";
    "cf.insert" -4 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "cuckoo"] [key(1, RW)] => insert::<false>,
        "key [CAPACITY capacity] [NOCREATE] ITEMS item [item ...]";
    "cf.insertnx" -4 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "cuckoo"] [key(1, RW)] => insert::<true>,
        "key [CAPACITY capacity] [NOCREATE] ITEMS item [item ...]";
    "cf.loadchunk" 4 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "cuckoo"] [key(1, RW)] => loadchunk,
        "key iterator data";
    "cf.mexists" -3 "1.0.0" [READONLY FAST SHARES_KEYS] [READ "cuckoo"] [key(1, RO)] => mexists,
        "key item [item ...]";
    "cf.reserve" -3 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE FAST "cuckoo"] [key(1, RW)] => reserve,
        "key capacity [BUCKETSIZE bucketsize] [MAXITERATIONS maxiterations] [EXPANSION expansion]";
    "cf.scandump" 3 "1.0.0" [READONLY FAST SHARES_KEYS] [READ "cuckoo"] [key(1, RW)] => scandump, "key iterator";
}

const BAD_CAPACITY: Error = Error::fixed("Bad capacity");
const INVALID_POSITION: Error = Error::fixed("Invalid position");
const NO_MEMORY: Error = Error::fixed("ERR Insufficient memory");

/// A filter as it is asked for.
#[derive(Clone, Copy)]
struct Request {
    capacity: i64,
    bucket_size: i64,
    max_iterations: i64,
    expansion: i64,
}

impl Request {
    fn default(cx: &Context) -> Request {
        Request {
            capacity: settings::int(cx, &settings::CF_INITIAL_SIZE),
            bucket_size: settings::int(cx, &settings::CF_BUCKET_SIZE),
            max_iterations: settings::int(cx, &settings::CF_MAX_ITERATIONS),
            expansion: settings::int(cx, &settings::CF_EXPANSION_FACTOR),
        }
    }

    /// `least` is how the error spells the least capacity.
    fn check_capacity(&self, least: &str) -> Result<()> {
        let most = *CAPACITIES.end();
        if (2 * self.bucket_size..=most).contains(&self.capacity) {
            return Ok(());
        }
        Err(Error::new(format!("Capacity must be in the range [{least}, {most}]")))
    }

    fn create(self, cx: &mut Context, key: &[u8]) -> Result<()> {
        let shape = Shape {
            buckets: ((self.capacity / self.bucket_size) as u64).next_power_of_two(),
            bucket_size: self.bucket_size as u64,
            max_iterations: self.max_iterations as u64,
            expansion: if self.expansion == 0 { 0 } else { (self.expansion as u64).next_power_of_two() },
        };
        let cuckoo =
            Cuckoo::new(shape).map_err(|_| Error::fixed("ERR Insufficient memory to create filter"))?;
        cx.set(key, cuckoo, Ttl::Clear);
        Ok(())
    }
}

fn option(args: Args, name: &str, range: RangeInclusive<i64>, value: &mut i64) -> Result<()> {
    if let Some(mut option) = args.after(name) {
        *value = option.int().map_err(|_| Error::new(format!("Couldn't parse {name}")))?;
        if !range.contains(value) {
            return Err(Error::new(format!("{name}: value must be in the range {}", shown(&range))));
        }
    }
    Ok(())
}

fn reserve(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if args.remaining() % 2 == 1 {
        return Err(args.wrong_count());
    }
    let key = args.next()?;
    let mut request =
        Request { capacity: parse_int(args.next()?).ok_or(BAD_CAPACITY)?, ..Request::default(cx) };
    option(args, "MAXITERATIONS", ITERATIONS, &mut request.max_iterations)?;
    option(args, "BUCKETSIZE", BUCKET_SIZES, &mut request.bucket_size)?;
    option(args, "EXPANSION", EXPANSIONS, &mut request.expansion)?;
    request.check_capacity("2 * BUCKETSIZE")?;
    writing(cx, key, |cx| match cx.get_for_write::<Cuckoo>(key)? {
        Some(_) => Err(EXISTS),
        None => request.create(cx, key).map(|()| Reply::OK),
    })
}

/// Adds to the filter at `key`. If there is none, `request` says what to make.
fn adding(
    cx: &mut Context,
    key: &[u8],
    request: impl FnOnce(&Context) -> Result<Request>,
    add: impl FnOnce(&mut Cuckoo) -> Result<Reply>,
) -> Result<Reply> {
    writing(cx, key, |cx| {
        if cx.get_for_write::<Cuckoo>(key)?.is_none() {
            request(cx)?.create(cx, key)?;
        }
        let max_tables = settings::int(cx, &settings::CF_MAX_EXPANSIONS) as usize;
        let cuckoo = cx.get_mut::<Cuckoo>(key)?.ok_or(NOT_FOUND)?;
        if cuckoo.tables.len() >= max_tables {
            return Err(Error::fixed("Maximum expansions reached"));
        }
        add(cuckoo)
    })
}

fn add_one(cuckoo: &mut Cuckoo, item: &[u8], only_new: bool) -> Result<bool, Refusal> {
    if only_new && cuckoo.count(item) > 0 { Ok(false) } else { cuckoo.add(item).map(|()| true) }
}

fn add<const ONLY_NEW: bool>(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, item) = (args.next()?, args.next()?);
    let add = |cuckoo: &mut Cuckoo| match add_one(cuckoo, item, ONLY_NEW) {
        Ok(added) => Ok(Reply::Bool(added)),
        Err(Refusal::Full) => Err(Error::fixed("Filter is full")),
        Err(Refusal::TooLarge) => Err(NO_MEMORY),
    };
    adding(cx, key, |cx| Ok(Request::default(cx)), add)
}

fn insert<const ONLY_NEW: bool>(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let (mut request, mut creates) = (Request::default(cx), true);
    loop {
        // An option is known by its first letter.
        let option = args.optional().ok_or_else(|| args.wrong_count())?;
        match option.first().map(u8::to_ascii_uppercase) {
            Some(b'I' | b'C') if args.remaining() == 0 => return Err(args.wrong_count()),
            Some(b'I') => break,
            Some(b'C') => {
                request.capacity = parse_int(args.next()?).ok_or(BAD_CAPACITY)?;
                request.check_capacity("cf-bucket-size * 2")?;
            }
            Some(b'N') => creates = false,
            _ => return Err(UNKNOWN_ARGUMENT),
        }
    }
    let booleans = !ONLY_NEW && cx.protocol() == Protocol::Resp3;
    let add = |cuckoo: &mut Cuckoo| {
        Ok(Reply::array(args.rest().iter().map(|item| match add_one(cuckoo, item, ONLY_NEW) {
            Err(Refusal::TooLarge) => NO_MEMORY.into(),
            outcome if booleans => Reply::Bool(outcome.is_ok()),
            outcome => Reply::Int(outcome.map_or(-1, i64::from)),
        })))
    };
    adding(cx, key, |_| creates.then_some(request).ok_or(NOT_FOUND), add)
}

/// Counts in the filter at `key`. A key of another type is as good as none.
fn counter<'a>(cx: &'a mut Context, key: &[u8]) -> impl Fn(&[u8]) -> usize + 'a {
    let cuckoo = cx.get::<Cuckoo>(key).unwrap_or(None);
    move |item| cuckoo.map_or(0, |cuckoo| cuckoo.count(item))
}

fn count(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(counter(cx, args.next()?)(args.next()?).into())
}

fn exists(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(Reply::Bool(counter(cx, args.next()?)(args.next()?) > 0))
}

fn mexists(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let count = counter(cx, args.next()?);
    Ok(Reply::array(args.rest().iter().map(|item| Reply::Bool(count(item) > 0))))
}

fn del(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, item) = (args.next()?, args.next()?);
    writing(cx, key, |cx| {
        let cuckoo = cx.get_mut::<Cuckoo>(key).unwrap_or(None).ok_or(Error::fixed("Not found"))?;
        Ok(Reply::Bool(cuckoo.remove(item)))
    })
}

fn compact(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.only()?;
    writing(cx, key, |cx| {
        let cuckoo = cx.get_mut::<Cuckoo>(key).unwrap_or(None);
        cuckoo.ok_or(Error::fixed("Cuckoo filter was not found"))?.compact(true);
        Ok(Reply::OK)
    })
}

fn info(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(facts(cx.get::<Cuckoo>(args.next()?)?.ok_or(NOT_FOUND)?.facts()))
}

fn debug(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let Cuckoo { tables, shape, items, deletions, .. } = cx.get(args.only()?)?.ok_or(NOT_FOUND)?;
    let (Shape { buckets, bucket_size, max_iterations, expansion }, tables) = (shape, tables.len());
    let counts = format!("bktsize:{bucket_size} buckets:{buckets} items:{items} deletes:{deletions}");
    Ok(format!("{counts} filters:{tables} max_iterations:{max_iterations} expansion:{expansion}").into())
}

/// The iterator is 0 for the header, and then one more than the number of bytes given so far.
fn scandump(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let iterator = args.int_or(0..=i64::MAX, "Invalid position")? as u64;
    let cuckoo = cx.get::<Cuckoo>(key)?.ok_or(NOT_FOUND)?;
    let place = locate(cuckoo.tables.iter().map(Vec::len), iterator.saturating_sub(1));
    let Some((table, start)) = place.filter(|_| cuckoo.items > 0) else {
        return Ok(Reply::Array(vec![0.into(), Reply::Nil]));
    };
    if iterator == 0 {
        return Ok(Reply::Array(vec![1.into(), cuckoo.header().into()]));
    }
    let table = &cuckoo.tables[table];
    let piece =
        if table.len() <= MAX_PIECE { table } else { &table[start..table.len().min(start + MAX_PIECE)] };
    Ok(Reply::Array(vec![(iterator + piece.len() as u64).into(), piece.into()]))
}

fn loadchunk(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, iterator, piece) = (args.next()?, args.next()?, args.next()?);
    writing(cx, key, |cx| {
        let found = cx.get_mut::<Cuckoo>(key);
        match (parse_int(iterator).filter(|&iterator| iterator != 0).ok_or(INVALID_POSITION)?, found?) {
            (1, Some(_)) => return Err(EXISTS),
            (1, None) if piece.len() != Cuckoo::HEADER_SIZE => return Err(Error::fixed("Invalid header")),
            (1, None) => {
                let cuckoo = Cuckoo::from_header(piece).ok_or(Error::fixed("Couldn't create filter!"))?;
                cx.set(key, cuckoo, Ttl::Clear);
            }
            (_, None) => return Err(NOT_FOUND),
            (iterator, Some(cuckoo)) => {
                load_piece(cuckoo, iterator, piece).ok_or(Error::fixed("Couldn't load chunk!"))?;
            }
        }
        Ok(Reply::OK)
    })
}

fn load_piece(cuckoo: &mut Cuckoo, iterator: i64, piece: &[u8]) -> Option<()> {
    let offset = u64::try_from(iterator).ok()?.checked_sub(1 + piece.len() as u64)?;
    let (table, start) = locate(cuckoo.tables.iter().map(Vec::len), offset).filter(|_| !piece.is_empty())?;
    cuckoo.tables[table].get_mut(start..start + piece.len())?.copy_from_slice(piece);
    Some(())
}
