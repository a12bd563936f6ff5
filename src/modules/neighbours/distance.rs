//! Sums over two vectors of one length. Each is compiled twice, and the processor's best is chosen when it runs.
//!
//! The order of additions is spelled out, so every machine gets the same bits.

use multiversion::multiversion;
use multiversion::target::match_target;

const LANES: usize = 16;

#[inline(always)]
fn sum_of_lanes(mut lanes: [f32; LANES]) -> f32 {
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] += lanes[lane + half];
        }
    }
    lanes[0]
}

/// The sum of the products of what `factors` makes of each pair, in the order that Redis has with AVX-512.
#[inline(always)]
fn sum_of_products(a: &[f32], b: &[f32], factors: impl Fn(f32, f32) -> (f32, f32)) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            let (x, y) = factors(a[lane], b[lane]);
            lanes[lane] = x.mul_add(y, lanes[lane]);
        }
    }
    let unfused = a_rest.len() / 4 * 4;
    let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| factors(a, b)).enumerate();
    // Hidden from the optimiser, which would otherwise shape the loop above after the narrow end of the sum.
    let sum = sum_of_lanes(std::hint::black_box(lanes));
    rest.fold(sum, |sum, (at, (x, y))| if at < unfused { sum + x * y } else { x.mul_add(y, sum) })
}

#[multiversion(targets("x86_64+avx2+fma"))]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum_of_products(a, b, |a, b| (a, b))
}

#[multiversion(targets("x86_64+avx2+fma"))]
pub fn squared_l2(a: &[f32], b: &[f32]) -> f32 {
    sum_of_products(a, b, |a, b| (a - b, a - b))
}

/// Exact for up to 131,071 dimensions.
#[multiversion(targets("x86_64+avx2"))]
pub fn dot_i8(a: &[i8], b: &[i8]) -> i32 {
    match_target! {
        "x86_64+avx2" => dot_i8_with_avx2(a, b),
        _ => dot_i8_plainly(a, b),
    }
}

#[inline(always)]
fn dot_i8_plainly(a: &[i8], b: &[i8]) -> i32 {
    a.iter().zip(b).fold(0, |sum: i32, (&a, &b)| sum.wrapping_add(i32::from(a) * i32::from(b)))
}

/// Left to itself, the compiler uses half of each register here.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
fn dot_i8_with_avx2(a: &[i8], b: &[i8]) -> i32 {
    use std::arch::x86_64::{
        _mm256_add_epi32, _mm256_cvtepi8_epi16, _mm256_madd_epi16, _mm256_setzero_si256,
    };

    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let widened = |&chunk: &[i8; 16]| _mm256_cvtepi8_epi16(bytemuck::cast(chunk));
    let mut lanes = _mm256_setzero_si256();
    for (a, b) in a.iter().zip(b) {
        lanes = _mm256_add_epi32(lanes, _mm256_madd_epi16(widened(a), widened(b)));
    }
    bytemuck::cast::<_, [i32; 8]>(lanes).into_iter().fold(dot_i8_plainly(a_rest, b_rest), i32::wrapping_add)
}

/// How many bits differ.
#[multiversion(targets("x86_64+avx2+popcnt"))]
pub fn hamming(a: &[u64], b: &[u64]) -> u32 {
    a.iter().zip(b).map(|(a, b)| (a ^ b).count_ones()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_has_every_element_counted() {
        for length in 0..70 {
            let (a, b): (Vec<i8>, Vec<i8>) = (0..length).map(|at: i8| (at - 9, 100 - at)).unzip();
            let pairs = || a.iter().zip(&b).map(|(&a, &b)| (i32::from(a), i32::from(b)));
            let [x, y] = [&a, &b].map(|side| Vec::from_iter(side.iter().copied().map(f32::from)));
            assert_eq!(dot_i8(&a, &b), pairs().map(|(a, b)| a * b).sum::<i32>());
            assert_eq!(dot(&x, &y), dot_i8(&a, &b) as f32);
            assert_eq!(squared_l2(&x, &y), pairs().map(|(a, b)| (a - b).pow(2)).sum::<i32>() as f32);
        }
        assert_eq!(hamming(&[0b1010, u64::MAX], &[0b0110, 0]), 66);
    }
}
