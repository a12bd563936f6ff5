//! A source and its destinations name each other. A link holds only while both ends do, and one that has
//! broken is dropped when a command next comes upon it.

use super::Sample;
use super::compaction::{Edit, Rule};
use super::series::{Policy, Series};
use crate::engine::{Context, Event};
use crate::protocol::Bytes;
use crate::types::Kind;

/// Where Redis seeks a link's other end for LATEST, a late sample and a deletion, whichever is selected.
pub const FIRST_DB: usize = 0;

/// A series that this command has looked up.
pub fn peek<'a>(cx: &'a Context, key: &[u8]) -> Option<&'a Series> {
    cx.peek(key).and_then(Series::of)
}

/// The same, in the first database.
pub fn peek_first<'a>(cx: &'a Context, key: &[u8]) -> Option<&'a Series> {
    let keyspace = cx.state.keyspace(FIRST_DB);
    Series::of(keyspace.value(keyspace.table().slot(key)?))
}

fn read<'a>(cx: &'a mut Context, key: &[u8]) -> Option<&'a Series> {
    cx.get(key).unwrap_or(None)
}

fn edit<'a>(cx: &'a mut Context, key: &[u8]) -> Option<&'a mut Series> {
    cx.get_mut(key).unwrap_or(None)
}

fn rule_into<'a>(cx: &'a mut Context, source: &[u8], destination: &[u8]) -> Option<&'a Rule> {
    read(cx, source)?.rules.iter().find(|rule| *rule.destination == *destination)
}

fn destinations(series: &Series) -> Vec<Bytes> {
    series.rules.iter().map(|rule| rule.destination.clone()).collect()
}

/// Drops the links whose other end is not in `db`, and the rules whose destinations `may_fill` refuses.
pub fn drop_broken(cx: &mut Context, key: &[u8], db: usize, may_fill: impl Fn(&Context, &[u8]) -> bool) {
    let Some(series) = peek(cx, key) else { return };
    let (name, source, destinations) = (series.name.clone(), series.source.clone(), destinations(series));
    if source.is_some_and(|source| cx.in_db(db, |cx| rule_into(cx, &source, &name).is_none()))
        && let Some(series) = edit(cx, key)
    {
        series.source = None;
    }
    for destination in destinations {
        let names_back = |other: &Series| other.source.as_ref() == Some(&name);
        let holds =
            may_fill(cx, &destination) && cx.in_db(db, |cx| read(cx, &destination).is_some_and(names_back));
        if !holds && let Some(series) = edit(cx, key) {
            series.rules.retain(|rule| rule.destination != destination);
        }
    }
}

/// Tells the other ends that the series at `key` had another name.
pub fn rename(cx: &mut Context, key: &[u8]) {
    drop_broken(cx, key, cx.db, |_, _| true);
    let Some(series) = edit(cx, key) else { return };
    let old = std::mem::replace(&mut series.name, key.into());
    let (source, destinations) = (series.source.clone(), destinations(series));
    if let Some(source) = source {
        if let Some(other) = cx.get_mut::<Series>(&source).unwrap_or(None) {
            other
                .rules
                .iter_mut()
                .filter(|rule| rule.destination == old)
                .for_each(|rule| rule.destination = key.into());
        }
        cx.changed_quietly(&source);
    }
    for destination in destinations {
        if let Some(other) = cx.get_mut::<Series>(&destination).unwrap_or(None)
            && other.source.as_ref() == Some(&old)
        {
            other.source = Some(key.into());
        }
        cx.changed_quietly(&destination);
    }
}

/// Makes the copy at `key` a series of its own.
pub fn detach(cx: &mut Context, key: &[u8]) {
    if let Some(series) = edit(cx, key) {
        (series.name, series.source, series.rules) = (key.into(), None, Vec::new());
    }
}

/// A payload has no links. A series that a cluster's coordinator has fetched keeps its own.
pub fn detach_if_renamed(cx: &mut Context, key: &[u8]) {
    if peek(cx, key).is_some_and(|series| *series.name != *key) {
        detach(cx, key);
    }
}

/// The open bucket of the rule that fills the series at `key`.
pub fn latest(cx: &mut Context, key: &[u8]) -> Option<Sample> {
    let source = peek(cx, key)?.source.clone()?;
    cx.in_db(FIRST_DB, |cx| rule_into(cx, &source, key)?.latest())
}

/// Lets each rule of the series at `key` follow a change, and does what they ask to their destinations in `db`.
pub fn follow<Edits: IntoIterator<Item = Edit>>(
    cx: &mut Context,
    key: &[u8],
    db: usize,
    change: impl Fn(&Context, &mut Rule, &Series) -> Edits,
) {
    let mut rules = edit(cx, key).map(|series| std::mem::take(&mut series.rules)).unwrap_or_default();
    for rule in &mut rules {
        let Some(source) = peek(cx, key) else { continue };
        for edit in change(cx, rule, source) {
            cx.in_db(db, |cx| apply(cx, &rule.destination, edit));
        }
    }
    if let Some(series) = edit(cx, key) {
        series.rules = rules;
    }
}

fn apply(cx: &mut Context, key: &[u8], edit: Edit) {
    let Ok(Some(series)) = cx.get_mut::<Series>(key) else { return };
    match edit {
        Edit::Add(sample) => _ = series.add(sample, Policy::Last),
        Edit::Replace(sample) => series.replace(sample),
        Edit::Delete(ref times) => _ = series.delete(times.clone()),
    }
    match edit {
        Edit::Add(_) => cx.changed(key, Event::module("ts.add:dest")),
        Edit::Replace(_) | Edit::Delete(_) => cx.changed_quietly(key),
    }
}
