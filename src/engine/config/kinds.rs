//! The kinds of value that a setting takes, each with Redis's words for a bad one.

use crate::engine::Classes;
use crate::protocol::{Bytes, number, text};

pub enum Kind {
    /// Cannot be set while running, being "immutable" or "protected".
    Fixed(&'static str),
    /// Immutable, and of this kind in a redis.conf.
    AtStart(&'static Kind),
    Bool,
    Int(i64, i64),
    /// Bytes, with a unit or without, from this many up.
    Memory(i64),
    MemoryOrPercent,
    /// One of these, separated by ", ".
    Choice(&'static str),
    /// Any number of these.
    Choices(&'static str),
    Any,
    /// Any text, which a redis.conf gives without quotes.
    Words,
    Octal,
    Hz,
    EventClasses,
    SavePoints,
    BufferLimits,
    /// What this function takes, which does what [`Kind::parse`] does.
    Checked(fn(&[u8]) -> Result<Bytes, String>),
}

impl Kind {
    /// Redis's word for why CONFIG SET refuses it, if it does.
    pub(super) fn why_fixed(&self) -> Option<&'static str> {
        match self {
            Kind::Fixed(why) => Some(why),
            Kind::AtStart(_) => Some("immutable"),
            _ => None,
        }
    }

    pub(super) fn takes_words(&self) -> bool {
        match self {
            Kind::AtStart(kind) => kind.takes_words(),
            _ => matches!(self, Kind::Words | Kind::Choices(_) | Kind::SavePoints | Kind::BufferLimits),
        }
    }

    /// The value as CONFIG GET will show it.
    pub fn parse(&self, value: &[u8], current: &[u8]) -> Result<Bytes, String> {
        let lower = text(value).to_ascii_lowercase();
        let within = |number: i64, min: i64, max: i64| match (min..=max).contains(&number) {
            true => Ok(Bytes::from_int(number)),
            false => Err(format!("argument must be between {min} and {max} inclusive")),
        };
        let int = || number::parse_int(value).ok_or("argument couldn't be parsed into an integer");
        let choose = |choices: &'static str, word: &str| {
            let found = choices.split(", ").find(|choice| choice.eq_ignore_ascii_case(word));
            found.ok_or_else(|| format!("argument(s) must be one of the following: {choices}"))
        };
        match *self {
            Kind::Fixed(_) | Kind::Any | Kind::Words => Ok(value.into()),
            Kind::AtStart(kind) => kind.parse(value, current),
            Kind::Octal => match u16::from_str_radix(&lower, 8) {
                Ok(mode @ ..=0o777) => Ok(format!("{mode:o}").into()),
                _ => Err("argument must be an octal number up to 777".into()),
            },
            Kind::Checked(parse) => parse(value),
            Kind::Bool if lower == "yes" || lower == "no" => Ok(lower.into()),
            Kind::Bool => Err("argument must be 'yes' or 'no'".into()),
            Kind::Int(min, max) => within(int()?, min, max),
            Kind::Hz => within(int()?, 0, i32::MAX.into()).and(Ok(Bytes::from_int(int()?.clamp(1, 500)))),
            Kind::Memory(min) => {
                within(memory(&lower).ok_or("argument must be a memory value")?, min, i64::MAX)
            }
            Kind::MemoryOrPercent => {
                match lower.strip_suffix('%').and_then(|percent| percent.parse::<u64>().ok()) {
                    Some(..=100) => Ok(lower.into()),
                    Some(_) => Err("percentage argument must be less or equal to 100".into()),
                    None => Ok(Bytes::from_int(
                        memory(&lower).ok_or("argument must be a memory or percent value")?,
                    )),
                }
            }
            Kind::Choice(choices) => choose(choices, &lower).map(Bytes::from),
            Kind::Choices(choices) => {
                lower.split(' ').try_for_each(|word| choose(choices, word).map(drop)).map(|()| lower.into())
            }
            Kind::EventClasses => match Classes::parse(value) {
                Some(classes) => Ok(classes.letters().into()),
                None => Err("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.".into()),
            },
            Kind::SavePoints => {
                let numbers: Result<Vec<u64>, _> = lower.split_terminator(' ').map(str::parse).collect();
                let valid = numbers.is_ok_and(|numbers| {
                    numbers.chunks(2).all(|point| matches!(point, [seconds, _] if *seconds > 0))
                });
                if valid { Ok(lower.into()) } else { Err("Invalid save parameters".into()) }
            }
            Kind::BufferLimits => {
                buffer_limits(&lower, &text(current)).map(Bytes::from).map_err(String::from)
            }
        }
    }
}

fn memory(lower: &str) -> Option<i64> {
    let (digits, unit) =
        lower.split_at(lower.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(lower.len()));
    let unit: i64 = match unit {
        "" | "b" => 1,
        "k" => 1000,
        "kb" => 1 << 10,
        "m" => 1_000_000,
        "mb" => 1 << 20,
        "g" => 1_000_000_000,
        "gb" => 1 << 30,
        _ => return None,
    };
    if digits.is_empty() { Some(0) } else { digits.parse::<i64>().ok()?.checked_mul(unit) }
}

/// Sets the classes that are named, and keeps the others as they are.
fn buffer_limits(changes: &str, current: &str) -> Result<String, &'static str> {
    let changes: Vec<&str> = changes.split(' ').collect();
    let (changes, []) = changes.as_chunks() else {
        return Err("Wrong number of arguments in buffer limit configuration.");
    };
    let mut words: Vec<String> = current.split(' ').map(String::from).collect();
    for [class, hard, soft, seconds] in changes {
        let first = match *class {
            "normal" => 1,
            "slave" | "replica" => 5,
            "pubsub" => 9,
            _ => return Err("Invalid client class specified in buffer limit configuration."),
        };
        for (word, limit) in words[first..].iter_mut().zip([memory(hard), memory(soft), seconds.parse().ok()])
        {
            let bad = "Error in hard, soft or soft_seconds setting in buffer limit configuration.";
            *word = limit.filter(|&limit| limit >= 0).ok_or(bad)?.to_string();
        }
    }
    Ok(words.join(" "))
}
