//! The stored form of an array: its count, its cursor, and each element with its index.

use crate::protocol::Bytes;
use crate::rdb::{Fault, Reader, Result, Writer, ensure, tag};
use crate::types::array::{Element, MAX_INDEX, SHORT_LEN};
use crate::types::{Array, Thresholds};

pub const TAGS: &[u8] = &[tag::ARRAY];

const TEXT: u64 = 0;
const INT: u64 = 1;
const FLOAT: u64 = 2;
const SHORT_TEXT: u64 = 3;

pub fn read(reader: &mut Reader, thresholds: &Thresholds) -> Result<Array> {
    let (mut array, count) = (Array::default(), reader.count()?);
    array.cursor = match reader.length()? {
        0 => 0,
        1 => reader.length()?.wrapping_add(1),
        _ => return Err(Fault::Corrupt("an array's cursor has an unknown form")),
    };
    for _ in 0..count {
        let index = reader.length()?;
        let value: Bytes = match reader.length()? {
            TEXT | SHORT_TEXT => reader.string()?.into(),
            INT => Bytes::from_int(reader.int(8)?),
            FLOAT => Element::Float(f64::from_le_bytes(reader.array()?)).into_bytes(),
            _ => return Err(Fault::Corrupt("an array's element has an unknown form")),
        };
        ensure(index <= MAX_INDEX, "an array's index is out of range")?;
        array.set(index, &[&value], thresholds);
    }
    Ok(array)
}

pub fn write(writer: &mut Writer, array: &Array) -> u8 {
    writer.count(array.count());
    let last_written = array.cursor.checked_sub(1);
    writer.length(last_written.is_some().into());
    last_written.inspect(|&index| writer.length(index));
    for (index, element) in array.range(0, MAX_INDEX) {
        writer.length(index);
        match element {
            Element::Int(number) => {
                writer.length(INT);
                writer.raw(&number.to_le_bytes());
            }
            Element::Float(number) => {
                writer.length(FLOAT);
                writer.raw(&number.to_le_bytes());
            }
            Element::Text(text) => {
                writer.length(if text.len() <= SHORT_LEN { SHORT_TEXT } else { TEXT });
                writer.string(&text);
            }
        }
    }
    tag::ARRAY
}
