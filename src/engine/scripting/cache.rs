//! The compiled scripts, found by SHA-1 or by source.

use std::sync::Arc;

use foldhash::HashMap;
use slab::Slab;

use super::{Interpreter, Program, shebang};
use crate::engine::{State, Version};
use crate::lua::{self, Kind, Sha};
use crate::memory;
use crate::protocol::{Bytes, Error, Result};

/// Redis keeps this many of the scripts that came by EVAL, and all that came by SCRIPT LOAD.
const MOST_EVALUATED: usize = 500;
/// How many times the size of its source a cached script may take.
const COMPILED_SIZE: usize = 8;
const EVICTS_SINCE: Version = Version::of("7.4.0");

#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    Evaluated,
    Loaded,
}

struct Entry {
    program: Arc<Program>,
    last_used: u64,
}

#[derive(Default)]
pub struct ScriptCache {
    pub interpreter: Interpreter,
    entries: Slab<Entry>,
    by_sha: HashMap<Bytes, usize>,
    /// Spares EVAL from working out a SHA-1 each time.
    by_source: HashMap<Bytes, usize>,
    evaluated: Vec<usize>,
    uses: u64,
    /// The slot that was used last. To compare with it is quicker than to hash.
    latest: usize,
}

impl ScriptCache {
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub fn source_bytes(&self) -> usize {
        self.by_source.keys().map(|source| source.len()).sum()
    }

    #[inline]
    fn slot(&self, sha: &[u8]) -> Option<usize> {
        let sha = <&Sha>::try_from(sha).ok()?;
        self.by_sha.get(&sha[..]).or_else(|| self.by_sha.get(&sha.to_ascii_lowercase()[..])).copied()
    }

    /// Looks at a script without counting that as a use.
    pub fn peek(&self, sha: &[u8]) -> Option<&Program> {
        self.slot(sha).map(|slot| &*self.entries[slot].program)
    }

    #[inline]
    pub fn get(&mut self, sha: &[u8]) -> Option<Arc<Program>> {
        self.latest_if(|program| *program.name == *sha)
            .or_else(|| self.slot(sha))
            .map(|slot| self.take_up(slot))
    }

    #[inline]
    fn latest_if(&self, is_wanted: impl FnOnce(&Program) -> bool) -> Option<usize> {
        is_wanted(&self.entries.get(self.latest)?.program).then_some(self.latest)
    }

    #[inline]
    fn take_up(&mut self, slot: usize) -> Arc<Program> {
        (self.uses, self.latest) = (self.uses + 1, slot);
        self.entries[slot].last_used = self.uses;
        self.entries[slot].program.clone()
    }

    fn add(&mut self, source: &[u8], version: Version) -> Result<usize> {
        if !memory::fits_one_more(source.len() * COMPILED_SIZE) {
            return Err(Error::NO_ROOM);
        }
        let flags = shebang::script_flags(source)?;
        let runtime = self.interpreter.get(Kind::Scripts, version);
        let (function, source) = (runtime.lock().compile(source)?, Bytes::from(source));
        let name = Bytes::from(&lua::sha1hex(&source)[..]);
        self.by_sha.insert(name.clone(), self.entries.vacant_key());
        self.by_source.insert(source.clone(), self.entries.vacant_key());
        let program = Program { runtime, kind: Kind::Scripts, source, function, name, flags };
        Ok(self.entries.insert(Entry { program: Arc::new(program), last_used: 0 }))
    }

    /// Drops the least recently used of the scripts that came by EVAL, if there are too many.
    fn evict(&mut self) -> bool {
        let full = if self.evaluated.len() < MOST_EVALUATED { 0..0 } else { 0..self.evaluated.len() };
        let Some(oldest) = full.min_by_key(|&at| self.entries[self.evaluated[at]].last_used) else {
            return false;
        };
        let program = self.entries.remove(self.evaluated.swap_remove(oldest)).program;
        self.by_sha.remove(&program.name);
        self.by_source.remove(&program.source);
        program.runtime.lock().release(program.function);
        true
    }
}

impl State {
    /// The script with this source, compiled now if it is new.
    #[inline]
    pub fn find_or_add_script(&mut self, source: &[u8], arrival: Arrival) -> Result<Arc<Program>> {
        let version = self.options.version;
        let cache = &mut self.scripting().scripts;
        if let Some(slot) = cache
            .latest_if(|program| *program.source == *source)
            .or_else(|| cache.by_source.get(source).copied())
        {
            return Ok(match arrival {
                Arrival::Evaluated => cache.take_up(slot),
                Arrival::Loaded => cache.entries[slot].program.clone(),
            });
        }
        let slot = cache.add(source, version)?;
        let program = cache.take_up(slot);
        if arrival == Arrival::Evaluated && version.has(EVICTS_SINCE) {
            let evicted = cache.evict();
            cache.evaluated.push(slot);
            self.stats.evicted_scripts += u64::from(evicted);
        }
        Ok(program)
    }
}
