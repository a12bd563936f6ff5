//! The memory of the process. Rust aborts when an allocation fails, so none may.
//!
//! Before a large allocation, code asks whether it [`fits`]. Small ones are not asked about: when one fails, the
//! allocator frees a reserve and tries again, and writes are refused until the reserve is back.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

use memmap2::MmapMut;

/// What may be allocated without asking.
pub const SMALL: usize = 1 << 20;
/// What must be left beside an allocation, for the small ones around it.
const SLACK: usize = 4 << 20;
const RESERVE_SIZE: usize = 32 << 20;

/// It is never touched, so it takes addresses and no real memory.
#[expect(dead_code, reason = "it is held only to be dropped")]
enum Reserve {
    /// Freeing this makes room for Python too.
    Mapped(MmapMut),
    /// The allocator keeps what deleted keys held, so there may be room only inside it.
    Allocated(Vec<Vec<u8>>),
}

/// Nobody waits for this lock: its holder may be a thread that a fork left behind.
static RESERVE: Mutex<Option<Reserve>> = Mutex::new(None);
static SPENT: AtomicBool = AtomicBool::new(false);
static LIMITED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether this thread is only trying an allocation, which is not worth the reserve.
    static TRYING: Cell<bool> = const { Cell::new(false) };
}

/// Whether allocations can fail here: the system limits the process, or one has failed.
#[inline]
pub fn is_limited() -> bool {
    LIMITED.load(Relaxed)
}

/// Calls `review` at most every 10 ms, however many engines there are. `wall_time` is in microseconds.
pub fn review_if_due(wall_time: i64) {
    static LAST: AtomicI64 = AtomicI64::new(0);
    if LAST.load(Relaxed).abs_diff(wall_time) >= 10_000 {
        LAST.store(wall_time, Relaxed);
        review();
    }
}

/// Notices a new limit, and sets the reserve aside.
pub fn review() {
    notice_limit();
    refill();
}

fn notice_limit() {
    #[cfg(target_os = "linux")]
    if !is_limited() {
        use rustix::process::{Resource, getrlimit};
        if [Resource::As, Resource::Data].into_iter().any(|resource| getrlimit(resource).current.is_some()) {
            LIMITED.store(true, Relaxed);
        }
    }
}

/// Whether there is room for this many bytes.
#[inline]
pub fn fits(bytes: usize) -> bool {
    bytes < SMALL || try_to_fit(bytes)
}

/// Like `fits`, for one of any number of allocations, which must not use up what the reserve held.
#[inline]
pub fn fits_one_more(bytes: usize) -> bool {
    (bytes < SMALL && !SPENT.load(Relaxed)) || try_to_fit(bytes)
}

/// Follows a buffer that grows step by step, and asks for room only each time that it has doubled.
#[derive(Default)]
pub struct Growing {
    granted: Cell<usize>,
}

impl Growing {
    #[inline]
    pub fn may_reach(&self, bytes: usize) -> bool {
        bytes < SMALL || bytes <= self.granted.get() || self.ask(bytes)
    }

    #[cold]
    fn ask(&self, bytes: usize) -> bool {
        let fits = fits(bytes.saturating_mul(4));
        self.granted.set(if fits { bytes.saturating_mul(2) } else { 0 });
        fits
    }

    #[inline]
    pub fn forget(&self) {
        self.granted.set(0);
    }
}

#[cold]
fn try_to_fit(bytes: usize) -> bool {
    notice_limit();
    !is_limited() || try_allocating(bytes.saturating_add(SLACK)).is_some()
}

fn try_allocating(bytes: usize) -> Option<Vec<u8>> {
    let mut block = Vec::new();
    TRYING.set(true);
    let outcome = block.try_reserve_exact(bytes);
    TRYING.set(false);
    // The compiler would remove an allocation that nothing uses, and take it to have succeeded.
    outcome.ok().map(|()| std::hint::black_box(block))
}

/// Whether memory has run out, and not enough has been freed since. Nothing more should be stored.
#[inline]
pub fn is_exhausted() -> bool {
    SPENT.load(Relaxed) && !refill()
}

/// Returns whether the reserve is in place.
fn refill() -> bool {
    let Ok(mut reserve) = RESERVE.try_lock() else { return !SPENT.load(Relaxed) };
    if reserve.is_none() {
        let allocated = || (0..RESERVE_SIZE / SMALL).map(|_| try_allocating(SMALL)).collect::<Option<_>>();
        *reserve = MmapMut::map_anon(RESERVE_SIZE)
            .ok()
            .map(Reserve::Mapped)
            .or_else(|| allocated().map(Reserve::Allocated));
        SPENT.store(reserve.is_none(), Relaxed);
    }
    reserve.is_some()
}

/// For the allocator, when an allocation has failed. Returns whether to try it again.
#[cold]
pub fn spend_reserve() -> bool {
    if TRYING.get() {
        return false;
    }
    LIMITED.store(true, Relaxed);
    SPENT.store(true, Relaxed);
    if let Ok(mut reserve) = RESERVE.try_lock() {
        *reserve = None;
    }
    true
}
