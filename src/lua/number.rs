//! Numbers as C reads, writes and converts them on x86-64, whatever this process's locale and processor.

use std::io::Write;

use smallvec::SmallVec;

use super::vm;
use crate::protocol::number::{as_integer, leading_digits};

/// The significant digits that Lua prints.
pub const PRECISION: usize = 14;

const TWO_TO_63: f64 = -(i64::MIN as f64);

pub type Text = SmallVec<[u8; 32]>;

/// `(long)value`: the least value when it is out of range.
#[inline]
pub fn to_long(value: f64) -> i64 {
    if value < TWO_TO_63 { value as i64 } else { i64::MIN }
}

/// `(int)value`: the least value when it is out of range.
#[inline]
pub fn to_int(value: f64) -> i32 {
    i32::try_from(to_long(value)).unwrap_or(i32::MIN)
}

/// `(unsigned long)value`.
pub fn to_unsigned_long(value: f64) -> u64 {
    if value >= TWO_TO_63 { (to_long(value - TWO_TO_63) ^ i64::MIN) as u64 } else { to_long(value) as u64 }
}

/// `printf`'s `%g`, with from 1 to 14 significant digits.
pub fn general(value: f64, precision: usize) -> Text {
    with_general(value, precision, Text::from_slice)
}

/// The same for a caller that copies the text.
#[inline(always)]
pub fn with_general<T>(value: f64, precision: usize, take: impl FnOnce(&[u8]) -> T) -> T {
    let mut buffer = itoa::Buffer::new();
    match as_integer(value).map(|whole| (buffer.format(whole), whole < 0)) {
        Some((text, has_sign)) if text.len() - usize::from(has_sign) <= precision => take(text.as_bytes()),
        _ => take(&with_rounding(value, precision)),
    }
}

fn with_rounding(value: f64, precision: usize) -> Text {
    let mut out = Text::new();
    if value.is_sign_negative() {
        out.push(b'-');
    }
    let value = value.abs();
    if value == 0.0 {
        out.push(b'0');
    } else if value.is_finite() {
        write_rounded(value, precision, &mut out);
    } else {
        out.extend_from_slice(if value.is_nan() { b"nan" } else { b"inf" });
    }
    out
}

fn write_rounded(value: f64, precision: usize, out: &mut Text) {
    let mut buffer = [0; 32];
    let mut rest = &mut buffer[..];
    write!(rest, "{value:.*e}", precision - 1).expect("14 digits and an exponent fit");
    let length = 32 - rest.len();
    let (mantissa, exponent) =
        str::from_utf8(&buffer[..length]).ok().and_then(|text| text.split_once('e')).unzip();
    let exponent: i32 = exponent.and_then(|text| text.parse().ok()).unwrap_or_default();
    let digits: Text =
        mantissa.unwrap_or_default().trim_end_matches('0').bytes().filter(u8::is_ascii_digit).collect();

    let scientific = exponent < -4 || exponent >= precision as i32;
    let before_point = if scientific { 1 } else { exponent + 1 };
    let digit = |at: i32| usize::try_from(at).ok().and_then(|at| digits.get(at)).copied().unwrap_or(b'0');
    for at in (before_point - 1).min(0)..before_point.max(digits.len() as i32) {
        if at == before_point {
            out.push(b'.');
        }
        out.push(digit(at));
    }
    if scientific {
        out.extend_from_slice(format!("e{exponent:+03}").as_bytes());
    }
}

/// `strtod`: the number at the start of `text`, and its length, which is zero if there is none.
#[inline]
pub fn read(text: &[u8]) -> (f64, usize) {
    leading_digits(text).unwrap_or_else(|| read_any(text))
}

fn read_any(text: &[u8]) -> (f64, usize) {
    let is_space = |byte: &&u8| matches!(byte, b'\t'..=b'\r' | b' ');
    let start = text.iter().take_while(is_space).count();
    let text = &text[start..];
    let unsigned = if matches!(text, [b'+' | b'-', ..]) { &text[1..] } else { text };
    let (value, length) = match unsigned {
        [b'0', b'x' | b'X', ..] | [b'n' | b'N', b'a' | b'A', b'n' | b'N', b'(', ..] => {
            let in_number = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-._()".contains(byte);
            vm::strtod(&text[..text.iter().take_while(in_number).count()])
        }
        _ => fast_float2::parse_partial(text).unwrap_or_default(),
    };
    (value, if length == 0 { 0 } else { start + length })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_as_printf_writes_them() {
        let cases = [
            (-0.0, 14, "-0"),
            (99999999999999.0, 14, "99999999999999"),
            (99999999999999.5, 14, "1e+14"),
            (0.0001, 14, "0.0001"),
            (0.00001234, 14, "1.234e-05"),
            (-1.0 / 3.0, 14, "-0.33333333333333"),
            (-f64::MAX, 14, "-1.7976931348623e+308"),
            (100.04, 3, "100"),
            (2.5, 1, "2"),
            (10.0, 1, "1e+01"),
        ];
        for (value, precision, text) in cases {
            assert_eq!(&general(value, precision)[..], text.as_bytes());
        }
    }

    #[test]
    fn a_number_is_read_as_far_as_it_goes() {
        assert_eq!(read(b" \t-1.5e2,"), (-150.0, 8));
        assert_eq!(read(b"0x1p4]"), (16.0, 5));
        assert_eq!(read(b"1e+"), (1.0, 1));
        assert_eq!(read(b"  x"), (0.0, 0));
    }
}
