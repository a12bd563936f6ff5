use std::panic::{AssertUnwindSafe, catch_unwind};

use super::*;
use crate::protocol::Error;

/// Answers every command with its last word, and panics at one called "panic".
#[derive(Default)]
struct Echo {
    random: Random,
    pauses_left: u32,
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

    fn pause(&mut self) -> Result<()> {
        self.pauses_left = self.pauses_left.checked_sub(1).ok_or(Error::fixed("ERR stopped"))?;
        Ok(())
    }

    fn random(&mut self) -> &mut Random {
        &mut self.random
    }

    fn memory_limit(&self) -> usize {
        1 << 20
    }
}

fn runtime() -> Runtime {
    Runtime::new(Kind::Scripts, [8, 8, 0])
}

fn run(runtime: &mut Runtime, source: &str, pauses_left: u32) -> Result<Reply> {
    let code = runtime.compile(source.as_bytes())?;
    let call = Call { code: &code, function: code.chunk, name: b"test", keys: &[], arguments: &[] };
    runtime.run(&call, &mut Echo { pauses_left, ..Echo::default() }).reply
}

#[test]
fn a_panic_in_a_command_passes_through_pcall_and_leaves_lua_usable() {
    let mut runtime = runtime();
    let script = "pcall(coroutine.wrap(function() redis.call('panic') end)) return 'caught'";
    assert!(catch_unwind(AssertUnwindSafe(|| run(&mut runtime, script, u32::MAX))).is_err());
    assert_eq!(run(&mut runtime, "return redis.call('echo', 1.5)", u32::MAX), Ok("1.5".into()));
}

#[test]
fn a_stopped_script_is_told_where_it_was() {
    let error = run(&mut runtime(), "local n = 0\nwhile true do n = n + 1 end", 2).unwrap_err();
    assert_eq!(error.to_string(), "ERR stopped script: test, on @user_script:2.");
}

#[test]
fn garbage_does_not_use_up_the_memory_limit() {
    let script = "for i = 1, 1e5 do local t = {('x'):rep(100) .. i} end return 1";
    assert_eq!(run(&mut runtime(), script, u32::MAX), Ok(1.into()));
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
    run(&mut runtime, &script, u32::MAX).unwrap();
    coverage::switch(true);
    for _ in 0..2 {
        run(&mut runtime, &script, u32::MAX).unwrap();
    }
    coverage::switch(false);
    let hits = coverage::take().remove(script.as_bytes()).unwrap();
    assert_eq!(Vec::from_iter(hits), [(3, 0), (4, 2), (5, 6), (6, 4), (8, 2), (9, 0)]);
}
