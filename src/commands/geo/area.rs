//! A circle or box on the earth, and the cells to look in for what lies inside it.

use super::point::{Cell, EARTH_RADIUS, FINEST, Point, RADIANS_PER_DEGREE};
use crate::types::SortedSet;

/// Half the width of the Mercator map, in metres.
const HALF_MAP: f64 = 20_037_726.37;
/// A cell and its neighbours as steps east and north, in the order that Redis lists results.
const NEIGHBOURHOOD: [(i32, i32); 9] =
    [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)];

#[derive(Clone, Copy)]
pub enum Shape {
    Circle { radius: f64 },
    Box { width: f64, height: f64 },
}

pub struct Area {
    pub centre: Point,
    pub shape: Shape,
    /// Metres in the unit that the shape is measured in.
    pub unit: f64,
}

#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub member: &'a [u8],
    pub score: f64,
    pub metres: f64,
}

impl Area {
    /// The members inside: cell by cell, and by score within each.
    pub fn search<'a>(&self, set: &'a SortedSet) -> impl Iterator<Item = Found<'a>> {
        let rank = |bound: f64| set.partition_point(|score| score < bound);
        let candidates =
            self.scores().flat_map(move |scores| set.range(rank(scores.start)..rank(scores.end)));
        candidates.filter_map(|(member, score)| {
            Some(Found { member, score, metres: self.distance_if_inside(Point::of_score(score))? })
        })
    }

    /// Those of each cell to look in.
    pub fn scores(&self) -> impl Iterator<Item = std::ops::Range<f64>> + use<> {
        self.cells().into_iter().map(Cell::scores)
    }

    fn distance_if_inside(&self, point: Point) -> Option<f64> {
        match self.shape {
            Shape::Circle { radius } => {
                Some(self.centre.distance(point)).filter(|&metres| metres <= radius * self.unit)
            }
            Shape::Box { width, height } => {
                let abreast = Point { longitude: self.centre.longitude, ..point };
                let inside = point.latitude_distance(self.centre) <= height * self.unit / 2.0
                    && point.distance(abreast) <= width * self.unit / 2.0;
                inside.then(|| self.centre.distance(point))
            }
        }
    }

    /// Metres from the centre to the sides, to the top, and to the furthest point.
    fn reach(&self) -> [f64; 3] {
        let reach = match self.shape {
            Shape::Circle { radius } => [radius; 3],
            Shape::Box { width, height } => {
                let (side, top) = (width / 2.0, height / 2.0);
                [side, top, (side * side + top * top).sqrt()]
            }
        };
        reach.map(|length| length * self.unit)
    }

    /// The south-west and north-east corners of a box of coordinates around the shape.
    fn bounds(&self) -> (Point, Point) {
        let ([side, top, _], Point { longitude, latitude }) = (self.reach(), self.centre);
        let north = top / EARTH_RADIUS / RADIANS_PER_DEGREE;
        let poleward = if latitude < 0.0 { latitude - north } else { latitude + north };
        let east = side / EARTH_RADIUS / (poleward * RADIANS_PER_DEGREE).cos() / RADIANS_PER_DEGREE;
        let corner =
            |sign: f64| Point { longitude: longitude + sign * east, latitude: latitude + sign * north };
        (corner(-1.0), corner(1.0))
    }

    /// A level whose cells are about as large as the shape. Cells narrow towards the poles.
    fn likely_level(&self) -> u32 {
        let [_, _, reach] = self.reach();
        let doublings = std::iter::successors(Some(reach), |reach| Some(reach * 2.0)).take(64);
        let doublings = doublings.take_while(|&reach| reach < HALF_MAP).count() as u32;
        let latitude = self.centre.latitude.abs();
        doublings.saturating_sub(1 + u32::from(latitude > 66.0) + u32::from(latitude > 80.0)).clamp(1, FINEST)
    }

    fn cells(&self) -> Vec<Cell> {
        let (min, max) = self.bounds();
        let mut middle = Cell::containing(self.centre, self.likely_level());
        let (outer_min, outer_max) = (middle.moved(-1, -1).corners().0, middle.moved(1, 1).corners().1);
        let falls_short = outer_max.latitude < max.latitude
            || outer_min.latitude > min.latitude
            || outer_max.longitude < max.longitude
            || outer_min.longitude > min.longitude;
        if falls_short && middle.level > 1 {
            middle = Cell::containing(self.centre, middle.level - 1);
        }

        let (low, high) = middle.corners();
        let is_needless = |east, north| {
            (north < 0 && low.latitude < min.latitude)
                || (north > 0 && high.latitude > max.latitude)
                || (east < 0 && low.longitude < min.longitude)
                || (east > 0 && high.longitude > max.longitude)
        };
        let steps =
            NEIGHBOURHOOD.into_iter().filter(|&(east, north)| middle.level < 2 || !is_needless(east, north));
        let mut cells = Vec::from_iter(steps.map(|(east, north)| middle.moved(east, north)));
        // On a coarse grid, neighbours on opposite sides are the same cell.
        cells.dedup();
        cells
    }
}
