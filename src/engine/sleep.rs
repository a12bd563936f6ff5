//! How long a client that waits may sleep. There is no timer thread, so those who wait keep the time.

use std::time::{Duration, Instant};

use super::{Classes, Context, State};

impl Context<'_> {
    /// Until this client must call `dispatch::tick` again; `None` if its waker will tell it all that matters.
    pub fn time_to_sleep(&mut self) -> Option<Duration> {
        let (state, client) = (&self.state, self.client());
        let expiry_is_published =
            state.config.notify_keyspace_events != Classes::default() || state.tracking.is_on();
        if (expiry_is_published && client.subscriptions.any())
            || state.tracking.tracker(client.id).is_some()
            || client.postponed.is_some()
            || client.blocked.as_ref().is_some_and(|blocked| blocked.wait.wakes_when_gone)
        {
            return Some(self.time_to_next_tick());
        }
        self.client_mut().sleeps = true;
        let blocked = self.client().blocked.as_ref()?;
        let really = blocked.real_deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let by_clock = blocked.wait.next_deadline().map(|deadline| self.time_until(deadline));
        really.into_iter().chain(by_clock).min()
    }

    /// For a deadline in milliseconds since the epoch.
    pub(super) fn time_until(&mut self, deadline: i64) -> Duration {
        // The floor keeps a waiter from spinning while the clock is frozen just short of a deadline.
        Duration::from_millis(deadline.saturating_sub(self.now()).saturating_add(1).max(2) as u64)
    }
}

impl State {
    /// Has the clients that sleep ask again for how long, after a change of the clock or of what is published.
    pub fn wake_sleepers(&mut self) {
        for client in self.clients.iter_mut() {
            if std::mem::take(&mut client.sleeps) {
                client.peer.waker.wake_by_ref();
            }
        }
    }
}
