//! What REDUCE works out for each group.

use std::cmp::Ordering;

use foldhash::HashSet;

use super::table_order::ChainedSet;
use super::{Row, Slot, Value};
use crate::modules::search::arguments::{Blame, SearchArgs, error, unknown_argument, unsupported};
use crate::protocol::{Args, Argv, Keyword, Result, text};

const MAX_SAMPLE: usize = 1000;

#[derive(Clone)]
pub struct Reducer {
    source: Option<Slot>,
    /// A new group starts with a copy of this.
    pub start: Tally,
}

#[derive(Clone)]
pub enum Tally {
    Count(usize),
    Sum {
        sum: f64,
        count: usize,
        is_mean: bool,
    },
    Least(f64),
    Most(f64),
    Deviation {
        count: usize,
        mean: f64,
        squares: f64,
    },
    Distinct(HashSet<u64>),
    Quantile(f64, Vec<f64>),
    List(ChainedSet<Value>),
    /// With the value that it was chosen by.
    First {
        by: Option<(Slot, Ordering)>,
        found: Option<(Value, Value)>,
    },
    Sample {
        size: usize,
        seen: usize,
        kept: Vec<Value>,
    },
}

impl Reducer {
    /// `column` finds a property, or arranges to load it.
    pub fn parse(name: &[u8], words: Argv, mut column: impl FnMut(&[u8]) -> Option<Slot>) -> Result<Reducer> {
        let (mut args, shown) = (Args::new(words, 0), text(name));
        let mut property = |args: &mut Args| {
            let word =
                args.optional().ok_or_else(|| error!("SEARCH_PARSE_ARGS Missing arguments for {shown}"))?;
            let name = word.strip_prefix(b"@").unwrap_or(word);
            column(name).ok_or_else(|| {
                error!("SEARCH_PROP_NOT_FOUND Property not loaded nor in pipeline: `{}`", text(name))
            })
        };
        let mut start = match &*Keyword::new(name) {
            b"COUNT" if words.is_empty() => return Ok(Reducer { source: None, start: Tally::Count(0) }),
            b"COUNT" => return Err(error!("SEARCH_ATTR_BAD Count accepts 0 values only")),
            b"SUM" => Tally::Sum { sum: 0.0, count: 0, is_mean: false },
            b"AVG" => Tally::Sum { sum: 0.0, count: 0, is_mean: true },
            b"MIN" => Tally::Least(f64::INFINITY),
            b"MAX" => Tally::Most(f64::NEG_INFINITY),
            b"STDDEV" => Tally::Deviation { count: 0, mean: 0.0, squares: 0.0 },
            b"COUNT_DISTINCT" | b"COUNT_DISTINCTISH" => Tally::Distinct(HashSet::default()),
            b"QUANTILE" => Tally::Quantile(0.0, Vec::new()),
            b"TOLIST" => Tally::List(ChainedSet::new()),
            b"FIRST_VALUE" => Tally::First { by: None, found: None },
            b"RANDOM_SAMPLE" => Tally::Sample { size: 0, seen: 0, kept: Vec::new() },
            b"HLL" | b"HLL_SUM" => return Err(unsupported(&format!("the reducer {shown}"))),
            b"COLLECT" => {
                return Err(error!(
                    "SEARCH_QUERY_BAD `COLLECT` is unavailable when `ENABLE_UNSTABLE_FEATURES` is off. Enable it \
                     with `CONFIG SET search-enable-unstable-features yes`"
                ));
            }
            _ => return Err(error!("SEARCH_REDUCER_NOT_FOUND No such reducer: {shown}")),
        };
        let source = Some(property(&mut args)?);
        match &mut start {
            Tally::Quantile(share, _) => {
                *share = args.real().of(&shown)?;
                if !(0.0..=1.0).contains(share) {
                    return Err(error!("SEARCH_PARSE_ARGS Percentage must be between 0.0 and 1.0"));
                }
                if args.remaining() > 0 && !(1..=MAX_SAMPLE).contains(&args.size().of("<resolution>")?) {
                    return Err(error!("SEARCH_PARSE_ARGS Invalid resolution"));
                }
            }
            Tally::First { by, .. } if args.eat("BY") => {
                let slot = property(&mut args)?;
                *by = Some((
                    slot,
                    if !args.eat("ASC") && args.eat("DESC") { Ordering::Greater } else { Ordering::Less },
                ));
            }
            Tally::First { .. } => {}
            Tally::Sample { size, .. } => {
                *size = args.size().of("<sample size>")?;
                if *size > MAX_SAMPLE {
                    return Err(error!("SEARCH_PARSE_ARGS Sample size too large"));
                }
                args.rest();
            }
            _ => _ = args.rest(),
        }
        match args.peek() {
            Some(word) => Err(unknown_argument(word, words.len() - args.remaining(), &shown)),
            None => Ok(Reducer { source, start }),
        }
    }

    pub fn add(&self, tally: &mut Tally, row: &Row, rng: &mut fastrand::Rng) {
        let value = self.source.and_then(|slot| row.get(slot));
        let items = match value {
            Some(Value::List { items, is_reduced: true }) => &items[..],
            Some(value) => std::slice::from_ref(value),
            None => &[],
        };
        let (number, numbers) = (|| value.and_then(Value::number), items.iter().filter_map(Value::number));
        match tally {
            Tally::Count(count) => *count += 1,
            Tally::Sum { sum, count, .. } => {
                number().into_iter().for_each(|number| (*sum, *count) = (*sum + number, *count + 1))
            }
            // So NaN replaces any number, and any number NaN.
            Tally::Least(least) => {
                *least = number().map_or(*least, |new| if *least < new { *least } else { new })
            }
            Tally::Most(most) => *most = number().map_or(*most, |new| if *most > new { *most } else { new }),
            Tally::Deviation { count, mean, squares } => {
                for number in numbers {
                    *count += 1;
                    let before = *mean;
                    *mean += (number - before) / *count as f64;
                    *squares += if *count == 1 { 0.0 } else { (number - before) * (number - *mean) };
                }
            }
            Tally::Distinct(seen) => {
                seen.extend(value.filter(|value| !value.is_null()).map(|value| value.hash(0)))
            }
            Tally::Quantile(_, all) => all.extend(numbers),
            Tally::List(set) => items.iter().for_each(|item| set.insert(item.hash(0), item, Value::equals)),
            Tally::First { by, found } => {
                let key = by.and_then(|(slot, _)| row.get(slot)).unwrap_or(&Value::Null);
                let row = || (value.cloned().unwrap_or(Value::Null), key.clone());
                match (&mut *found, *by) {
                    (None, _) => *found = Some(row()),
                    // Redis takes the first value to have the first key that is there.
                    (Some((_, best)), _) if best.is_null() => *best = key.clone(),
                    (Some((_, best)), Some((_, wanted))) if !key.is_null() && key.order(best) == wanted => {
                        *found = Some(row())
                    }
                    _ => {}
                }
            }
            Tally::Sample { size, seen, kept } => {
                let Some(value) = value else { return };
                *seen += 1;
                if kept.len() < *size {
                    kept.push(value.clone());
                } else if let Some(replaced) = kept.get_mut(rng.usize(..*seen)) {
                    *replaced = value.clone();
                }
            }
        }
    }
}

impl Tally {
    pub fn finish(self) -> Value {
        Value::Number(match self {
            Tally::Count(count) => count as f64,
            Tally::Sum { count: 0, .. } => f64::NAN,
            Tally::Sum { sum, count, is_mean } => sum / if is_mean { count as f64 } else { 1.0 },
            Tally::Least(number) | Tally::Most(number) => number,
            Tally::Deviation { count: ..=1, .. } => 0.0,
            Tally::Deviation { count, squares, .. } => (squares / (count - 1) as f64).sqrt(),
            Tally::Distinct(seen) => seen.len() as f64,
            Tally::Quantile(share, mut all) => {
                all.sort_by(f64::total_cmp);
                let rank = (share * all.len() as f64).ceil() as usize;
                all.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
            }
            Tally::List(set) => return Value::List { items: set.into_items().collect(), is_reduced: true },
            Tally::First { found, .. } => return found.map_or(Value::Null, |(value, _)| value),
            Tally::Sample { kept, .. } => return Value::List { items: kept.into(), is_reduced: true },
        })
    }
}
