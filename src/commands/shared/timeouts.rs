//! The timeouts of blocking commands, as deadlines for `Wait`. Zero means none.

use crate::engine::Context;
use crate::protocol::{Error, Result, number};

const OUT_OF_RANGE: Error = Error::fixed("ERR timeout is out of range");

pub fn deadline_after_seconds(cx: &mut Context, word: &[u8]) -> Result<Option<i64>> {
    let seconds =
        number::parse_double(word).ok_or(Error::fixed("ERR timeout is not a float or out of range"))?;
    let milliseconds = (seconds * 1000.0).ceil();
    if milliseconds >= i64::MAX as f64 {
        return Err(OUT_OF_RANGE);
    }
    deadline_after(cx, milliseconds as i64)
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
