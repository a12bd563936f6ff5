//! VADD, VREM and VSETATTR.

use std::borrow::Cow;

use super::arguments::{self, BAD_VECTOR, dimension_mismatch};
use super::projection::Projection;
use super::set::{DEFAULT_BUILD_EFFORT, DEFAULT_M, VectorSet};
use super::vectors::Quantisation;
use crate::engine::{Context, Ttl};
use crate::modules::opening::writing;
use crate::protocol::{Args, Error, Reply, Result};

struct Addition<'a> {
    /// The dimensions that REDUCE leaves.
    reduced: Option<usize>,
    vector: Vec<f32>,
    name: &'a [u8],
    quantisation: Quantisation,
    effort: usize,
    attributes: Option<&'a [u8]>,
    m: usize,
}

impl<'a> Addition<'a> {
    fn parse(mut args: Args<'a>) -> Result<Addition<'a>> {
        let mut reduced = None;
        if args.eat("REDUCE") {
            // Redis keeps 32 bits of it.
            let dimensions = args.int().ok().filter(|&number| number > 0).ok_or(BAD_VECTOR)? as u32;
            reduced = Some(dimensions as usize).filter(|&dimensions| dimensions > 0);
        }
        let vector = arguments::vector(&mut args)?;
        if reduced > Some(vector.len()) {
            return Err(BAD_VECTOR);
        }
        let mut addition = Addition {
            reduced,
            vector,
            name: args.optional().ok_or_else(|| Error::arity("VADD"))?,
            quantisation: Quantisation::Int8,
            effort: DEFAULT_BUILD_EFFORT,
            attributes: None,
            m: DEFAULT_M,
        };
        while let Some(option) = args.keyword() {
            match (&*option, args.remaining()) {
                // It only moves some of Redis's work to another thread.
                (b"CAS", _) => {}
                (b"NOQUANT", _) => addition.quantisation = Quantisation::None,
                (b"Q8", _) => addition.quantisation = Quantisation::Int8,
                (b"BIN", _) => addition.quantisation = Quantisation::Binary,
                (b"EF", 1..) => addition.effort = arguments::effort(&mut args)?,
                (b"M", 1..) => addition.m = args.int_or(4..=4096, "ERR invalid M")? as usize,
                (b"SETATTR", 1..) => addition.attributes = args.optional(),
                _ => return Err(Error::fixed("ERR invalid option after element")),
            }
        }
        Ok(addition)
    }

    fn new_set(&self) -> Result<VectorSet> {
        let projection =
            self.reduced.map(|outputs| Projection::new(self.vector.len(), outputs)).transpose()?;
        Ok(VectorSet::new(self.quantisation, self.reduced.unwrap_or(self.vector.len()), self.m, projection))
    }

    /// The vector as this set takes it.
    fn fitted(&self, set: &VectorSet) -> Result<Cow<'_, [f32]>> {
        if self.quantisation != set.vectors.quantisation() {
            return Err(Error::fixed("ERR asked quantization mismatch with existing vector set"));
        }
        if self.m != set.m {
            return Err(Error::fixed("ERR asked M value mismatch with existing vector set"));
        }
        let (given, own) = (self.vector.len(), set.vectors.dimensions);
        match (&set.projection, self.reduced) {
            (Some(projection), reduced) if reduced == Some(own) => {
                projection.apply(&self.vector).map(Cow::Owned)
            }
            (None, None) if given == own => Ok(Cow::Borrowed(&self.vector)),
            (None, Some(_)) if given == own => {
                Err(Error::fixed("ERR cannot add projection to existing set without projection"))
            }
            _ => Err(dimension_mismatch(given, own)),
        }
    }

    /// Answers whether the member is new.
    fn add_to(&self, set: &mut VectorSet) -> Result<Reply> {
        Error::check_room(set.vectors.growth())?;
        let (node, is_new) = set.insert(self.name, &self.fitted(set)?, self.effort);
        if let Some(attributes) = self.attributes {
            set.set_attributes(node, Some(attributes).filter(|json| is_new || !json.is_empty()));
        }
        Ok(Reply::Bool(is_new))
    }
}

/// VADD key [REDUCE dim] <FP32 blob | VALUES num value [value ...]> element [CAS] [NOQUANT | Q8 | BIN]
/// [EF effort] [SETATTR attributes] [M numlinks]
pub fn vadd(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, addition) = (args.next()?, Addition::parse(args)?);
    writing(cx, key, |cx| {
        if let Some(set) = cx.get_mut::<VectorSet>(key)? {
            return addition.add_to(set);
        }
        let mut set = addition.new_set()?;
        let added = addition.add_to(&mut set)?;
        set.uid = cx.state.next_value_id.into();
        cx.state.next_value_id += 1;
        cx.set(key, set, Ttl::Clear);
        Ok(added)
    })
}

/// VREM key element
pub fn vrem(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, name) = (args.next()?, args.next()?);
    writing(cx, key, |cx| {
        let Some(set) = cx.get_mut::<VectorSet>(key)? else { return Ok(Reply::Bool(false)) };
        let removed = set.remove(name);
        // Unlike Redis's own types, an emptied vector set goes without a `del` event.
        if set.members().is_empty() {
            cx.remove(key);
        }
        Ok(Reply::Bool(removed))
    })
}

/// VSETATTR key element attributes
pub fn vsetattr(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, name, attributes) = (args.next()?, args.next()?, args.next()?);
    let attributes = Some(attributes).filter(|json| !json.is_empty());
    let update = |set: &mut VectorSet| set.node(name).map(|node| set.set_attributes(node, attributes));
    writing(cx, key, |cx| Ok(Reply::Bool(cx.get_mut::<VectorSet>(key)?.and_then(update).is_some())))
}
