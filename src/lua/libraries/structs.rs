//! The `struct` library: binary records, with the sizes that C has on 64-bit Linux.

use super::{Functions, check_output};
use crate::lua::vm::Lua;
use crate::lua::{number, until_zero};

pub const FUNCTIONS: Functions = &[(c"pack", pack), (c"unpack", unpack), (c"size", size)];

const LARGEST_INTEGER: usize = 32;
const NATIVE_ALIGNMENT: usize = 8;

/// A cursor over the format, which is the first argument.
struct Format<'a> {
    rest: &'a [u8],
    big_endian: bool,
    alignment: usize,
}

#[derive(Clone, Copy)]
struct Item {
    letter: u8,
    /// Zero for "s", "c0" and the letters that only change the settings.
    size: usize,
}

impl Item {
    fn is_integer(self) -> bool {
        b"bBhHlLTiI".contains(&self.letter)
    }
}

impl<'a> Format<'a> {
    fn new(text: &'a [u8]) -> Format<'a> {
        Format { rest: until_zero(text), big_endian: false, alignment: 1 }
    }

    fn next_item(&mut self, lua: &Lua) -> Option<Item> {
        let letter = *self.rest.split_off_first()?;
        let size = match letter {
            b'b' | b'B' | b'x' => 1,
            b'h' | b'H' => 2,
            b'f' => 4,
            b'l' | b'L' | b'T' | b'd' => 8,
            b'c' => self.count(lua, 1),
            b'i' | b'I' => match self.count(lua, 4) {
                size @ ..=LARGEST_INTEGER => size,
                size => lua.fail(format!("integral size {size} is larger than limit of {LARGEST_INTEGER}")),
            },
            _ => 0,
        };
        Some(Item { letter, size })
    }

    fn count(&mut self, lua: &Lua, default: usize) -> usize {
        let length = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let Some(digits @ [_, ..]) = self.rest.split_off(..length) else { return default };
        let count = digits
            .iter()
            .try_fold(0i32, |count, digit| count.checked_mul(10)?.checked_add((digit - b'0').into()));
        count.unwrap_or_else(|| lua.fail("integral size overflow")) as usize
    }

    /// The zero bytes that go before `item` when it would start at `offset`.
    fn padding(&self, item: Item, offset: usize) -> usize {
        if item.size == 0 || item.letter == b'c' {
            return 0;
        }
        let size = item.size.min(self.alignment);
        (size - (offset & (size - 1))) & (size - 1)
    }

    fn change_setting(&mut self, lua: &Lua, letter: u8) {
        match letter {
            b' ' => {}
            b'>' | b'<' => self.big_endian = letter == b'>',
            b'!' => match self.count(lua, NATIVE_ALIGNMENT) {
                alignment if alignment.is_power_of_two() => self.alignment = alignment,
                alignment => lua.fail(format!("alignment {alignment} is not a power of 2")),
            },
            _ => lua.bad_argument(1, [b"invalid format option '", &[letter][..], b"'"].concat()),
        }
    }

    /// Writes the low `size` bytes of `bits`, with zeros beyond the eighth.
    fn write(&self, bits: u64, size: usize, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend(bits.to_le_bytes().into_iter().chain(std::iter::repeat(0)).take(size));
        if self.big_endian {
            out[start..].reverse();
        }
    }

    fn read(&self, bytes: &[u8]) -> u64 {
        let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        if self.big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) }
    }
}

extern "C-unwind" fn pack(lua: &mut Lua) -> i32 {
    let (mut format, mut out, mut at) = (Format::new(lua.bytes_argument(1)), Vec::new(), 1);
    // Redis reports a missing value as nil.
    lua.push_nil();
    while let Some(item) = format.next_item(lua) {
        out.resize(out.len() + format.padding(item, out.len()), 0);
        at += i32::from(item.is_integer() || b"fdcs".contains(&item.letter));
        match item.letter {
            _ if item.is_integer() => {
                format.write(number::to_unsigned_long(lua.number_argument(at)), item.size, &mut out)
            }
            b'f' => format.write((lua.number_argument(at) as f32).to_bits().into(), 4, &mut out),
            b'd' => format.write(lua.number_argument(at).to_bits(), 8, &mut out),
            b'x' => out.push(0),
            b'c' | b's' => {
                let text = lua.bytes_argument(at);
                let size = if item.size == 0 { text.len() } else { item.size };
                out.extend_from_slice(
                    text.get(..size).unwrap_or_else(|| lua.bad_argument(at + 1, "string too short")),
                );
                out.extend((item.letter == b's').then_some(0));
            }
            letter => format.change_setting(lua, letter),
        }
        check_output(lua, &out);
    }
    lua.push_bytes(&out);
    1
}

extern "C-unwind" fn unpack(lua: &mut Lua) -> i32 {
    lua.with_bytes_argument(1, |lua, format| {
        lua.with_bytes_argument(2, |lua, data| unpack_values(lua, Format::new(format), data))
    })
}

fn unpack_values(lua: &mut Lua, mut format: Format, data: &[u8]) -> i32 {
    let start = lua.long_argument_or(3, 1) as usize;
    let mut offset =
        start.checked_sub(1).unwrap_or_else(|| lua.bad_argument(3, "offset must be 1 or greater"));
    let arguments = lua.top();
    while let Some(item) = format.next_item(lua) {
        offset = offset.wrapping_add(format.padding(item, offset));
        let take = |size| {
            let bytes = data.get(offset..).and_then(|rest| rest.get(..size));
            bytes.unwrap_or_else(|| lua.bad_argument(2, "data string too short"))
        };
        let mut bytes = take(item.size);
        lua.need_room(2, "too many results");
        match item.letter {
            b'f' => lua.push_number(f32::from_bits(format.read(bytes) as u32)),
            b'd' => lua.push_number(f64::from_bits(format.read(bytes))),
            b'x' => {}
            b'c' if item.size == 0 => {
                if lua.top() == arguments || !lua.is_numeric(-1) {
                    lua.fail("format 'c0' needs a previous size");
                }
                bytes = take(number::to_unsigned_long(lua.number(-1)) as usize);
                lua.pop(1);
                lua.push_bytes(bytes);
            }
            b'c' => lua.push_bytes(bytes),
            b's' => {
                let length = memchr::memchr(0, &data[offset..])
                    .unwrap_or_else(|| lua.fail("unfinished string in data"));
                bytes = take(length + 1);
                lua.push_bytes(&bytes[..length]);
            }
            letter if item.is_integer() => {
                lua.push_number(integer(format.read(bytes), item.size, letter.is_ascii_lowercase()))
            }
            letter => format.change_setting(lua, letter),
        }
        offset += bytes.len();
    }
    lua.push_number(offset.wrapping_add(1) as i64 as f64);
    lua.top() - arguments
}

fn integer(bits: u64, size: usize, signed: bool) -> f64 {
    if !signed {
        return bits as f64;
    }
    // Past eight bytes the position of the sign wraps round, as it does in Redis.
    let sign_and_above = u64::MAX.wrapping_shl((size as u32 * 8).wrapping_sub(1));
    (if bits & sign_and_above == 0 { bits } else { bits | sign_and_above }) as i64 as f64
}

extern "C-unwind" fn size(lua: &mut Lua) -> i32 {
    let (mut format, mut total) = (Format::new(lua.bytes_argument(1)), 0);
    while let Some(item) = format.next_item(lua) {
        total += format.padding(item, total) + item.size;
        match item.letter {
            b's' => lua.bad_argument(1, "option 's' has no fixed size"),
            b'c' if item.size == 0 => lua.bad_argument(1, "option 'c0' has no fixed size"),
            letter if !letter.is_ascii_alphanumeric() => format.change_setting(lua, letter),
            _ => {}
        }
    }
    lua.push_number(total as f64);
    1
}
