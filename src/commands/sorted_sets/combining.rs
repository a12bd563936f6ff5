//! Unions, intersections and differences. A plain set takes part with every score 1.

use std::ops::ControlFlow;

use super::{entries_reply, store};
use crate::commands::shared::NEGATIVE_LIMIT;
use crate::engine::{Context, Event};
use crate::protocol::{Args, Bytes, Error, Reply, Result, number};
use crate::types::{Kind, Set, SortedSet, Table, Value};

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Union,
    Intersection,
    Difference,
}

#[derive(Clone, Copy, PartialEq)]
enum Output {
    Members,
    Store,
    Count,
}

macro_rules! operations {
    ($($read:ident, $store:ident: $operation:ident;)*) => {$(
        pub fn $read(cx: &mut Context, args: Args) -> Result<Reply> {
            let request = Request::parse(cx, args, Operation::$operation, Output::Members)?;
            let entries = request.entries();
            Ok(entries_reply(entries.iter().map(|(member, score)| (&**member, *score)), request.with_scores))
        }

        pub fn $store(cx: &mut Context, mut args: Args) -> Result<Reply> {
            let destination = args.next()?;
            let entries = Request::parse(cx, args, Operation::$operation, Output::Store)?.entries();
            let result = SortedSet::from_entries(entries, &cx.thresholds());
            Ok(store(cx, destination, result, Event::sorted_set(stringify!($store))))
        }
    )*};
}

operations! {
    zunion, zunionstore: Union;
    zinter, zinterstore: Intersection;
    zdiff, zdiffstore: Difference;
}

/// ZINTERCARD numkeys key [key ...] [LIMIT limit]
pub fn zintercard(cx: &mut Context, args: Args) -> Result<Reply> {
    let request = Request::parse(cx, args, Operation::Intersection, Output::Count)?;
    let mut count = 0;
    let _ = request.sources[0].try_each(|member, _| {
        count += i64::from(request.sources[1..].iter().all(|source| source.score(member).is_some()));
        if count == request.limit && count > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    Ok(count.into())
}

#[derive(Clone, Copy, PartialEq)]
enum Aggregate {
    Sum,
    Min,
    Max,
    Count,
}

impl Aggregate {
    fn weigh(self, score: f64, source: &Source) -> f64 {
        if self == Aggregate::Count { source.weight } else { score * source.weight }
    }

    fn fold(self, total: f64, score: f64) -> f64 {
        match self {
            Aggregate::Sum | Aggregate::Count => zero_if_nan(total + score),
            Aggregate::Min if score < total => score,
            Aggregate::Max if score > total => score,
            Aggregate::Min | Aggregate::Max => total,
        }
    }
}

fn zero_if_nan(score: f64) -> f64 {
    if score.is_nan() { 0.0 } else { score }
}

struct Source {
    members: Members,
    weight: f64,
}

enum Members {
    Scored(SortedSet),
    Plain(Set),
    Missing,
}

impl Members {
    fn of(value: Option<&Value>) -> Result<Members> {
        let Some(value) = value else { return Ok(Members::Missing) };
        let scored = SortedSet::of(value).cloned().map(Members::Scored);
        scored.or_else(|| Set::of(value).cloned().map(Members::Plain)).ok_or(Error::WRONG_TYPE)
    }
}

impl Source {
    fn len(&self) -> usize {
        match &self.members {
            Members::Scored(set) => set.len(),
            Members::Plain(set) => set.len(),
            Members::Missing => 0,
        }
    }

    fn score(&self, member: &[u8]) -> Option<f64> {
        match &self.members {
            Members::Scored(set) => set.score(member),
            Members::Plain(set) => set.contains(member).then_some(1.0),
            Members::Missing => None,
        }
    }

    fn try_each(&self, mut visit: impl FnMut(&[u8], f64) -> ControlFlow<()>) -> ControlFlow<()> {
        match &self.members {
            Members::Scored(set) => set.iter().try_for_each(|(member, score)| visit(member, score)),
            Members::Plain(set) => set.iter().try_for_each(|member| visit(&member, 1.0)),
            Members::Missing => ControlFlow::Continue(()),
        }
    }

    fn each(&self, mut visit: impl FnMut(&[u8], f64)) {
        let _ = self.try_each(|member, score| {
            visit(member, score);
            ControlFlow::Continue(())
        });
    }
}

/// numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE SUM | MIN | MAX | COUNT] [WITHSCORES]
struct Request {
    operation: Operation,
    sources: Vec<Source>,
    aggregate: Aggregate,
    with_scores: bool,
    limit: i64,
}

impl Request {
    fn parse(cx: &mut Context, mut args: Args, operation: Operation, output: Output) -> Result<Request> {
        let count = args.int()?;
        if count < 1 {
            return Err(Error::new(format!(
                "ERR at least 1 input key is needed for '{}' command",
                args.name()
            )));
        }
        let source = |key: &&[u8]| Ok(Source { members: Members::of(cx.value(key))?, weight: 1.0 });
        let mut sources = args.take(count as usize)?.iter().map(source).collect::<Result<Vec<_>>>()?;
        let (mut aggregate, mut with_scores, mut limit) = (Aggregate::Sum, false, 0);
        let combines_scores = operation != Operation::Difference && output != Output::Count;
        while let Some(option) = args.keyword() {
            match &*option {
                b"WEIGHTS" if combines_scores => {
                    for (word, source) in args.take(sources.len())?.iter().zip(&mut sources) {
                        source.weight = number::parse_double(word)
                            .ok_or(Error::fixed("ERR weight value is not a float"))?;
                    }
                }
                b"AGGREGATE" if combines_scores => {
                    aggregate = match args.keyword().as_deref() {
                        Some(b"SUM") => Aggregate::Sum,
                        Some(b"MIN") => Aggregate::Min,
                        Some(b"MAX") => Aggregate::Max,
                        Some(b"COUNT") => Aggregate::Count,
                        _ => return Err(Error::SYNTAX),
                    }
                }
                b"WITHSCORES" if output == Output::Members => with_scores = true,
                b"LIMIT" if output == Output::Count => {
                    limit = args.int_or(0..=i64::MAX, NEGATIVE_LIMIT)?;
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        // Smallest first saves work, and it is also the order in which Redis rounds a sum.
        if operation != Operation::Difference {
            sources.sort_by_key(Source::len);
        }
        Ok(Request { operation, sources, aggregate, with_scores, limit })
    }

    /// The result, lowest score first.
    fn entries(&self) -> Vec<(Bytes, f64)> {
        let mut entries = match self.operation {
            Operation::Union => self.union(),
            Operation::Intersection => self.intersection(),
            Operation::Difference => self.difference(),
        };
        // Adding zero makes -0 and 0 tie.
        entries.sort_unstable_by(|a, b| (a.1 + 0.0).total_cmp(&(b.1 + 0.0)).then_with(|| a.0.cmp(&b.0)));
        entries
    }

    fn union(&self) -> Vec<(Bytes, f64)> {
        let mut totals = Table::default();
        totals.reserve(self.sources.last().map_or(0, Source::len));
        for source in &self.sources {
            source.each(|member, score| {
                let score = zero_if_nan(self.aggregate.weigh(score, source));
                if let (slot, false) = totals.slot_or_insert(member, || score) {
                    let total = totals.value_mut(slot);
                    *total = self.aggregate.fold(*total, score);
                }
            });
        }
        totals.entries().to_vec()
    }

    fn intersection(&self) -> Vec<(Bytes, f64)> {
        let (smallest, aggregate, mut entries) = (&self.sources[0], self.aggregate, Vec::new());
        smallest.each(|member, score| {
            let first = zero_if_nan(aggregate.weigh(score, smallest));
            let total = self.sources[1..].iter().try_fold(first, |total, source| {
                Some(aggregate.fold(total, aggregate.weigh(source.score(member)?, source)))
            });
            entries.extend(total.map(|total| (member.into(), total)));
        });
        entries
    }

    /// Each other source is either searched or walked, whichever is less work.
    fn difference(&self) -> Vec<(Bytes, f64)> {
        let (first, mut left) = (&self.sources[0], Table::default());
        let (larger, smaller): (Vec<_>, Vec<_>) =
            self.sources[1..].iter().partition(|source| source.len() > first.len());
        first.each(|member, score| {
            if larger.iter().all(|source| source.score(member).is_none()) {
                left.insert(member, score);
            }
        });
        smaller.iter().for_each(|source| source.each(|member, _| _ = left.remove(member)));
        left.entries().to_vec()
    }
}
