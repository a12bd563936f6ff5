//! The scripts and function libraries that an engine keeps. Running one needs the dispatcher, and is done above.

mod cache;
mod libraries;
pub mod shebang;

use std::sync::Arc;

pub use cache::{Arrival, ScriptCache};
pub use libraries::{Libraries, Library, Policy};
use parking_lot::Mutex;

use super::{State, Version};
use crate::lua::{Flags, Handle, Kind, Random, Runtime};
use crate::protocol::Bytes;

#[derive(Default)]
pub struct Scripting {
    pub scripts: ScriptCache,
    pub libraries: Libraries,
    pub random: Random,
}

impl State {
    /// Made on first use.
    #[inline]
    pub fn scripting(&mut self) -> &mut Scripting {
        self.scripting.get_or_insert_default()
    }

    pub fn scripting_if_used(&self) -> Option<&Scripting> {
        self.scripting.as_deref()
    }
}

/// A runtime, made on first use. It is shared so that a script can run while the engine is changed under it.
#[derive(Clone, Default)]
pub struct Interpreter(Option<Arc<Mutex<Runtime>>>);

impl Interpreter {
    pub fn get(&mut self, kind: Kind, Version(major, minor, patch): Version) -> Arc<Mutex<Runtime>> {
        self.0.get_or_insert_with(|| Arc::new(Mutex::new(Runtime::new(kind, [major, minor, patch])))).clone()
    }

    /// Zero while a script has it.
    pub fn memory(&self) -> usize {
        self.0.as_ref().and_then(|runtime| runtime.try_lock()).map_or(0, |runtime| runtime.memory())
    }
}

/// A script or a function, ready to run.
pub struct Program {
    pub runtime: Arc<Mutex<Runtime>>,
    pub kind: Kind,
    /// Of the script, or of the function's library.
    pub source: Bytes,
    pub function: Handle,
    /// The script's SHA-1 or the function's name.
    pub name: Bytes,
    /// `None` for a script with no shebang line.
    pub flags: Option<Flags>,
}
