//! The hash type, whose fields may have deadlines in milliseconds since the epoch.

mod large;
mod stored_form;

use smallvec::SmallVec;
use triomphe::Arc;

use self::large::Large;
use super::packed::{Packed, Place};
use super::{Element, Elements, Loading, PackedTable, Stored, Thresholds};
use crate::protocol::{Bytes, Reply};
use crate::rdb::{self, Reader, Writer};

/// The mark of a packed hash that has a third entry for each field: its deadline, empty if it has none.
const TIMED: u8 = 1;

/// A small hash keeps Redis's order: fields with deadlines first, earliest first; then the rest as added.
#[derive(Clone)]
pub struct Hash(Repr);

#[derive(Clone)]
enum Repr {
    Packed(Packed),
    Large(Arc<Large>),
}

/// One field of a packed hash.
struct Record<'a> {
    place: Place,
    value: &'a [u8],
    deadline: Option<i64>,
}

#[inline]
fn is_timed(packed: &Packed) -> bool {
    packed.mark() == TIMED
}

#[inline]
fn record_len(packed: &Packed) -> usize {
    if is_timed(packed) { 3 } else { 2 }
}

#[inline]
fn read_deadline(entry: &[u8]) -> Option<i64> {
    entry.try_into().ok().map(i64::from_le_bytes)
}

#[inline]
fn find<'a>(packed: &'a Packed, field: &[u8]) -> Option<Record<'a>> {
    if is_timed(packed) {
        let (place, [_, value, deadline]) = packed.find(field)?;
        return Some(Record { place, value, deadline: read_deadline(deadline) });
    }
    packed.find(field).map(|(place, [_, value])| Record { place, value, deadline: None })
}

#[inline]
fn pair_at(table: &PackedTable<2>, slot: usize) -> (Bytes, Bytes) {
    (table.owned(slot, 0), table.owned(slot, 1))
}

fn insert_in_order(packed: &mut Packed, field: &[u8], value: &[u8], deadline: Option<i64>) {
    let Some(deadline) = deadline else { return packed.splice(packed.end(), 0, &[field, value, b""]) };
    let later = packed.find_by(|[_, _, other]| read_deadline(other).is_none_or(|other| other >= deadline));
    let place = later.map_or(packed.end(), |(place, _)| place);
    packed.splice(place, 0, &[field, value, &deadline.to_le_bytes()]);
}

impl Default for Hash {
    fn default() -> Hash {
        Hash(Repr::Packed(Packed::default()))
    }
}

impl Hash {
    /// A hash that is small if its fields are few, however long they are. `None` if a field is repeated.
    pub fn from_pairs(pairs: &[[&[u8]; 2]], thresholds: &Thresholds) -> Option<Hash> {
        let (mut packed, entries) = (Packed::default(), pairs.as_flattened());
        let size = entries.iter().map(|entry| entry.len()).sum();
        if pairs.len() as i64 > thresholds.hash_max_listpack_entries
            || !packed.has_room(3 * pairs.len(), size)
        {
            let mut large = Large::default();
            large.fields.reserve(pairs.len());
            let distinct = pairs.iter().all(|&pair| large.fields.insert(pair));
            return distinct.then(|| Hash(Repr::Large(Arc::new(large))));
        }
        let mut fields: SmallVec<[&[u8]; 16]> = pairs.iter().map(|&[field, _]| field).collect();
        fields.sort_unstable();
        packed.splice(Place::START, 0, entries);
        fields.is_sorted_by(|one, next| one != next).then_some(Hash(Repr::Packed(packed)))
    }

    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Repr::Packed(packed) if is_timed(packed) => packed.len() / 3,
            Repr::Packed(packed) => packed.len() / 2,
            Repr::Large(large) => large.fields.len(),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, field: &[u8]) -> Option<Bytes> {
        match &self.0 {
            Repr::Packed(packed) => find(packed, field).map(|record| Bytes::from(record.value)),
            Repr::Large(large) => large.fields.slot(field).map(|slot| large.fields.owned(slot, 1)),
        }
    }

    #[inline]
    pub fn value_len(&self, field: &[u8]) -> Option<usize> {
        match &self.0 {
            Repr::Packed(packed) => find(packed, field).map(|record| record.value.len()),
            Repr::Large(large) => large.fields.slot(field).map(|slot| large.fields.entry(slot)[1].len()),
        }
    }

    #[inline]
    pub fn contains(&self, field: &[u8]) -> bool {
        self.value_len(field).is_some()
    }

    /// Each field with its value.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Bytes, Bytes)> {
        let (mut packed, table) = (self.packed_pairs(), self.table());
        (0..self.len()).map(move |index| match table {
            Some(table) => pair_at(table, index),
            None => packed.next().map(|(field, value)| (field.into(), value.into())).expect("it has so many"),
        })
    }

    /// What `iter` gives, as the contents of a map. Each string is built where it is to stay.
    pub fn to_replies(&self) -> Vec<Reply> {
        match self.table() {
            Some(table) => (0..2 * table.len()).map(|at| table.owned(at / 2, at % 2)).collect(),
            None => Reply::flatten(self.packed_pairs()),
        }
    }

    /// A large hash has none.
    #[inline]
    fn packed_pairs(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let (mut entries, timed, len) = match &self.0 {
            Repr::Packed(packed) => (packed.iter(), is_timed(packed), self.len()),
            Repr::Large(_) => (Default::default(), false, 0),
        };
        (0..len).map(move |_| {
            let [field, value] = entries.next_record().expect("each field has a value");
            if timed {
                entries.next();
            }
            (field, value)
        })
    }

    /// The field at `index`, which must be less than the length.
    pub fn field_at(&self, index: usize) -> Bytes {
        match &self.0 {
            Repr::Packed(packed) => {
                packed.iter().nth(index * record_len(packed)).expect("the index is in range").into()
            }
            Repr::Large(large) => large.fields.owned(index, 0),
        }
    }

    /// Gives the field and value at an index, in constant time.
    pub fn indexed(&self) -> impl Fn(usize) -> (Bytes, Bytes) {
        let (table, packed) = (self.table(), Vec::from_iter(self.packed_pairs()));
        move |index| match table {
            Some(table) => pair_at(table, index),
            None => (packed[index].0.into(), packed[index].1.into()),
        }
    }

    /// The table of a large hash, which a scan visits in steps.
    pub fn table(&self) -> Option<&PackedTable<2>> {
        if let Repr::Large(large) = &self.0 { Some(&large.fields) } else { None }
    }

    /// Takes the large form at once if a command brings more fields than a small hash may have.
    #[inline]
    pub fn make_room(&mut self, fields: usize, thresholds: &Thresholds) {
        if fields as i64 > thresholds.hash_max_listpack_entries {
            self.large();
        }
    }

    /// Sets a field, which then has no deadline. Returns whether it is new.
    #[inline]
    pub fn insert(&mut self, field: &[u8], value: &[u8], thresholds: &Thresholds) -> bool {
        let added = self.update(field, value, thresholds);
        if !added && self.next_deadline().is_some() {
            self.set_deadline(field, None);
        }
        added
    }

    /// Sets a field, which keeps any deadline it has. Returns whether it is new.
    #[inline]
    pub fn update(&mut self, field: &[u8], value: &[u8], thresholds: &Thresholds) -> bool {
        let short = field.len().max(value.len()) as i64 <= thresholds.hash_max_listpack_value;
        let packed = match &mut self.0 {
            // A third of the entries are left free, for the deadlines that every field may yet get.
            Repr::Packed(packed)
                if short && packed.has_room(packed.len() / 2 + 3, field.len() + value.len()) =>
            {
                packed
            }
            _ => return self.large().fields.insert([field, value]),
        };
        let found = find(packed, field).map(|record| record.place);
        match found {
            Some(place) => packed.splice(packed.advance(place, 1), 1, &[value]),
            None => packed.splice(packed.end(), 0, &[field, value, b""][..record_len(packed)]),
        }
        self.make_room(self.len(), thresholds);
        found.is_none()
    }

    /// Returns the value that the field had.
    #[inline]
    pub fn remove(&mut self, field: &[u8]) -> Option<Bytes> {
        match &mut self.0 {
            Repr::Packed(packed) => {
                let Record { place, value, .. } = find(packed, field)?;
                let value = value.into();
                packed.splice(place, record_len(packed), &[]);
                Some(value)
            }
            Repr::Large(large) => large.fields.slot(field).map(|slot| Arc::make_mut(large).remove_slot(slot)),
        }
    }

    /// `None` if there is no such field; `Some(None)` if it has no deadline.
    pub fn deadline(&self, field: &[u8]) -> Option<Option<i64>> {
        match &self.0 {
            Repr::Packed(packed) => find(packed, field).map(|record| record.deadline),
            Repr::Large(large) => large.fields.slot(field).map(|_| large.deadline(field)),
        }
    }

    /// Gives a small hash the encoding that holds deadlines. Like Redis's, it never goes back.
    pub fn allow_deadlines(&mut self) {
        if let Repr::Packed(packed) = &mut self.0
            && !is_timed(packed)
        {
            let mut entries = packed.iter();
            let records = std::iter::from_fn(|| entries.next_record());
            *packed = records.flat_map(|[field, value]| [field, value, b""]).collect();
            packed.set_mark(TIMED);
        }
    }

    /// Sets or removes the deadline of a field, if there is such a field. Returns what `deadline` gave before.
    pub fn set_deadline(&mut self, field: &[u8], deadline: Option<i64>) -> Option<Option<i64>> {
        if deadline.is_some() {
            self.allow_deadlines();
        }
        match &mut self.0 {
            Repr::Packed(packed) => {
                let Record { place, value, deadline: old } = find(packed, field)?;
                if old.or(deadline).is_some() {
                    let value = Bytes::from(value);
                    packed.splice(place, 3, &[]);
                    insert_in_order(packed, field, &value, deadline);
                }
                Some(old)
            }
            Repr::Large(large) => {
                large.fields.slot(field).map(|_| Arc::make_mut(large).set_deadline(field, deadline))
            }
        }
    }

    #[inline]
    fn earliest(&self) -> Option<(i64, &[u8])> {
        match &self.0 {
            Repr::Packed(packed) if is_timed(packed) => {
                let [field, _, deadline] = packed.iter().next_record()?;
                Some((read_deadline(deadline)?, field))
            }
            Repr::Packed(_) => None,
            Repr::Large(large) => large.earliest(),
        }
    }

    /// The earliest deadline of any field.
    #[inline]
    pub fn next_deadline(&self) -> Option<i64> {
        self.earliest().map(|(deadline, _)| deadline)
    }

    /// Removes the fields whose deadline is before `now`, and returns their names, earliest first.
    pub fn expire(&mut self, now: i64) -> Vec<Bytes> {
        let mut expired = Vec::new();
        while let Some((_, field)) = self.earliest().filter(|(deadline, _)| *deadline < now) {
            let field = Bytes::from(field);
            self.remove(&field);
            expired.push(field);
        }
        expired
    }

    /// Moves every deadline by the same number of milliseconds.
    pub fn shift_deadlines(&mut self, by: i64) {
        if self.next_deadline().is_none() {
            return;
        }
        let fields = self.iter().filter_map(|(field, _)| Some((self.deadline(&field)??, field)));
        // A field goes before others of the same deadline, so the last is moved first.
        for (deadline, field) in fields.collect::<Vec<_>>().into_iter().rev() {
            self.set_deadline(&field, Some(deadline.saturating_add(by)));
        }
    }

    #[inline]
    fn large(&mut self) -> &mut Large {
        if let Repr::Packed(packed) = &self.0 {
            let (mut large, mut entries) = (Large::default(), packed.iter());
            while let Some([field, value]) = entries.next_record() {
                large.fields.insert([field, value]);
                if is_timed(packed) {
                    large.set_deadline(field, entries.next().and_then(read_deadline));
                }
            }
            self.0 = Repr::Large(Arc::new(large));
        }
        let Repr::Large(large) = &mut self.0 else { unreachable!() };
        Arc::make_mut(large)
    }
}

impl Stored for Hash {
    fn type_name(&self) -> &'static str {
        "hash"
    }

    #[inline]
    fn is_spent(&self) -> bool {
        self.is_empty()
    }

    fn encoding(&self) -> &'static str {
        match &self.0 {
            Repr::Packed(packed) if is_timed(packed) => "listpackex",
            Repr::Packed(_) => "listpack",
            Repr::Large(_) => "hashtable",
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
    fn read(reader: &mut Reader, tag: u8, loading: &Loading) -> Option<rdb::Result<Hash>> {
        stored_form::TAGS.contains(&tag).then(|| stored_form::read(reader, tag, &loading.thresholds))
    }

    fn write(&self, writer: &mut Writer, _: i64) -> u8 {
        stored_form::write(writer, self)
    }

    fn elements(&self) -> Elements<'_> {
        Box::new(self.iter().map(|(field, value)| Element::Field(field, value)))
    }

    fn holds(&self, element: &Element) -> bool {
        matches!(element, Element::Field(field, value) if self.get(field).as_ref() == Some(value))
    }

    fn depends_on_time(&self) -> bool {
        self.next_deadline().is_some()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn a_hash_agrees_with_a_map_in_either_form() {
        for hash_max_listpack_entries in [0, 20, 512] {
            let thresholds = Thresholds { hash_max_listpack_entries, ..Default::default() };
            let (mut rng, mut hash) = (fastrand::Rng::with_seed(1), Hash::default());
            let mut model = BTreeMap::<Bytes, (Bytes, Option<i64>)>::new();
            for now in 0..4000 {
                let (field, value) = (Bytes::from_int(rng.i64(0..40)), Bytes::from_int(now));
                match rng.u8(..5) {
                    0 | 1 => assert_eq!(
                        hash.insert(&field, &value, &thresholds),
                        model.insert(field, (value, None)).is_none()
                    ),
                    2 => assert_eq!(hash.remove(&field), model.remove(&field).map(|(value, _)| value)),
                    _ => {
                        let deadline = (rng.u8(..4) > 0).then(|| now + rng.i64(0..200));
                        hash.set_deadline(&field, deadline);
                        model.entry(field).and_modify(|entry| entry.1 = deadline);
                    }
                }
                let before = model.len();
                model.retain(|_, (_, deadline)| deadline.is_none_or(|deadline| deadline >= now));
                assert_eq!(hash.expire(now).len(), before - model.len());
                assert_eq!(hash.next_deadline(), model.values().filter_map(|entry| entry.1).min());
                let stored = hash
                    .iter()
                    .map(|(field, value)| (field.clone(), (value, hash.deadline(&field).flatten())));
                assert_eq!(stored.collect::<BTreeMap<_, _>>(), model);
            }
        }
    }

    #[test]
    fn pairs_with_a_repeated_field_are_refused() {
        let pairs: [[&[u8]; 2]; 3] = [[b"a", b"1"], [b"b", b"1"], [b"a", b"2"]];
        for (hash_max_listpack_entries, encoding) in [(1, "hashtable"), (512, "listpack")] {
            let thresholds = Thresholds { hash_max_listpack_entries, ..Default::default() };
            let hash = Hash::from_pairs(&pairs[..2], &thresholds).unwrap();
            assert_eq!((hash.len(), hash.get(b"b"), hash.encoding()), (2, Some("1".into()), encoding));
            assert!(Hash::from_pairs(&pairs, &thresholds).is_none());
        }
    }

    #[test]
    fn shifting_deadlines_keeps_the_order_of_fields() {
        let mut hash = Hash::default();
        for (field, deadline) in [(b"a", Some(5)), (b"b", None), (b"c", Some(5)), (b"d", Some(9))] {
            hash.insert(field, b"", &Thresholds::default());
            hash.set_deadline(field, deadline);
        }
        hash.shift_deadlines(4);
        assert_eq!(hash.iter().flat_map(|(field, _)| field.to_vec()).collect::<Vec<_>>(), b"cadb");
        assert_eq!((hash.next_deadline(), hash.deadline(b"d")), (Some(9), Some(Some(13))));
    }
}
