//! The expressions of APPLY and FILTER, and how they are read.

use super::Value;
use super::functions::Function;
use crate::modules::search::arguments::error;
use crate::modules::search::text::{unescape, word_length};
use crate::protocol::{Bytes, Error, Result, number, text};

const MAX_DEPTH: usize = 256;

#[derive(Clone)]
pub struct Expression {
    pub(super) root: Part,
    /// The names after `@`, each once.
    pub(super) properties: Vec<Bytes>,
    pub needs_terms: bool,
    /// Where its last operand is an unknown name, Redis objects only once it has looked up the properties.
    pub(super) gap: Option<Error>,
}

#[derive(Clone)]
pub(super) enum Part {
    Literal(Value),
    /// By its place among the properties.
    Property(usize),
    Not(Box<Part>),
    /// Each operator takes the result so far as its left side.
    Chain(Box<Part>, Vec<(Operator, Part)>),
    Call(&'static Function, Vec<Part>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    AtMost,
    AtLeast,
    Below,
    Above,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

const NOT: u8 = 3;
const COMPARISON: u8 = 4;

/// With their ranks.
const OPERATORS: [(&[u8], Operator, u8); 14] = [
    (b"||", Operator::Or, 1),
    (b"&&", Operator::And, 2),
    (b"==", Operator::Equal, COMPARISON),
    (b"!=", Operator::Unequal, COMPARISON),
    (b"<=", Operator::AtMost, COMPARISON),
    (b">=", Operator::AtLeast, COMPARISON),
    (b"<", Operator::Below, COMPARISON),
    (b">", Operator::Above, COMPARISON),
    (b"+", Operator::Add, 5),
    (b"-", Operator::Subtract, 5),
    (b"*", Operator::Multiply, 6),
    (b"/", Operator::Divide, 6),
    (b"%", Operator::Remainder, 6),
    (b"^", Operator::Power, 7),
];

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Number,
    Text,
    Property,
    Symbol,
    Operator(Operator, u8),
    Mark(u8),
    End,
}

struct Parser<'a> {
    source: &'a [u8],
    at: usize,
    token: Token,
    /// How many have been read.
    tokens: usize,
    /// Where the token starts, and the text of the last one that had any.
    offset: usize,
    text: &'a [u8],
    properties: Vec<Bytes>,
    needs_terms: bool,
    /// Redis looks at one more token after an unknown name.
    unknown: Option<(Error, usize)>,
}

impl Expression {
    /// What FT.PROFILE says of it.
    pub(super) fn outline(&self) -> String {
        match &self.root {
            Part::Literal(value) => format!("Literal {}", text(&value.to_text())),
            Part::Property(place) => format!("Property {}", text(&self.properties[*place])),
            Part::Not(_) => "Inverted".into(),
            Part::Call(function, _) => format!("Function {}", function.name),
            Part::Chain(_, links) => {
                let last = OPERATORS.iter().find(|known| links.last().is_some_and(|link| link.0 == known.1));
                let (sign, rank) = last.map_or((&[][..], 0), |known| (known.0, known.2));
                format!("{} {}", if rank <= COMPARISON { "Predicate" } else { "Operator" }, text(sign))
            }
        }
    }

    pub fn parse(source: &[u8]) -> Result<Expression> {
        let mut parser = Parser {
            source,
            at: 0,
            token: Token::End,
            tokens: 0,
            offset: 0,
            text: &[],
            properties: Vec::new(),
            needs_terms: false,
            unknown: None,
        };
        parser.advance();
        let root = parser.part(0, 0)?;
        if parser.token != Token::End {
            return Err(parser.unexpected());
        }
        let gap = match (parser.unknown, root.last_rank()) {
            (None, _) => None,
            (Some((_, tokens)), Some(rank)) if tokens == parser.tokens => Some(error!(
                "SEARCH_EXPR Missing (or badly formatted) value for expr->{}.right",
                if rank <= COMPARISON { "pred" } else { "op" }
            )),
            (Some((error, _)), _) => return Err(error),
        };
        Ok(Expression { root, properties: parser.properties, needs_terms: parser.needs_terms, gap })
    }
}

impl Part {
    /// The rank of the operator before its last operand.
    fn last_rank(&self) -> Option<u8> {
        match self {
            Part::Not(inside) => inside.last_rank(),
            Part::Chain(_, links) => {
                let (operator, last) = links.last()?;
                last.last_rank().or(OPERATORS.iter().find(|known| known.1 == *operator).map(|known| known.2))
            }
            _ => None,
        }
    }
}

impl<'a> Parser<'a> {
    fn advance(&mut self) {
        (self.token, self.tokens) = (Token::End, self.tokens + 1);
        while self.at < self.source.len() && self.token == Token::End {
            let Some((token, length, text)) = next_token(&self.source[self.at..]) else {
                self.at += 1;
                continue;
            };
            (self.token, self.offset, self.text) = (token, self.at, text.unwrap_or(self.text));
            self.at += length;
        }
    }

    fn unexpected(&self) -> Error {
        let earlier = match &self.unknown {
            Some((error, tokens)) if *tokens < self.tokens => return error.clone(),
            unknown => unknown.as_ref().map(|(error, _)| error.to_string().replacen("SEARCH_EXPR", ":", 1)),
        };
        error!(
            "SEARCH_EXPR Syntax error at offset {} near '{}'{}",
            self.offset,
            text(self.text),
            earlier.unwrap_or_default()
        )
    }

    fn eat(&mut self, token: Token) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, token: Token) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn part(&mut self, above: u8, depth: usize) -> Result<Part> {
        if depth > MAX_DEPTH {
            return Err(error!("ERR expression is nested deeper than redlet's limit of {MAX_DEPTH}"));
        }
        let (first, mut rest) = (self.operand(depth + 1)?, Vec::new());
        while let Token::Operator(operator, rank) = self.token
            && rank > above
        {
            self.advance();
            rest.push((operator, self.part(rank - u8::from(operator == Operator::Power), depth + 1)?));
            if rank == COMPARISON && matches!(self.token, Token::Operator(_, COMPARISON)) {
                return Err(self.unexpected());
            }
        }
        Ok(if rest.is_empty() { first } else { Part::Chain(Box::new(first), rest) })
    }

    fn operand(&mut self, depth: usize) -> Result<Part> {
        let (token, written) = (self.token, self.text);
        if matches!(token, Token::Operator(..) | Token::Mark(b')' | b',') | Token::End) {
            return Err(self.unexpected());
        }
        self.advance();
        Ok(match token {
            Token::Number => {
                Part::Literal(Value::Number(number::parse_double_leniently(written).unwrap_or_default()))
            }
            Token::Text => Part::Literal(Value::Text(unescape(&written[1..written.len() - 1]).into())),
            Token::Property => {
                let known = self.properties.iter().position(|name| **name == *written);
                Part::Property(known.unwrap_or_else(|| {
                    self.properties.push(written.into());
                    self.properties.len() - 1
                }))
            }
            Token::Mark(b'!') => match self.part(NOT, depth)? {
                Part::Not(inside) => *inside,
                inside => Part::Not(Box::new(inside)),
            },
            Token::Mark(_) => {
                let inside = self.part(0, depth)?;
                self.expect(Token::Mark(b')')).map(|()| inside)?
            }
            _ if self.eat(Token::Mark(b'(')) => self.call(written, depth)?,
            _ if written == b"NULL" => Part::Literal(Value::Null),
            _ => self.stand_in(error!("SEARCH_EXPR Unknown symbol '{}'", text(written))),
        })
    }

    fn stand_in(&mut self, error: Error) -> Part {
        self.unknown.get_or_insert((error, self.tokens));
        Part::Literal(Value::Null)
    }

    fn call(&mut self, name: &[u8], depth: usize) -> Result<Part> {
        let mut arguments = Vec::new();
        if !matches!(self.token, Token::Mark(b')' | b',')) {
            arguments.push(self.part(0, depth)?);
        }
        while self.eat(Token::Mark(b',')) {
            arguments.push(self.part(0, depth)?);
        }
        self.expect(Token::Mark(b')'))?;
        let function = match Function::find(name, arguments.len()) {
            Ok(function) => function,
            Err(error) => return Ok(self.stand_in(error)),
        };
        self.needs_terms |= function.name == "matched_terms";
        Ok(Part::Call(function, arguments))
    }
}

/// Its kind, length and text.
fn next_token(rest: &[u8]) -> Option<(Token, usize, Option<&[u8]>)> {
    let run =
        |from: usize, wanted: fn(&u8) -> bool| rest.iter().skip(from).take_while(|byte| wanted(byte)).count();
    let sign = |at: usize| usize::from(matches!(rest.get(at), Some(b'+' | b'-')));
    let digits_after = |at: usize, gap: usize| match run(at + gap, u8::is_ascii_digit) {
        0 => at,
        digits => at + gap + digits,
    };
    let mut length = digits_after(0, sign(0));
    if length > 0 {
        if rest.get(length) == Some(&b'.') {
            length = digits_after(length, 1);
        }
        if matches!(rest.get(length), Some(b'e' | b'E')) {
            length = digits_after(length, 1 + sign(length + 1));
        }
    } else if sign(0) == 1 && rest[1..].starts_with(b"inf") {
        length = 4;
    }
    if length > 0 {
        return Some((Token::Number, length, Some(&rest[..length])));
    }
    if let Some((sign, operator, rank)) = OPERATORS.iter().find(|(sign, ..)| rest.starts_with(sign)) {
        return Some((Token::Operator(*operator, *rank), sign.len(), None));
    }
    match rest[0] {
        mark @ (b'(' | b')' | b',' | b'!') => Some((Token::Mark(mark), 1, None)),
        quote @ (b'"' | b'\'') => {
            let quotes = || memchr::memchr_iter(quote, rest).skip(1);
            let end = quotes().find(|&at| rest[at - 1] != b'\\').or_else(|| quotes().last())?;
            Some((Token::Text, end + 1, Some(&rest[..=end])))
        }
        b'@' => {
            let end = 1 + word_length(&rest[1..]);
            (end > 1).then(|| (Token::Property, end, Some(&rest[1..end])))
        }
        letter if letter.is_ascii_alphabetic() => {
            let length = run(0, |byte| byte.is_ascii_alphanumeric() || *byte == b'_');
            Some((Token::Symbol, length, Some(&rest[..length])))
        }
        _ => None,
    }
}
