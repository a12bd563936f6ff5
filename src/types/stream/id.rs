//! The ID of a stream entry.

use crate::protocol::{Bytes, Reply};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub ms: u64,
    pub seq: u64,
}

impl Id {
    pub const MIN: Id = Id::new(0, 0);
    pub const MAX: Id = Id::new(u64::MAX, u64::MAX);

    pub const fn new(ms: u64, seq: u64) -> Id {
        Id { ms, seq }
    }

    pub fn next(self) -> Option<Id> {
        self.to_bits().checked_add(1).map(Id::from_bits)
    }

    pub fn previous(self) -> Option<Id> {
        self.to_bits().checked_sub(1).map(Id::from_bits)
    }

    pub fn to_bits(self) -> u128 {
        u128::from(self.ms) << 64 | u128::from(self.seq)
    }

    pub fn from_bits(bits: u128) -> Id {
        Id::new((bits >> 64) as u64, bits as u64)
    }

    pub fn to_bytes(self) -> Bytes {
        let (mut text, mut digits) = (smallvec::SmallVec::<[u8; 41]>::new(), itoa::Buffer::new());
        text.extend_from_slice(digits.format(self.ms).as_bytes());
        text.push(b'-');
        text.extend_from_slice(digits.format(self.seq).as_bytes());
        text[..].into()
    }
}

impl From<Id> for Reply {
    fn from(id: Id) -> Reply {
        id.to_bytes().into()
    }
}
