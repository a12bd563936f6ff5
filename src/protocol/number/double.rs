//! Doubles: the scores of sorted sets, coordinates, and RESP3's floating-point replies.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::Double;

use super::grisu;
use super::spelling::{self, Spelling};
use crate::protocol::Bytes;

/// A double, infinities included and NaN not. One far too large or small for the type is refused.
#[inline]
pub fn parse_double(word: &[u8]) -> Option<f64> {
    match parse_plainly(word) {
        Some(number) if number.is_normal() || word == b"0" => Some(number),
        _ => parse_unusual(word).and_then(|(number, out_of_range)| (!out_of_range).then_some(number)),
    }
}

/// A double as C's `strtod` reads it, which is how Redis reads the ends of a score range.
///
/// It skips leading space, stops at a zero byte, reads nothing as 0, and rounds what is out of range.
#[inline]
pub fn parse_double_leniently(word: &[u8]) -> Option<f64> {
    if let Some(number) = parse_plainly(word).filter(|number| !number.is_nan()) {
        return Some(number);
    }
    match word {
        [] | [0, ..] => Some(0.0),
        _ => parse_unusual(spelling::as_c_reads(word)).map(|(number, _)| number),
    }
}

/// The number, and whether Redis finds it out of range.
fn parse_unusual(word: &[u8]) -> Option<(f64, bool)> {
    if let Some(negative) = spelling::infinity(word) {
        return Some((if negative { f64::NEG_INFINITY } else { f64::INFINITY }, false));
    }
    let spelling = Spelling::of(word)?;
    if spelling.hexadecimal {
        let (number, out_of_range) = spelling.nearest::<Double>()?;
        return Some((f64::from_bits(number.to_bits() as u64), out_of_range));
    }
    let number: f64 = fast_float2::parse(word).ok()?;
    // Redis lets a short number that is only just out of range become zero or infinity.
    let tolerated = spelling
        .short_decimal(19)
        .is_some_and(|(digits, power)| digits == 0 || (-342..=308).contains(&power));
    Some((number, (number == 0.0 || number.is_infinite()) && !tolerated))
}

/// A double as a reply shows it.
#[inline]
pub fn format_double(number: f64) -> Bytes {
    as_integer(number)
        .map(Bytes::from_int)
        .or_else(|| name_of(number))
        .unwrap_or_else(|| format_digits(number))
}

/// The integer that a reply shows for it, if it shows one. Zero is not among them, for it has a sign.
#[inline]
pub fn as_integer(number: f64) -> Option<i64> {
    let whole = number as i64;
    (whole as f64 == number && whole != 0 && whole.unsigned_abs() <= 1 << 62).then_some(whole)
}

/// The number that `text` starts with and its length, if it is a few plain digits. Most are, and need no rounding.
#[inline(always)]
pub fn leading_digits(text: &[u8]) -> Option<(f64, usize)> {
    const EXACT_DIGITS: usize = 15;
    let (mut number, mut length) = (0, 0);
    while let Some(digit @ b'0'..=b'9') = text.get(length).filter(|_| length < EXACT_DIGITS) {
        (number, length) = (number * 10 + i64::from(digit - b'0'), length + 1);
    }
    let goes_on = text.get(length).is_some_and(|&next| next == b'.' || next.is_ascii_alphanumeric());
    (length > 0 && !goes_on).then_some((number as f64, length))
}

#[inline(always)]
fn parse_plainly(word: &[u8]) -> Option<f64> {
    match leading_digits(word) {
        Some((number, length)) => (length == word.len()).then_some(number),
        None => fast_float2::parse(word).ok(),
    }
}

/// The text of a number that has no digits to work out.
fn name_of(number: f64) -> Option<Bytes> {
    let name = match number {
        f64::INFINITY => "inf",
        f64::NEG_INFINITY => "-inf",
        0.0 if number.is_sign_negative() => "-0",
        0.0 => "0",
        _ if number.is_nan() => "nan",
        _ => return None,
    };
    Some(name.into())
}

type Text = smallvec::SmallVec<[u8; 32]>;

fn format_digits(number: f64) -> Bytes {
    let (digits, power) = grisu::digits(number.abs());
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(digits).as_bytes();
    let exponent = power + digits.len() as i32 - 1;
    let plain = if power >= 0 { power < 8 } else { power > -7 || exponent.abs() < 4 };
    lay_out(number < 0.0, digits, exponent, plain, 1)
}

/// A double as C's `%.17g` shows it.
pub fn format_double_17(number: f64) -> Bytes {
    name_of(number).unwrap_or_else(|| lay_out_17(number < 0.0, &format!("{:.16e}", number.abs())))
}

/// Rewrites a number of 17 digits, given as in "1.5000000000000000e-7", the way `%.17g` does.
pub(super) fn lay_out_17(negative: bool, scientific: &str) -> Bytes {
    let text = scientific.replace('.', "");
    let (digits, exponent) = text.split_once('e').expect("the format has an exponent");
    let exponent = exponent.parse().expect("the exponent is a small integer");
    lay_out(negative, digits.trim_end_matches('0').as_bytes(), exponent, (-4..17).contains(&exponent), 2)
}

/// Writes `digits`, the first of which stands for ten to the `exponent`.
fn lay_out(negative: bool, digits: &[u8], exponent: i32, plain: bool, exponent_width: usize) -> Bytes {
    let mut text = Text::new();
    let zeros = |text: &mut Text, count: usize| text.resize(text.len() + count, b'0');
    if negative {
        text.push(b'-');
    }
    let places = if plain { (exponent + 1).max(0) as usize } else { 1 };
    let (whole, fraction) = digits.split_at(places.min(digits.len()));
    text.extend_from_slice(whole);
    zeros(&mut text, places.max(1) - whole.len());
    if !fraction.is_empty() {
        text.push(b'.');
        zeros(&mut text, if places == 0 { (-exponent - 1) as usize } else { 0 });
        text.extend_from_slice(fraction);
    }
    if !plain {
        let mut buffer = itoa::Buffer::new();
        let size = buffer.format(exponent.abs());
        text.extend_from_slice(if exponent < 0 { b"e-" } else { b"e+" });
        zeros(&mut text, exponent_width.saturating_sub(size.len()));
        text.extend_from_slice(size.as_bytes());
    }
    text[..].into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_double_is_laid_out_as_redis_does() {
        for (number, text) in [
            (-0.0, "-0"),
            (1e18, "1000000000000000000"),
            (1e19, "1e+19"),
            (1e23, "99999999999999990000000"),
            (0.000001, "0.000001"),
            (-1.5e-6, "-1.5e-6"),
            (1234.12345678, "1234.12345678"),
            (12345.12345678, "1.234512345678e+4"),
            (5e-324, "5e-324"),
            (f64::MAX, "1.7976931348623157e+308"),
        ] {
            assert_eq!(format_double(number), text.into());
        }
        assert_eq!(format_double_17(0.1), "0.10000000000000001".into());
        assert_eq!(format_double_17(-1e-5), "-1.0000000000000001e-05".into());
    }

    #[test]
    fn every_double_reads_back_as_itself() {
        let mut rng = fastrand::Rng::with_seed(1);
        for number in (0..20_000).map(|_| f64::from_bits(rng.u64(..))).filter(|number| !number.is_nan()) {
            assert_eq!(parse_double(&format_double(number)), Some(number));
        }
    }

    #[test]
    fn a_range_end_is_read_more_leniently_than_a_score() {
        assert_eq!(parse_double(b"-0X1.8P1"), Some(-3.0));
        for (word, number) in
            [("", 0.0), (" 1", 1.0), ("1\0a", 1.0), ("1e400", f64::INFINITY), ("1e-400", 0.0)]
        {
            assert_eq!(parse_double(word.as_bytes()), None, "{word:?}");
            assert_eq!(parse_double_leniently(word.as_bytes()), Some(number), "{word:?}");
        }
        for word in ["nan", " ", "1 ", "1e", "0x", "0x1p", ".", "+-1", "infin"] {
            assert_eq!(parse_double_leniently(word.as_bytes()), None, "{word:?}");
        }
    }
}
