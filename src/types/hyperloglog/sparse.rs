//! Registers as runs of equal values.
//!
//! `00llllll` is up to 64 zeros, `01llllll llllllll` up to 16,384 zeros, and `1vvvvvll` up to 4 registers
//! of a value up to 32. Each field holds one less than it means.

use smallvec::SmallVec;

use super::{Corrupt, HEADER, REGISTERS, Registers};
use crate::types::packed::rounded_up;

pub const ALL_ZERO: [u8; 2] = [0x7f, 0xff];
const MAX_VALUE: u8 = 32;
const MAX_VALUE_RUN: usize = 4;
const MAX_SHORT_ZERO_RUN: usize = 64;

#[derive(Clone, Copy)]
struct Run {
    value: u8,
    length: usize,
    /// Where its code starts and ends in the string.
    start: usize,
    end: usize,
}

#[inline]
fn run_at(data: &[u8], start: usize) -> Option<Run> {
    let code = *data.get(start)?;
    let (value, length, size) = match code {
        0x00..0x40 => (0, code.into(), 1),
        0x40..0x80 => (0, u16::from_be_bytes([code & 0x3f, *data.get(start + 1).unwrap_or(&0)]), 2),
        _ => ((code >> 2 & 0x1f) + 1, (code & 3).into(), 1),
    };
    Some(Run { value, length: usize::from(length) + 1, start, end: (start + size).min(data.len()) })
}

fn runs(data: &[u8], start: usize) -> impl Iterator<Item = Run> {
    std::iter::successors(run_at(data, start), |run| run_at(data, run.end))
}

fn encode(value: u8, length: usize) -> SmallVec<[u8; 2]> {
    match (value, length) {
        (_, 0) => SmallVec::new(),
        (0, ..=MAX_SHORT_ZERO_RUN) => smallvec::smallvec![length as u8 - 1],
        (0, _) => (0x4000 | (length as u16 - 1)).to_be_bytes().into(),
        _ => smallvec::smallvec![0x80 | (value - 1) << 2 | (length as u8 - 1)],
    }
}

pub fn merge_into(body: &[u8], registers: &mut Registers) -> Result<(), Corrupt> {
    let mut rest = &mut registers[..];
    for run in runs(body, 0) {
        let covered = rest.split_off_mut(..run.length).ok_or(Corrupt)?;
        if run.value > 0 {
            covered.iter_mut().for_each(|register| *register = run.value.max(*register));
        }
    }
    if rest.is_empty() { Ok(()) } else { Err(Corrupt) }
}

pub fn describe(body: &[u8]) -> String {
    let words = runs(body, 0).map(|Run { value, length, start, .. }| match body[start] {
        0x00..0x40 => format!("z:{length}"),
        0x40..0x80 => format!("Z:{length}"),
        _ => format!("v:{value},{length}"),
    });
    Vec::from_iter(words).join(" ")
}

/// Raises a register of the whole `string` and says whether it was lower; None if that needs the dense form.
pub fn raise(string: &mut Vec<u8>, index: usize, value: u8, limit: usize) -> Result<Option<bool>, Corrupt> {
    debug_assert!(index < REGISTERS);
    if value > MAX_VALUE {
        return Ok(None);
    }
    let (mut before, mut previous) = (index, HEADER);
    let holds_index = |run: &Run| {
        let found = before < run.length;
        if !found {
            (before, previous) = (before - run.length, run.start);
        }
        found
    };
    let run = runs(string, HEADER).find(holds_index).ok_or(Corrupt)?;
    if run.value >= value {
        return Ok(Some(false));
    }
    let parts = [(run.value, before), (value, 1), (run.value, run.length - before - 1)];
    let codes: SmallVec<[u8; 8]> =
        parts.into_iter().flat_map(|(value, length)| encode(value, length)).collect();
    let growth = codes.len().saturating_sub(run.end - run.start);
    if growth > 0 && string.len() + growth > limit {
        return Ok(None);
    }
    string.reserve_exact(rounded_up(string.len() + growth) - string.len());
    string.splice(run.start..run.end, codes);
    join_neighbours(string, previous);
    Ok(Some(true))
}

/// Joins equal runs around a change. Redis takes five steps from the run before it, and the bytes are
/// the same only if we go no further.
fn join_neighbours(string: &mut Vec<u8>, mut at: usize) {
    for _ in 0..5 {
        let Some(run) = run_at(string, at) else { return };
        match run_at(string, run.end) {
            Some(next)
                if run.value > 0 && next.value == run.value && run.length + next.length <= MAX_VALUE_RUN =>
            {
                string.splice(run.start..next.end, encode(run.value, run.length + next.length));
            }
            _ => at = run.end,
        }
    }
}
