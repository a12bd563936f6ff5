//! Sorted sets: packed, or one member and score after another.

use crate::protocol::number;
use crate::rdb::listpack::{self, Entry};
use crate::rdb::{Fault, Reader, Result, Word, Writer, ensure, older, tag};
use crate::types::forms::{LISTPACKS, for_listpack, is_listpack, records};
use crate::types::{SortedSet, Thresholds};

pub const TAGS: &[u8] =
    &[tag::SORTED_SET, tag::SORTED_SET_OF_TEXT, tag::SORTED_SET_ZIPLIST, tag::SORTED_SET_LISTPACK];

const BAD_SCORE: Fault = Fault::Corrupt("a score is not a number");
/// Whole scores up to this size are stored in a listpack as integers.
const MAX_WHOLE_SCORE: f64 = (1u64 << 62) as f64;

pub fn read(reader: &mut Reader, tag: u8, thresholds: &Thresholds) -> Result<SortedSet> {
    if let tag::SORTED_SET | tag::SORTED_SET_OF_TEXT = tag {
        let entries = (0..reader.count()?).map(|_| Ok((reader.string()?, score(reader, tag)?)));
        return build(entries.collect::<Result<_>>()?, thresholds);
    }
    let packed = reader.string()?;
    let entries =
        if tag == tag::SORTED_SET_ZIPLIST { older::ziplist(&packed) } else { listpack::entries(&packed) }?;
    let scored = records(&entries)?.iter().map(|&[member, score]| match score {
        Entry::Int(whole) => Ok((member.word(), whole as f64)),
        Entry::Text(text) => Ok((member.word(), number::parse_double(text).ok_or(BAD_SCORE)?)),
    });
    build(scored.collect::<Result<_>>()?, &for_listpack(thresholds))
}

fn score(reader: &mut Reader, tag: u8) -> Result<f64> {
    if tag == tag::SORTED_SET {
        return Some(f64::from_le_bytes(reader.array()?)).filter(|score| !score.is_nan()).ok_or(BAD_SCORE);
    }
    match reader.byte()? {
        253 => Err(BAD_SCORE),
        254 => Ok(f64::INFINITY),
        255 => Ok(f64::NEG_INFINITY),
        length => number::parse_double(reader.take(length.into())?).ok_or(BAD_SCORE),
    }
}

fn build(entries: Vec<(Word, f64)>, thresholds: &Thresholds) -> Result<SortedSet> {
    let set = SortedSet::from_entries(entries.iter().map(|(member, score)| (&**member, *score)), thresholds);
    ensure(set.len() == entries.len(), "a sorted set has the same member twice")?;
    Ok(set)
}

pub fn write(writer: &mut Writer, set: &SortedSet) -> u8 {
    if is_listpack(writer, set, LISTPACKS) {
        let mut listpack = listpack::Builder::default();
        for (member, score) in set.iter() {
            listpack.push(member);
            if score.fract() == 0.0 && score.abs() <= MAX_WHOLE_SCORE {
                listpack.push_int(score as i64);
            } else {
                listpack.push(&number::format_double(score));
            }
        }
        listpack.finish(writer);
        return tag::SORTED_SET_LISTPACK;
    }
    writer.count(set.len());
    // Highest first, the order in which Redis loads fastest.
    for (member, score) in set.iter().rev() {
        writer.string(member);
        writer.raw(&score.to_le_bytes());
    }
    tag::SORTED_SET
}
