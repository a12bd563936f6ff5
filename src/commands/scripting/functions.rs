//! FCALL and FUNCTION.

use super::running::{Invocation, run};
use super::{library_sources, loading};
use crate::commands::shared::subcommand_syntax;
use crate::dispatch::admission;
use crate::engine::scripting::{Libraries, Library, Policy};
use crate::engine::{Context, RunningScript};
use crate::protocol::{Args, Error, Reply, Result, glob};
use crate::rdb::payload::{self, NotALibrary};

/// FCALL and FCALL_RO function numkeys [key ...] [arg ...]
pub fn fcall<const READ_ONLY: bool>(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let function = cx.state.scripting().libraries.function(args.next()?);
    let function = function.ok_or(Error::fixed("ERR Function not found"))?;
    let keys = args.int_or(i64::MIN..=i64::MAX, "ERR Bad number of keys provided")?;
    run(cx, &function, Invocation::new(args, keys, READ_ONLY)?)
}

/// FUNCTION LOAD [REPLACE] function-code
pub fn function_load(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let options = args.take(args.remaining() - 1)?;
    if let Some(option) = options.iter().find(|option| !option.eq_ignore_ascii_case(b"REPLACE")) {
        return Err(Error::quoting("ERR Unknown option given: ", option, ""));
    }
    let name = loading::load(cx, args.next()?, !options.is_empty())?;
    cx.count_changes(1);
    Ok(name.into())
}

/// FUNCTION DELETE library-name
pub fn function_delete(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if !cx.state.scripting().libraries.remove(args.next()?) {
        return Err(Error::fixed("ERR Library not found"));
    }
    cx.count_changes(1);
    Ok(Reply::OK)
}

/// FUNCTION FLUSH [ASYNC | SYNC]
pub fn function_flush(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if args.remaining() > 1 {
        return Err(subcommand_syntax(&args));
    }
    if !matches!(args.keyword().as_deref(), None | Some(b"ASYNC" | b"SYNC")) {
        return Err(Error::fixed("ERR FUNCTION FLUSH only supports SYNC|ASYNC option"));
    }
    cx.state.scripting().libraries = Libraries::default();
    cx.count_changes(1);
    Ok(Reply::OK)
}

/// FUNCTION DUMP
pub fn function_dump(cx: &mut Context, _: Args) -> Result<Reply> {
    let sources = library_sources(cx);
    Ok(payload::of_libraries(
        sources.iter().map(|source| &source[..]),
        cx.state.options.version.dump_format(),
    )
    .into())
}

/// FUNCTION RESTORE serialized-value [FLUSH | APPEND | REPLACE]
pub fn function_restore(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if args.remaining() > 2 {
        return Err(subcommand_syntax(&args));
    }
    let serialized = args.next()?;
    let policy = match args.keyword().as_deref() {
        None | Some(b"APPEND") => Policy::Append,
        Some(b"REPLACE") => Policy::Replace,
        Some(b"FLUSH") => Policy::Flush,
        _ => {
            return Err(Error::fixed(
                "ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.",
            ));
        }
    };
    let mut data =
        payload::open(serialized, cx.state.options.version.dump_format()).ok_or(Error::BAD_PAYLOAD)?;
    let sources = std::iter::from_fn(|| payload::next_library(&mut data).map_err(not_a_library).transpose());
    loading::restore(cx, sources, policy)?;
    cx.count_changes(1);
    Ok(Reply::OK)
}

fn not_a_library(found: NotALibrary) -> Error {
    Error::fixed(match found {
        NotALibrary::EarlyForm => "ERR Pre-GA function format not supported",
        NotALibrary::OtherData => "ERR given type is not a function",
        NotALibrary::Damaged(_) => "ERR Failed loading library payload",
    })
}

/// FUNCTION LIST [LIBRARYNAME pattern] [WITHCODE]
pub fn function_list(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (mut pattern, mut with_code) = (None, false);
    while let Some(option) = args.keyword() {
        match &*option {
            b"WITHCODE" if !with_code => with_code = true,
            b"LIBRARYNAME" if pattern.is_none() => {
                pattern =
                    Some(args.optional().ok_or(Error::fixed("ERR library name argument was not given"))?);
            }
            _ => return Err(Error::quoting("ERR Unknown argument ", option.as_typed, "")),
        }
    }
    let wanted =
        |library: &&Library| pattern.is_none_or(|pattern| glob::matches_any_case(pattern, &library.name));
    let libraries = cx.state.scripting().libraries.all().filter(wanted);
    Ok(Reply::array(libraries.map(|library| describe(library, with_code))))
}

fn describe(library: &Library, with_code: bool) -> Reply {
    let functions = library.functions.iter().map(|function| {
        Reply::map([
            ("name", Reply::from(&*function.name)),
            ("description", function.description.as_ref().into()),
            ("flags", Reply::set(function.flags.names().map(Reply::status))),
        ])
    });
    let code = with_code.then(|| ("library_code", Reply::from(&library.source)));
    let fields = [
        ("library_name", Reply::from(&library.name)),
        ("engine", "LUA".into()),
        ("functions", Reply::array(functions)),
    ];
    Reply::map(fields.into_iter().chain(code))
}

/// FUNCTION STATS
pub fn function_stats(cx: &mut Context, _: Args) -> Result<Reply> {
    let running = match &cx.state.script {
        Some(script) if !script.is_function => return Err(admission::busy(false)),
        script => script.as_ref().and_then(describe_running),
    };
    let libraries = &cx.state.scripting().libraries;
    let counts = Reply::map([
        ("libraries_count", libraries.all().len()),
        ("functions_count", libraries.function_count()),
    ]);
    Ok(Reply::map([("running_script", running.into()), ("engines", Reply::map([("LUA", counts)]))]))
}

fn describe_running(function: &RunningScript) -> Option<Reply> {
    let paused = function.paused.as_ref()?;
    Some(Reply::map([
        ("name", Reply::from(&*function.name)),
        ("command", Reply::array(paused.command.words())),
        ("duration_ms", Reply::Int(paused.since.elapsed().as_millis() as i64)),
    ]))
}
