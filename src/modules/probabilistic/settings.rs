//! What a filter is like when no command has said: `bf-error-rate` and the rest.

use std::ops::RangeInclusive;

use crate::engine::Context;
use crate::engine::config::{Kind, Setting};
use crate::protocol::Bytes;
use crate::protocol::number::{parse_double, parse_int};

pub const CAPACITIES: RangeInclusive<i64> = 1..=1 << 30;
pub const EXPANSIONS: RangeInclusive<i64> = 0..=1 << 15;
pub const BUCKET_SIZES: RangeInclusive<i64> = 1..=255;
pub const ITERATIONS: RangeInclusive<i64> = 1..=65535;
/// A higher error rate is taken as this one.
pub const MAX_ERROR_RATE: f64 = 0.25;

macro_rules! whole_number {
    ($name:literal, $range:expr, $default:literal) => {
        Setting::new($name, Kind::Checked(|word| check_int($name, $range, word)), $default)
    };
}

const BF_ERROR_RATE: Setting = Setting::new("bf-error-rate", Kind::Checked(check_error_rate), "0.01");
pub const BF_INITIAL_SIZE: Setting = whole_number!("bf-initial-size", CAPACITIES, "100");
pub const BF_EXPANSION_FACTOR: Setting = whole_number!("bf-expansion-factor", EXPANSIONS, "2");
pub const CF_BUCKET_SIZE: Setting = whole_number!("cf-bucket-size", BUCKET_SIZES, "2");
pub const CF_INITIAL_SIZE: Setting = whole_number!("cf-initial-size", 4..=*CAPACITIES.end(), "1024");
pub const CF_MAX_ITERATIONS: Setting = whole_number!("cf-max-iterations", ITERATIONS, "20");
pub const CF_EXPANSION_FACTOR: Setting = whole_number!("cf-expansion-factor", EXPANSIONS, "1");
pub const CF_MAX_EXPANSIONS: Setting = whole_number!("cf-max-expansions", 1..=65536, "32");

pub const ALL: &[Setting] = &[
    BF_ERROR_RATE,
    BF_INITIAL_SIZE,
    BF_EXPANSION_FACTOR,
    CF_BUCKET_SIZE,
    CF_INITIAL_SIZE,
    CF_MAX_ITERATIONS,
    CF_EXPANSION_FACTOR,
    CF_MAX_EXPANSIONS,
];

pub fn int(cx: &Context, setting: &Setting) -> i64 {
    parse_int(setting.value(&cx.state.config)).expect("the setting was checked")
}

pub fn error_rate(cx: &Context) -> f64 {
    parse_double(BF_ERROR_RATE.value(&cx.state.config)).expect("the setting was checked")
}

pub fn is_error_rate(rate: f64) -> bool {
    rate > 0.0 && rate < 1.0
}

/// A range as errors show it.
pub fn shown(range: &RangeInclusive<i64>) -> String {
    format!("[{}, {}]", range.start(), range.end())
}

fn check_int(name: &str, range: RangeInclusive<i64>, word: &[u8]) -> Result<Bytes, String> {
    match parse_int(word) {
        Some(number) if range.contains(&number) => Ok(word.into()),
        Some(_) => Err(format!("Value for `{name}` must be in the range {}", shown(&range))),
        None => Err(format!("Invalid value for `{name}`")),
    }
}

fn check_error_rate(word: &[u8]) -> Result<Bytes, String> {
    match parse_double(word) {
        None => Err("Invalid value for `bf-error-rate`".into()),
        Some(rate) if !is_error_rate(rate) => {
            Err("Value for `bf-error-rate` must be in the range (0.000000, 1.000000)".into())
        }
        Some(rate) if rate > MAX_ERROR_RATE => Ok(MAX_ERROR_RATE.to_string().into()),
        Some(_) => Ok(word.into()),
    }
}
