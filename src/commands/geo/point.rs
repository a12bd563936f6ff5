//! Points on the earth, the cells of a grid over it, and the scores that stand for them.

use std::f64::consts::PI;

pub const EARTH_RADIUS: f64 = 6_372_797.560_856;
pub const RADIANS_PER_DEGREE: f64 = PI / 180.0;
const MAX_LONGITUDE: f64 = 180.0;
/// Where the square map of the Web Mercator projection ends.
const MAX_LATITUDE: f64 = 85.051_128_78;
/// How many times a score halves each axis.
pub const FINEST: u32 = 26;

#[derive(Clone, Copy, Default)]
pub struct Point {
    pub longitude: f64,
    pub latitude: f64,
}

impl Point {
    pub fn is_valid(self) -> bool {
        self.longitude.abs() <= MAX_LONGITUDE && self.latitude.abs() <= MAX_LATITUDE
    }

    pub fn score(self) -> f64 {
        Cell::containing(self, FINEST).bits() as f64
    }

    /// The middle of the cell that `score` names. ZADD can give any score, so all have some meaning.
    pub fn of_score(score: f64) -> Point {
        let bits = match score {
            ..0.0 => score as i64 as u64,
            _ if score >= u64::MAX as f64 => 0,
            _ => score as u64,
        };
        let (low, high) = Cell { column: gather(bits >> 1), row: gather(bits), level: FINEST }.corners();
        Point {
            longitude: ((low.longitude + high.longitude) / 2.0).clamp(-MAX_LONGITUDE, MAX_LONGITUDE),
            latitude: ((low.latitude + high.latitude) / 2.0).clamp(-MAX_LATITUDE, MAX_LATITUDE),
        }
    }

    /// The standard geohash, whose grid reaches the poles. A score has too few bits for its last letter.
    pub fn geohash(self) -> Vec<u8> {
        let (column, row) =
            (slice(self.longitude, MAX_LONGITUDE, FINEST), slice(self.latitude, 90.0, FINEST));
        let bits = Cell { column, row, level: FINEST }.bits();
        let letter = |place: u32| {
            b"0123456789bcdefghjkmnpqrstuvwxyz"[(bits >> (2 * FINEST - 5 * place)) as usize % 32]
        };
        (1..=10).map(letter).chain([b'0']).collect()
    }

    /// Metres north or south.
    pub fn latitude_distance(self, other: Point) -> f64 {
        EARTH_RADIUS * (other.latitude * RADIANS_PER_DEGREE - self.latitude * RADIANS_PER_DEGREE).abs()
    }

    /// Metres along a great circle, by the haversine formula.
    pub fn distance(self, other: Point) -> f64 {
        let half_sine =
            |from: f64, to: f64| ((to * RADIANS_PER_DEGREE - from * RADIANS_PER_DEGREE) / 2.0).sin();
        let across = half_sine(self.longitude, other.longitude);
        if across == 0.0 {
            return self.latitude_distance(other);
        }
        let along = half_sine(self.latitude, other.latitude);
        let narrowing =
            (self.latitude * RADIANS_PER_DEGREE).cos() * (other.latitude * RADIANS_PER_DEGREE).cos();
        2.0 * EARTH_RADIUS * (along * along + narrowing * across * across).sqrt().asin()
    }
}

/// One cell of the grid that halves each axis `level` times.
#[derive(Clone, Copy, PartialEq)]
pub struct Cell {
    column: u32,
    row: u32,
    pub level: u32,
}

fn slice(degrees: f64, max: f64, level: u32) -> u32 {
    ((degrees + max) / (2.0 * max) * f64::from(1 << level)) as u32
}

impl Cell {
    pub fn containing(point: Point, level: u32) -> Cell {
        Cell {
            column: slice(point.longitude, MAX_LONGITUDE, level),
            row: slice(point.latitude, MAX_LATITUDE, level),
            level,
        }
    }

    /// The south-west and north-east corners.
    pub fn corners(self) -> (Point, Point) {
        let edge = |slice: u32, max: f64| -max + f64::from(slice) / f64::from(1 << self.level) * (2.0 * max);
        let corner =
            |column, row| Point { longitude: edge(column, MAX_LONGITUDE), latitude: edge(row, MAX_LATITUDE) };
        (corner(self.column, self.row), corner(self.column.wrapping_add(1), self.row.wrapping_add(1)))
    }

    /// The grid wraps round at every edge.
    pub fn moved(self, east: i32, north: i32) -> Cell {
        let step =
            |slice: u32, by| if by == 0 { slice } else { slice.wrapping_add_signed(by) % (1 << self.level) };
        Cell { column: step(self.column, east), row: step(self.row, north), ..self }
    }

    /// The scores of the points inside.
    pub fn scores(self) -> std::ops::Range<f64> {
        let score = |bits: u64| (bits << (2 * (FINEST - self.level))) as f64;
        score(self.bits())..score(self.bits() + 1)
    }

    fn bits(self) -> u64 {
        spread(self.column) << 1 | spread(self.row)
    }
}

/// Mask `n` keeps alternate groups of 2^n bits.
const MASKS: [u64; 6] = [
    0x5555_5555_5555_5555,
    0x3333_3333_3333_3333,
    0x0f0f_0f0f_0f0f_0f0f,
    0x00ff_00ff_00ff_00ff,
    0x0000_ffff_0000_ffff,
    0x0000_0000_ffff_ffff,
];

/// Moves each bit to twice its position.
fn spread(bits: u32) -> u64 {
    (0..5).rev().fold(bits.into(), |bits, n| (bits | bits << (1 << n)) & MASKS[n])
}

/// The bits in even positions, side by side.
fn gather(bits: u64) -> u32 {
    (0..5).fold(bits & MASKS[0], |bits, n| (bits | bits >> (1 << n)) & MASKS[n + 1]) as u32
}
