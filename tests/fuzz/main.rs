//! Seeded fuzzing, with overflow checks on. `FUZZ_SCALE=100` runs a hundred times as many cases, and
//! `FUZZ_SEED` chooses the first.

mod arguments;
mod commands;
mod json;
mod panics;
mod parsers;

use std::ops::Range;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().expect("a whole number"))
}

/// The seed of each case.
fn seeds(cases: u64) -> Range<u64> {
    // An allocation sized by an argument must end this process, not the machine.
    #[cfg(target_os = "linux")]
    {
        let cap = [format!("--pid={}", std::process::id()), format!("--data={}", 1u64 << 30)];
        assert!(std::process::Command::new("prlimit").args(cap).status().expect("prlimit").success());
    }
    let first = setting("FUZZ_SEED").unwrap_or(0);
    first..first + cases * setting("FUZZ_SCALE").unwrap_or(1)
}

fn pick<T: Copy>(rng: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
