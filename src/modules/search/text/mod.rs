//! Text as search sees it: words, their forms, and patterns that match them.

mod language;
mod pattern;
mod tokens;

pub use language::{Language, sound_of};
pub use pattern::{Pattern, edit_distance};
pub use tokens::{fold_case, is_separator, is_space, lowercase, tags, tokens, trim, unescape, word_length};

/// Marks that set a derived term apart from the words in the same dictionary.
pub const STEM: u8 = b'+';
pub const SOUND: u8 = b'<';
pub const SYNONYM: u8 = b'~';

pub fn marked(mark: u8, word: &[u8]) -> Vec<u8> {
    [&[mark], word].concat()
}

pub const STOP_WORDS: [&str; 33] = [
    "a", "an", "and", "are", "as", "at", "be", "but", "by", "for", "if", "in", "into", "is", "it", "no",
    "not", "of", "on", "or", "such", "that", "the", "their", "then", "there", "these", "they", "this", "to",
    "was", "will", "with",
];
