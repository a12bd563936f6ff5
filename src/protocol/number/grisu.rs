//! The digits of a double by Loitsch's Grisu2.
//!
//! Redis prints with this method, which now and then gives longer or other digits than the shortest
//! ones that today's libraries find: 1e23 comes out as 9999999999999999e7.

use std::sync::OnceLock;

use rustc_apfloat::Float;
use rustc_apfloat::ieee::X87DoubleExtended;

/// The powers of ten that scale a number are eight apart, starting here.
const FIRST_POWER: i32 = -348;
const POWERS: usize = 87;

fn decimal_power(index: usize) -> i32 {
    FIRST_POWER + 8 * index as i32
}

/// A power of ten as a 64-bit significand and a power of two. Each is worked out on first use.
fn power_of_ten(index: usize) -> (u64, i32) {
    static KNOWN: [OnceLock<(u64, i32)>; POWERS] = [const { OnceLock::new() }; POWERS];
    *KNOWN[index].get_or_init(|| {
        let power: X87DoubleExtended = format!("1e{}", decimal_power(index)).parse().expect("a valid number");
        (power.to_bits() as u64, power.ilogb() - 63)
    })
}

/// Digits, and the power of ten that scales them, of a finite number above zero.
pub fn digits(number: f64) -> (u64, i32) {
    const HIDDEN_BIT: u64 = 1 << 52;
    let (fraction, biased) = (number.to_bits() % HIDDEN_BIT, (number.to_bits() >> 52) as i32);
    let significand = if biased == 0 { fraction } else { fraction | HIDDEN_BIT };

    // The number and the midpoints to its neighbours, on a common scale that fills 64 bits.
    let shift = significand.leading_zeros();
    let (exact, exponent) = (significand << shift, biased.max(1) - 1075 - shift as i32);
    let half_step = 1 << (shift - 1);
    let (low, high) =
        (exact - if significand == HIDDEN_BIT { half_step / 2 } else { half_step }, exact + half_step);

    // Scale by a power of ten that leaves between 32 and 60 bits after the binary point.
    let estimate = (f64::from(-exponent - POWERS as i32) * std::f64::consts::LOG10_2) as i32;
    let mut index = ((estimate - FIRST_POWER) / 8) as usize;
    let (factor, point) = loop {
        let (factor, factor_exponent) = power_of_ten(index);
        match -(exponent + factor_exponent + 64) {
            61.. => index += 1,
            ..32 => index -= 1,
            point => break (factor, point as u32),
        }
    };
    let scale = |value: u64| ((u128::from(value) * u128::from(factor) + (1 << 63)) >> 64) as u64;
    let (low, exact, high) = (scale(low) + 1, scale(exact), scale(high) - 1);
    let (digits, power) = shortest_between(high, high - low, high - exact, point);
    (digits, power - decimal_power(index))
}

/// Cuts `high`, which has `point` bits of fraction, to the fewest digits that stay within `width` of it,
/// then steps the last digit towards the true value, which lies `distance` below `high`.
fn shortest_between(high: u64, mut width: u64, mut distance: u64, point: u32) -> (u64, i32) {
    let one = 1u64 << point;
    let (mut digits, mut rest, mut unit, mut power) = (high >> point, high % one, one, 0);
    while rest <= width && digits >= 10 && rest + (digits % 10) * unit <= width {
        (digits, rest, unit, power) = (digits / 10, rest + (digits % 10) * unit, unit * 10, power + 1);
    }
    while rest > width || (power < 0 && rest == width) {
        (rest, width, distance) = (rest * 10, width.wrapping_mul(10), distance.wrapping_mul(10));
        (digits, rest, power) = (digits * 10 + (rest >> point), rest % one, power - 1);
    }
    while rest < distance
        && width - rest >= unit
        && (rest + unit < distance || distance - rest > rest + unit - distance)
    {
        (digits, rest) = (digits - 1, rest + unit);
    }
    (digits, power)
}
