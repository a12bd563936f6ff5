//! Working out an expression for one row.

use super::expression::{Operator, Part};
use super::functions::Body;
use super::{Expression, Value};
use crate::modules::search::arguments::error;
use crate::modules::search::matching::MatchedTerm;
use crate::modules::search::schema::{FieldKind, Schema};
use crate::modules::search::source::{JsonForm, Path, Source};
use crate::modules::search::with_stack;
use crate::protocol::{Bytes, Error, Result, text};

pub struct Scope<'a> {
    pub expression: &'a Expression,
    /// The value of the property with this number.
    pub property: &'a dyn Fn(usize) -> Option<Value>,
    pub terms: &'a [MatchedTerm],
}

/// Whether a key meets the FILTER of FT.CREATE. One that makes it fail does not.
pub fn passes_filter(filter: &Expression, schema: &Schema, key: &Bytes, source: Source) -> bool {
    let property = |place: usize| {
        let name = &filter.properties[place];
        let Some(field) = schema.field(name) else {
            let found = source.value(&Path::new(name, false), JsonForm::First);
            return found.or_else(|| (**name == *b"__key").then(|| Value::Text(key.clone())));
        };
        let value = source.value(&field.path, JsonForm::First)?;
        let is_number = matches!((&field.kind, source), (FieldKind::Numeric, Source::Hash(_)));
        Some(if is_number { Value::Number(value.number().unwrap_or_default()) } else { value })
    };
    with_stack(|| Scope { expression: filter, property: &property, terms: &[] }.evaluate())
        .is_ok_and(|value| value.is_true())
}

impl Scope<'_> {
    pub fn evaluate(&self) -> Result<Value> {
        self.value(&self.expression.root)
    }

    fn value(&self, part: &Part) -> Result<Value> {
        match part {
            Part::Literal(value) => Ok(value.clone()),
            Part::Property(place) => (self.property)(*place).ok_or_else(|| {
                error!(
                    "SEARCH_VALUE_NOT_FOUND Could not find the value for a parameter name, consider using EXISTS \
                     if applicable for {}",
                    text(&self.expression.properties[*place])
                )
            }),
            Part::Not(inside) => Ok((!self.value(inside)?.is_true()).into()),
            Part::Chain(first, rest) => {
                rest.iter().try_fold(self.value(first)?, |left, (operator, right)| self.operate(left, *operator, right))
            }
            Part::Call(function, arguments) => {
                let values = || arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>>>();
                match function.body {
                    Body::Exists => match &arguments[0] {
                        Part::Property(place) => Ok((self.property)(*place).is_some().into()),
                        other => self.value(other).map(|_| true.into()),
                    },
                    Body::Case => self.value(&arguments[if self.value(&arguments[0])?.is_true() { 1 } else { 2 }]),
                    Body::MatchedTerms => Ok(self.matched_terms(values()?.first())),
                    Body::Math(work) => Ok(Value::Number(values()?[0].number().map_or(f64::NAN, work))),
                    Body::Plain(work) => work(&values()?),
                }
            }
        }
    }

    fn operate(&self, left: Value, operator: Operator, right: &Part) -> Result<Value> {
        let right = || self.value(right);
        let arithmetic = |work: fn(f64, f64) -> f64| {
            let invalid = Error::fixed("SEARCH_NUMERIC_VALUE_INVALID Invalid numeric value");
            let (left, right) = left.number().zip(right()?.number()).ok_or(invalid)?;
            Ok(Value::Number(work(left, right)))
        };
        Ok(Value::from(match operator {
            Operator::Or => left.is_true() || right()?.is_true(),
            Operator::And => left.is_true() && right()?.is_true(),
            Operator::Equal => left.equals(&right()?),
            Operator::Unequal => !left.equals(&right()?),
            Operator::AtMost => left.compare(&right()?)?.is_le(),
            Operator::AtLeast => left.compare(&right()?)?.is_ge(),
            Operator::Below => left.compare(&right()?)?.is_lt(),
            Operator::Above => left.compare(&right()?)?.is_gt(),
            Operator::Add => return arithmetic(|a, b| a + b),
            Operator::Subtract => return arithmetic(|a, b| a - b),
            Operator::Multiply => return arithmetic(|a, b| a * b),
            Operator::Divide => return arithmetic(|a, b| a / b),
            Operator::Remainder => return arithmetic(|a, b| a % b),
            Operator::Power => return arithmetic(f64::powf),
        }))
    }

    fn matched_terms(&self, most: Option<&Value>) -> Value {
        let most = most
            .and_then(Value::number)
            .filter(|most| *most >= 1.0)
            .map_or(100, |most| most.min(100.0) as usize);
        let words = self.terms.iter().filter(|term| !term.is_derived).take(most);
        let words = Vec::from_iter(words.map(|term| Value::Text(term.term.clone())));
        if words.is_empty() { Value::Null } else { Value::List(words.into()) }
    }
}
