//! FCALL and FUNCTION.

use super::libraries::{self, Libraries, Library};
use super::running::{Invocation, run};
use super::scripting;
use crate::commands::shared::subcommand_syntax;
use crate::engine::{Context, RunningScript};
use crate::protocol::{Args, Error, Reply, Result, glob};

/// FCALL and FCALL_RO function numkeys [key ...] [arg ...]
pub fn fcall<const READ_ONLY: bool>(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let function = scripting(&mut cx.state).libraries.function(args.next()?);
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
    let name = libraries::load(cx, args.next()?, !options.is_empty())?;
    cx.count_changes(1);
    Ok(name.into())
}

/// FUNCTION DELETE library-name
pub fn function_delete(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if !scripting(&mut cx.state).libraries.remove(args.next()?) {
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
    scripting(&mut cx.state).libraries = Libraries::default();
    cx.count_changes(1);
    Ok(Reply::OK)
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
    let libraries = scripting(&mut cx.state).libraries.all().filter(wanted);
    Ok(Reply::array(libraries.map(|library| describe(library, with_code))))
}

fn describe(library: &Library, with_code: bool) -> Reply {
    let functions = library.functions.iter().map(|function| {
        Reply::map([
            ("name", Reply::from(&function.name)),
            ("description", function.description.as_ref().into()),
            ("flags", Reply::set(function.flags.names().map(Reply::status))),
        ])
    });
    let code = with_code.then(|| ("library_code", Reply::from(&library.code.source)));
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
        Some(script) if !script.is_function => return Err(crate::commands::admission::busy(false)),
        script => script.as_ref().and_then(describe_running),
    };
    let libraries = &scripting(&mut cx.state).libraries;
    let counts = Reply::map([
        ("libraries_count", libraries.all().len()),
        ("functions_count", libraries.function_count()),
    ]);
    Ok(Reply::map([("running_script", running.into()), ("engines", Reply::map([("LUA", counts)]))]))
}

fn describe_running(function: &RunningScript) -> Option<Reply> {
    let paused = function.paused.as_ref()?;
    Some(Reply::map([
        ("name", Reply::from(&function.name)),
        ("command", Reply::array(paused.command.words())),
        ("duration_ms", Reply::Int(paused.since.elapsed().as_millis() as i64)),
    ]))
}
