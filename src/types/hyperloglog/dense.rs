//! Six bits for each register, lowest bits first, so that three bytes hold four registers.

use super::{REGISTERS, Registers};

pub const SIZE: usize = REGISTERS / 4 * 3;

#[inline]
fn unpack_group([a, b, c]: [u8; 3]) -> [u8; 4] {
    [a & 63, (a >> 6 | b << 2) & 63, (b >> 4 | c << 4) & 63, c >> 2]
}

#[inline]
fn pack_group([a, b, c, d]: [u8; 4]) -> [u8; 3] {
    [a | b << 6, b >> 2 | c << 4, c >> 4 | d << 2]
}

pub fn pack(registers: &Registers) -> Vec<u8> {
    registers.as_chunks().0.iter().flat_map(|&group| pack_group(group)).collect()
}

pub fn merge_into(body: &[u8], registers: &mut Registers) {
    for (&packed, merged) in body.as_chunks().0.iter().zip(registers.as_chunks_mut::<4>().0) {
        let group = unpack_group(packed);
        *merged = std::array::from_fn(|at| merged[at].max(group[at]));
    }
}

/// Whether the register was lower than `value`.
#[inline]
pub fn raise(body: &mut [u8], index: usize, value: u8) -> bool {
    let packed = &mut body.as_chunks_mut().0[index / 4];
    let mut group = unpack_group(*packed);
    let lower = group[index % 4] < value;
    if lower {
        group[index % 4] = value;
        *packed = pack_group(group);
    }
    lower
}
