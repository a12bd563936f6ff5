//! Reads the lengths, numbers and strings that everything else is made of.

use std::ops::Deref;

use super::ELEMENT_ROOM;
use super::fault::{Fault, Result, ensure, ensure_room};
use crate::protocol::Bytes;

/// Three bytes of LZF stand for 264 at most.
const MAX_EXPANSION: usize = 88;

/// A string that lies in the input, or had to be made from it.
pub enum Word<'a> {
    Borrowed(&'a [u8]),
    Digits(Bytes),
    Expanded(Vec<u8>),
}

impl Deref for Word<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Word::Borrowed(bytes) => bytes,
            Word::Digits(digits) => digits,
            Word::Expanded(bytes) => bytes,
        }
    }
}

impl From<Word<'_>> for Bytes {
    #[inline]
    fn from(word: Word) -> Bytes {
        match word {
            Word::Digits(digits) => digits,
            other => Bytes::from(&*other),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub fn new(data: &'a [u8]) -> Reader<'a> {
        Reader(data)
    }

    /// What has not been read yet.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    #[inline]
    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or(Fault::Cut)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (first, rest) = self.0.split_first_chunk().ok_or(Fault::Cut)?;
        self.0 = rest;
        Ok(*first)
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.array::<1>()?[0])
    }

    /// A signed little-endian integer of `width` bytes, from 1 to 8.
    #[inline]
    pub fn int(&mut self, width: usize) -> Result<i64> {
        let mut bytes = [0; 8];
        bytes[8 - width..].copy_from_slice(self.take(width)?);
        Ok(i64::from_le_bytes(bytes) >> (64 - 8 * width))
    }

    /// An unsigned number in 1, 2, 5 or 9 bytes.
    #[inline]
    pub fn length(&mut self) -> Result<u64> {
        match self.byte()? {
            short @ ..0x40 => Ok(short.into()),
            high @ ..0x80 => Ok(u16::from_be_bytes([high & 0x3f, self.byte()?]).into()),
            0x80 => Ok(u32::from_be_bytes(self.array()?).into()),
            0x81 => Ok(u64::from_be_bytes(self.array()?)),
            _ => Err(Fault::Corrupt("a length has an unknown form")),
        }
    }

    /// A length that counts things of at least a byte each, and so cannot exceed what is left.
    #[inline]
    pub fn count(&mut self) -> Result<usize> {
        let count = self.size()?;
        ensure_room(count, ELEMENT_ROOM)?;
        Ok(count)
    }

    /// A length in bytes.
    #[inline]
    pub(super) fn size(&mut self) -> Result<usize> {
        usize::try_from(self.length()?).ok().filter(|&count| count <= self.0.len()).ok_or(Fault::Cut)
    }

    #[inline]
    pub fn string(&mut self) -> Result<Word<'a>> {
        match self.0 {
            [form @ 0xc0..=0xc2, rest @ ..] => {
                self.0 = rest;
                Ok(Word::Digits(Bytes::from_int(self.int(1 << (form & 3))?)))
            }
            [0xc3, rest @ ..] => {
                self.0 = rest;
                self.compressed().map(Word::Expanded)
            }
            _ => {
                let size = self.size()?;
                ensure_room(size, 1)?;
                self.take(size).map(Word::Borrowed)
            }
        }
    }

    fn compressed(&mut self) -> Result<Vec<u8>> {
        const DAMAGED: &str = "a compressed string does not expand to its stated length";
        let (stored, expanded) = (self.size()?, self.length()?);
        // The decompressor counts in 32 bits.
        ensure(expanded <= stored.saturating_mul(MAX_EXPANSION).min(i32::MAX as usize) as u64, DAMAGED)?;
        ensure_room(expanded as usize, 2)?;
        let found = lzf::decompress(self.take(stored)?, expanded as usize).ok();
        found.filter(|bytes| bytes.len() as u64 == expanded).ok_or(Fault::Corrupt(DAMAGED))
    }
}
