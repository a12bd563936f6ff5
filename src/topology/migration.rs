//! A slot moves from one shard of a cluster to another.

use std::sync::Arc;

use super::mail::Mail;
use super::{Topology, member};
use crate::dispatch::cluster_rules::slot_of;
use crate::engine::membership::Contents;
use crate::engine::pubsub::Topic;
use crate::engine::{Cause, ClientKey, Context, Event, State};
use crate::protocol::{Bytes, Reply};

/// Each of these is done on the primary that owns the slot.
impl Topology {
    pub fn begin_migration(&self, slot: u16, target: usize) {
        self.office.lock().amend(|layout| _ = layout.migrations.insert(slot, target));
    }

    /// Moves those of `keys` that exist, as MIGRATE does.
    pub fn migrate_keys(&self, cx: &mut Context, slot: u16, keys: Vec<Bytes>) {
        let Some(&target) = self.layout().migrations.get(&slot) else { return };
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
        let keys = cx.keyspace().table().entries().iter().map(|entry| &entry.0);
        let keys = keys.filter(|key| slot_of(key) == slot).cloned().collect();
        self.migrate_keys(cx, slot, keys);
        self.office.lock().amend(|layout| {
            let Some(target) = layout.migrations.remove(&slot) else { return };
            Arc::make_mut(&mut layout.owners)[usize::from(slot)] = target as u16;
        });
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
