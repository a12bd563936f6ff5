//! HyperLogLogs, which live in strings, in Redis's own format.
//!
//! A header of 16 bytes holds "HYLL", the encoding, three unused bytes and the last count, little-endian,
//! whose highest bit says that it is stale. The registers follow, dense or sparse.

mod dense;
mod estimate;
mod sparse;

pub use estimate::estimate;

/// The hash's seed, which Redis's format fixes.
const SEED: u64 = 0xadc8_3b19;
const INDEX_BITS: u32 = 14;
pub const REGISTERS: usize = 1 << INDEX_BITS;
const HEADER: usize = 16;
const ENCODING_AT: usize = 4;
const COUNT_AT: usize = 8;
const DENSE: u8 = 0;
const SPARSE: u8 = 1;
const STALE: u8 = 0x80;

pub type Registers = [u8; REGISTERS];

/// The runs of a sparse HyperLogLog do not cover its registers exactly.
#[derive(Debug, PartialEq)]
pub struct Corrupt;

/// A string with a valid header: `&[u8]` to read it, or `&mut Vec<u8>` to change it.
pub struct HyperLogLog<T>(T);

/// The bytes of a HyperLogLog that has seen nothing.
pub fn empty() -> Vec<u8> {
    [&b"HYLL"[..], &[SPARSE], &[0; HEADER - ENCODING_AT - 1], &sparse::ALL_ZERO].concat()
}

impl<T: AsRef<[u8]>> HyperLogLog<T> {
    pub fn new(string: T) -> Option<HyperLogLog<T>> {
        let (header, body) = string.as_ref().split_at_checked(HEADER)?;
        let fits =
            header[ENCODING_AT] == SPARSE || (header[ENCODING_AT] == DENSE && body.len() == dense::SIZE);
        (header.starts_with(b"HYLL") && fits).then_some(HyperLogLog(string))
    }

    fn body(&self) -> &[u8] {
        &self.0.as_ref()[HEADER..]
    }

    pub fn is_dense(&self) -> bool {
        self.0.as_ref()[ENCODING_AT] == DENSE
    }

    pub fn cached_count(&self) -> Option<i64> {
        let count = i64::from_le_bytes(*self.0.as_ref()[COUNT_AT..].first_chunk()?);
        (count >= 0).then_some(count)
    }

    /// Raises each of `registers` to at least the value it has here.
    pub fn merge_into(&self, registers: &mut Registers) -> Result<(), Corrupt> {
        if self.is_dense() {
            dense::merge_into(self.body(), registers);
            return Ok(());
        }
        sparse::merge_into(self.body(), registers)
    }

    pub fn registers(&self) -> Result<Box<Registers>, Corrupt> {
        let mut registers = Box::new([0; REGISTERS]);
        self.merge_into(&mut registers).map(|()| registers)
    }

    /// The runs as PFDEBUG DECODE lists them, if the encoding is sparse.
    pub fn describe_runs(&self) -> Option<String> {
        (!self.is_dense()).then(|| sparse::describe(self.body()))
    }
}

impl HyperLogLog<&mut Vec<u8>> {
    /// Whether a register changed. The string turns dense rather than grow past `sparse_limit` bytes.
    pub fn add(&mut self, element: &[u8], sparse_limit: usize) -> Result<bool, Corrupt> {
        let hash = murmur2::murmur64a(element, SEED);
        let value = (hash >> INDEX_BITS).trailing_zeros().min(64 - INDEX_BITS) + 1;
        self.raise(hash as usize % REGISTERS, value as u8, sparse_limit)
    }

    /// Raises each register to at least its value in `registers`.
    pub fn merge_from(&mut self, registers: &Registers, sparse_limit: usize) -> Result<(), Corrupt> {
        let own = self.registers()?;
        for index in (0..REGISTERS).filter(|&index| registers[index] > own[index]) {
            self.raise(index, registers[index], sparse_limit)?;
        }
        Ok(())
    }

    fn raise(&mut self, index: usize, value: u8, sparse_limit: usize) -> Result<bool, Corrupt> {
        if !self.is_dense()
            && let Some(changed) = sparse::raise(self.0, index, value, sparse_limit)?
        {
            return Ok(changed);
        }
        self.make_dense()?;
        Ok(dense::raise(&mut self.0[HEADER..], index, value))
    }

    /// Whether it was sparse.
    pub fn make_dense(&mut self) -> Result<bool, Corrupt> {
        if self.is_dense() {
            return Ok(false);
        }
        let body = dense::pack(&*self.registers()?);
        *self.0 = [&self.0[..HEADER], &body].concat();
        self.0[ENCODING_AT] = DENSE;
        Ok(true)
    }

    pub fn cache_count(&mut self, count: i64) {
        self.0[COUNT_AT..HEADER].copy_from_slice(&count.to_le_bytes());
    }

    pub fn forget_count(&mut self) {
        self.0[HEADER - 1] |= STALE;
    }
}

/// Checks that the two encodings hold the same registers, and that counts are as close as theory says.
pub fn self_test(rng: &mut fastrand::Rng) -> Result<bool, Corrupt> {
    let (mut one, mut other) = (empty(), empty());
    let (mut growing, mut dense) = (HyperLogLog(&mut one), HyperLogLog(&mut other));
    dense.make_dense()?;
    let (standard_error, base) = (1.04 / (REGISTERS as f64).sqrt(), rng.u64(..));
    for added in 1..=100_000u64 {
        let element = (base ^ added).to_le_bytes();
        let agree = growing.add(&element, 3000)? == dense.add(&element, 3000)?;
        if !agree {
            return Ok(false);
        }
        if added == 10u64.pow(added.ilog10()) {
            let registers = growing.registers()?;
            let error = estimate(&registers).abs_diff(added as i64) as f64;
            if registers != dense.registers()? || error > 2.0 + 6.0 * standard_error * added as f64 {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_encodings_agree_and_counts_are_close() {
        assert_eq!(self_test(&mut fastrand::Rng::with_seed(1)), Ok(true));
    }

    #[test]
    fn damaged_runs_are_reported_or_harmless() {
        let (mut rng, mut reported) = (fastrand::Rng::with_seed(2), 0);
        for _ in 0..300 {
            let mut string = empty();
            string.truncate(rng.usize(HEADER..=HEADER + 2));
            string.extend((0..rng.usize(..6)).map(|_| rng.u8(..)));
            let mut damaged = HyperLogLog::new(&mut string).unwrap();
            let added = damaged.add(&[rng.u8(..)], rng.usize(..40));
            reported += usize::from(added.is_err() || damaged.registers().is_err());
        }
        assert!(reported > 250, "{reported}");
    }
}
