//! Reads a path. Redis's error names the furthest place at which something was expected, and all that was.

use std::sync::OnceLock;

use smallvec::SmallVec;

use super::Step;
use super::filter::{Filter, Operator, Term};
use crate::modules::json::value::{Json, Text};
use crate::protocol::{Error, Result};

const MAX_LENGTH: usize = 64 << 10;
/// Of filters and their parentheses.
const MAX_NESTING: usize = 64;

pub const INVALID: &str = "Error occurred at position";

type Steps = SmallVec<[Step; 4]>;

/// In the order in which an error lists them.
#[derive(Clone, Copy)]
enum Expected {
    End,
    Name,
    Names,
    Stride,
    Number,
    Slice,
    Wildcard,
    Term,
    Operator,
    Comparison,
    Connective,
    Descent,
    Steps,
}

const EXPECTED: [&str; 13] = [
    "EOI",
    "<string>",
    "'<string>[,<string>,...]'",
    "pos_number",
    "'<number>'",
    "['start:end:steps']",
    "'*'",
    "decimal, from_current, from_root, boolean_true, boolean_false, null",
    "ge, gt, le, lt, eq, ne, re",
    "single_filter",
    "and, or",
    "'..'",
    "root",
];

const OPERATORS: [(&str, Operator); 7] = [
    (">=", Operator::GreaterOrEqual),
    (">", Operator::Greater),
    ("<=", Operator::LessOrEqual),
    ("<", Operator::Less),
    ("==", Operator::Equal),
    ("!=", Operator::NotEqual),
    ("=~", Operator::Matches),
];

/// The text starts with `$`.
pub fn parse(text: &str) -> Result<Steps> {
    if text.len() > MAX_LENGTH {
        return Err(Error::new(format!("ERR path would exceed redlet's limit of {MAX_LENGTH} bytes")));
    }
    let mut parser = Parser { text, at: 1, furthest: 0, expected: 0, nesting: 0, too_deep: false };
    let steps = parser.steps();
    if parser.too_deep {
        return Err(Error::new(format!(
            "ERR path would exceed redlet's limit of {MAX_NESTING} nested filters"
        )));
    }
    if parser.peek().is_none() {
        return Ok(steps);
    }
    parser.expect(Expected::End);
    let names = EXPECTED.iter().enumerate().filter(|(bit, _)| parser.expected >> bit & 1 == 1);
    let (at, names) = (parser.furthest, names.map(|(_, name)| *name).collect::<Vec<_>>().join(", "));
    Err(Error::new(format!("{INVALID} {at}, Error at position {at}: expected one of the following: {names}")))
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    furthest: usize,
    /// A bit for each thing that was expected at `furthest`.
    expected: u16,
    nesting: usize,
    too_deep: bool,
}

impl<'a> Parser<'a> {
    /// Steps past spaces, and no other blanks.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        self.run(|byte| byte == b' ');
        self.text.as_bytes().get(self.at).copied()
    }

    #[inline]
    fn run(&mut self, belongs: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = &self.text.as_bytes()[self.at..];
        let length = rest.iter().position(|&byte| !belongs(byte)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    #[inline]
    fn eat(&mut self, token: &str) -> bool {
        self.peek();
        let found = self.text.as_bytes()[self.at..].starts_with(token.as_bytes());
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn expect(&mut self, what: Expected) {
        if self.at > self.furthest {
            (self.furthest, self.expected) = (self.at, 0);
        }
        self.expected |= u16::from(self.at == self.furthest) << what as u16;
    }

    /// Goes back if `read` finds nothing.
    #[inline]
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.peek();
        let start = self.at;
        let found = read(self);
        self.at = if found.is_some() { self.at } else { start };
        found
    }

    /// Like `attempt`, and notes what was missing.
    #[inline]
    fn wanted<T>(&mut self, what: Expected, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let found = self.attempt(read);
        if found.is_none() {
            self.expect(what);
        }
        found
    }

    /// What follows `$` or `@`. The first step needs no dot.
    fn steps(&mut self) -> Steps {
        let mut steps = Steps::new();
        steps.extend(self.name_or_wildcard());
        while let Some((descends, step)) = self.attempt(Self::step) {
            steps.extend(descends.then_some(Step::Descendants));
            steps.push(step);
        }
        self.expect(if steps.is_empty() { Expected::Steps } else { Expected::Descent });
        steps
    }

    fn step(&mut self) -> Option<(bool, Step)> {
        let descends = self.eat("..");
        if descends || self.eat(".") {
            if let Some(step) = self.name_or_wildcard() {
                return Some((descends, step));
            }
            self.expect(Expected::Name);
            self.expect(Expected::Wildcard);
        }
        let step = self.eat("[").then(|| self.bracketed())??;
        self.eat("]").then_some((descends, step))
    }

    #[inline]
    fn name_or_wildcard(&mut self) -> Option<Step> {
        if self.eat("*") {
            return Some(Step::All);
        }
        let start = self.at;
        self.run(|byte| {
            byte.is_ascii_alphanumeric()
                || matches!(byte, b'_' | b'-' | b'#' | b'$' | b'%' | b'+' | b'/' | b':' | b'^' | b'`' | b'~')
        });
        (self.at > start).then(|| Step::Name(self.text[start..self.at].into()))
    }

    fn bracketed(&mut self) -> Option<Step> {
        if let Some(slice) = self.wanted(Expected::Slice, Self::slice) {
            return Some(slice);
        }
        if let Some(indexes) = self.list(Self::index) {
            return Some(if let [index] = indexes[..] {
                Step::Index(index)
            } else {
                Step::Indexes(indexes.into())
            });
        }
        if let Some(names) =
            self.wanted(Expected::Names, |parser| parser.list(|parser| Some(parser.string()?.0)))
        {
            return Some(if let [name] = &names[..] {
                Step::Name(name.clone())
            } else {
                Step::Names(names.into())
            });
        }
        if self.eat("*") {
            return Some(Step::All);
        }
        self.expect(Expected::Wildcard);
        self.eat("?").then(|| Some(Step::Filter(Box::new(self.filter()?))))?
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![item(self)?];
        while let Some(next) = self.attempt(|parser| parser.eat(",").then(|| item(parser))?) {
            items.push(next);
        }
        Some(items)
    }

    fn slice(&mut self) -> Option<Step> {
        let start = self.index().unwrap_or(0);
        if !self.eat(":") {
            return None;
        }
        let end = self.index().unwrap_or(i64::MAX);
        let positive = |parser: &mut Self| parser.integer().map(saturated).filter(|&stride| stride > 0);
        let stride = self.eat(":").then(|| self.wanted(Expected::Stride, positive)).flatten();
        Some(Step::Slice { start, end, stride: stride.unwrap_or(1) as usize })
    }

    fn index(&mut self) -> Option<i64> {
        self.wanted(Expected::Number, Self::integer).map(saturated)
    }

    fn integer(&mut self) -> Option<&'a str> {
        let (start, bytes) = (self.at, self.text.as_bytes());
        self.at += usize::from(bytes.get(self.at) == Some(&b'-'));
        if bytes.get(self.at) == Some(&b'0') {
            self.at += 1;
        } else if self.run(|byte| byte.is_ascii_digit()).is_empty() {
            return None;
        }
        Some(&self.text[start..self.at])
    }

    fn number(&mut self) -> Option<Json> {
        let start = self.at;
        self.integer()?;
        if let [b'.', b'0'..=b'9', ..] = self.text.as_bytes()[self.at..] {
            self.at += 1;
            self.run(|byte| byte.is_ascii_digit());
        }
        let digits = &self.text[start..self.at];
        digits.parse().map(Json::Int).or_else(|_| digits.parse().map(Json::Float)).ok()
    }

    /// A quoted string, and whether it had escapes. Only its own quote and the backslash can be escaped.
    fn string(&mut self) -> Option<(Text, bool)> {
        let quote = self.peek().filter(|byte| matches!(byte, b'"' | b'\''))?;
        let (mut text, mut had_escapes) = (SmallVec::<[u8; 64]>::new(), false);
        self.at += 1;
        // Redis drops the spaces that a string starts with.
        self.peek();
        loop {
            text.extend_from_slice(self.run(|byte| byte != quote && byte != b'\\'));
            match self.text.as_bytes()[self.at..] {
                [b'\\', escaped, ..] if escaped == quote || escaped == b'\\' => text.push(escaped),
                [b'\\', ..] | [] => return None,
                _ => break,
            }
            (self.at, had_escapes) = (self.at + 2, true);
        }
        self.at += 1;
        Some((str::from_utf8(&text).ok()?.into(), had_escapes))
    }

    /// `&&` binds more tightly than `||`.
    fn filter(&mut self) -> Option<Filter> {
        self.too_deep |= self.nesting == MAX_NESTING;
        if self.too_deep {
            return None;
        }
        self.nesting += 1;
        let all = |parser: &mut Self| parser.joined("&&", Filter::All, Self::condition);
        let filter = self.joined("||", Filter::Any, all);
        self.nesting -= 1;
        filter
    }

    fn joined(
        &mut self,
        connective: &str,
        join: fn(Vec<Filter>) -> Filter,
        part: impl Fn(&mut Self) -> Option<Filter>,
    ) -> Option<Filter> {
        let mut parts = vec![part(self)?];
        while let Some(next) = self.attempt(|parser| parser.eat(connective).then(|| part(parser))?) {
            parts.push(next);
        }
        self.expect(Expected::Connective);
        if parts.len() == 1 { parts.pop() } else { Some(join(parts)) }
    }

    fn condition(&mut self) -> Option<Filter> {
        let Some(left) = self.wanted(Expected::Comparison, Self::term) else {
            let inner = self.eat("(").then(|| self.filter())??;
            return self.eat(")").then_some(inner);
        };
        let rest = self.attempt(|parser| {
            let operator = |parser: &mut Self| OPERATORS.iter().find(|(token, _)| parser.eat(token));
            Some((parser.wanted(Expected::Operator, operator)?.1, parser.wanted(Expected::Term, Self::term)?))
        });
        Some(match rest {
            Some((operator, right)) => Filter::Compare(left, operator, right),
            None => Filter::Exists(left),
        })
    }

    fn term(&mut self) -> Option<Term> {
        Some(match self.peek()? {
            b'"' | b'\'' => match self.string()? {
                (text, true) => Term::Literal(Json::String(text)),
                (text, false) => Term::PlainString(Json::String(text), OnceLock::new()),
            },
            _ if self.eat("@") => Term::FromCurrent(self.steps().into_boxed_slice()),
            _ if self.eat("$") => Term::FromRoot(self.steps().into_boxed_slice()),
            _ if self.eat("true") => Term::Literal(Json::Bool(true)),
            _ if self.eat("false") => Term::Literal(Json::Bool(false)),
            _ if self.eat("null") => Term::Literal(Json::Null),
            _ => Term::Literal(self.number()?),
        })
    }
}

fn saturated(digits: &str) -> i64 {
    digits.parse().unwrap_or(if digits.starts_with('-') { i64::MIN } else { i64::MAX })
}
