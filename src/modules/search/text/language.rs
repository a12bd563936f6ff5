//! Languages, and the stems and sounds of words.

use std::borrow::Cow;

use rphonetic::{DoubleMetaphone, Encoder};
use rust_stemmers::{Algorithm, Stemmer};

use crate::modules::search::arguments::unsupported;
use crate::protocol::Result;

/// In the order of their numbers in dump files.
const LANGUAGES: [(&str, Option<Algorithm>); 30] = [
    ("english", Some(Algorithm::English)),
    ("arabic", Some(Algorithm::Arabic)),
    ("basque", None),
    ("catalan", None),
    ("chinese", None),
    ("danish", Some(Algorithm::Danish)),
    ("dutch", Some(Algorithm::Dutch)),
    ("finnish", Some(Algorithm::Finnish)),
    ("french", Some(Algorithm::French)),
    ("german", Some(Algorithm::German)),
    ("greek", Some(Algorithm::Greek)),
    ("hindi", None),
    ("hungarian", Some(Algorithm::Hungarian)),
    ("italian", Some(Algorithm::Italian)),
    ("indonesian", None),
    ("irish", None),
    ("lithuanian", None),
    ("nepali", None),
    ("norwegian", Some(Algorithm::Norwegian)),
    ("portuguese", Some(Algorithm::Portuguese)),
    ("romanian", Some(Algorithm::Romanian)),
    ("russian", Some(Algorithm::Russian)),
    ("spanish", Some(Algorithm::Spanish)),
    ("swedish", Some(Algorithm::Swedish)),
    ("tamil", Some(Algorithm::Tamil)),
    ("turkish", Some(Algorithm::Turkish)),
    ("armenian", None),
    ("serbian", None),
    ("yiddish", None),
    ("tagalog", None),
];

/// English by default.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Language(usize);

impl Language {
    pub fn named(name: &[u8]) -> Option<Language> {
        LANGUAGES.iter().position(|(known, _)| name.eq_ignore_ascii_case(known.as_bytes())).map(Language)
    }

    pub fn numbered(number: u64) -> Option<Language> {
        (number < LANGUAGES.len() as u64).then_some(Language(number as usize))
    }

    pub fn number(self) -> u64 {
        self.0 as u64
    }

    pub fn name(self) -> &'static str {
        LANGUAGES[self.0].0
    }

    pub fn supported(self) -> Result<Language> {
        let refusal = || unsupported(&format!("searching in {}", self.name()));
        LANGUAGES[self.0].1.map(|_| self).ok_or_else(refusal)
    }

    pub fn stem(self, word: &[u8]) -> Cow<'_, [u8]> {
        let (Some(algorithm), Ok(text)) = (LANGUAGES[self.0].1, str::from_utf8(word)) else {
            return word.into();
        };
        match Stemmer::create(algorithm).stem(text) {
            Cow::Borrowed(stem) => stem.as_bytes().into(),
            Cow::Owned(stem) => stem.into_bytes().into(),
        }
    }
}

/// The first of a word's two Double Metaphone codes.
pub fn sound_of(word: &[u8]) -> Option<Vec<u8>> {
    // Redis goes by bytes, and gives no sound to those outside ASCII.
    let letters = word.iter().map(|&byte| if byte.is_ascii_graphic() { char::from(byte) } else { '?' });
    let code = DoubleMetaphone::default().encode(&String::from_iter(letters));
    (!code.is_empty()).then(|| code.into_bytes())
}
