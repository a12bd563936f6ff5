//! GEOSEARCH, and the older commands that it replaces.

use super::area::{Area, Found, Shape};
use super::point::Point;
use super::{distance_reply, point, point_reply, unit};
use crate::commands::shared::{BAD_COUNT, sort_first};
use crate::commands::sorted_sets::store;
use crate::engine::{Context, Event};
use crate::protocol::{Args, Error, Reply, Result, number};
use crate::types::SortedSet;

/// Which command's options are allowed.
#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Radius,
    RadiusReadOnly,
    Search,
    SearchStore,
}

#[derive(Clone, Copy, PartialEq)]
enum Centre {
    Coordinates,
    Member,
}

macro_rules! radius_commands {
    ($($handler:ident: $syntax:ident, $centre:ident;)*) => {$(
        pub fn $handler(cx: &mut Context, args: Args) -> Result<Reply> {
            search(cx, args, Syntax::$syntax, Some(Centre::$centre), None)
        }
    )*};
}

radius_commands! {
    georadius: Radius, Coordinates;
    georadius_ro: RadiusReadOnly, Coordinates;
    georadiusbymember: Radius, Member;
    georadiusbymember_ro: RadiusReadOnly, Member;
}

/// GEOSEARCH key FROMMEMBER member | FROMLONLAT longitude latitude BYRADIUS ... | BYBOX ... [options]
pub fn geosearch(cx: &mut Context, args: Args) -> Result<Reply> {
    search(cx, args, Syntax::Search, None, None)
}

/// GEOSEARCHSTORE destination source ... [STOREDIST]
pub fn geosearchstore(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let destination = args.next()?;
    search(cx, args, Syntax::SearchStore, None, Some(destination))
}

#[derive(Default)]
struct Query<'a> {
    centre: Option<(Centre, Point)>,
    /// With the metres in its unit.
    shape: Option<(Shape, f64)>,
    descending: Option<bool>,
    count: Option<usize>,
    any: bool,
    with_distance: bool,
    with_hash: bool,
    with_coordinates: bool,
    destination: Option<&'a [u8]>,
    store_distance: bool,
}

fn length(args: &mut Args, name: &str) -> Result<f64> {
    number::parse_double(args.next()?).ok_or_else(|| Error::new(format!("ERR need numeric {name}")))
}

/// radius unit
fn circle(args: &mut Args) -> Result<(Shape, f64)> {
    match length(args, "radius")? {
        ..0.0 => Err(Error::fixed("ERR radius cannot be negative")),
        radius => Ok((Shape::Circle { radius }, unit(args)?)),
    }
}

/// width height unit
fn rectangle(args: &mut Args) -> Result<(Shape, f64)> {
    match (length(args, "width")?, length(args, "height")?) {
        (..0.0, _) | (_, ..0.0) => Err(Error::fixed("ERR height or width cannot be negative")),
        (width, height) => Ok((Shape::Box { width, height }, unit(args)?)),
    }
}

impl<'a> Query<'a> {
    fn read_centre(&mut self, kind: Centre, args: &mut Args, set: Option<&SortedSet>) -> Result<()> {
        if self.centre.is_some_and(|(earlier, _)| earlier != kind) {
            return Err(Error::SYNTAX);
        }
        let centre = match (kind, set) {
            (Centre::Coordinates, _) => point(args)?,
            (Centre::Member, None) => args.next().map(|_| Point::default())?,
            (Centre::Member, Some(set)) => Point::of_score(
                set.score(args.next()?).ok_or(Error::fixed("ERR could not decode requested zset member"))?,
            ),
        };
        self.centre = Some((kind, centre));
        Ok(())
    }

    fn read_options(&mut self, mut args: Args<'a>, syntax: Syntax, set: Option<&SortedSet>) -> Result<()> {
        let searches = matches!(syntax, Syntax::Search | Syntax::SearchStore);
        while let Some(option) = args.keyword() {
            let is_circle = self.shape.map(|(shape, _)| matches!(shape, Shape::Circle { .. }));
            match (&*option, args.remaining()) {
                (b"WITHDIST", _) => self.with_distance = true,
                (b"WITHHASH", _) => self.with_hash = true,
                (b"WITHCOORD", _) => self.with_coordinates = true,
                (b"ANY", _) => self.any = true,
                (b"ASC", _) => self.descending = Some(false),
                (b"DESC", _) => self.descending = Some(true),
                (b"COUNT", _) => match args.int()? {
                    ..=0 => return Err(Error::fixed(BAD_COUNT)),
                    count => self.count = Some(count as usize),
                },
                (name @ (b"STORE" | b"STOREDIST"), _) if syntax == Syntax::Radius => {
                    (self.destination, self.store_distance) = (Some(args.next()?), name == b"STOREDIST");
                }
                (b"STOREDIST", _) if syntax == Syntax::SearchStore => self.store_distance = true,
                (b"FROMMEMBER", _) if searches => self.read_centre(Centre::Member, &mut args, set)?,
                (b"FROMLONLAT", 2..) if searches => self.read_centre(Centre::Coordinates, &mut args, set)?,
                (b"BYRADIUS", 2..) if searches && is_circle != Some(false) => {
                    self.shape = Some(circle(&mut args)?)
                }
                (b"BYBOX", 3..) if searches && is_circle != Some(true) => {
                    self.shape = Some(rectangle(&mut args)?)
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(())
    }

    fn has_details(&self) -> bool {
        self.with_distance || self.with_hash || self.with_coordinates
    }

    /// The area to search, once the options are known to fit together.
    fn area(&self, syntax: Syntax, name: &[u8]) -> Result<Area> {
        if self.destination.is_some() && self.has_details() {
            let store =
                if syntax == Syntax::SearchStore { "GEOSEARCHSTORE" } else { "STORE option in GEORADIUS" };
            return Err(Error::new(format!(
                "ERR {store} is not compatible with WITHDIST, WITHHASH and WITHCOORD options"
            )));
        }
        let missing = |options| {
            Error::quoting(&format!("ERR exactly one of {options} can be specified for "), name, "")
        };
        let (_, centre) = self.centre.ok_or_else(|| missing("FROMMEMBER or FROMLONLAT"))?;
        let (shape, unit) = self.shape.ok_or_else(|| missing("BYRADIUS and BYBOX"))?;
        if self.any && self.count.is_none() {
            return Err(Error::fixed("ERR the ANY argument requires COUNT argument"));
        }
        Ok(Area { centre, shape, unit })
    }

    fn run<'s>(&self, area: &Area, set: &'s SortedSet) -> Vec<Found<'s>> {
        let count = self.count.unwrap_or(usize::MAX);
        let mut found = Vec::from_iter(area.search(set).take(if self.any { count } else { usize::MAX }));
        // The nearest few are the only sensible few, so COUNT sorts unless ANY will do.
        if let Some(descending) = self.descending.or((self.count.is_some() && !self.any).then_some(false)) {
            let sign = if descending { -1.0 } else { 1.0 };
            let key = |found: &Found| sign * found.metres;
            if count < found.len() {
                sort_first(&mut found, count, key);
            } else {
                found.sort_by(|a, b| key(a).total_cmp(&key(b)));
            }
        }
        found.truncate(count);
        found
    }

    fn reply(&self, found: &Found, unit: f64) -> Reply {
        if !self.has_details() {
            return found.member.into();
        }
        let details = [
            Some(found.member.into()),
            self.with_distance.then(|| distance_reply(found.metres / unit)),
            self.with_hash.then_some(Reply::Int(found.score as i64)),
            self.with_coordinates.then(|| point_reply(Point::of_score(found.score))),
        ];
        Reply::array(details.into_iter().flatten())
    }
}

/// `leading_centre` is given for the commands that start with a centre and a radius.
fn search<'a>(
    cx: &mut Context,
    mut args: Args<'a>,
    syntax: Syntax,
    leading_centre: Option<Centre>,
    destination: Option<&'a [u8]>,
) -> Result<Reply> {
    let thresholds = cx.thresholds();
    let set = cx.get::<SortedSet>(args.next()?)?;
    let mut query = Query { destination, ..Query::default() };
    if let Some(kind) = leading_centre {
        query.read_centre(kind, &mut args, set)?;
        query.shape = Some(match (kind, set) {
            // With no key to find the member in, Redis does not look at the radius.
            (Centre::Member, None) => args.take(2).map(|_| (Shape::Circle { radius: 0.0 }, 1.0))?,
            _ => circle(&mut args)?,
        });
    }
    query.read_options(args, syntax, set)?;
    let area = query.area(syntax, args.all()[0])?;
    let found = set.map(|set| query.run(&area, set)).unwrap_or_default();
    let Some(destination) = query.destination else {
        return Ok(Reply::array(found.iter().map(|found| query.reply(found, area.unit))));
    };
    let score = |found: &Found| if query.store_distance { found.metres / area.unit } else { found.score };
    let result = SortedSet::from_entries(found.iter().map(|found| (found.member, score(found))), &thresholds);
    let event = if syntax == Syntax::SearchStore { "geosearchstore" } else { "georadiusstore" };
    cx.count_changes(result.len().saturating_sub(1));
    Ok(store(cx, destination, result, Event::sorted_set(event)))
}
