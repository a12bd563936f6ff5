//! Reading the series that a filter finds, one by one or in groups.

use std::collections::BTreeMap;

use super::{keyed, ranges, refusal, rows};
use crate::dispatch::permissions::may_use_key;
use crate::dispatch::table::prelude::ACCESS;
use crate::engine::Context;
use crate::modules::time_series::aggregation::Aggregator;
use crate::modules::time_series::index::Index;
use crate::modules::time_series::links;
use crate::modules::time_series::matcher::Matcher;
use crate::modules::time_series::query::Query;
use crate::modules::time_series::reduction::reduce;
use crate::modules::time_series::series::{Label, Series};
use crate::protocol::{Args, Argv, Bytes, Error, Keyword, Protocol, Reply, Result};

const MAX_SELECTED_LABELS: usize = 50;

/// Which labels a reply has.
enum Shown<'a> {
    All,
    Selected(Argv<'a>),
}

impl<'a> Shown<'a> {
    fn parse(args: Args<'a>) -> Result<Shown<'a>> {
        let ends_list = |word: &&[u8]| {
            matches!(
                &*Keyword::new(word),
                b"WITHLABELS"
                    | b"AGGREGATION"
                    | b"GROUPBY"
                    | b"REDUCE"
                    | b"FILTER"
                    | b"FILTER_BY_VALUE"
                    | b"FILTER_BY_TS"
                    | b"COUNT"
            )
        };
        match (args.after("WITHLABELS"), args.after("SELECTED_LABELS")) {
            (Some(_), Some(_)) => Err(refusal("cannot accept WITHLABELS and SELECT_LABELS together")),
            (Some(_), None) => Ok(Shown::All),
            (None, None) => Ok(Shown::Selected(&[])),
            (None, Some(mut option)) => match option.rest().split(ends_list).next().unwrap_or_default() {
                [] => Err(refusal("SELECT_LABELS should have at least 1 parameter")),
                names if names.len() > MAX_SELECTED_LABELS => {
                    Err(refusal("reached max size for SELECT_LABELS"))
                }
                names => Ok(Shown::Selected(names)),
            },
        }
    }

    fn of_key(&self, cx: &Context, key: &[u8]) -> Reply {
        match self {
            Shown::Selected([]) => Reply::PairMap(Vec::new()),
            _ => self.reply(labels_of(cx, key)),
        }
    }

    fn reply(&self, labels: &[Label]) -> Reply {
        let selected =
            |wanted: &&[u8]| match labels.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)) {
                Some((name, value)) => (name.clone(), Some(value.clone())),
                None => (Bytes::from(*wanted), None),
            };
        Reply::PairMap(match self {
            Shown::All => Reply::flatten(labels.iter().cloned()),
            Shown::Selected(names) => Reply::flatten(names.iter().map(selected)),
        })
    }
}

/// The keys of the selected database's series that pass the matchers, looked up.
fn find(index: &Index, cx: &mut Context, matchers: &[Matcher]) -> Result<Vec<Bytes>> {
    if !index.candidates(matchers).all(|key| may_use_key(cx, key, ACCESS)) {
        return Err(Error::fixed(
            "NOPERM TSDB: current user doesn't have read permission to one or more keys that match the specified filter",
        ));
    }
    let mut keys = index.find(matchers);
    // Redis looks each up twice, which hits, misses and their events show.
    keys.iter().for_each(|key| _ = cx.inspect(key));
    keys.retain(|key| matches!(cx.get::<Series>(key), Ok(Some(_))));
    Ok(keys)
}

fn labels_of<'a>(cx: &'a Context, key: &[u8]) -> &'a [Label] {
    links::peek(cx, key).map_or(&[], Series::labels)
}

pub fn queryindex(index: &mut Index, _: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(Reply::set(index.find(&Matcher::parse_all(args.rest())?)))
}

pub fn mget(index: &mut Index, cx: &mut Context, args: Args) -> Result<Reply> {
    let filter = args.after("FILTER").ok_or_else(|| args.wrong_count())?.rest();
    let (shown, latest) = (Shown::parse(args)?, args.after("LATEST").is_some());
    let keys = find(index, cx, &Matcher::parse_all(filter)?)?;
    let protocol = cx.protocol();
    let entry = |key: Bytes| {
        let items = vec![shown.of_key(cx, &key), ranges::last_row(cx, &key, latest)];
        (key, items)
    };
    Ok(keyed(keys.into_iter().map(entry), protocol))
}

pub fn mrange(index: &mut Index, cx: &mut Context, args: Args) -> Result<Reply> {
    read(index, cx, args, false)
}

pub fn mrevrange(index: &mut Index, cx: &mut Context, args: Args) -> Result<Reply> {
    read(index, cx, args, true)
}

fn read(index: &Index, cx: &mut Context, args: Args, backwards: bool) -> Result<Reply> {
    let query = ranges::parse(args, backwards)?;
    let filter = args.after("FILTER").ok_or_else(|| refusal("missing FILTER argument"))?.rest();
    let shown = Shown::parse(args)?;
    let grouping = args.after("GROUPBY").map(|mut option| option.rest());
    let length = filter.len().checked_sub(grouping.map_or(0, |words| words.len() + 1));
    let filter = &filter[..length.ok_or_else(|| refusal("GROUPBY should always come after filter"))?];
    if filter.is_empty() {
        return Err(refusal("missing labels for filter argument"));
    }
    let matchers = Matcher::parse_all(filter)?;
    let grouping = grouping.map(|words| parse_grouping(args, words, &query)).transpose()?;
    let keys = find(index, cx, &matchers)?;
    let entries = match grouping {
        Some((label, reducer)) => grouped(cx, keys, query, &shown, label, reducer)?,
        None => separate(cx, keys, &query, &shown)?,
    };
    Ok(keyed(entries, cx.protocol()))
}

/// `words` are those after GROUPBY.
fn parse_grouping<'a>(args: Args, words: Argv<'a>, query: &Query) -> Result<(&'a [u8], Aggregator)> {
    let name = args.after("REDUCE").and_then(|mut option| option.optional());
    let (&[label, _, _], Some(name)) = (words, name) else { return Err(args.wrong_count()) };
    let is_reducer = |aggregator: &Aggregator| {
        !matches!(aggregator, Aggregator::First | Aggregator::Last | Aggregator::Twa)
    };
    let reducer =
        Aggregator::named(name).filter(is_reducer).ok_or_else(|| refusal("Invalid reducer type"))?;
    if query.width() > 1 {
        return Err(refusal("GROUPBY is not allowed when multiple aggregators are specified"));
    }
    Ok((label, reducer))
}

type Entries = Vec<(Bytes, Vec<Reply>)>;

fn named_list(name: &str, items: impl IntoIterator<Item = Bytes>) -> Reply {
    Reply::map([(name, Reply::array(items))])
}

fn separate(cx: &mut Context, keys: Vec<Bytes>, query: &Query, shown: &Shown) -> Result<Entries> {
    let (protocol, mut generated) = (cx.protocol(), 0);
    let aggregators = query.aggregation.iter().flat_map(|aggregation| &aggregation.aggregators);
    let names = named_list("aggregators", aggregators.map(|aggregator| aggregator.name().into()));
    let entry = |key: Bytes| {
        let samples = ranges::run(cx, &key, query, &mut generated)?;
        let mut items = Vec::with_capacity(3);
        items.push(shown.of_key(cx, &key));
        items.extend((protocol == Protocol::Resp3).then(|| names.clone()));
        items.push(rows(&samples, query.width(), protocol));
        Ok((key, items))
    };
    keys.into_iter().map(entry).collect()
}

fn grouped(
    cx: &mut Context,
    keys: Vec<Bytes>,
    query: Query,
    shown: &Shown,
    label: &[u8],
    reducer: Aggregator,
) -> Result<Entries> {
    let mut groups = BTreeMap::<Vec<u8>, Vec<Bytes>>::new();
    for key in keys {
        if let Some((_, value)) = labels_of(cx, &key).iter().find(|(name, _)| **name == *label) {
            groups.entry(value.to_vec()).or_default().push(key);
        }
    }
    let (protocol, mut generated) = (cx.protocol(), 0);
    // Members are always read forwards, which decides what `first` and `last` mean.
    let (backwards, count) = (query.backwards, query.count);
    let query = &Query { backwards: false, count: if backwards { usize::MAX } else { count }, ..query };
    let entry = |(value, keys): (Vec<u8>, Vec<Bytes>)| {
        let members =
            keys.iter().map(|key| ranges::run(cx, key, query, &mut generated)).collect::<Result<Vec<_>>>()?;
        let sources = keys.iter().map(|key| &**key).collect::<Vec<_>>().join(&b',');
        let labels = [
            (label.into(), value[..].into()),
            ("__reducer__".into(), reducer.name().into()),
            ("__source__".into(), sources.into()),
        ];
        let is_plain = protocol == Protocol::Resp3 && matches!(shown, Shown::All);
        let mut items = vec![shown.reply(if is_plain { &labels[..1] } else { &labels })];
        if protocol == Protocol::Resp3 {
            items.extend([named_list("reducers", [reducer.name().into()]), named_list("sources", keys)]);
        }
        let mut samples = reduce(&members, reducer);
        if backwards {
            samples.reverse();
        }
        samples.truncate(count);
        items.push(rows(&samples, 1, protocol));
        Ok(([label, b"=", &value].concat().into(), items))
    };
    groups.into_iter().map(entry).collect()
}
