//! `Engine(version=)`: the options that an older Redis lacks, refused in that release's words.
//!
//! Whole commands need nothing here, because their rows say when they came.

use super::table::Command;
use crate::engine::Version;
use crate::protocol::{Args, Argv, Error, Result, number, text};

const BAD_STREAM_ID: Error = Error::fixed("ERR Invalid stream ID specified as stream command argument");

fn is_one_of(word: &[u8], options: &str) -> bool {
    options.split(' ').any(|option| word.eq_ignore_ascii_case(option.as_bytes()))
}

/// Whether the command had a fixed arity that these words exceed. That is refused before queueing.
#[cold]
pub fn exceeds_arity(version: Version, command: &Command, argv: Argv) -> bool {
    let widened = match command.name {
        "expire" | "pexpire" | "expireat" | "pexpireat" | "xsetid" => Version(7, 0, 0),
        "zrank" | "zrevrank" => Version(7, 2, 0),
        _ => return false,
    };
    argv.len() > 3 && !version.has(widened)
}

#[cold]
pub fn check_options(version: Version, command: &Command, argv: Argv) -> Result<()> {
    let before = |major, minor| !version.has(Version(major, minor, 0));
    let from = |place: usize| argv.get(place..).unwrap_or_default();
    let has = |place: usize, options: &str| from(place).iter().any(|word| is_one_of(word, options));
    let lacks = match command.name {
        "config|get" if before(7, 0) && argv.len() > 3 => unknown_subcommand(argv),
        "config|set" if before(7, 0) && argv.len() > 4 => unknown_subcommand(argv),
        "xgroup|create" | "xgroup|setid" if before(7, 0) && has(5, "ENTRIESREAD") => unknown_subcommand(argv),
        "info" if before(7, 0) && argv.len() > 2 => Error::SYNTAX,
        "bitcount" if before(7, 0) && argv.len() > 4 => Error::SYNTAX,
        "bitpos" if before(7, 0) && argv.len() > 5 => Error::SYNTAX,
        "shutdown" if before(7, 0) && has(1, "NOW FORCE ABORT") => Error::SYNTAX,
        "set"
            if (before(7, 0) && has(3, "NX") && has(3, "GET"))
                || (before(8, 4) && has(3, "IFEQ IFNE IFDEQ IFDNE")) =>
        {
            Error::SYNTAX
        }
        "eval" | "script|load" if before(7, 0) && argv[command.depth].starts_with(b"#!") => Error::fixed(
            "ERR Error compiling script (new function): user_script:1: unexpected symbol near '#'",
        ),
        "acl|setuser" if before(7, 0) => {
            match from(3).iter().find(|rule| matches!(rule, [b'%' | b'(', ..])) {
                Some(rule) => Error::quoting("ERR Error in ACL SETUSER modifier '", rule, "': Syntax error"),
                None => return Ok(()),
            }
        }
        "scan" | "hscan" | "sscan" | "zscan"
            if before(7, 4)
                && from(command.arity.unsigned_abs() as usize)
                    .iter()
                    .step_by(2)
                    .any(|word| is_one_of(word, "NOVALUES")) =>
        {
            Error::SYNTAX
        }
        "client|kill" if before(7, 4) && from(2).iter().step_by(2).any(|word| is_one_of(word, "MAXAGE")) => {
            Error::SYNTAX
        }
        name if before(7, 0) && name.starts_with("geo") && has_upper_case_unit(name, argv) => {
            Error::fixed("ERR unsupported unit provided. please use m, km, ft, mi")
        }
        "bitop" if before(8, 2) && is_one_of(argv[1], "DIFF DIFF1 ANDOR ONE") => Error::SYNTAX,
        "xtrim" if before(8, 2) && has(2, "KEEPREF DELREF ACKED") => Error::SYNTAX,
        "xadd" if xadd_since(argv).is_ok_and(|since| !version.has(since)) => BAD_STREAM_ID,
        "xreadgroup"
            if before(8, 4)
                && from(4)
                    .iter()
                    .take_while(|word| !is_one_of(word, "STREAMS"))
                    .any(|word| is_one_of(word, "CLAIM")) =>
        {
            Error::SYNTAX
        }
        "zinter" | "zunion" | "zinterstore" | "zunionstore"
            if before(8, 8) && aggregates_by_count(command, argv) =>
        {
            Error::SYNTAX
        }
        _ => return Ok(()),
    };
    Err(lacks)
}

/// The release that first took this XADD. An older one reads an option that it lacks as the ID.
fn xadd_since(argv: Argv) -> Result<Version> {
    let (mut args, mut since) = (Args::new(argv, 2), Version(5, 0, 0));
    while let Some(word) = args.keyword() {
        match &*word {
            b"IDMP" | b"IDMPAUTO" => return Ok(Version(8, 6, 0)),
            b"KEEPREF" | b"DELREF" | b"ACKED" => since = Version(8, 2, 0),
            b"MAXLEN" | b"MINID" | b"LIMIT" => {
                _ = args.eat("~") || args.eat("=");
                args.next()?;
            }
            b"NOMKSTREAM" => {}
            _ if word.as_typed.ends_with(b"-*") => return Ok(since.max(Version(7, 0, 0))),
            _ => break,
        }
    }
    Ok(since)
}

/// A unit follows a number, or is GEODIST's last word.
fn has_upper_case_unit(name: &str, argv: Argv) -> bool {
    let is_such_a_unit =
        |word: &[u8]| is_one_of(word, "m km ft mi") && word.iter().any(u8::is_ascii_uppercase);
    match name {
        "geoadd" | "geohash" | "geopos" => false,
        "geodist" => argv.get(4).is_some_and(|word| is_such_a_unit(word)),
        _ => argv[3..]
            .windows(2)
            .any(|pair| number::parse_double(pair[0]).is_some() && is_such_a_unit(pair[1])),
    }
}

fn aggregates_by_count(command: &Command, argv: Argv) -> bool {
    let counted_at = 1 + usize::from(command.name.ends_with("store"));
    let keys = number::parse_int(argv[counted_at]).and_then(|keys| usize::try_from(keys).ok());
    let options = keys.and_then(|keys| argv[counted_at + 1..].get(keys..)).unwrap_or_default();
    options.windows(2).any(|pair| is_one_of(pair[0], "AGGREGATE") && is_one_of(pair[1], "COUNT"))
}

/// How Redis 6.2 refuses a subcommand.
pub fn unknown_subcommand(argv: Argv) -> Error {
    let advice = format!("'. Try {} HELP.", text(argv[0]).to_uppercase());
    Error::quoting("ERR Unknown subcommand or wrong number of arguments for '", argv[1], &advice)
}
