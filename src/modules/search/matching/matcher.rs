//! A tree of cursors that moves through the matching documents in the order of their numbers.

use std::borrow::Cow;
use std::time::Instant;

use super::{Details, MatchedTerm, proximity};
use crate::modules::search::index::{DocId, Posting, Postings, Terms};
use crate::modules::search::profile::Probe;
use crate::modules::search::query;
use crate::modules::search::schema::{ALL_FIELDS, FieldMask};
use crate::protocol::Bytes;

pub const END: DocId = DocId::MAX;

pub struct Matcher<'a> {
    /// The document that it is at: 0 before the first, `END` after the last.
    pub id: DocId,
    pub weight: f64,
    /// How many it may match. An intersection starts with the child that has fewest.
    pub estimate: usize,
    pub kind: Kind<'a>,
    /// For FT.PROFILE.
    pub origin: Option<&'a query::Kind>,
    pub probe: Option<Box<Probe>>,
}

pub enum Kind<'a> {
    Term {
        term: Term<'a>,
        postings: &'a Postings,
        at: usize,
        terms: &'a Terms,
        fields: FieldMask,
    },
    Listed {
        ids: Cow<'a, [DocId]>,
        at: usize,
        role: Role<'a>,
    },
    /// With the frequency that scorers see.
    Everything {
        last: DocId,
        frequency: u32,
    },
    And {
        children: Vec<Matcher<'a>>,
        slop: Option<u32>,
        in_order: bool,
    },
    /// A child that has ended changes places with the last of the `active` ones.
    Or {
        children: Vec<Matcher<'a>>,
        active: usize,
        first_only: bool,
    },
    Not {
        child: Box<Matcher<'a>>,
        last: DocId,
    },
    Optional {
        child: Box<Matcher<'a>>,
        last: DocId,
    },
}

#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub text: &'a Bytes,
    pub is_derived: bool,
    /// The inverse document frequency, as TFIDF has it and as BM25STD does.
    pub rarity: f64,
    pub standard_rarity: f64,
}

pub enum Role<'a> {
    Tag(Term<'a>),
    Number,
    /// With whether it was skipped to its last match, which Redis then leaves out of the parts that it scores.
    Shape(bool),
    /// With the frequency that scorers see.
    Plain(u32),
    Distances(&'a Bytes, Vec<f64>),
}

/// Why a matcher is at its document.
pub enum Reason<'m, 'a> {
    /// With its frequency and positions.
    Term(&'m Term<'a>, u32, &'a [u32]),
    Number,
    Distance(&'a Bytes, f64),
    Plain(u32),
    /// Those of them that are at the document.
    Children(&'m [Matcher<'a>], Joint),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Joint {
    All,
    Any,
    First,
}

/// The first place from `at` on whose document is not before `target`, in time that suits the distance.
#[inline]
fn gallop<T>(list: &[T], at: usize, target: DocId, id: impl Fn(&T) -> DocId) -> usize {
    let (mut low, mut step) = (at, 1);
    while list.get(low + step - 1).is_some_and(|item| id(item) < target) {
        (low, step) = (low + step, step * 2);
    }
    low + list[low..list.len().min(low + step - 1)].partition_point(|item| id(item) < target)
}

impl<'a> Matcher<'a> {
    pub fn new(kind: Kind<'a>, weight: f64, estimate: usize) -> Matcher<'a> {
        Matcher { id: 0, weight, estimate, kind, origin: None, probe: None }
    }

    /// Moves to the first match that is not before `target`.
    #[inline]
    pub fn seek(&mut self, target: DocId) -> DocId {
        self.go(target, true)
    }

    #[inline]
    pub fn advance(&mut self) -> DocId {
        self.go(self.id + 1, false)
    }

    /// Whether Redis `skips` there or reads on shows in one thing only: `Role::Shape`.
    #[inline]
    fn go(&mut self, target: DocId, skips: bool) -> DocId {
        if self.id < target {
            self.id =
                if self.probe.is_none() { self.find(target, skips) } else { self.find_probed(target, skips) };
        }
        self.id
    }

    #[cold]
    fn find_probed(&mut self, target: DocId, skips: bool) -> DocId {
        let (started, id) = (Instant::now(), self.find(target, skips));
        self.probe.get_or_insert_default().add(started, id != END);
        id
    }

    fn find(&mut self, mut target: DocId, mut skips: bool) -> DocId {
        match &mut self.kind {
            Kind::Term { postings, at, terms, fields, .. } => {
                *at = gallop(&postings.list, *at, target, |posting| posting.id);
                let is_elsewhere =
                    |posting: &Posting| *fields != ALL_FIELDS && terms.fields(posting) & *fields == 0;
                while postings.list.get(*at).is_some_and(is_elsewhere) {
                    *at += 1;
                }
                postings.list.get(*at).map_or(END, |posting| posting.id)
            }
            Kind::Listed { ids, at, role } => {
                *at = gallop(ids, *at, target, |id| *id);
                if let Role::Shape(is_left_out) = role {
                    *is_left_out = skips && *at + 1 == ids.len();
                }
                ids.get(*at).copied().unwrap_or(END)
            }
            Kind::Everything { last, .. } | Kind::Optional { last, .. } if target > *last => END,
            Kind::Everything { .. } => target,
            Kind::Optional { child, .. } => child.go(target, skips).min(target),
            Kind::Not { child, last } => (target..=*last).find(|&id| child.seek(id) != id).unwrap_or(END),
            Kind::And { children, slop, in_order } => loop {
                match children
                    .iter_mut()
                    .map(|child| child.go(target, std::mem::replace(&mut skips, true)))
                    .find(|&id| id != target)
                {
                    Some(END) => return END,
                    Some(later) => target = later,
                    None if proximity::is_close(children, *slop, *in_order) => return target,
                    None => (target, skips) = (target + 1, false),
                }
            },
            Kind::Or { children, active, first_only } => {
                let (mut at, mut least) = (0, END);
                while at < *active && !(*first_only && least == target) {
                    match children[at].go(target, skips) {
                        END => {
                            *active -= 1;
                            children.swap(at, *active);
                        }
                        id => (at, least) = (at + 1, least.min(id)),
                    }
                }
                least
            }
        }
    }

    /// The reason and its weight.
    #[inline]
    pub fn reason(&self) -> (Reason<'_, 'a>, f64) {
        let reason = match &self.kind {
            Kind::Term { term, postings, at, .. } => {
                Reason::Term(term, postings.list[*at].frequency, postings.positions(*at))
            }
            Kind::Listed { role: Role::Tag(term), .. } => Reason::Term(term, 1, &[]),
            Kind::Listed { role: Role::Number, .. } => Reason::Number,
            Kind::Listed { role: Role::Distances(name, distances), at, .. } => {
                Reason::Distance(name, distances[*at])
            }
            Kind::Listed { role: Role::Plain(frequency), .. } | Kind::Everything { frequency, .. } => {
                Reason::Plain(*frequency)
            }
            Kind::And { children, .. } => Reason::Children(children, Joint::All),
            Kind::Or { children, active, first_only } => {
                Reason::Children(&children[..*active], if *first_only { Joint::First } else { Joint::Any })
            }
            Kind::Not { .. } | Kind::Listed { role: Role::Shape(_), .. } => Reason::Plain(0),
            Kind::Optional { child, .. } if child.counts_at(self.id) => {
                return (child.reason_apart(), self.weight);
            }
            Kind::Optional { .. } => return (Reason::Plain(1), 0.0),
        };
        (reason, self.weight)
    }

    #[inline(never)]
    fn reason_apart(&self) -> Reason<'_, 'a> {
        self.reason().0
    }

    #[inline]
    fn counts_at(&self, id: DocId) -> bool {
        self.id == id && !matches!(self.kind, Kind::Listed { role: Role::Shape(true), .. })
    }

    /// Those of its `children` that count towards the present match.
    #[inline]
    pub fn matching<'m>(
        &self,
        children: &'m [Matcher<'a>],
        joint: Joint,
    ) -> impl Iterator<Item = &'m Matcher<'a>> {
        let id = self.id;
        children.iter().filter(move |child| child.counts_at(id)).take(if joint == Joint::First {
            1
        } else {
            usize::MAX
        })
    }

    pub fn describe(&self, details: &mut Details, with_terms: bool) {
        match self.reason().0 {
            Reason::Term(term, _, positions) if with_terms => details.terms.push(MatchedTerm {
                term: term.text.clone(),
                positions: positions.to_vec(),
                rarity: term.rarity,
                is_derived: term.is_derived,
            }),
            Reason::Distance(name, distance) => details.distances.push((name.clone(), distance)),
            Reason::Children(children, joint) => {
                self.matching(children, joint).for_each(|child| child.describe(details, with_terms));
            }
            _ => {}
        }
    }
}
