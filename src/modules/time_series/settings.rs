//! What a series is like when no command has said: `ts-retention-policy` and the rest.

use super::aggregation::Aggregator;
use super::buckets::Buckets;
use super::chunk::Encoding;
use super::series::{Options, Policy};
use crate::engine::Context;
use crate::engine::config::{Kind, Setting};
use crate::protocol::number::{parse_double, parse_int};
use crate::protocol::{Bytes, text};

const CHUNK_SIZES: Kind = Kind::Int(48, 1 << 20);
pub const BAD_CHUNK_SIZE: &str =
    "TSDB: CHUNK_SIZE value must be a multiple of 8 in the range [48 .. 1048576]";
/// The units of a compaction policy, in milliseconds.
const UNITS: [(char, u64); 5] = [('d', 86_400_000), ('h', 3_600_000), ('M', 60_000), ('s', 1000), ('m', 1)];

const CHUNK_SIZE: Setting = Setting::new("ts-chunk-size-bytes", Kind::Checked(check_chunk_size), "4096");
const COMPACTIONS: Setting = Setting::new("ts-compaction-policy", Kind::Checked(check_compactions), "");
const POLICY: Setting = Setting::new("ts-duplicate-policy", Kind::Checked(check_policy), "block");
const ENCODING: Setting = Setting::new("ts-encoding", Kind::Checked(check_encoding), "compressed");
const IGNORED_TIME: Setting = Setting::new("ts-ignore-max-time-diff", Kind::Int(0, i64::MAX), "0");
const IGNORED_VALUE: Setting =
    Setting::new("ts-ignore-max-val-diff", Kind::Checked(check_difference), "0.000000");
const RETENTION: Setting = Setting::new("ts-retention-policy", Kind::Int(0, i64::MAX), "0");

pub const ALL: &[Setting] = &[
    CHUNK_SIZE,
    COMPACTIONS,
    POLICY,
    ENCODING,
    IGNORED_TIME,
    IGNORED_VALUE,
    RETENTION,
    Setting::inert("ts-libmr-protocol", Kind::Fixed("immutable"), "INTERNAL"),
    Setting::inert("ts-num-threads", Kind::Int(1, 16), "3"),
];

/// A rule that every series gets which TS.ADD, TS.INCRBY or TS.DECRBY makes.
pub struct Compaction {
    pub aggregator: Aggregator,
    pub buckets: Buckets,
    pub retention: u64,
}

fn read<T>(cx: &Context, setting: &Setting, parse: impl FnOnce(&[u8]) -> Option<T>) -> T {
    parse(setting.value(&cx.state.config)).expect("the setting was checked")
}

pub fn policy(cx: &Context) -> Policy {
    read(cx, &POLICY, Policy::named)
}

pub fn options(cx: &Context) -> Options {
    Options {
        retention: read(cx, &RETENTION, parse_int) as u64,
        chunk_size: read(cx, &CHUNK_SIZE, parse_int) as usize,
        encoding: Encoding::Compressed,
        policy: Some(policy(cx)),
        ignore: (read(cx, &IGNORED_TIME, parse_int) as u64, read(cx, &IGNORED_VALUE, parse_double)),
    }
}

pub fn compactions(cx: &Context) -> Vec<Compaction> {
    read(cx, &COMPACTIONS, parse_compactions)
}

/// The options of the destination of such a rule. Only there does `ts-encoding` apply.
pub fn options_for(cx: &Context, compaction: &Compaction) -> Options {
    let encoding = read(cx, &ENCODING, Encoding::named);
    Options { retention: compaction.retention, encoding, policy: None, ignore: (0, 0.0), ..options(cx) }
}

pub fn is_chunk_size(size: i64) -> bool {
    (48..=1 << 20).contains(&size) && size % 8 == 0
}

fn check_chunk_size(word: &[u8]) -> Result<Bytes, String> {
    let size = CHUNK_SIZES.parse(word, b"")?;
    if parse_int(&size).is_some_and(is_chunk_size) { Ok(size) } else { Err(BAD_CHUNK_SIZE.into()) }
}

fn check_policy(word: &[u8]) -> Result<Bytes, String> {
    Ok(Policy::named(word).ok_or_else(|| format!("Invalid duplicate policy: {}", text(word)))?.name().into())
}

fn check_encoding(word: &[u8]) -> Result<Bytes, String> {
    Ok(Encoding::named(word).ok_or_else(|| format!("Invalid encoding: {}", text(word)))?.name().into())
}

fn check_difference(word: &[u8]) -> Result<Bytes, String> {
    const INVALID: &str = "Invalid value for `ts-ignore-max-val-diff`";
    match parse_double(word).ok_or(INVALID)? {
        difference @ 0.0..=f64::MAX => Ok(format!("{difference:.6}").into()),
        _ => Err(format!("{INVALID}. Value must be in the range [0.000000 .. {:.0}", f64::MAX)[..255].into()),
    }
}

fn check_compactions(word: &[u8]) -> Result<Bytes, String> {
    let compactions =
        parse_compactions(word).ok_or_else(|| format!("Invalid compaction policy: {}", text(word)))?;
    let shown = |Compaction { aggregator, buckets, retention }: Compaction| {
        let spans =
            [buckets.duration, retention].into_iter().chain(Some(buckets.alignment).filter(|&span| span > 0));
        [aggregator.name().to_string()]
            .into_iter()
            .chain(spans.map(format_span))
            .collect::<Vec<_>>()
            .join(":")
    };
    Ok(compactions.into_iter().map(shown).collect::<Vec<_>>().join(";").into())
}

/// As in "max:1M:1h;avg:1h:30d:10M": an aggregator, a duration, a retention and perhaps an alignment.
fn parse_compactions(word: &[u8]) -> Option<Vec<Compaction>> {
    let parse = |rule: &str| {
        let mut fields = rule.split(':').filter(|field| !field.is_empty());
        let aggregator = Aggregator::named(fields.next()?.as_bytes())?;
        let (duration, retention) = (parse_span(fields.next()?)?, parse_span(fields.next()?)?);
        let buckets = Buckets { duration, alignment: fields.next().map_or(Some(0), parse_span)? };
        (duration > 0 && fields.next().is_none()).then_some(Compaction { aggregator, buckets, retention })
    };
    str::from_utf8(word).ok()?.split(';').filter(|rule| !rule.is_empty()).map(parse).collect()
}

fn parse_span(span: &str) -> Option<u64> {
    let with_unit = UNITS.iter().find_map(|&(unit, size)| Some((span.strip_suffix(unit)?, size)));
    let (number, size) = with_unit.or((span == "0").then_some((span, 1)))?;
    number.parse::<u64>().ok()?.checked_mul(size).filter(|&span| span <= super::END_OF_TIME)
}

fn format_span(span: u64) -> String {
    let (unit, size) =
        UNITS.into_iter().find(|(_, size)| span.is_multiple_of(*size)).expect("the last unit is one");
    format!("{}{unit}", span / size)
}
