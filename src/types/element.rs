//! A value of any type as a sequence of elements, to preview and to compare.

use super::Stored;
use super::stream::Id;
use crate::protocol::Bytes;

pub type Elements<'a> = Box<dyn Iterator<Item = Element<'a>> + 'a>;

#[derive(PartialEq)]
pub enum Element<'a> {
    /// One whose place matters.
    Item(&'a [u8]),
    Member(Bytes),
    Field(Bytes, Bytes),
    Scored(&'a [u8], f64),
    Cell(u64, Bytes),
    Entry(Id, Vec<&'a [u8]>),
    Group {
        name: &'a [u8],
        last_delivered: Id,
        consumers: usize,
        pending: usize,
    },
    /// A description, shown without quotes.
    Text(String),
}

impl<'a> Element<'a> {
    /// The elements of `value` that `other` lacks; for a list, those from the first place where they differ.
    pub fn apart(
        value: &'a (impl Stored + ?Sized),
        other: &'a dyn Stored,
    ) -> impl Iterator<Item = Element<'a>> {
        let mut others = other.elements();
        value
            .elements()
            .skip_while(move |element| others.next().as_ref() == Some(element))
            .filter(|element| !other.holds(element))
    }
}

pub(super) fn have_same_elements(one: &(impl Stored + ?Sized), other: &dyn Stored) -> bool {
    (one.type_name(), one.length()) == (other.type_name(), other.length())
        && Element::apart(one, other).next().is_none()
}
