//! The order of what Redis reads out of a hash table.
//!
//! Redis's changes from one run to the next. Ours would be the order of insertion, on which a test could
//! come to depend and then fail on Redis, so it is scrambled.

use super::Context;
use crate::protocol::Reply;

#[derive(Clone, Copy, Default)]
pub struct Order(pub(super) u64);

impl Order {
    /// Shuffles records of `N` replies. Equally many records get the same shuffle, so HKEYS fits HVALS.
    pub fn scramble<const N: usize>(self, mut replies: Vec<Reply>) -> Vec<Reply> {
        let mut rng = fastrand::Rng::with_seed(self.0);
        // In runs that fit the processor's cache, or a long reply would take several times as long.
        replies.as_chunks_mut::<N>().0.chunks_mut(256).for_each(|run| rng.shuffle(run));
        replies
    }
}

impl Context<'_> {
    /// Fixed for an engine, by its seed if it has one.
    #[inline]
    pub fn order(&self) -> Order {
        self.state.order
    }
}
