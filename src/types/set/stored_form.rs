//! Sets: packed integers, a listpack, or one member after another.

use crate::protocol::{Bytes, number};
use crate::rdb::{ELEMENT_ROOM, Fault, Format, Reader, Result, Writer, ensure, ensure_room, listpack, tag};
use crate::types::forms::{for_listpack, is_listpack};
use crate::types::{Set, Stored, Thresholds};

pub const TAGS: &[u8] = &[tag::SET, tag::SET_OF_INTEGERS, tag::SET_LISTPACK];

const SET_LISTPACKS: Format = 11;

pub fn read(reader: &mut Reader, tag: u8, thresholds: &Thresholds) -> Result<Set> {
    let members: Vec<Bytes> = match tag {
        tag::SET => (0..reader.count()?).map(|_| reader.string().map(Bytes::from)).collect::<Result<_>>()?,
        tag::SET_LISTPACK => {
            listpack::entries(&reader.string()?)?.iter().map(|entry| entry.word().into()).collect()
        }
        _ => {
            let packed = reader.string()?;
            ensure_room(packed.len() / 2, ELEMENT_ROOM)?;
            integers(&packed).map_err(|_| Fault::Corrupt("a set of integers is malformed"))?
        }
    };
    let count = members.len();
    let set = match tag {
        tag::SET_LISTPACK => Set::from_words(members, &for_listpack(thresholds)),
        _ => Set::from_members(members, thresholds),
    };
    ensure(set.len() == count, "a set has the same member twice")?;
    Ok(set)
}

fn integers(data: &[u8]) -> Result<Vec<Bytes>> {
    let mut reader = Reader::new(data);
    let (width, count) = (reader.int(4)?, reader.int(4)?);
    if !matches!(width, 2 | 4 | 8) || width * count != reader.rest().len() as i64 {
        return Err(Fault::Cut);
    }
    (0..count).map(|_| reader.int(width as usize).map(Bytes::from_int)).collect()
}

pub fn write(writer: &mut Writer, set: &Set) -> u8 {
    if set.encoding() == "intset" {
        let numbers = Vec::from_iter(set.iter().filter_map(|member| number::parse_int(&member)));
        let magnitude = numbers.iter().map(|&number| number.max(!number)).max().unwrap_or(0);
        let width = match magnitude {
            ..0x8000 => 2,
            0x8000..0x8000_0000 => 4,
            _ => 8,
        };
        writer.count(8 + width * numbers.len());
        writer.raw(&(width as u32).to_le_bytes());
        writer.raw(&(numbers.len() as u32).to_le_bytes());
        numbers.iter().for_each(|number| writer.raw(&number.to_le_bytes()[..width]));
        tag::SET_OF_INTEGERS
    } else if is_listpack(writer, set, SET_LISTPACKS) {
        let mut listpack = listpack::Builder::default();
        set.iter().for_each(|member| listpack.push(&member));
        listpack.finish(writer);
        tag::SET_LISTPACK
    } else {
        writer.count(set.len());
        set.iter().for_each(|member| writer.string(&member));
        tag::SET
    }
}
