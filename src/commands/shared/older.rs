//! `Engine(version=)`: the options that an older Redis lacks, refused in that release's words.
//!
//! Rows name these with `older`. Whole commands need nothing here, because their rows say when they came.

use super::{has_any, is_one_of};
use crate::dispatch::admission::unknown_subcommand_before_7;
use crate::engine::Version;
use crate::protocol::{Args, Argv, Error, Result, number};

const BAD_UNIT: Error = Error::fixed("ERR unsupported unit provided. please use m, km, ft, mi");

/// Refuses what is `used` in a release before `since`.
fn needs(version: Version, since: &str, used: bool, error: Error) -> Result<()> {
    if used && !version.has(Version::of(since)) { Err(error) } else { Ok(()) }
}

fn from(argv: Argv<'_>, place: usize) -> Argv<'_> {
    argv.get(place..).unwrap_or_default()
}

/// Whether the option is among the names of pairs of names and values.
fn names(pairs: Argv, option: &str) -> bool {
    pairs.iter().step_by(2).any(|word| is_one_of(word, option))
}

pub fn config_get(version: Version, argv: Argv) -> Result<()> {
    needs(version, "7.0", argv.len() > 3, unknown_subcommand_before_7(argv))
}

pub fn config_set(version: Version, argv: Argv) -> Result<()> {
    needs(version, "7.0", argv.len() > 4, unknown_subcommand_before_7(argv))
}

pub fn xgroup(version: Version, argv: Argv) -> Result<()> {
    needs(version, "7.0", has_any(from(argv, 5), "ENTRIESREAD"), unknown_subcommand_before_7(argv))
}

pub fn info(version: Version, argv: Argv) -> Result<()> {
    needs(version, "7.0", argv.len() > 2, Error::SYNTAX)
}

pub fn bitcount(version: Version, argv: Argv) -> Result<()> {
    needs(version, "7.0", argv.len() > 4, Error::SYNTAX)
}

pub fn bitpos(version: Version, argv: Argv) -> Result<()> {
    needs(version, "7.0", argv.len() > 5, Error::SYNTAX)
}

pub fn bitop(version: Version, argv: Argv) -> Result<()> {
    needs(version, "8.2", is_one_of(argv[1], "DIFF DIFF1 ANDOR ONE"), Error::SYNTAX)
}

pub fn shutdown(version: Version, argv: Argv) -> Result<()> {
    needs(version, "7.0", has_any(&argv[1..], "NOW FORCE ABORT"), Error::SYNTAX)
}

pub fn set(version: Version, argv: Argv) -> Result<()> {
    let options = &argv[3..];
    needs(version, "7.0", has_any(options, "NX") && has_any(options, "GET"), Error::SYNTAX)?;
    needs(version, "8.4", has_any(options, "IFEQ IFNE IFDEQ IFDNE"), Error::SYNTAX)
}

pub fn script_at<const PLACE: usize>(version: Version, argv: Argv) -> Result<()> {
    const NO_SHEBANG: Error =
        Error::fixed("ERR Error compiling script (new function): user_script:1: unexpected symbol near '#'");
    needs(version, "7.0", argv[PLACE].starts_with(b"#!"), NO_SHEBANG)
}

pub fn acl_setuser(version: Version, argv: Argv) -> Result<()> {
    let Some(rule) = argv[3..].iter().find(|rule| matches!(rule, [b'%' | b'(', ..])) else { return Ok(()) };
    needs(version, "7.0", true, Error::acl_rule(rule, "Syntax error"))
}

pub fn scan_from<const OPTIONS: usize>(version: Version, argv: Argv) -> Result<()> {
    needs(version, "7.4", names(&argv[OPTIONS..], "NOVALUES"), Error::SYNTAX)
}

pub fn client_kill(version: Version, argv: Argv) -> Result<()> {
    needs(version, "7.4", names(&argv[2..], "MAXAGE"), Error::SYNTAX)
}

fn is_upper_case_unit(word: &[u8]) -> bool {
    is_one_of(word, "m km ft mi") && word.iter().any(u8::is_ascii_uppercase)
}

pub fn geodist(version: Version, argv: Argv) -> Result<()> {
    needs(version, "7.0", argv.get(4).is_some_and(|word| is_upper_case_unit(word)), BAD_UNIT)
}

/// A unit follows a number.
pub fn geo_search(version: Version, argv: Argv) -> Result<()> {
    let is_such = |pair: &[&[u8]]| is_upper_case_unit(pair[1]) && number::parse_double(pair[0]).is_some();
    needs(version, "7.0", argv[3..].windows(2).any(is_such), BAD_UNIT)
}

pub fn xtrim(version: Version, argv: Argv) -> Result<()> {
    needs(version, "8.2", has_any(&argv[2..], "KEEPREF DELREF ACKED"), Error::SYNTAX)
}

pub fn xadd(version: Version, argv: Argv) -> Result<()> {
    if xadd_since(argv).is_ok_and(|since| !version.has(since)) { Err(Error::BAD_STREAM_ID) } else { Ok(()) }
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

pub fn xreadgroup(version: Version, argv: Argv) -> Result<()> {
    let mut options = argv[4..].iter().take_while(|word| !is_one_of(word, "STREAMS"));
    needs(version, "8.4", options.any(|word| is_one_of(word, "CLAIM")), Error::SYNTAX)
}

/// ZINTER, ZUNION and their storing forms, which have the number of keys at `COUNTED`.
pub fn combination_at<const COUNTED: usize>(version: Version, argv: Argv) -> Result<()> {
    let keys = number::parse_int(argv[COUNTED]).and_then(|keys| usize::try_from(keys).ok());
    let options = keys.and_then(|keys| argv[COUNTED + 1..].get(keys..)).unwrap_or_default();
    let counts = |pair: &[&[u8]]| is_one_of(pair[0], "AGGREGATE") && is_one_of(pair[1], "COUNT");
    needs(version, "8.8", options.windows(2).any(counts), Error::SYNTAX)
}
