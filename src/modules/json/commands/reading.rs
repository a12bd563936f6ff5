//! JSON.GET, and the commands that describe values.

use smallvec::SmallVec;

use super::replies::{FORMAT_IN_RESP2, Format, Limit, bracketed};
use super::{EXPECTED_STRING, JsonArgs, NO_SUCH_KEY, NOT_AN_ARRAY, NOT_AN_OBJECT, read, utf8};
use crate::engine::Context;
use crate::modules::json::path::{Matches, Path};
use crate::modules::json::print::{Layout, Printer};
use crate::modules::json::value::Json;
use crate::protocol::{Allowance, Args, Error, Keyword, Protocol, Reply, Result};

/// The matches that are answered: of a legacy path, only the first.
fn select<'a>(root: &'a Json, path: &Path, is_legacy: bool) -> Result<Matches<'a>> {
    let mut matches = path.select(root)?;
    if is_legacy {
        matches.first().ok_or(Json::NO_SUCH_PATH)?;
        matches.truncate(1);
    }
    Ok(matches)
}

fn write(printer: &mut Printer, matches: &Matches, is_legacy: bool) {
    if is_legacy { printer.value(&matches[0]) } else { printer.values(matches.iter().map(|value| &**value)) }
}

/// JSON.GET key [INDENT indent] [NEWLINE newline] [SPACE space] [FORMAT format] [path ...]
pub fn get(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, mut layout, mut format) = (args.next()?, Layout::default(), Format::Text);
    let is_resp2 = cx.protocol() == Protocol::Resp2;
    let mut paths = SmallVec::<[&str; 2]>::new();
    while let Ok(Some(word)) = args.optional().map(utf8).transpose() {
        match &*Keyword::new(if word.starts_with(['$', '.']) { b"" } else { word.as_bytes() }) {
            b"INDENT" => layout.indent = args.text()?.as_bytes(),
            b"NEWLINE" => layout.newline = args.text()?.as_bytes(),
            b"SPACE" => layout.space = args.text()?.as_bytes(),
            b"NOESCAPE" => {}
            b"FORMAT" if is_resp2 && paths.is_empty() => return Err(FORMAT_IN_RESP2),
            b"FORMAT" => format = Format::parse(&mut args, "STRING")?,
            _ => paths.push(word),
        }
    }
    if paths.is_empty() {
        paths.push(".");
    }
    let Some(root) = read(cx, key)? else { return Ok(Reply::Nil) };
    match paths[..] {
        _ if format != Format::Text && !is_resp2 => get_expanded(root, &paths, format, layout),
        [path] => get_one(root, path, layout),
        _ => get_several(root, &paths, layout),
    }
}

fn get_one(root: &Json, path: &str, layout: Layout) -> Result<Reply> {
    let is_legacy = Path::is_legacy(path);
    let matches = select(root, &Path::parse(path)?, is_legacy)?;
    Limit::new(layout).count(&matches)?;
    Ok(Printer::run(layout, |printer| write(printer, &matches, is_legacy)).into())
}

/// An object with a member for each valid path. One `$` path among them makes all of them answer as such.
fn get_several(root: &Json, paths: &[&str], layout: Layout) -> Result<Reply> {
    let (is_legacy, mut limit) = (paths.iter().all(|path| Path::is_legacy(path)), Limit::new(layout));
    let (mut seen, mut members) = (foldhash::HashSet::default(), Vec::new());
    for text in paths.iter().filter(|text| seen.insert(**text)) {
        let Some(path) = Path::parse_if_valid(text)? else { continue };
        let matches = select(root, &path, is_legacy)?;
        limit.count(&matches)?;
        members.push((text.as_bytes(), matches));
    }
    let member = |printer: &mut Printer, matches| write(printer, &matches, is_legacy);
    Ok(Printer::run(layout, |printer| printer.members(members.into_iter(), member)).into())
}

fn get_expanded(root: &Json, paths: &[&str], format: Format, layout: Layout) -> Result<Reply> {
    let mut limit = Limit::new(layout);
    let for_path = |text: &&str| {
        let Some(path) = Path::parse_if_valid(text)? else { return Ok(Reply::EMPTY) };
        let matches = path.select(root)?;
        limit.count(&matches)?;
        Ok(Reply::array(matches.iter().map(|value| format.reply(value, layout))))
    };
    paths.iter().map(for_path).collect::<Result<_>>().map(Reply::Array)
}

/// JSON.MGET key [key ...] path
pub fn mget(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (keys, text) = (args.take(args.remaining() - 1)?, args.text()?);
    let (path, is_legacy, mut limit) = (Path::parse_if_valid(text)?, Path::is_legacy(text), Limit::default());
    let roots = Vec::from_iter(keys.iter().map(|key| read(cx, key).ok().flatten().cloned()));
    let mut found = Vec::with_capacity(keys.len());
    for root in &roots {
        let matches = root.as_ref().zip(path.as_ref()).map(|(root, path)| select(root, path, is_legacy));
        let matches =
            matches.filter(|matches| !matches!(matches, Err(error) if *error == Json::NO_SUCH_PATH));
        let matches = matches.transpose()?;
        limit.count(matches.as_deref().unwrap_or_default())?;
        found.push(matches);
    }
    let text_of = |matches| Printer::run(Layout::default(), |printer| write(printer, &matches, is_legacy));
    Ok(Reply::array(found.into_iter().map(|matches| matches.map(text_of))))
}

/// What a command answers where it has nothing to describe.
pub struct Otherwise {
    /// Under a `$` path and under a legacy one.
    pub no_key: [Result<Reply>; 2],
    /// Under a legacy path, as is the next. None stands for nil, which hides an invalid path too.
    pub no_match: Option<Error>,
    pub wrong_type: Error,
}

impl Otherwise {
    pub const USUAL: Otherwise = Otherwise {
        no_key: [Err(NO_SUCH_KEY), Ok(Reply::Nil)],
        no_match: Some(Json::NO_SUCH_PATH),
        wrong_type: NOT_AN_ARRAY,
    };
}

/// Answers for each match of a `$` path, with nil where `describe` has nothing; for a legacy path's first.
pub fn describe(
    cx: &mut Context,
    (key, text): (&[u8], &str),
    otherwise: Otherwise,
    mut describe: impl FnMut(&Json) -> Option<Result<Reply>>,
) -> Result<Reply> {
    let (is_legacy, [under_dollar, under_legacy]) = (Path::is_legacy(text), otherwise.no_key);
    let Some(root) = read(cx, key)? else { return if is_legacy { under_legacy } else { under_dollar } };
    if !is_legacy {
        let matches = Path::parse(text)?.select(root)?;
        let each = matches.iter().map(|value| describe(value).unwrap_or(Ok(Reply::Nil)));
        return each.collect::<Result<_>>().map(Reply::Array);
    }
    let path =
        if otherwise.no_match.is_some() { Some(Path::parse(text)?) } else { Path::parse_if_valid(text)? };
    match path.map(|path| path.select(root)).transpose()?.unwrap_or_default().first() {
        Some(value) => describe(value).unwrap_or(Err(otherwise.wrong_type)),
        None => otherwise.no_match.map_or(Ok(Reply::Nil), Err),
    }
}

/// These commands take a path that is not UTF-8 for none.
fn key_and_path<'a>(mut args: Args<'a>) -> Result<(&'a [u8], &'a str)> {
    Ok((args.word()?, args.optional_path().unwrap_or(".")))
}

/// JSON.TYPE key [path]
pub fn type_name(cx: &mut Context, args: Args) -> Result<Reply> {
    let otherwise =
        Otherwise { no_key: [Ok(Reply::Nil), Ok(Reply::Nil)], no_match: None, ..Otherwise::USUAL };
    let reply = describe(cx, key_and_path(args)?, otherwise, |value| Some(Ok(value.type_name().into())))?;
    Ok(if cx.protocol() == Protocol::Resp3 { vec![reply].into() } else { reply })
}

/// JSON.ARRLEN key [path]
pub fn array_length(cx: &mut Context, args: Args) -> Result<Reply> {
    describe(cx, key_and_path(args)?, Otherwise::USUAL, |value| {
        matches!(value, Json::Array(_)).then(|| Ok(value.child_count().into()))
    })
}

/// JSON.STRLEN key [path]
pub fn string_length(cx: &mut Context, args: Args) -> Result<Reply> {
    describe(
        cx,
        key_and_path(args)?,
        Otherwise { wrong_type: EXPECTED_STRING, ..Otherwise::USUAL },
        |value| {
            if let Json::String(text) = value { Some(Ok(text.len().into())) } else { None }
        },
    )
}

/// JSON.OBJLEN key [path]
pub fn object_length(cx: &mut Context, args: Args) -> Result<Reply> {
    let wrong_type = Error::fixed("WRONGTYPE wrong type of path value - expected object");
    let otherwise = Otherwise { no_key: [Err(NOT_AN_OBJECT), Ok(Reply::Nil)], no_match: None, wrong_type };
    describe(cx, key_and_path(args)?, otherwise, |value| {
        matches!(value, Json::Object(_)).then(|| Ok(value.child_count().into()))
    })
}

/// JSON.OBJKEYS key [path]
pub fn object_names(cx: &mut Context, args: Args) -> Result<Reply> {
    let otherwise = Otherwise { no_match: None, wrong_type: NOT_AN_OBJECT, ..Otherwise::USUAL };
    let mut allowance = Allowance::default();
    describe(cx, key_and_path(args)?, otherwise, |value| {
        let Json::Object(object) = value else { return None };
        let allowed =
            allowance.spend(object.names().iter().map(|name| size_of::<Reply>() + name.len()).sum());
        Some(allowed.map(|()| Reply::array(object.names().iter().map(|name| &**name))))
    })
}

/// JSON.RESP key [path]
pub fn resp(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, path) = (args.next()?, args.optional_path()?);
    let Some(root) = read(cx, key)? else { return Ok(Reply::Nil) };
    let matches = select(root, &Path::parse(path)?, Path::is_legacy(path))?;
    Limit::default().count(&matches)?;
    Ok(if Path::is_legacy(path) {
        bracketed(&matches[0])
    } else {
        Reply::array(matches.iter().map(|value| bracketed(value)))
    })
}

/// JSON.DEBUG MEMORY key [path], and its other subcommands.
pub fn debug(cx: &mut Context, mut args: Args) -> Result<Reply> {
    match &*Keyword::new(args.text()?.as_bytes()) {
        b"MEMORY" => {
            let otherwise = Otherwise { no_key: [Ok(Reply::EMPTY), Ok(Reply::Int(0))], ..Otherwise::USUAL };
            describe(cx, key_and_path(args)?, otherwise, |value| Some(Ok(value.size().into())))
        }
        b"HELP" => Ok(Reply::array([
            "MEMORY <key> [path] - reports memory usage",
            "HELP                - this message",
        ])),
        b"DEFRAG_INFO" => Ok(Reply::map([("defrag_ended", 0), ("defrag_started", 0), ("keys_defrag", 0)])),
        _ => Err(Error::fixed("ERR unknown subcommand - try `JSON.DEBUG HELP`")),
    }
}
