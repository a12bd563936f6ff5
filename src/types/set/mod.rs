//! The set type.

mod algebra;
mod integers;
mod stored_form;

use triomphe::Arc;

use super::packed::Packed;
use super::{Element, Elements, Loading, PackedTable, Stored, Thresholds};
use crate::protocol::{Bytes, number};
use crate::rdb::{self, Reader, Writer};

/// Members come in Redis's order where it has one: integers ascending, other small sets as added.
#[derive(Clone)]
pub struct Set(Repr);

#[derive(Clone)]
enum Repr {
    /// Either members or `integers`. A third variant would not fit in 16 bytes.
    Packed(Packed),
    Large(Arc<PackedTable<1>>),
}

/// A view of a set in one of Redis's three encodings.
enum Form<'a> {
    Integers(&'a Packed),
    Words(&'a Packed),
    Table(&'a PackedTable<1>),
}

impl Default for Set {
    fn default() -> Set {
        Set(Repr::Packed(Packed::default()))
    }
}

impl Set {
    #[inline]
    fn form(&self) -> Form<'_> {
        match &self.0 {
            Repr::Packed(packed) if integers::holds_integers(packed) => Form::Integers(packed),
            Repr::Packed(packed) => Form::Words(packed),
            Repr::Large(large) => Form::Table(large),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        match self.form() {
            Form::Integers(packed) => integers::len(packed),
            Form::Words(packed) => packed.len(),
            Form::Table(table) => table.len(),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The member's place in the order of `iter`.
    #[inline]
    fn index_of(&self, member: &[u8]) -> Option<usize> {
        match self.form() {
            Form::Integers(packed) => integers::search(packed, number::parse_int(member)?).ok(),
            Form::Words(packed) => packed.find::<1>(member).map(|(place, _)| place.index),
            Form::Table(table) => table.slot(member),
        }
    }

    #[inline]
    pub fn contains(&self, member: &[u8]) -> bool {
        self.index_of(member).is_some()
    }

    /// The member at `index`, which must be less than the length.
    #[inline]
    pub fn at(&self, index: usize) -> Bytes {
        match self.form() {
            Form::Integers(packed) => Bytes::from_int(integers::get(packed, index)),
            Form::Words(packed) => packed.iter().nth(index).expect("the index is in range").into(),
            Form::Table(table) => table.owned(index, 0),
        }
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Bytes> {
        let mut words =
            if let Form::Words(packed) = self.form() { packed.iter() } else { Default::default() };
        (0..self.len()).map(move |index| words.next().map_or_else(|| self.at(index), Bytes::from))
    }

    /// Like `at`, in constant time.
    pub fn indexed(&self) -> impl Fn(usize) -> Bytes {
        let words = if let Form::Words(packed) = self.form() { packed.iter().collect() } else { Vec::new() };
        move |index| words.get(index).map_or_else(|| self.at(index), |&word| word.into())
    }

    /// The table of a large set, which a scan visits in steps.
    pub fn table(&self) -> Option<&PackedTable<1>> {
        if let Form::Table(table) = self.form() { Some(table) } else { None }
    }

    /// Adds the members as SADD does, choosing the form from how many there are. Returns how many were new.
    #[inline]
    pub fn extend(&mut self, members: &[&[u8]], thresholds: &Thresholds) -> usize {
        let (count, few_integers) = (members.len() as i64, thresholds.set_max_intset_entries);
        if self.is_empty() && count <= few_integers && members.first().is_some_and(is_integer) {
            self.0 = Repr::Packed(integers::new());
        }
        match self.form() {
            Form::Integers(_) if count <= few_integers => {}
            Form::Words(_) if count <= thresholds.set_max_listpack_entries => {}
            _ => _ = self.large(),
        }
        members.iter().filter(|member| self.insert(member, thresholds)).count()
    }

    /// Returns whether the member is new.
    #[inline]
    fn insert(&mut self, member: &[u8], thresholds: &Thresholds) -> bool {
        if let Repr::Packed(packed) = &mut self.0 {
            if !integers::holds_integers(packed) {
                if packed.find::<1>(member).is_some() {
                    return false;
                }
                if has_room_for_word(packed, member, thresholds) {
                    packed.push(member);
                    return true;
                }
            } else if let Some(number) = number::parse_int(member) {
                let added = integers::insert(packed, number);
                if added && integers::len(packed) as i64 > thresholds.set_max_intset_entries.min(1 << 26) {
                    self.large();
                }
                return added;
            } else {
                *self = Set::from_words(self.iter(), thresholds);
                return self.insert(member, thresholds);
            }
        }
        self.large().insert([member])
    }

    fn with(mut self, members: impl IntoIterator<Item = Bytes>, thresholds: &Thresholds) -> Set {
        for member in members {
            self.insert(&member, thresholds);
        }
        self
    }

    /// Builds a set member by member, so that it has the smallest form that they allow.
    pub fn from_members(members: impl IntoIterator<Item = Bytes>, thresholds: &Thresholds) -> Set {
        Set(Repr::Packed(integers::new())).with(members, thresholds)
    }

    /// Like `from_members`, except that even integers stay in the order given.
    pub fn from_words(members: impl IntoIterator<Item = Bytes>, thresholds: &Thresholds) -> Set {
        Set::default().with(members, thresholds)
    }

    /// Returns whether it was a member.
    #[inline]
    pub fn remove(&mut self, member: &[u8]) -> bool {
        self.index_of(member).map(|index| self.remove_at(index)).is_some()
    }

    /// Members before `index` keep their places.
    #[inline]
    pub fn remove_at(&mut self, index: usize) {
        match &mut self.0 {
            Repr::Packed(packed) if integers::holds_integers(packed) => integers::remove_at(packed, index),
            Repr::Packed(packed) => packed.splice(packed.place(index), 1, &[]),
            Repr::Large(large) => Arc::make_mut(large).remove_slot(index),
        }
    }

    #[inline]
    fn large(&mut self) -> &mut PackedTable<1> {
        if let Repr::Packed(_) = self.0 {
            let mut large = PackedTable::default();
            for member in self.iter() {
                large.insert([&member]);
            }
            self.0 = Repr::Large(Arc::new(large));
        }
        let Repr::Large(large) = &mut self.0 else { unreachable!() };
        Arc::make_mut(large)
    }
}

fn is_integer(member: &impl AsRef<[u8]>) -> bool {
    number::parse_int(member.as_ref()).is_some()
}

#[inline]
fn has_room_for_word(packed: &Packed, word: &[u8], thresholds: &Thresholds) -> bool {
    (packed.len() as i64) < thresholds.set_max_listpack_entries
        && word.len() as i64 <= thresholds.set_max_listpack_value
        && packed.has_room(1, word.len())
}

impl Stored for Set {
    fn type_name(&self) -> &'static str {
        "set"
    }

    #[inline]
    fn is_spent(&self) -> bool {
        self.is_empty()
    }

    fn encoding(&self) -> &'static str {
        match self.form() {
            Form::Integers(_) => "intset",
            Form::Words(_) => "listpack",
            Form::Table(_) => "hashtable",
        }
    }

    #[inline]
    fn heap_size(&self) -> usize {
        match &self.0 {
            Repr::Packed(packed) => packed.heap_size(),
            Repr::Large(large) => large.heap_size(),
        }
    }

    fn counted_size(&self) -> usize {
        self.heap_size() + self.table().map_or(0, PackedTable::saving)
    }

    fn length(&self) -> usize {
        self.len()
    }

    fn is_shared(&self) -> bool {
        matches!(&self.0, Repr::Large(large) if !large.is_unique())
    }

    #[inline]
    fn read(reader: &mut Reader, tag: u8, loading: &Loading) -> Option<rdb::Result<Set>> {
        stored_form::TAGS.contains(&tag).then(|| stored_form::read(reader, tag, &loading.thresholds))
    }

    fn write(&self, writer: &mut Writer, _: i64) -> u8 {
        stored_form::write(writer, self)
    }

    fn elements(&self) -> Elements<'_> {
        Box::new(self.iter().map(Element::Member))
    }

    fn holds(&self, element: &Element) -> bool {
        matches!(element, Element::Member(member) if self.contains(member))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn integers_stay_sorted_as_they_widen() {
        let (mut rng, thresholds) = (fastrand::Rng::with_seed(1), Thresholds::default());
        let (mut set, mut model) = (Set::default(), BTreeSet::new());
        for bits in (2..64).flat_map(|bits| [bits; 6]) {
            let number = rng.i64(..) >> (64 - bits);
            assert_eq!(set.extend(&[&Bytes::from_int(number)], &thresholds) == 1, model.insert(number));
            let number = rng.i64(-9..9);
            assert_eq!(set.remove(&Bytes::from_int(number)), model.remove(&number));
            assert!(set.iter().eq(model.iter().map(|&number| Bytes::from_int(number))));
        }
        assert_eq!(set.encoding(), "intset");
    }

    #[test]
    fn changing_a_set_leaves_its_clone_alone() {
        for len in [5, 1000] {
            let original = Set::from_members((0..len).map(Bytes::from_int), &Thresholds::default());
            let mut changed = original.clone();
            assert!(changed.remove(b"3"));
            assert!(original.contains(b"3") && !changed.contains(b"3"));
        }
    }
}
