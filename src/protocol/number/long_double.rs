//! The 80-bit floats that Redis on x86-64 uses for increments and timeouts.

use std::ops::{Add, Neg, Sub};

use rustc_apfloat::ieee::{Double, X87DoubleExtended as Extended};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use super::double::{format_double, lay_out_17};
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
        if let Some((digits @ 1.., power @ -26..=0)) = spelling.short_decimal(38) {
            return signed(spelling.negative, divided(digits, -power as u32));
        }
        spelling.nearest().and_then(|(number, out_of_range)| (!out_of_range).then_some(LongDouble(number)))
    }

    pub fn is_finite(self) -> bool {
        self.0.is_finite()
    }

    /// These many seconds as milliseconds, rounded up. The result saturates.
    pub fn to_millis(self) -> i128 {
        (self.0 * Extended::from_u128(1000).value)
            .value
            .to_i128_r(128, Round::TowardPositive, &mut false)
            .value
    }

    /// The whole part, if it fits.
    pub fn truncated(self) -> Option<i64> {
        let whole = self.0.to_i128_r(64, Round::TowardZero, &mut false);
        (!whole.status.contains(Status::INVALID_OP)).then_some(whole.value as i64)
    }

    /// The number as C's `%.17Lg` shows it.
    pub fn format_17_digits(self) -> Bytes {
        if !self.0.is_finite_non_zero() {
            let double: Double = self.0.convert(&mut false).value;
            return format_double(f64::from_bits(double.to_bits() as u64));
        }
        // Dividing by a power of two is multiplying by that power of five and moving the point.
        let (significand, exponent) = (self.0.to_bits() as u64, self.binary_exponent());
        let digits = multiplied(significand, if exponent < 0 { 5 } else { 2 }, exponent.unsigned_abs());
        let (kept, dropped) = digits.split_at(digits.len().min(17));
        let kept: u64 = kept.parse().expect("17 digits fit");
        let dropped_digits = dropped.trim_end_matches('0');
        let rounded =
            (kept + u64::from(dropped_digits > "5" || (dropped_digits == "5" && kept % 2 == 1))).to_string();
        let power = (rounded.len() + dropped.len()) as i32 - 1 + exponent.min(0);
        lay_out_17(self.0.is_negative(), &format!("{rounded}e{power}"))
    }

    /// The power of two that scales the 64-bit significand of a finite number.
    fn binary_exponent(self) -> i32 {
        if self.0.is_zero() { 0 } else { self.0.ilogb().max(Extended::MIN_EXP) - 63 }
    }

    /// A finite number with up to 17 decimal places and no exponent, as INCRBYFLOAT stores it.
    pub fn format(self) -> Bytes {
        let significand = u128::from(self.0.to_bits() as u64);
        let exponent = self.binary_exponent();
        let mut text = smallvec::SmallVec::<[u8; 48]>::new();
        let mut buffer = itoa::Buffer::new();
        if exponent > 0 {
            text.extend(multiplied(significand as u64, 2, exponent as u32).bytes());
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

/// `digits` with the point moved up to 26 `places` left, far sooner than the general reader would have it.
fn divided(digits: u128, places: u32) -> Extended {
    let (shift, divisor) = (digits.leading_zeros(), 5u128.pow(places));
    // The quotient has at least 66 bits, so marking a remainder in its last one makes it round correctly.
    let quotient = ((digits << shift) / divisor) | u128::from(!(digits << shift).is_multiple_of(divisor));
    Extended::from_u128(quotient).value.scalbn(-((shift + places) as i32))
}

/// `value` halved so many `times` and rounded to the nearest integer, a tie to the even one.
fn halved(value: u128, times: u32) -> u128 {
    match times {
        0 => value,
        1..128 => (value + (1 << (times - 1)) - 1 + (value >> times & 1)) >> times,
        _ => 0,
    }
}

/// The decimal digits of `value` multiplied so many `times` by `factor`, which is at most 5.
fn multiplied(value: u64, factor: u128, mut times: u32) -> String {
    const LIMB: u128 = 10u128.pow(18);
    let mut limbs = vec![u128::from(value) % LIMB, u128::from(value) / LIMB];
    while times > 0 {
        let (step, mut carry) = (times.min(25), 0);
        for limb in &mut limbs {
            let product = *limb * factor.pow(step) + carry;
            (*limb, carry) = (product % LIMB, product / LIMB);
        }
        limbs.extend((carry > 0).then_some(carry));
        times -= step;
    }
    let digits: String = limbs.iter().rev().map(|limb| format!("{limb:018}")).collect();
    digits.trim_start_matches('0').into()
}

impl From<i64> for LongDouble {
    fn from(number: i64) -> LongDouble {
        LongDouble(Extended::from_i128(number.into()).value)
    }
}

impl From<f64> for LongDouble {
    fn from(number: f64) -> LongDouble {
        LongDouble(Double::from_bits(number.to_bits().into()).convert(&mut false).value)
    }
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

    #[test]
    fn seventeen_digits_are_rounded_from_the_exact_value() {
        for text in ["0.3", "1e+30", "1e+400", "-1e-4000", "-inf", "-0", "12.5"] {
            assert_eq!(read(text).format_17_digits(), text.into());
        }
        assert_eq!(LongDouble::from(i64::MAX).format_17_digits(), "9.2233720368547758e+18".into());
        assert_eq!(LongDouble::from(0.1).format_17_digits(), "0.10000000000000001".into());
        assert_eq!(["-2.9", "1e19", "inf"].map(|word| read(word).truncated()), [Some(-2), None, None]);
    }
}
