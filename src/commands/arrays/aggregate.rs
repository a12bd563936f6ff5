//! AROP, which reduces a range of an array to one number.

use super::{elements, index};
use crate::engine::Context;
use crate::protocol::number::LongDouble;
use crate::protocol::{Args, Error, Reply, Result};
use crate::types::array::Element;

enum Operation<'a> {
    Sum,
    /// Keeps the second of two numbers if this holds of it and the first.
    Extreme(fn(&LongDouble, &LongDouble) -> bool),
    Bitwise(fn(i64, i64) -> i64),
    Match(&'a [u8]),
    Used,
}

impl<'a> Operation<'a> {
    fn parse(mut args: Args<'a>) -> Result<Operation<'a>> {
        let operation = match args.keyword().as_deref() {
            Some(b"SUM") => Operation::Sum,
            Some(b"MIN") => Operation::Extreme(LongDouble::lt),
            Some(b"MAX") => Operation::Extreme(LongDouble::gt),
            Some(b"AND") => Operation::Bitwise(|a, b| a & b),
            Some(b"OR") => Operation::Bitwise(|a, b| a | b),
            Some(b"XOR") => Operation::Bitwise(|a, b| a ^ b),
            Some(b"USED") => Operation::Used,
            Some(b"MATCH") if args.remaining() == 1 => Operation::Match(args.next()?),
            Some(b"MATCH") => return Err(Error::fixed("ERR MATCH requires a value argument")),
            _ => return Err(Error::fixed("ERR unknown operation")),
        };
        args.end().map_err(|_| Error::arity("arop"))?;
        Ok(operation)
    }
}

fn as_number(element: Element) -> Option<LongDouble> {
    match element {
        Element::Int(number) => Some(number.into()),
        Element::Float(number) => Some(number.into()),
        Element::Text(text) => LongDouble::parse(&text),
    }
}

/// A fraction is cut off.
fn as_integer(element: Element) -> Option<i64> {
    match element {
        Element::Int(number) => Some(number),
        other => as_number(other)?.truncated(),
    }
}

/// AROP key start end <SUM|MIN|MAX|AND|OR|XOR|MATCH value|USED>
pub fn arop(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, start, end) = (args.next()?, index(args.next()?)?, index(args.next()?)?);
    let operation = Operation::parse(args)?;
    let values = elements(cx.get(key)?, start, end).map(|(_, element)| element);
    let shown = |number: Option<LongDouble>| number.map(LongDouble::format_17_digits).into();
    Ok(match operation {
        Operation::Sum => shown(values.filter_map(as_number).reduce(|sum, next| sum + next)),
        Operation::Extreme(beats) => shown(
            values.filter_map(as_number).reduce(|best, next| if beats(&next, &best) { next } else { best }),
        ),
        Operation::Bitwise(combine) => values.filter_map(as_integer).reduce(combine).into(),
        Operation::Match(wanted) => {
            values.map(Element::into_bytes).filter(|value| **value == *wanted).count().into()
        }
        Operation::Used => values.count().into(),
    })
}
