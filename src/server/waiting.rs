//! How the server's thread waits for its sockets.
//!
//! To wake a sleeping thread takes longer than most commands, so it first stays awake for a moment. That grows rare
//! while it is in vain, as when clients are slow or have no other processor to run on.

use std::time::{Duration, Instant};

use mio::{Events, Poll};

/// Longer than redis-py takes from one reply to its next request.
const AWAKE: Duration = Duration::from_micros(100);

#[derive(Default)]
pub struct Waiting {
    /// How many waits went straight to sleep after the last that stayed awake in vain.
    backoff: u8,
    sleeps_left: u8,
}

impl Waiting {
    /// A failed wait, as after a signal, is a wait that found nothing.
    pub fn wait(&mut self, poll: &mut Poll, events: &mut Events, timeout: Duration) {
        if self.sleeps_left > 0 {
            self.sleeps_left -= 1;
        } else if timeout > AWAKE {
            let began = Instant::now();
            loop {
                _ = poll.poll(events, Some(Duration::ZERO));
                if !events.is_empty() {
                    self.backoff -= self.backoff.div_ceil(8);
                    return;
                }
                if began.elapsed() >= AWAKE {
                    break;
                }
            }
            self.backoff = self.backoff.saturating_mul(2).max(1);
            self.sleeps_left = self.backoff;
        }
        _ = poll.poll(events, Some(timeout));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn staying_awake_grows_rare_while_nothing_comes() {
        let (mut poll, mut events) = (Poll::new().unwrap(), Events::with_capacity(1));
        let (waker, mut waiting) =
            (mio::Waker::new(poll.registry(), mio::Token(7)).unwrap(), Waiting::default());
        for _ in 0..2 + 3 + 5 + 1 {
            waiting.wait(&mut poll, &mut events, 2 * AWAKE);
            assert!(events.is_empty());
        }
        assert_eq!(waiting.sleeps_left, 8);
        for _ in 0..100 {
            waker.wake().unwrap();
            waiting.wait(&mut poll, &mut events, Duration::from_secs(60));
            assert!(events.iter().map(|event| event.token().0).eq([7]));
        }
        assert_eq!((waiting.backoff, waiting.sleeps_left), (0, 0));
    }
}
