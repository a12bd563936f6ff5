//! A slot moves from one shard of a cluster to another.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::mail::Mail;
use super::{Topology, member, member_mut};
use crate::dispatch::{self, cluster_rules::slot_of};
use crate::engine::layout::{Layout, NodeIndex};
use crate::engine::membership::{Contents, Network};
use crate::engine::pubsub::Topic;
use crate::engine::{Cause, ClientKey, Context, Event, Patient, Peer, State};
use crate::protocol::{Bytes, Reply};

/// Each of these is done on the primary that owns the slot.
impl Topology {
    pub fn begin_migration(&self, slot: u16, target: usize) {
        self.office.lock().amend(|layout| {
            let source = layout.owner(slot);
            layout.migrating.insert((slot, source), target);
            layout.importing.insert((slot, target), source);
        });
    }

    /// Moves those of `keys` that exist, as MIGRATE does.
    pub fn migrate_keys(&self, cx: &mut Context, slot: u16, keys: Vec<Bytes>) {
        let Some(target) = member(&cx.state).migrates(slot) else { return };
        let take = |key: Bytes| {
            cx.find(&key)?;
            let contents = cx.state.contents(0, &key)?;
            cx.put_contents(&key, None, Some(Cause::Written(Some(Event::DEL))));
            Some((key, contents))
        };
        let moved = keys.into_iter().filter_map(take).collect();
        self.office.lock().post_to_primary(target, Mail::Keys(moved));
    }

    /// Moves the keys that are left, and then the slot.
    pub fn finish_migration(&self, cx: &mut Context, slot: u16) {
        let keys = cx.keyspace().keys();
        let keys = keys.filter(|key| slot_of(key) == slot).map(Bytes::from).collect();
        self.migrate_keys(cx, slot, keys);
        let source = member(&cx.state).shard_number();
        self.office.lock().amend(|layout| {
            let Some(target) = layout.migrating.remove(&(slot, source)) else { return };
            layout.settle(slot, target);
            layout.assign(slot, target);
        });
    }
}

impl Topology {
    /// For MIGRATE, whose node stays locked so that its keys cannot change. The addressee's turns visit nobody,
    /// since that might lead back; the end of the caller's turn does it.
    pub(super) fn run_on(
        &self,
        node: NodeIndex,
        peer: Peer,
        commands: &[Vec<Bytes>],
        timeout: Duration,
    ) -> Option<Vec<Reply>> {
        let (engine, mut caller, deadline) =
            (self.engines[node].upgrade()?, Patient, Instant::now() + timeout);
        loop {
            if let Some(state) = engine.try_lock().filter(|state| state.script.is_none()) {
                let mut cx = Context::of_locked(state, State::OWN_CLIENT, &mut caller);
                let own = member_mut(&mut cx.state);
                own.is_visited = true;
                if self.has_mail(own) {
                    continue;
                }
                if !own.awaits_values {
                    let client = cx.state.connect(peer).ok()?;
                    let replies = cx.as_client(client, |cx| {
                        let words =
                            commands.iter().map(|command| Vec::from_iter(command.iter().map(|word| &**word)));
                        words.map(|argv| dispatch::execute(cx, &argv)).collect()
                    });
                    cx.state.disconnect(client);
                    return replies;
                }
            }
            (Instant::now() < deadline).then(|| std::thread::sleep(Duration::from_micros(200)))?;
        }
    }
}

/// A primary deletes the keys that it still has in a slot that another shard has claimed.
pub(super) fn drop_lost_slots(cx: &mut Context, before: &Layout) {
    let member = member(&cx.state);
    let (own, after) = (member.shard_number(), &member.layout);
    if !member.is_primary() || Arc::ptr_eq(&before.owners, &after.owners) {
        return;
    }
    let is_lost = |slot| before.owner(slot) == own && after.owner(slot) != own;
    if (0..after.owners.len() as u16).any(is_lost) {
        let keys = cx.keyspace().keys();
        for key in Vec::from_iter(keys.filter(|key| is_lost(slot_of(key))).map(Bytes::from)) {
            cx.put_contents(&key, None, Some(Cause::Written(None)));
        }
    }
}

pub(super) fn import(cx: &mut Context, keys: Vec<(Bytes, Contents)>) {
    for (key, contents) in keys {
        cx.put_contents(&key, Some(contents), Some(Cause::Written(Some(Event::generic("restore")))));
    }
}

/// Unsubscribes a client from the shard channels whose slots have gone to another shard.
pub(super) fn end_foreign_subscriptions(state: &mut State, client: ClientKey) {
    let member = member(state);
    let channels = state.clients[client].subscriptions.names(Topic::Shard);
    let foreign = channels.filter(|channel| member.layout.owner(slot_of(channel)) != member.shard_number());
    for channel in Vec::from_iter(foreign.cloned()) {
        state.unsubscribe(client, Topic::Shard, &channel);
        let (left, size) = (state.clients[client].subscriptions.names(Topic::Shard).len(), channel.len());
        state.deliver(client, Reply::Push(vec!["sunsubscribe".into(), channel.into(), left.into()]), size);
    }
}
