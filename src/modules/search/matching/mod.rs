//! Running a query: the documents that match, with their scores.

mod building;
mod matcher;
mod nearest;
mod proximity;
mod scoring;

use std::sync::Arc;

pub use scoring::{Scorer, Scoring};

use self::building::Builder;
use self::matcher::{END, Matcher};
use super::index::{DocId, Document, Index};
use super::query::{Node, Reach};
use super::schema::FieldMask;
use super::settings::Settings;
use crate::protocol::{Bytes, Reply, Result};

/// A query, with the options that bear on what it matches.
pub struct Query {
    pub root: Node,
    pub fields: FieldMask,
    pub slop: Option<u32>,
    pub in_order: bool,
    pub dialect: u8,
}

/// What is wanted of each match, beyond its document.
#[derive(Clone, Copy, Default)]
pub struct Wanted<'a> {
    pub scoring: Option<&'a Scoring>,
    pub terms: bool,
    /// Only this many, those with the highest scores first.
    pub best: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Hit {
    pub id: DocId,
    pub score: f64,
    pub details: Option<Box<Details>>,
}

#[derive(Clone, Default)]
pub struct Details {
    pub distances: Vec<(Bytes, f64)>,
    pub terms: Vec<MatchedTerm>,
    pub explanation: Option<Reply>,
}

#[derive(Clone)]
pub struct MatchedTerm {
    pub term: Bytes,
    pub positions: Vec<u32>,
    pub rarity: f64,
    pub is_derived: bool,
}

pub struct Matches {
    pub hits: Vec<(Hit, Arc<Document>)>,
    pub total: usize,
    /// A pattern matched more words than the settings allow.
    pub is_cut_short: bool,
}

impl Hit {
    pub fn distance(&self, name: &[u8]) -> Option<f64> {
        self.details
            .as_ref()?
            .distances
            .iter()
            .find(|(known, _)| **known == *name)
            .map(|(_, distance)| *distance)
    }
}

impl Query {
    /// The names under which results show distances.
    pub fn distance_names(&self) -> impl Iterator<Item = &Bytes> {
        self.root.nodes().filter_map(|node| node.vector()?.distance_name.as_ref())
    }

    pub fn run(&self, index: &Index, settings: &Settings, wanted: Wanted) -> Result<Matches> {
        let mut builder = Builder::new(self, index, settings);
        let mut hits = match self.root.vector().map(|query| (query, query.reach)) {
            Some((query, Reach::Nearest(count))) => {
                let filter = self.root.children.first().map(|filter| builder.build(filter)).transpose()?;
                let filtered = filter
                    .map(|filter| filter.map_or_else(Vec::new, |filter| self.hits(filter, index, wanted)));
                nearest::choose(index, query, count, filtered, wanted.scoring)?
            }
            _ => {
                builder.build(&self.root)?.map_or_else(Vec::new, |matcher| self.hits(matcher, index, wanted))
            }
        };
        let total = hits.len();
        if let Some(scoring) = wanted.scoring {
            scoring.normalise(&mut hits);
        }
        if let Some(count) = wanted.best {
            keep_best(&mut hits, count);
        }
        let hits =
            hits.into_iter().filter_map(|hit| index.documents.get(hit.id).map(|found| (hit, found.clone())));
        Ok(Matches { hits: hits.collect(), total, is_cut_short: builder.is_cut_short })
    }

    fn hits(&self, mut matcher: Matcher, index: &Index, wanted: Wanted) -> Vec<Hit> {
        let explains = wanted.scoring.is_some_and(|scoring| scoring.explains);
        let has_ranges =
            self.root.nodes().filter_map(Node::vector).any(|query| matches!(query.reach, Reach::Within(_)));
        let mut hits = Vec::new();
        while matcher.seek(matcher.id + 1) != END {
            if !index.documents.statistics(matcher.id).is_live {
                continue;
            }
            let mut hit = Hit { id: matcher.id, ..Hit::default() };
            if wanted.terms || has_ranges || explains {
                matcher.describe(hit.details.insert(Box::default()), wanted.terms);
            }
            if let Some(scoring) = wanted.scoring {
                scoring.score(&mut hit, &matcher, index);
            }
            hits.push(hit);
        }
        hits
    }
}

/// Among equal scores the older document comes first.
fn keep_best(hits: &mut Vec<Hit>, count: usize) {
    let score = |hit: &Hit| if hit.score.is_nan() { f64::NEG_INFINITY } else { hit.score + 0.0 };
    let order = |a: &Hit, b: &Hit| score(b).total_cmp(&score(a)).then(a.id.cmp(&b.id));
    if count < hits.len() {
        hits.select_nth_unstable_by(count, order);
        hits.truncate(count);
    }
    hits.sort_unstable_by(order);
}
