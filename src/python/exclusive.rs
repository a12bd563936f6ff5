//! State that only one thread at a time may touch.
//!
//! With an interpreter lock, being attached is enough. Without one, a thread must also be in a [`Section`], which
//! acts as that lock does: it is let go whenever the thread waits or calls Python code. So no borrow of a `RefCell`
//! in here may be kept across a call that could wait, which on free threads includes reading a dict.

use std::ops::Deref;

use pyo3::prelude::*;

#[cfg(unix)]
pub use self::section::after_fork;
pub use self::section::{Section, outside_section};

pub const FREE_THREADED: bool = cfg!(Py_GIL_DISABLED);

#[derive(Default)]
pub struct Exclusive<T>(T);

// SAFETY: the contents are reached only through `get`, by the one thread that is attached and in a section.
unsafe impl<T: Send> Sync for Exclusive<T> {}

impl<T> Exclusive<T> {
    pub const fn new(value: T) -> Self {
        Exclusive(value)
    }

    /// The result must not be used once the section has ended.
    #[inline]
    #[cfg_attr(Py_GIL_DISABLED, track_caller)]
    pub fn get<'a>(&'a self, _py: Python<'_>) -> &'a T {
        assert!(section::is_entered(), "shared state was reached outside a section");
        &self.0
    }

    pub fn get_mut(&mut self) -> &mut T {
        &mut self.0
    }

    /// For `__traverse__`, during which no other thread runs.
    pub fn during_collection(&self, _visit: &pyo3::PyVisit) -> impl Deref<Target = T> {
        &self.0
    }
}

#[cfg(not(Py_GIL_DISABLED))]
mod section {
    use pyo3::Python;

    pub struct Section;

    impl Section {
        #[inline(always)]
        pub fn enter(_py: Python) -> Section {
            Section
        }
    }

    #[inline(always)]
    pub fn is_entered() -> bool {
        true
    }

    #[inline(always)]
    pub fn outside_section<T>(_py: Python, work: impl FnOnce() -> T) -> T {
        work()
    }

    #[cfg(unix)]
    pub fn after_fork() {}
}

#[cfg(Py_GIL_DISABLED)]
mod section {
    use std::cell::Cell;
    use std::ptr::null_mut;

    use pyo3::Python;
    use pyo3::ffi::{PyCriticalSection, PyCriticalSection_BeginMutex, PyCriticalSection_End, PyMutex};

    static mut MUTEX: PyMutex = PyMutex::new();

    thread_local! {
        /// The innermost section that this thread is in.
        static CURRENT: Cell<*mut PyCriticalSection> = const { Cell::new(null_mut()) };
    }

    /// One of CPython's critical sections, which cannot deadlock. It must be dropped in the scope that made it.
    pub struct Section {
        outer: *mut PyCriticalSection,
    }

    impl Section {
        pub fn enter(_py: Python) -> Section {
            // SAFETY: the thread is attached, and the record stays where it is until the section ends.
            let record = unsafe {
                let record = Box::into_raw(Box::new(std::mem::zeroed()));
                PyCriticalSection_BeginMutex(record, &raw mut MUTEX);
                record
            };
            Section { outer: CURRENT.replace(record) }
        }
    }

    impl Drop for Section {
        fn drop(&mut self) {
            let record = CURRENT.replace(self.outer);
            // SAFETY: `enter` made the record, and sections end in the reverse of the order in which they began.
            unsafe {
                PyCriticalSection_End(record);
                drop(Box::from_raw(record));
            }
        }
    }

    pub fn is_entered() -> bool {
        !CURRENT.get().is_null()
    }

    /// For Python code, which may spin until another thread has used redlet, or switch to another greenlet.
    /// `work` must not panic.
    pub fn outside_section<T>(_py: Python, work: impl FnOnce() -> T) -> T {
        let record = CURRENT.replace(null_mut());
        if record.is_null() {
            return work();
        }
        // SAFETY: it is the thread's innermost section, and is begun again before its owner goes on.
        unsafe { PyCriticalSection_End(record) };
        let result = work();
        // SAFETY: as in `enter`.
        unsafe { PyCriticalSection_BeginMutex(record, &raw mut MUTEX) };
        CURRENT.set(record);
        result
    }

    /// The mutex may have been handed to a waiting thread, which the child does not have.
    #[cfg(unix)]
    pub fn after_fork() {
        if !is_entered() {
            // SAFETY: the child has only this thread, which does not hold it.
            unsafe { (&raw mut MUTEX).write(PyMutex::new()) };
        }
    }
}
