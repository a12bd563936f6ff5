//! HIGHLIGHT and SUMMARIZE.

use std::ops::Range;

use crate::modules::search::arguments::{SearchArgs, error};
use crate::modules::search::matching::MatchedTerm;
use crate::modules::search::pipeline::{Columns, Row, Value};
use crate::modules::search::schema::Schema;
use crate::modules::search::text::{is_separator, is_space, tokens};
use crate::protocol::{Args, Argv, Result, text};

/// Redis reckons a fragment's context in bytes.
const WORD_SIZE: usize = 6;
/// Matches further apart than this many words are in different fragments.
const MAX_GAP: u32 = 8;

#[derive(Default)]
pub struct Markings<'a> {
    /// For every field that is named here or after RETURN, or for all if none is.
    general: Marking<'a>,
    of_fields: Vec<(&'a [u8], Marking<'a>)>,
    pub has_return: bool,
}

#[derive(Clone, Copy, Default)]
struct Marking<'a> {
    tags: Option<[&'a [u8]; 2]>,
    summary: Option<Summary<'a>>,
}

#[derive(Clone, Copy)]
struct Summary<'a> {
    fragments: usize,
    words: usize,
    separator: &'a [u8],
}

struct Match<'a> {
    bytes: Range<usize>,
    position: u32,
    term: &'a MatchedTerm,
}

impl Marking<'_> {
    fn is_wanted(&self) -> bool {
        self.tags.is_some() || self.summary.is_some()
    }
}

impl<'a> Markings<'a> {
    pub fn are_wanted(&self) -> bool {
        self.general.is_wanted() || !self.of_fields.is_empty()
    }

    /// RETURN gives the fields that are named here first.
    pub fn rank(&self, field: &[u8]) -> usize {
        self.of_fields.iter().take_while(|(name, _)| *name != field).count()
    }

    pub fn parse_highlight(&mut self, args: &mut Args<'a>) -> Result<()> {
        let bad = || error!("SEARCH_PARSE_ARGS Bad arguments for HIGHLIGHT");
        let fields = if args.eat("FIELDS") { args.counted().map_err(|_| bad())? } else { &[] };
        let mut tags: [&[u8]; 2] = [b"<b>", b"</b>"];
        while args.eat("TAGS") {
            tags = [args.optional().ok_or_else(bad)?, args.optional().ok_or_else(bad)?];
        }
        self.set(fields, |marking| marking.tags = Some(tags));
        Ok(())
    }

    pub fn parse_summary(&mut self, args: &mut Args<'a>) -> Result<()> {
        let bad = |_| error!("SEARCH_PARSE_ARGS Bad arguments for SUMMARIZE");
        let fields = if args.eat("FIELDS") { args.counted().map_err(bad)? } else { &[] };
        let mut summary = Summary { fragments: 3, words: 20, separator: b"... " };
        loop {
            if args.eat("SEPARATOR") {
                summary.separator = args.word().map_err(bad)?;
            } else if args.eat("FRAGS") {
                summary.fragments = usize::from(args.size().map_err(bad)? as u16);
            } else if args.eat("LEN") {
                summary.words = args.size().map_err(bad)? as u32 as usize;
            } else {
                self.set(fields, |marking| marking.summary = Some(summary));
                return Ok(());
            }
        }
    }

    fn set(&mut self, fields: Argv<'a>, change: impl Fn(&mut Marking<'a>)) {
        if fields.is_empty() {
            change(&mut self.general);
        }
        for field in fields {
            if !self.of_fields.iter().any(|(name, _)| name == field) {
                self.of_fields.push((field, Marking::default()));
            }
            self.of_fields
                .iter_mut()
                .filter(|(name, _)| name == field)
                .for_each(|(_, marking)| change(marking));
        }
    }

    pub fn check(&self, schema: &Schema) -> Result<()> {
        if !self.are_wanted() {
            Ok(())
        } else if schema.on_json {
            Err(error!("SEARCH_QUERY_BAD HIGHLIGHT/SUMMARIZE is not supported with JSON indexes"))
        } else if !schema.keeps.highlights {
            Err(error!(
                "SEARCH_QUERY_BAD Cannot use HIGHLIGHT/SUMMARIZE because NOOFSETS was specified at index level"
            ))
        } else if let Some((name, _)) = self.of_fields.iter().find(|(name, _)| schema.field(name).is_none()) {
            Err(error!("SEARCH_PROP_NOT_FOUND No such property `{}`", text(name)))
        } else {
            Ok(())
        }
    }

    pub fn apply(&self, row: &mut Row, columns: &Columns, schema: &Schema) {
        for (name, slot) in columns.iter().filter(|_| self.are_wanted()) {
            let own = self.of_fields.iter().find(|(field, _)| **field == **name).map(|(_, marking)| marking);
            let general = Some(self.general).filter(|_| self.has_return || self.of_fields.is_empty());
            let marking = own
                .map(|own| Marking {
                    tags: own.tags.or(self.general.tags),
                    summary: own.summary.or(self.general.summary),
                })
                .or(general);
            let (Some(marking), Some(Value::Text(value))) = (marking, row.get(slot)) else { continue };
            let marked = marking.apply(value, &matches(row, name, value, schema));
            row.set(slot, Value::Text(marked.into()));
        }
    }
}

/// The index knows where words stand by their count, so the field is split into words again.
fn matches<'a>(row: &'a Row, name: &[u8], value: &[u8], schema: &Schema) -> Vec<Match<'a>> {
    let bit = schema.field(name).and_then(|field| field.text()).map_or(0, |text| text.bit);
    let start =
        row.document.as_ref().and_then(|document| document.text_starts.get(bit.trailing_zeros() as usize));
    let (Some(start), Some(details)) = (start, &row.hit.details) else { return Vec::new() };
    let words = tokens(value).filter(|(word, _)| !schema.is_stop_word(word)).zip(start + 1..);
    let found = words.filter_map(|((_, bytes), position)| {
        let term = details.terms.iter().find(|term| term.positions.binary_search(&position).is_ok())?;
        // A match ends even at a separator that is escaped.
        let length = value[bytes.clone()].iter().take_while(|&&byte| !is_separator(byte)).count();
        Some(Match { bytes: bytes.start..bytes.start + length, position, term })
    });
    found.collect()
}

impl Marking<'_> {
    fn apply(&self, value: &[u8], matches: &[Match]) -> Vec<u8> {
        let Some(summary) = self.summary else { return self.tagged(value, 0..value.len(), matches) };
        if matches.is_empty() {
            return if self.tags.is_some() { value.into() } else { opening(value, summary) };
        }
        let mut fragments = Vec::from_iter(matches.chunk_by(|a, b| b.position - a.position <= MAX_GAP));
        fragments.sort_by(|a, b| rarity(b).total_cmp(&rarity(a)));
        fragments.truncate(summary.fragments);
        fragments.sort_by_key(|fragment| fragment[0].position);
        let bytes = |fragment: &[Match]| fragment[0].bytes.start..fragment[fragment.len() - 1].bytes.end;
        let mut out = Vec::new();
        for (at, fragment) in fragments.iter().enumerate() {
            let from = at.checked_sub(1).map_or(0, |before| bytes(fragments[before]).end);
            let to = fragments.get(at + 1).map_or(value.len() - 1, |after| bytes(after).start);
            let between =
                (fragment[fragment.len() - 1].position - fragment[0].position) as usize + 1 - fragment.len();
            let shown = match summary.words.saturating_sub(between) {
                0 => bytes(fragment),
                words => widened(value, bytes(fragment), words / 2 * WORD_SIZE, from..to),
            };
            out.extend(single_spaced(&self.tagged(value, shown, fragment)));
            out.extend(summary.separator);
        }
        out
    }

    fn tagged(&self, value: &[u8], mut shown: Range<usize>, matches: &[Match]) -> Vec<u8> {
        let ([open, close], mut out) = (self.tags.unwrap_or_default(), Vec::new());
        for Match { bytes, .. } in matches {
            out.extend([&value[shown.start..bytes.start], open, &value[bytes.clone()], close].concat());
            shown.start = bytes.end;
        }
        [&out, &value[shown]].concat()
    }
}

/// Each term counts once.
fn rarity(fragment: &[Match]) -> f64 {
    let mut terms = Vec::from_iter(fragment.iter().map(|found| found.term));
    terms.sort_by_key(|term| &term.term);
    terms.dedup_by_key(|term| &term.term);
    terms.iter().map(|term| term.rarity).sum()
}

/// With up to `reach` bytes of whole words on each side.
fn widened(value: &[u8], bytes: Range<usize>, reach: usize, limits: Range<usize>) -> Range<usize> {
    let mut start = bytes.start.saturating_sub(reach).max(limits.start);
    let mut last = (bytes.end + reach).min(limits.end);
    for skips_separators in [false, true] {
        while start < bytes.start && is_separator(value[start]) == skips_separators {
            start += 1;
        }
        while last > bytes.end && is_separator(value[last]) == skips_separators {
            last -= 1;
        }
    }
    start..bytes.end.max(last + 1)
}

/// The summary of a field in which nothing matched.
fn opening(value: &[u8], summary: Summary) -> Vec<u8> {
    let mut shown =
        single_spaced(&value[..value.len().min((summary.words * summary.fragments + 1) * WORD_SIZE)]);
    while shown.len() > 1 && shown.pop_if(|byte| !is_separator(*byte)).is_some() {}
    if shown.len() > 1 {
        shown.pop_if(|byte| is_space(*byte));
    }
    shown
}

fn single_spaced(text: &[u8]) -> Vec<u8> {
    let mut spaced = Vec::from_iter(text.iter().map(|&byte| if is_space(byte) { b' ' } else { byte }));
    spaced.dedup_by(|a, b| *a == b' ' && *b == b' ');
    spaced
}
