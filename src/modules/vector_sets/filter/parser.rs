//! Reads a filter by the shunting-yard method. Like Redis, it takes any order that leaves one value, such as "1 2 +".

use std::borrow::Cow;

use super::cursor::{Cursor, LONGEST_NUMBER, parse_number};
use super::{Binary, Step, Value};

#[derive(Clone, Copy)]
enum Operator {
    Open,
    Close,
    Not,
    /// With how tightly it binds.
    Binary(u8, Binary),
}

const POWER: u8 = 5;
const AND: Operator = Operator::Binary(1, |a, b| (a.is_true() && b.is_true()).into());
const OR: Operator = Operator::Binary(0, |a, b| (a.is_true() || b.is_true()).into());

/// A spelling comes before any shorter one that it starts with.
const OPERATORS: [(&str, Operator); 21] = [
    ("(", Operator::Open),
    (")", Operator::Close),
    ("**", Operator::Binary(POWER, |a, b| a.number().powf(b.number()))),
    ("*", Operator::Binary(4, |a, b| a.number() * b.number())),
    ("/", Operator::Binary(4, |a, b| a.number() / b.number())),
    ("%", Operator::Binary(4, |a, b| a.number() % b.number())),
    ("+", Operator::Binary(3, |a, b| a.number() + b.number())),
    ("-", Operator::Binary(3, |a, b| a.number() - b.number())),
    (">=", Operator::Binary(2, |a, b| (a.number() >= b.number()).into())),
    (">", Operator::Binary(2, |a, b| (a.number() > b.number()).into())),
    ("<=", Operator::Binary(2, |a, b| (a.number() <= b.number()).into())),
    ("<", Operator::Binary(2, |a, b| (a.number() < b.number()).into())),
    ("==", Operator::Binary(2, |a, b| a.equals(b).into())),
    ("!=", Operator::Binary(2, |a, b| (!a.equals(b)).into())),
    ("in", Operator::Binary(2, |a, b| b.contains(a).into())),
    ("!", Operator::Not),
    ("not", Operator::Not),
    ("and", AND),
    ("&&", AND),
    ("or", OR),
    ("||", OR),
];

impl Operator {
    /// Whether this, which came earlier, is worked out before `later`.
    fn precedes(self, later: Operator) -> bool {
        match (self, later) {
            (Operator::Open, _) | (Operator::Binary(..), Operator::Not) => false,
            (Operator::Binary(own, _), Operator::Binary(other, _)) => own >= other && other != POWER,
            _ => true,
        }
    }
}

enum Token<'a> {
    Operand(Step<'a>),
    Operator(Operator),
}

/// The error is where the source stopped making sense; 0 if its tokens are sound and their order is not.
pub fn parse(source: &[u8]) -> Result<Vec<Step<'_>>, usize> {
    let source = &source[..memchr::memchr(0, source).unwrap_or(source.len())];
    let (mut cursor, mut tokens) = (Cursor(source), Vec::new());
    while cursor.peek().is_some() {
        let follows_value =
            matches!(tokens.last(), Some(Token::Operand(_) | Token::Operator(Operator::Close)));
        tokens.push(token(&mut cursor, follows_value).ok_or(source.len() - cursor.0.len())?);
    }
    in_working_order(tokens).ok_or(0)
}

fn is_in_operator(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || b"+-*%/!()<>=|&".contains(&byte)
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn token<'a>(cursor: &mut Cursor<'a>, follows_value: bool) -> Option<Token<'a>> {
    let operand = match *cursor.0 {
        [b'-', b'0'..=b'9', ..] if !follows_value => Step::Constant(literal(cursor)?),
        [b'0'..=b'9' | b'"' | b'\'', ..] => Step::Constant(literal(cursor)?),
        [b'[', ..] => Step::Constant(list(cursor)?),
        [b'.', ..] if cursor.0.get(1).is_none_or(|&next| is_in_name(next)) => {
            cursor.take(1);
            Step::Attribute(Some(cursor.take_while(is_in_name)).filter(|name| !name.is_empty()))
        }
        [b'n', b'u', b'l', b'l', ..] if !cursor.0.get(4).is_some_and(|&next| is_in_operator(next)) => {
            cursor.take(4);
            Step::Constant(Value::Null)
        }
        _ => {
            let Some(&(name, operator)) =
                OPERATORS.iter().find(|(name, _)| cursor.0.starts_with(name.as_bytes()))
            else {
                cursor.take_while(is_in_operator);
                return None;
            };
            cursor.take(name.len());
            return Some(Token::Operator(operator));
        }
    };
    Some(Token::Operand(operand))
}

/// A number, whose exponent can have no sign, or a string, whose backslashes stay in it.
fn literal<'a>(cursor: &mut Cursor<'a>) -> Option<Value<'a>> {
    match cursor.peek()? {
        b'"' | b'\'' => cursor.quoted().map(|text| Value::Text(Cow::Borrowed(text))),
        b'-' | b'0'..=b'9' => {
            let length = 1 + Cursor(&cursor.0[1..])
                .take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E'))
                .len();
            parse_number(cursor.take(length.min(LONGEST_NUMBER)))
                .filter(|_| length <= LONGEST_NUMBER)
                .map(Value::Number)
        }
        _ => None,
    }
}

fn list<'a>(cursor: &mut Cursor<'a>) -> Option<Value<'a>> {
    let mut items = Vec::new();
    cursor.take(1);
    while !cursor.eat(b']') {
        items.push(literal(cursor)?);
        if !cursor.eat(b',') && cursor.peek() != Some(b']') {
            return None;
        }
    }
    Some(Value::List(items.into()))
}

fn in_working_order(tokens: Vec<Token<'_>>) -> Option<Vec<Step<'_>>> {
    let (mut steps, mut waiting) = (Vec::new(), vec![Operator::Open]);
    let mut tokens = tokens.into_iter().chain([Token::Operator(Operator::Close)]);
    while !waiting.is_empty() {
        match tokens.next()? {
            Token::Operand(step) => steps.push(step),
            Token::Operator(Operator::Open) => waiting.push(Operator::Open),
            Token::Operator(operator) => {
                while let Some(earlier) = waiting.pop_if(|earlier| earlier.precedes(operator)) {
                    steps.push(if let Operator::Binary(_, apply) = earlier {
                        Step::Apply(apply)
                    } else {
                        Step::Not
                    });
                }
                if let Operator::Close = operator { _ = waiting.pop() } else { waiting.push(operator) }
            }
        }
    }
    let values_left = steps.iter().try_fold(0usize, |values, step| match step {
        Step::Constant(_) | Step::Attribute(_) => Some(values + 1),
        Step::Not => (values >= 1).then_some(values),
        Step::Apply(_) => (values >= 2).then(|| values - 1),
    });
    (tokens.next().is_none() && values_left == Some(1)).then_some(steps)
}
