//! Numbers as Redis reads and writes them.

mod double;
mod grisu;
mod long_double;
mod spelling;

pub use double::{format_double, format_double_17, parse_double, parse_double_leniently};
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
}
