//! Loading function libraries. A change is made whole or not at all.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::running::{Server, Task};
use crate::engine::Context;
use crate::engine::scripting::{Libraries, Library, Policy, shebang};
use crate::lua::{Kind, Runtime};
use crate::protocol::{Bytes, Error, Result};

/// Compiles a library and runs it, so that it registers its functions.
fn build(cx: &mut Context, runtime: Arc<Mutex<Runtime>>, name: Bytes, source: &[u8]) -> Result<Library> {
    let mut server = Server { cx, task: Task::Loading(Instant::now()) };
    let functions = runtime.lock().load_library(source, &mut server)?;
    if functions.is_empty() {
        return Err(Error::fixed("ERR No functions registered"));
    }
    Ok(Library { name, source: source.into(), functions, runtime })
}

/// Adds one library, and returns its name.
pub fn load(cx: &mut Context, source: &[u8], replace: bool) -> Result<Bytes> {
    let (name, version) = (shebang::library_name(source)?, cx.state.options.version);
    let libraries = &mut cx.state.scripting().libraries;
    if !replace {
        libraries.check_absent(&name)?;
    }
    let runtime = libraries.interpreter.get(Kind::Functions, version);
    let library = build(cx, runtime, name.clone(), source)?;
    cx.state.scripting().libraries.add(library)?;
    Ok(name)
}

pub fn restore(cx: &mut Context, sources: impl Iterator<Item = Result<Bytes>>, policy: Policy) -> Result<()> {
    let mut new = Libraries::default();
    if policy != Policy::Flush {
        new.interpreter = cx.state.scripting().libraries.interpreter.clone();
    }
    for source in sources {
        let source = &source?;
        let name = shebang::library_name(source)?;
        new.check_absent(&name)?;
        let runtime = new.interpreter.get(Kind::Functions, cx.state.options.version);
        new.add(build(cx, runtime, name, source)?)?;
    }
    let libraries = &mut cx.state.scripting().libraries;
    if policy == Policy::Flush {
        *libraries = Libraries::default();
    }
    libraries.absorb(new, policy)
}
