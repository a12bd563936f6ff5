//! The timeouts of blocking commands, as deadlines for `Wait`. Zero means none.

use crate::engine::Context;
use crate::protocol::number::{self, LongDouble};
use crate::protocol::{Error, Result};

const OUT_OF_RANGE: Error = Error::fixed("ERR timeout is out of range");

pub fn deadline_after_seconds(cx: &mut Context, word: &[u8]) -> Result<Option<i64>> {
    let seconds =
        LongDouble::parse(word).ok_or(Error::fixed("ERR timeout is not a float or out of range"))?;
    deadline_after(cx, seconds.to_millis().max(-1).try_into().map_err(|_| OUT_OF_RANGE)?)
}

pub fn deadline_after_milliseconds(cx: &mut Context, word: &[u8]) -> Result<Option<i64>> {
    let not_an_integer = Error::fixed("ERR timeout is not an integer or out of range");
    deadline_after(cx, number::parse_int(word).ok_or(not_an_integer)?)
}

fn deadline_after(cx: &mut Context, milliseconds: i64) -> Result<Option<i64>> {
    match milliseconds {
        ..0 => Err(Error::fixed("ERR timeout is negative")),
        0 => Ok(None),
        _ => cx.now().checked_add(milliseconds).map(Some).ok_or(OUT_OF_RANGE),
    }
}
