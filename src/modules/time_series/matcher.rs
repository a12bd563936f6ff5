//! One expression of a FILTER, as in `room=(hall,attic)`.

use memchr::memmem;

use super::series::Label;
use crate::protocol::{Argv, Error, Result, until_zero};

const MALFORMED: Error = Error::fixed("ERR TSDB: failed parsing labels");

pub struct Matcher<'a> {
    pub name: &'a [u8],
    /// None stands for any value.
    pub values: Option<Vec<&'a [u8]>>,
    /// Whether a series must have such a label, or must not.
    pub wanted: bool,
}

impl<'a> Matcher<'a> {
    /// At least one must name the values that it wants.
    pub fn parse_all(words: Argv<'a>) -> Result<Vec<Matcher<'a>>> {
        let matchers: Option<Vec<_>> = words.iter().map(|word| Matcher::parse(until_zero(word))).collect();
        let matchers = matchers.ok_or(MALFORMED)?;
        if !matchers.iter().any(Matcher::selects) {
            return Err(Error::fixed("ERR TSDB: please provide at least one matcher"));
        }
        Ok(matchers)
    }

    fn parse(word: &'a [u8]) -> Option<Matcher<'a>> {
        let forms = [&b"!=("[..], b"!=", b"=(", b"="];
        let signs = forms.into_iter().find(|signs| memmem::find(word, signs).is_some())?;
        // Any run of those signs divides the name from the value, and ends the value.
        let mut parts = word.split(|byte| signs.contains(byte)).filter(|part| !part.is_empty());
        let name = parts.next()?;
        let values = match parts.next() {
            list if signs.ends_with(b"(") => Some(split_list(list?)?),
            value => value.map(|value| vec![value]),
        };
        Some(Matcher { name, wanted: signs.starts_with(b"=") == values.is_some(), values })
    }

    fn selects(&self) -> bool {
        self.wanted && self.values.is_some()
    }

    pub fn passes(&self, labels: &[Label]) -> bool {
        let has = |(name, value): &Label| {
            **name == *self.name && self.values.as_ref().is_none_or(|values| values.contains(&&**value))
        };
        labels.iter().any(has) == self.wanted
    }
}

fn split_list(list: &[u8]) -> Option<Vec<&[u8]>> {
    match list.strip_suffix(b")")? {
        [] => Some(Vec::new()),
        inner => {
            inner.split(|&byte| byte == b',').map(|value| (!value.is_empty()).then_some(value)).collect()
        }
    }
}
