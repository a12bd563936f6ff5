//! What is inside `[?...]`, and how it compares values.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use smallvec::smallvec;

use super::select::Selection;
use super::{Match, Matches, Step};
use crate::modules::json::value::{Json, Text};
use crate::protocol::Result;

const MAX_REGEX_SIZE: usize = 1 << 20;
/// What compiling a regular expression counts for, in values visited.
const REGEX_VISITS: usize = 1 << 10;

#[derive(Clone, Debug)]
pub enum Filter {
    Any(Vec<Filter>),
    All(Vec<Filter>),
    /// A literal always does, even `false`.
    Exists(Term),
    /// True if it holds between any match of one term and any of the other.
    Compare(Term, Operator, Term),
}

#[derive(Clone, Debug)]
pub enum Term {
    Literal(Json),
    /// A string without escapes. To Redis, one with escapes matches nothing as a pattern.
    PlainString(Json, OnceLock<Option<Regex>>),
    FromCurrent(Box<[Step]>),
    FromRoot(Box<[Step]>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Matches,
}

impl Filter {
    pub fn accepts(&self, current: &Match, root: &Json, selection: &mut Selection) -> Result<bool> {
        selection.spend(1)?;
        match self {
            Filter::Any(parts) | Filter::All(parts) => {
                let decisive = matches!(self, Filter::Any(_));
                for part in parts {
                    if part.accepts(current, root, selection)? == decisive {
                        return Ok(decisive);
                    }
                }
                Ok(!decisive)
            }
            Filter::Exists(term) => Ok(!term.values(current, root, selection)?.is_empty()),
            Filter::Compare(left, operator, right) => {
                let ones = left.values(current, root, selection)?;
                let others = right.values(current, root, selection)?;
                let negated = *operator == Operator::NotEqual;
                for other in &others {
                    selection.spend(ones.len())?;
                    let holds = match operator {
                        Operator::Matches => left.is_path() && right.matches_any(other, &ones, selection)?,
                        Operator::Equal | Operator::NotEqual if left.is_path() && right.is_path() => {
                            // Redis finds no element of a packed array equal to a value outside of one.
                            let is_packed = |value: &Match| matches!(value, Cow::Owned(_));
                            ones.iter().any(|one| is_packed(one) == is_packed(other) && are_equal(one, other))
                        }
                        _ => ones
                            .iter()
                            .filter_map(|one| order(one, other))
                            .any(|order| operator.allows(order)),
                    };
                    if holds {
                        return Ok(!negated);
                    }
                }
                Ok(negated)
            }
        }
    }
}

impl Term {
    fn is_path(&self) -> bool {
        matches!(self, Term::FromCurrent(_) | Term::FromRoot(_))
    }

    #[inline]
    fn values<'a>(
        &'a self,
        current: &'a Match,
        root: &'a Json,
        selection: &mut Selection,
    ) -> Result<Matches<'a>> {
        let (steps, start) = match self {
            Term::Literal(value) | Term::PlainString(value, _) => return Ok(smallvec![Cow::Borrowed(value)]),
            Term::FromCurrent(steps) if steps.is_empty() => return Ok(smallvec![current.clone()]),
            Term::FromCurrent(steps) => (steps, &**current),
            Term::FromRoot(steps) => (steps, root),
        };
        Ok(selection.run(steps, start, None)?.into_iter().map(|found| found.value).collect())
    }

    /// Whether `pattern`, a value of this term, is found in any of the strings. An invalid one is in none.
    fn matches_any(&self, pattern: &Json, values: &Matches, selection: &mut Selection) -> Result<bool> {
        let once = OnceLock::new();
        let (compiled, pattern) = match (self, pattern) {
            (Term::PlainString(_, compiled), Json::String(pattern)) => (compiled, pattern),
            (_, Json::String(pattern)) if self.is_path() => (&once, pattern),
            _ => return Ok(false),
        };
        for value in values {
            let Json::String(text) = &**value else { continue };
            selection.spend(if compiled.get().is_none() { REGEX_VISITS } else { text.len() / 64 })?;
            if compiled.get_or_init(|| compile(pattern)).as_ref().is_some_and(|regex| regex.is_match(text)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn compile(pattern: &Text) -> Option<Regex> {
    RegexBuilder::new(pattern.as_str()).size_limit(MAX_REGEX_SIZE).build().ok()
}

impl Operator {
    /// `NotEqual` looks for an equal pair too.
    fn allows(self, order: Ordering) -> bool {
        match self {
            Operator::Less => order.is_lt(),
            Operator::LessOrEqual => order.is_le(),
            Operator::Greater => order.is_gt(),
            Operator::GreaterOrEqual => order.is_ge(),
            _ => order.is_eq(),
        }
    }
}

/// Only scalars of one type have one.
fn order(one: &Json, other: &Json) -> Option<Ordering> {
    match (one, other) {
        (Json::Null, Json::Null) => Some(Ordering::Equal),
        (Json::Bool(one), Json::Bool(other)) => Some(one.cmp(other)),
        (Json::Int(one), Json::Int(other)) => Some(one.cmp(other)),
        (Json::String(one), Json::String(other)) => Some((**one).cmp(other)),
        _ => one.as_f64()?.partial_cmp(&other.as_f64()?),
    }
}

/// Between two values of a document, 1 equals 1.0, but arrays must be packed alike.
fn are_equal(one: &Json, other: &Json) -> bool {
    match (one, other) {
        (Json::Array(one), Json::Array(other)) => {
            (one.lane(), one.len()) == (other.lane(), other.len())
                && one.iter().zip(other.iter()).all(|(one, other)| are_equal(&one, &other))
        }
        (Json::Object(one), Json::Object(other)) => {
            one.values().len() == other.values().len()
                && one.iter().all(|(name, one)| other.get(name).is_some_and(|other| are_equal(one, other)))
        }
        (&Json::Float(float), whole @ (Json::Int(_) | Json::Unsigned(_)))
        | (whole @ (Json::Int(_) | Json::Unsigned(_)), &Json::Float(float)) => {
            float.fract() == 0.0 && whole.as_integer() == Some(float as i128)
        }
        (Json::Unsigned(one), Json::Unsigned(other)) => one == other,
        _ => one == other,
    }
}
