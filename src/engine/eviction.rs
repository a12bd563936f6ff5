//! maxmemory: how keys' use is recorded, and which of them go when memory is short.

use super::{Cause, Context, State};

/// What Redis itself holds before its first key, so that a given maxmemory has room for about as much.
pub const STARTUP_MEMORY: usize = 700 << 10;
/// Redis keeps its best candidates from one round to the next; sampling this many more does as well.
const EXTRA_SAMPLES: i64 = 16;
/// The counter of a new key under LFU, high enough for it to survive until it is used.
const NEW_KEY_FREQUENCY: u8 = 5;

#[derive(Clone, Copy, Default)]
pub struct Policy {
    only_volatile: bool,
    order: Order,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Order {
    #[default]
    Never,
    LeastRecentlyUsed,
    LeastRecentlyModified,
    LeastFrequentlyUsed,
    Random,
    SoonestDeadline,
}

impl Policy {
    pub(super) fn named(name: &[u8]) -> Policy {
        let order = match name.rsplit(|&byte| byte == b'-').next().unwrap_or_default() {
            b"lru" => Order::LeastRecentlyUsed,
            b"lrm" => Order::LeastRecentlyModified,
            b"lfu" => Order::LeastFrequentlyUsed,
            b"random" => Order::Random,
            b"ttl" => Order::SoonestDeadline,
            _ => Order::Never,
        };
        Policy { only_volatile: name.starts_with(b"volatile"), order }
    }

    #[inline]
    pub fn counts_frequency(self) -> bool {
        self.order == Order::LeastFrequentlyUsed
    }
}

impl State {
    pub fn dataset_memory(&self) -> usize {
        self.dbs.iter().map(|db| db.keyspace.memory()).sum()
    }

    pub fn used_memory(&self) -> usize {
        STARTUP_MEMORY + self.dataset_memory() + self.modules.memory()
    }

    #[inline]
    pub fn is_over_maxmemory(&self) -> bool {
        self.exceeds_maxmemory_with(0)
    }

    #[inline]
    pub fn exceeds_maxmemory_with(&self, more: usize) -> bool {
        self.config.maxmemory > 0 && (self.used_memory() + more) as i64 > self.config.maxmemory
    }
}

/// An entry's `usage` is the second it was last used in or, under LFU, the minute and an 8-bit counter.
impl Context<'_> {
    #[inline]
    fn second(&self) -> u32 {
        (self.state.clock.given(|| self.wall_time) as u64 / 1_000_000) as u32
    }

    #[inline]
    pub fn first_usage(&self) -> u32 {
        if self.state.config.maxmemory_policy.counts_frequency() {
            self.counted(NEW_KEY_FREQUENCY)
        } else {
            self.second()
        }
    }

    fn counted(&self, frequency: u8) -> u32 {
        (self.second() / 60) << 8 | u32::from(frequency)
    }

    #[inline(always)]
    pub(super) fn record_use(&mut self, slot: usize) {
        let usage = match self.state.config.maxmemory_policy.order {
            Order::LeastRecentlyModified => return,
            _ if self.client().no_touch
                && !self.client().last_command.is_some_and(|last| last.always_touches) =>
            {
                return;
            }
            Order::LeastFrequentlyUsed => self.count_use(slot),
            _ => self.second(),
        };
        self.keyspace_mut().set_usage(slot, usage);
    }

    #[inline]
    pub(super) fn record_modification(&mut self, slot: usize) {
        if self.state.config.maxmemory_policy.order == Order::LeastRecentlyModified {
            self.set_idle_seconds(slot, 0);
        }
    }

    /// The counter is logarithmic: the higher it is, the less likely a use is to raise it.
    #[cold]
    fn count_use(&mut self, slot: usize) -> u32 {
        let frequency = self.frequency(slot);
        let odds = i64::from(frequency.saturating_sub(NEW_KEY_FREQUENCY)) * self.state.config.lfu_log_factor;
        let raised = self.state.rng.i64(0..=odds) == 0;
        self.counted(frequency.saturating_add(raised.into()))
    }

    pub fn frequency(&self, slot: usize) -> u8 {
        let usage = self.keyspace().usage(slot);
        let minutes = self.counted(0).wrapping_sub(usage & !0xff) >> 8;
        let decay = i64::from(minutes).checked_div(self.state.config.lfu_decay_time).unwrap_or(0);
        (usage as u8).saturating_sub(decay.min(255) as u8)
    }

    pub fn idle_seconds(&self, slot: usize) -> u32 {
        self.second().saturating_sub(self.keyspace().usage(slot))
    }

    /// RESTORE's IDLETIME, which an LFU policy ignores.
    pub fn set_idle_seconds(&mut self, slot: usize, seconds: u32) {
        if !self.state.config.maxmemory_policy.counts_frequency() {
            let usage = self.second().saturating_sub(seconds);
            self.keyspace_mut().set_usage(slot, usage);
        }
    }

    /// RESTORE's FREQ, which only an LFU policy takes.
    pub fn set_frequency(&mut self, slot: usize, frequency: u8) {
        if self.state.config.maxmemory_policy.counts_frequency() {
            let usage = self.counted(frequency);
            self.keyspace_mut().set_usage(slot, usage);
        }
    }

    /// Evicts keys until memory is within maxmemory. Returns false if that cannot be done.
    #[inline]
    pub fn make_room(&mut self) -> bool {
        while self.state.is_over_maxmemory() {
            if self.is_busy() || !self.evict_one() {
                return false;
            }
        }
        true
    }

    #[cold]
    fn evict_one(&mut self) -> bool {
        let candidates =
            (0..self.state.databases()).filter_map(|db| Some((self.in_db(db, Context::best_candidate)?, db)));
        let Some(((_, slot), db)) = candidates.max() else { return false };
        self.state.stats.evicted_keys += 1;
        self.in_db(db, |cx| {
            let (key, _) = cx.keyspace_mut().remove(slot);
            cx.key_changed(&key, Cause::Evicted, []);
        });
        // What an index held for the key is freed too.
        self.deliver_changes();
        true
    }

    /// A slot of the selected database, with a score that is higher the better it is to evict.
    fn best_candidate(&mut self) -> Option<(i64, usize)> {
        let Policy { only_volatile, order } = self.state.config.maxmemory_policy;
        let mut rng = self.state.rng.fork();
        let (deadlines, keys) = (self.keyspace().deadlines(), self.keyspace().table().len());
        let samples = (0..self.state.config.maxmemory_samples + EXTRA_SAMPLES).map_while(|_| {
            let slot = if only_volatile { rng.choice(deadlines)?.1 as usize } else { rng.choice(0..keys)? };
            match order {
                Order::Never => None,
                Order::SoonestDeadline => Some((-deadlines[0].0, deadlines[0].1 as usize)),
                Order::Random => Some((rng.i64(..), slot)),
                Order::LeastFrequentlyUsed => Some((-i64::from(self.frequency(slot)), slot)),
                Order::LeastRecentlyUsed | Order::LeastRecentlyModified => {
                    Some((self.idle_seconds(slot).into(), slot))
                }
            }
        });
        samples.max_by_key(|sample| sample.0)
    }
}
