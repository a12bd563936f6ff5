//! GEOSHAPE fields: points and polygons in well-known text.

use geo::{
    BoundingRect, Coord, CoordsIter, Geometry, Intersects, MapCoords, Rect, Relate, Validation, Winding,
};
use wkt::TryFromWkt;

use crate::modules::search::arguments::error;
use crate::protocol::{Result, text};

pub struct Shape {
    geometry: Geometry,
    bounds: Rect,
    flat: bool,
}

/// With the numbers that FT.EXPLAIN shows.
#[derive(Clone, Copy)]
pub enum Relation {
    Contains = 1,
    Within,
    Disjoint,
    Intersects,
}

pub const RELATIONS: [(&str, Relation); 4] = [
    ("CONTAINS", Relation::Contains),
    ("WITHIN", Relation::Within),
    ("DISJOINT", Relation::Disjoint),
    ("INTERSECTS", Relation::Intersects),
];

/// Checking a polygon takes time in step with the square of this.
const MAX_POINTS: usize = 10_000;

impl Shape {
    /// The error says why not.
    pub fn parse(written: &[u8], flat: bool) -> Result<Shape, String> {
        let written = text(written);
        if !["POI", "POL"].iter().any(|start| written.starts_with(start)) {
            return Err("unknown geometry type".into());
        }
        let geometry: Geometry =
            Geometry::try_from_wkt_str(&written).map_err(|why| format!("{why} in '{written}'"))?;
        let bounds = geometry.bounding_rect().ok_or("attempting to create empty geometry")?;
        if geometry.coords_count() > MAX_POINTS {
            return Err(format!("redlet takes at most {MAX_POINTS} points in a shape"));
        }
        let fault = match &geometry {
            Geometry::Polygon(polygon) if polygon.exterior().coords_count() < 4 => {
                "Geometry has too few points"
            }
            Geometry::Polygon(polygon) if !polygon.is_valid() => match polygon.exterior().winding_order() {
                None => "Geometry has spikes",
                Some(_) => "Geometry has wrong orientation",
            },
            _ if !geometry.is_valid() => "Geometry has point(s) with invalid coordinate(s)",
            _ => return Ok(Shape { geometry, bounds, flat }),
        };
        Err(format!("invalid geometry: {fault}"))
    }

    pub(super) fn for_indexing(written: &[u8], flat: bool) -> Result<Shape> {
        Shape::parse(written, flat).map_err(|why| error!("SEARCH_VALUE_BAD Error indexing geoshape: {why}"))
    }

    pub fn is(&self, relation: Relation, other: &Shape) -> bool {
        if self.flat && !self.bounds.intersects(&other.bounds) {
            return matches!(relation, Relation::Disjoint);
        }
        // Redis finds nothing within a point, not even that point.
        let are_points = [self, other].iter().all(|shape| matches!(shape.geometry, Geometry::Point(_)));
        if are_points && matches!(relation, Relation::Contains | Relation::Within) {
            return false;
        }
        let matrix = if self.flat {
            self.geometry.relate(&other.geometry)
        } else {
            let centre = (self.bounds.center() + other.bounds.center()) / 2.0;
            let [Some(one), Some(other)] = [self, other].map(|shape| shape.seen_from(centre)) else {
                return Shape::flattened(self).is(relation, &Shape::flattened(other));
            };
            one.relate(&other)
        };
        match relation {
            Relation::Contains => matrix.is_contains(),
            Relation::Within => matrix.is_within(),
            Relation::Disjoint => matrix.is_disjoint(),
            Relation::Intersects => matrix.is_intersects(),
        }
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.geometry.coords_count() * size_of::<Coord>()
    }

    fn flattened(&self) -> Shape {
        Shape { geometry: self.geometry.clone(), bounds: self.bounds, flat: true }
    }

    /// The gnomonic projection, in which great circles are straight. It shows only half of the globe.
    fn seen_from(&self, centre: Coord) -> Option<Geometry> {
        let (centre_sine, centre_cosine) = centre.y.to_radians().sin_cos();
        let project = |point: Coord| {
            let (sine, cosine) = point.y.to_radians().sin_cos();
            let (east, ahead) = (point.x - centre.x).to_radians().sin_cos();
            let height = centre_sine * sine + centre_cosine * cosine * ahead;
            let north = centre_cosine * sine - centre_sine * cosine * ahead;
            if height > 1e-6 { Ok(Coord { x: cosine * east / height, y: north / height }) } else { Err(()) }
        };
        self.geometry.try_map_coords(project).ok()
    }
}
