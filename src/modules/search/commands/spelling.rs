//! FT.SPELLCHECK and its dictionaries.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::request::{Request, dialect};
use crate::engine::Context;
use crate::modules::facts;
use crate::modules::search::arguments::{SearchArgs, error};
use crate::modules::search::index::Index;
use crate::modules::search::query::{Kind, Node};
use crate::modules::search::schema::FieldMask;
use crate::modules::search::settings::Settings;
use crate::modules::search::text::{edit_distance, lowercase};
use crate::modules::search::{Search, with_stack};
use crate::protocol::{Args, Bytes, Error, Protocol, Reply, Result, text};

/// FT.DICTADD dictionary term [term ...]
pub fn add(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let dictionary = Arc::make_mut(search.dictionaries.entry(args.next()?.into()).or_default());
    cx.count_changes(1);
    Ok(args
        .rest()
        .iter()
        .filter(|term| !term.is_empty() && dictionary.insert(Bytes::from(**term)))
        .count()
        .into())
}

/// FT.DICTDEL dictionary term [term ...]
pub fn delete(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let Some(dictionary) = search.dictionaries.get_mut(args.next()?).map(Arc::make_mut) else {
        return Ok(0.into());
    };
    let removed = args.rest().iter().filter(|term| dictionary.remove(**term)).count();
    search.dictionaries.retain(|_, dictionary| !dictionary.is_empty());
    cx.count_changes(1);
    Ok(removed.into())
}

/// FT.DICTDUMP dictionary
pub fn dump(search: &mut Search, _: &mut Context, mut args: Args) -> Result<Reply> {
    let dictionary = search.dictionaries.get(args.next()?);
    args.end().map_err(|_| Error::arity("FT.DICTDUMP"))?;
    Ok(Reply::set(dictionary.into_iter().flat_map(|terms| terms.iter())))
}

struct Checker<'a> {
    index: &'a Index,
    distance: usize,
    included: Vec<&'a BTreeSet<Bytes>>,
    excluded: Vec<&'a BTreeSet<Bytes>>,
}

/// FT.SPELLCHECK index query [DISTANCE distance] [TERMS INCLUDE|EXCLUDE dictionary ...] [DIALECT dialect]
pub fn check(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let name = args.next()?;
    let index = search.open(cx, name)?.index.clone();
    let mut checker = Checker { index: &index, distance: 1, included: Vec::new(), excluded: Vec::new() };
    let (query, mut request, mut shows_counts) = (args.next()?, Request::default(), false);
    request.dialect = Settings::of(cx).dialect;
    while let Some(option) = args.keyword() {
        match &*option {
            b"DIALECT" => request.dialect = dialect(&mut args)?,
            b"FULLSCOREINFO" => shows_counts = true,
            b"DISTANCE" if args.remaining() == 0 => {
                return Err(error!("DISTANCE arg is given but no DISTANCE comes after"));
            }
            b"DISTANCE" => {
                let distance = args.positive().ok().filter(|distance| *distance <= 4);
                checker.distance = distance.ok_or_else(|| {
                    error!("bad distance given, distance must be a natural number between 1 to 4")
                })?;
            }
            b"TERMS" if args.remaining() < 2 => {
                return Err(error!("TERM arg is given but no TERM params comes after"));
            }
            b"TERMS" => {
                let includes = args.one_of(&[("INCLUDE", true), ("EXCLUDE", false)]);
                let includes =
                    includes.map_err(|_| error!("bad format, exclude/include operation was not given"))?;
                let name = args.next()?;
                let dictionary = search
                    .dictionaries
                    .get(name)
                    .ok_or_else(|| error!("Dict does not exist: {}", text(name)))?;
                if includes { &mut checker.included } else { &mut checker.excluded }.push(dictionary);
            }
            // Redis passes over what it does not know.
            _ => {}
        }
    }
    let reply = with_stack(|| {
        request.tree(query, &index.schema).map(|tree| checker.reply(&tree, shows_counts, cx.protocol()))
    })?;
    search.find(cx, name)?.dialects[usize::from(request.dialect) - 1] = true;
    Ok(reply)
}

impl Checker<'_> {
    fn reply(&self, query: &Node, shows_counts: bool, protocol: Protocol) -> Reply {
        let documents = self.index.documents.len();
        let share = |count: usize| {
            Reply::Double(count as f64 / if shows_counts { 1 } else { documents.max(1) } as f64)
        };
        let checked = query.nodes().filter_map(|node| {
            let Kind::Word(word) = &node.kind else { return None };
            if self.index.terms.get(word).is_some() {
                return shows_counts.then(|| (&word[..], Reply::status("term exists in index")));
            } else if self.excluded.iter().any(|terms| terms.contains(&word[..])) {
                return None;
            }
            let suggestions =
                self.suggestions(word, node.fields).into_iter().map(|(term, count)| match protocol {
                    Protocol::Resp2 => Reply::array([share(count), term.into()]),
                    Protocol::Resp3 => Reply::map([(term, share(count))]),
                });
            Some((&word[..], Reply::array(suggestions)))
        });
        let total = shows_counts.then(|| Reply::from(documents));
        if protocol == Protocol::Resp3 {
            return facts(
                total
                    .map(|total| ("total_docs", total))
                    .into_iter()
                    .chain([("results", Reply::map(checked))]),
            );
        }
        Reply::array(
            total.into_iter().chain(
                checked.map(|(word, found)| Reply::array([Reply::status("TERM"), word.into(), found])),
            ),
        )
    }

    /// With the number of documents that have each, most first.
    fn suggestions(&self, word: &[u8], fields: FieldMask) -> Vec<(&Bytes, usize)> {
        let terms = &self.index.terms;
        let is_near = |term: &&Bytes| edit_distance(word, &lowercase(term), self.distance).is_some();
        let count = |term: &Bytes| {
            let list = terms.get(term).map_or(&[][..], |(_, postings)| &postings.list);
            if list.iter().any(|posting| terms.fields(posting) & fields != 0) { list.len() } else { 0 }
        };
        let counted = |term| (term, count(term));
        let mut found =
            BTreeMap::from_iter(terms.words().filter(is_near).map(counted).filter(|(_, count)| *count > 0));
        found.extend(self.included.iter().copied().flatten().filter(is_near).map(counted));
        let mut found = Vec::from_iter(found);
        found.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        found
    }
}
