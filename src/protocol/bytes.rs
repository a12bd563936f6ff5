//! The byte string of keys, values and replies.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;

use triomphe::Arc;

const INLINE: usize = 23;

/// 24 bytes that hold a short string in place and share a longer one, so a clone never allocates.
pub struct Bytes(Repr);

#[derive(Clone)]
enum Repr {
    Inline(Inline),
    Shared(Arc<[u8]>),
    Growable(Arc<Vec<u8>>),
}

/// Aligned, so that it is copied in whole words.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Inline {
    data: [u8; INLINE],
    len: Length,
}

macro_rules! lengths {
    ($($length:ident)*) => {
        /// An enum, so that the byte's other values can tell apart the forms of `Bytes` and of `Value`.
        #[derive(Clone, Copy)]
        #[repr(u8)]
        enum Length { $($length),* }

        const LENGTHS: [Length; INLINE + 1] = [$(Length::$length),*];
    };
}

lengths!(L0 L1 L2 L3 L4 L5 L6 L7 L8 L9 L10 L11 L12 L13 L14 L15 L16 L17 L18 L19 L20 L21 L22 L23);

impl Bytes {
    pub const EMPTY: Bytes = Bytes::short(b"");

    /// For constants: `data` must fit in place.
    pub const fn short(data: &[u8]) -> Bytes {
        let mut inline = [0; INLINE];
        inline.split_at_mut(data.len()).0.copy_from_slice(data);
        Bytes(Repr::Inline(Inline { data: inline, len: LENGTHS[data.len()] }))
    }

    #[inline]
    pub fn from_int(value: i64) -> Bytes {
        itoa::Buffer::new().format(value).into()
    }

    /// A string that OBJECT ENCODING never calls an integer, as INCRBYFLOAT makes.
    pub fn text_only(data: &[u8]) -> Bytes {
        Bytes(Repr::Shared(data.into()))
    }

    #[inline(always)]
    pub fn is_inline(&self) -> bool {
        matches!(self.0, Repr::Inline(_))
    }

    pub fn is_text_only(&self) -> bool {
        matches!(&self.0, Repr::Shared(data) if data.len() <= INLINE)
    }

    /// The bytes as a vector to change in place; copied first if a reply or snapshot shares them.
    pub fn make_mut(&mut self) -> &mut Vec<u8> {
        if !self.is_growable() {
            self.0 = Repr::Growable(Arc::new(self.to_vec()));
        }
        let Repr::Growable(vector) = &mut self.0 else { unreachable!() };
        Arc::make_mut(vector)
    }

    /// The most that is allocated by `make_mut` and then growing to `length`.
    #[inline]
    pub fn growth_to(&self, length: usize) -> usize {
        let (copied, capacity) = match &self.0 {
            Repr::Growable(vector) if vector.is_unique() => (0, vector.capacity()),
            _ => (self.len(), self.len()),
        };
        copied + if length > capacity { length.max(2 * capacity) } else { 0 }
    }

    /// Whether this string has been changed in place, which Redis calls the raw encoding.
    pub fn is_growable(&self) -> bool {
        matches!(self.0, Repr::Growable(_))
    }

    /// Memory held beyond the 24 bytes of the value itself.
    pub fn heap_size(&self) -> usize {
        match &self.0 {
            Repr::Inline(..) => 0,
            Repr::Shared(data) => 8 + data.len(),
            Repr::Growable(vector) => 32 + vector.capacity(),
        }
    }
}

impl Clone for Bytes {
    /// Where the forms meet in one function, the compiler copies a short string in pieces, which stalls.
    #[inline(always)]
    fn clone(&self) -> Bytes {
        #[inline(never)]
        fn share(bytes: &Bytes) -> Bytes {
            Bytes(bytes.0.clone())
        }
        if let Repr::Inline(inline) = self.0 { Bytes(Repr::Inline(inline)) } else { share(self) }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Repr::Inline(Inline { data, len }) => &data[..*len as usize],
            Repr::Shared(data) => data,
            Repr::Growable(vector) => vector,
        }
    }
}

impl From<&[u8]> for Bytes {
    #[inline(always)]
    fn from(data: &[u8]) -> Bytes {
        if data.len() <= INLINE {
            Bytes(Repr::Inline(Inline { data: padded(data), len: LENGTHS[data.len()] }))
        } else {
            Bytes(Repr::Shared(shared(data)))
        }
    }
}

#[inline(never)]
fn shared(data: &[u8]) -> Arc<[u8]> {
    data.into()
}

#[inline(always)]
fn padded(data: &[u8]) -> [u8; INLINE] {
    let (words, mut padded) = (in_words(data), [0; INLINE]);
    padded[..8].copy_from_slice(&words[0].to_le_bytes());
    padded[8..16].copy_from_slice(&words[1].to_le_bytes());
    padded[16..].copy_from_slice(&words[2].to_le_bytes()[..INLINE - 16]);
    padded
}

/// Up to 24 bytes as little-endian words, padded with zeros.
///
/// They are gathered in registers. A copy of variable length would go through memory, and the processor
/// stalls when it reads that back in wider pieces.
#[inline(always)]
pub fn in_words(data: &[u8]) -> [u64; 3] {
    let len = data.len();
    let word = |at: usize| u64::from_le_bytes(data[at..at + 8].try_into().expect("eight bytes"));
    let half = |at: usize| u64::from(u32::from_le_bytes(data[at..at + 4].try_into().expect("four bytes")));
    let last = |bytes: usize| word(len - 8) >> (64 - 8 * bytes);
    match len {
        17.. => [word(0), word(8), last(len - 16)],
        9.. => [word(0), last(len - 8), 0],
        4.. => [half(0) | half(len - 4) << (8 * (len - 4)), 0, 0],
        1.. => [[0, len / 2, len - 1].iter().fold(0, |all, &at| all | u64::from(data[at]) << (8 * at)), 0, 0],
        0 => [0; 3],
    }
}

/// `one == other`, without a call for those as short as most keys.
#[inline(always)]
pub fn are_equal(one: &[u8], other: &[u8]) -> bool {
    #[inline(always)]
    fn by_ends<const N: usize>(one: &[u8], other: &[u8]) -> bool {
        one.first_chunk::<N>() == other.first_chunk() && one.last_chunk::<N>() == other.last_chunk()
    }
    one.len() == other.len()
        && match one.len() {
            8..=16 => by_ends::<8>(one, other),
            4..8 => by_ends::<4>(one, other),
            2..4 => by_ends::<2>(one, other),
            _ => one == other,
        }
}

/// A hash with no secret, for where bytes that were chosen to collide would cost little.
#[inline(always)]
pub fn quick_hash(data: &[u8]) -> u64 {
    let mut hasher = foldhash::fast::FixedState::default().build_hasher();
    hasher.write(data);
    hasher.finish()
}

impl From<&str> for Bytes {
    #[inline]
    fn from(text: &str) -> Bytes {
        text.as_bytes().into()
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(data: Vec<u8>) -> Bytes {
        // Copying a short vector drops its spare capacity; a long one is not worth copying.
        if data.len() <= 4096 { data[..].into() } else { Bytes(Repr::Growable(Arc::new(data))) }
    }
}

impl From<String> for Bytes {
    fn from(text: String) -> Bytes {
        text.into_bytes().into()
    }
}

impl Default for Bytes {
    fn default() -> Bytes {
        Bytes::EMPTY
    }
}

impl AsRef<[u8]> for Bytes {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Borrow<[u8]> for Bytes {
    #[inline]
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Bytes {
    #[inline]
    fn eq(&self, other: &Bytes) -> bool {
        **self == **other
    }
}

impl Eq for Bytes {}

impl Ord for Bytes {
    #[inline]
    fn cmp(&self, other: &Bytes) -> Ordering {
        (**self).cmp(other)
    }
}

impl PartialOrd for Bytes {
    #[inline]
    fn partial_cmp(&self, other: &Bytes) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Bytes {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl std::fmt::Debug for Bytes {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "\"{}\"", self.escape_ascii())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_of_any_length_reads_back() {
        let data: Vec<u8> = (1..=30).collect();
        (0..=30).for_each(|len| assert_eq!(*Bytes::from(&data[..len]), data[..len]));
    }

    #[test]
    fn strings_differ_by_any_one_byte() {
        let data: Vec<u8> = (1..=20).collect();
        for one in (0..=20).map(|len| &data[..len]) {
            assert!(are_equal(one, one) && !are_equal(one, &[one, b"\0"].concat()));
            assert!((0..one.len()).all(|at| !are_equal(one, &[&one[..at], b"x", &one[at + 1..]].concat())));
        }
    }

    #[test]
    fn changing_a_string_leaves_its_clones_alone() {
        for len in [0, INLINE, INLINE + 1, 5000] {
            let original = Bytes::from(vec![b'a'; len]);
            let mut changed = original.clone();
            changed.make_mut().push(b'b');
            assert_eq!((original.len(), changed.len()), (len, len + 1));
        }
    }
}
