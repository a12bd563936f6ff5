//! The subcommands of CLUSTER that change who serves a slot. The other nodes learn of a claim at once.

use std::collections::BTreeSet;

use super::describing::node_with_id;
use super::member;
use super::slots::{keys, next_slot};
use crate::dispatch::cluster_rules::slot_of;
use crate::engine::Context;
use crate::engine::layout::{Layout, SLOTS};
use crate::engine::membership::Member;
use crate::protocol::{Args, Error, Reply, Result};

fn reshape(cx: &mut Context, change: impl Fn(&mut Layout)) -> Result<Reply> {
    if let Some(member) = cx.state.member.as_deref_mut() {
        member.network.clone().reshape(member, &change);
    }
    Ok(Reply::OK)
}

/// The slots that a node is to claim, or to forget.
#[derive(Default)]
struct Selection<const CLAIMS: bool>(BTreeSet<u16>);

impl<const CLAIMS: bool> Selection<CLAIMS> {
    fn add(&mut self, member: &Member, slot: usize) -> Result<()> {
        let fault = match (member.is_unassigned(slot as u16), CLAIMS) {
            (false, true) => "is already busy",
            (true, false) => "is already unassigned",
            _ if !self.0.insert(slot as u16) => "specified multiple times",
            _ => return Ok(()),
        };
        Err(Error::new(format!("ERR Slot {slot} {fault}")))
    }

    fn apply(self, cx: &mut Context) -> Result<Reply> {
        let (node, shard) = member(cx).map(|member| (member.node, member.shard_number()))?;
        reshape(cx, |layout| {
            for &slot in &self.0 {
                layout.importing.remove(&(slot, shard));
                if CLAIMS {
                    layout.assign(slot, shard);
                } else {
                    layout.unassigned.insert((node, slot));
                }
            }
        })
    }
}

/// CLUSTER ADDSLOTS slot [slot ...], and CLUSTER DELSLOTS
pub fn assign<const CLAIMS: bool>(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (member, mut selection) = (member(cx)?, Selection::<CLAIMS>::default());
    let slots = (0..args.remaining()).map(|_| next_slot(&mut args)).collect::<Result<Vec<_>>>()?;
    slots.into_iter().try_for_each(|slot| selection.add(member, slot))?;
    selection.apply(cx)
}

/// CLUSTER ADDSLOTSRANGE start-slot end-slot [start-slot end-slot ...], and CLUSTER DELSLOTSRANGE
pub fn assign_ranges<const CLAIMS: bool>(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (member, mut selection) = (member(cx)?, Selection::<CLAIMS>::default());
    if args.remaining() % 2 == 1 {
        return Err(Error::arity(if CLAIMS { "cluster|addslotsrange" } else { "cluster|delslotsrange" }));
    }
    while args.remaining() > 0 {
        let (first, last) = (next_slot(&mut args)?, next_slot(&mut args)?);
        if first > last {
            let message = format!("ERR start slot number {first} is greater than end slot number {last}");
            return Err(Error::new(message));
        }
        (first..=last).try_for_each(|slot| selection.add(member, slot))?;
    }
    selection.apply(cx)
}

/// CLUSTER FLUSHSLOTS
pub fn flushslots(cx: &mut Context, _: Args) -> Result<Reply> {
    member(cx)?;
    cx.expire_due();
    if keys(cx).next().is_some() {
        return Err(Error::fixed("ERR DB must be empty to perform CLUSTER FLUSHSLOTS."));
    }
    let member = member(cx)?;
    let own = (0..SLOTS as u16).filter(|&slot| member.is_primary() && member.owns(slot));
    Selection::<false>(own.collect()).apply(cx)
}

/// CLUSTER SETSLOT slot <IMPORTING node-id | MIGRATING node-id | NODE node-id | STABLE>
pub fn setslot(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let member = member(cx)?;
    if !member.is_primary() {
        return Err(Error::fixed("ERR Please use SETSLOT only with masters."));
    }
    let (slot, own) = (next_slot(&mut args)? as u16, member.shard_number());
    let known =
        |id| node_with_id(member, id).map_err(|_| Error::quoting("ERR I don't know about node ", id, ""));
    let shard_of = |node| {
        let shard = member.layout.shards.iter().position(|shard| shard.primary == node);
        shard.ok_or(Error::fixed("ERR Target node is not a master"))
    };
    match (args.keyword().as_deref(), args.rest()) {
        (Some(b"STABLE"), []) => reshape(cx, |layout| layout.settle(slot, own)),
        (Some(b"MIGRATING"), [_]) if !member.owns(slot) => {
            Err(Error::new(format!("ERR I'm not the owner of hash slot {slot}")))
        }
        (Some(b"MIGRATING"), [id]) => {
            let target = shard_of(known(id)?)?;
            reshape(cx, |layout| _ = layout.migrating.insert((slot, own), target))
        }
        (Some(b"IMPORTING"), [_]) if member.owns(slot) => {
            Err(Error::new(format!("ERR I'm already the owner of hash slot {slot}")))
        }
        (Some(b"IMPORTING"), [id]) => {
            let source = shard_of(known(id)?)?;
            reshape(cx, |layout| _ = layout.importing.insert((slot, own), source))
        }
        (Some(b"NODE"), [id]) => {
            let owner = shard_of(node_with_id(member, id)?)?;
            set_owner(cx, slot, owner)
        }
        _ => Err(Error::fixed("ERR Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP")),
    }
}

fn set_owner(cx: &mut Context, slot: u16, owner: usize) -> Result<Reply> {
    cx.expire_due();
    let member = member(cx)?;
    let (node, own, has_keys) =
        (member.node, member.shard_number(), keys(cx).any(|key| slot_of(key) == slot));
    if member.owns(slot) && owner != own && has_keys {
        return Err(Error::new(format!(
            "ERR Can't assign hashslot {slot} to a different node while I still hold keys for this hash slot."
        )));
    }
    // What a third node is told gives way to what the two concerned say.
    let is_concerned = owner == own || member.layout.owner(slot) == own;
    reshape(cx, |layout| {
        layout.unassigned.remove(&(node, slot));
        if !has_keys {
            layout.migrating.remove(&(slot, own));
        }
        if owner == own {
            layout.importing.remove(&(slot, own));
        }
        if is_concerned {
            layout.assign(slot, owner);
        }
    })
}
