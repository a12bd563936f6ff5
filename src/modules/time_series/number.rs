//! A sample's value as this module reads and writes it.

use std::ops::Range;

use crate::protocol::Bytes;

type Text = smallvec::SmallVec<[u8; 32]>;

/// A finite number as JSON spells it, or NaN.
pub fn parse_value(word: &[u8]) -> Option<f64> {
    let unsigned = word.strip_prefix(b"-").unwrap_or(word);
    let digit_at = |at: usize| unsigned.get(at).is_some_and(u8::is_ascii_digit);
    if !digit_at(0) {
        return word.strip_prefix(b"+").unwrap_or(unsigned).eq_ignore_ascii_case(b"nan").then_some(f64::NAN);
    }
    let is_padded = unsigned[0] == b'0' && digit_at(1);
    let has_bare_point =
        unsigned.iter().position(|&byte| byte == b'.').is_some_and(|point| !digit_at(point + 1));
    fast_float2::parse(word).ok().filter(|value: &f64| value.is_finite() && !is_padded && !has_bare_point)
}

/// The fewest digits that give the value back. Below one, and from 2^52 on unless the digits reach the
/// units, it is written as in "2.5E-1".
pub fn format_value(value: f64) -> Bytes {
    const PLAIN: Range<f64> = 1.0..(1u64 << 52) as f64;
    match value {
        f64::INFINITY => return "Infinity".into(),
        f64::NEG_INFINITY => return "-Infinity".into(),
        _ if value.is_nan() => return "NaN".into(),
        _ => {}
    }
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format_finite(value);
    if value == 0.0 || PLAIN.contains(&value.abs()) {
        return text.strip_suffix(".0").unwrap_or(text).into();
    }
    let (sign, text) = text.split_at(usize::from(value < 0.0));
    let (digits, exponent) = scientific(text);
    let mut text = Text::from_slice(sign.as_bytes());
    text.extend_from_slice(&digits);
    if digits.len() as i32 != exponent + 1 {
        if digits.len() > 1 {
            text.insert(sign.len() + 1, b'.');
        }
        text.push(b'E');
        text.extend_from_slice(itoa::Buffer::new().format(exponent).as_bytes());
    }
    Bytes::from(&text[..])
}

/// The significant digits of a positive decimal, and the power of ten that the first stands for.
fn scientific(text: &str) -> (Text, i32) {
    let (number, power) = text.split_once('e').unwrap_or((text, "0"));
    let point = number.find('.').unwrap_or(number.len());
    let zeros = number.bytes().take_while(|byte| b"0.".contains(byte)).filter(|&byte| byte == b'0').count();
    let digits = number.trim_matches(['0', '.']).bytes().filter(u8::is_ascii_digit).collect();
    (digits, power.parse::<i32>().expect("an exponent is a small integer") + point as i32 - zeros as i32 - 1)
}
