//! What DUMP and FUNCTION DUMP give: stored data, then the format's number and a checksum.

use super::fault::{Fault, Result};
use super::{CHECKSUM, Format, Reader, Writer, has_checksum, tag};
use crate::protocol::Bytes;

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

/// `write` writes the value, and returns its tag.
pub fn of_value(format: Format, write: impl FnOnce(&mut Writer) -> u8) -> Bytes {
    let mut writer = Writer { is_payload: true, ..Writer::new(format) };
    writer.tagged(None, write);
    seal(writer)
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
