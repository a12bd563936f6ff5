//! A replica takes its primary's place.

use super::mail::Mail;
use super::{Topology, member, member_mut};
use crate::engine::layout::NodeIndex;
use crate::engine::membership::{Failover, Mode};
use crate::engine::pubsub::Topic;
use crate::engine::{Context, Hangup, State};
use crate::protocol::{Error, Reply};

const SWITCH_EVENT: &str = "+switch-master";

impl Topology {
    /// Done on the primary. Returns false, having changed nothing, if this is not the primary of that replica.
    pub fn fail_over(&self, cx: &mut Context, failover: Failover) -> bool {
        let own = member(&cx.state);
        let (old, new, number) = (own.node, failover.to, own.shard_number());
        let shard = self.layout().shards[number].clone();
        if shard.primary != old || !shard.replicas.contains(&new) {
            return false;
        }
        if shard.lags == 0 || failover.catches_up || own.owes_values {
            self.send_journal(cx);
        }
        let (own, mut office) = (member_mut(&mut cx.state), self.office.lock());
        let loses_writes = !std::mem::take(&mut own.journal).is_empty();
        office.amend(|layout| {
            layout.epoch += 1;
            let shard = &mut layout.shards[number];
            shard.previous = Some((shard.epoch, layout.nodes[new].offset()));
            (shard.primary, shard.epoch) = (new, layout.epoch);
            shard.replicas.retain(|&replica| replica != new);
            shard.replicas.push(old);
        });
        if loses_writes {
            office.post(new, Mail::Resynchronize(old));
        }
        if cx.state.options.mode == Mode::Replicated {
            office.post_to_all(0..self.engines.len(), &Mail::Switched(old, new));
            // A Sentinel drops the clients of every node that it reconfigures.
            if failover.drops_clients {
                office.post_to_all(shard.nodes(), &Mail::DropClients);
            }
        }
        drop(office);
        if failover.drops_clients {
            // Its own clients must not hear of their demotion, only lose their connections.
            announce(cx, old, new);
            cx.state.hang_up_on_all();
        }
        true
    }
}

/// Sends Sentinel's event, to each subscriber with the addresses that it can reach.
pub(super) fn announce(cx: &mut Context, old: NodeIndex, new: NodeIndex) {
    let state = &mut *cx.state;
    // A node that stands in for the Sentinel must not surprise those who listen to everything there.
    let is_heard = match state.options.mode {
        Mode::Sentinel => true,
        Mode::Replicated => state.pubsub.subscribers(Topic::Channel).get(SWITCH_EVENT.as_bytes()).is_some(),
        Mode::Standalone | Mode::Cluster => false,
    };
    if !is_heard {
        return;
    }
    for (pattern, clients) in state.audiences(Topic::Channel, SWITCH_EVENT.as_bytes()) {
        for client in clients {
            let member = member(state);
            let [(old_host, old_port), (new_host, new_port)] =
                [old, new].map(|node| member.address(node, &state.clients[client]));
            let message = format!("{} {old_host} {old_port} {new_host} {new_port}", member.layout.service);
            let (size, channel) = (message.len(), Reply::from(SWITCH_EVENT));
            let push = match &pattern {
                Some(pattern) => vec!["pmessage".into(), pattern.into(), channel, message.into()],
                None => vec!["message".into(), channel, message.into()],
            };
            state.deliver(client, Reply::Push(push), size);
        }
    }
}

/// What a primary that has become a replica does to the clients that wait on it.
pub(super) fn dismiss_blocked(state: &mut State) {
    const UNBLOCKED: Error = Error::fixed(
        "UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)",
    );
    for client in Vec::from_iter(state.connected().map(|(client, _)| client)) {
        if state.unblock(client).is_some() {
            state.answer(client, UNBLOCKED.into());
            state.hang_up(client, Hangup::Closed);
        }
    }
}
