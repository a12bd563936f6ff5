//! The beginnings of Lua's own structures, as in lstate.h and lobject.h.
//!
//! A call into C cannot be inlined, and would cost several times as much as reading one value from the stack.

use std::ffi::{c_int, c_uint, c_void};
use std::slice;

use mlua_sys as ffi;

#[repr(C)]
pub struct State {
    _next: *const c_void,
    _tags: [u8; 3],
    pub top: *mut Value,
    pub base: *mut Value,
    pub global: *const Global,
    pub call: *const CallInfo,
}

#[repr(C)]
pub struct Global {
    _strings: StringTable,
    _allocator: ffi::lua_Alloc,
    pub allocators_argument: *const c_void,
}

#[repr(C)]
struct StringTable {
    _chains: *const c_void,
    _counts: [c_int; 2],
}

#[repr(C)]
pub struct CallInfo {
    _base_and_function: [*const Value; 2],
    /// The end of the room that the running function has on the stack.
    pub top: *mut Value,
    _saved_counter: *const c_void,
    pub wanted_results: c_int,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Value {
    payload: Payload,
    tag: c_int,
}

#[repr(C)]
#[derive(Clone, Copy)]
union Payload {
    string: *const StringHeader,
    number: f64,
    truth: c_int,
}

/// The string's bytes follow it.
#[repr(C, align(8))]
struct StringHeader {
    _next: *const c_void,
    _tags: [u8; 3],
    _hashes: [c_uint; 2],
    length: usize,
}

impl Value {
    pub const ABSENT: Value = Value { tag: ffi::LUA_TNONE, ..Value::NIL };
    pub const NIL: Value = Value { payload: Payload { number: 0.0 }, tag: ffi::LUA_TNIL };

    #[inline(always)]
    pub fn of_number(number: f64) -> Value {
        Value { payload: Payload { number }, tag: ffi::LUA_TNUMBER }
    }

    #[inline(always)]
    pub fn of_bool(truth: bool) -> Value {
        Value { payload: Payload { truth: truth.into() }, tag: ffi::LUA_TBOOLEAN }
    }

    #[inline(always)]
    pub fn tag(&self) -> c_int {
        self.tag
    }

    #[inline(always)]
    pub fn number(&self) -> Option<f64> {
        // SAFETY: the tag says which field is set.
        if self.tag == ffi::LUA_TNUMBER { Some(unsafe { self.payload.number }) } else { None }
    }

    #[inline(always)]
    pub fn truth(&self) -> bool {
        // SAFETY: as in `number`.
        self.tag > ffi::LUA_TNIL && (self.tag != ffi::LUA_TBOOLEAN || unsafe { self.payload.truth } != 0)
    }

    /// # Safety
    /// The value stays on the stack for `'a`.
    #[inline(always)]
    pub unsafe fn string<'a>(&self) -> Option<&'a [u8]> {
        // SAFETY: as in `number`. The collector spares what is on the stack.
        (self.tag == ffi::LUA_TSTRING).then(|| unsafe {
            slice::from_raw_parts(self.payload.string.add(1).cast(), (*self.payload.string).length)
        })
    }
}
