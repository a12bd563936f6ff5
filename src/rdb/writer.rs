//! Writes the lengths, numbers and strings that everything else is made of.

use super::Format;
use crate::protocol::number;

pub struct Writer {
    pub(super) bytes: Vec<u8>,
    /// Only what a reader of this format knows may be written.
    pub format: Format,
    /// Whether this is one value for DUMP, without the keys around it.
    pub(super) is_payload: bool,
}

impl Writer {
    pub fn new(format: Format) -> Writer {
        Writer { bytes: Vec::new(), format, is_payload: false }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Writes a value's tag, then the key if there is one, then the value.
    ///
    /// A type chooses its form as it writes, so `write` returns the tag.
    #[inline]
    pub(super) fn tagged(&mut self, key: Option<&[u8]>, write: impl FnOnce(&mut Writer) -> u8) {
        let tag_at = self.bytes.len();
        self.byte(0);
        key.inspect(|key| self.string(key));
        let tag = write(self);
        self.bytes[tag_at] = tag;
    }

    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    pub fn length(&mut self, length: u64) {
        match length {
            ..0x40 => self.byte(length as u8),
            0x40..0x4000 => self.raw(&(length as u16 | 0x4000).to_be_bytes()),
            0x4000..=0xffff_ffff => self.raw(&(length | 0x80 << 32).to_be_bytes()[3..]),
            _ => {
                self.byte(0x81);
                self.raw(&length.to_be_bytes());
            }
        }
    }

    #[inline]
    pub fn count(&mut self, count: usize) {
        self.length(count as u64);
    }

    /// Never compressed: the format leaves that to the writer, and it is most of the time that Redis takes.
    #[inline]
    pub fn string(&mut self, string: &[u8]) {
        let Some(number) = number::parse_int(string).filter(|&number| i32::try_from(number).is_ok()) else {
            self.count(string.len());
            return self.raw(string);
        };
        let form = u8::from(i8::try_from(number).is_err()) + u8::from(i16::try_from(number).is_err());
        self.byte(0xc0 | form);
        self.raw(&number.to_le_bytes()[..1 << form]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rdb::Reader;

    #[test]
    fn lengths_and_strings_read_back_at_every_change_of_form() {
        for number in (0..64).flat_map(|bit| [(1u64 << bit) - 1, 1 << bit, (1u64 << bit).wrapping_neg() - 1])
        {
            let (mut writer, digits) = (Writer::new(14), (number as i64).to_string());
            writer.length(number);
            writer.string(digits.as_bytes());
            let mut reader = Reader::new(&writer.bytes);
            assert_eq!(reader.length(), Ok(number));
            assert_eq!(&*reader.string().unwrap(), digits.as_bytes());
            assert!(reader.rest().is_empty());
        }
    }
}
