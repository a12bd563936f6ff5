//! The subcommands of CLUSTER that are about slots and their keys.

use super::member;
use crate::commands::shared::subcommand_syntax;
use crate::dispatch::cluster_rules::{listing, slot_of};
use crate::engine::Context;
use crate::engine::layout::SLOTS;
use crate::protocol::{Args, Error, Reply, Result};

const LAST_SLOT: i64 = SLOTS as i64 - 1;

pub(super) fn next_slot(args: &mut Args) -> Result<usize> {
    args.int_or(0..=LAST_SLOT, "ERR Invalid or out of range slot").map(|slot| slot as usize)
}

pub(super) fn keys<'a>(cx: &'a Context) -> impl Iterator<Item = &'a [u8]> {
    cx.keyspace().keys()
}

fn keys_in<'a>(cx: &'a Context, slot: i64) -> impl Iterator<Item = &'a [u8]> {
    keys(cx).filter(move |key| i64::from(slot_of(key)) == slot && listing(&cx.state)(key))
}

/// CLUSTER KEYSLOT key
pub fn keyslot(cx: &mut Context, mut args: Args) -> Result<Reply> {
    member(cx)?;
    Ok(u32::from(slot_of(args.next()?)).into())
}

/// CLUSTER COUNTKEYSINSLOT slot
pub fn countkeysinslot(cx: &mut Context, mut args: Args) -> Result<Reply> {
    member(cx)?;
    let slot = args.int()?;
    if !(0..=LAST_SLOT).contains(&slot) {
        return Err(Error::fixed("ERR Invalid slot"));
    }
    cx.expire_due();
    Ok(keys_in(cx, slot).count().into())
}

/// CLUSTER GETKEYSINSLOT slot count
pub fn getkeysinslot(cx: &mut Context, mut args: Args) -> Result<Reply> {
    member(cx)?;
    let (slot, count) = (args.int()?, args.int()?);
    if !(0..=LAST_SLOT).contains(&slot) || count < 0 {
        return Err(Error::fixed("ERR Invalid slot or number of keys"));
    }
    cx.expire_due();
    let found = keys_in(cx, slot).take(count as usize);
    Ok(cx.order().scramble::<1>(found.map(Reply::from).collect()).into())
}

/// CLUSTER SLOT-STATS <SLOTSRANGE start-slot end-slot | ORDERBY metric [LIMIT limit] [ASC | DESC]>
pub fn slot_stats(cx: &mut Context, mut args: Args) -> Result<Reply> {
    member(cx)?;
    cx.expire_due();
    let mut counts = vec![0usize; SLOTS];
    keys(cx).for_each(|key| counts[usize::from(slot_of(key))] += 1);
    let member = member(cx)?;
    let is_own = |&slot: &usize| member.owns(slot as u16);
    let slots = if args.remaining() == 3 && args.eat("SLOTSRANGE") {
        let (first, last) = (next_slot(&mut args)?, next_slot(&mut args)?);
        if first > last {
            let message = format!("ERR Start slot number {first} is greater than end slot number {last}");
            return Err(Error::new(message));
        }
        Vec::from_iter((first..=last).filter(is_own))
    } else if args.eat("ORDERBY") {
        let (limit, ascends) = ordering(args)?;
        let mut slots = Vec::from_iter((0..SLOTS).filter(is_own));
        slots.sort_by_key(|&slot| if ascends { counts[slot] } else { usize::MAX - counts[slot] });
        slots.truncate(limit);
        slots
    } else {
        return Err(subcommand_syntax(&args));
    };
    let describe = |slot: usize| Reply::Array(vec![slot.into(), Reply::map([("key-count", counts[slot])])]);
    Ok(Reply::array(slots.into_iter().map(describe)))
}

/// How many slots ORDERBY asks for, and whether the emptiest come first.
fn ordering(mut args: Args) -> Result<(usize, bool)> {
    const BAD_LIMIT: &str = "ERR Limit has to lie in between 1 and 16384 (maximum number of slots).";
    if !args.eat("KEY-COUNT") {
        return Err(Error::fixed("ERR Unrecognized sort metric for ORDERBY."));
    }
    let (mut limit, mut ascends) = (None, None);
    while let Some(option) = args.keyword() {
        let is_repeated = match &*option {
            b"LIMIT" if args.remaining() > 0 => {
                limit.replace(args.int_or(1..=SLOTS as i64, BAD_LIMIT)?).is_some()
            }
            b"ASC" => ascends.replace(true).is_some(),
            b"DESC" => ascends.replace(false).is_some(),
            _ => return Err(Error::SYNTAX),
        };
        if is_repeated {
            return Err(Error::fixed("ERR Multiple filters of the same type are disallowed."));
        }
    }
    Ok((limit.unwrap_or(16) as usize, ascends.unwrap_or(false)))
}
