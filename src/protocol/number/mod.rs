//! Numbers as Redis reads and writes them.

mod double;
mod grisu;
mod long_double;
mod spelling;

pub use double::{
    as_integer, format_double, format_double_17, leading_digits, parse_double, parse_double_leniently,
};
pub use long_double::LongDouble;

use super::{Error, Result};

/// An integer in its one canonical spelling: no sign but minus, no leading zeros, no spaces.
#[inline]
pub fn parse_int(word: &[u8]) -> Option<i64> {
    let (negative, digits) = match word {
        b"0" => return Some(0),
        [b'-', digits @ ..] => (true, digits),
        digits => (false, digits),
    };
    if !matches!(digits.first(), Some(b'1'..=b'9')) || digits.len() > 19 {
        return None;
    }
    let mut magnitude = 0u64;
    for digit in digits {
        if !digit.is_ascii_digit() {
            return None;
        }
        magnitude = magnitude * 10 + u64::from(digit - b'0');
    }
    if negative { 0i64.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
}

#[inline]
pub fn int(word: &[u8]) -> Result<i64> {
    match parse_int(word) {
        Some(number) => Ok(number),
        None => Err(Error::NOT_AN_INTEGER),
    }
}

/// A stream ID's part, an array index or a cursor: anything that C's `strtoull` reads in full, except
/// a negative integer in its canonical spelling.
#[inline]
pub fn parse_unsigned(word: &[u8]) -> Option<u64> {
    if let Some(number) = parse_int(word) {
        return number.try_into().ok();
    }
    let (negative, digits) = spelling::split_sign(spelling::as_c_reads(word));
    let size: u64 = str::from_utf8(digits).ok().filter(|digits| !digits.starts_with('+'))?.parse().ok()?;
    Some(if negative { size.wrapping_neg() } else { size })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_has_one_spelling() {
        for number in [0, 7, -7, i64::MAX, i64::MIN] {
            assert_eq!(parse_int(number.to_string().as_bytes()), Some(number));
        }
        for word in ["", "-", "-0", "+1", "01", " 1", "1 ", "1.0", "9223372036854775808"] {
            assert_eq!(parse_int(word.as_bytes()), None, "{word:?}");
        }
    }

    #[test]
    fn an_unsigned_integer_has_many() {
        for (word, number) in [(" +05", 5), ("-0", 0), ("-01", u64::MAX), ("18446744073709551615", u64::MAX)]
        {
            assert_eq!(parse_unsigned(word.as_bytes()), Some(number));
        }
        for word in ["", "-1", "++1", "1 ", "18446744073709551616"] {
            assert_eq!(parse_unsigned(word.as_bytes()), None, "{word:?}");
        }
    }
}
