//! The commands that read a vector set or one of its members.

use std::ops::{Bound, RangeBounds};

use super::set::VectorSet;
use super::similar::score;
use super::vectors::Quantisation;
use crate::commands::shared::Sample;
use crate::engine::Context;
use crate::modules::facts;
use crate::modules::neighbours::{Neighbour, Node};
use crate::protocol::{Args, Error, Reply, Result};

fn find<'a>(cx: &'a mut Context, key: &[u8], name: &[u8]) -> Result<Option<(&'a VectorSet, Node)>> {
    Ok(cx.get::<VectorSet>(key)?.and_then(|set| Some((set, set.node(name)?))))
}

/// VCARD key
pub fn vcard(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(cx.get::<VectorSet>(args.next()?)?.map_or(0, |set| set.members().len()).into())
}

/// VDIM key
pub fn vdim(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let set = cx.get::<VectorSet>(args.next()?)?.ok_or(Error::fixed("ERR key does not exist"))?;
    Ok(set.vectors.dimensions.into())
}

/// VINFO key
pub fn vinfo(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let next_id = cx.state.next_value_id;
    let Some(set) = cx.get::<VectorSet>(args.next()?)? else { return Ok(Reply::NilArray) };
    let uid = *set.uid.get_or_init(|| next_id);
    let fields = [
        ("quant-type", Reply::status(set.vectors.quantisation().name())),
        ("hnsw-m", set.m.into()),
        ("vector-dim", set.vectors.dimensions.into()),
        ("projection-input-dim", set.projection.as_ref().map_or(0, |projection| projection.inputs).into()),
        ("size", set.members().len().into()),
        ("max-level", set.graph().level().into()),
        ("attributes-count", set.with_attributes().into()),
        ("vset-uid", uid.into()),
        ("hnsw-max-node-uid", set.last_id.into()),
    ];
    cx.state.next_value_id = next_id.max(uid + 1);
    Ok(facts(fields))
}

/// VISMEMBER key element
pub fn vismember(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(Reply::Bool(find(cx, args.next()?, args.next()?)?.is_some()))
}

/// VGETATTR key element
pub fn vgetattr(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let found = find(cx, args.next()?, args.next()?)?;
    Ok(found.and_then(|(set, node)| set.member(node).attributes.as_ref()).into())
}

/// VEMB key element [RAW]
pub fn vemb(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, name, raw) = (args.next()?, args.next()?, args.remaining() > 0);
    while args.eat("RAW") {}
    args.end().map_err(|_| Error::fixed("ERR invalid option"))?;
    let Some((VectorSet { vectors, .. }, node)) = find(cx, key, name)? else { return Ok(Reply::Nil) };
    if !raw {
        return Ok(Reply::array(vectors.restored(node).into_iter().map(f64::from)));
    }
    let (quantisation, scale) = (vectors.quantisation(), vectors.scale(node));
    let mut parts =
        vec![Reply::status(quantisation.name()), vectors.raw(node).into(), f64::from(scale.length).into()];
    if quantisation == Quantisation::Int8 {
        parts.push(f64::from(scale.range).into());
    }
    Ok(parts.into())
}

/// VLINKS key element [WITHSCORES]
pub fn vlinks(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, name, with_scores) = (args.next()?, args.next()?, args.eat("WITHSCORES"));
    args.end().map_err(|_| Error::arity("VLINKS"))?;
    let Some((set, node)) = find(cx, key, name)? else { return Ok(Reply::Nil) };
    let name = |link: &Neighbour| &set.member(link.node).name;
    // Here Redis rounds the score to a float.
    let scored = |link| (name(link), f64::from(score(link) as f32));
    Ok(Reply::array(set.graph().layers(node).iter().rev().map(|links| {
        if with_scores { Reply::map(links.iter().map(scored)) } else { Reply::array(links.iter().map(name)) }
    })))
}

/// VRANDMEMBER key [count]
pub fn vrandmember(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let count = match args.remaining() {
        0 => None,
        1 => Some(args.int_or(i64::MIN..=i64::MAX, "ERR COUNT value is not an integer")?),
        _ => return Err(Error::arity("VRANDMEMBER")),
    };
    if count == Some(0) {
        return Ok(Reply::EMPTY);
    }
    let mut rng = cx.rng().fork();
    let members = cx.get::<VectorSet>(key)?.map_or(&[][..], VectorSet::members);
    match count {
        None => Ok(rng.choice(members).map(|member| &member.name).into()),
        Some(_) if members.is_empty() => Ok(Reply::EMPTY),
        Some(count) => {
            let mut chosen = Sample::of(count).indexes(&mut rng, members.len())?;
            rng.shuffle(&mut chosen);
            Ok(Reply::array(chosen.into_iter().map(|at| &members[at].name)))
        }
    }
}

fn bound(word: &[u8]) -> Option<Bound<&[u8]>> {
    match word {
        b"-" | b"+" => Some(Bound::Unbounded),
        [b'[', _, ..] => Some(Bound::Included(&word[1..])),
        [b'(', _, ..] => Some(Bound::Excluded(&word[1..])),
        _ => None,
    }
}

/// VRANGE key start end [count]
pub fn vrange(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, first, last) = (args.next()?, args.next()?, args.next()?);
    let count = match args.remaining() {
        0 => -1,
        1 => args.int_or(i64::MIN..=i64::MAX, "ERR invalid COUNT value")?,
        _ => return Err(Error::arity("VRANGE")),
    };
    let start = bound(first).ok_or(Error::fixed("ERR invalid start range format"))?;
    let end = bound(last).ok_or(Error::fixed("ERR invalid end range format"))?;
    if first == b"+" || last == b"-" {
        return Err(Error::fixed("ERR '-' can only be used as first argument, '+' only as second"));
    }
    let Some(set) = cx.get::<VectorSet>(key)? else { return Ok(Reply::EMPTY) };
    let within =
        set.names_from(start).take_while(|name| RangeBounds::<[u8]>::contains(&(start, end), &name[..]));
    Ok(Reply::array(within.take(count.try_into().unwrap_or(usize::MAX))))
}
