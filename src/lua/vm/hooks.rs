//! The functions that lua.c calls, and those that it adds.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::{ptr, slice};

use mlua_sys::lua_State;

use super::Lua;
use super::debug::{Frame, Step};
use crate::lua::coverage::Branch;
use crate::lua::number;
use crate::protocol::{Error, quick_hash};

/// The size of the buffer that Lua formats a number into.
const NUMBER_BUFFER: usize = 32;

unsafe extern "C-unwind" {
    pub fn redlet_freeze(state: *mut lua_State, index: c_int, frozen: c_int);
    pub fn redlet_plain_array_size(state: *mut lua_State, index: c_int) -> c_int;
    pub fn redlet_next(state: *mut lua_State, index: c_int, position: c_int) -> c_int;
    pub fn redlet_add_field(state: *mut lua_State, count: c_int) -> c_int;
    pub fn redlet_set_string(state: *mut lua_State, at: c_int, bytes: *const u8, length: usize);
    pub fn redlet_add_item(state: *mut lua_State, count: c_int);
    pub fn redlet_steps(state: *mut lua_State, visit: extern "C" fn(*mut c_void, &Step), data: *mut c_void);
    pub fn redlet_pin(bytes: *const u8, pinned: c_int) -> c_int;
    pub fn redlet_push_placed(state: *mut lua_State, message: *const u8, length: usize);
    pub safe fn redlet_cpu_seconds() -> f64;
    fn redlet_halt(state: *mut lua_State);
    pub fn strtod(text: *const c_char, end: *mut *mut c_char) -> f64;
}

/// What unwinds when Lua raises an error. The error itself is on Lua's stack.
struct Raised;

#[unsafe(no_mangle)]
extern "C-unwind" fn redlet_throw() -> ! {
    panic::resume_unwind(Box::new(Raised))
}

/// Growing the stack of a suspended coroutine can fail outside any protected call of that coroutine.
pub extern "C-unwind" fn unprotected_error(_: *mut lua_State) -> c_int {
    redlet_throw()
}

/// Returns whether `body` unwound.
#[unsafe(no_mangle)]
extern "C" fn redlet_try(
    lua: &Lua,
    body: extern "C-unwind" fn(&Lua, *mut c_void),
    data: *mut c_void,
) -> c_int {
    let Err(cause) = panic::catch_unwind(AssertUnwindSafe(|| body(lua, data))) else { return 0 };
    let guard = lua.guard();
    if !cause.is::<Raised>() && !guard.session().is_null() {
        guard.panic.set(Some(cause));
        guard.poll_at_once();
        lua.session(|session| session.stop(Error::fixed("ERR internal error"), Vec::new));
    }
    1
}

/// Pauses the script if that is due. Once it has been stopped, raises at every tick, so no `pcall` holds it.
#[cold]
#[unsafe(no_mangle)]
pub extern "C-unwind" fn redlet_poll(lua: &Lua) {
    let guard = lua.guard();
    if guard.session().is_null() {
        return;
    }
    let stopped = lua.session(|session| {
        if let Some(whose) = guard.exhausted() {
            session.stop(session.memory_error(whose), || lua.frames(0));
        } else if !session.is_stopped() && guard.pace() {
            let paused = session.host().pause();
            paused.unwrap_or_else(|error| session.stop(error, || from_lua_code(lua.frames(0))));
            guard.resume();
        }
        session.is_stopped()
    });
    if stopped {
        guard.poll_at_once();
        // SAFETY: a session is set, so this is inside the protected call in `run`.
        unsafe { redlet_halt(lua.state()) }
    }
}

/// Redis can end a script only in its own code, so that is where the error says it was.
fn from_lua_code(mut frames: Vec<Frame>) -> Vec<Frame> {
    frames.drain(..frames.iter().position(|frame| frame.line > 0).unwrap_or(0));
    frames
}

#[unsafe(no_mangle)]
unsafe extern "C" fn redlet_count_branch(lua: &Lua, chunk: *const c_char, function: u32, from: u32, to: u32) {
    // SAFETY: Lua passes the name of the running function's chunk, which ends in a zero byte.
    let chunk = unsafe { CStr::from_ptr(chunk) };
    lua.session(|session| session.count(chunk, |counts| counts.add_branch(Branch { function, from, to })));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn redlet_write_number(out: *mut [u8; NUMBER_BUFFER], value: f64) {
    let text = number::general(value, number::PRECISION);
    // SAFETY: Lua passes a buffer of this size, and the text is at most 21 bytes.
    unsafe {
        ptr::copy_nonoverlapping(text.as_ptr(), out.cast(), text.len());
        out.cast::<u8>().add(text.len()).write(0);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn redlet_read_number(text: *const c_char, end: *mut *const c_char) -> f64 {
    // SAFETY: Lua passes a string that ends in a zero byte and a place for the end, which is within it.
    unsafe {
        let (value, length) = number::read(CStr::from_ptr(text).to_bytes());
        end.write(text.add(length));
        value
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn redlet_hash(text: *const u8, length: usize) -> u32 {
    // SAFETY: Lua passes the bytes of a string.
    if length == 0 { 0 } else { quick_hash(unsafe { slice::from_raw_parts(text, length) }) as u32 }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn redlet_find(
    text: *const u8,
    length: usize,
    wanted: *const u8,
    size: usize,
) -> *const u8 {
    // SAFETY: both are parts of Lua strings, with their lengths.
    let (text, wanted) =
        unsafe { (slice::from_raw_parts(text, length), slice::from_raw_parts(wanted, size)) };
    memchr::memmem::find(text, wanted).map_or(ptr::null(), |at| text[at..].as_ptr())
}
