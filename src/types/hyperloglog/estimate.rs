//! The count that a set of registers stands for, by the improved estimator in Otmar Ertl's
//! "New cardinality estimation algorithms for HyperLogLog sketches".

use super::{INDEX_BITS, REGISTERS, Registers};

/// The hash bits that are left once a register has been chosen.
const VALUE_BITS: usize = 64 - INDEX_BITS as usize;

pub fn estimate(registers: &Registers) -> i64 {
    // Neighbours are often equal, and separate tallies keep their counting from waiting on each other.
    let mut tallies = [[0u16; 64]; 4];
    for block in registers.as_chunks::<32>().0 {
        if *block == [0; 32] {
            tallies[0][0] += 32;
            continue;
        }
        for group in block.as_chunks::<4>().0 {
            tallies.iter_mut().zip(group).for_each(|(tally, value)| tally[usize::from(value % 64)] += 1);
        }
    }
    let with_value = |value: usize| f64::from(tallies.iter().map(|tally| tally[value]).sum::<u16>());
    let size = REGISTERS as f64;
    let saturated = size * tau((size - with_value(VALUE_BITS + 1)) / size);
    let sum = (1..=VALUE_BITS).rev().fold(saturated, |sum, value| (sum + with_value(value)) * 0.5);
    let alpha = 0.5 / std::f64::consts::LN_2;
    let count = (alpha * size * size / (sum + size * sigma(with_value(0) / size))).round();
    if count < i64::MAX as f64 { count as i64 } else { i64::MIN }
}

/// Corrects for the share of registers that are still zero.
fn sigma(mut share: f64) -> f64 {
    if share == 1.0 {
        return f64::INFINITY;
    }
    let (mut sum, mut weight) = (share, 1.0);
    loop {
        share *= share;
        let next = sum + share * weight;
        if next == sum {
            return sum;
        }
        (sum, weight) = (next, weight * 2.0);
    }
}

/// Corrects for the registers that are full; `share` is that of the others.
fn tau(mut share: f64) -> f64 {
    if share == 0.0 || share == 1.0 {
        return 0.0;
    }
    let (mut sum, mut weight) = (1.0 - share, 0.5);
    loop {
        share = share.sqrt();
        let next = sum - (1.0 - share) * (1.0 - share) * weight;
        if next == sum {
            return sum / 3.0;
        }
        (sum, weight) = (next, weight * 0.5);
    }
}
