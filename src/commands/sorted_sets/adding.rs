//! Adding members and changing their scores.

use smallvec::SmallVec;

use super::changed_members;
use crate::engine::{Context, Event};
use crate::protocol::{Args, Error, Reply, Result};
use crate::types::SortedSet;

#[derive(Clone, Copy, Default)]
pub struct AddOptions {
    pub only_new: bool,
    pub only_existing: bool,
    pub count_changed: bool,
    only_greater: bool,
    only_less: bool,
    increment: bool,
}

impl AddOptions {
    /// The score that a member is to have, if these options let it have one.
    #[inline]
    fn decide(self, old: Option<f64>, given: f64) -> Result<Option<f64>> {
        let Some(old) = old else { return Ok((!self.only_existing).then_some(given)) };
        let new = if self.increment { old + given } else { given };
        if self.only_new || (self.only_greater && new <= old) || (self.only_less && new >= old) {
            Ok(None)
        } else if new.is_nan() {
            Err(Error::fixed("ERR resulting score is not a number (NaN)"))
        } else {
            Ok(Some(new))
        }
    }
}

/// ZADD key [NX | XX] [GT | LT] [CH] [INCR] score member [score member ...]
pub fn zadd(cx: &mut Context, args: Args) -> Result<Reply> {
    parse_and_add(cx, args, AddOptions::default())
}

/// ZINCRBY key increment member
pub fn zincrby(cx: &mut Context, args: Args) -> Result<Reply> {
    parse_and_add(cx, args, AddOptions { increment: true, ..AddOptions::default() })
}

fn parse_and_add(cx: &mut Context, mut args: Args, mut options: AddOptions) -> Result<Reply> {
    let key = args.next()?;
    loop {
        *match () {
            _ if args.peek().and_then(<[u8]>::first).is_some_and(u8::is_ascii_digit) => break,
            _ if args.eat("NX") => &mut options.only_new,
            _ if args.eat("XX") => &mut options.only_existing,
            _ if args.eat("GT") => &mut options.only_greater,
            _ if args.eat("LT") => &mut options.only_less,
            _ if args.eat("CH") => &mut options.count_changed,
            _ if args.eat("INCR") => &mut options.increment,
            _ => break,
        } = true;
    }
    if args.remaining() == 0 || !args.remaining().is_multiple_of(2) {
        return Err(Error::SYNTAX);
    }
    if options.only_new && options.only_existing {
        return Err(Error::fixed("ERR XX and NX options at the same time are not compatible"));
    }
    if u8::from(options.only_new) + u8::from(options.only_greater) + u8::from(options.only_less) > 1 {
        return Err(Error::fixed("ERR GT, LT, and/or NX options at the same time are not compatible"));
    }
    if options.increment && args.remaining() > 2 {
        return Err(Error::fixed("ERR INCR option supports a single increment-element pair"));
    }
    let mut entries = SmallVec::<[_; 8]>::with_capacity(args.remaining() / 2);
    while args.remaining() > 0 {
        entries.push((args.double()?, args.next()?));
    }
    add_all(cx, key, &entries, options)
}

/// The work of ZADD once its scores and members have been read.
#[inline]
pub fn add_all(cx: &mut Context, key: &[u8], entries: &[(f64, &[u8])], options: AddOptions) -> Result<Reply> {
    let thresholds = cx.thresholds();
    let (mut added, mut changed, mut last_score) = (0, 0, Ok(None));
    let set = if options.only_existing { cx.get_mut(key)? } else { Some(cx.get_or_create(key)?) };
    if let Some(set) = set {
        SortedSet::expect_members(set, entries.len(), &thresholds);
        for &(score, member) in entries {
            let (old, new) = set.update(member, &thresholds, |old| {
                last_score = options.decide(old, score);
                *last_score.as_ref().ok()?
            });
            added += usize::from(old.is_none() && new.is_some());
            changed += usize::from(new.is_some() && new != old);
        }
    }
    let event = Event::sorted_set(if options.increment { "zincr" } else { "zadd" });
    changed_members(cx, key, changed, event);
    Ok(match options {
        AddOptions { increment: true, .. } => last_score?.into(),
        AddOptions { count_changed: true, .. } => changed.into(),
        _ => added.into(),
    })
}
