//! Suggestions for completing what a user types. They are kept under a key, apart from any index.

use std::collections::BTreeMap;

use crate::dispatch::table::prelude::*;
use crate::engine::Context;
use crate::modules::search::arguments::{Flaw, SearchArgs, error};
use crate::modules::search::stored::{load_text, save_text};
use crate::modules::search::text::{edit_distance, fold_case};
use crate::protocol::{Args, Bytes, Error, Reply, Result, number, text};
use crate::rdb::{self, ModuleReader, ModuleWriter};
use crate::types::{Element, Elements, ModuleType};

rows! { "search";
    "FT.SUGADD" -4 "1.0.0" [WRITE DENYOOM SHARES_KEYS] [WRITE "search"] [key(1, RW | ACCESS | UPDATE)] => add,
        "key string score [INCR] [PAYLOAD payload]";
    "FT.SUGGET" -3 "1.0.0" [READONLY SHARES_KEYS] [READ "search"] [key(1, RW | ACCESS | UPDATE)] => get,
        "key prefix [FUZZY] [WITHSCORES] [WITHPAYLOADS] [MAX count]";
    "FT.SUGDEL" -3 "1.0.0" [WRITE SHARES_KEYS] [WRITE "search"] [key(1, RW | ACCESS | UPDATE)] => delete, "key string";
    "FT.SUGLEN" -2 "1.0.0" [READONLY SHARES_KEYS] [READ "search"] [key(1, RW | ACCESS | UPDATE)] => length, "key";
}

/// Redis takes no longer suggestion, in characters.
const MAX_LENGTH: usize = 255;
/// TRIM drops what scores less than this share of the best.
const TRIM_FACTOR: f32 = 10.0;

#[derive(Clone, Default)]
pub struct Suggestions {
    /// By the text in folded case, then as it was given.
    entries: BTreeMap<(Bytes, Bytes), Suggestion>,
    heap_size: usize,
}

#[derive(Clone, Default)]
struct Suggestion {
    score: f32,
    payload: Bytes,
}

fn name_of(text: &[u8]) -> (Bytes, Bytes) {
    (fold_case(text).into(), text.into())
}

impl Suggestions {
    fn size_of(text: &[u8], suggestion: &Suggestion) -> usize {
        size_of::<((Bytes, Bytes), Suggestion)>() + 2 * text.len() + suggestion.payload.len()
    }

    fn insert(&mut self, text: &[u8], suggestion: Suggestion) {
        self.remove(text);
        self.heap_size += Suggestions::size_of(text, &suggestion);
        self.entries.insert(name_of(text), suggestion);
    }

    fn remove(&mut self, text: &[u8]) -> Option<Suggestion> {
        self.entries.remove(&name_of(text)).inspect(|old| self.heap_size -= Suggestions::size_of(text, old))
    }

    /// Best first. A score falls with each edit, and with the length that is left to complete.
    fn completing(&self, prefix: &[u8], is_fuzzy: bool) -> Vec<(&Bytes, f32, &Bytes)> {
        let folded = Bytes::from(fold_case(prefix));
        let start = if is_fuzzy { Bytes::default() } else { folded.clone() };
        let candidates = self
            .entries
            .range((start.clone(), Bytes::default())..)
            .take_while(|(name, _)| name.0.starts_with(&start));
        let typed = text(&folded).chars().count();
        let scored = candidates.filter_map(|((name, given), suggestion)| {
            let name = text(name);
            let opening = |length| String::from_iter(name.chars().take(length));
            let near = (typed.saturating_sub(1)..=typed + 1)
                .map(|length| edit_distance(&folded, opening(length).as_bytes(), 1));
            let edits = if name.as_bytes().starts_with(&folded) { 0 } else { near.flatten().min()? };
            let score = if **given == *prefix { i32::MAX as f32 } else { suggestion.score };
            let score = (f64::from(score) * (-2.0 * edits as f64).exp()) as f32;
            let left = name.chars().count().abs_diff(prefix.len());
            Some((given, (f64::from(score) / (1.0 + left as f64).sqrt()) as f32, &suggestion.payload))
        });
        let mut scored = Vec::from_iter(scored);
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        scored
    }
}

impl ModuleType for Suggestions {
    const NAME: &str = "trietype0";
    const VERSION: u16 = 2;
    const COPIES: bool = false;

    fn length(&self) -> usize {
        self.entries.len()
    }

    fn heap_size(&self) -> usize {
        self.heap_size
    }

    fn save(&self, out: &mut ModuleWriter) {
        out.unsigned(self.entries.len() as u64);
        for ((_, text), suggestion) in &self.entries {
            save_text(out, text);
            out.double(suggestion.score.into());
            save_text(out, &suggestion.payload);
            // The number of documents, which only an index's terms have.
            out.unsigned(0);
        }
    }

    fn load(input: &mut ModuleReader, version: u16) -> rdb::Result<Suggestions> {
        rdb::ensure(version <= Suggestions::VERSION, "suggestions in a later format")?;
        let mut suggestions = Suggestions::default();
        for _ in 0..input.count()? {
            let (text, score) = (load_text(input)?, input.double()? as f32);
            let payload = if version >= 1 { load_text(input)? } else { Bytes::default() };
            if version >= 2 {
                input.unsigned()?;
            }
            suggestions.insert(&text, Suggestion { score, payload });
        }
        Ok(suggestions)
    }

    fn elements(&self) -> Elements<'_> {
        Box::new(self.entries.keys().map(|(_, text)| Element::Member(text.clone())))
    }

    fn is_spent(&self) -> bool {
        self.entries.is_empty()
    }
}

/// FT.SUGADD key string score [INCR] [PAYLOAD payload]
fn add(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, given, score) = (args.next()?, args.next()?, args.next()?);
    if args.remaining() > 3 {
        return Err(Error::arity("FT.SUGADD"));
    }
    let (mut increments, mut payload) = (false, None);
    while let Some(option) = args.keyword() {
        match &*option {
            b"INCR" => increments = true,
            b"PAYLOAD" => {
                payload = Some(args.word().map_err(|flaw| error!("Invalid payload: {}", flaw.text()))?)
            }
            _ => return Err(error!("Unknown argument `{}`", text(option.as_typed))),
        }
    }
    let suggestions = cx.get_or_create::<Suggestions>(key)?;
    let score = number::parse_double(score).ok_or(Error::fixed("ERR invalid score"))? as f32;
    if (1..=MAX_LENGTH).contains(&text(given).chars().count()) {
        let old = suggestions.remove(given).unwrap_or_default();
        let score = if increments { old.score + score } else { score };
        suggestions.insert(given, Suggestion { score, payload: payload.map_or(old.payload, Bytes::from) });
    }
    let length = suggestions.length();
    cx.changed_quietly(key);
    Ok(length.into())
}

/// FT.SUGGET key prefix [FUZZY] [WITHSCORES] [WITHPAYLOADS] [MAX count] [TRIM]
fn get(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, prefix, mut most) = (args.next()?, args.next()?, 5);
    let [mut is_fuzzy, mut with_scores, mut with_payloads, mut trims] = [false; 4];
    while let Some(option) = args.keyword() {
        match &*option {
            b"FUZZY" => is_fuzzy = true,
            b"WITHSCORES" => with_scores = true,
            b"WITHPAYLOADS" => with_payloads = true,
            b"TRIM" => trims = true,
            b"MAX" => {
                most =
                    args.positive().map_err(|flaw: Flaw| error!("SEARCH_PARSE_ARGS MAX: {}", flaw.text()))?
            }
            _ => return Err(error!("SEARCH_PARSE_ARGS Unrecognized argument: {}", text(option.as_typed))),
        }
    }
    if prefix.len() >= 400 {
        return Err(Error::fixed("Invalid query length"));
    }
    let Some(suggestions) = cx.get::<Suggestions>(key)? else { return Ok(Reply::EMPTY) };
    let found = suggestions.completing(prefix, is_fuzzy);
    let least = found.first().filter(|_| trims).map_or(f32::NEG_INFINITY, |best| best.1 / TRIM_FACTOR);
    let parts =
        found.into_iter().take(most).filter(|found| found.1 >= least).flat_map(|(text, score, payload)| {
            let payload = Reply::from(Some(payload).filter(|payload| !payload.is_empty()));
            [
                Some(text.into()),
                with_scores.then(|| f64::from(score).into()),
                with_payloads.then_some(payload),
            ]
        });
    Ok(Reply::array(parts.flatten()))
}

/// FT.SUGDEL key string
fn delete(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, given) = (args.next()?, args.next()?);
    args.end().map_err(|_| Error::arity("FT.SUGDEL"))?;
    let Some(suggestions) = cx.get_mut::<Suggestions>(key)? else { return Ok(0.into()) };
    let was_there = suggestions.remove(given).is_some();
    cx.changed_quietly(key);
    Ok(was_there.into())
}

/// FT.SUGLEN key
fn length(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    args.end().map_err(|_| Error::arity("FT.SUGLEN"))?;
    Ok(cx.get::<Suggestions>(key)?.map_or(0, ModuleType::length).into())
}
