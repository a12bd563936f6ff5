//! The limits on a running script: its memory, its share of the thread's stack, and the time between polls.

use std::alloc::{self, Layout};
use std::any::Any;
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::time::{Duration, Instant};

use crate::memory::{self, Growing};

/// A script that ends within these ticks never reads the clock.
const FIRST_TICKS: isize = 256;
const MOST_TICKS: isize = 1024;
const BYTES_PER_TICK: usize = 256;
const PAUSE_EVERY: Duration = Duration::from_millis(1);
const ALIGN: usize = 8;

/// lua.c uses the first two fields.
#[repr(C)]
pub struct Guard {
    ticks: Cell<isize>,
    stack_floor: Cell<usize>,
    used: Cell<usize>,
    ceiling: Cell<usize>,
    exhausted: Cell<Option<Exhausted>>,
    /// What a library builds outside Lua.
    output: Growing,
    session: Cell<*const ()>,
    pace: Cell<Option<Pace>>,
    /// A panic in a command or library, held while Lua's frames are left in order.
    pub panic: Cell<Option<Box<dyn Any + Send>>>,
}

/// Whose memory ran out.
#[derive(Clone, Copy, PartialEq)]
pub enum Exhausted {
    Script,
    Process,
}

#[derive(Clone, Copy)]
struct Pace {
    polled: Instant,
    paused: Instant,
    ticks: isize,
}

impl Guard {
    pub fn new() -> Guard {
        Guard {
            ticks: Cell::new(isize::MAX),
            stack_floor: Cell::new(0),
            used: Cell::new(0),
            ceiling: Cell::new(usize::MAX),
            exhausted: Cell::new(None),
            output: Growing::default(),
            session: Cell::new(ptr::null()),
            pace: Cell::new(None),
            panic: Cell::new(None),
        }
    }

    #[inline]
    pub fn begin(&self, session: *const (), memory_limit: usize) {
        self.session.set(session);
        self.ticks.set(FIRST_TICKS);
        self.pace.set(None);
        self.ceiling.set(self.used().saturating_add(memory_limit));
    }

    /// Lifts the limits. Returns whether the script ran out of memory.
    #[inline]
    pub fn end(&self) -> Option<Exhausted> {
        self.output.forget();
        self.session.set(ptr::null());
        self.ticks.set(isize::MAX);
        self.ceiling.set(usize::MAX);
        self.exhausted.take()
    }

    #[inline]
    pub fn session(&self) -> *const () {
        self.session.get()
    }

    #[inline]
    pub fn used(&self) -> usize {
        self.used.get()
    }

    pub fn exhausted(&self) -> Option<Exhausted> {
        self.exhausted.get()
    }

    #[inline]
    fn admits(&self, bytes: usize) -> bool {
        self.used().saturating_add(bytes) <= self.ceiling.get() || self.exhaust(Exhausted::Script)
    }

    /// For what a library builds outside Lua.
    #[inline]
    pub fn admits_output(&self, bytes: usize) -> bool {
        self.admits(bytes) && (self.output.may_reach(bytes) || self.exhaust(Exhausted::Process))
    }

    /// Only a running script can be ended for lack of room.
    #[inline]
    fn has_room(&self, block: usize) -> bool {
        !memory::is_limited()
            || self.session().is_null()
            || memory::fits_one_more(block)
            || self.exhaust(Exhausted::Process)
    }

    #[cold]
    fn exhaust(&self, whose: Exhausted) -> bool {
        self.exhausted.set(Some(whose));
        self.poll_at_once();
        false
    }

    /// Returns whether a poll is due.
    #[inline]
    pub fn spend(&self, ticks: isize) -> bool {
        self.ticks.set(self.ticks.get() - ticks);
        self.ticks.get() < 0
    }

    pub fn poll_at_once(&self) {
        self.ticks.set(0);
    }

    /// Sets the next poll, sooner if ticks have been slow. Returns whether a pause is due.
    pub fn pace(&self) -> bool {
        let now = Instant::now();
        let last = self.pace.get().unwrap_or(Pace { polled: now, paused: now, ticks: FIRST_TICKS / 4 });
        let ticks = if now - last.polled > PAUSE_EVERY { 1 } else { MOST_TICKS.min(2 * last.ticks) };
        self.pace.set(Some(Pace { polled: now, ticks, ..last }));
        self.ticks.set(ticks);
        now - last.paused >= PAUSE_EVERY
    }

    /// Time spent in a pause does not count towards the next one.
    pub fn resume(&self) {
        let now = Instant::now();
        self.pace.set(self.pace.get().map(|pace| Pace { polled: now, paused: now, ..pace }));
    }

    /// Allows recursion to take `bytes` of the stack below the caller.
    #[inline]
    pub fn leave_stack(&self, bytes: usize) {
        self.stack_floor.set(stack_position().saturating_sub(bytes));
    }

    #[inline]
    pub fn has_stack(&self) -> bool {
        stack_position() > self.stack_floor.get()
    }
}

#[inline(always)]
fn stack_position() -> usize {
    let here = 0u8;
    ptr::from_ref(std::hint::black_box(&here)).addr()
}

/// Lua's allocator.
///
/// # Safety
/// `guard` points to a `Guard`, and `block` is null or has `old` bytes from this function.
pub unsafe extern "C" fn allocate(
    guard: *mut c_void,
    block: *mut c_void,
    old: usize,
    new: usize,
) -> *mut c_void {
    // SAFETY: by this function's contract.
    let guard = unsafe { &*guard.cast::<Guard>() };
    if new > old {
        if new > isize::MAX as usize - ALIGN || !guard.admits(new - old) || !guard.has_room(new) {
            return ptr::null_mut();
        }
        guard.spend((new / BYTES_PER_TICK) as isize);
    }
    // SAFETY: each layout is the one that the block has or will have. No size is zero or too large.
    let moved = unsafe {
        let layout = |size| Layout::from_size_align_unchecked(size, ALIGN);
        match (block.is_null(), new) {
            (true, 0) => return ptr::null_mut(),
            (true, _) => alloc::alloc(layout(new)),
            (false, 0) => {
                alloc::dealloc(block.cast(), layout(old));
                ptr::null_mut()
            }
            (false, _) => alloc::realloc(block.cast(), layout(old), new),
        }
    };
    if new == 0 || !moved.is_null() {
        guard.used.set(guard.used() - old + new);
    }
    moved.cast()
}
