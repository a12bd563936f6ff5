//! The size that Redis's directory of slices would have. Only ARINFO asks.

use super::slices::Slices;

/// Slices to a block. Once a slice lies beyond the first block, the directory lists blocks instead.
const BLOCK: u64 = 2048;
const MIN_BLOCKS: u64 = 4;

#[derive(Clone, Copy, Default)]
pub struct Directory {
    pub capacity: u64,
    /// How many blocks are in use; 0 while the directory lists slices.
    pub blocks: u64,
}

/// Whether any of `slices` shares a block with `slice`.
fn has_neighbour(slices: &Slices, slice: u64) -> bool {
    slices.range(slice / BLOCK * BLOCK..=slice | (BLOCK - 1)).next().is_some()
}

impl Directory {
    /// `slice` is about to join `others`.
    pub fn add(&mut self, slice: u64, others: &Slices) {
        if self.blocks == 0 {
            if slice < BLOCK {
                self.capacity = self.capacity.max((slice + 1).next_power_of_two());
                return;
            }
            *self = Directory { capacity: MIN_BLOCKS, blocks: u64::from(others.len() > 0) };
        }
        self.blocks += u64::from(!has_neighbour(others, slice));
        self.capacity = self.capacity.max(self.blocks.next_power_of_two());
    }

    /// `slice` has left `others`.
    pub fn remove(&mut self, slice: u64, others: &Slices) {
        if self.blocks > 0 {
            self.blocks -= u64::from(!has_neighbour(others, slice));
        } else if let Some((highest, _)) = others.iter().next_back() {
            self.capacity = (highest + 1).next_power_of_two();
        }
    }
}
