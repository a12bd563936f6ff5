//! Failures that a test asks for.

use std::sync::Arc;

use parking_lot::Mutex;
use slab::Slab;

use super::Hangup;
use crate::protocol::{Bytes, Error};

#[derive(Clone, Debug)]
pub enum Failure {
    Hangup(Hangup),
    Reply(Error),
}

#[derive(Clone, Debug)]
pub struct Fault {
    /// Numbers in the command table; none for every command.
    pub commands: Vec<usize>,
    pub key_pattern: Option<Bytes>,
    /// With none, it trips the client's watch as another client's write would.
    pub failure: Option<Failure>,
    /// How many more commands that it applies to are let through first.
    pub skip: u64,
    /// How many times it strikes, if that is limited.
    pub times: Option<u64>,
    /// Whether the command runs first, and only its reply is lost.
    pub after: bool,
    pub hits: u64,
}

/// The nodes of a topology may have one between them. Whoever holds it locks nothing else.
pub type SharedFault = Arc<Mutex<Fault>>;

/// The faults in force, by number.
#[derive(Default)]
pub struct Faults(Slab<SharedFault>);

impl Faults {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, fault: Fault) -> usize {
        self.add_shared(Arc::new(Mutex::new(fault)))
    }

    pub fn add_shared(&mut self, fault: SharedFault) -> usize {
        self.0.insert(fault)
    }

    pub fn get(&self, number: usize) -> Option<&SharedFault> {
        self.0.get(number)
    }

    pub fn remove(&mut self, number: usize) -> Option<SharedFault> {
        self.0.try_remove(number)
    }

    pub fn numbers(&self) -> Vec<usize> {
        self.0.iter().map(|(number, _)| number).collect()
    }

    /// The others strike no more. They stay, since whoever added them may yet remove them by number.
    pub fn spend_all_but(&mut self, kept: &[usize]) {
        for (_, fault) in self.0.iter_mut().filter(|(number, _)| !kept.contains(number)) {
            let mut fault = fault.lock();
            fault.times = Some(fault.hits);
        }
    }

    /// Counts a hit of the first fault that `applies` and is due, and returns it.
    pub fn strike(&mut self, applies: impl Fn(&Fault) -> bool) -> Option<Fault> {
        let mut due = None;
        for mut fault in self.0.iter().map(|(_, fault)| fault.lock()).filter(|fault| applies(fault)) {
            if fault.skip > 0 {
                fault.skip -= 1;
            } else if due.is_none() && fault.times.is_none_or(|times| fault.hits < times) {
                fault.hits += 1;
                due = Some(fault.clone());
            }
        }
        due
    }
}
