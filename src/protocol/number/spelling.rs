//! The ways that C lets a floating-point number be written.

use rustc_apfloat::{Float, Round, Status};

/// A finite number in decimal or hexadecimal, taken apart.
pub struct Spelling<'a> {
    pub negative: bool,
    pub hexadecimal: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    /// Of ten, or of two after hexadecimal digits.
    exponent: i64,
}

/// What C's number readers see of `word`: no leading space, and nothing from a zero byte on.
pub fn as_c_reads(word: &[u8]) -> &[u8] {
    let word = &word[..memchr::memchr(0, word).unwrap_or(word.len())];
    &word[word.iter().take_while(|byte| matches!(byte, b' ' | b'\t'..=b'\r')).count()..]
}

pub fn split_sign(word: &[u8]) -> (bool, &[u8]) {
    match word {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] | rest => (false, rest),
    }
}

impl<'a> Spelling<'a> {
    pub fn of(word: &'a [u8]) -> Option<Spelling<'a>> {
        let (negative, rest) = split_sign(word);
        let (hexadecimal, rest) = match rest {
            [b'0', b'x' | b'X', rest @ ..] => (true, rest),
            rest => (false, rest),
        };
        let (radix, exponent_mark) = if hexadecimal { (16, b'p') } else { (10, b'e') };
        let digits = |text: &'a [u8]| {
            text.split_at(text.iter().take_while(|&&byte| char::from(byte).is_digit(radix)).count())
        };
        let (whole, rest) = digits(rest);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), digits);
        let exponent = match rest {
            [] => 0,
            [mark, rest @ ..] if mark.to_ascii_lowercase() == exponent_mark => exponent(rest)?,
            _ => return None,
        };
        let has_digits = !whole.is_empty() || !fraction.is_empty();
        has_digits.then_some(Spelling { negative, hexadecimal, whole, fraction, exponent })
    }

    pub fn significant_digits(&self) -> impl Iterator<Item = u8> {
        self.whole.iter().chain(self.fraction).copied().skip_while(|&digit| digit == b'0')
    }

    /// The digits as an integer and the power of ten that scales them, if there are at most `limit` of them.
    pub fn short_decimal(&self, limit: usize) -> Option<(u128, i64)> {
        (!self.hexadecimal && self.significant_digits().nth(limit).is_none()).then(|| {
            let digits = self.significant_digits().fold(0, |sum, digit| sum * 10 + u128::from(digit - b'0'));
            (digits, self.exponent - self.fraction.len() as i64)
        })
    }

    /// The nearest value, and whether the number was so large or small as to become infinity or zero.
    pub fn nearest<F: Float>(&self) -> Option<(F, bool)> {
        let digits = String::from_utf8(self.significant_digits().collect()).ok()?;
        let places = self.fraction.len() as i64;
        let text = match self.hexadecimal {
            true => format!("0x0{digits}p{}", self.exponent - 4 * places),
            false => format!("0{digits}e{}", self.exponent - places),
        };
        let read = F::from_str_r(&text, Round::NearestTiesToEven).ok()?;
        let out_of_range = read.status != Status::OK && !read.value.is_finite_non_zero();
        Some((if self.negative { -read.value } else { read.value }, out_of_range))
    }
}

fn exponent(word: &[u8]) -> Option<i64> {
    let (negative, digits) = split_sign(word);
    if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let size = digits.iter().fold(0, |sum, digit| (sum * 10 + i64::from(digit - b'0')).min(1 << 40));
    Some(if negative { -size } else { size })
}

/// Whether `word` spells an infinity, and if so whether the negative one.
pub fn infinity(word: &[u8]) -> Option<bool> {
    let (negative, name) = split_sign(word);
    (name.eq_ignore_ascii_case(b"inf") || name.eq_ignore_ascii_case(b"infinity")).then_some(negative)
}
