//! A query's tokens. The longest one that fits is taken, and punctuation with no meaning is skipped.

use crate::modules::search::arguments::named;
use crate::modules::search::text::{is_space, word_length};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Word,
    /// Only in dialect 1.
    StopWord,
    Number,
    /// `@name`
    Field,
    /// `$name`
    Parameter,
    /// Text in quotes, from dialect 2 on.
    Quoted,
    Affix {
        prefix: bool,
        suffix: bool,
    },
    /// `w'...'`
    Wildcard,
    Comparison(Comparison),
    As,
    IsMissing,
    Arrow,
    Mark(u8),
    End,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Equal,
    Unequal,
    AtLeast,
    AtMost,
    Above,
    Below,
}

const COMPARISONS: [(&[u8], Comparison); 6] = [
    (b"==", Comparison::Equal),
    (b"!=", Comparison::Unequal),
    (b">=", Comparison::AtLeast),
    (b"<=", Comparison::AtMost),
    (b">", Comparison::Above),
    (b"<", Comparison::Below),
];

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub class: Class,
    pub offset: usize,
    /// Without its quotes, stars or sign of a field. A mark has the text of the token before it, as in Redis's errors.
    pub text: &'a [u8],
    /// The text names a parameter.
    pub is_parameter: bool,
    pub names_field: bool,
    /// From a wildcard or a pattern made of a parameter to the next plain pattern, most errors quote no text.
    pub is_quotable: bool,
}

impl Token<'_> {
    pub fn is_size(&self) -> bool {
        self.class == Class::Number && self.text.iter().all(u8::is_ascii_digit)
    }
}

#[derive(Clone)]
pub struct Lexer<'a> {
    query: &'a [u8],
    at: usize,
    first_dialect: bool,
    last: Token<'a>,
    /// Redis reads a comparison as one token, and then forgets it: the last token is again the one before.
    before_field: Token<'a>,
    is_comparing: bool,
    /// Kinds of quote that never close from here on, so that each is searched for once.
    unclosed: Vec<u8>,
}

/// A candidate token: its length, class and text, and whether that names a parameter.
type Found<'a> = (usize, Class, &'a [u8], bool);

impl<'a> Lexer<'a> {
    pub fn new(query: &'a [u8], first_dialect: bool) -> Lexer<'a> {
        let last = Token {
            class: Class::End,
            offset: 0,
            text: &[],
            is_parameter: false,
            names_field: false,
            is_quotable: true,
        };
        Lexer {
            query,
            at: 0,
            first_dialect,
            last,
            before_field: last,
            is_comparing: false,
            unclosed: Vec::new(),
        }
    }

    pub fn next(&mut self) -> Token<'a> {
        while self.at < self.query.len() {
            if let Some((length, class, text, is_parameter)) = self.longest() {
                let offset = match class {
                    Class::Wildcard => self.at + 2,
                    Class::Comparison(_) => self.last.offset,
                    _ => self.at,
                };
                let names_field =
                    class == Class::Field || matches!(class, Class::Mark(_)) && self.last.names_field;
                let is_quotable = match class {
                    Class::Wildcard => false,
                    Class::Affix { .. } => !is_parameter,
                    _ => self.last.is_quotable,
                };
                let token = Token { class, offset, text, is_parameter, names_field, is_quotable };
                let before = std::mem::replace(&mut self.last, token);
                match class {
                    Class::Field => self.before_field = before,
                    Class::Comparison(_) => self.is_comparing = true,
                    Class::Number | Class::Parameter if std::mem::take(&mut self.is_comparing) => {
                        self.last = self.before_field
                    }
                    _ => {}
                }
                self.at += length;
                return token;
            }
            self.at += 1;
        }
        Token { class: Class::End, ..self.last }
    }

    fn longest(&mut self) -> Option<Found<'a>> {
        let rest = &self.query[self.at..];
        let modern = !self.first_dialect;
        let mark = |byte: u8, text| Some((1, Class::Mark(byte), text, false));
        if self.is_comparing {
            return match (rest, comparand_length(rest)) {
                ([b'+', b'$', ..], _) | (_, 0) => None,
                ([b'-', b'$', ..], _) => mark(b'-', self.last.text),
                ([b'$', ..], length) => Some((length, Class::Parameter, &rest[1..length], true)),
                (_, length) => Some((length, Class::Number, &rest[..length], false)),
            };
        }
        if modern
            && self.last.class == Class::Field
            && self.query[self.last.offset + 1 + self.last.text.len()..self.at]
                .iter()
                .all(|&byte| is_space(byte))
            && let Some((sign, comparison)) = COMPARISONS.iter().find(|(sign, _)| rest.starts_with(sign))
            && let Some(gap) = rest[sign.len()..].iter().position(|&byte| !is_space(byte))
            && comparand_length(&rest[sign.len() + gap..]) > 0
        {
            return Some((sign.len(), Class::Comparison(*comparison), sign, false));
        }
        match rest {
            [b'=', b'>', ..] => return Some((2, Class::Arrow, &rest[1..rest.len().min(3)], false)),
            [b'@', name @ ..] => {
                let length = word_length(name);
                return (length > 0).then(|| (length + 1, Class::Field, &name[..length], false));
            }
            [b'*', after @ ..] => {
                let Some((length, _, text, is_parameter)) = self.stem(after, true) else {
                    return mark(b'*', self.last.text);
                };
                let prefix = after.get(length) == Some(&b'*');
                let class = Class::Affix { prefix, suffix: true };
                return Some((1 + length + usize::from(prefix), class, text, is_parameter));
            }
            [b'w', quoted @ ..] if modern && quoted.first() == Some(&b'\'') => {
                if let Some(length) = self.quoted_length(quoted).filter(|&length| length > 2) {
                    let text = &quoted[1..length - 1];
                    let name = text.strip_prefix(b"$");
                    return Some((length + 1, Class::Wildcard, name.unwrap_or(text), name.is_some()));
                }
            }
            _ => {}
        }
        if let Some((length, _, text, is_parameter)) = self.stem(rest, true)
            && rest.get(length) == Some(&b'*')
        {
            return Some((length + 1, Class::Affix { prefix: true, suffix: false }, text, is_parameter));
        }
        if let Some(mut found) = self.stem(rest, false) {
            if modern && found.1 == Class::Word {
                let keywords = [("as", Class::As), ("ismissing", Class::IsMissing)];
                found.1 = named(&keywords, found.2).unwrap_or(found.1);
            }
            return Some(found);
        }
        let is_mark = b"|()[]{}:;-~%\"".contains(&rest[0]);
        if is_mark { mark(rest[0], self.last.text) } else { None }
    }

    /// A word, number, parameter or quoted text.
    fn stem(&mut self, rest: &'a [u8], for_affix: bool) -> Option<Found<'a>> {
        let modern = !self.first_dialect;
        match rest {
            [b'$', name @ ..] if modern || !for_affix => {
                let length = word_length(name);
                (length > 0).then(|| (length + 1, Class::Parameter, &name[..length], true))
            }
            [b'"' | b'\'', ..] if modern => {
                let length = self.quoted_length(rest).filter(|&length| length > 2 || !for_affix)?;
                Some((length, Class::Quoted, &rest[1..length - 1], false))
            }
            _ => {
                let infinity = if for_affix { 0 } else { infinity_length(rest, modern) };
                let (word, number) = (word_length(rest), number_length(rest, modern).max(infinity));
                let (length, class) =
                    if number >= word { (number, Class::Number) } else { (word, Class::Word) };
                (length > 0).then(|| (length, class, &rest[..length], false))
            }
        }
    }

    /// With both quotes. If no other closes it, the last escaped quote does.
    fn quoted_length(&mut self, rest: &[u8]) -> Option<usize> {
        let quote = rest[0];
        if self.unclosed.contains(&quote) {
            return None;
        }
        let mut length = None;
        for at in memchr::memchr_iter(quote, rest).skip(1) {
            length = Some(at + 1);
            if rest[at - 1] != b'\\' {
                break;
            }
        }
        if length.is_none() {
            self.unclosed.push(quote);
        }
        length
    }
}

/// Of the number, or the parameter with its sign, that a field is compared with.
fn comparand_length(rest: &[u8]) -> usize {
    match rest {
        [b'$', name @ ..] | [b'+' | b'-', b'$', name @ ..] if word_length(name) > 0 => {
            rest.len() - name.len() + word_length(name)
        }
        _ => number_length(rest, true).max(infinity_length(rest, true)),
    }
}

fn infinity_length(rest: &[u8], any_case: bool) -> usize {
    let sign = usize::from(matches!(rest, [b'+' | b'-', ..]) || !any_case && rest.starts_with(b"'"));
    let is_infinity = |word: &[u8]| word == b"inf" || any_case && word.eq_ignore_ascii_case(b"inf");
    if rest.get(sign..sign + 3).is_some_and(is_infinity) { sign + 3 } else { 0 }
}

/// Later dialects allow a plus sign, and digits on only one side of the point.
fn number_length(rest: &[u8], modern: bool) -> usize {
    let digits = |from: usize| rest.iter().skip(from).take_while(|byte| byte.is_ascii_digit()).count();
    let sign = |at: usize| usize::from(rest.get(at) == Some(&b'-') || modern && rest.get(at) == Some(&b'+'));
    let whole = digits(sign(0));
    let mut length = sign(0) + whole;
    let fraction = (rest.get(length) == Some(&b'.')).then(|| digits(length + 1));
    match fraction {
        Some(fraction) if whole.min(fraction) > 0 || modern && whole + fraction > 0 => length += 1 + fraction,
        _ if whole == 0 => return 0,
        _ => {}
    }
    if matches!(rest.get(length), Some(b'e' | b'E')) {
        let start = length + 1 + sign(length + 1);
        if digits(start) > 0 {
            length = start + digits(start);
        }
    }
    length
}
