//! Reading, counting, storing and removing ranges.

use std::ops::Range;

use super::bounds::{Bounds, By};
use super::{changed_members, entries_reply, store};
use crate::engine::{Context, Event};
use crate::memory;
use crate::protocol::{Args, Error, Reply, Result};
use crate::types::SortedSet;

macro_rules! variants {
    ($($handler:ident: $action:ident($($detail:expr),*);)*) => {$(
        pub fn $handler(cx: &mut Context, args: Args) -> Result<Reply> {
            $action(cx, args, $($detail),*)
        }
    )*};
}

variants! {
    zrange: read(None);
    zrevrange: read(Some((By::Rank, true)));
    zrangebyscore: read(Some((By::Score, false)));
    zrevrangebyscore: read(Some((By::Score, true)));
    zrangebylex: read(Some((By::Member, false)));
    zrevrangebylex: read(Some((By::Member, true)));
    zcount: count(By::Score);
    zlexcount: count(By::Member);
    zremrangebyrank: remove(By::Rank, "zremrangebyrank");
    zremrangebyscore: remove(By::Score, "zremrangebyscore");
    zremrangebylex: remove(By::Member, "zremrangebylex");
}

/// start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count] [WITHSCORES]
struct Query<'a> {
    bounds: Bounds<'a>,
    reverse: bool,
    offset: i64,
    /// Negative for no limit.
    count: i64,
    with_scores: bool,
}

impl<'a> Query<'a> {
    /// `implied` is the kind of range and whether it is reversed, where the command's name says so.
    #[inline]
    fn parse(mut args: Args<'a>, implied: Option<(By, bool)>, stores: bool) -> Result<Query<'a>> {
        let (first, second) = (args.next()?, args.next()?);
        let (mut by, mut reverse) = implied.unzip();
        let (mut offset, mut count, mut with_scores) = (0, -1, false);
        while let Some(option) = args.keyword() {
            match &*option {
                b"WITHSCORES" if !stores => with_scores = true,
                b"LIMIT" if args.remaining() >= 2 => (offset, count) = (args.int()?, args.int()?),
                b"REV" if reverse.is_none() => reverse = Some(true),
                b"BYSCORE" if by.is_none() => by = Some(By::Score),
                b"BYLEX" if by.is_none() => by = Some(By::Member),
                _ => return Err(Error::SYNTAX),
            }
        }
        let (by, reverse) = (by.unwrap_or(By::Rank), reverse.unwrap_or(false));
        match by {
            By::Rank if count != -1 => Err(Error::fixed(
                "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX",
            )),
            By::Member if with_scores => {
                Err(Error::fixed("ERR syntax error, WITHSCORES not supported in combination with BYLEX"))
            }
            _ => {
                let offset = if by == By::Rank { 0 } else { offset };
                Ok(Query {
                    bounds: Bounds::parse(by, first, second, reverse)?,
                    reverse,
                    offset,
                    count,
                    with_scores,
                })
            }
        }
    }

    #[inline]
    fn ranks(&self, set: &SortedSet) -> Range<usize> {
        let ranks = self.bounds.ranks(set, self.reverse);
        // A negative offset skips everything, and a negative count takes it.
        let skipped = usize::try_from(self.offset).unwrap_or(usize::MAX).min(ranks.len());
        let taken = usize::try_from(self.count).unwrap_or(usize::MAX).min(ranks.len() - skipped);
        let start = if self.reverse { ranks.end - skipped - taken } else { ranks.start + skipped };
        start..start + taken
    }
}

/// ZRANGE key start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count] [WITHSCORES]
fn read(cx: &mut Context, mut args: Args, implied: Option<(By, bool)>) -> Result<Reply> {
    let (key, query) = (args.next()?, Query::parse(args, implied, false)?);
    let Some(set) = cx.get::<SortedSet>(key)? else { return Ok(Reply::EMPTY) };
    let entries = set.range(query.ranks(set));
    if memory::is_limited() {
        Error::check_room(
            set.range(query.ranks(set)).map(|(member, _)| member.len() + Reply::ELEMENT_ROOM).sum(),
        )?;
    }
    Ok(match query.reverse {
        true => entries_reply(entries.rev(), query.with_scores),
        false => entries_reply(entries, query.with_scores),
    })
}

/// ZRANGESTORE destination source min max [BYSCORE | BYLEX] [REV] [LIMIT offset count]
pub fn zrangestore(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (destination, source, query) = (args.next()?, args.next()?, Query::parse(args, None, true)?);
    let (thresholds, mut result) = (cx.thresholds(), SortedSet::default());
    if let Some(set) = cx.get::<SortedSet>(source)? {
        let entries = set.range(query.ranks(set));
        if let Bounds::Ranks(..) = query.bounds {
            result.expect_members(entries.len(), &thresholds);
        }
        match query.reverse {
            true => result.extend(entries.rev(), &thresholds),
            false => result.extend(entries, &thresholds),
        }
    }
    Ok(store(cx, destination, result, Event::sorted_set("zrangestore")))
}

/// ZCOUNT key min max
fn count(cx: &mut Context, mut args: Args, by: By) -> Result<Reply> {
    let (key, bounds) = (args.next()?, Bounds::parse(by, args.next()?, args.next()?, false)?);
    Ok(cx.get::<SortedSet>(key)?.map_or(0, |set| bounds.ranks(set, false).len()).into())
}

/// ZREMRANGEBYSCORE key min max
fn remove(cx: &mut Context, mut args: Args, by: By, event: &'static str) -> Result<Reply> {
    let (key, bounds) = (args.next()?, Bounds::parse(by, args.next()?, args.next()?, false)?);
    let Some(set) = cx.get_mut::<SortedSet>(key)? else { return Ok(Reply::Int(0)) };
    let ranks = bounds.ranks(set, false);
    set.remove_range(ranks.clone());
    changed_members(cx, key, ranks.len(), Event::sorted_set(event));
    Ok(ranks.len().into())
}
