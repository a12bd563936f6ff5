//! The listpack: a string that holds a sequence of integers and strings.

use super::fault::{Fault, Result, ensure, ensure_room};
use super::reader::Word;
use super::{ELEMENT_ROOM, Reader, Writer};
use crate::protocol::{Bytes, number};

const HEADER: usize = 6;
const END: u8 = 0xff;
/// The count in the header of a listpack with this many entries or more.
const UNCOUNTED: usize = u16::MAX as usize;
/// The widths of the integers whose tags are 0xf1 to 0xf4.
const WIDTHS: [usize; 4] = [2, 3, 4, 8];
const DAMAGED: &str = "a listpack is malformed";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry<'a> {
    Int(i64),
    Text(&'a [u8]),
}

impl<'a> Entry<'a> {
    #[inline]
    pub fn word(self) -> Word<'a> {
        match self {
            Entry::Int(number) => Word::Digits(Bytes::from_int(number)),
            Entry::Text(text) => Word::Borrowed(text),
        }
    }

    pub fn int(self) -> Result<i64> {
        match self {
            Entry::Int(number) => Ok(number),
            Entry::Text(text) => number::parse_int(text).ok_or(Fault::Corrupt("an integer is not one")),
        }
    }
}

/// The entries of a listpack, all of which has been checked.
pub fn entries(listpack: &[u8]) -> Result<Vec<Entry<'_>>> {
    ensure_room(listpack.len() / 2, ELEMENT_ROOM)?;
    let mut reader = Reader::new(listpack);
    let mut read = || {
        let (size, count) = (u32::from_le_bytes(reader.array()?), u16::from_le_bytes(reader.array()?).into());
        let mut entries = Vec::with_capacity(listpack.len().min(count));
        while reader.rest() != [END] {
            entries.push(entry(&mut reader)?);
        }
        ensure(size as usize == listpack.len() && (count == entries.len() || count == UNCOUNTED), DAMAGED)?;
        Ok(entries)
    };
    read().map_err(|_: Fault| Fault::Corrupt(DAMAGED))
}

#[inline]
fn entry<'a>(reader: &mut Reader<'a>) -> Result<Entry<'a>> {
    let before = reader.rest().len();
    let entry = match reader.byte()? {
        small @ ..0x80 => Entry::Int(small.into()),
        tag @ ..0xc0 => Entry::Text(reader.take(usize::from(tag & 0x3f))?),
        tag @ ..0xe0 => Entry::Int((i16::from_be_bytes([tag, reader.byte()?]) << 3 >> 3).into()),
        tag @ ..0xf0 => {
            let length = u16::from_be_bytes([tag & 0x0f, reader.byte()?]);
            Entry::Text(reader.take(length.into())?)
        }
        0xf0 => {
            let length = u32::from_le_bytes(reader.array()?);
            Entry::Text(reader.take(length as usize)?)
        }
        tag @ 0xf1..=0xf4 => Entry::Int(reader.int(WIDTHS[usize::from(tag - 0xf1)])?),
        _ => return Err(Fault::Corrupt(DAMAGED)),
    };
    reader.take(trailer_width(before - reader.rest().len()))?;
    Ok(entry)
}

/// Each entry ends with its own size, seven bits to a byte, for walking backwards.
#[inline]
fn trailer_width(size: usize) -> usize {
    match size {
        ..128 => 1,
        128..16_383 => 2,
        16_383..2_097_151 => 3,
        2_097_151..268_435_455 => 4,
        _ => 5,
    }
}

#[derive(Default)]
pub struct Builder {
    body: Vec<u8>,
    count: usize,
}

impl Builder {
    /// The size that the listpack has so far.
    pub fn size(&self) -> usize {
        HEADER + self.body.len() + 1
    }

    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn push_int(&mut self, number: i64) {
        match number {
            0..128 => self.add(&[number as u8], &[]),
            -4096..4096 => self.add(&(number as u16 & 0x1fff | 0xc000).to_be_bytes(), &[]),
            _ => {
                let fits = |width: &usize| number << (64 - 8 * width) >> (64 - 8 * width) == number;
                let form = WIDTHS.iter().position(fits).unwrap_or(3);
                self.add(&[0xf1 + form as u8], &number.to_le_bytes()[..WIDTHS[form]]);
            }
        }
    }

    /// Stores a string that spells an integer as that integer.
    #[inline]
    pub fn push(&mut self, text: &[u8]) {
        match (number::parse_int(text), text.len()) {
            (Some(number), _) => self.push_int(number),
            (None, length @ ..64) => self.add(&[0x80 | length as u8], text),
            (None, length @ ..4096) => self.add(&(0xe000 | length as u16).to_be_bytes(), text),
            (None, length) => self.add(&((length as u64) << 8 | 0xf0).to_le_bytes()[..5], text),
        }
    }

    #[inline]
    fn add(&mut self, head: &[u8], data: &[u8]) {
        let size = head.len() + data.len();
        let width = trailer_width(size);
        self.body.extend_from_slice(head);
        self.body.extend_from_slice(data);
        self.body.push((size >> (7 * (width - 1))) as u8);
        self.body.extend((0..width - 1).rev().map(|place| (size >> (7 * place)) as u8 | 0x80));
        self.count += 1;
    }

    /// Writes the listpack as a string, and leaves this builder empty.
    pub fn finish(&mut self, writer: &mut Writer) {
        writer.count(self.size());
        writer.raw(&(self.size() as u32).to_le_bytes());
        writer.raw(&(self.count.min(UNCOUNTED) as u16).to_le_bytes());
        writer.raw(&self.body);
        writer.byte(END);
        self.body.clear();
        self.count = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_read_back_at_every_change_of_form() {
        let texts =
            [0, 63, 64, 125, 126, 4095, 4096, 16_377, 16_378, 16_379].map(|length| vec![b'x'; length]);
        let edges = (0..63).flat_map(|bit| [(1i64 << bit) - 1, 1 << bit, -(1 << bit), -(1 << bit) - 1]);
        let wanted: Vec<_> =
            edges.map(Entry::Int).chain(texts.iter().map(|text| Entry::Text(text))).collect();
        let (mut builder, mut writer) = (Builder::default(), Writer::new(14));
        wanted.iter().for_each(|entry| builder.push(&entry.word()));
        builder.finish(&mut writer);
        assert_eq!(entries(&Reader::new(&writer.bytes).string().unwrap()), Ok(wanted));
    }
}
