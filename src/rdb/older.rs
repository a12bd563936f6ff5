//! The packed forms that came before the listpack. They are read and never written.

use super::fault::{Fault, Result, ensure, ensure_room};
use super::listpack::Entry;
use super::{ELEMENT_ROOM, Reader};

const END: u8 = 0xff;
/// In place of a one-byte length, this says that a four-byte one follows.
const LONG: u8 = 0xfe;

fn length(reader: &mut Reader) -> Result<usize> {
    match reader.byte()? {
        LONG => Ok(u32::from_le_bytes(reader.array()?) as usize),
        short => Ok(short.into()),
    }
}

/// The entries of a ziplist, which Redis wrote up to 6.2.
pub fn ziplist(data: &[u8]) -> Result<Vec<Entry<'_>>> {
    const DAMAGED: &str = "a ziplist is malformed";
    ensure_room(data.len() / 2, ELEMENT_ROOM)?;
    let (mut reader, mut entries) = (Reader::new(data), Vec::new());
    let read = || {
        let size = u32::from_le_bytes(reader.array()?);
        let _last_entrys_offset = reader.take(4)?;
        let count = u16::from_le_bytes(reader.array()?);
        while reader.rest() != [END] {
            let _previous_entrys_size = length(&mut reader)?;
            entries.push(match reader.rest().first() {
                Some(..0x81) => {
                    let length = reader.size()?;
                    Entry::Text(reader.take(length)?)
                }
                _ => Entry::Int(match reader.byte()? {
                    0xfe => reader.int(1)?,
                    0xc0 => reader.int(2)?,
                    0xf0 => reader.int(3)?,
                    0xd0 => reader.int(4)?,
                    0xe0 => reader.int(8)?,
                    small @ 0xf1..=0xfd => (small - 0xf1).into(),
                    _ => return Err(Fault::Corrupt(DAMAGED)),
                }),
            });
        }
        ensure(
            size as usize == data.len() && (usize::from(count) == entries.len() || count == u16::MAX),
            DAMAGED,
        )?;
        Ok(entries)
    };
    read().map_err(|_| Fault::Corrupt(DAMAGED))
}

/// The fields and values of a zipmap, which Redis wrote up to 2.4 and still restores.
pub fn zipmap(data: &[u8]) -> Result<Vec<Entry<'_>>> {
    ensure_room(data.len() / 2, ELEMENT_ROOM)?;
    let (mut reader, mut entries) = (Reader::new(data), Vec::new());
    let read = || {
        let _count = reader.byte()?;
        while reader.rest() != [END] {
            let field = length(&mut reader)?;
            entries.push(Entry::Text(reader.take(field)?));
            let (value, spare) = (length(&mut reader)?, reader.byte()?);
            entries.push(Entry::Text(reader.take(value)?));
            reader.take(spare.into())?;
        }
        Ok(entries)
    };
    read().map_err(|_: Fault| Fault::Corrupt("a zipmap is malformed"))
}
