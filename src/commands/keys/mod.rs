//! Commands on keys of any type.

mod expire;
mod moving;
mod object;
pub(super) mod rows;

pub use expire::*;
pub use moving::*;
pub use object::*;

use super::shared::{Scan, replies};
use crate::dispatch::cluster_rules::listing;
use crate::engine::{Context, Event};
use crate::memory;
use crate::protocol::{Args, Error, Reply, Result, glob};

/// DEL key [key ...]
pub fn del(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let removed = args.rest().iter().filter_map(|key| cx.remove(key).map(|_| cx.changed(key, Event::DEL)));
    Ok(removed.count().into())
}

pub use del as unlink;

/// EXISTS key [key ...]
pub fn exists(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(args.rest().iter().filter(|key| cx.inspect(key).is_some()).count().into())
}

/// TOUCH key [key ...]
pub fn touch(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(args.rest().iter().filter(|key| cx.value(key).is_some()).count().into())
}

/// TYPE key
pub fn type_of(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let slot = cx.inspect(args.next()?);
    Ok(Reply::status(slot.map_or("none", |slot| cx.keyspace().value(slot).type_name())))
}

/// KEYS pattern
pub fn matching_keys(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let pattern = args.next()?;
    cx.expire_due();
    let is_listed = listing(&cx.state);
    let keys = cx.keyspace().keys().filter(|key| glob::selects(pattern, key) && is_listed(key));
    if memory::is_limited() {
        Error::check_room(keys.clone().count() * Reply::ELEMENT_ROOM)?;
    }
    Ok(cx.order().scramble::<1>(replies(keys)).into())
}

/// SCAN cursor [MATCH pattern] [COUNT count] [TYPE type]
pub fn scan(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (cursor, scan) = (Scan::cursor(&mut args)?, Scan::options(args)?);
    cx.expire_due();
    let (keyspace, is_listed) = (cx.keyspace(), listing(&cx.state));
    let step = keyspace.table().scan(cursor, scan.count);
    let selected =
        step.slots().map(|slot| (keyspace.key(slot), keyspace.value(slot))).filter(|(key, value)| {
            let type_name = value.type_name().as_bytes();
            scan.selects(key)
                && is_listed(key)
                && scan.type_name.is_none_or(|wanted| wanted.eq_ignore_ascii_case(type_name))
        });
    Ok(Scan::reply(step.next_cursor, cx.order().scramble::<1>(replies(selected.map(|(key, _)| key)))))
}

/// RANDOMKEY
pub fn randomkey(cx: &mut Context, _: Args) -> Result<Reply> {
    cx.expire_due();
    let slots = 0..cx.keyspace().table().len();
    let is_listed = |cx: &Context, slot| listing(&cx.state)(cx.keyspace().key(slot));
    let mut slot = cx.rng().choice(slots.clone());
    if slot.is_some_and(|slot| !is_listed(cx, slot)) {
        let listed = Vec::from_iter(slots.filter(|&slot| is_listed(cx, slot)));
        slot = cx.rng().choice(listed);
    }
    Ok(slot.map(|slot| cx.keyspace().key(slot)).into())
}
