//! The 80-bit floats that Redis on x86-64 uses for increments and timeouts.

use std::ops::{Add, Neg, Sub};

use rustc_apfloat::ieee::X87DoubleExtended as Extended;
use rustc_apfloat::{Float, Round};

use super::spelling::{self, Spelling};
use crate::protocol::Bytes;

/// The longest text that Redis reads as a long double.
const MAX_TEXT: usize = 5119;
/// Ten to the number of decimal places shown.
const PLACES: u128 = 10u128.pow(17);

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct LongDouble(Extended);

impl LongDouble {
    pub const ZERO: LongDouble = LongDouble(Extended::ZERO);

    pub fn largest() -> LongDouble {
        LongDouble(Extended::largest())
    }

    /// Infinities included and NaN not. A number too large or small for the type is refused.
    pub fn parse(word: &[u8]) -> Option<LongDouble> {
        let signed = |negative, size: Extended| Some(LongDouble(if negative { -size } else { size }));
        if word.len() > MAX_TEXT {
            return None;
        }
        let Some(spelling) = Spelling::of(word) else {
            return signed(spelling::infinity(word)?, Extended::INFINITY);
        };
        // Both operands are exact here, so a single division rounds correctly, and far sooner.
        if let Some((digits, power @ -27..=0)) = spelling.short_decimal() {
            let (digits, scale) = (exactly(digits.into()), 10u128.pow(-power as u32));
            return signed(
                spelling.negative,
                if scale == 1 { digits } else { (digits / exactly(scale)).value },
            );
        }
        spelling.nearest().and_then(|(number, out_of_range)| (!out_of_range).then_some(LongDouble(number)))
    }

    pub fn is_finite(self) -> bool {
        self.0.is_finite()
    }

    /// These many seconds as milliseconds, rounded up. The result saturates.
    pub fn to_millis(self) -> i128 {
        (self.0 * exactly(1000)).value.to_i128_r(128, Round::TowardPositive, &mut false).value
    }

    /// A finite number with up to 17 decimal places and no exponent, as INCRBYFLOAT stores it.
    pub fn format(self) -> Bytes {
        let significand = u128::from(self.0.to_bits() as u64);
        let exponent = if self.0.is_zero() { 0 } else { self.0.ilogb() - 63 };
        let mut text = smallvec::SmallVec::<[u8; 48]>::new();
        let mut buffer = itoa::Buffer::new();
        if exponent > 0 {
            text.extend(doubled(significand as u64, exponent as u32));
        } else {
            let scaled = halved(significand * PLACES, -exponent as u32);
            if scaled == 0 {
                return "0".into();
            }
            text.extend_from_slice(buffer.format((scaled / PLACES) as u64).as_bytes());
            // The leading 1 keeps the fraction's leading zeros.
            let fraction = &buffer.format((PLACES + scaled % PLACES) as u64).trim_end_matches('0')[1..];
            if !fraction.is_empty() {
                text.push(b'.');
                text.extend_from_slice(fraction.as_bytes());
            }
        }
        if self.0.is_negative() {
            text.insert(0, b'-');
        }
        text[..].into()
    }
}

fn exactly(whole: u128) -> Extended {
    Extended::from_u128(whole).value
}

/// `value` halved so many `times` and rounded to the nearest integer, a tie to the even one.
fn halved(value: u128, times: u32) -> u128 {
    match times {
        0 => value,
        1..128 => (value + (1 << (times - 1)) - 1 + (value >> times & 1)) >> times,
        _ => 0,
    }
}

/// The decimal digits of `value` doubled so many `times`.
fn doubled(value: u64, mut times: u32) -> Vec<u8> {
    const LIMB: u128 = 10u128.pow(18);
    let mut limbs = vec![u128::from(value) % LIMB, u128::from(value) / LIMB];
    while times > 0 {
        let (step, mut carry) = (times.min(59), 0);
        for limb in &mut limbs {
            let product = (*limb << step) + carry;
            (*limb, carry) = (product % LIMB, product / LIMB);
        }
        limbs.extend((carry > 0).then_some(carry));
        times -= step;
    }
    let digits: String = limbs.iter().rev().map(|limb| format!("{limb:018}")).collect();
    digits.trim_start_matches('0').into()
}

impl Add for LongDouble {
    type Output = LongDouble;

    fn add(self, other: LongDouble) -> LongDouble {
        LongDouble((self.0 + other.0).value)
    }
}

impl Sub for LongDouble {
    type Output = LongDouble;

    fn sub(self, other: LongDouble) -> LongDouble {
        LongDouble((self.0 - other.0).value)
    }
}

impl Neg for LongDouble {
    type Output = LongDouble;

    fn neg(self) -> LongDouble {
        LongDouble(-self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(word: &str) -> LongDouble {
        LongDouble::parse(word.as_bytes()).unwrap()
    }

    #[test]
    fn a_sum_shows_the_digits_of_eighty_bits() {
        for (left, right, sum) in [
            ("0.1", "0.2", "0.3"),
            ("0.1", "100000.1", "100000.20000000000000284"),
            ("1e30", "1", "1000000000000000000024696061952"),
            ("-1e-20", "-0", "0"),
            ("-0x1.8p1", "5.", "2"),
            ("-.5", "1e-4940", "-0.5"),
        ] {
            assert_eq!((read(left) + read(right)).format(), sum.into());
        }
        assert_eq!(LongDouble::largest().format().len(), 4933);
    }

    #[test]
    fn what_the_type_cannot_hold_is_refused() {
        for word in ["", " 1", "1 ", "nan", "1e5000", "1e-4951", "1e99999999999999999999", "0x1p99999"] {
            assert_eq!(LongDouble::parse(word.as_bytes()), None, "{word:?}");
        }
        assert!(!read("-INF").is_finite());
    }

    #[test]
    fn a_timeout_rounds_up() {
        assert_eq!(
            ["0.0001", "1.5", "-0.0001", "inf"].map(|word| read(word).to_millis()),
            [1, 1500, 0, i128::MAX]
        );
    }
}
