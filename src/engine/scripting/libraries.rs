//! The function libraries of an engine. A change is made whole or not at all.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{Interpreter, Program};
use crate::lua::{Kind, Registered, Runtime};
use crate::protocol::{Bytes, Error, Result};

pub struct Library {
    pub name: Bytes,
    pub source: Bytes,
    pub functions: Vec<Registered>,
    pub runtime: Arc<Mutex<Runtime>>,
}

impl Drop for Library {
    fn drop(&mut self) {
        // A runtime is locked here only if the libraries were replaced under a running function.
        // Then it goes when that function ends, and all that it holds goes with it.
        if let Some(mut runtime) = self.runtime.try_lock() {
            self.functions.iter().for_each(|function| runtime.release(function.callback));
        }
    }
}

#[derive(Default)]
pub struct Libraries {
    pub interpreter: Interpreter,
    by_name: BTreeMap<Bytes, Library>,
    /// Each function and the name of its library. Function names ignore case.
    functions: HashMap<Bytes, (Arc<Program>, Bytes)>,
}

/// What becomes of the libraries that are already there.
#[derive(Clone, Copy, PartialEq)]
pub enum Policy {
    Flush,
    Append,
    Replace,
}

#[inline]
fn folded(name: &[u8]) -> SmallVec<[u8; 64]> {
    let mut name = SmallVec::from_slice(name);
    name.make_ascii_lowercase();
    name
}

impl Libraries {
    pub fn all(&self) -> impl ExactSizeIterator<Item = &Library> {
        self.by_name.values()
    }

    pub fn function_count(&self) -> usize {
        self.functions.len()
    }

    #[inline]
    pub fn function(&self, name: &[u8]) -> Option<Arc<Program>> {
        self.functions.get(&folded(name)[..]).map(|(program, _)| program.clone())
    }

    pub fn remove(&mut self, name: &[u8]) -> bool {
        let Some(library) = self.by_name.remove(name) else { return false };
        library
            .functions
            .iter()
            .for_each(|function| drop(self.functions.remove(&folded(&function.name)[..])));
        true
    }

    pub fn check_absent(&self, name: &[u8]) -> Result<()> {
        if self.by_name.contains_key(name) {
            return Err(Error::quoting("ERR Library '", name, "' already exists"));
        }
        Ok(())
    }

    /// Checks that no library keeps the name of one of `library`'s functions, but those being `replaced`.
    fn check_functions(&self, library: &Library, replaced: impl Fn(&[u8]) -> bool) -> Result<()> {
        let taken = |function: &&Registered| {
            self.functions.get(&folded(&function.name)[..]).is_some_and(|(_, owner)| !replaced(owner))
        };
        match library.functions.iter().find(taken) {
            Some(function) => Err(Error::quoting("ERR Function ", &function.name, " already exists")),
            None => Ok(()),
        }
    }

    /// Adds a library, in place of any of the same name.
    pub fn add(&mut self, library: Library) -> Result<()> {
        self.check_functions(&library, |owner| *owner == *library.name)?;
        self.remove(&library.name);
        for function in &library.functions {
            let program = Program {
                runtime: library.runtime.clone(),
                kind: Kind::Functions,
                source: library.source.clone(),
                function: function.callback,
                name: function.name.clone(),
                flags: Some(function.flags),
            };
            self.functions
                .insert(folded(&function.name)[..].into(), (Arc::new(program), library.name.clone()));
        }
        self.by_name.insert(library.name.clone(), library);
        Ok(())
    }

    pub fn absorb(&mut self, new: Libraries, policy: Policy) -> Result<()> {
        if let Some(name) =
            new.by_name.keys().find(|name| policy == Policy::Append && self.by_name.contains_key(*name))
        {
            return Err(Error::quoting("ERR Library ", name, " already exists"));
        }
        new.all()
            .try_for_each(|library| self.check_functions(library, |owner| new.by_name.contains_key(owner)))?;
        for name in new.by_name.keys() {
            self.remove(name);
        }
        self.interpreter = new.interpreter;
        self.functions.extend(new.functions);
        self.by_name.extend(new.by_name);
        Ok(())
    }
}
