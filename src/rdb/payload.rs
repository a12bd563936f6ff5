//! What DUMP and FUNCTION DUMP give: stored data, then the format's number and a checksum.

use super::fault::{Fault, Result, ensure};
use super::{CHECKSUM, Format, Loading, Reader, Writer, has_checksum, tag, value};
use crate::protocol::Bytes;
use crate::types::Value;

fn seal(mut writer: Writer) -> Bytes {
    writer.raw(&writer.format.to_le_bytes());
    writer.raw(&CHECKSUM.checksum(&writer.bytes).to_le_bytes());
    writer.bytes.into()
}

/// The stored data, unless the checksum is wrong or the format is newer than `newest`.
pub fn open(payload: &[u8], newest: Format) -> Option<Reader<'_>> {
    let (checked, checksum) = payload.split_last_chunk()?;
    let (data, format) = checked.split_last_chunk()?;
    (Format::from_le_bytes(*format) <= newest && has_checksum(checked, *checksum)).then(|| Reader::new(data))
}

pub fn of_value(value: &Value, format: Format, now: i64) -> Bytes {
    let mut writer = Writer::new(format);
    value::write(&mut writer, None, value, now);
    seal(writer)
}

/// Like Redis, this ignores whatever follows the value.
pub fn value(mut data: Reader, loading: &Loading) -> Result<Value> {
    let tag = data.byte()?;
    let value = value::read(&mut data, tag, loading)?;
    ensure(!value.stored().is_spent(), "a collection is empty")?;
    Ok(value)
}

/// The payload of function libraries with these sources.
pub fn of_libraries<'a>(sources: impl IntoIterator<Item = &'a [u8]>, format: Format) -> Bytes {
    let mut writer = Writer::new(format);
    for source in sources {
        writer.byte(tag::LIBRARY);
        writer.string(source);
    }
    seal(writer)
}

/// Why the next thing in a payload is not a function library.
#[derive(Debug, PartialEq)]
pub enum NotALibrary {
    /// A function in the form of Redis 7.0's release candidates.
    EarlyForm,
    OtherData,
    Damaged(Fault),
}

/// The source of the next library, if there is any data left.
pub fn next_library(data: &mut Reader) -> Result<Option<Bytes>, NotALibrary> {
    match data.byte() {
        Ok(tag::LIBRARY) => data.string().map(|source| Some(source.into())).map_err(NotALibrary::Damaged),
        Ok(tag::EARLY_FUNCTION) => Err(NotALibrary::EarlyForm),
        Ok(_) => Err(NotALibrary::OtherData),
        Err(_) => Ok(None),
    }
}
