//! Finding a name in any letter case, quickly.

use crate::protocol::in_words;

/// A top-level name as whole words, so that it is found without a loop over its letters.
#[derive(Clone, Copy)]
pub struct Spelling {
    pub words: [u64; 3],
    /// The case bit of each byte that is a letter.
    case_bits: [u64; 3],
}

pub const LONGEST_NAME: usize = 24;
const CASE_BITS: u64 = u64::from_ne_bytes([0x20; 8]);

impl Spelling {
    pub fn of(name: &[u8]) -> Spelling {
        let name = &name[..name.len().min(LONGEST_NAME)];
        let (words, upper) = (in_words(&name.to_ascii_lowercase()), in_words(&name.to_ascii_uppercase()));
        Spelling { words, case_bits: std::array::from_fn(|at| words[at] ^ upper[at]) }
    }

    #[inline(always)]
    pub fn matches(&self, words: [u64; 3]) -> bool {
        (0..3).fold(0, |differing, at| differing | ((words[at] | self.case_bits[at]) ^ self.words[at])) == 0
    }
}

const PLACE_BITS: u32 = 12;
/// With some to spare after the last that `place_of` gives.
pub const PLACES: usize = (1 << PLACE_BITS) + 16;

/// The same for any letter case.
#[inline(always)]
pub fn place_of(words: [u64; 3]) -> usize {
    let folded = (words[0] | CASE_BITS) ^ (words[1] | CASE_BITS).rotate_left(29);
    (folded.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - PLACE_BITS)) as usize
}
