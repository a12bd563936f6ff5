//! What is known about one run of a script.

use std::cell::{Cell, RefCell, RefMut};
use std::ffi::CStr;

use super::coverage::Counts;
use super::failure::Failure;
use super::vm::Exhausted;
use super::vm::Frame;
use super::{Host, Kind, Registered};
use crate::protocol::{Error, Protocol};

pub struct Session<'a> {
    host: RefCell<&'a mut dyn Host>,
    pub kind: Kind,
    pub memory_limit: usize,
    /// What `redis.setresp` chose.
    pub protocol: Cell<Protocol>,
    /// The functions of a library that is being loaded; `None` at any other time.
    pub registered: RefCell<Option<Vec<Registered>>>,
    /// What has run, while coverage is on.
    pub(super) counts: RefCell<Option<Box<Counts>>>,
    failure: Cell<Option<Box<Failure>>>,
    stopped: Cell<bool>,
}

impl<'a> Session<'a> {
    #[inline]
    pub fn new(host: &'a mut dyn Host, kind: Kind) -> Session<'a> {
        Session {
            memory_limit: host.memory_limit(),
            host: RefCell::new(host),
            kind,
            protocol: Cell::default(),
            registered: RefCell::default(),
            counts: RefCell::default(),
            failure: Cell::default(),
            stopped: Cell::default(),
        }
    }

    #[inline]
    pub fn host(&self) -> RefMut<'_, &'a mut dyn Host> {
        self.host.borrow_mut()
    }

    /// Records an error that the script has not caught.
    pub fn fail(&self, failure: Failure) {
        if !self.is_stopped() {
            self.failure.set(Some(Box::new(failure)));
        }
    }

    /// Ends the script for a reason that it cannot catch. The first reason stands.
    pub fn stop(&self, error: Error, frames: impl FnOnce() -> Vec<Frame>) {
        if !self.is_stopped() {
            self.fail(Failure { message: error.text().to_vec(), frames: frames(), counted: false });
            self.stopped.set(true);
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.get()
    }

    #[inline]
    pub fn take_failure(&self) -> Option<Box<Failure>> {
        self.failure.take()
    }

    pub fn memory_error(&self, whose: Exhausted) -> Error {
        let limit = self.memory_limit;
        match whose {
            Exhausted::Script => {
                Error::new(format!("ERR Script exceeded redlet's lua-memory-limit of {limit} bytes"))
            }
            Exhausted::Process => Error::NO_ROOM,
        }
    }

    pub fn run_out_of_memory(&self, whose: Exhausted) {
        self.stop(self.memory_error(whose), Vec::new);
    }

    /// Chunks made by `loadstring` are not part of the script.
    pub(super) fn count(&self, chunk: &CStr, add: impl FnOnce(&mut Counts)) {
        if chunk == self.kind.chunk_name() {
            add(self.counts.borrow_mut().get_or_insert_default());
        }
    }
}
