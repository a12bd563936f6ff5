//! What a step of a test read and wrote, so that the race finder knows which steps can be swapped.

use std::collections::BTreeSet;

use crate::protocol::Bytes;

#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// Keys by database, found or not.
    pub reads: BTreeSet<(usize, Bytes)>,
    pub writes: BTreeSet<(usize, Bytes)>,
    /// The search indexes that took in a write. They rank ties by last write, so the order of any two shows.
    pub indexes: BTreeSet<Bytes>,
    /// The commands that ran, those inside transactions and scripts too, by number in the table.
    pub commands: BTreeSet<usize>,
    /// Whether it drew from a generator that every client shares: the engine's, or that of scripts.
    pub used_random: bool,
}
