//! The arguments that VADD and VSIM share.

use super::vectors::floats;
use crate::protocol::{Args, Error, Result, number};

pub const MAX_DIMENSIONS: usize = 1 << 16;
pub const BAD_VECTOR: Error = Error::fixed("ERR invalid vector specification");

/// <FP32 blob | VALUES num value [value ...]>
pub fn vector(args: &mut Args) -> Result<Vec<f32>> {
    components(args).filter(|vector| (1..=MAX_DIMENSIONS).contains(&vector.len())).ok_or(BAD_VECTOR)
}

fn components(args: &mut Args) -> Option<Vec<f32>> {
    match &*args.keyword()? {
        b"FP32" => floats(args.optional()?),
        b"VALUES" => {
            let count = args.int().ok()?.try_into().ok()?;
            args.take(count).ok()?.iter().map(|word| Some(number::parse_double(word)? as f32)).collect()
        }
        _ => None,
    }
}

/// What follows EF.
pub fn effort(args: &mut Args) -> Result<usize> {
    Ok(args.int_or(1..=1_000_000, "ERR invalid EF")? as usize)
}

pub fn dimension_mismatch(given: usize, own: usize) -> Error {
    Error::new(format!("ERR Vector dimension mismatch - got {given} but set has {own}"))
}
