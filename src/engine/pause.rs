//! CLIENT PAUSE. Like a blocked command's timeout, it ends by the engine's clock or in real time.

use std::time::{Duration, Instant};

use super::ClientKey;

#[derive(Default)]
pub struct Pause(Option<Terms>);

struct Terms {
    until: i64,
    really_until: Option<Instant>,
    only_writes: bool,
    /// The clients with a postponed command, in the order they sent it.
    held: Vec<ClientKey>,
}

impl Pause {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    /// In milliseconds since the epoch, as are all times here.
    pub fn deadline(&self) -> Option<i64> {
        self.0.as_ref().map(|terms| terms.until)
    }

    pub fn real_deadline(&self) -> Option<Instant> {
        self.0.as_ref()?.really_until
    }

    /// A second pause can only lengthen and widen the first.
    pub fn begin(&mut self, until: i64, only_writes: bool, now: i64) {
        let terms = self.0.get_or_insert(Terms { until, really_until: None, only_writes, held: Vec::new() });
        terms.until = terms.until.max(until);
        terms.really_until = Instant::now().checked_add(Duration::from_millis((terms.until - now) as u64));
        terms.only_writes &= only_writes;
    }

    pub fn cut_short(&mut self) {
        if let Some(terms) = &mut self.0 {
            terms.until = i64::MIN;
        }
    }

    /// Holds a client if the pause covers its command, and returns whether it did.
    pub fn hold(&mut self, client: ClientKey, may_write: bool) -> bool {
        let Some(terms) = self.0.as_mut().filter(|terms| may_write || !terms.only_writes) else {
            return false;
        };
        terms.held.push(client);
        true
    }

    /// Ends the pause if it is over, and returns the clients that it held.
    pub fn end_if_over(&mut self, now: i64) -> Vec<ClientKey> {
        let is_over = |terms: &mut Terms| {
            terms.until <= now || terms.really_until.is_some_and(|end| end <= Instant::now())
        };
        self.0.take_if(is_over).map(|terms| terms.held).unwrap_or_default()
    }
}
