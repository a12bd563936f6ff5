//! The geo commands. They work on sorted sets whose scores stand for points.

mod area;
mod point;
pub(super) mod rows;
mod search;

pub use search::*;

pub use self::area::{Area, Shape};
pub use self::point::{EARTH_RADIUS, Point};
use super::sorted_sets::{AddOptions, add_all};
use crate::engine::Context;
use crate::protocol::{Args, Error, Reply, Result};
use crate::types::SortedSet;

/// longitude latitude
fn point(args: &mut Args) -> Result<Point> {
    let point @ Point { longitude, latitude } = Point { longitude: args.double()?, latitude: args.double()? };
    if !point.is_valid() {
        return Err(Error::new(format!("ERR invalid longitude,latitude pair {longitude:.6},{latitude:.6}")));
    }
    Ok(point)
}

/// The metres in the unit that comes next.
fn unit(args: &mut Args) -> Result<f64> {
    match args.keyword().as_deref() {
        Some(b"M") => Ok(1.0),
        Some(b"KM") => Ok(1000.0),
        Some(b"FT") => Ok(0.3048),
        Some(b"MI") => Ok(1609.34),
        _ => Err(Error::fixed("ERR unsupported unit provided. please use M, KM, FT, MI")),
    }
}

fn point_reply(point: Point) -> Reply {
    Reply::array([point.longitude, point.latitude])
}

/// Text with four decimal places, in RESP3 too.
fn distance_reply(distance: f64) -> Reply {
    let scaled = (distance * 10_000.0).round_ties_even() as u64;
    format!("{}.{:04}", scaled / 10_000, scaled % 10_000).into()
}

fn position(set: Option<&SortedSet>, member: &[u8]) -> Option<Point> {
    set?.score(member).map(Point::of_score)
}

/// GEOADD key [NX | XX] [CH] longitude latitude member [longitude latitude member ...]
pub fn geoadd(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, mut options) = (args.next()?, AddOptions::default());
    loop {
        *match () {
            _ if args.eat("NX") => &mut options.only_new,
            _ if args.eat("XX") => &mut options.only_existing,
            _ if args.eat("CH") => &mut options.count_changed,
            _ => break,
        } = true;
    }
    if args.remaining() == 0
        || !args.remaining().is_multiple_of(3)
        || (options.only_new && options.only_existing)
    {
        return Err(Error::SYNTAX);
    }
    let entries = (0..args.remaining() / 3).map(|_| Ok((point(&mut args)?.score(), args.next()?)));
    add_all(cx, key, &entries.collect::<Result<Vec<_>>>()?, options)
}

/// GEOPOS key [member ...]
pub fn geopos(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let set = cx.get(args.next()?)?;
    Ok(Reply::array(
        args.rest().iter().map(|member| position(set, member).map_or(Reply::NilArray, point_reply)),
    ))
}

/// GEOHASH key [member ...]
pub fn geohash(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let set = cx.get(args.next()?)?;
    Ok(Reply::array(args.rest().iter().map(|member| position(set, member).map(Point::geohash))))
}

/// GEODIST key member1 member2 [M | KM | FT | MI]
pub fn geodist(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, from, to) = (args.next()?, args.next()?, args.next()?);
    let unit = if args.remaining() == 1 { unit(&mut args)? } else { args.end().map(|()| 1.0)? };
    let set = cx.get(key)?;
    let ends = position(set, from).zip(position(set, to));
    Ok(ends.map(|(from, to)| distance_reply(from.distance(to) / unit)).into())
}
