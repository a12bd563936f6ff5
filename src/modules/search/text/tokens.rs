//! Splitting text into words and tags.

use std::borrow::Cow;
use std::ops::Range;

use crate::protocol::until_zero;

pub fn is_separator(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t') || byte.is_ascii_punctuation() && !matches!(byte, b'_' | b'\\')
}

pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// Lowers each character by itself, so a final sigma is not special. What is not UTF-8 stays as it is.
pub fn lowercase(text: &[u8]) -> Vec<u8> {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut lowered = Vec::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        lowered.extend(chunk.valid().chars().flat_map(char::to_lowercase).collect::<String>().bytes());
        lowered.extend(chunk.invalid());
    }
    lowered
}

/// Drops each backslash that stands before punctuation or space.
pub fn unescape(text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        let escaped = bytes.next_if(|&next| byte == b'\\' && (next.is_ascii_punctuation() || is_space(next)));
        plain.push(escaped.unwrap_or(byte));
    }
    plain
}

/// The words of a text, each with the bytes that it was written in.
pub fn tokens(text: &[u8]) -> impl Iterator<Item = (Cow<'_, [u8]>, Range<usize>)> {
    let text = until_zero(text);
    let mut at = 0;
    std::iter::from_fn(move || {
        while at < text.len() {
            let start = at;
            while at < text.len() && !is_separator(text[at]) {
                at += if text[at] == b'\\' { 2 } else { 1 };
            }
            let written = start..at.min(text.len());
            at += 1;
            let word = normalise(&text[written.clone()]);
            if !word.is_empty() {
                return Some((word, written));
            }
        }
        None
    })
}

fn normalise(written: &[u8]) -> Cow<'_, [u8]> {
    if written.iter().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()) {
        return written.into();
    }
    let mut escaped = false;
    let kept = written.iter().copied().filter(|&byte| {
        escaped = byte == b'\\' && !escaped;
        !escaped && !byte.is_ascii_control()
    });
    lowercase(&Vec::from_iter(kept)).into()
}

/// The tags in a field's value, empty ones too. With no separator it is one tag, spaces and all.
pub fn tags(value: &[u8], separator: Option<u8>) -> impl Iterator<Item = &[u8]> {
    let pieces = until_zero(value).split(move |&byte| Some(byte) == separator);
    pieces.map(move |tag| if separator.is_some() { trim(tag, is_space) } else { tag })
}

pub fn trim(text: &[u8], unwanted: impl Fn(u8) -> bool) -> &[u8] {
    let start = text.iter().take_while(|&&byte| unwanted(byte)).count();
    let end = text.len() - text[start..].iter().rev().take_while(|&&byte| unwanted(byte)).count();
    &text[start..end]
}

/// The form in which text is sorted and suggestions are compared.
pub fn fold_case(text: &[u8]) -> Vec<u8> {
    match str::from_utf8(text) {
        Ok(text) if !text.is_ascii() => {
            let fold =
                |letter: char| if letter == 'ı' { letter.into() } else { letter.to_uppercase().to_string() };
            lowercase(String::from_iter(text.chars().flat_map(char::to_lowercase).map(fold)).as_bytes())
        }
        _ => text.to_ascii_lowercase(),
    }
}

/// Of the word or name that a query or an expression goes on with.
pub fn word_length(rest: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += match rest[length..] {
            [b'\\', next, ..] if next.is_ascii_punctuation() || is_space(next) => 2,
            [byte, ..] if byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii() => 1,
            _ => return length,
        };
    }
}
