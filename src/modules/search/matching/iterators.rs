//! The matchers of a query, as FT.PROFILE shows them.

use super::matcher::{Kind, Matcher, Role};
use crate::modules::facts;
use crate::modules::search::commands::status;
use crate::modules::search::index::Index;
use crate::modules::search::profile::{Probe, milliseconds};
use crate::modules::search::query;
use crate::modules::search::text::Pattern;
use crate::protocol::{Reply, text};

type Facts = Vec<(&'static str, Reply)>;

fn iterator(name: &'static str, before: Facts, probe: Probe, after: Facts) -> Reply {
    let measured = [("Time", milliseconds(probe.time)), ("Number of reading operations", probe.count.into())];
    facts([("Type", Reply::status(name))].into_iter().chain(before).chain(measured).chain(after))
}

pub fn empty() -> Reply {
    iterator("EMPTY", Vec::new(), Probe::default(), Vec::new())
}

/// A KNN query, with its filter's profile.
pub fn nearest(probe: Probe, filter: Option<Reply>) -> Reply {
    let mode = Reply::status(if filter.is_some() { "HYBRID_ADHOC_BF" } else { "STANDARD_KNN" });
    let mut after = vec![("Vector search mode", mode)];
    after.extend(filter.map(|filter| ("Child iterator", filter)));
    iterator("VECTOR", Vec::new(), probe, after)
}

impl Matcher<'_> {
    pub fn attach_probes(&mut self) {
        self.probe = Some(Box::default());
        match &mut self.kind {
            Kind::And { children, .. } | Kind::Or { children, .. } => {
                children.iter_mut().for_each(Matcher::attach_probes)
            }
            Kind::Not { child, .. } | Kind::Optional { child, .. } => child.attach_probes(),
            _ => {}
        }
    }

    pub fn profile(&self, index: &Index, is_limited: bool) -> Reply {
        let of = |child: &Matcher| child.profile(index, is_limited);
        let estimate = || vec![("Estimated number of matches", self.estimate.into())];
        let (name, before, after) = match (&self.kind, self.origin) {
            (Kind::Term { term, .. }, _) => ("TEXT", vec![("Term", term.text.into())], estimate()),
            (Kind::Listed { role: Role::Tag(tag), .. }, _) => {
                ("TAG", vec![("Term", tag.text.into())], estimate())
            }
            (Kind::Listed { role: Role::Distances(..), .. }, _) => (
                "METRIC SORTED BY ID - VECTOR DISTANCE",
                vec![],
                vec![("Vector search mode", status("RANGE_QUERY"))],
            ),
            (Kind::Listed { .. }, Some(query::Kind::Numbers(..))) => ("NUMERIC", vec![], estimate()),
            (Kind::Listed { role: Role::Number, .. }, _) => ("GEO", vec![], estimate()),
            (Kind::Listed { .. }, Some(query::Kind::Missing(field))) => {
                ("MISSING", vec![("Field", (&index.schema.fields[*field].name).into())], estimate())
            }
            (Kind::Listed { role: Role::Shape(_), .. }, _) => ("GEO-SHAPE", vec![], vec![]),
            (Kind::Listed { .. }, _) => ("ID-LIST-SORTED", vec![], vec![]),
            (Kind::Everything { .. }, _) => ("WILDCARD", vec![], vec![]),
            (Kind::Not { child, .. }, _) => ("NOT", vec![], vec![("Child iterator", of(child))]),
            (Kind::Optional { child, .. }, _) => ("OPTIONAL", vec![], vec![("Child iterator", of(child))]),
            (Kind::And { children, .. }, _) => {
                ("INTERSECT", vec![], vec![("Child iterators", Reply::array(children.iter().map(of)))])
            }
            (Kind::Or { children, .. }, origin) => {
                let shown = match is_limited && !matches!(origin, Some(query::Kind::Or)) {
                    true => status(format!("The number of iterators in the union is {}", children.len())),
                    false => Reply::array(children.iter().map(of)),
                };
                ("UNION", vec![("Query type", status(union_type(origin)))], vec![("Child iterators", shown)])
            }
        };
        iterator(name, before, self.probe.as_deref().copied().unwrap_or_default(), after)
    }
}

fn union_type(origin: Option<&query::Kind>) -> String {
    match origin {
        Some(query::Kind::Pattern(pattern)) => {
            let name = match pattern {
                Pattern::Wildcard(_) => "WILDCARD",
                Pattern::Fuzzy(..) => "FUZZY",
                _ => "PREFIX",
            };
            format!("{name} - {}", text(pattern.text()))
        }
        Some(query::Kind::Tags(_)) => "TAG".into(),
        Some(query::Kind::Circle(..)) => "GEO".into(),
        _ => "UNION".into(),
    }
}
