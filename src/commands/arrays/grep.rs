//! ARGREP, which searches an array by content.

use memchr::memmem::Finder;
use regex::bytes::Regex;

use super::{elements, index, limit, pattern, unsigned};
use crate::engine::Context;
use crate::protocol::{Args, Error, Reply, Result, glob};
use crate::types::Array;
use crate::types::array::MAX_INDEX;

const MAX_PREDICATES: usize = 250;
const MAX_REGEX_LEN: usize = 2048;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Exact,
    Substring,
    Glob,
    Regex,
}

enum Predicate<'a> {
    Exact(&'a [u8]),
    /// In lower case, if case does not count.
    Substring(Box<Finder<'static>>),
    Glob(&'a [u8]),
    Regex(Regex),
}

impl<'a> Predicate<'a> {
    fn new(kind: Kind, text: &'a [u8], any_case: bool) -> Result<Predicate<'a>> {
        Ok(match kind {
            Kind::Exact => Predicate::Exact(text),
            Kind::Substring => {
                let text = if any_case { &text.to_ascii_lowercase() } else { text };
                Predicate::Substring(Box::new(Finder::new(text).into_owned()))
            }
            Kind::Glob => Predicate::Glob(text),
            Kind::Regex => Predicate::Regex(pattern::compile(text, any_case)?),
        })
    }

    fn holds(&self, value: &[u8], any_case: bool) -> bool {
        match (self, any_case) {
            (Predicate::Exact(text), false) => value == *text,
            (Predicate::Exact(text), true) => value.eq_ignore_ascii_case(text),
            (Predicate::Substring(finder), false) => finder.find(value).is_some(),
            (Predicate::Substring(finder), true) => finder.find(&value.to_ascii_lowercase()).is_some(),
            (Predicate::Glob(pattern), false) => glob::matches(pattern, value),
            (Predicate::Glob(pattern), true) => glob::matches_any_case(pattern, value),
            (Predicate::Regex(regex), _) => regex.is_match(value),
        }
    }
}

#[derive(Default)]
struct Search<'a> {
    predicates: Vec<Predicate<'a>>,
    all_must_hold: bool,
    any_case: bool,
    with_values: bool,
    limit: usize,
}

impl<'a> Search<'a> {
    fn parse(mut args: Args<'a>) -> Result<Search<'a>> {
        let (mut search, mut terms) = (Search { limit: usize::MAX, ..Search::default() }, Vec::new());
        while let Some(word) = args.keyword() {
            match &*word {
                b"EXACT" => add_term(&mut terms, Kind::Exact, args.next()?)?,
                b"MATCH" => add_term(&mut terms, Kind::Substring, args.next()?)?,
                b"GLOB" => add_term(&mut terms, Kind::Glob, args.next()?)?,
                b"RE" => add_term(&mut terms, Kind::Regex, args.next()?)?,
                b"AND" => search.all_must_hold = true,
                b"OR" => search.all_must_hold = false,
                b"NOCASE" => search.any_case = true,
                b"WITHVALUES" => search.with_values = true,
                b"LIMIT" => search.limit = limit(&mut args)?,
                _ => return Err(Error::SYNTAX),
            }
        }
        if terms.is_empty() {
            return Err(Error::SYNTAX);
        }
        let predicates = terms.into_iter().map(|(kind, text)| Predicate::new(kind, text, search.any_case));
        search.predicates = predicates.collect::<Result<_>>()?;
        Ok(search)
    }

    fn selects(&self, value: &[u8]) -> bool {
        let holds = |predicate: &Predicate| predicate.holds(value, self.any_case);
        if self.all_must_hold { self.predicates.iter().all(holds) } else { self.predicates.iter().any(holds) }
    }
}

fn add_term<'a>(terms: &mut Vec<(Kind, &'a [u8])>, kind: Kind, text: &'a [u8]) -> Result<()> {
    if terms.len() == MAX_PREDICATES {
        return Err(Error::new(format!("ERR too many predicates, maximum is {MAX_PREDICATES}")));
    }
    if kind == Kind::Regex && text.len() > MAX_REGEX_LEN {
        return Err(Error::new(format!(
            "ERR regular expression is too long, maximum is {MAX_REGEX_LEN} bytes"
        )));
    }
    terms.push((kind, text));
    Ok(())
}

/// An index; none for the highest in use.
fn bound(word: &[u8]) -> Result<Option<u64>> {
    match word {
        b"-" => Ok(Some(0)),
        b"+" => Ok(None),
        _ => index(word).map(Some),
    }
}

/// ARGREP key start end <EXACT|MATCH|GLOB|RE> text [...] [AND|OR] [LIMIT limit] [WITHVALUES] [NOCASE]
pub fn argrep(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, start, end) = (args.next()?, bound(args.next()?)?, bound(args.next()?)?);
    let search = Search::parse(args)?;
    let array = cx.get::<Array>(key)?;
    let highest = array.map_or(MAX_INDEX, |array| array.end() - 1);
    let values = elements(array, start.unwrap_or(highest), end.unwrap_or(highest));
    let found = values
        .map(|(index, element)| (index, element.into_bytes()))
        .filter(|(_, value)| search.selects(value));
    Ok(Reply::array(found.take(search.limit).map(|(index, value)| match search.with_values {
        true => Reply::Array(vec![unsigned(index), value.into()]),
        false => unsigned(index),
    })))
}
