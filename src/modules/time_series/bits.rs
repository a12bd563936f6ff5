//! A stream of bits in words, the lowest first.

/// Appends the low `width` bits, from 1 to 64. `words` must have no bit set from the position on.
#[inline]
pub fn put(words: &mut Vec<u64>, position: &mut usize, bits: u64, width: u32) {
    let (bits, used) = (bits & (u64::MAX >> (64 - width)), (*position % 64) as u32);
    match words.last_mut() {
        Some(last) if used > 0 => {
            *last |= bits << used;
            if used + width > 64 {
                words.push(bits >> (64 - used));
            }
        }
        _ => words.push(bits),
    }
    *position += width as usize;
}

/// The 64 bits from a position on, with zeros beyond the end.
#[inline]
pub fn peek(words: &[u64], position: usize) -> u64 {
    let word = |at: usize| u128::from(words.get(at).copied().unwrap_or(0));
    ((word(position / 64 + 1) << 64 | word(position / 64)) >> (position % 64)) as u64
}
