//! Ways to match many words at once.

use crate::protocol::text;

#[derive(Clone)]
pub enum Pattern {
    Prefix(Vec<u8>),
    Suffix(Vec<u8>),
    Infix(Vec<u8>),
    /// With `*` and `?`.
    Wildcard(Vec<u8>),
    Fuzzy(Vec<u8>, usize),
}

impl Pattern {
    pub fn text(&self) -> &[u8] {
        let (Pattern::Prefix(text)
        | Pattern::Suffix(text)
        | Pattern::Infix(text)
        | Pattern::Wildcard(text)
        | Pattern::Fuzzy(text, _)) = self;
        text
    }

    pub fn with_text(&self, text: Vec<u8>) -> Pattern {
        match self {
            Pattern::Prefix(_) => Pattern::Prefix(text),
            Pattern::Suffix(_) => Pattern::Suffix(text),
            Pattern::Infix(_) => Pattern::Infix(text),
            Pattern::Wildcard(_) => Pattern::Wildcard(text),
            Pattern::Fuzzy(_, distance) => Pattern::Fuzzy(text, *distance),
        }
    }

    /// What every match starts with.
    pub fn start(&self) -> &[u8] {
        match self {
            Pattern::Prefix(prefix) => prefix,
            Pattern::Wildcard(pattern) => {
                pattern.split(|byte| b"*?".contains(byte)).next().unwrap_or_default()
            }
            _ => &[],
        }
    }

    /// `?` stands for a character in text, but for a byte in a tag.
    pub fn matches(&self, word: &[u8], by_character: bool) -> bool {
        match self {
            Pattern::Prefix(prefix) => word.starts_with(prefix),
            Pattern::Suffix(suffix) => word.ends_with(suffix),
            Pattern::Infix(part) => memchr::memmem::find(word, part).is_some(),
            Pattern::Wildcard(pattern) if by_character && !word.is_ascii() => {
                fits(&characters(pattern), &characters(word))
            }
            Pattern::Wildcard(pattern) => fits(pattern, word),
            Pattern::Fuzzy(wanted, most) => edit_distance(wanted, word, *most).is_some(),
        }
    }
}

fn characters(word: &[u8]) -> Vec<char> {
    text(word).chars().collect()
}

fn fits<T: PartialEq + From<u8>>(pattern: &[T], word: &[T]) -> bool {
    let (mut in_pattern, mut in_word, mut last_star) = (0, 0, None);
    while in_word < word.len() {
        match pattern.get(in_pattern) {
            Some(star) if *star == T::from(b'*') => {
                in_pattern += 1;
                last_star = Some((in_pattern, in_word));
            }
            Some(wanted) if *wanted == T::from(b'?') || *wanted == word[in_word] => {
                (in_pattern, in_word) = (in_pattern + 1, in_word + 1);
            }
            _ => {
                let Some((after_star, from)) = last_star else { return false };
                (in_pattern, in_word, last_star) = (after_star, from + 1, Some((after_star, from + 1)));
            }
        }
    }
    pattern[in_pattern..].iter().all(|star| *star == T::from(b'*'))
}

/// The Levenshtein distance in characters, if it is no more than `most`.
pub fn edit_distance(a: &[u8], b: &[u8], most: usize) -> Option<usize> {
    if a.is_ascii() && b.is_ascii() { edits(a, b, most) } else { edits(&characters(a), &characters(b), most) }
}

/// Tries each edit at the first difference, which for a few edits takes time in step with the length.
fn edits<T: PartialEq>(a: &[T], b: &[T], most: usize) -> Option<usize> {
    if a.len().abs_diff(b.len()) > most {
        return None;
    }
    let same = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[same..], &b[same..]);
    if a.is_empty() || b.is_empty() {
        return Some(a.len() + b.len());
    }
    let left = most.checked_sub(1)?;
    let tried = [(&a[1..], &b[1..]), (a, &b[1..]), (&a[1..], b)];
    tried.into_iter().filter_map(|(a, b)| edits(a, b, left)).min().map(|edits| edits + 1)
}
