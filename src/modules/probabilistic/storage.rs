//! The tables that filters and sketches reserve, and the pieces in which SCANDUMP and LOADCHUNK move them.

use bytemuck::Zeroable;

use crate::memory;

/// The most bytes that one value may reserve.
pub const MAX_SIZE: u64 = 1 << 31;
/// The most bytes in one reply of SCANDUMP.
pub const MAX_PIECE: usize = 1 << 24;

/// A table of `count` zeros for a value that already holds `held` bytes, unless that is too much. The
/// system gives it pages only as they are written to.
pub fn reserve<T: Zeroable>(count: u64, held: usize) -> Option<Vec<T>> {
    let size = count.checked_mul(size_of::<T>() as u64)?.checked_add(held as u64)?;
    if size > MAX_SIZE || !memory::fits(size as usize - held) {
        return None;
    }
    bytemuck::allocation::try_zeroed_vec(count as usize).ok()
}

/// Which of the tables that have these lengths holds the byte at `offset` of them all, and where.
pub fn locate(lengths: impl Iterator<Item = usize>, mut offset: u64) -> Option<(usize, usize)> {
    for (table, length) in lengths.enumerate() {
        match offset.checked_sub(length as u64) {
            Some(rest) => offset = rest,
            None => return Some((table, offset as usize)),
        }
    }
    None
}

/// Reads the little-endian fields of a SCANDUMP header.
pub struct Header<'a>(pub &'a [u8]);

impl Header<'_> {
    pub fn unsigned<const BYTES: usize>(&mut self) -> Option<u64> {
        let mut wide = [0; 8];
        wide[..BYTES].copy_from_slice(self.0.split_off(..BYTES)?);
        Some(u64::from_le_bytes(wide))
    }

    pub fn double(&mut self) -> Option<f64> {
        self.unsigned::<8>().map(f64::from_bits)
    }
}

/// Writes a SCANDUMP header: each field's value and width.
pub fn header(fields: impl IntoIterator<Item = (u64, usize)>) -> Vec<u8> {
    fields.into_iter().flat_map(|(value, bytes)| value.to_le_bytes().into_iter().take(bytes)).collect()
}

/// Counters as dumps hold them.
pub fn to_bytes(counters: &[u32]) -> Vec<u8> {
    counters.iter().flat_map(|counter| counter.to_le_bytes()).collect()
}

/// The counters of a dump, if it has exactly `count`.
pub fn from_bytes(bytes: &[u8], count: u64) -> Option<Vec<u32>> {
    let (counters, rest) = bytes.as_chunks();
    (counters.len() as u64 == count && rest.is_empty())
        .then(|| counters.iter().map(|counter| u32::from_le_bytes(*counter)).collect())
}
