//! A value of any type as a sequence of elements, to preview and to compare.

use super::text::readable_word;
use crate::protocol::{Bytes, number, text};
use crate::types::Value;
use crate::types::array::MAX_INDEX;
use crate::types::stream::{Entry, Group, Id};

/// How many characters of a string, and of each word in a collection, a preview shows.
const STRING_WIDTH: usize = 60;
const WORD_WIDTH: usize = 32;
/// A preview takes no more elements once it is this long.
const PREVIEW_WIDTH: usize = 56;
const AND_MORE: &str = ", …";
/// How much of what two long strings share is shown before the place where they differ.
const SHARED_CONTEXT: usize = 12;

#[derive(PartialEq)]
enum Element<'a> {
    Item(&'a [u8]),
    Member(Bytes),
    Field(Bytes, Bytes),
    Scored(&'a [u8], f64),
    Cell(u64, Bytes),
    Entry(Id, Vec<&'a [u8]>),
    Group { name: &'a [u8], last_delivered: Id, consumers: usize, pending: usize },
}

impl<'a> Element<'a> {
    fn of_entry(entry: Entry<'a>) -> Element<'a> {
        Element::Entry(entry.id, entry.collect())
    }

    fn of_group(name: &'a [u8], group: &Group) -> Element<'a> {
        let (consumers, pending) = (group.consumers().len(), group.pending().len());
        Element::Group { name, last_delivered: group.last_delivered, consumers, pending }
    }

    /// Whether `value` holds it at any place. Never true of a list's item, whose place matters.
    fn is_in(&self, value: &Value) -> bool {
        match (self, value) {
            (Element::Member(member), Value::Set(set)) => set.contains(member),
            (Element::Field(field, value), Value::Hash(hash)) => hash.get(field).as_ref() == Some(value),
            (Element::Scored(member, score), Value::SortedSet(set)) => set.score(member) == Some(*score),
            (Element::Cell(index, value), Value::Array(array)) => array.get(*index).as_ref() == Some(value),
            (Element::Entry(id, _), Value::Stream(stream)) => {
                stream.log.get(*id).is_some_and(|entry| Element::of_entry(entry) == *self)
            }
            (Element::Group { name, .. }, Value::Stream(stream)) => {
                stream.groups.get(*name).is_some_and(|group| Element::of_group(name, group) == *self)
            }
            _ => false,
        }
    }

    fn show(&self) -> String {
        let word = |word: &[u8]| excerpt(word, WORD_WIDTH);
        let pair = |pair: &[&[u8]]| format!("{}: {}", word(pair[0]), word(pair[1]));
        match self {
            Element::Item(item) => word(item),
            Element::Member(member) => word(member),
            Element::Field(field, value) => pair(&[field, value]),
            Element::Scored(member, score) => {
                format!("{} ({})", word(member), text(&number::format_double(*score)))
            }
            Element::Cell(index, value) => format!("[{index}] {}", word(value)),
            Element::Entry(id, words) => {
                format!("{} {{{}}}", text(&id.to_bytes()), first_few(words.chunks_exact(2).map(pair)))
            }
            Element::Group { name, last_delivered, consumers, pending } => format!(
                "group {} (read to {}, consumers {consumers}, pending {pending})",
                word(name),
                text(&last_delivered.to_bytes())
            ),
        }
    }
}

fn elements(value: &Value) -> Box<dyn Iterator<Item = Element<'_>> + '_> {
    match value {
        Value::String(string) => Box::new(std::iter::once(Element::Item(string))),
        Value::List(list) => Box::new(list.iter().map(Element::Item)),
        Value::Set(set) => Box::new(set.iter().map(Element::Member)),
        Value::Hash(hash) => Box::new(hash.iter().map(|(field, value)| Element::Field(field, value))),
        Value::SortedSet(set) => Box::new(set.iter().map(|(member, score)| Element::Scored(member, score))),
        Value::Array(array) => {
            Box::new(array.range(0, MAX_INDEX).map(|(index, cell)| Element::Cell(index, cell.into_bytes())))
        }
        Value::Stream(stream) => {
            let groups = stream.groups.iter().map(|(name, group)| Element::of_group(name, group));
            Box::new(stream.log.range(Id::MIN, Id::MAX).map(Element::of_entry).chain(groups))
        }
    }
}

/// The elements of `value` that `other` lacks; for a list, those from the first place where they differ.
fn elements_apart<'a>(value: &'a Value, other: &'a Value) -> impl Iterator<Item = Element<'a>> {
    let mut others = elements(other);
    elements(value)
        .skip_while(move |element| others.next().as_ref() == Some(element))
        .filter(|element| !element.is_in(other))
}

/// Whether the two hold the same, whatever their encodings. Deadlines are not looked at.
pub fn are_equal(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::String(one), Value::String(other)) => one == other,
        (Value::Stream(a), Value::Stream(b))
            if (a.last_id, a.groups.len()) != (b.last_id, b.groups.len()) =>
        {
            false
        }
        _ => {
            (one.type_name(), one.stored().length()) == (other.type_name(), other.stored().length())
                && elements_apart(one, other).next().is_none()
        }
    }
}

/// An escaped byte takes four columns, so less is shown of binary data.
fn excerpt(word: &[u8], width: usize) -> String {
    let text = readable_word(word, width);
    if text.chars().count() > 2 * width { readable_word(word, width / 3) } else { text }
}

fn first_few(mut texts: impl Iterator<Item = String>) -> String {
    let mut shown = texts.next().unwrap_or_default();
    for text in texts {
        if shown.chars().count() >= PREVIEW_WIDTH {
            return shown + AND_MORE;
        }
        shown.extend([", ", &text]);
    }
    shown
}

/// The start of a value, on one short line.
pub fn preview(value: &Value) -> String {
    match value {
        Value::String(string) => excerpt(string, STRING_WIDTH),
        _ => first_few(elements(value).map(|element| element.show())),
    }
}

/// Whether two previews show the same elements.
pub fn look_alike(one: &str, other: &str) -> bool {
    one.trim_end_matches(AND_MORE) == other.trim_end_matches(AND_MORE)
}

/// A preview of the part of `value` that differs from `other`, for values that start alike.
pub fn preview_apart(value: &Value, other: &Value) -> String {
    if let (Value::String(string), Value::String(other)) = (value, other) {
        let shared = string.iter().zip(other.iter()).take_while(|(a, b)| a == b).count();
        let starts_character = |&at: &usize| at == 0 || string[at] & 0xc0 != 0x80;
        let from = (0..=shared.saturating_sub(SHARED_CONTEXT)).rfind(starts_character).unwrap_or(0);
        return format!("… {}", excerpt(&string[from..], STRING_WIDTH));
    }
    let apart = first_few(elements_apart(value, other).map(|element| element.show()));
    format!("… {apart}").trim_end().to_owned()
}
