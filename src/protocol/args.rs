//! A command's arguments, and the cursor that handlers read them with.

use std::ops::{Deref, RangeInclusive};

use smallvec::SmallVec;

use super::{Bytes, Error, Result, number};

/// A whole command, name first, borrowed from wherever the caller has it.
pub type Argv<'a> = &'a [&'a [u8]];

/// A cursor over a command. The dispatcher has checked the arity and stepped past the name.
#[derive(Clone, Copy)]
pub struct Args<'a> {
    argv: Argv<'a>,
    at: usize,
}

impl<'a> Args<'a> {
    #[inline]
    pub fn new(argv: Argv<'a>, at: usize) -> Args<'a> {
        Args { argv, at }
    }

    /// The next argument; a syntax error if there is none.
    #[inline]
    #[expect(clippy::should_implement_trait, reason = "running out is an error here, not the end of a loop")]
    pub fn next(&mut self) -> Result<&'a [u8]> {
        match self.optional() {
            Some(word) => Ok(word),
            None => Err(Error::SYNTAX),
        }
    }

    #[inline]
    pub fn optional(&mut self) -> Option<&'a [u8]> {
        let word = self.peek()?;
        self.at += 1;
        Some(word)
    }

    #[inline]
    pub fn peek(&self) -> Option<&'a [u8]> {
        self.argv.get(self.at).copied()
    }

    #[inline]
    pub fn int(&mut self) -> Result<i64> {
        number::int(self.next()?)
    }

    /// An integer within `range`, with Redis's general errors.
    pub fn int_in(&mut self, range: RangeInclusive<i64>) -> Result<i64> {
        let (number, (min, max)) = (self.int()?, range.into_inner());
        if number < min || number > max {
            return Err(Error::new(format!("ERR value is out of range, value must between {min} and {max}")));
        }
        Ok(number)
    }

    /// An integer within `range`; `message` is the error both for a non-number and for one outside it.
    pub fn int_or(&mut self, range: RangeInclusive<i64>, message: &'static str) -> Result<i64> {
        number::parse_int(self.next()?).filter(|number| range.contains(number)).ok_or(Error::fixed(message))
    }

    #[inline]
    pub fn double(&mut self) -> Result<f64> {
        number::parse_double(self.next()?).ok_or(Error::NOT_A_FLOAT)
    }

    /// Steps past the next argument if it is `keyword`, in any letter case.
    #[inline]
    pub fn eat(&mut self, keyword: &str) -> bool {
        let found = self.peek().is_some_and(|word| word.eq_ignore_ascii_case(keyword.as_bytes()));
        self.at += usize::from(found);
        found
    }

    /// The next argument in upper case, to `match &*keyword` on.
    #[inline]
    pub fn keyword(&mut self) -> Option<Keyword<'a>> {
        self.optional().map(Keyword::new)
    }

    /// The next `count` arguments; a syntax error if there are fewer.
    pub fn take(&mut self, count: usize) -> Result<Argv<'a>> {
        let taken = self.argv[self.at..].get(..count).ok_or(Error::SYNTAX)?;
        self.at += count;
        Ok(taken)
    }

    #[inline]
    pub fn rest(&mut self) -> Argv<'a> {
        &self.argv[std::mem::replace(&mut self.at, self.argv.len())..]
    }

    #[inline]
    pub fn remaining(&self) -> usize {
        self.argv.len() - self.at
    }

    /// A syntax error if any argument is left.
    #[inline]
    pub fn end(&self) -> Result<()> {
        if self.remaining() == 0 { Ok(()) } else { Err(Error::SYNTAX) }
    }

    /// The one argument that is left.
    pub fn only(&mut self) -> Result<&'a [u8]> {
        if self.remaining() == 1 { self.next() } else { Err(self.wrong_count()) }
    }

    /// A cursor past the first `keyword` anywhere in the command, which is how some modules find options.
    pub fn after(&self, keyword: &str) -> Option<Args<'a>> {
        let at = self.argv.iter().position(|word| word.eq_ignore_ascii_case(keyword.as_bytes()))?;
        Some(Args::new(self.argv, at + 1))
    }

    /// The error for a wrong number of arguments.
    pub fn wrong_count(&self) -> Error {
        Error::arity(&self.name())
    }

    /// The whole command, wherever the cursor is.
    #[inline]
    pub fn all(&self) -> Argv<'a> {
        self.argv
    }

    /// The command's name in lower case, for an error text.
    pub fn name(&self) -> String {
        super::text(self.argv[0]).to_ascii_lowercase()
    }
}

/// An argument in upper case. One too long to be a keyword reads as empty.
pub struct Keyword<'a> {
    pub as_typed: &'a [u8],
    upper: [u8; 32],
}

impl<'a> Keyword<'a> {
    #[inline]
    pub fn new(word: &'a [u8]) -> Keyword<'a> {
        let mut upper = [0; 32];
        upper.iter_mut().zip(word).for_each(|(to, from)| *to = from.to_ascii_uppercase());
        Keyword { as_typed: word, upper }
    }
}

impl Deref for Keyword<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.upper.get(..self.as_typed.len()).unwrap_or_default()
    }
}

/// A command kept for later: queued, blocked or logged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OwnedArgv(SmallVec<[Bytes; 4]>);

impl OwnedArgv {
    #[inline(always)]
    pub fn new(argv: Argv) -> OwnedArgv {
        let mut owned = OwnedArgv::default();
        owned.extend(argv);
        owned
    }

    #[inline(always)]
    pub fn extend(&mut self, words: Argv) {
        self.0.extend(words.iter().map(
            #[inline(always)]
            |word| Bytes::from(*word),
        ));
    }

    #[inline(always)]
    pub fn push(&mut self, word: &[u8]) {
        self.0.push(word.into());
    }

    /// Borrows the command as an `Argv`.
    #[inline(always)]
    pub fn words(&self) -> SmallVec<[&[u8]; 8]> {
        let mut few: [&[u8]; 8] = [&[]; 8];
        if self.0.len() > few.len() {
            return self.0.iter().map(|word| &**word).collect();
        }
        few.iter_mut().zip(&self.0).for_each(|(place, word)| *place = word);
        SmallVec::from_buf_and_len(few, self.0.len())
    }

    pub fn size(&self) -> usize {
        self.0.iter().map(|word| word.len()).sum()
    }
}
