//! Who is subscribed to what, and the delivery of messages.

use smallvec::SmallVec;

use super::{ClientKey, State};
use crate::protocol::{Bytes, Reply, glob};
use crate::types::Table;

/// What an undelivered message costs beside its text.
const MESSAGE_OVERHEAD: usize = 40;

#[derive(Clone, Copy, PartialEq)]
pub enum Topic {
    Channel,
    Pattern,
    Shard,
}

impl Topic {
    pub const ALL: [Topic; 3] = [Topic::Channel, Topic::Pattern, Topic::Shard];
}

/// The clients that get a message, and the pattern by which they do.
pub type Audience = (Option<Bytes>, SmallVec<[ClientKey; 4]>);

#[derive(Default)]
pub struct PubSub([Table<Vec<ClientKey>>; 3]);

impl PubSub {
    pub fn subscribers(&self, topic: Topic) -> &Table<Vec<ClientKey>> {
        &self.0[topic as usize]
    }
}

/// One client's subscriptions. Most clients have none, and pay one word for it.
#[derive(Default)]
pub struct Subscriptions(Option<Box<[Table<()>; 3]>>);

impl Subscriptions {
    #[inline]
    pub fn any(&self) -> bool {
        self.0.is_some()
    }

    pub fn names(&self, topic: Topic) -> impl ExactSizeIterator<Item = &Bytes> {
        self.0
            .as_ref()
            .map_or(&[][..], |tables| tables[topic as usize].entries())
            .iter()
            .map(|entry| &entry.0)
    }
}

impl State {
    pub fn subscribe(&mut self, client: ClientKey, topic: Topic, name: &[u8]) {
        let own = self.clients[client].subscriptions.0.get_or_insert_default();
        if own[topic as usize].insert(name, ()).is_none() {
            let all = &mut self.pubsub.0[topic as usize];
            let (slot, _) = all.slot_or_insert(name, Vec::new);
            all.value_mut(slot).push(client);
        }
    }

    pub fn unsubscribe(&mut self, client: ClientKey, topic: Topic, name: &[u8]) {
        let (own, all) = (&mut self.clients[client].subscriptions.0, &mut self.pubsub.0[topic as usize]);
        if own.as_mut().and_then(|own| own[topic as usize].remove(name)).is_none() {
            return;
        }
        own.take_if(|own| own.iter().all(Table::is_empty));
        if let Some(slot) = all.slot(name) {
            all.value_mut(slot).retain(|subscriber| *subscriber != client);
            if all.value_mut(slot).is_empty() {
                all.remove_slot(slot);
            }
        }
    }

    pub(super) fn unsubscribe_from_all(&mut self, client: ClientKey) {
        for topic in Topic::ALL {
            for name in self.clients[client].subscriptions.names(topic).cloned().collect::<Vec<_>>() {
                self.unsubscribe(client, topic, &name);
            }
        }
    }

    #[inline]
    pub fn audiences(&self, topic: Topic, channel: &[u8]) -> SmallVec<[Audience; 2]> {
        let mut audiences: SmallVec<[Audience; 2]> = SmallVec::new();
        audiences
            .extend(self.pubsub.subscribers(topic).get(channel).map(|clients| (None, clients[..].into())));
        if topic == Topic::Channel {
            let patterns = self.pubsub.subscribers(Topic::Pattern).entries().iter();
            let matching = patterns.filter(|(pattern, _)| glob::matches(pattern, channel));
            audiences.extend(matching.map(|(pattern, clients)| (Some(pattern.clone()), clients[..].into())));
        }
        audiences
    }

    /// Sends a message to a channel or a shard channel. Returns how many deliveries that made.
    pub fn publish(&mut self, topic: Topic, channel: &[u8], message: &[u8]) -> usize {
        let audiences = self.audiences(topic, channel);
        if audiences.is_empty() {
            return 0;
        }
        let size = MESSAGE_OVERHEAD + channel.len() + message.len();
        let (channel, message) = (Reply::from(channel), Reply::from(message));
        for (pattern, clients) in &audiences {
            let kind = if topic == Topic::Shard { "smessage" } else { "message" };
            let push = Reply::Push(match pattern {
                Some(pattern) => vec!["pmessage".into(), pattern.into(), channel.clone(), message.clone()],
                None => vec![kind.into(), channel.clone(), message.clone()],
            });
            clients.iter().for_each(|&client| self.deliver(client, push.clone(), size));
        }
        audiences.iter().map(|audience| audience.1.len()).sum()
    }
}
