use super::Stored;

#[derive(Clone, Default)]
pub struct Hash;

impl Stored for Hash {
    fn is_spent(&self) -> bool {
        true
    }

    fn encoding(&self) -> &'static str {
        "listpack"
    }

    fn heap_size(&self) -> usize {
        0
    }

    fn length(&self) -> usize {
        0
    }
}

impl Hash {
    /// The earliest deadline of any field, in milliseconds since the epoch.
    pub fn next_deadline(&self) -> Option<i64> {
        None
    }

    /// Removes the fields whose deadline is before `now`, and returns their names.
    pub fn expire(&mut self, _now: i64) -> Vec<crate::protocol::Bytes> {
        Vec::new()
    }
}
