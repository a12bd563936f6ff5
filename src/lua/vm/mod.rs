//! The border with Lua's C code. All of scripting's `unsafe` is in this folder.

#![allow(unsafe_code)]

mod debug;
mod guard;
mod hooks;
mod layout;
mod stack;

pub use debug::Frame;
pub use stack::{Function, Lua, Scalar, Type};

use std::ffi::c_int;
use std::ptr::{self, NonNull};

use mlua_sys as ffi;

use super::session::Session;
pub use guard::Exhausted;
use guard::Guard;

/// Lua's deepest nesting of calls fits in this. A thread with less left runs scripts on a stack of their own.
const STACK_NEEDED: usize = 1 << 20;
const OWN_STACK: usize = 8 << 20;
/// What unbounded recursion must leave for the commands and handlers that run at its deepest point.
const STACK_RESERVE: usize = 128 << 10;
/// Garbage beyond this is collected when a script ends, since no other script may come to do it.
const GARBAGE_ALLOWED: usize = 4 << 20;

/// A Lua value that is kept until it is released.
#[derive(Clone, Copy)]
pub struct Handle(c_int);

/// A Lua state and its guard.
pub struct Vm {
    state: NonNull<ffi::lua_State>,
    guard: NonNull<Guard>,
    collect_at: usize,
}

// SAFETY: the state and its guard are reached only through this `Vm`, and neither is tied to a thread.
unsafe impl Send for Vm {}

impl Vm {
    pub fn new() -> Vm {
        let guard = NonNull::from(Box::leak(Box::new(Guard::new())));
        // SAFETY: `allocate` gets the guard that it expects, which is freed only after the state.
        let state = unsafe { ffi::lua_newstate(guard::allocate, guard.as_ptr().cast()) };
        let state = NonNull::new(state).expect("out of memory");
        // SAFETY: the state is live.
        unsafe { ffi::lua_atpanic(state.as_ptr(), hooks::unprotected_error) };
        Vm { state, guard, collect_at: GARBAGE_ALLOWED }
    }

    fn guard(&self) -> &Guard {
        // SAFETY: the guard lives as long as `self`, and is only ever borrowed shared.
        unsafe { self.guard.as_ref() }
    }

    pub fn memory(&self) -> usize {
        self.guard().used()
    }

    /// For shallow work that runs none of a script's code.
    pub fn lua(&mut self) -> &mut Lua {
        // SAFETY: the state lives as long as the borrow of `self`.
        unsafe { Lua::new(self.state.as_ptr()) }
    }

    /// Does `work` with room on the stack for Lua's recursion. It is told the room that the caller has.
    #[inline]
    pub fn with_stack<T>(&mut self, work: impl FnOnce(&mut Lua, usize) -> T) -> T {
        let callers = stacker::remaining_stack().unwrap_or(STACK_NEEDED / 2);
        let work_within = |room: usize| {
            self.guard().leave_stack(room - STACK_RESERVE);
            work(self.lua(), callers)
        };
        let result = if callers >= STACK_NEEDED {
            work_within(callers.min(OWN_STACK))
        } else {
            stacker::grow(OWN_STACK, || work_within(OWN_STACK))
        };
        if self.memory() > self.collect_at {
            // SAFETY: the state is live, and no value in it has a finalizer.
            unsafe { ffi::lua_gc(self.state.as_ptr(), ffi::LUA_GCCOLLECT, 0) };
            self.collect_at = 2 * self.memory() + GARBAGE_ALLOWED;
        }
        result
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        // SAFETY: nothing uses the state after this, and nothing but the state uses the guard.
        unsafe {
            ffi::lua_close(self.state.as_ptr());
            drop(Box::from_raw(self.guard.as_ptr()));
        }
    }
}

impl Lua {
    #[inline]
    fn guard(&self) -> &Guard {
        // SAFETY: every state is made by `Vm::new`, whose allocator's argument is a guard that outlives it.
        unsafe { &*(*(*self.layout()).global).allocators_argument.cast() }
    }

    /// Calls a script's function under the limits of `session`. Either its one result or its error is left.
    #[inline]
    pub fn run(&mut self, session: &Session, arguments: i32, handler: i32) -> bool {
        self.guard().begin(ptr::from_ref(session).cast(), session.memory_limit);
        // This catches all unwinding, so `end` always withdraws the session.
        let returned = self.protected_call(arguments, 1, handler);
        if let Some(whose) = self.guard().end() {
            session.run_out_of_memory(whose);
        }
        if let Some(panic) = self.guard().panic.take() {
            std::panic::resume_unwind(panic);
        }
        returned
    }

    /// Lends the session of the running script.
    #[inline]
    pub fn session<T>(&self, work: impl FnOnce(&Session) -> T) -> T {
        // SAFETY: the pointer is set only during `run`, which borrows the session. `work` cannot keep it.
        work(unsafe { self.guard().session().cast::<Session>().as_ref() }.expect("no script is running"))
    }

    /// Counts `ticks` steps of work, and lets the script be paused or ended if it is time.
    #[inline]
    pub fn tick(&self, ticks: isize) {
        if self.guard().spend(ticks) {
            hooks::redlet_poll(self);
        }
    }

    /// Ends the script if `bytes` more would take it past its memory limit.
    #[inline]
    pub fn check_memory(&self, bytes: usize) {
        if !self.guard().admits_output(bytes) {
            hooks::redlet_poll(self);
        }
    }

    /// Whether there is room to recurse once more and push `slots` values.
    #[inline]
    pub fn has_room(&self, slots: i32) -> bool {
        self.guard().has_stack() && self.reserve(slots)
    }

    /// Pops a value and keeps it.
    pub fn keep(&mut self) -> Handle {
        // SAFETY: the state is live and has a value on its stack.
        Handle(unsafe { ffi::luaL_ref(self.state(), ffi::LUA_REGISTRYINDEX) })
    }

    #[inline]
    pub fn push_kept(&self, handle: Handle) {
        self.get_item(ffi::LUA_REGISTRYINDEX, handle.0);
    }

    pub fn release(&self, handle: Handle) {
        // SAFETY: the state is live.
        unsafe { ffi::luaL_unref(self.state(), ffi::LUA_REGISTRYINDEX, handle.0) }
    }
}

/// The processor time that this process has used.
pub fn cpu_seconds() -> f64 {
    hooks::redlet_cpu_seconds()
}

/// C's `strtod`: the number at the start of `text`, and its length.
pub fn strtod(text: &[u8]) -> (f64, usize) {
    let (text, mut end) = ([text, b"\0"].concat(), ptr::null_mut());
    // SAFETY: `text` ends in a zero byte.
    let number = unsafe { hooks::strtod(text.as_ptr().cast(), &mut end) };
    (number, end.addr() - text.as_ptr().addr())
}
