//! The module's settings, under CONFIG's names and FT.CONFIG's older ones.

use super::arguments::{Flaw, SearchArgs, error};
use super::deadline::OnTimeout;
use super::matching::Scorer;
use crate::dispatch::table::prelude::*;
use crate::engine::Context;
use crate::engine::config::{Kind, Setting};
use crate::protocol::{Args, Bytes, Error, Protocol, Reply, Result, number};

rows! { "search";
    "FT.CONFIG" -2 "1.0.0" [READONLY] [ADMIN "search"] [] => container, "";
    "FT.CONFIG|GET" -2 "1.0.0" [READONLY] [] [] => get, "option";
    "FT.CONFIG|SET" -3 "1.0.0" [WRITE] [] [] => set, "option value";
    "FT.CONFIG|HELP" -2 "1.0.0" [READONLY] [] [] => help, "option";
}

const FIXED: Kind = Kind::Fixed("immutable");
const MAX_32: i64 = u32::MAX as i64;

const TANH_FACTOR: Setting = Setting::new("search-bm25std-tanh-factor", Kind::Int(1, 10000), "4");
const CURSOR_MAX_IDLE: Setting = Setting::new("search-cursor-max-idle", Kind::Int(1, i64::MAX), "300000");
const DIALECT: Setting = Setting::new("search-default-dialect", Kind::Int(1, 4), "1");
const SCORER: Setting = Setting::new("search-default-scorer", Kind::Checked(check_scorer), "BM25STD");
const CURSOR_LIMIT: Setting = Setting::new("search-index-cursor-limit", Kind::Int(0, i64::MAX), "128");
const MAX_AGGREGATE_RESULTS: Setting =
    Setting::new("search-max-aggregate-results", Kind::Int(0, 1 << 31), "2147483648");
const MAX_EXPANSIONS: Setting = Setting::new("search-max-prefix-expansions", Kind::Int(1, i64::MAX), "200");
const MAX_SEARCH_RESULTS: Setting =
    Setting::new("search-max-search-results", Kind::Int(0, 1 << 31), "1000000");
const MIN_PHONETIC_LENGTH: Setting =
    Setting::new("search-min-phonetic-term-len", Kind::Int(1, i64::MAX), "3");
const MIN_PREFIX: Setting = Setting::new("search-min-prefix", Kind::Int(1, i64::MAX), "2");
const MIN_STEM_LENGTH: Setting = Setting::new("search-min-stem-len", Kind::Int(2, MAX_32), "4");
const COLLECTION_THRESHOLD: Setting =
    Setting::new("search-fork-gc-clean-threshold", Kind::Int(1, i64::MAX), "100");
const COLLECTION_INTERVAL: Setting =
    Setting::new("search-fork-gc-run-interval", Kind::Int(1, i64::MAX), "30");
const ON_OOM: Setting = Setting::new("search-on-oom", Kind::Choice("return, fail, ignore"), "return");
const ON_TIMEOUT: Setting =
    Setting::new("search-on-timeout", Kind::Choice("return, fail, return-strict"), "return");
const TIMEOUT: Setting = Setting::new("search-timeout", Kind::Int(1, i64::MAX), "500");
const WORKERS: Setting = Setting::new("search-workers", Kind::Int(0, 16), "2");

pub const ALL: &[Setting] = &[
    Setting::inert("search-_bg-index-mem-pct-thr", Kind::Int(0, 100), "100"),
    Setting::inert("search-_bg-index-oom-pause-time", Kind::Int(0, MAX_32), "0"),
    Setting::inert("search-_fallback-to-main-thread-when-block-client-unavailable", Kind::Bool, "yes"),
    Setting::inert("search-_free-resource-on-thread", Kind::Bool, "yes"),
    Setting::inert("search-_info-on-zero-indexes", Kind::Bool, "no"),
    Setting::inert("search-_max-trim-delay-ms", Kind::Int(1, MAX_32), "5000"),
    Setting::inert("search-_min-trim-delay-ms", Kind::Int(1, MAX_32), "2000"),
    Setting::inert("search-_numeric-compress", Kind::Bool, "no"),
    Setting::inert("search-_numeric-ranges-parents", Kind::Int(0, 2), "0"),
    Setting::inert("search-_print-profile-clock", Kind::Bool, "yes"),
    Setting::inert("search-_prioritize-intersect-union-children", Kind::Bool, "no"),
    Setting::inert("search-_simulate-in-flex", FIXED, "no"),
    Setting::inert("search-_trimming-state-check-delay-ms", Kind::Int(1, MAX_32), "100"),
    Setting::inert("search-bg-index-sleep-duration-us", Kind::Int(1, 999999), "1"),
    Setting::inert("search-bg-index-sleep-gap", FIXED, "100"),
    TANH_FACTOR,
    CURSOR_MAX_IDLE,
    DIALECT,
    SCORER,
    Setting::inert("search-disk-buffer-percentage", Kind::Int(0, 100), "20"),
    Setting::inert("search-enable-unstable-features", Kind::Bool, "no"),
    Setting::inert("search-ext-load", FIXED, ""),
    COLLECTION_THRESHOLD,
    Setting::inert("search-fork-gc-retry-interval", Kind::Int(1, i64::MAX), "5"),
    COLLECTION_INTERVAL,
    Setting::inert("search-fork-gc-sleep-before-exit", Kind::Int(0, i64::MAX), "0"),
    Setting::inert("search-friso-ini", FIXED, ""),
    Setting::inert("search-gc-scan-size", FIXED, "100"),
    CURSOR_LIMIT,
    Setting::inert("search-indexer-yield-every-ops", Kind::Int(1, MAX_32), "1000"),
    MAX_AGGREGATE_RESULTS,
    Setting::inert("search-max-doctablesize", FIXED, "1000000"),
    MAX_EXPANSIONS,
    MAX_SEARCH_RESULTS,
    Setting::inert("search-min-operation-workers", Kind::Int(0, 16), "4"),
    MIN_PHONETIC_LENGTH,
    MIN_PREFIX,
    MIN_STEM_LENGTH,
    Setting::inert("search-monitor-expiration", Kind::Bool, "yes"),
    Setting::inert("search-multi-text-slop", FIXED, "100"),
    Setting::inert("search-no-gc", FIXED, "no"),
    Setting::inert("search-no-mem-pools", FIXED, "no"),
    ON_OOM,
    ON_TIMEOUT,
    Setting::inert("search-partial-indexed-docs", FIXED, "no"),
    Setting::inert("search-raw-docid-encoding", FIXED, "no"),
    Setting::inert("search-tiered-hnsw-buffer-limit", FIXED, "1024"),
    TIMEOUT,
    Setting::inert("search-union-iterator-heap", Kind::Int(1, i64::MAX), "20"),
    Setting::inert("search-vss-max-resize", Kind::Int(0, MAX_32), "0"),
    WORKERS,
    Setting::inert("search-workers-priority-bias-threshold", FIXED, "1"),
];

/// FT.CONFIG's names that are not simply CONFIG's in capitals, with underscores and without "search-".
const OLDER_NAMES: [(&str, &str); 12] = [
    ("EXTLOAD", "ext-load"),
    ("FORKGC_SLEEP_BEFORE_EXIT", "fork-gc-sleep-before-exit"),
    ("FRISOINI", "friso-ini"),
    ("GCSCANSIZE", "gc-scan-size"),
    ("MAXAGGREGATERESULTS", "max-aggregate-results"),
    ("MAXDOCTABLESIZE", "max-doctablesize"),
    ("MAXEXPANSIONS", "max-prefix-expansions"),
    ("MAXPREFIXEXPANSIONS", "max-prefix-expansions"),
    ("MAXSEARCHRESULTS", "max-search-results"),
    ("MINPREFIX", "min-prefix"),
    ("MINSTEMLEN", "min-stem-len"),
    ("NOGC", "no-gc"),
];

/// Those that take effect, as one command sees them.
pub struct Settings {
    pub dialect: u8,
    pub scorer: Scorer,
    pub tanh_factor: u64,
    pub min_prefix: usize,
    pub max_expansions: usize,
    pub min_stem_length: usize,
    pub min_phonetic_length: usize,
    pub max_search_results: usize,
    pub max_aggregate_results: usize,
    pub cursor_limit: usize,
    pub cursor_max_idle: i64,
    pub has_workers: bool,
    pub timeout: u64,
    pub on_timeout: OnTimeout,
}

fn size(cx: &Context, setting: &Setting) -> usize {
    number::parse_int(setting.value(&cx.state.config)).unwrap_or_default() as usize
}

/// In milliseconds.
pub fn collection_interval(cx: &Context) -> i64 {
    (size(cx, &COLLECTION_INTERVAL) as i64).saturating_mul(1000)
}

/// How many documents must have gone.
pub fn collection_threshold(cx: &Context) -> usize {
    size(cx, &COLLECTION_THRESHOLD)
}

/// "return", "fail" or "ignore"
pub fn on_out_of_memory<'a>(cx: &'a Context) -> &'a [u8] {
    ON_OOM.value(&cx.state.config)
}

impl Settings {
    pub fn of(cx: &Context) -> Settings {
        let size = |setting| size(cx, setting);
        Settings {
            dialect: size(&DIALECT) as u8,
            scorer: Scorer::named(SCORER.value(&cx.state.config)).unwrap_or(Scorer::Standard),
            tanh_factor: size(&TANH_FACTOR) as u64,
            min_prefix: size(&MIN_PREFIX),
            max_expansions: size(&MAX_EXPANSIONS),
            min_stem_length: size(&MIN_STEM_LENGTH),
            min_phonetic_length: size(&MIN_PHONETIC_LENGTH),
            max_search_results: size(&MAX_SEARCH_RESULTS),
            max_aggregate_results: size(&MAX_AGGREGATE_RESULTS),
            cursor_limit: size(&CURSOR_LIMIT),
            cursor_max_idle: size(&CURSOR_MAX_IDLE) as i64,
            has_workers: size(&WORKERS) > 0,
            timeout: size(&TIMEOUT) as u64,
            on_timeout: match ON_TIMEOUT.value(&cx.state.config) {
                b"fail" => OnTimeout::Fail,
                b"return-strict" => OnTimeout::ReturnNothing,
                _ => OnTimeout::Return,
            },
        }
    }
}

fn check_scorer(name: &[u8]) -> Result<Bytes, String> {
    Scorer::named(name).map(|_| name.into()).ok_or_else(|| "Invalid default scorer value".into())
}

/// FT.CONFIG's names for the settings that `option` selects.
fn selected(option: &[u8]) -> impl Iterator<Item = (String, &'static Setting)> {
    let named = ALL.iter().flat_map(|setting| {
        let short = setting.name().trim_start_matches("search-");
        let older = OLDER_NAMES.iter().filter(|(_, name)| *name == short).map(|(older, _)| older.to_string());
        let mut names = Vec::from_iter(older);
        if names.is_empty() {
            names.push(short.to_uppercase().replace('-', "_"));
        }
        names.into_iter().map(move |name| (name, setting))
    });
    named.filter(move |(name, _)| option == b"*" || option.eq_ignore_ascii_case(name.as_bytes()))
}

fn is_limit(setting: &Setting) -> bool {
    setting.name().ends_with("-results")
}

fn shown(cx: &Context, setting: &Setting) -> Reply {
    match setting.value(&cx.state.config) {
        b"" => Reply::Nil,
        b"yes" => "true".into(),
        b"no" => "false".into(),
        b"2147483648" if is_limit(setting) => "unlimited".into(),
        value => value.into(),
    }
}

/// FT.CONFIG GET option
fn get(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let option = args.optional().ok_or_else(|| Error::arity("FT.CONFIG|GET"))?;
    let pairs = selected(option).map(|(name, setting)| (Reply::status(name), shown(cx, setting)));
    Ok(Reply::PairMap(Reply::flatten(pairs)))
}

/// FT.CONFIG HELP option
fn help(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let option = args.optional().ok_or_else(|| Error::arity("FT.CONFIG|HELP"))?;
    let entries = selected(option).map(|(name, setting)| {
        let description = Reply::status(format!("The setting that CONFIG calls {}", setting.name()));
        let parts = [("Description", description), ("Value", shown(cx, setting))];
        (Reply::status(name), parts.map(|(label, part)| (Reply::status(label), part)))
    });
    Ok(match cx.protocol() {
        Protocol::Resp2 => Reply::array(entries.map(|(name, parts)| {
            Reply::array([name].into_iter().chain(parts.into_iter().flat_map(<[Reply; 2]>::from)))
        })),
        Protocol::Resp3 => Reply::map(entries.map(|(name, parts)| (name, Reply::map(parts)))),
    })
}

/// FT.CONFIG SET option value
fn set(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let option = args.next()?;
    let (name, setting) = selected(option)
        .find(|_| option != b"*")
        .ok_or_else(|| error!("SEARCH_OPTION_INVALID Invalid option"))?;
    let flawed = |flaw: Flaw| error!("SEARCH_PARSE_ARGS {}", flaw.text());
    let value = match *setting.kind() {
        Kind::Fixed(_) => return Err(error!("SEARCH_OPTION_BAD Not modifiable at runtime")),
        Kind::Bool => {
            let truth = args.one_of(&[("true", "yes"), ("false", "no")]);
            truth.map_err(|flaw| flawed(if flaw == Flaw::Unknown { Flaw::Malformed } else { flaw }))?.into()
        }
        Kind::Int(_, most) if is_limit(setting) => Bytes::from_int(
            Some(args.at_least(i64::MIN).map_err(flawed)?)
                .filter(|limit| *limit >= 0)
                .map_or(most, |limit| limit.min(most)),
        ),
        // Here 0 means no timeout, which CONFIG cannot say.
        Kind::Int(..) if name == "TIMEOUT" => Bytes::from_int(args.at_least(0).map_err(flawed)?),
        Kind::Int(least, most) => match args.at_least(least).map_err(flawed)? {
            number if number <= most => Bytes::from_int(number),
            _ if name == "DEFAULT_DIALECT" => {
                return Err(error!("SEARCH_VALUE_BAD Default dialect version cannot be higher than 4"));
            }
            _ => return Err(flawed(Flaw::OutOfBounds)),
        },
        ref kind => kind.parse(args.word().map_err(flawed)?, b"").map_err(|_| match &*name {
            "DEFAULT_SCORER" => error!("SEARCH_VALUE_BAD Invalid default scorer value"),
            _ => error!("SEARCH_VALUE_BAD Invalid {name} value"),
        })?,
    };
    setting.store(&mut cx.state.config, value);
    Ok(if args.remaining() > 0 { Reply::status("EXCESSARGS") } else { Reply::OK })
}
