//! SORT and SORT_RO.

mod options;
pub(super) mod rows;

use std::cmp::Ordering;

use self::options::{Options, Pattern, before_zero_byte};
use super::shared::sort_first;
use crate::engine::{Context, Event, Ttl};
use crate::protocol::{Args, Bytes, Error, Reply, Result, number};
use crate::types::list::End;
use crate::types::{Kind, List, Set, SortedSet, Value};

/// SORT key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC|DESC] [ALPHA] [STORE destination]
pub fn sort(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, options) = (args.next()?, Options::parse(cx, args, true)?);
    let rows = sorted(cx, key, &options)?;
    let Some(destination) = options.store else { return Ok(Reply::array(rows)) };
    if !rows.is_empty() {
        let elements: Vec<&[u8]> = rows.iter().map(|row| row.as_deref().unwrap_or_default()).collect();
        Reply::check_lengths(elements.iter().map(|element| element.len()))?;
        let mut list = List::default();
        list.push(End::Right, &elements, &cx.thresholds());
        cx.set(destination, list, Ttl::Clear);
        cx.changed(destination, Event::list("sortstore"));
        cx.count_changes(rows.len() - 1);
    } else if cx.remove(destination).is_some() {
        cx.changed(destination, Event::DEL);
    }
    Ok(rows.len().into())
}

/// SORT_RO key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC|DESC] [ALPHA]
pub fn sort_ro(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, options) = (args.next()?, Options::parse(cx, args, false)?);
    Ok(Reply::array(sorted(cx, key, &options)?))
}

/// The rows of the answer: the elements within LIMIT, or what the GET patterns find for each.
fn sorted(cx: &mut Context, key: &[u8], options: &Options) -> Result<Vec<Option<Bytes>>> {
    // Redis sorts only the large encoding of a sorted set, and leaves it so.
    if cx.value(key).and_then(SortedSet::of).is_some_and(SortedSet::is_listpack)
        && let Some(sorted_set) = cx.get_mut::<SortedSet>(key)?
    {
        sorted_set.leave_listpack();
    }
    // A set has no order of its own, so Redis sorts one regardless where the result must be repeatable.
    let must_repeat = options.store.is_some() || cx.in_script;
    let elements = match cx.peek(key) {
        None => Vec::new(),
        Some(Value::Set(set)) if options.unsorted && must_repeat => {
            let (members, &Options { limit, descending, store, .. }) = (set.iter().collect(), options);
            order(cx, members, &Options { limit, descending, store, alpha: true, ..Options::default() })?
        }
        Some(value) if options.unsorted => in_own_order(value, options)?,
        Some(value) => {
            let elements = in_own_order(value, &Options::default())?;
            order(cx, elements, options)?
        }
    };
    if options.gets.is_empty() {
        return Ok(elements.into_iter().map(Some).collect());
    }
    let mut rows = Vec::with_capacity(Reply::check_generated((elements.len() * options.gets.len()) as u64)?);
    for element in &elements {
        rows.extend(options.gets.iter().map(|pattern| pattern.look_up(cx, element)));
    }
    Ok(rows)
}

/// The elements within LIMIT, unsorted. DESC reverses a list or a sorted set, and does nothing to a set.
fn in_own_order(value: &Value, options: &Options) -> Result<Vec<Bytes>> {
    let len = value.stored().length();
    let window = options.window(len);
    let range = if options.descending { len - window.end..len - window.start } else { window.clone() };
    if let Some(set) = Set::of(value) {
        return Ok(set.iter().take(window.end).skip(window.start).collect());
    }
    let mut elements = match List::of(value) {
        Some(list) => list.range(range),
        None => {
            let sorted_set = SortedSet::of(value).ok_or(Error::WRONG_TYPE)?;
            sorted_set.range(range).map(|(member, _)| Bytes::from(member)).collect()
        }
    };
    if options.descending {
        elements.reverse();
    }
    Ok(elements)
}

/// The elements within LIMIT, sorted by their weights.
fn order(cx: &mut Context, elements: Vec<Bytes>, options: &Options) -> Result<Vec<Bytes>> {
    let by = options.by.as_ref().unwrap_or(&Pattern::Element);
    let weights: Vec<_> = elements.iter().map(|element| by.look_up(cx, element)).collect();
    let indexes = if options.alpha {
        let collated = |word| if options.store.is_some() { word } else { before_zero_byte(word) };
        let words = weights.iter().map(|weight| weight.as_deref().map(collated));
        if options.by.is_some() && options.window(elements.len()).len() < elements.len() {
            rank_unstably(&words.collect::<Vec<_>>(), options)
        } else {
            rank(words, options, |(one, _), (other, _)| one.cmp(other))
        }
    } else {
        let scores = weights.iter().map(|weight| weight.as_deref().map_or(Some(0.0), number::parse_double));
        let scores: Option<Vec<f64>> = scores.collect();
        let scores = scores.ok_or(Error::fixed("ERR One or more scores can't be converted into double"))?;
        rank(scores.into_iter(), options, |&(one, at), &(other, other_at)| {
            let by_score = one.partial_cmp(&other).unwrap_or(Ordering::Equal);
            by_score.then_with(|| elements[at].cmp(&elements[other_at]))
        })
    };
    Ok(indexes.into_iter().map(|index| elements[index].clone()).collect())
}

/// The indexes of the weights that fall within LIMIT, in order. Equal ones stay as they were.
fn rank<W>(
    weights: impl Iterator<Item = W>,
    options: &Options,
    compare: impl Fn(&(W, usize), &(W, usize)) -> Ordering,
) -> Vec<usize> {
    let mut ranked: Vec<(W, usize)> = weights.zip(0..).collect();
    let window = options.window(ranked.len());
    let compare = |one: &(W, usize), other: &(W, usize)| {
        let order = if options.descending { compare(other, one) } else { compare(one, other) };
        order.then(one.1.cmp(&other.1))
    };
    if window.end < ranked.len() {
        ranked.select_nth_unstable_by(window.end, compare);
    }
    ranked[..window.end].sort_unstable_by(compare);
    ranked[window].iter().map(|(_, index)| *index).collect()
}

/// Like `rank`, leaving equal weights in the order that Redis's partial sort does.
fn rank_unstably(weights: &[Option<&[u8]>], options: &Options) -> Vec<usize> {
    let mut sorted = weights.to_vec();
    sorted.sort_unstable();
    let sign = if options.descending { -1.0 } else { 1.0 };
    let position = |weight| sign * sorted.partition_point(|other| other < weight) as f64;
    let mut ranked: Vec<(f64, usize)> = weights.iter().map(position).zip(0..).collect();
    let window = options.window(ranked.len());
    sort_first(&mut ranked, window.end, |(position, _)| *position);
    ranked[window].iter().map(|(_, index)| *index).collect()
}
