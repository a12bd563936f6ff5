//! REDUCE: a matrix that maps vectors to fewer dimensions.

use std::sync::Arc;

use crate::protocol::{Error, Result};

/// 256 MB, from a command of a thousandth of that.
const MAX_CELLS: usize = 1 << 26;

#[derive(Clone, PartialEq)]
pub struct Projection {
    pub inputs: usize,
    /// A row for each dimension that is left.
    pub cells: Arc<[f32]>,
}

impl Projection {
    /// The first rows of a Hadamard matrix, which is what Redis 8.8 makes. A dump file may bring any other.
    pub fn new(inputs: usize, outputs: usize) -> Result<Projection> {
        let count = inputs.saturating_mul(outputs);
        if count > MAX_CELLS {
            return Err(Error::new(format!(
                "ERR projection would exceed redlet's limit of {MAX_CELLS} cells"
            )));
        }
        Error::check_room(count * size_of::<f32>())?;
        let size = (1.0 / (inputs as f64).sqrt()) as f32;
        let cell =
            |at: usize| if ((at / inputs) & (at % inputs)).count_ones() & 1 == 0 { size } else { -size };
        Ok(Projection { inputs, cells: (0..count).map(cell).collect() })
    }

    pub fn apply(&self, vector: &[f32]) -> Result<Vec<f32>> {
        let (given, inputs) = (vector.len(), self.inputs);
        if given != inputs {
            return Err(Error::new(format!(
                "ERR Input dimension mismatch for projection - got {given} but projection expects {inputs}"
            )));
        }
        // Each sum must be made in order, so several are made side by side.
        const TOGETHER: usize = 8;
        let mut reduced = Vec::with_capacity(self.cells.len() / inputs);
        for block in self.cells.chunks(TOGETHER * inputs) {
            let rows: [&[f32]; TOGETHER] =
                std::array::from_fn(|row| &block[row * inputs % block.len()..][..inputs]);
            let mut sums = [0.0; TOGETHER];
            for (at, component) in vector.iter().enumerate() {
                sums.iter_mut().zip(rows).for_each(|(sum, row)| *sum += component * row[at]);
            }
            reduced.extend(&sums[..block.len() / inputs]);
        }
        Ok(reduced)
    }
}
