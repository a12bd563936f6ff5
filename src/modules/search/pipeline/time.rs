//! The functions on Unix times, all in UTC.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;

use super::Value;
use super::functions::{check_length, string, wrong_type};
use crate::protocol::{Result, text};

pub const DAY: i64 = 86_400;

fn timestamp(value: &Value) -> Option<Timestamp> {
    Timestamp::from_second(value.number().filter(|number| number.is_finite())? as i64).ok()
}

pub fn part(values: &[Value], of: fn(i64, Date) -> i64) -> Result<Value> {
    let time = timestamp(&values[0]).filter(|_| values[0].number() >= Some(0.0));
    Ok(time.map_or(Value::Null, |time| {
        Value::Number(of(time.as_second(), TimeZone::UTC.to_datetime(time).date()) as f64)
    }))
}

pub fn start_of_month(at: i64, date: Date) -> i64 {
    at - at % DAY - DAY * i64::from(date.day() - 1)
}

pub fn format(values: &[Value]) -> Result<Value> {
    let not_text = || wrong_type(values, 1, "time", "VALIDATE_ARG__TYPE(v, RSValueType_String)");
    let pattern = match values.get(1) {
        Some(pattern) => text(pattern.as_text().ok_or_else(not_text)?).replace("%Z", "GMT"),
        None => "%FT%TZ".into(),
    };
    check_length(pattern.len() * 64)?;
    let Some(time) = timestamp(&values[0]) else { return Ok(Value::Null) };
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    let shown = BrokenDownTime::from(time).to_string_with_config(&config, pattern);
    Ok(shown.ok().filter(|shown| !shown.is_empty()).map_or(Value::Null, |shown| Value::Text(shown.into())))
}

/// As in C, what the pattern leaves out is the day before the first of January 1900, and an offset is not applied.
pub fn parse(values: &[Value]) -> Result<Value> {
    let (written, pattern) = (string(values, 0, "parsetime")?, string(values, 1, "parsetime")?);
    let seconds = BrokenDownTime::parse_prefix(pattern, written).ok().and_then(|(parts, _)| {
        if let Some(time) = parts.timestamp() {
            return Some(time.as_second());
        }
        let month =
            DateTime::new(parts.year().unwrap_or(1900), parts.month().unwrap_or(1), 1, 0, 0, 0, 0).ok()?;
        let day = parts.day().map(i16::from).or(parts.day_of_year().filter(|_| parts.year().is_some()));
        let clock = [parts.hour(), parts.minute(), parts.second()].map(|part| i64::from(part.unwrap_or(0)));
        let start = TimeZone::UTC.to_timestamp(month).ok()?.as_second();
        Some(start + DAY * i64::from(day.unwrap_or(0) - 1) + 3600 * clock[0] + 60 * clock[1] + clock[2])
    });
    Ok(seconds.map_or(Value::Null, |seconds| Value::Number(seconds as f64)))
}
