//! Working out an expression for one row.

use std::cell::RefCell;
use std::cmp::Ordering;

use super::expression::{Operator, Part};
use super::functions::Body;
use super::{Expression, Value};
use crate::modules::search::arguments::error;
use crate::modules::search::matching::MatchedTerm;
use crate::modules::search::schema::Schema;
use crate::modules::search::source::{JsonForm, Path, Source};
use crate::modules::search::with_stack;
use crate::protocol::{Bytes, Error, Result, text};

const MISSING: Error = Error::fixed(
    "SEARCH_VALUE_NOT_FOUND Could not find the value for a parameter name, consider using EXISTS if applicable",
);

pub struct Scope<'a> {
    pub expression: &'a Expression,
    /// The value of the property with this number.
    pub property: &'a dyn Fn(usize) -> Option<Value>,
    pub terms: &'a [MatchedTerm],
    /// None in the FILTER of FT.CREATE, where a comparison with a missing value is false.
    pub fault: Option<&'a Fault>,
}

/// The first error of a reply. Redis notes some and goes on, so rows may follow until a comparison looks here.
#[derive(Default)]
pub struct Fault(RefCell<Option<Error>>);

impl Fault {
    pub fn note(&self, error: Error) {
        self.0.borrow_mut().get_or_insert(error);
    }

    pub fn check(&self) -> Result<()> {
        self.0.borrow().clone().map_or(Ok(()), Err)
    }
}

/// Whether a key meets the FILTER of FT.CREATE. One that makes it fail does not. A hash's numbers are text here.
pub fn passes_filter(filter: &Expression, schema: &Schema, key: &Bytes, source: Source) -> bool {
    let property = |place: usize| {
        let name = &filter.properties[place];
        let Some(field) = schema.field(name) else {
            let found = source.value(&Path::new(name, false), JsonForm::First);
            return found.or_else(|| (**name == *b"__key").then(|| Value::raw(key.clone())));
        };
        source.value(&field.path, JsonForm::First)
    };
    let evaluate = || Scope { expression: filter, property: &property, terms: &[], fault: None }.evaluate();
    // Redis loads a field under its name, so it does not find one that the filter knows by its path.
    let is_path = |name: &Bytes| {
        let field = schema.fields.iter().find(|field| field.name == *name || field.path.text() == name);
        field.is_some_and(|field| field.name != *name)
    };
    filter.gap.is_none()
        && !filter.properties.iter().any(is_path)
        && with_stack(evaluate).is_ok_and(|value| value.is_true())
}

impl Scope<'_> {
    pub fn evaluate(&self) -> Result<Value> {
        self.value(&self.expression.root)
    }

    fn value(&self, part: &Part) -> Result<Value> {
        self.operand(part)?.ok_or(MISSING)
    }

    /// None where a property has no value.
    fn operand(&self, part: &Part) -> Result<Option<Value>> {
        Ok(Some(match part {
            Part::Literal(value) => value.clone(),
            Part::Property(place) => return Ok(self.property(*place)),
            Part::Not(inside) => (!self.value(inside)?.is_true()).into(),
            Part::Chain(first, rest) => {
                return rest.iter().try_fold(self.operand(first)?, |left, (operator, right)| {
                    self.operate(left, *operator, right).map(Some)
                });
            }
            Part::Call(function, arguments) => return self.call(function.body, arguments),
        }))
    }

    fn property(&self, place: usize) -> Option<Value> {
        let value = (self.property)(place);
        if let (None, Some(fault)) = (&value, self.fault) {
            fault.note(error!("{MISSING} for {}", text(&self.expression.properties[place])));
        }
        value
    }

    fn call(&self, body: Body, arguments: &[Part]) -> Result<Option<Value>> {
        let values = || arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>>>();
        Ok(Some(match body {
            Body::Exists => {
                let exists = match &arguments[0] {
                    Part::Property(place) => (self.property)(*place).is_some(),
                    other => self.operand(other)?.is_some(),
                };
                // Redis forgets whatever error it had, not only this one.
                if let (false, Some(fault)) = (exists, self.fault) {
                    fault.0.take();
                }
                exists.into()
            }
            Body::Case => {
                let Some(condition) = self.operand(&arguments[0])? else { return Ok(None) };
                return self.operand(&arguments[if condition.is_true() { 1 } else { 2 }]);
            }
            Body::MatchedTerms => self.matched_terms(values()?.first()),
            Body::Math(work) => Value::Number(values()?[0].number().map_or(f64::NAN, work)),
            Body::Plain(work) => work(&values()?)?,
        }))
    }

    fn operate(&self, left: Option<Value>, operator: Operator, right: &Part) -> Result<Value> {
        let arithmetic = |work: fn(f64, f64) -> f64| {
            let invalid = Error::fixed("SEARCH_NUMERIC_VALUE_INVALID Invalid numeric value");
            let (left, right) = (left.as_ref().ok_or(MISSING)?, self.value(right)?);
            let (left, right) = left.number().zip(right.number()).ok_or(invalid)?;
            Ok(Value::Number(work(left, right)))
        };
        let checked = |truth: bool| self.fault.map_or(Ok(()), Fault::check).map(|()| Value::from(truth));
        let comparison = |holds: fn(&Value, &Value) -> Result<bool>| {
            let Some(left) = &left else { return checked(false) };
            checked(self.operand(right)?.map_or(Ok(false), |right| holds(left, &right))?)
        };
        // Either operand decides alone if its truth is `decisive`.
        let logic = |decisive: bool| {
            let decides = |operand: &Option<Value>| operand.as_ref().is_some_and(Value::is_true) == decisive;
            if decides(&left) || decides(&self.operand(right)?) {
                Ok(decisive.into())
            } else {
                checked(!decisive)
            }
        };
        match operator {
            Operator::Or => logic(true),
            Operator::And => logic(false),
            Operator::Equal => comparison(|a, b| Ok(a.equals(b))),
            Operator::Unequal => comparison(|a, b| Ok(!a.equals(b))),
            Operator::AtMost => comparison(|a, b| a.compare(b).map(Ordering::is_le)),
            Operator::AtLeast => comparison(|a, b| a.compare(b).map(Ordering::is_ge)),
            Operator::Below => comparison(|a, b| a.compare(b).map(Ordering::is_lt)),
            Operator::Above => comparison(|a, b| a.compare(b).map(Ordering::is_gt)),
            Operator::Add => arithmetic(|a, b| a + b),
            Operator::Subtract => arithmetic(|a, b| a - b),
            Operator::Multiply => arithmetic(|a, b| a * b),
            Operator::Divide => arithmetic(|a, b| a / b),
            Operator::Remainder => arithmetic(|a, b| a % b),
            Operator::Power => arithmetic(f64::powf),
        }
    }

    fn matched_terms(&self, most: Option<&Value>) -> Value {
        let most = most
            .and_then(Value::number)
            .filter(|most| *most >= 1.0)
            .map_or(100, |most| most.min(100.0) as usize);
        let words = self.terms.iter().filter(|term| !term.is_derived).take(most);
        let words = Vec::from_iter(words.map(|term| Value::Text(term.term.clone().into())));
        if words.is_empty() { Value::Null } else { Value::list(words) }
    }
}
