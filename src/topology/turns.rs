//! What a node does around each of its turns: it takes in mail, and tells the others what has happened.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::MutexGuard;

use super::mail::Mail;
use super::{Topology, failover, member, member_mut, migration, replication};
use crate::dispatch::{self, cluster_rules};
use crate::engine::layout::{Layout, NodeIndex};
use crate::engine::membership::{Member, Mode, Network, Publication};
use crate::engine::pubsub::Topic;
use crate::engine::{Context, Patient, Peer, State};
use crate::protocol::{Argv, Bytes, Reply, Result};

impl Network for Topology {
    fn has_mail(&self, member: &Member) -> bool {
        let inbox = &self.office.lock().inboxes[member.node];
        // Mail leads to work on the keys, which must not meet a placeholder.
        inbox.iter().any(|mail| !member.awaits_values || matches!(mail, Mail::Changes(_)))
    }

    fn deliver(&self, node: NodeIndex, pretended: Option<i64>) {
        self.visit(node, pretended);
        self.visit_all(pretended);
    }

    fn before_write(&self, cx: &mut Context, key: &[u8]) {
        self.recall(cx, key);
    }

    fn coordinate(&self, cx: &mut Context, argv: Argv) -> Result<Reply> {
        self.run_across_shards(cx, argv)
    }

    fn reshape(&self, member: &mut Member, change: &dyn Fn(&mut Layout)) {
        change(Arc::make_mut(&mut member.layout));
        self.office.lock().amend(change);
    }

    fn ask(
        &self,
        node: NodeIndex,
        peer: Peer,
        commands: &[Vec<Bytes>],
        timeout: Duration,
    ) -> Option<Vec<Reply>> {
        self.run_on(node, peer, commands, timeout)
    }

    fn end_turn(&self, cx: &mut Context) {
        cx.as_client(State::OWN_CLIENT, |cx| {
            self.report(cx);
            match &cx.state.script {
                None => self.exchange_mail(cx),
                // Its writes are never finished, and yet the replicas cannot wait for ever.
                Some(script) if script.is_stuck && member(&cx.state).owes_values => self.send_journal(cx),
                Some(_) => {}
            }
        });
        let is_visited = std::mem::take(&mut member_mut(&mut cx.state).is_visited);
        if !is_visited && !self.office.lock().to_visit.is_empty() {
            let pretended = cx.state.clock.pretended();
            MutexGuard::unlocked(&mut cx.state, || self.visit_all(pretended));
        }
    }
}

impl Topology {
    pub(super) fn visit_all(&self, pretended: Option<i64>) {
        let next = || self.office.lock().to_visit.pop_first();
        while let Some(node) = next() {
            self.visit(node, pretended);
        }
    }

    /// An empty turn, for the sake of its end. A node that runs a script takes its mail in afterwards.
    fn visit(&self, node: NodeIndex, pretended: Option<i64>) {
        let (Some(engine), mut caller) = (self.engines[node].upgrade(), Patient) else { return };
        let mut cx = Context::of_locked(engine.lock(), State::OWN_CLIENT, &mut caller);
        cx.state.clock.follow(pretended);
        member_mut(&mut cx.state).is_visited = true;
    }

    /// Tells the others if this node has gone down, come up or had its clock moved.
    fn report(&self, cx: &mut Context) {
        let (is_up, restarts) = (cx.state.availability.takes_connections(), cx.state.availability.restarts());
        let (clock, now) = (cx.state.clock.setting(), cx.rough_now());
        let (member, mut office) = (member_mut(&mut cx.state), self.office.lock());
        let (node, nodes) = (member.node, member.layout.nodes.len());
        if std::mem::replace(&mut member.clock, clock) != clock {
            office.post_to_all((0..nodes).filter(|&other| other != node), &Mail::Clock(clock));
        }
        let known = &office.layout.nodes[node];
        let has_restarted = known.restarts != restarts;
        if has_restarted || known.is_up() != is_up {
            office.amend(|layout| {
                layout.nodes[node].down_since = (!is_up).then_some(now);
                layout.nodes[node].restarts = restarts;
            });
        }
        if has_restarted && member.is_replica() {
            office.post_to_primary(member.shard_number(), Mail::Resynchronize(node));
        }
    }

    fn exchange_mail(&self, cx: &mut Context) {
        for failover in std::mem::take(&mut member_mut(&mut cx.state).failovers) {
            self.office.lock().post_to_primary(member(&cx.state).shard_number(), Mail::Failover(failover));
        }
        while self.has_mail(member(&cx.state)) {
            let inbox = std::mem::take(&mut self.office.lock().inboxes[member(&cx.state).node]);
            for mail in inbox {
                self.take_in(cx, mail);
                cx.finish_command();
            }
            dispatch::tick(cx);
            cx.finish_command();
        }
        let member = member(&cx.state);
        if member.shard().lags == 0 || member.owes_values {
            self.send_journal(cx);
        }
        self.send_publications(cx);
    }

    fn take_in(&self, cx: &mut Context, mail: Mail) {
        match mail {
            Mail::Layout(layout) => adopt(cx, layout),
            Mail::Clock(setting) => {
                cx.state.clock.set(setting);
                member_mut(&mut cx.state).clock = setting;
                cx.state.wake_sleepers();
                cx.forget_time();
            }
            Mail::Publication(Publication { topic, channel, message }) => {
                cx.state.publish(topic, &channel, &message);
            }
            Mail::Changes(batch) => batch.apply(cx),
            Mail::Resynchronize(replica) => self.send_everything(cx, replica),
            // One that no longer makes sense has been overtaken by another.
            Mail::Failover(failover) => _ = self.fail_over(cx, failover),
            Mail::Switched(old, new) => failover::announce(cx, old, new),
            Mail::DropClients => cx.state.hang_up_on_all(),
            Mail::Keys(keys) => migration::import(cx, keys),
        }
    }

    fn send_publications(&self, cx: &mut Context) {
        let member = member_mut(&mut cx.state);
        for publication in std::mem::take(&mut member.publications) {
            let is_reached = |&node: &NodeIndex| {
                let is_in_shard = member.layout.nodes[node].shard == Some(member.shard_number());
                node != member.node && (publication.topic != Topic::Shard || is_in_shard)
            };
            let nodes = (0..member.layout.nodes.len()).filter(is_reached);
            self.office.lock().post_to_all(nodes, &Mail::Publication(publication.clone()));
        }
    }
}

/// Takes a new layout, and answers the clients that it concerns.
fn adopt(cx: &mut Context, layout: Arc<Layout>) {
    let was_primary = member(&cx.state).is_primary();
    let before = std::mem::replace(&mut member_mut(&mut cx.state).layout, layout);
    if was_primary && cx.state.is_replica() {
        member_mut(&mut cx.state).journal.clear();
        failover::dismiss_blocked(&mut cx.state);
    }
    replication::answer_waits(&mut cx.state);
    if cx.state.options.mode != Mode::Cluster {
        return;
    }
    migration::drop_lost_slots(cx, &before);
    for client in Vec::from_iter(cx.state.connected().map(|(client, _)| client)) {
        if let Some(error) = cluster_rules::redirect_blocked(cx, client) {
            cx.state.unblock(client);
            cx.state.answer(client, error.into());
        }
        migration::end_foreign_subscriptions(&mut cx.state, client);
    }
}
