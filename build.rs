//! Compiles Lua 5.1 from the `lua-src` crate, with the few changes that a sandbox needs.
//!
//! Most of them are macros in src/lua/vm/lua.c. Those that fall inside a function are made here, on a copy.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tinyjson::JsonValue;

const UNIT: &str = "src/lua/vm/lua.c";

/// A file, the text to find in it, and what takes its place. Each must apply exactly once.
const PATCHES: &[(&str, &str, &str)] = &[
    // Hash every byte of a string. Redis does too, so `pairs` gives its order.
    ("lstring.c", "(l>>5)+1", "1"),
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
];

fn main() {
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
        .opt_level(2)
        .warnings(false)
        // Lua's errors unwind, and its range checks (as in `unpack`) count on integers wrapping.
        .flag_if_supported("-fexceptions")
        .flag_if_supported("-fwrapv")
        // Lets the compiler inline Lua's API into its libraries.
        .flag_if_supported("-fvisibility=hidden")
        .compile("lua");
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
}

/// `lua-src` only offers to compile its files, so cargo is asked where they are.
fn lua_sources() -> PathBuf {
    let output = Command::new(env::var("CARGO").unwrap())
        .args(["metadata", "--format-version", "1", "--filter-platform", &env::var("HOST").unwrap()])
        .output()
        .unwrap();
    assert!(output.status.success(), "cargo metadata: {}", String::from_utf8_lossy(&output.stderr));
    let metadata: JsonValue = String::from_utf8(output.stdout).unwrap().parse().unwrap();
    let text = |value: &JsonValue| value.get::<String>().unwrap().clone();
    let packages = metadata["packages"].get::<Vec<JsonValue>>().unwrap();
    let package = packages.iter().find(|package| text(&package["name"]) == "lua-src").unwrap();
    PathBuf::from(text(&package["manifest_path"])).with_file_name("lua-5.1.5")
}
