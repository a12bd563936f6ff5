//! NUMERIC and GEO fields: documents in the order of a number, which for a point is its latitude.

use std::collections::BTreeMap;
use std::ops::Bound::{self, Excluded, Included, Unbounded};

use super::DocId;
use crate::commands::geo::{EARTH_RADIUS, Point};
use crate::modules::search::arguments::error;
use crate::modules::search::text::is_space;
use crate::protocol::{Result, number};

/// Each entry has a number, as bits that sort like it, a document, and something more.
#[derive(Clone, Default)]
pub struct Ordered<T>(BTreeMap<(u64, DocId, T), ()>);

pub type Numbers = Ordered<()>;
/// The something more is the point's geohash.
pub type Places = Ordered<u64>;

pub struct Circle {
    pub centre: Point,
    pub radius: f64,
    /// Its name and its length in metres, if the name is known.
    pub unit: Option<(&'static str, f64)>,
}

pub(super) fn sortable_bits(number: f64) -> u64 {
    let bits = (number + 0.0).to_bits();
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}

impl<T: Ord + Copy + Default> Ordered<T> {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn add(&mut self, number: f64, id: DocId, more: T) {
        self.0.insert((sortable_bits(number), id, more), ());
    }

    pub fn between(&self, (min, max): (Bound<f64>, Bound<f64>)) -> impl Iterator<Item = (DocId, T)> {
        let bits = |end: Bound<f64>, open: f64, inward: i64| match end {
            Included(number) => sortable_bits(number),
            Excluded(number) => sortable_bits(number).wrapping_add_signed(inward),
            Unbounded => sortable_bits(open),
        };
        let (first, last) = (bits(min, f64::NEG_INFINITY, 1), bits(max, f64::INFINITY, -1));
        let entries = self.0.range((first, 0, T::default())..).map(|(entry, ())| *entry);
        entries.take_while(move |entry| entry.0 <= last).map(|(_, id, more)| (id, more))
    }

    /// Whether the range reaches between the least number and the greatest.
    pub fn spans(&self, min: f64, max: f64) -> bool {
        let ends = self.0.first_key_value().zip(self.0.last_key_value());
        ends.is_some_and(|((least, ()), (most, ()))| {
            least.0 <= sortable_bits(max) && sortable_bits(min) <= most.0
        })
    }

    pub(super) fn renumber(&mut self, renumber: &impl Fn(&mut DocId) -> bool) {
        let entries = std::mem::take(&mut self.0).into_keys();
        self.0 = entries
            .filter_map(|(bits, mut id, more)| renumber(&mut id).then_some(((bits, id, more), ())))
            .collect();
    }
}

impl Places {
    pub(super) fn add_point(&mut self, point: Point, id: DocId) {
        self.add(point.latitude, id, point.score() as u64);
    }

    pub fn within(&self, circle: &Circle) -> impl Iterator<Item = DocId> {
        let metres = circle.radius * circle.unit.unwrap_or_default().1;
        // A geohash moves a point by less than this margin.
        let reach = (metres / EARTH_RADIUS).to_degrees() + 1e-5;
        let band = (Included(circle.centre.latitude - reach), Included(circle.centre.latitude + reach));
        let is_inside = move |hash: u64| circle.centre.distance(Point::of_score(hash as f64)) <= metres;
        self.between(band).filter(move |(_, hash)| is_inside(*hash)).map(|(id, _)| id)
    }
}

impl Circle {
    pub fn check(&self) -> Result<()> {
        let fault = if self.unit.is_none() {
            "unit"
        } else if self.centre.latitude.abs() > 90.0 || self.centre.longitude.abs() > 180.0 {
            "lat/lon"
        } else if self.radius <= 0.0 {
            "radius"
        } else {
            return Ok(());
        };
        Err(error!("SEARCH_SYNTAX Invalid GeoFilter {fault}"))
    }
}

/// Longitude and latitude, with a comma or a space between them.
pub fn parse_point(written: &[u8]) -> Result<Point> {
    if written.len() > 128 {
        return Err(error!("SEARCH_PARSE_ARGS Geo string cannot be longer than 128 bytes"));
    }
    let coordinate = |word: &[u8]| {
        number::parse_double_leniently(word).filter(|_| !word.last().is_some_and(|&last| is_space(last)))
    };
    let point = memchr::memchr2(b',', b' ', written).and_then(|at| {
        Some(Point { longitude: coordinate(&written[..at])?, latitude: coordinate(&written[at + 1..])? })
    });
    point.ok_or_else(|| error!("SEARCH_PARSE_ARGS Invalid geo string"))
}
