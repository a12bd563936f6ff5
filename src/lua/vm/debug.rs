//! Where a script is, and which lines and branches it has.

use std::ffi::{CStr, c_char, c_void};
use std::{mem, ptr};

use mlua_sys as ffi;

use super::{Lua, hooks};
use crate::lua::coverage::{Branch, Coverage};

const MOST_FRAMES: usize = 12;

/// One call on Lua's stack.
pub struct Frame {
    /// The name of its chunk, such as "@user_script".
    pub source: Vec<u8>,
    pub line: i32,
    pub function: Option<Vec<u8>>,
    pub is_native: bool,
}

/// One instruction of a chunk, as lua.c describes it.
#[repr(C)]
pub struct Step {
    function: u32,
    at: u32,
    line: u32,
    to: [u32; 2],
    to_lines: [u32; 2],
}

/// # Safety
/// `text` is null or ends in a zero byte.
unsafe fn owned(text: *const c_char) -> Option<Vec<u8>> {
    // SAFETY: by this function's contract.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes().to_vec())
}

impl Lua {
    /// The innermost calls, from `level` outwards. Level 0 is the running function.
    pub fn frames(&self, level: i32) -> Vec<Frame> {
        // SAFETY: zeros are a valid `lua_Debug`, and Lua fills in the fields that are asked for.
        let frame = |level| unsafe {
            let mut info: ffi::lua_Debug = mem::zeroed();
            if ffi::lua_getstack(self.state(), level, &mut info) == 0 {
                return None;
            }
            ffi::lua_getinfo(self.state(), c"Sln".as_ptr(), &mut info);
            Some(Frame {
                source: owned(info.source)?,
                line: info.currentline,
                function: owned(info.name).filter(|name| !name.is_empty()),
                is_native: CStr::from_ptr(info.what) == c"C",
            })
        };
        (level..).map_while(frame).take(MOST_FRAMES).collect()
    }

    /// Pops a compiled chunk, and returns its lines and branches, with none of them run.
    pub fn pop_coverage(&mut self) -> Coverage {
        extern "C" fn visit(coverage: *mut c_void, step: &Step) {
            // SAFETY: this is the value below, which nothing else is using.
            let coverage = unsafe { &mut *coverage.cast::<Coverage>() };
            coverage.lines.insert(step.line, 0);
            if step.to[0] != step.to[1] {
                for (to, to_line) in step.to.into_iter().zip(step.to_lines) {
                    let branch = Branch { function: step.function, from: step.at, to };
                    coverage.branches.insert(branch, (step.line, to_line, 0));
                }
            }
        }
        let mut coverage = Coverage::default();
        // SAFETY: a chunk is a Lua function, and `coverage` outlives the call.
        unsafe { hooks::redlet_steps(self.state(), visit, ptr::from_mut(&mut coverage).cast()) };
        self.pop(1);
        coverage
    }

    /// Starts or stops telling the session of each line and branch that runs.
    pub fn trace_lines(&self, on: bool) {
        unsafe extern "C-unwind" fn hook(state: *mut ffi::lua_State, info: *mut ffi::lua_Debug) {
            // SAFETY: Lua passes a live state and the record of its running function.
            let (lua, source, line) = unsafe {
                ffi::lua_getinfo(state, c"S".as_ptr(), info);
                (Lua::new(state), CStr::from_ptr((*info).source), (*info).currentline)
            };
            lua.session(|session| session.count(source, |counts| counts.add_line(line as u32)));
        }
        // SAFETY: the state is live.
        unsafe { ffi::lua_sethook(self.state(), on.then_some(hook), ffi::LUA_MASKLINE, 0) };
    }
}
