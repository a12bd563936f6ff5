//! The limit on a reply's size. A short command can ask for one large value a million times over.

use super::{Error, Reply, Result};

const MAX_SIZE: usize = 2 << 30;

impl Reply {
    pub const TOO_LARGE: Error = Error::fixed("ERR reply would exceed redlet's limit of 2 GB");

    /// For a command that copies: refuses a reply with elements of these lengths, before it is built.
    pub fn check_lengths(lengths: impl Iterator<Item = usize>) -> Result<()> {
        let size = lengths.map(|length| length + size_of::<Reply>()).sum();
        Allowance::default().spend(size)?;
        Error::check_room(2 * size)
    }

    /// A single string never is: `proto-max-bulk-len` governs that.
    #[inline]
    pub fn is_too_large(&self) -> bool {
        let is_small =
            |items: &[Reply]| size_of_val(items) < MAX_SIZE / 2 && items.iter().all(Reply::is_flat);
        self.items().is_some_and(|items| !is_small(items) && Allowance::default().count(items).is_err())
    }

    /// About how many bytes it takes as RESP.
    pub fn size(&self) -> usize {
        let mut allowance = Allowance::default();
        _ = allowance.count(std::slice::from_ref(self));
        allowance.0
    }

    #[inline]
    fn items(&self) -> Option<&[Reply]> {
        match self {
            Reply::Array(items)
            | Reply::Set(items)
            | Reply::Map(items)
            | Reply::Pairs(items)
            | Reply::PairMap(items) => Some(items),
            _ => None,
        }
    }
}

/// How much of the limit a reply has used, as it is built.
#[derive(Default)]
pub struct Allowance(usize);

impl Allowance {
    pub fn count(&mut self, mut items: &[Reply]) -> Result<()> {
        // A script can nest a reply thousands deep, so this keeps its own stack.
        let mut waiting = smallvec::SmallVec::<[&[Reply]; 16]>::new();
        loop {
            let mut size = size_of_val(items);
            for item in items {
                match item {
                    Reply::Bulk(data) => size += data.len(),
                    Reply::Int(_) | Reply::Double(_) | Reply::Nil => {}
                    _ => waiting.extend(item.items()),
                }
            }
            self.spend(size)?;
            let Some(next) = waiting.pop() else { return Ok(()) };
            items = next;
        }
    }

    pub fn spend(&mut self, size: usize) -> Result<()> {
        self.0 += size;
        if self.0 > MAX_SIZE { Err(Reply::TOO_LARGE) } else { Ok(()) }
    }
}
