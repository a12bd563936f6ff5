//! NUMERIC and GEO fields: documents in the order of a number, which for a point is its geohash.

use std::collections::BTreeSet;
use std::ops::Bound::{self, Excluded, Included, Unbounded};

use super::DocId;
use crate::commands::geo::{Area, Point, Shape};
use crate::modules::search::arguments::error;
use crate::modules::search::text::is_space;
use crate::protocol::{Result, number};

#[derive(Clone, Default)]
pub struct Numbers {
    /// Each number, as bits that sort like it, with its document.
    entries: BTreeSet<(u64, DocId)>,
    /// Those that have any, in order.
    documents: Vec<DocId>,
}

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

fn number_of(bits: u64) -> f64 {
    f64::from_bits(if bits >> 63 == 0 { !bits } else { bits ^ 1 << 63 })
}

impl Numbers {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn documents(&self) -> usize {
        self.documents.len()
    }

    pub(super) fn add(&mut self, number: f64, id: DocId) {
        if self.documents.last() != Some(&id) {
            self.documents.push(id);
        }
        self.entries.insert((sortable_bits(number), id));
    }

    pub fn between(&self, (min, max): (Bound<f64>, Bound<f64>)) -> impl Iterator<Item = (f64, DocId)> {
        let bits = |end: Bound<f64>, open: f64, inward: i64| match end {
            Included(number) => sortable_bits(number),
            Excluded(number) => sortable_bits(number).wrapping_add_signed(inward),
            Unbounded => sortable_bits(open),
        };
        let (first, last) = (bits(min, f64::NEG_INFINITY, 1), bits(max, f64::INFINITY, -1));
        self.entries
            .range((first, 0)..)
            .take_while(move |entry| entry.0 <= last)
            .map(|&(bits, id)| (number_of(bits), id))
    }

    /// Whether the range reaches between the least number and the greatest.
    pub fn spans(&self, min: f64, max: f64) -> bool {
        let ends = self.entries.first().zip(self.entries.last());
        ends.is_some_and(|(least, most)| least.0 <= sortable_bits(max) && sortable_bits(min) <= most.0)
    }

    /// The documents in a circle, cell by cell as Redis reads them, which SLOP and the older scorers can tell.
    pub fn within(&self, circle: &Circle) -> impl Iterator<Item = Vec<DocId>> {
        let (centre, metres) = (circle.centre, circle.radius * circle.unit.unwrap_or_default().1);
        let cells = Area { centre, shape: Shape::Circle { radius: metres }, unit: 1.0 }.scores();
        cells.filter(|cell| self.spans(cell.start, cell.end)).map(move |cell| {
            let points = self.between((Included(cell.start), Included(cell.end)));
            points
                .filter(|(hash, _)| centre.distance(Point::of_score(*hash)) <= metres)
                .map(|(_, id)| id)
                .collect()
        })
    }

    pub(super) fn renumber(&mut self, renumber: &impl Fn(&mut DocId) -> bool) {
        self.documents.retain_mut(renumber);
        let entries = std::mem::take(&mut self.entries).into_iter();
        self.entries = entries.filter_map(|(bits, mut id)| renumber(&mut id).then_some((bits, id))).collect();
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
