use std::panic::{AssertUnwindSafe, catch_unwind};

use super::*;
use crate::protocol::Error;

/// Answers every command with its last word, and panics at one called "panic".
struct Echo {
    random: Random,
    pauses_left: u32,
    memory_limit: usize,
}

fn host() -> Echo {
    Echo { random: Random::default(), pauses_left: u32::MAX, memory_limit: 1 << 20 }
}

impl Host for Echo {
    fn call(&mut self, command: Argv, _: Protocol) -> Result<Reply> {
        assert_ne!(command[0], b"panic");
        Ok(command.last().copied().into())
    }

    fn permits(&mut self, _: Argv) -> Result<bool> {
        Ok(true)
    }

    fn log(&mut self, _: u8, _: Vec<u8>) {}

    fn set_replicating(&mut self, _: bool) {}

    fn pause(&mut self) -> Result<()> {
        self.pauses_left = self.pauses_left.checked_sub(1).ok_or(Error::fixed("ERR stopped"))?;
        Ok(())
    }

    fn random(&mut self) -> &mut Random {
        &mut self.random
    }

    fn memory_limit(&self) -> usize {
        self.memory_limit
    }
}

fn runtime() -> Runtime {
    Runtime::new(Kind::Scripts, [8, 8, 0])
}

fn run(runtime: &mut Runtime, source: &str, mut host: Echo) -> Result<Reply> {
    let function = runtime.compile(source.as_bytes())?;
    let call = Call { source: source.as_bytes(), function, name: b"test", keys: &[], arguments: &[] };
    runtime.run(&call, &mut host).reply
}

#[test]
fn a_panic_in_a_command_passes_through_pcall_and_leaves_lua_usable() {
    let mut runtime = runtime();
    let script = "pcall(coroutine.wrap(function() redis.call('panic') end)) return 'caught'";
    assert!(catch_unwind(AssertUnwindSafe(|| run(&mut runtime, script, host()))).is_err());
    assert_eq!(run(&mut runtime, "return redis.call('echo', 1.5)", host()), Ok("1.5".into()));
}

#[test]
fn a_stopped_script_is_told_where_it_was() {
    let error =
        run(&mut runtime(), "local n = 0\nwhile true do n = n + 1 end", Echo { pauses_left: 2, ..host() })
            .unwrap_err();
    assert_eq!(error.to_string(), "ERR stopped script: test, on @user_script:2.");
}

#[test]
fn any_kind_of_loop_is_stopped_on_a_line_of_its_own() {
    let loops = [
        "repeat until false",
        "for i = 1, 1e15 do end",
        "for _ in function() return 1 end do end",
        "local function again() return again() end again()",
        "pcall(pcall, string.find, ('a'):rep(40), ('a?'):rep(40) .. ('a'):rep(40))",
    ];
    for (before, code) in loops.iter().flat_map(|code| [("", code), ("local n = 0", code)]) {
        let stopped =
            run(&mut runtime(), &format!("{before}\n{code}\nreturn 1"), Echo { pauses_left: 2, ..host() });
        assert_eq!(
            stopped.unwrap_err().to_string(),
            "ERR stopped script: test, on @user_script:2.",
            "{code}"
        );
    }
}

#[test]
fn garbage_does_not_use_up_the_memory_limit() {
    let script = "for i = 1, 1e5 do local t = {('x'):rep(100) .. i} end return 1";
    assert_eq!(run(&mut runtime(), script, host()), Ok(1.into()));
}

#[test]
fn running_out_of_memory_at_any_allocation_leaves_lua_usable() {
    let script = "
        local packer = coroutine.wrap(function(...) while true do coroutine.yield(cmsgpack.pack(...)) end end)
        local _, t = pcall(cmsgpack.unpack, packer(cjson.decode('{\"a\":[1,2,\"three\"]}'), ('x'):rep(60):byte(1, -1)))
        local upper = loadstring('return (...):gsub(\"%a+\", string.upper)')
        return redis.call('echo', (upper(cjson.encode(t))))";
    let expected = Ok(r#"{"A":[1,2,"THREE"]}"#.into());
    let mut failures = 0;
    for memory_limit in (0..16_000).step_by(16) {
        let mut runtime = runtime();
        match run(&mut runtime, script, Echo { memory_limit, ..host() }) {
            Err(error) if error.to_string().contains("lua-memory-limit") => failures += 1,
            reply => assert_eq!(reply, expected),
        }
        assert_eq!(run(&mut runtime, script, host()), expected);
    }
    assert!((100..1000).contains(&failures), "{failures}");
}

#[test]
fn a_lent_string_outlasts_its_place_on_the_stack_and_is_then_collected() {
    const SIZE: usize = 1 << 20;
    let mut vm = vm::Vm::new();
    let collect_all = |lua: &vm::Lua| (0..3).for_each(|_| lua.collect_some(1 << 20));
    vm.lua().push_bytes(&vec![b'x'; SIZE]);
    vm.lua().with_bytes_argument(1, |lua, text| {
        lua.with_bytes_argument(1, |lua, _| lua.pop(1));
        collect_all(lua);
        lua.push_bytes(&vec![b'y'; SIZE]);
        lua.pop(1);
        assert!(text.iter().all(|&byte| byte == b'x'));
    });
    assert!(vm.memory() > SIZE);
    collect_all(vm.lua());
    assert!(vm.memory() < SIZE);
}

#[test]
fn coverage_counts_the_lines_that_have_code() {
    let script = [
        "-- a comment",
        "local function never()",
        "  return 0",
        "end",
        "for i = 1, 2 do",
        "  coroutine.wrap(loadstring('\\n\\nreturn'))()",
        "end",
        "if #KEYS > 0 then",
        "  return never()",
        "end",
    ]
    .join("\n");
    let mut runtime = runtime();
    run(&mut runtime, &script, host()).unwrap();
    coverage::switch(true);
    for _ in 0..2 {
        run(&mut runtime, &script, host()).unwrap();
    }
    coverage::switch(false);
    let hits = coverage::take().remove(script.as_bytes()).unwrap().lines;
    assert_eq!(Vec::from_iter(hits), [(3, 0), (4, 2), (5, 6), (6, 4), (8, 2), (9, 0)]);
}
