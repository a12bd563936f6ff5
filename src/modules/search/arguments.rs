//! Arguments as the search module reads them, with its own errors.

use crate::protocol::{Args, Argv, Error, Result, number, text};

/// An error whose whole text, code included, is formatted.
macro_rules! error {
    ($($text:tt)*) => { crate::protocol::Error::new(format!($($text)*)) };
}
pub(super) use error;

/// What can be wrong with one argument.
#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    Absent,
    Malformed,
    OutOfBounds,
    Unknown,
}

impl Flaw {
    pub fn text(self) -> &'static str {
        match self {
            Flaw::Absent => "Expected an argument, but none provided",
            Flaw::Malformed => "Could not convert argument to expected type",
            Flaw::OutOfBounds => "Value is outside acceptable bounds",
            Flaw::Unknown => "Unknown argument",
        }
    }
}

pub trait Blame<T> {
    /// Turns a flaw into the error that names the option.
    fn of(self, option: &str) -> Result<T>;
}

impl<T> Blame<T> for Result<T, Flaw> {
    fn of(self, option: &str) -> Result<T> {
        self.map_err(|flaw| error!("SEARCH_PARSE_ARGS Bad arguments for {option}: {}", flaw.text()))
    }
}

pub trait SearchArgs<'a> {
    fn word(&mut self) -> Result<&'a [u8], Flaw>;

    /// An integer of at least `least`. A whole number may be written as a double.
    fn at_least(&mut self, least: i64) -> Result<i64, Flaw>;

    fn real(&mut self) -> Result<f64, Flaw>;

    /// A count, then that many words.
    fn counted(&mut self) -> Result<Argv<'a>, Flaw>;

    fn size(&mut self) -> Result<usize, Flaw> {
        Ok(self.at_least(0)? as usize)
    }

    fn positive(&mut self) -> Result<usize, Flaw> {
        Ok(self.at_least(1)? as usize)
    }

    fn one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T, Flaw> {
        named(choices, self.word()?).ok_or(Flaw::Unknown)
    }
}

impl<'a> SearchArgs<'a> for Args<'a> {
    fn word(&mut self) -> Result<&'a [u8], Flaw> {
        self.optional().ok_or(Flaw::Absent)
    }

    fn at_least(&mut self, least: i64) -> Result<i64, Flaw> {
        let word = self.word()?;
        let whole =
            || number::parse_double(word).map(|real| real as i64 as f64 == real).filter(|whole| *whole);
        let number = number::parse_int(word)
            .or_else(|| whole().and(number::parse_double(word)).map(|real| real as i64))
            .ok_or(Flaw::Malformed)?;
        if number < least { Err(Flaw::OutOfBounds) } else { Ok(number) }
    }

    fn real(&mut self) -> Result<f64, Flaw> {
        number::parse_double(self.word()?).ok_or(Flaw::Malformed)
    }

    fn counted(&mut self) -> Result<Argv<'a>, Flaw> {
        let count = self.size()?;
        self.take(count).map_err(|_| Flaw::Absent)
    }
}

/// The choice that `word` names, in any letter case.
pub fn named<T: Copy>(choices: &[(&str, T)], word: &[u8]) -> Option<T> {
    choices.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes())).map(|(_, choice)| *choice)
}

pub fn name_of<T: PartialEq>(choices: &[(&'static str, T)], choice: T) -> &'static str {
    choices.iter().find(|(_, other)| *other == choice).map_or("", |(name, _)| name)
}

pub fn unknown_argument(word: &[u8], position: usize, of: &str) -> Error {
    error!("SEARCH_ARG_UNRECOGNIZED Unknown argument `{}` at position {position} for {of}", text(word))
}

/// For what Redis has and redlet does not.
pub fn unsupported(what: &str) -> Error {
    error!("ERR redlet does not support {what}")
}
