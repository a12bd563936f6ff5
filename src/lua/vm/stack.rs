//! Lua's stack, as the libraries and conversions use it.
//!
//! Lua's errors unwind, so any method here may "panic" back to the nearest protected call. The users of
//! this type, all of them in src/lua, keep the rules of Lua's C API:
//! - an index names a value that is there, and of the type that the method takes;
//! - a function pushes no more than 20 values without asking `has_room`.
//!
//! Debug builds assert both.
//!
//! The collector may free a string once it has left the stack. So a string borrows the `Lua` that it was
//! read from, and every method that can take a value off the stack needs `&mut self`.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, CString, c_int};
use std::marker::PhantomData;
use std::{mem, ptr, slice};

use mlua_sys as ffi;

use super::hooks;
use super::layout::{State, Value};
use crate::lua::{number, until_zero};

/// A function that scripts can call. It returns how many results it has pushed.
pub type Function = extern "C-unwind" fn(&mut Lua) -> i32;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    /// Beyond the last argument.
    Absent,
    Nil,
    Boolean,
    /// `cjson.null` is the only such value that a script can hold.
    Userdata,
    Number,
    String,
    Table,
    Function,
    Thread,
}

pub enum Scalar<'a> {
    String(&'a [u8]),
    Number(f64),
    Other,
}

/// The running function's stack. A reference to it is the `lua_State` pointer itself.
#[repr(C)]
pub struct Lua(UnsafeCell<[u8; 0]>, PhantomData<*mut ffi::lua_State>);

/// Calls a function of the C API on this state.
macro_rules! api {
    ($lua:ident.$($function:ident)::+($($argument:expr),*)) => {{
        // SAFETY: the state is live while it is borrowed, and callers keep the rules at the top of this file.
        unsafe { $($function)::+($lua.state(), $($argument),*) }
    }};
}

impl Lua {
    pub const GLOBALS: i32 = ffi::LUA_GLOBALSINDEX;
    pub const ALL_RESULTS: i32 = ffi::LUA_MULTRET;

    /// # Safety
    /// `state` belongs to a `Vm` and is live for `'a`, in which nothing else pops from its running function.
    pub(super) unsafe fn new<'a>(state: *mut ffi::lua_State) -> &'a mut Lua {
        // SAFETY: a `Lua` has no size, so the reference claims none of the state's memory.
        unsafe { &mut *state.cast() }
    }

    pub(super) fn state(&self) -> *mut ffi::lua_State {
        self.0.get().cast()
    }

    #[inline(always)]
    pub(super) fn layout(&self) -> *mut State {
        self.0.get().cast()
    }

    /// The running function's values, until the next is pushed or popped.
    #[inline(always)]
    fn values(&self) -> *const [Value] {
        // SAFETY: the state is live, and both point into its stack.
        unsafe {
            let &State { base, top, .. } = &*self.layout();
            ptr::slice_from_raw_parts(base, top.offset_from_unsigned(base))
        }
    }

    #[inline(always)]
    fn value(&self, index: i32) -> Value {
        debug_assert!(index != 0 && index >= -self.top(), "{index} is not on the stack");
        // SAFETY: an index from the top names a value that is there, and one from the bottom is checked.
        unsafe {
            match index {
                ..0 => *(*self.layout()).top.offset(index as isize),
                _ => (&*self.values()).get(index as usize - 1).copied().unwrap_or(Value::ABSENT),
            }
        }
    }

    /// For a value that the collector has nothing to do with.
    #[inline(always)]
    fn push(&self, value: Value) {
        // SAFETY: callers push no more than there is room for.
        unsafe {
            let state = self.layout();
            debug_assert!((*state).top < (*(*state).call).top, "the stack has no room");
            (*state).top.write(value);
            (*state).top = (*state).top.add(1);
        }
    }

    /// Makes room for so many more values, if Lua's limit allows.
    #[inline(always)]
    pub(super) fn reserve(&self, slots: i32) -> bool {
        // SAFETY: the state is live, and both point into its stack.
        let room = unsafe { (*(*self.layout()).call).top.offset_from((*self.layout()).top) };
        (room >= slots as isize && self.top() + slots <= ffi::LUA_MINSTACK)
            || api!(self.ffi::lua_checkstack(slots)) != 0
    }

    /// Opens those of Lua's own libraries that a script may have.
    pub fn open_standard_libraries(&mut self) {
        for open in [ffi::luaopen_base, ffi::luaopen_table, ffi::luaopen_string, ffi::luaopen_math] {
            api!(self.ffi::lua_pushcclosure(open, 0));
            self.call(0, 0);
        }
    }

    /// Does as much collecting as allocating `kilobytes` would bring on.
    pub fn collect_some(&self, kilobytes: i32) {
        api!(self.ffi::lua_gc(ffi::LUA_GCSTEP, kilobytes));
    }

    pub fn set_collecting(&self, on: bool) {
        api!(self.ffi::lua_gc(if on { ffi::LUA_GCRESTART } else { ffi::LUA_GCSTOP }, 0));
    }
}

/// Moving values.
impl Lua {
    #[inline]
    pub fn top(&self) -> i32 {
        self.values().len() as i32
    }

    #[inline]
    pub fn set_top(&mut self, index: i32) {
        match self.top() - index {
            ..0 => api!(self.ffi::lua_settop(index)),
            excess => self.pop(excess),
        }
    }

    #[inline]
    pub fn pop(&mut self, count: i32) {
        debug_assert!((0..=self.top()).contains(&count), "the stack has fewer than {count} values");
        // SAFETY: callers pop only what is there.
        unsafe { (*self.layout()).top = (*self.layout()).top.sub(count as usize) }
    }

    #[inline]
    pub fn push_copy(&self, index: i32) {
        api!(self.ffi::lua_pushvalue(index))
    }

    /// Moves the top value down to `index`.
    pub fn insert(&mut self, index: i32) {
        api!(self.ffi::lua_insert(index))
    }

    /// Pops the top value into `index`.
    pub fn replace(&mut self, index: i32) {
        api!(self.ffi::lua_replace(index))
    }

    #[inline]
    pub fn push_nil(&self) {
        self.push(Value::NIL)
    }

    pub fn push_null(&self) {
        api!(self.ffi::lua_pushlightuserdata(ptr::null_mut()))
    }

    #[inline]
    pub fn push_bool(&self, value: bool) {
        self.push(Value::of_bool(value))
    }

    #[inline]
    pub fn push_number(&self, value: impl Into<f64>) {
        self.push(Value::of_number(value.into()))
    }

    #[inline]
    pub fn push_bytes(&self, value: &[u8]) {
        api!(self.ffi::lua_pushlstring_(value.as_ptr().cast(), value.len()))
    }

    /// Pushes a table with room for `items` in its array and for `fields` other keys.
    #[inline]
    pub fn push_table(&self, items: usize, fields: usize) {
        let hint = |count| c_int::try_from(count).unwrap_or(0);
        api!(self.ffi::lua_createtable(hint(items), hint(fields)))
    }

    /// Pushes a function, which takes the top `upvalues` values with it.
    pub fn push_function(&mut self, function: Function, upvalues: i32) {
        // SAFETY: `&mut Lua` is the pointer that a C function takes.
        let function = unsafe { mem::transmute::<Function, ffi::lua_CFunction>(function) };
        api!(self.ffi::lua_pushcclosure(function, upvalues))
    }

    /// Pushes a value of Rust's, for functions to take as their upvalue.
    pub fn push_shared<T: Copy>(&self, value: T) {
        const { assert!(align_of::<T>() <= align_of::<f64>()) };
        let place = api!(self.ffi::lua_newuserdata(size_of::<T>()));
        // SAFETY: the new block has the size and alignment of a `T`.
        unsafe { place.cast::<T>().write(value) }
    }
}

/// Reading values.
impl Lua {
    #[inline]
    pub fn type_of(&self, index: i32) -> Type {
        match self.value(index).tag() {
            ffi::LUA_TNONE => Type::Absent,
            ffi::LUA_TNIL => Type::Nil,
            ffi::LUA_TBOOLEAN => Type::Boolean,
            ffi::LUA_TNUMBER => Type::Number,
            ffi::LUA_TSTRING => Type::String,
            ffi::LUA_TTABLE => Type::Table,
            ffi::LUA_TFUNCTION => Type::Function,
            ffi::LUA_TTHREAD => Type::Thread,
            _ => Type::Userdata,
        }
    }

    pub fn type_name(&self, index: i32) -> &'static str {
        // SAFETY: as in `api`. Lua's names of types are static strings.
        let name =
            unsafe { CStr::from_ptr(ffi::lua_typename(self.state(), ffi::lua_type(self.state(), index))) };
        name.to_str().unwrap_or_default()
    }

    #[inline]
    pub fn is_nil(&self, index: i32) -> bool {
        matches!(self.type_of(index), Type::Absent | Type::Nil)
    }

    /// Whether the value is a number or a string that spells one.
    pub fn is_numeric(&self, index: i32) -> bool {
        api!(self.ffi::lua_isnumber(index)) != 0
    }

    #[inline]
    pub fn truth(&self, index: i32) -> bool {
        self.value(index).truth()
    }

    /// Zero for a value that is not numeric.
    #[inline]
    pub fn number(&self, index: i32) -> f64 {
        self.value(index).number().unwrap_or_else(|| api!(self.ffi::lua_tonumber(index)))
    }

    #[inline(always)]
    pub fn scalar(&self, index: i32) -> Scalar<'_> {
        let value = self.value(index);
        // SAFETY: a value stays on the stack while `self` is borrowed.
        match unsafe { value.string() } {
            Some(text) => Scalar::String(text),
            None => value.number().map_or(Scalar::Other, Scalar::Number),
        }
    }

    /// A string, or a number, which becomes a string in its place.
    #[inline]
    pub fn bytes(&self, index: i32) -> Option<&[u8]> {
        if let Scalar::String(bytes) = self.scalar(index) {
            return Some(bytes);
        }
        let mut length = 0;
        let start = api!(self.ffi::lua_tolstring(index, &mut length));
        // SAFETY: Lua gave a string of that length, which stays on the stack while `self` is borrowed.
        (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start.cast(), length) })
    }

    /// The running function's upvalue, which `push_shared` made from a `T`.
    pub fn shared<T: Copy>(&self) -> &Cell<T> {
        let index = ffi::lua_upvalueindex(1);
        assert_eq!(self.length(index), size_of::<T>());
        // SAFETY: the block holds a `T`, and the running function keeps it alive.
        unsafe { &*ffi::lua_touserdata(self.state(), index).cast() }
    }
}

/// Tables. Metamethods are not called unless a method says so.
impl Lua {
    #[inline]
    pub fn length(&self, table: i32) -> usize {
        api!(self.ffi::lua_objlen(table))
    }

    /// Whether the running function was called as a statement.
    #[inline]
    pub fn results_unused(&self) -> bool {
        // SAFETY: the state is live, and always has a call.
        unsafe { (*(*self.layout()).call).wanted_results == 0 }
    }

    /// The room in a table that has nothing but an array: no other keys, and no metatable.
    #[inline]
    pub fn plain_array_size(&self, table: i32) -> Option<usize> {
        api!(self.hooks::redlet_plain_array_size(table)).try_into().ok()
    }

    #[inline]
    pub fn get_item(&self, table: i32, at: i32) {
        api!(self.ffi::lua_rawgeti_(table, at))
    }

    /// Pushes a field of the table on top of the stack, and returns its type.
    #[inline]
    pub fn get_field(&self, name: &CStr) -> Type {
        self.push_bytes(name.to_bytes());
        api!(self.ffi::lua_rawget_(-2));
        self.type_of(-1)
    }

    /// Pushes `table[name]`, through `__index` if need be.
    pub fn index(&self, table: i32, name: &CStr) {
        api!(self.ffi::lua_getfield_(table, name.as_ptr()))
    }

    /// Pops a value into the table under it.
    #[inline]
    pub fn set_item(&mut self, at: i32) {
        api!(self.ffi::lua_rawseti_(-2, at))
    }

    /// Pops a value into the table under it, which has no `__newindex`.
    #[inline]
    pub fn set_field(&mut self, name: &CStr) {
        api!(self.ffi::lua_setfield(-2, name.as_ptr()))
    }

    /// Pops a key and a value into `table`.
    #[inline]
    pub fn set(&mut self, table: i32) {
        api!(self.ffi::lua_rawset(table))
    }

    /// Calls `visit` with each key and value of the table on top pushed, until it returns false.
    /// Returns whether it reached the end.
    #[inline]
    pub fn each_pair(&mut self, mut visit: impl FnMut(&mut Lua) -> bool) -> bool {
        let (table, mut position) = (self.top(), 0);
        loop {
            position = api!(self.hooks::redlet_next(table, position));
            if position == 0 {
                return true;
            }
            let more = visit(self);
            self.set_top(table);
            if !more {
                return false;
            }
        }
    }

    /// Makes these the first items of the table on top, whose array has room for them.
    #[inline]
    pub fn set_strings(&mut self, strings: &[&[u8]]) {
        for (string, at) in strings.iter().zip(0..) {
            api!(self.hooks::redlet_set_string(at, string.as_ptr(), string.len()))
        }
    }

    /// Pops a string and a value into a table that has only the `count` keys added so. Returns the new count.
    #[inline]
    pub fn add_field(&mut self, count: i32) -> i32 {
        api!(self.hooks::redlet_add_field(count))
    }

    /// Pops a value that is not nil into a table that has only the `count` items added so.
    #[inline]
    pub fn add_item(&mut self, count: i32) {
        api!(self.hooks::redlet_add_item(count))
    }

    /// Pushes the value's metatable, if it has one.
    #[inline]
    pub fn get_metatable(&self, index: i32) -> bool {
        api!(self.ffi::lua_getmetatable(index)) != 0
    }

    /// Pops the metatable of the table under it.
    pub fn set_metatable(&mut self) {
        api!(self.ffi::lua_setmetatable(-2));
    }

    /// Pops the globals of the function under it.
    pub fn set_environment(&mut self) {
        api!(self.ffi::lua_setfenv(-2));
    }

    /// Makes a table read-only, or writable again.
    #[inline]
    pub fn freeze(&self, table: i32, frozen: bool) {
        api!(self.hooks::redlet_freeze(table, frozen.into()))
    }
}

/// Calls, arguments and errors.
impl Lua {
    /// Pushes the compiled function, or the message of a syntax error.
    pub fn compile(&self, source: &[u8], name: &CStr) -> bool {
        api!(self.ffi::luaL_loadbuffer(source.as_ptr().cast(), source.len(), name.as_ptr())) == ffi::LUA_OK
    }

    pub fn call(&mut self, arguments: i32, results: i32) {
        api!(self.ffi::lua_call(arguments, results))
    }

    /// Leaves the results, or else the error. `handler` is the index of a function to pass that through, or 0.
    #[inline]
    pub fn protected_call(&mut self, arguments: i32, results: i32, handler: i32) -> bool {
        api!(self.ffi::lua_pcall(arguments, results, handler)) == ffi::LUA_OK
    }

    #[inline]
    pub fn number_argument(&self, at: i32) -> f64 {
        api!(self.ffi::luaL_checknumber(at))
    }

    pub fn long_argument(&self, at: i32) -> i64 {
        number::to_long(self.number_argument(at))
    }

    pub fn long_argument_or(&self, at: i32, default: i64) -> i64 {
        if self.is_nil(at) { default } else { self.long_argument(at) }
    }

    /// A number cut down to a C `int`.
    pub fn int_argument(&self, at: i32) -> i32 {
        self.long_argument(at) as i32
    }

    #[inline]
    pub fn bytes_argument(&self, at: i32) -> &[u8] {
        self.bytes(at).unwrap_or_else(|| self.wrong_type(at, "string"))
    }

    /// Lends a string argument to work that pops. The collector spares the string until that ends.
    #[inline]
    pub fn with_bytes_argument<T>(&mut self, at: i32, work: impl FnOnce(&mut Lua, &[u8]) -> T) -> T {
        struct Pinned(*const [u8], c_int);

        impl Drop for Pinned {
            fn drop(&mut self) {
                // SAFETY: the string is still pinned, so it is there.
                unsafe { hooks::redlet_pin(self.0.cast(), self.1) };
            }
        }

        let bytes = ptr::from_ref(self.bytes_argument(at));
        // SAFETY: these are all the bytes of a Lua string, which stays pinned for as long as `work` has them.
        let (_pinned, bytes) = unsafe { (Pinned(bytes, hooks::redlet_pin(bytes.cast(), 1)), &*bytes) };
        work(self, bytes)
    }

    pub fn wrong_type(&self, at: i32, wanted: &str) -> ! {
        self.bad_argument(at, format!("{wanted} expected, got {}", self.type_name(at)))
    }

    pub fn bad_argument(&self, at: i32, why: impl AsRef<[u8]>) -> ! {
        let why = CString::new(until_zero(why.as_ref())).unwrap_or_default();
        api!(self.ffi::luaL_argerror(at, why.as_ptr()));
        unreachable!("luaL_argerror raises")
    }

    /// Raises a message that starts with the position of the caller.
    pub fn fail(&self, message: impl AsRef<[u8]>) -> ! {
        let message = message.as_ref();
        api!(self.hooks::redlet_push_placed(message.as_ptr(), message.len()));
        self.raise()
    }

    /// Raises the value on top of the stack.
    pub fn raise(&self) -> ! {
        api!(self.ffi::lua_error())
    }

    /// Raises an error that gives `reason`, unless `has_room`.
    #[inline]
    pub fn need_room(&self, slots: i32, reason: &str) {
        if !self.has_room(slots) {
            self.fail(format!("stack overflow ({reason})"));
        }
    }
}
