//! VSIM's FILTER: an expression over the JSON attributes of a member. Nothing here recurses.

mod attributes;
mod cursor;
mod parser;

use std::borrow::Cow;
use std::rc::Rc;

use crate::protocol::{Error, Result, number};

#[derive(Clone)]
pub enum Value<'a> {
    Null,
    Number(f64),
    Text(Cow<'a, [u8]>),
    /// A list within it is kept empty, because no operator looks that deep.
    List(Rc<[Value<'a>]>),
}

impl From<bool> for Value<'_> {
    fn from(holds: bool) -> Self {
        Value::Number(holds.into())
    }
}

impl Value<'_> {
    fn is_true(&self) -> bool {
        match self {
            Value::Null => false,
            Value::Number(number) => *number != 0.0,
            Value::Text(text) => !text.is_empty(),
            Value::List(_) => true,
        }
    }

    /// Whatever is not a number, or the text of one, counts as 0.
    fn number(&self) -> f64 {
        match self {
            Value::Number(number) => *number,
            Value::Text(text) if text.len() <= cursor::LONGEST_NUMBER => {
                let not_a_number = || str::from_utf8(text.trim_ascii_start()).ok()?.parse().ok();
                number::parse_double_leniently(text).or_else(not_a_number).unwrap_or(0.0)
            }
            Value::Null | Value::Text(_) | Value::List(_) => 0.0,
        }
    }

    fn equals(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Text(a), Value::Text(b)) => a == b,
            (Value::Null, Value::Null) => true,
            (Value::Null, _) | (_, Value::Null) => false,
            _ => self.number() == other.number(),
        }
    }

    fn contains(&self, part: &Value) -> bool {
        match (self, part) {
            (Value::List(items), _) => items.iter().any(|item| item.equals(part)),
            (Value::Text(text), Value::Text(part)) => memchr::memmem::find(text, part).is_some(),
            _ => false,
        }
    }
}

type Binary = fn(&Value, &Value) -> f64;

/// The expression in the order that it is worked out in, on a stack.
enum Step<'a> {
    Constant(Value<'a>),
    /// `None` for a lone dot, which names no attribute.
    Attribute(Option<&'a [u8]>),
    Not,
    Apply(Binary),
}

pub struct Filter<'a>(Vec<Step<'a>>);

impl<'a> Filter<'a> {
    pub fn parse(source: &'a [u8]) -> Result<Filter<'a>> {
        parser::parse(source).map(Filter).map_err(|at| {
            let near = if at < source.len() { &source[at..] } else { source };
            Error::quoting("ERR syntax error in FILTER expression near: ", near, "")
        })
    }

    /// An attribute that is missing or unreadable fails the whole expression. `stack` is only space to work in.
    pub fn matches<'v>(&'v self, json: &'v [u8], stack: &mut Vec<Value<'v>>) -> bool {
        self.evaluate(json, stack).is_some_and(|value| value.is_true())
    }

    fn evaluate<'v>(&'v self, json: &'v [u8], stack: &mut Vec<Value<'v>>) -> Option<Value<'v>> {
        stack.clear();
        for step in &self.0 {
            let value = match step {
                Step::Constant(value) => value.clone(),
                Step::Attribute(name) => attributes::find(json, (*name)?)?,
                Step::Not => (!stack.pop()?.is_true()).into(),
                Step::Apply(operator) => {
                    let (right, left) = (stack.pop()?, stack.pop()?);
                    Value::Number(operator(&left, &right))
                }
            };
            stack.push(value);
        }
        stack.pop()
    }
}
