//! The explanation that goes with a script's error: the failing line, the call stack and a hint.

use super::Kind;
use super::failure::Failure;
use super::vm::Frame;
use crate::protocol::text;

const LONGEST_LINE: usize = 200;
const UNKNOWN_GLOBAL: &str = "nonexistent global variable '";

pub fn for_failure(failure: &Failure, source: &[u8], kind: Kind) -> Option<String> {
    let own = |frame: &&Frame| frame.source == kind.chunk_name().to_bytes();
    let number = failure.frames.iter().find(own)?.line;
    let line = line_of(source, number)?;
    let mut note = format!("{}\nLua call stack, innermost first:", show_line(number, &line));
    failure.frames.iter().filter_map(show_frame).for_each(|frame| note.extend(["\n    ", &frame]));
    Some(with_hint(note, run_time_hint(&text(&failure.message), &line, kind)))
}

/// `message` is the compiler's: "user_script:3: unexpected symbol near ...".
pub fn for_syntax_error(message: &[u8], source: &[u8]) -> Option<String> {
    let number = text(message).split(':').nth(1)?.parse().ok()?;
    let line = line_of(source, number)?;
    Some(with_hint(show_line(number, &line), syntax_hint(&line).map(String::from)))
}

fn with_hint(note: String, hint: Option<String>) -> String {
    match hint {
        Some(hint) => format!("{note}\nHint: {hint}"),
        None => note,
    }
}

fn line_of(source: &[u8], number: i32) -> Option<String> {
    let source = text(source).replace("\r\n", "\n");
    Some(source.split(['\n', '\r']).nth(usize::try_from(number - 1).ok()?)?.trim().to_owned())
}

fn shortened(line: &str) -> String {
    match line.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line.to_owned(),
    }
}

fn show_line(number: i32, line: &str) -> String {
    format!("Line {number} of the script:\n    {}", shortened(line))
}

fn show_frame(frame: &Frame) -> Option<String> {
    let function = frame.function.as_deref().map(text);
    if frame.is_native {
        return function.map(|name| format!("built-in function '{name}'"));
    }
    if frame.line < 0 {
        return Some("(tail call)".to_owned());
    }
    let chunk =
        shortened(text(&frame.source).trim_start_matches(['@', '=']).lines().next().unwrap_or_default());
    let inside = function.map(|name| format!(", in function '{name}'")).unwrap_or_default();
    Some(format!("{chunk}:{}{inside}", frame.line))
}

fn syntax_hint(line: &str) -> Option<&'static str> {
    Some(if line.contains(['\u{2018}', '\u{2019}', '\u{201c}', '\u{201d}']) {
        "this line has typographic quotes, as pasted from a web page. Lua needs ' or \"."
    } else if line.starts_with('\u{feff}') {
        "the script starts with a byte order mark. Read its file with encoding=\"utf-8-sig\"."
    } else if line.contains('\u{a0}') {
        "this line has a no-break space, as pasted from a web page. Type a plain space in its place."
    } else if line.contains("!=") {
        "Lua writes \"not equal\" as ~=."
    } else {
        return None;
    })
}

fn run_time_hint(message: &str, line: &str, kind: Kind) -> Option<String> {
    if let Some((_, rest)) = message.split_once(UNKNOWN_GLOBAL) {
        return global_hint(rest.trim_end_matches('\''), kind);
    }
    if message.ends_with("Attempt to modify a readonly table") {
        let name = assigned_global(line)?;
        return Some(format!("scripts cannot create globals. Declare '{name}' with `local`."));
    }
    let hint = if message.ends_with("arguments must be strings or integers") {
        "an argument is nil, a boolean or a table. A missing KEYS or ARGV item is nil; a missing value is false."
    } else if message.ends_with("compare string with number")
        || message.ends_with("compare number with string")
    {
        "KEYS, ARGV and stored values are strings. Convert one with tonumber()."
    } else {
        return None;
    };
    Some(hint.to_owned())
}

fn global_hint(name: &str, kind: Kind) -> Option<String> {
    let upper = name.to_ascii_uppercase();
    Some(match (upper.as_str(), kind) {
        ("KEYS" | "ARGV", Kind::Scripts) => format!("names are case-sensitive. Write {upper}, not {name}."),
        ("ARGS", Kind::Scripts) => "a script's arguments are in ARGV.".to_owned(),
        ("KEYS" | "ARGV", Kind::Functions) => {
            "a function gets its keys and arguments as parameters.".to_owned()
        }
        ("PRINT", _) => "scripts cannot print. Use redis.log(redis.LOG_WARNING, ...).".to_owned(),
        _ => return None,
    })
}

/// The first plain name that `line` assigns to, or defines as a function, with no `local` before it.
fn assigned_global(line: &str) -> Option<&str> {
    let in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let mut words = line.split(|letter| !in_name(letter)).filter(|word| !word.is_empty());
    words.find(|word| {
        let start = word.as_ptr().addr() - line.as_ptr().addr();
        let (before, after) = (line[..start].trim_end(), line[start + word.len()..].trim_start());
        match before.strip_suffix("function") {
            Some(before) => after.starts_with('(') && !before.trim_end().ends_with("local"),
            None => {
                let declared = ["local", "for", ".", "{", ","].iter().any(|end| before.ends_with(end));
                !declared && after.starts_with('=') && !after.starts_with("==")
            }
        }
    })
}
