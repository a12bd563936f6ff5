//! Lets other threads run while a reply would be on its way.
//!
//! Nothing tells whether a thread is waiting for the interpreter, so the only test is to pause and see
//! whether one uses redlet. Pauses that find nobody grow rare, and so an idle thread costs almost nothing.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::{self, Thread};
use std::time::Duration;

use pyo3::prelude::*;

use super::exclusive::Exclusive;
use super::host::Host;

/// About a round trip. The next thread to pause ends it sooner.
const PAUSE: Duration = Duration::from_micros(100);
/// So many pauses must find nobody before they grow rare: a thread may need that long to start.
const PATIENCE: u32 = 4;

struct Threads {
    last_user: Cell<u64>,
    count: Cell<usize>,
    /// Whether two of the present threads have used redlet.
    is_shared: Cell<bool>,
    pauses_in_vain: Cell<u32>,
    commands_before_pause: Cell<u32>,
    /// The longest paused first.
    paused: RefCell<VecDeque<Thread>>,
}

static THREADS: Exclusive<Threads> = Exclusive::new(Threads {
    last_user: Cell::new(0),
    count: Cell::new(1),
    is_shared: Cell::new(false),
    pauses_in_vain: Cell::new(0),
    commands_before_pause: Cell::new(u32::MAX),
    paused: RefCell::new(VecDeque::new()),
});

static ANOTHER_HAS_NEWS: AtomicBool = AtomicBool::new(false);

/// A number that, unlike the system's, no later thread has.
#[inline]
pub fn current() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    thread_local!(static NUMBER: Cell<u64> = const { Cell::new(0) });
    NUMBER.with(|number| {
        if number.get() == 0 {
            number.set(LAST.fetch_add(1, Relaxed) + 1);
        }
        number.get()
    })
}

impl Threads {
    fn expect_others(&self) {
        self.pauses_in_vain.set(0);
        self.commands_before_pause.set(0);
    }
}

/// The engine has something for a connection that `reader` last used.
pub fn note_news_for(reader: u64) {
    if reader != current() {
        ANOTHER_HAS_NEWS.store(true, Relaxed);
    }
}

/// A new connection is likely a new test, in which threads that have been quiet may be put to work again.
pub fn note_connection(py: Python) {
    let threads = THREADS.get(py);
    if threads.is_shared.get() {
        threads.expect_others();
    }
}

/// Returns the current thread.
#[inline]
pub fn note_use(py: Python) -> u64 {
    let (threads, user) = (THREADS.get(py), current());
    if ![user, 0].contains(&threads.last_user.replace(user)) {
        threads.is_shared.set(true);
        threads.expect_others();
    }
    user
}

/// Whether the command that this thread has just run should be followed by a `pause`.
#[inline(always)]
pub fn others_may_wait(py: Python, host: &Host) -> bool {
    let (threads, count) = (THREADS.get(py), host.thread_count(py));
    note_use(py);
    if count != threads.count.get() || ANOTHER_HAS_NEWS.load(Relaxed) {
        let has_grown = count > threads.count.replace(count);
        if ANOTHER_HAS_NEWS.swap(false, Relaxed) || has_grown {
            threads.expect_others();
        }
        if count == 1 {
            threads.is_shared.set(false);
            threads.commands_before_pause.set(u32::MAX);
        }
    }
    let left = threads.commands_before_pause.get();
    threads.commands_before_pause.set(left.saturating_sub(1));
    left == 0
}

#[inline(never)]
pub fn pause(py: Python) {
    let (threads, this) = (THREADS.get(py), thread::current());
    let next = threads.paused.borrow_mut().pop_front();
    threads.paused.borrow_mut().push_back(this.clone());
    py.detach(|| {
        next.inspect(Thread::unpark);
        thread::park_timeout(PAUSE);
    });
    threads.paused.borrow_mut().retain(|paused| paused.id() != this.id());
    if threads.last_user.get() == current() {
        let in_vain = threads.pauses_in_vain.get() + 1;
        threads.pauses_in_vain.set(in_vain);
        threads.commands_before_pause.set(4u32.saturating_pow(in_vain.saturating_sub(PATIENCE - 1)) - 1);
    }
    note_use(py);
}
