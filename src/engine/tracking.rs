//! CLIENT TRACKING: telling clients that keys they may have cached have changed.

use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;

use super::{ClientKey, Context, State};
use crate::protocol::{Bytes, Protocol, Reply};
use crate::types::Table;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mode {
    #[default]
    EveryRead,
    OptIn,
    OptOut,
    Broadcast,
}

/// One client's tracking options.
#[derive(Default)]
pub struct Tracker {
    pub client: ClientKey,
    pub mode: Mode,
    pub skips_own_writes: bool,
    /// The id of the client that gets the messages instead.
    pub redirect: Option<u64>,
    pub redirect_is_broken: bool,
    pub prefixes: BTreeSet<Bytes>,
    /// CLIENT CACHING was given, for the next command or transaction.
    pub caching_given: bool,
    /// Broadcasts go out together when the command that caused them is over.
    unsent: BTreeMap<Bytes, BTreeSet<Bytes>>,
}

#[derive(Default)]
pub struct Tracking {
    /// By client id.
    trackers: BTreeMap<u64, Tracker>,
    /// The ids of the clients that have read each key, in whichever database.
    readers: Table<SmallVec<[u64; 2]>>,
}

impl Tracking {
    #[inline]
    pub fn is_on(&self) -> bool {
        !self.trackers.is_empty()
    }

    /// Whether a change may have to be told to anyone, or struck from the table.
    #[inline]
    pub(super) fn minds_changes(&self) -> bool {
        self.is_on() || !self.readers.is_empty()
    }

    /// The options of the client with this id, which are made if it has none.
    pub fn start(&mut self, id: u64) -> &mut Tracker {
        self.trackers.entry(id).or_default()
    }

    pub fn stop(&mut self, id: u64) {
        self.trackers.remove(&id);
    }

    pub fn tracker(&self, id: u64) -> Option<&Tracker> {
        self.trackers.get(&id)
    }

    pub fn tracker_mut(&mut self, id: u64) -> Option<&mut Tracker> {
        self.trackers.get_mut(&id)
    }

    pub fn trackers(&self) -> impl ExactSizeIterator<Item = &Tracker> {
        self.trackers.values()
    }

    /// For each tracked key, how many clients have read it.
    pub fn reader_counts(&self) -> impl ExactSizeIterator<Item = usize> {
        self.readers.entries().iter().map(|entry| entry.1.len())
    }
}

impl Context<'_> {
    /// Notes that the client has read these keys, if it wants that.
    pub fn track<'k>(&mut self, keys: impl Iterator<Item = &'k [u8]>) {
        let id = self.client().id;
        let Tracking { trackers, readers } = &mut self.state.tracking;
        let wanted = trackers.get(&id).is_some_and(|tracker| match tracker.mode {
            Mode::EveryRead => true,
            Mode::OptIn => tracker.caching_given,
            Mode::OptOut => !tracker.caching_given,
            Mode::Broadcast => false,
        });
        for key in keys.filter(|_| wanted) {
            let (slot, _) = readers.slot_or_insert(key, SmallVec::new);
            if !readers.value_mut(slot).contains(&id) {
                readers.value_mut(slot).push(id);
            }
        }
    }
}

impl State {
    /// `writer` is the id of the client that changed the key, if one did.
    #[cold]
    pub(super) fn invalidate(&mut self, key: &[u8], writer: Option<u64>) {
        let hears = |id: u64, tracker: &Tracker| !(tracker.skips_own_writes && writer == Some(id));
        for (_, tracker) in self.tracking.trackers.iter_mut().filter(|(id, tracker)| hears(**id, tracker)) {
            for prefix in tracker.prefixes.iter().filter(|prefix| key.starts_with(prefix)) {
                tracker.unsent.entry(prefix.clone()).or_default().insert(key.into());
            }
        }
        for id in self.tracking.readers.remove(key).unwrap_or_default() {
            if self
                .tracking
                .trackers
                .get(&id)
                .is_some_and(|tracker| tracker.mode != Mode::Broadcast && hears(id, tracker))
            {
                self.send_invalidation(id, Reply::array([key]));
            }
        }
    }

    /// After a flush, every tracking client drops its whole cache.
    pub fn invalidate_everything(&mut self) {
        self.tracking.readers = Table::default();
        for id in Vec::from_iter(self.tracking.trackers.keys().copied()) {
            self.send_invalidation(id, Reply::Nil);
        }
    }

    /// Sends the broadcasts that are due, and keeps the table within tracking-table-max-keys.
    #[cold]
    pub fn finish_invalidations(&mut self) {
        let most = self.config.tracking_table_max_keys as usize;
        while most > 0 && self.tracking.readers.len() > most {
            let (key, readers) = self.tracking.readers.remove_slot(0);
            readers.into_iter().for_each(|id| self.send_invalidation(id, Reply::array([&key])));
        }
        let due = self.tracking.trackers.iter_mut().flat_map(|(&id, tracker)| {
            std::mem::take(&mut tracker.unsent).into_values().map(move |keys| (id, Reply::array(keys)))
        });
        Vec::from_iter(due).into_iter().for_each(|(id, keys)| self.send_invalidation(id, keys));
    }

    fn send_invalidation(&mut self, id: u64, keys: Reply) {
        let Some(&Tracker { client: own, redirect, .. }) = self.tracking.trackers.get(&id) else { return };
        let is_resp3 = |state: &State, client: ClientKey| state.clients[client].protocol == Protocol::Resp3;
        let (client, words): (_, Vec<Reply>) = match redirect.map_or(Some(own), |id| self.client_with_id(id))
        {
            Some(client) if is_resp3(self, client) => (client, vec!["invalidate".into(), keys]),
            Some(client) if redirect.is_some() && self.clients[client].subscriptions.any() => {
                (client, vec!["message".into(), "__redis__:invalidate".into(), keys])
            }
            Some(_) => return,
            None => {
                self.tracking.trackers.entry(id).and_modify(|tracker| tracker.redirect_is_broken = true);
                if !is_resp3(self, own) {
                    return;
                }
                (own, vec!["tracking-redir-broken".into(), redirect.into()])
            }
        };
        self.deliver(client, Reply::Push(words), 100);
    }
}
