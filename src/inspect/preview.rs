//! A value of any type on one short line.

use super::text::readable_word;
use crate::protocol::{Bytes, number, text};
use crate::types::{Element, Kind, Value};

/// How many characters of a string, and of each word in a collection, a preview shows.
const STRING_WIDTH: usize = 60;
const WORD_WIDTH: usize = 32;
/// A preview takes no more elements once it is this long.
const PREVIEW_WIDTH: usize = 56;
const AND_MORE: &str = ", …";
/// How much of what two long strings share is shown before the place where they differ.
const SHARED_CONTEXT: usize = 12;

fn show(element: Element) -> String {
    let word = |word: &[u8]| excerpt(word, WORD_WIDTH);
    let pair = |pair: &[&[u8]]| format!("{}: {}", word(pair[0]), word(pair[1]));
    match &element {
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
        Element::Text(description) => description.clone(),
        Element::Group { name, last_delivered, consumers, pending } => format!(
            "group {} (read to {}, consumers {consumers}, pending {pending})",
            word(name),
            text(&last_delivered.to_bytes())
        ),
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
    match Bytes::of(value) {
        Some(string) => excerpt(string, STRING_WIDTH),
        None => first_few(value.stored().elements().map(show)),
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
    let apart = first_few(Element::apart(value.stored(), other.stored()).map(show));
    format!("… {apart}").trim_end().to_owned()
}
