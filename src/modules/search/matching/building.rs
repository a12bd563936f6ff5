//! From a query's tree to matchers. Parts that match nothing or everything fall away, which scores show.

use std::borrow::Cow;
use std::ops::Bound::{self, Excluded, Included};

use super::matcher::{Kind, Matcher, Role, Term};
use super::{Query, nearest};
use crate::modules::search::arguments::error;
use crate::modules::search::index::{DocId, Entries, Index};
use crate::modules::search::query::{self, Node};
use crate::modules::search::schema::FieldMask;
use crate::modules::search::settings::Settings;
use crate::modules::search::text::{Pattern, lowercase};
use crate::protocol::{Bytes, Result};

/// The most cursors that one query may expand to.
const MAX_CURSORS: usize = 1_000_000;

pub struct Builder<'a> {
    query: &'a Query,
    index: &'a Index,
    settings: &'a Settings,
    cursors: usize,
    /// Under a negation a union stops at its first match, and SLOP sees only that one.
    is_negated: bool,
    pub is_cut_short: bool,
}

/// Nothing, if no document can match.
type Built<'a> = Option<Matcher<'a>>;

pub fn is_everything(matcher: &Matcher) -> bool {
    matches!(matcher.kind, Kind::Everything { .. })
}

impl<'a> Builder<'a> {
    pub fn new(query: &'a Query, index: &'a Index, settings: &'a Settings) -> Builder<'a> {
        Builder { query, index, settings, cursors: 0, is_negated: false, is_cut_short: false }
    }

    pub fn build(&mut self, node: &'a Node) -> Result<Built<'a>> {
        if self.cursors > MAX_CURSORS {
            return Err(error!("ERR query expands to more than redlet's limit of {MAX_CURSORS} terms"));
        }
        let was_negated = self.is_negated;
        self.is_negated |= matches!(node.kind, query::Kind::Not);
        let children = match node.kind {
            query::Kind::Tags(_) => Vec::new(),
            _ => node.children.iter().map(|child| self.build(child)).collect::<Result<_>>()?,
        };
        self.is_negated = was_negated;
        let built = match &node.kind {
            query::Kind::Vector(query) => nearest::within(self.index, query)?,
            _ => self.combine(node, children),
        };
        Ok(built.map(|matcher| Matcher { origin: matcher.origin.or(Some(&node.kind)), ..matcher }))
    }

    fn combine(&mut self, node: &'a Node, mut children: Vec<Built<'a>>) -> Built<'a> {
        let (index, weight, last) = (self.index, node.weight(), self.index.documents.next_id() - 1);
        let entries = |field: &usize| &index.fields[*field].entries;
        match &node.kind {
            query::Kind::Nothing | query::Kind::Vector(_) => None,
            query::Kind::Everything => Some(self.everything(weight, 1)),
            query::Kind::Word(word) => self.term(word, node.fields, weight, false),
            query::Kind::Derived(word) => self.term(word, node.fields, weight, true),
            query::Kind::Pattern(pattern) => self.words_like(pattern, node),
            query::Kind::And | query::Kind::Phrase => self.intersection(node, children),
            query::Kind::Or => union(children, weight, weight == 0.0 || self.is_negated),
            query::Kind::Not => match children.pop().flatten() {
                None => Some(self.everything(weight, 0)),
                Some(child) if is_everything(&child) => None,
                Some(child) => {
                    Some(Matcher::new(Kind::Not { child: Box::new(child), last }, weight, last as usize))
                }
            },
            query::Kind::Optional => Some(match children.pop().flatten() {
                None => self.everything(0.0, 1),
                Some(child) if is_everything(&child) => Matcher { weight, ..child },
                Some(child) => {
                    Matcher::new(Kind::Optional { child: Box::new(child), last }, weight, last as usize)
                }
            }),
            query::Kind::Tags(field) => {
                let mut tags = Vec::from_iter(node.children.iter().map(|tag| self.tags(*field, tag, weight)));
                if tags.len() == 1 { tags.pop().flatten() } else { union(tags, weight, weight == 0.0) }
            }
            query::Kind::Numbers(field, ends) => match (entries(field), ends) {
                (
                    Entries::Numbers(numbers),
                    (Included(min) | Excluded(min), Included(max) | Excluded(max)),
                ) if numbers.spans(*min, *max) => {
                    Some(listed(numbers.between(*ends).map(|(_, id)| id), Role::Number, numbers.documents()))
                }
                _ => None,
            },
            query::Kind::Circle(field, circle) => match entries(field) {
                Entries::Places(places) if circle.centre.is_valid() => {
                    let cells = places
                        .within(circle)
                        .map(|ids| Some(listed(ids.into_iter(), Role::Number, places.documents())));
                    union(cells.collect(), 1.0, true)
                }
                _ => None,
            },
            query::Kind::Shape(field, relation, wanted, _) => {
                let Entries::Shapes(shapes) = entries(field) else { return None };
                let is_live = |id: DocId| index.documents.statistics(id).is_live;
                let found = shapes.iter().filter(|(id, shape)| is_live(*id) && shape.is(*relation, wanted));
                let ids = Vec::from_iter(found.map(|(id, _)| *id));
                Some(Matcher { weight: 0.0, ..listed(ids.iter().copied(), Role::Shape(false), ids.len()) })
            }
            query::Kind::Missing(field) => {
                let ids = &index.fields[*field].missing;
                let kind = Kind::Listed { ids: ids.into(), at: 0, role: Role::Plain(1) };
                (!ids.is_empty()).then(|| Matcher::new(kind, 0.0, ids.len()))
            }
            query::Kind::Keys(keys) => {
                let ids = Vec::from_iter(keys.iter().filter_map(|key| index.documents.id_of(key)));
                Some(listed(ids.iter().copied(), Role::Plain(0), ids.len()))
            }
        }
    }

    fn everything(&self, weight: f64, frequency: u32) -> Matcher<'a> {
        let last = self.index.documents.next_id() - 1;
        Matcher::new(Kind::Everything { last, frequency }, weight, last as usize)
    }

    fn rated(&mut self, text: &'a Bytes, documents: usize, is_derived: bool) -> Term<'a> {
        self.cursors += 1;
        let (all, with) = (self.index.documents.len() as f64, documents as f64);
        let rarity = (1.0 + (all + 1.0) / with).log2().floor();
        let standard_rarity = (1.0 + (all.max(with) - with + 0.5) / (with + 0.5)).ln();
        Term { text, is_derived, rarity, standard_rarity }
    }

    fn term(&mut self, word: &[u8], fields: FieldMask, weight: f64, is_derived: bool) -> Built<'a> {
        let (terms, fields) = (&self.index.terms, fields & self.query.fields);
        let (text, postings) = terms.get(word)?;
        let fields = if self.index.schema.keeps.fields { fields } else { FieldMask::MAX };
        if !postings.list.iter().any(|posting| terms.fields(posting) & fields != 0) {
            return None;
        }
        let term = self.rated(text, postings.list.len(), is_derived);
        Some(Matcher::new(Kind::Term { term, postings, at: 0, terms, fields }, weight, postings.list.len()))
    }

    /// A matcher for each of the first so many `words` that fit.
    fn expand(
        &mut self,
        pattern: &Pattern,
        words: impl Iterator<Item = &'a Bytes>,
        by_character: bool,
        mut matcher: impl FnMut(&mut Self, &'a Bytes) -> Built<'a>,
    ) -> Vec<Built<'a>> {
        let is_affix = !matches!(pattern, Pattern::Fuzzy(..) | Pattern::Wildcard(_));
        let mut matchers = Vec::new();
        if is_affix && pattern.text().len() < self.settings.min_prefix {
            return matchers;
        }
        for word in words.filter(|word| pattern.matches(word, by_character)) {
            if matchers.len() >= self.settings.max_expansions {
                self.is_cut_short = true;
                break;
            }
            matchers.extend(matcher(self, word).map(Some));
        }
        matchers
    }

    fn words_like(&mut self, pattern: &Pattern, node: &Node) -> Built<'a> {
        let pattern = pattern.with_text(lowercase(pattern.text()));
        let words = self.index.terms.starting_with(pattern.start()).filter(|term| !term.is_empty());
        let empty = self
            .index
            .terms
            .get(b"")
            .filter(|_| self.query.dialect > 1 && matches!(pattern, Pattern::Fuzzy(..)));
        let words = words.chain(empty.map(|(term, _)| term));
        let terms =
            self.expand(&pattern, words, true, |builder, word| builder.term(word, node.fields, 1.0, false));
        union(terms, node.weight(), true)
    }

    fn tags(&mut self, field: usize, node: &Node, weight: f64) -> Built<'a> {
        let index = self.index;
        let Entries::Tags(tags) = &index.fields[field].entries else { return None };

        let tag = |builder: &mut Self, tag: &[u8], weight| {
            let (text, ids) = tags.get_key_value(tag)?;
            let role = Role::Tag(builder.rated(text, ids.len(), false));
            Some(Matcher::new(Kind::Listed { ids: ids.into(), at: 0, role }, weight, ids.len()))
        };
        let word = |node: &Node| match &node.kind {
            query::Kind::Word(word) => word.clone(),
            _ => Vec::new(),
        };
        match &node.kind {
            query::Kind::Pattern(pattern) => {
                let from = tags.range::<[u8], _>((Included(pattern.start()), Bound::Unbounded));
                let words = from.map(|(tag, _)| tag).take_while(|tag| tag.starts_with(pattern.start()));
                union(
                    self.expand(pattern, words, false, |builder, word| tag(builder, word, 1.0)),
                    weight,
                    true,
                )
            }
            query::Kind::And => {
                tag(self, &Vec::from_iter(node.children.iter().map(word)).join(&b' '), weight)
            }
            _ => tag(self, &word(node), weight),
        }
    }

    fn intersection(&self, node: &Node, children: Vec<Built<'a>>) -> Built<'a> {
        let mut children = children.into_iter().collect::<Option<Vec<_>>>()?;
        if children.iter().all(is_everything) {
            return children.pop();
        }
        children.retain(|child| !is_everything(child));
        if children.len() == 1 {
            return children.pop();
        }
        let (slop, in_order) = match node.kind {
            query::Kind::Phrase => (Some(0), true),
            _ => (node.slop.or(self.query.slop), node.in_order || self.query.in_order),
        };
        if !in_order {
            let cost = |child: &Matcher| match &child.kind {
                Kind::And { children, .. } => child.estimate as f64 / children.len() as f64,
                _ => child.estimate as f64,
            };
            children.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
        }
        let estimate = children.iter().map(|child| child.estimate).min()?;
        Some(Matcher::new(Kind::And { children, slop, in_order }, node.weight(), estimate))
    }
}

/// With `first_only`, a match has the score of only one child.
fn union<'a>(children: Vec<Built<'a>>, weight: f64, first_only: bool) -> Built<'a> {
    let mut children = Vec::from_iter(children.into_iter().flatten());
    if let Some(at) = children.iter().position(is_everything).filter(|_| first_only) {
        return Some(children.swap_remove(at));
    }
    if children.len() <= 1 {
        return children.pop();
    }
    let estimate = children.iter().map(|child| child.estimate).sum();
    Some(Matcher::new(Kind::Or { active: children.len(), children, first_only }, weight, estimate))
}

fn listed<'a>(ids: impl Iterator<Item = DocId>, role: Role<'a>, estimate: usize) -> Matcher<'a> {
    let mut ids = Vec::from_iter(ids);
    ids.sort_unstable();
    ids.dedup();
    Matcher::new(Kind::Listed { ids: Cow::Owned(ids), at: 0, role }, 1.0, estimate)
}
