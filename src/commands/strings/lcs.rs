//! The longest common subsequence of two strings.

use crate::engine::Context;
use crate::protocol::{Args, Bytes, Error, Reply, Result};
use crate::types::Kind;

/// LCS key1 key2 [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]
pub fn lcs(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let strings = [args.next()?, args.next()?]
        .map(|key| cx.value(key).map_or(Some(Bytes::EMPTY), |value| Bytes::of(value).cloned()));
    let [Some(first), Some(second)] = strings else {
        return Err(Error::fixed("ERR The specified keys must contain string values"));
    };
    let (mut only_length, mut indexes, mut with_lengths, mut shortest) = (false, false, false, 0);
    while let Some(option) = args.keyword() {
        match &*option {
            b"LEN" => only_length = true,
            b"IDX" => indexes = true,
            b"WITHMATCHLEN" => with_lengths = true,
            b"MINMATCHLEN" => shortest = args.int()?,
            _ => return Err(Error::SYNTAX),
        }
    }
    if only_length && indexes {
        return Err(Error::fixed("ERR If you want both the length and indexes, please just use IDX."));
    }
    // This is the size of Redis's table, which is 32 times ours.
    if 4 * (first.len() as i128 + 1) * (second.len() as i128 + 1) > cx.state.config.longest_string().into() {
        return Err(Error::fixed(
            "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len",
        ));
    }

    Error::check_room((first.len() + 1) * second.len().div_ceil(64) * 2 * size_of::<u64>())?;
    let runs = common_runs(&first, &second);
    let length: usize = runs.iter().map(|run| run.length).sum();
    if indexes {
        let matches = runs.iter().filter(|run| run.length as i64 >= shortest).map(|run| {
            let spans = run.starts.map(|start| Reply::array([start, start + run.length - 1]));
            Reply::array(spans.into_iter().chain(with_lengths.then(|| run.length.into())))
        });
        Ok(Reply::map([("matches", Reply::array(matches)), ("len", length.into())]))
    } else if only_length {
        Ok(length.into())
    } else {
        Ok(Vec::from_iter(runs.iter().rev().map(|run| &first[run.starts[0]..][..run.length])).concat().into())
    }
}

/// A stretch of the subsequence that is unbroken in both strings.
struct Run {
    starts: [usize; 2],
    length: usize,
}

/// The runs of a longest common subsequence, last first. Among equals it is the one Redis picks.
fn common_runs(first: &[u8], second: &[u8]) -> Vec<Run> {
    if first.is_empty() || second.is_empty() {
        return Vec::new();
    }
    let (table, words) = (flat_steps(first, second), second.len().div_ceil(64));
    let (mut runs, mut i, mut j) = (Vec::<Run>::new(), first.len(), second.len());
    while i > 0 && j > 0 {
        if first[i - 1] == second[j - 1] {
            let continued = runs.pop_if(|run| run.starts == [i, j]).map_or(0, |run| run.length);
            (i, j) = (i - 1, j - 1);
            runs.push(Run { starts: [i, j], length: continued + 1 });
        } else if table[i * words + (j - 1) / 64] >> ((j - 1) % 64) & 1 == 0 {
            i -= 1;
        } else {
            j -= 1;
        }
    }
    runs
}

/// The usual table of lengths at one bit a cell, filled 64 cells at a time (Hyyrö's method).
/// Bit `j` of row `i` is set where `second[j]` adds nothing to the subsequence of `first[..i]`.
fn flat_steps(first: &[u8], second: &[u8]) -> Vec<u64> {
    let words = second.len().div_ceil(64);
    // Only the bytes of `first` get a row of their own, so that this is never larger than the table.
    let (mut row_of, mut rows) = ([0u16; 256], 1);
    for &byte in first {
        if row_of[usize::from(byte)] == 0 {
            (row_of[usize::from(byte)], rows) = (rows, rows + 1);
        }
    }
    let row = |byte: u8| usize::from(row_of[usize::from(byte)]) * words;
    let mut places = vec![0u64; usize::from(rows) * words];
    for (j, &byte) in second.iter().enumerate() {
        places[row(byte) + j / 64] |= 1 << (j % 64);
    }
    let mut table = vec![u64::MAX; (first.len() + 1) * words];
    for (i, &byte) in first.iter().enumerate() {
        let mut carry = 0;
        for word in 0..words {
            let (above, matches) = (table[i * words + word], places[row(byte) + word]);
            let sum = u128::from(above) + u128::from(above & matches) + carry;
            table[(i + 1) * words + word] = sum as u64 | (above & !matches);
            carry = sum >> 64;
        }
    }
    table
}
