//! The `redis` table.

use std::ffi::CStr;

use super::{Functions, add, add_texts, register};
use crate::lua::from_reply::{self, wrapped};
use crate::lua::number::to_int;
use crate::lua::sandbox::{Kind, Release};
use crate::lua::vm::{Lua, Scalar, Type};
use crate::lua::{sha1hex, until_zero};
use crate::protocol::{Argv, Bytes, Error, Protocol, Reply, Result, number};

/// The field that marks an error table as having come from a command.
pub const ALREADY_COUNTED: &CStr = c"ignore_error_stats_update";

/// A command can be slow, so it brings the next poll nearer than a jump does.
const TICKS_PER_COMMAND: isize = 16;

/// Messages wait in memory until the script ends.
const LONGEST_LOG_MESSAGE: usize = 16 << 10;

const RUNNING: Functions = &[
    (c"call", call),
    (c"pcall", pcall),
    (c"error_reply", error_reply),
    (c"status_reply", status_reply),
    (c"sha1hex", hash),
    (c"setresp", setresp),
    (c"set_repl", set_repl),
    (c"acl_check_cmd", acl_check_cmd),
];
const EVAL_ONLY: Functions =
    &[(c"replicate_commands", replicate_commands), (c"breakpoint", breakpoint), (c"debug", debug)];
const LOG_LEVELS: &[(&CStr, u8)] =
    &[(c"LOG_DEBUG", 0), (c"LOG_VERBOSE", 1), (c"LOG_NOTICE", 2), (c"LOG_WARNING", 3)];
const REPLICATION: &[(&CStr, u8)] =
    &[(c"REPL_NONE", 0), (c"REPL_AOF", 1), (c"REPL_SLAVE", 2), (c"REPL_REPLICA", 2), (c"REPL_ALL", 3)];

pub fn push(lua: &mut Lua, kind: Kind, release: Release) {
    push_common(lua, release);
    add(lua, RUNNING);
    add_numbers(lua, REPLICATION);
    if kind == Kind::Scripts {
        add(lua, EVAL_ONLY);
    }
}

pub fn push_for_loading(lua: &mut Lua, release: Release) {
    push_common(lua, release);
    add(lua, &[(c"register_function", register::register_function)]);
}

fn push_common(lua: &mut Lua, [major, minor, patch]: Release) {
    lua.push_table(0, 32);
    add(lua, &[(c"log", log)]);
    add_numbers(lua, LOG_LEVELS);
    add_texts(lua, &[(c"REDIS_VERSION", &format!("{major}.{minor}.{patch}"))]);
    lua.push_number(u32::from_be_bytes([0, major, minor, patch]));
    lua.set_field(c"REDIS_VERSION_NUM");
}

fn add_numbers(lua: &mut Lua, numbers: &[(&CStr, u8)]) {
    for &(name, value) in numbers {
        lua.push_number(value);
        lua.set_field(name);
    }
}

/// Pushes `{err = text}`. The first word is the error's code, so a lone word gets "ERR" before it.
fn push_error(lua: &mut Lua, text: &[u8]) {
    let (code, mut message) =
        memchr::memchr(b' ', text).map_or((&b"ERR "[..], text), |at| text.split_at(at + 1));
    while let [b'\r' | b'\n', rest @ ..] | [rest @ .., b'\r' | b'\n'] = message {
        message = rest;
    }
    wrapped(lua, c"err", |lua| lua.push_bytes(&[code, message].concat()));
}

pub fn push_command_error(lua: &mut Lua, error: &Error) {
    push_error(lua, error.text());
    lua.push_bool(true);
    lua.set_field(ALREADY_COUNTED);
}

/// Raises an error table, which unlike a string gets no position put before it.
pub fn raise(lua: &mut Lua, text: impl AsRef<[u8]>) -> ! {
    push_error(lua, text.as_ref());
    lua.raise()
}

/// A number as a command's argument.
fn format_argument(value: f64) -> Bytes {
    match value {
        0.0 => Bytes::short(b"0"),
        _ if value.is_nan() && value.is_sign_negative() => Bytes::short(b"-nan"),
        _ => number::format_double(value),
    }
}

/// Calls `work` with the command that the arguments spell, if they do.
#[inline(always)]
fn with_command<T>(lua: &Lua, work: impl FnOnce(Argv) -> Result<T>) -> Result<T> {
    let (mut buffers, mut numbers) = ([itoa::Buffer::new(); 4], Vec::new());
    let (mut buffers, mut size) = (buffers.iter_mut(), 0);
    let (mut few, mut many, count): ([&[u8]; 8], _, _) = ([&[]; _], Vec::new(), lua.top());
    let words = few.get_mut(..count as usize).unwrap_or_else(|| {
        many.resize(count as usize, &[][..]);
        &mut many
    });
    for (at, word) in words.iter_mut().enumerate() {
        *word = match lua.scalar(at as i32 - count) {
            Scalar::String(word) => word,
            Scalar::Number(value) => {
                match number::as_integer(value).and_then(|whole| Some(buffers.next()?.format(whole))) {
                    Some(digits) => digits.as_bytes(),
                    None => {
                        numbers.push((at, format_argument(value)));
                        &[]
                    }
                }
            }
            Scalar::Other => {
                return Err(Error::fixed("ERR Lua redis lib command arguments must be strings or integers"));
            }
        };
        size += word.len();
    }
    if words.is_empty() {
        return Err(Error::fixed("ERR Please specify at least one argument for this redis lib call"));
    }
    // The same long string can be passed thousands of times.
    lua.check_memory(size);
    numbers.iter().for_each(|(at, text)| words[*at] = text);
    work(words)
}

/// Pushes the command's reply. Returns false if that is an error.
#[inline]
fn run_command(lua: &mut Lua) -> bool {
    lua.tick(TICKS_PER_COMMAND);
    let (protocol, mut is_spelt) = (lua.session(|session| session.protocol.get()), false);
    // It is read where it lies, because to move what has just been made stalls the processor.
    let result = with_command(lua, |command| {
        is_spelt = true;
        lua.session(|session| session.host().call(command, protocol))
    });
    match &result {
        Err(error) if !is_spelt => push_error(lua, error.text()),
        Err(error) | Ok(Reply::Error(error)) => push_command_error(lua, error),
        Ok(reply) => {
            lua.set_top(0);
            if lua.results_unused() {
                lua.push_nil()
            } else {
                from_reply::push(lua, reply, protocol)
            }
            if reply.is_flat() {
                std::mem::forget(result);
            }
            return true;
        }
    }
    false
}

extern "C-unwind" fn call(lua: &mut Lua) -> i32 {
    if run_command(lua) { 1 } else { lua.raise() }
}

extern "C-unwind" fn pcall(lua: &mut Lua) -> i32 {
    run_command(lua);
    1
}

extern "C-unwind" fn acl_check_cmd(lua: &mut Lua) -> i32 {
    match with_command(lua, |command| lua.session(|session| session.host().permits(command))) {
        Ok(permitted) => lua.push_bool(permitted),
        Err(error) => raise(lua, error.text()),
    }
    1
}

/// Calls `push_reply` with the one string argument; for anything else pushes an error table.
fn reply_of_text(lua: &mut Lua, push_reply: impl FnOnce(&mut Lua, &[u8])) -> i32 {
    if lua.top() == 1 && lua.type_of(1) == Type::String {
        lua.with_bytes_argument(1, push_reply);
    } else {
        push_error(lua, b"ERR wrong number or type of arguments");
    }
    1
}

extern "C-unwind" fn error_reply(lua: &mut Lua) -> i32 {
    reply_of_text(lua, |lua, text| push_error(lua, until_zero(text.strip_prefix(b"-").unwrap_or(text))))
}

extern "C-unwind" fn status_reply(lua: &mut Lua) -> i32 {
    reply_of_text(lua, |lua, _| wrapped(lua, c"ok", |lua| lua.push_copy(1)))
}

extern "C-unwind" fn hash(lua: &mut Lua) -> i32 {
    if lua.top() != 1 {
        raise(lua, Error::ARITY.text());
    }
    lua.push_bytes(&sha1hex(lua.bytes(1).unwrap_or_default()));
    1
}

extern "C-unwind" fn log(lua: &mut Lua) -> i32 {
    if lua.top() < 2 {
        raise(lua, "ERR redis.log() requires two arguments or more.");
    }
    if !lua.is_numeric(1) {
        raise(lua, "ERR First argument must be a number (log level).");
    }
    let level @ 0..=3 = to_int(lua.number(1)) else { raise(lua, "ERR Invalid log level.") };
    let words: Vec<_> = (2..=lua.top()).filter_map(|at| lua.bytes(at)).collect();
    let spaced = words.iter().flat_map(|word| b" ".iter().chain(*word));
    let message = spaced.skip(1).take(LONGEST_LOG_MESSAGE).copied().collect();
    lua.session(|session| session.host().log(level as u8, message));
    0
}

extern "C-unwind" fn setresp(lua: &mut Lua) -> i32 {
    if lua.top() != 1 {
        raise(lua, "ERR redis.setresp() requires one argument.");
    }
    let protocol = match to_int(lua.number(1)) {
        2 => Protocol::Resp2,
        3 => Protocol::Resp3,
        _ => raise(lua, "ERR RESP version must be 2 or 3."),
    };
    lua.session(|session| session.protocol.set(protocol));
    0
}

/// There is no append-only file, so only the flag for replicas counts.
extern "C-unwind" fn set_repl(lua: &mut Lua) -> i32 {
    const REPL_REPLICA: i32 = 2;
    if lua.top() != 1 {
        raise(lua, "ERR redis.set_repl() requires one argument.");
    }
    let flags = to_int(lua.number(1));
    if !(0..=3).contains(&flags) {
        raise(lua, "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
    }
    lua.session(|session| session.host().set_replicating(flags & REPL_REPLICA != 0));
    0
}

/// Since Redis 7 this only says yes.
extern "C-unwind" fn replicate_commands(lua: &mut Lua) -> i32 {
    lua.push_bool(true);
    1
}

/// Outside Redis's debugger this answers false.
extern "C-unwind" fn breakpoint(lua: &mut Lua) -> i32 {
    lua.push_bool(false);
    1
}

/// Outside Redis's debugger this does nothing.
extern "C-unwind" fn debug(_: &mut Lua) -> i32 {
    0
}
