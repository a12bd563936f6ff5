//! `@field:[...]` and comparisons: numbers, circles and shapes.

use std::ops::Bound::{self, Excluded, Included};

use super::lexer::{Class, Comparison, Token};
use super::parser::{Parsed, Parser};
use super::{Kind, Node};
use crate::commands::geo::Point;
use crate::modules::search::arguments::{error, named};
use crate::modules::search::index::{Circle, RELATIONS, Shape};
use crate::modules::search::schema::FieldKind;
use crate::modules::search::text::is_space;
use crate::protocol::{Result, number, text};

pub const UNITS: [(&str, f64); 4] = [("m", 1.0), ("km", 1000.0), ("ft", 0.3048), ("mi", 1609.34)];

/// A number or parameter, with the marks before it.
#[derive(Clone, Copy)]
pub(super) struct Quantity<'a> {
    token: Token<'a>,
    negated: bool,
    exclusive: bool,
}

/// One end of a range, given as a word of its own.
pub fn bound(word: &[u8], is_lower: bool) -> Result<Bound<f64>> {
    let digits = word.strip_prefix(b"(");
    let end = if is_lower { "lower" } else { "upper" };
    let number = number::parse_double(digits.unwrap_or(word))
        .ok_or_else(|| error!("SEARCH_PARSE_ARGS Bad {end} range: {}", text(digits.unwrap_or(word))))?;
    Ok(if digits.is_some() { Excluded(number) } else { Included(number) })
}

impl<'a> Parser<'a> {
    pub fn range(&mut self, name: Token<'a>) -> Parsed {
        self.advance();
        let modern = !self.is_first_dialect();
        if modern && matches!(self.token.class, Class::Word | Class::Quoted | Class::As | Class::IsMissing) {
            return self.named_range(name).map(Some);
        }
        let first = self.quantity(true)?;
        let is_single = modern && !first.exclusive && self.token.class == Class::Mark(b']');
        let second = if is_single { first } else { self.quantity(true)? };
        if self.eat(b']') {
            let Some(field) = self.field(name, "NUMERIC")? else { return Ok(None) };
            let ends = (self.end(first, true), self.end(second, false));
            return Ok(Some(self.leaf(Kind::Numbers(field, ends))));
        }
        if modern && (first.exclusive || second.exclusive) {
            return Err(self.unexpected());
        }
        let radius = self.quantity(!modern)?;
        if !self.is_at_term() || !modern && self.token.class == Class::Number {
            return Err(self.unexpected());
        }
        let unit = self.advance();
        self.expect(Class::Mark(b']'))?;
        let Some(field) = self.field(name, "GEO")? else { return Ok(None) };
        let centre = Point { longitude: self.real(first), latitude: self.real(second) };
        let radius = self.real(radius);
        let unit = UNITS.into_iter().find(|known| self.value(unit).eq_ignore_ascii_case(known.0.as_bytes()));
        Ok(Some(self.leaf(Kind::Circle(field, Circle { centre, radius, unit }))))
    }

    /// A range that starts with a word: a shape or a distance from a vector.
    fn named_range(&mut self, name: Token<'a>) -> Result<Node> {
        let command = self.advance();
        let mut ahead = self.lookahead();
        if self.token.class != Class::Parameter || ahead.next().class != Class::Mark(b']') {
            return self.within(name, command);
        }
        let parameter = self.advance();
        self.advance();
        let relation = named(&RELATIONS, command.text).ok_or_else(|| {
            error!(
                "SEARCH_SYNTAX Syntax error: Expecting a geoshape predicate at offset {}",
                parameter.offset
            )
        })?;
        let field = self.field(name, "GEOSHAPE")?.unwrap_or_default();
        let written = self.value(parameter);
        let flat = matches!(self.syntax.schema.fields[field].kind, FieldKind::Shape { flat: true });
        let kind = match Shape::parse(written, flat) {
            Ok(shape) => Kind::Shape(field, relation, Box::new(shape), written.into()),
            Err(why) => {
                self.complain_later(error!("SEARCH_VALUE_BAD Error querying geoshape index: {why}"));
                Kind::Nothing
            }
        };
        Ok(self.leaf(kind))
    }

    pub fn comparison(&mut self, name: Token<'a>, comparison: Comparison) -> Parsed {
        self.advance();
        let mut quantity = self.quantity(false)?;
        // Redis takes the character after a parameter here for part of its name, unless that is a space.
        let Token { offset, text: name_given, is_parameter, .. } = quantity.token;
        let longer = self.query.get(offset + 1..offset + name_given.len() + 2).filter(|_| is_parameter);
        quantity.token.text =
            longer.filter(|longer| !is_space(longer[name_given.len()])).unwrap_or(name_given);
        let field = self.field(name, "NUMERIC")?.unwrap_or_default();
        let is_strict = matches!(comparison, Comparison::Above | Comparison::Below);
        let is_lower = !matches!(comparison, Comparison::AtMost | Comparison::Below);
        let end = self.end(Quantity { exclusive: is_strict, ..quantity }, is_lower);
        let ends = match comparison {
            Comparison::Equal | Comparison::Unequal => (end, end),
            Comparison::AtLeast | Comparison::Above => (end, Included(f64::INFINITY)),
            Comparison::AtMost | Comparison::Below => (Included(f64::NEG_INFINITY), end),
        };
        let node = self.leaf(Kind::Numbers(field, ends));
        Ok(Some(if comparison == Comparison::Unequal { Node::with(Kind::Not, [node]) } else { node }))
    }

    pub fn quantity(&mut self, may_be_exclusive: bool) -> Result<Quantity<'a>> {
        let (mut minus_signs, mut exclusive) = (0usize, may_be_exclusive && self.eat(b'('));
        loop {
            if self.eat(b'-') {
                minus_signs += 1;
            } else if self.is_first_dialect() && self.eat(b'(') {
                exclusive = true;
            } else {
                break;
            }
        }
        match self.token.class {
            Class::Number => {}
            Class::Parameter if !self.is_first_dialect() && minus_signs <= 1 => {}
            _ => return Err(self.unexpected()),
        }
        Ok(Quantity { token: self.advance(), negated: minus_signs % 2 == 1, exclusive })
    }

    fn end(&mut self, quantity: Quantity<'a>, is_lower: bool) -> Bound<f64> {
        let mut end = Included(number::parse_double_leniently(quantity.token.text).unwrap_or_default());
        if quantity.token.is_parameter {
            match bound(self.value(quantity.token), is_lower) {
                Ok(given) => end = given,
                Err(error) => self.complain_later(error),
            }
        }
        match end.map(|number| if quantity.negated { -number } else { number }) {
            Included(number) if quantity.exclusive => Excluded(number),
            end => end,
        }
    }

    pub fn real(&mut self, Quantity { token, negated, .. }: Quantity<'a>) -> f64 {
        let parse = if token.is_parameter { number::parse_double } else { number::parse_double_leniently };
        let number = self.numeric(token, parse);
        if negated { -number } else { number }
    }

    pub fn numeric<T: Default>(&mut self, token: Token<'a>, parse: impl Fn(&[u8]) -> Option<T>) -> T {
        let value = self.value(token);
        parse(value).unwrap_or_else(|| {
            let (value, name) = (text(value), text(token.text));
            self.complain_later(error!(
                "SEARCH_NUMERIC_VALUE_INVALID Invalid numeric value ({value}) for parameter `{name}`"
            ));
            T::default()
        })
    }
}
