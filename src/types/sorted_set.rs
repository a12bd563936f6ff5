use super::Stored;

#[derive(Clone, Default)]
pub struct SortedSet;

impl Stored for SortedSet {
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
