//! Compiles Lua 5.1 from the `lua-src` crate, with the few changes that a sandbox and speed need.
//!
//! Most of them are macros in src/lua/vm/lua.c. Those that fall inside a function are made here, on a copy.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const UNIT: &str = "src/lua/vm/lua.c";
/// Set when this program runs itself, to the file in which to write where Lua's sources are.
const ANSWER_FILE: &str = "REDLET_ANSWER_FILE";
const ANY_TARGET: &str = "x86_64-unknown-linux-gnu";

/// A file, the text to find in it, and what takes its place. Each must apply exactly once.
const PATCHES: &[(&str, &str, &str)] = &[
    // A string is interned by a quick hash. The slow one that places it in a table is worked out if it comes to that.
    ("lstring.c", "cast(unsigned int, l);", "redlet_hash(str, l);"),
    ("lstring.c", "for (l1=l; l1>=step; l1-=step)", "if (0)"),
    ("lobject.h", "unsigned int hash;", "unsigned int hash, key_hash;"),
    ("lstring.c", "ts->tsv.hash = h;", "ts->tsv.hash = h; ts->tsv.key_hash = 0;"),
    ("ltable.c", "(str)->tsv.hash", "key_hash(str)"),
    // A table's empty array needs no call of the allocator.
    ("lmem.c", "block = (*g->frealloc)", "if (osize != 0 || nsize != 0) block = (*g->frealloc)"),
    // Tracing stays out of the interpreter's loop.
    ("lvm.c", "static void traceexec", "static COLD void traceexec"),
    // Each instruction jumps straight to the next one's code.
    ("lvm.c", "  k = cl->p->k;", "  k = cl->p->k; BEGIN_JUMPS"),
    ("lvm.c", "const Instruction i = *pc++;", "Instruction i; SLOW_STEP i = *pc++;"),
    ("lvm.c", "switch (GET_OPCODE(i))", "JUMP_BY(i)"),
    // Reading what a table has needs no call.
    (
        "lvm.c",
        "Protect(luaV_gettable(L, &g, rb, ra));",
        "if (!get_field(cl->env, rb, ra)) Protect(luaV_gettable(L, &g, rb, ra));",
    ),
    (
        "lvm.c",
        "Protect(luaV_gettable(L, RB(i), RKC(i), ra));",
        "if (!get_present(RB(i), RKC(i), ra)) Protect(luaV_gettable(L, RB(i), RKC(i), ra));",
    ),
    // Endless recursion and endless tail calls make no jump.
    ("ldo.c", "if (!ttisfunction(func))", "tick(L); if (!ttisfunction(func))"),
    // A script that is ended at a jump is then still on the line of that jump.
    ("lvm.c", "(pc) += (i); luai_threadyield(L);", "luai_threadyield(L); (pc) += (i);"),
    // A function with `...` gets a second copy of its parameters, for which no room was made.
    ("ldo.c", "luaD_checkstack(L, p->maxstacksize)", "luaD_checkstack(L, p->maxstacksize + p->numparams)"),
    // A pattern can backtrack for ever, or recurse once for each of its items.
    ("lstrlib.c", "init:", "check_pattern(ms->L); init:"),
    // On a small heap the collector would spend most of its time marking the libraries again.
    ("lgc.c", "* g->gcpause", "* g->gcpause + 65536"),
    // The stock search for plain text is quadratic.
    ("lstrlib.c", "= lmemfind(", "= redlet_find("),
    ("lstrlib.c", "sprintf(buff, form, (double)", "format_float(buff, form, (double)"),
    // Coverage tells functions apart by how much of the source was unread when each began.
    ("lobject.h", "lu_byte maxstacksize;", "lu_byte maxstacksize; unsigned int unread;"),
    ("lparser.c", "fs->f = f;", "fs->f = f; f->unread = ls->z->n;"),
    ("lvm.c", "*oldpc = L->savedpc;", "*oldpc = L->savedpc; trace_branch(L, oldpc, pc);"),
    // `unpack` counts on a signed overflow, which not every compiler lets wrap.
    ("lbaselib.c", "n = e - i + 1;", "n = (long long)e - i < INT_MAX ? e - i + 1 : 0;"),
    ("lbaselib.c", "while (i++ < e)", "while (i < e && (++i, 1))"),
    ("lbaselib.c", "i++;  /* next value */", "i = (int)(i + 1u);"),
    // A `long` has 32 bits on Windows.
    ("lbaselib.c", "unsigned long n;", "unsigned long long n;"),
    // Each C library has its own way to print an address.
    ("lobject.c", "sprintf(buff, \"%p\", ", "format_address(buff, "),
    // C leaves the conversion of a number that is out of range to the processor.
    ("lstrlib.c", "(int)luaL_checknumber(L, arg)", "to_int(luaL_checknumber(L, arg))"),
    ("lstrlib.c", "(LUA_INTFRM_T)luaL_checknumber(L, arg)", "to_signed(luaL_checknumber(L, arg))"),
    ("lstrlib.c", "(unsigned LUA_INTFRM_T)luaL_checknumber(L, arg)", "to_unsigned(luaL_checknumber(L, arg))"),
];

fn main() {
    if let Some(file) = env::var_os(ANSWER_FILE) {
        return answer_where_lua_is(Path::new(&file));
    }
    #[cfg(feature = "python")]
    configure_for_python();
    println!("cargo:rerun-if-changed=src/lua/vm/jumps.h");
    println!("cargo:rerun-if-changed=src/lua/vm/portable.h");
    println!("cargo:rerun-if-changed={UNIT}");
    let copy = PathBuf::from(env::var("OUT_DIR").unwrap()).join("lua");
    fs::create_dir_all(&copy).unwrap();
    copy_patched(&lua_sources(), &copy);
    let mut build = cc::Build::new();
    if env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_some() {
        build.define("LUA_USE_APICHECK", None);
    }
    build
        .file(UNIT)
        .include(copy)
        .opt_level(3)
        .force_frame_pointer(false)
        .warnings(false)
        // Lua's errors unwind.
        .flag_if_supported("-fexceptions")
        // As on x86-64. On Arm, `a - b * c` would be rounded once, and Linux's `char` has no sign.
        .flag_if_supported("-ffp-contract=off")
        .flag_if_supported("-fsigned-char")
        // Lets the compiler inline Lua's API into its libraries.
        .flag_if_supported("-fvisibility=hidden")
        .compile("lua");
}

#[cfg(feature = "python")]
fn configure_for_python() {
    let implementation = pyo3_build_config::get().implementation();
    if implementation != pyo3_build_config::PythonImplementation::CPython {
        println!("cargo::error=redlet needs CPython, and this is {implementation}");
    }
    pyo3_build_config::use_pyo3_cfgs();
}

fn copy_patched(sources: &Path, folder: &Path) {
    for entry in fs::read_dir(sources).unwrap().map(Result::unwrap) {
        fs::write(folder.join(entry.file_name()), fs::read(entry.path()).unwrap()).unwrap();
    }
    for (file, old, new) in PATCHES {
        let text = fs::read_to_string(folder.join(file)).unwrap();
        let found = text.matches(old).count();
        assert!(found == 1, "{file} has `{old}` {found} times, and its replacement is meant for one place");
        fs::write(folder.join(file), text.replace(old, new)).unwrap();
    }
    let interpreter = fs::read_to_string(folder.join("lvm.c")).unwrap();
    fs::write(folder.join("lvm.c"), interpreter.replace("case OP_", "OPCODE OP_")).unwrap();
}

/// `lua-src` only offers to compile its files. So it is given this program for a compiler, which notes their folder.
fn lua_sources() -> PathBuf {
    let (this, folder) = (env::current_exe().unwrap(), PathBuf::from(env::var("OUT_DIR").unwrap()));
    let file = folder.join("lua-sources.txt");
    fs::write(&file, "").unwrap();
    let output = Command::new(&this)
        .env(ANSWER_FILE, &file)
        .env(format!("CC_{ANY_TARGET}"), &this)
        .env_remove("RUSTC_WRAPPER")
        .output()
        .unwrap();
    let answer = fs::read_to_string(file).unwrap();
    assert!(!answer.is_empty(), "lua-src named no sources: {}", String::from_utf8_lossy(&output.stderr));
    answer.into()
}

fn answer_where_lua_is(file: &Path) {
    if env::args().len() == 1 {
        // It fails, since nothing is compiled.
        drop(lua_src::Build::new().target(ANY_TARGET).host(ANY_TARGET).try_build(lua_src::Lua51));
    } else if let Some(folder) = env::args().find(|argument| argument.ends_with("lua-5.1.5")) {
        fs::write(file, folder).unwrap();
    }
}
