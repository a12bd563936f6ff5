//! Running a query: the documents that match, with their scores.

mod building;
mod iterators;
mod matcher;
mod nearest;
mod proximity;
mod scoring;

use std::sync::Arc;

pub use scoring::{Scorer, Scoring};

use self::building::Builder;
use self::matcher::{END, Matcher};
use super::deadline::Deadline;
use super::index::{DocId, Document, Index};
use super::profile::{Probe, Profile};
use super::query::{Node, Reach, VectorQuery};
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
    /// As `Node::check` has it.
    pub is_plain: bool,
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

    pub fn run(
        &self,
        index: &Index,
        settings: &Settings,
        wanted: Wanted,
        deadline: &Deadline,
        mut profile: Option<&mut Profile>,
    ) -> Result<Matches> {
        let mut builder = Builder::new(self, index, settings);
        let filter = if self.nearest().is_some() { self.root.children.first() } else { Some(&self.root) };
        let mut matcher = filter.map(|filter| builder.build(filter)).transpose()?.flatten();
        if let Some(profile) = &mut profile {
            matcher.iter_mut().for_each(Matcher::attach_probes);
            profile.planning = profile.lap();
        }
        let mut hits =
            matcher.as_mut().map_or_else(Vec::new, |matcher| self.hits(matcher, index, wanted, deadline));
        if let Some((query, count)) = self.nearest() {
            let is_plain = self.is_plain || matcher.as_ref().is_some_and(building::is_everything);
            hits = nearest::choose(
                index,
                query,
                count,
                filter.and(Some(hits)),
                is_plain,
                wanted.scoring,
                deadline,
            )?;
        }
        let total = hits.len();
        if let Some(profile) = &mut profile {
            self.record(profile, filter.map(|_| matcher.as_ref()), index, total, wanted.scoring.is_some());
        }
        let mut processed =
            |name, count| profile.iter_mut().for_each(|profile| profile.processed(name, count));
        if let Some(scoring) = wanted.scoring.filter(|scoring| scoring.scorer == Scorer::StandardNormalised) {
            scoring.normalise(&mut hits);
            // Redis gathers them on a stack.
            hits.reverse();
            processed("Score Max Normalizer", total);
        }
        if let Some(count) = wanted.best {
            keep_best(&mut hits, count);
            if count > 0 {
                processed("Sorter", hits.len());
            }
        }
        let hits =
            hits.into_iter().filter_map(|hit| index.documents.get(hit.id).map(|found| (hit, found.clone())));
        Ok(Matches { hits: hits.collect(), total, is_cut_short: builder.is_cut_short })
    }

    /// The KNN clause, and its count.
    fn nearest(&self) -> Option<(&VectorQuery, usize)> {
        let query = self.root.vector()?;
        let Reach::Nearest(count) = query.reach else { return None };
        Some((query, count))
    }

    /// Ends the lap in which `count` documents were found and scored. A KNN query may have no `root` to match.
    fn record(
        &self,
        profile: &mut Profile,
        root: Option<Option<&Matcher>>,
        index: &Index,
        count: usize,
        scores: bool,
    ) {
        let tree = root
            .map(|root| root.map_or_else(iterators::empty, |root| root.profile(index, profile.is_limited)));
        let lap = profile.lap();
        let probe = root
            .flatten()
            .and_then(|root| root.probe.as_deref())
            .filter(|_| scores && self.nearest().is_none());
        let reading = Probe { count, time: probe.map_or(lap, |probe| probe.time) };
        profile.iterators =
            if self.nearest().is_some() { Some(iterators::nearest(reading, tree)) } else { tree };
        profile.processors.push(("Index".into(), reading));
        if self.distance_names().next().is_some() {
            profile.processed("Metrics Applier", count);
        }
        if scores {
            profile
                .processors
                .push(("Scorer".into(), Probe { count, time: lap.saturating_sub(reading.time) }));
        }
    }

    fn hits(&self, matcher: &mut Matcher, index: &Index, wanted: Wanted, deadline: &Deadline) -> Vec<Hit> {
        let is_filter = self.nearest().is_some();
        let explains = wanted.scoring.is_some_and(|scoring| scoring.explains);
        let has_ranges =
            self.root.nodes().filter_map(Node::vector).any(|query| matches!(query.reach, Reach::Within(_)));
        let mut hits = Vec::new();
        while matcher.advance() != END && deadline.allows_step() {
            if !index.documents.statistics(matcher.id).is_live {
                continue;
            }
            let mut hit = Hit { id: matcher.id, ..Hit::default() };
            if wanted.terms || has_ranges || explains {
                matcher.describe(hit.details.insert(Box::default()), wanted.terms);
            }
            if let Some(scoring) = wanted.scoring {
                scoring.score(&mut hit, matcher, index, is_filter);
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
