//! The arguments that several kinds of pop share.

use super::{BAD_KEY_COUNT, NEGATIVE};
use crate::protocol::{Args, Argv, Result};

/// The count of LPOP or SPOP.
pub fn pop_count(args: &mut Args) -> Result<usize> {
    Ok(args.int_or(0..=i64::MAX, NEGATIVE)? as usize)
}

/// numkeys key [key ...] end [COUNT count]
pub struct MultiPop<'a, End> {
    pub keys: Argv<'a>,
    pub end: End,
    pub count: usize,
}

impl<'a, End> MultiPop<'a, End> {
    pub fn parse(mut args: Args<'a>, end: impl FnOnce(&mut Args) -> Result<End>) -> Result<Self> {
        let key_count = args.int_or(1..=i64::MAX, BAD_KEY_COUNT)?;
        let (keys, end, mut count) = (args.take(key_count as usize)?, end(&mut args)?, 1);
        if args.eat("COUNT") {
            count = args.int_or(1..=i64::MAX, "ERR count should be greater than 0")? as usize;
        }
        args.end()?;
        Ok(MultiPop { keys, end, count })
    }
}
