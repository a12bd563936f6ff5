//! VSIM.

use super::arguments::{self, dimension_mismatch};
use super::filter::Filter;
use super::set::{SMALL, VectorSet};
use crate::engine::Context;
use crate::modules::neighbours::Neighbour;
use crate::protocol::{Args, Error, Protocol, Reply, Result};

const DEFAULT_COUNT: usize = 10;
const DEFAULT_EFFORT: usize = 100;
/// How many members a filtered search visits for each that is asked for, unless FILTER-EF says.
const VISITS_PER_RESULT: usize = 100;

#[derive(Default)]
struct Options<'a> {
    with_scores: bool,
    with_attributes: bool,
    count: usize,
    /// How far below 1 a score may be.
    epsilon: Option<f32>,
    effort: usize,
    filter: Option<Filter<'a>>,
    filter_effort: Option<usize>,
    exactly: bool,
}

impl<'a> Options<'a> {
    fn parse(mut args: Args<'a>) -> Result<Options<'a>> {
        let mut options = Options { count: DEFAULT_COUNT, effort: DEFAULT_EFFORT, ..Options::default() };
        while let Some(option) = args.keyword() {
            match (&*option, args.remaining()) {
                (b"WITHSCORES", _) => options.with_scores = true,
                (b"WITHATTRIBS", _) => options.with_attributes = true,
                (b"TRUTH", _) => options.exactly = true,
                // No search here has a thread of its own.
                (b"NOTHREAD", _) => {}
                (b"COUNT", 1..) => {
                    options.count =
                        args.int_or(1..=i64::MAX, "ERR invalid COUNT")?.try_into().unwrap_or(usize::MAX);
                }
                (b"EPSILON", 1..) => {
                    let epsilon = args.double().ok().filter(|&epsilon| epsilon > 0.0);
                    options.epsilon = Some(epsilon.ok_or(Error::fixed("ERR invalid EPSILON"))? as f32);
                }
                (b"EF", 1..) => options.effort = arguments::effort(&mut args)?,
                (b"FILTER", 1..) => options.filter = Some(Filter::parse(args.next()?)?),
                (b"FILTER-EF", 1..) => {
                    // Redis keeps 32 bits of it.
                    let effort = args.int_or(1..=i64::MAX, "ERR invalid FILTER-EF")? as u32;
                    options.filter_effort = Some(effort as usize).filter(|&effort| effort > 0);
                }
                _ => return Err(Error::fixed("ERR syntax error in VSIM command")),
            }
        }
        Ok(options)
    }

    fn search(&self, set: &VectorSet, vector: &[f32]) -> Vec<Neighbour> {
        let (size, mut stack) = (set.members().len(), Vec::new());
        let wanted = |node| {
            let Some(filter) = &self.filter else { return true };
            set.member(node).attributes.as_ref().is_some_and(|json| filter.matches(json, &mut stack))
        };
        let filter_effort = self.filter.as_ref().map(|_| self.filter_effort);
        let is_cut_short = filter_effort.flatten().is_some_and(|effort| effort <= size);
        if self.exactly || ((size <= SMALL || size <= self.count) && !is_cut_short) {
            return set.scan(vector, self.count, wanted);
        }
        // Redis counts the visit that it does not make.
        let max_visits = filter_effort
            .map_or(usize::MAX, |effort| effort.unwrap_or(self.count.saturating_mul(VISITS_PER_RESULT)) - 1);
        set.walk(vector, self.effort.max(self.count), wanted, max_visits)
    }
}

/// From 1 for the same direction to 0 for the opposite.
pub fn score(neighbour: &Neighbour) -> f64 {
    1.0 - f64::from(neighbour.distance) / 2.0
}

/// <ELE element | FP32 blob | VALUES num value [value ...]>
fn query(set: &VectorSet, args: &mut Args) -> Result<Vec<f32>> {
    if args.eat("ELE") {
        let node = set.node(args.next()?).ok_or(Error::fixed("ERR element not found in set"))?;
        return Ok(set.vectors.restored(node));
    }
    let vector = arguments::vector(args)?;
    match &set.projection {
        _ if vector.len() == set.vectors.dimensions => Ok(vector),
        Some(projection) => projection.apply(&vector),
        None => Err(dimension_mismatch(vector.len(), set.vectors.dimensions)),
    }
}

/// VSIM key query [WITHSCORES] [WITHATTRIBS] [COUNT count] [EPSILON delta] [EF effort] [FILTER expression]
/// [FILTER-EF effort] [TRUTH] [NOTHREAD]
pub fn vsim(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let protocol = cx.protocol();
    let Some(set) = cx.get::<VectorSet>(args.next()?)? else { return Ok(Reply::EMPTY) };
    let (vector, options) = (query(set, &mut args)?, Options::parse(args)?);
    let nearest = options.search(set, &vector);
    let is_too_far =
        |found: &Neighbour| options.epsilon.is_some_and(|epsilon| found.distance / 2.0 > epsilon);
    let found = nearest.iter().take(options.count).take_while(|found| !is_too_far(found));
    let found = found.map(|found| {
        let member = set.member(found.node);
        (&member.name, score(found), member.attributes.as_ref())
    });
    Ok(match (options.with_scores, options.with_attributes, protocol) {
        (false, false, _) => Reply::array(found.map(|(name, ..)| name)),
        (true, false, _) => Reply::map(found.map(|(name, score, _)| (name, score))),
        (false, true, _) => Reply::map(found.map(|(name, _, json)| (name, json))),
        (true, true, Protocol::Resp3) => {
            Reply::map(found.map(|(name, score, json)| (name, vec![Reply::from(score), json.into()])))
        }
        (true, true, Protocol::Resp2) => Reply::Array(
            found.flat_map(|(name, score, json)| [name.into(), score.into(), json.into()]).collect(),
        ),
    })
}
