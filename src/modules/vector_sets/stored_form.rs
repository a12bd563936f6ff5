//! A vector set as Redis stores it: a header, then each member with its vector and its links.
//!
//! | Part | Fields |
//! | --- | --- |
//! | Header | dimensions, members, quantisation + 256 M, flags; with a projection, its inputs and its cells |
//! | Member | name, attributes if any member has some, components, how many numbers follow |
//! | Those numbers | ID, level + 2^24 form, each layer, the bits of length + 2^32 range |
//! | Layer | links, most links, the ID of each; in form 1 also the longest link, which can be worked out |

use std::cmp::Reverse;
use std::collections::HashMap;

use super::arguments::MAX_DIMENSIONS;
use super::projection::Projection;
use super::set::{DEFAULT_M, VectorSet};
use super::vectors::{Quantisation, Scale, floats};
use crate::modules::neighbours::{Graph, Layers, Neighbour, Node};
use crate::rdb::{Fault, ModuleReader, ModuleWriter, Result, ensure};

const HAS_PROJECTION: u64 = 1;
const HAS_ATTRIBUTES: u64 = 2;
const FORM_SHIFT: u32 = 24;

pub const UNKNOWN_FORM: &str = "a vector set is stored in an unknown form";
const BAD_SIZE: &str = "a vector set has a vector or a matrix of the wrong size";
const BAD_LINKS: &str = "a vector set's links do not make a graph";

/// Writes form 0, which every release reads.
pub fn save(set: &VectorSet, out: &mut ModuleWriter) {
    let (graph, has_attributes) = (set.graph(), set.with_attributes() > 0);
    out.unsigned(set.vectors.dimensions as u64);
    out.unsigned(set.members().len() as u64);
    out.unsigned(set.vectors.quantisation() as u64 | (set.m as u64) << 8);
    out.unsigned(
        HAS_PROJECTION * u64::from(set.projection.is_some()) + HAS_ATTRIBUTES * u64::from(has_attributes),
    );
    if let Some(projection) = &set.projection {
        out.unsigned(projection.inputs as u64);
        out.string(&Vec::from_iter(projection.cells.iter().flat_map(|cell| cell.to_le_bytes())));
    }
    let mut newest_first = Vec::from_iter((0..).zip(set.members()));
    newest_first.sort_unstable_by_key(|(_, member)| Reverse(member.id));
    for (node, member) in newest_first {
        out.string(&member.name);
        if has_attributes {
            out.string(member.attributes.as_deref().unwrap_or_default());
        }
        out.string(&set.vectors.raw(node));
        let (layers, scale) = (graph.layers(node), set.vectors.scale(node));
        let mut numbers = vec![member.id, layers.len() as u64 - 1];
        for (layer, links) in layers.iter().enumerate() {
            numbers.extend([links.len(), links.len().max(graph.most_links(layer))].map(|count| count as u64));
            numbers.extend(links.iter().map(|link| set.member(link.node).id));
        }
        numbers.push(u64::from(scale.range.to_bits()) << 32 | u64::from(scale.length.to_bits()));
        out.unsigned(numbers.len() as u64);
        numbers.into_iter().for_each(|number| out.unsigned(number));
    }
}

pub fn load(input: &mut ModuleReader) -> Result<VectorSet> {
    let (dimensions, count) = (dimensions(input)?, input.count()?);
    let (settings, flags) = (input.unsigned()?, input.unsigned()?);
    let quantisation =
        *Quantisation::ALL.get(settings as usize & 0xff).ok_or(Fault::Corrupt(UNKNOWN_FORM))?;
    let m = Some(usize::from((settings >> 8) as u16)).filter(|&m| m > 0).unwrap_or(DEFAULT_M);
    let projection = if flags & HAS_PROJECTION == 0 { None } else { Some(projection(input, dimensions)?) };
    let mut set = VectorSet::new(quantisation, dimensions, m, projection);

    let (mut nodes_by_id, mut links_by_id) =
        (HashMap::<u64, Node, foldhash::fast::RandomState>::default(), Vec::new());
    for _ in 0..count {
        let name = input.string()?;
        ensure(set.node(&name).is_none(), "a vector set has the same member twice")?;
        let node = set.push_member(&name);
        if flags & HAS_ATTRIBUTES != 0 {
            set.set_attributes(node, Some(&*input.string()?).filter(|json| !json.is_empty()));
        }
        let raw = input.string()?;
        ensure(raw.len() == set.vectors.bytes_each(), BAD_SIZE)?;
        let numbers = (0..input.count()?).map(|_| input.unsigned()).collect::<Result<Vec<u64>>>()?;
        let (id, layers, scale) = member(&numbers).ok_or(Fault::Corrupt(BAD_LINKS))?;
        ensure((1..=i64::MAX as u64).contains(&id) && nodes_by_id.insert(id, node).is_none(), BAD_LINKS)?;
        // Redis leaves stray bytes where a range would be.
        let range = if quantisation == Quantisation::Int8 { scale.range } else { 0.0 };
        set.vectors.push_raw(&raw, Scale { range, ..scale });
        links_by_id.push(layers);
    }

    let link = |from: Node, id: &u64| {
        nodes_by_id.get(id).map(|&node| Neighbour { node, distance: set.vectors.between()(from, node) })
    };
    let layers = |(from, layers): (Node, Vec<Vec<u64>>)| -> Option<Layers> {
        layers.iter().map(|ids| ids.iter().map(|id| link(from, id)).collect()).collect()
    };
    let nodes: Option<Vec<Layers>> = (0..).zip(links_by_id).map(layers).collect();
    set.graph = nodes.and_then(|nodes| Graph::with_links(m, nodes)).ok_or(Fault::Corrupt(BAD_LINKS))?.into();
    set.last_id = nodes_by_id.into_keys().max().unwrap_or(0);
    Ok(set)
}

fn dimensions(input: &mut ModuleReader) -> Result<usize> {
    let dimensions = input.unsigned()?;
    ensure((1..=MAX_DIMENSIONS as u64).contains(&dimensions), BAD_SIZE).map(|()| dimensions as usize)
}

fn projection(input: &mut ModuleReader, outputs: usize) -> Result<Projection> {
    let inputs = dimensions(input)?;
    let cells = floats(&input.string()?).filter(|cells| Some(cells.len()) == inputs.checked_mul(outputs));
    Ok(Projection { inputs, cells: cells.ok_or(Fault::Corrupt(BAD_SIZE))?.into() })
}

/// A member's ID, the IDs that it links to in each layer, and its scale.
fn member(numbers: &[u64]) -> Option<(u64, Vec<Vec<u64>>, Scale)> {
    let [id, level_and_form, rest @ .., scale] = numbers else { return None };
    let (mut rest, level, form) = (rest, (level_and_form & 0xff) as usize, level_and_form >> FORM_SHIFT);
    if level > Graph::MAX_LEVEL || form > 1 {
        return None;
    }
    let mut layers = Vec::new();
    for _ in 0..=level {
        let &[count, most] = rest.split_off(..2)? else { return None };
        layers.push(rest.split_off(..usize::try_from(count).ok().filter(|_| count <= most)?)?.to_vec());
        rest.split_off(..form as usize)?;
    }
    let scale = Scale { length: f32::from_bits(*scale as u32), range: f32::from_bits((scale >> 32) as u32) };
    rest.is_empty().then_some((*id, layers, scale))
}
