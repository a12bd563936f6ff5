//! FORMAT BSON, for the types that JSON has too.

use super::value::{Array, Json, MAX_DEPTH, Object, Text};
use crate::protocol::{Error, Result};

const CUT: Error = Error::fixed("failed to fill whole buffer");
const MALFORMED: Error = Error::fixed("ERR malformed BSON, or a type that JSON lacks");

/// Like Redis, takes the first value of the document.
pub fn parse(mut bytes: &[u8]) -> Result<Json> {
    Ok(document(&mut bytes, 0)?.1.into_iter().next().unwrap_or_default())
}

fn document(input: &mut &[u8], depth: usize) -> Result<(Vec<Text>, Vec<Json>)> {
    let length = (u32::from_le_bytes(fixed(input)?) as usize).checked_sub(4).ok_or(MALFORMED)?;
    let mut body = input.split_off(..length).ok_or(CUT)?.strip_suffix(b"\0").ok_or(MALFORMED)?;
    let (mut names, mut values) = (Vec::new(), Vec::new());
    while let Some(&kind) = body.split_off_first() {
        let length = memchr::memchr(0, body).ok_or(MALFORMED)? + 1;
        names.push(text(&mut body, length)?);
        values.push(value(kind, &mut body, depth)?);
    }
    Ok((names, values))
}

fn value(kind: u8, input: &mut &[u8], depth: usize) -> Result<Json> {
    Ok(match kind {
        0x01 => {
            Json::Float(Some(f64::from_le_bytes(fixed(input)?)).filter(|x| x.is_finite()).ok_or(MALFORMED)?)
        }
        0x02 => {
            let length = u32::from_le_bytes(fixed(input)?);
            Json::String(text(input, length as usize)?)
        }
        0x03 if depth < MAX_DEPTH => {
            let (names, values) = document(input, depth + 1)?;
            Object::new(&names, values).into()
        }
        0x04 if depth < MAX_DEPTH => Array::take(&mut document(input, depth + 1)?.1, 0).into(),
        0x08 => Json::Bool(fixed(input)? != [0]),
        0x0a => Json::Null,
        0x10 => Json::Int(i32::from_le_bytes(fixed(input)?).into()),
        0x12 => Json::Int(i64::from_le_bytes(fixed(input)?)),
        _ => return Err(MALFORMED),
    })
}

fn fixed<const N: usize>(input: &mut &[u8]) -> Result<[u8; N]> {
    input.split_off(..N).and_then(|bytes| bytes.try_into().ok()).ok_or(CUT)
}

/// The length counts a closing zero.
fn text(input: &mut &[u8], length: usize) -> Result<Text> {
    let bytes = input.split_off(..length).ok_or(CUT)?.strip_suffix(b"\0").ok_or(MALFORMED)?;
    str::from_utf8(bytes).map(Text::from).map_err(|_| MALFORMED)
}
