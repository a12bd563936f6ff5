//! Hashes: packed, or one field after another; either with deadlines or without.

use crate::rdb::listpack::{self, Entry};
use crate::rdb::{Fault, Reader, Result, Writer, ensure, older, tag};
use crate::types::forms::{LISTPACKS, is_listpack, records};
use crate::types::{Hash, Stored, Thresholds};

pub const TAGS: &[u8] = &[
    tag::HASH,
    tag::HASH_ZIPMAP,
    tag::HASH_ZIPLIST,
    tag::HASH_LISTPACK,
    tag::EARLY_TIMED_HASH,
    tag::EARLY_TIMED_HASH_LISTPACK,
    tag::TIMED_HASH,
    tag::TIMED_HASH_LISTPACK,
];

const MAX_DEADLINE: u64 = (1 << 48) - 1;
const REPEATED_FIELD: &str = "a hash has the same field twice";

pub fn read(reader: &mut Reader, tag: u8, thresholds: &Thresholds) -> Result<Hash> {
    let mut hash = match tag {
        tag::HASH | tag::TIMED_HASH | tag::EARLY_TIMED_HASH => read_fields(reader, tag, thresholds)?,
        tag::TIMED_HASH_LISTPACK | tag::EARLY_TIMED_HASH_LISTPACK => {
            read_timed_listpack(reader, tag, thresholds)?
        }
        tag::HASH_ZIPMAP => of_records::<2>(&older::zipmap(&reader.string()?)?, thresholds)?,
        tag::HASH_ZIPLIST => of_records::<2>(&older::ziplist(&reader.string()?)?, thresholds)?,
        _ => of_records::<2>(&listpack::entries(&reader.string()?)?, thresholds)?,
    };
    if tag >= tag::EARLY_TIMED_HASH {
        hash.allow_deadlines();
    }
    Ok(hash)
}

fn read_fields(reader: &mut Reader, tag: u8, thresholds: &Thresholds) -> Result<Hash> {
    // A deadline is stored as one more than its distance from the earliest, and no deadline as zero.
    let earliest = if tag == tag::TIMED_HASH { u64::from_le_bytes(reader.array()?) } else { 1 };
    let (mut hash, count) = (Hash::default(), reader.count()?);
    hash.make_room(count, thresholds);
    for _ in 0..count {
        let distance = if tag == tag::HASH { 0 } else { reader.length()? };
        let field = reader.string()?;
        ensure(hash.insert(&field, &reader.string()?, thresholds), REPEATED_FIELD)?;
        if distance != 0 {
            set_deadline(&mut hash, &field, earliest.saturating_add(distance - 1))?;
        }
    }
    Ok(hash)
}

fn read_timed_listpack(reader: &mut Reader, tag: u8, thresholds: &Thresholds) -> Result<Hash> {
    if tag == tag::TIMED_HASH_LISTPACK {
        let _earliest = reader.take(8)?;
    }
    let packed = reader.string()?;
    let entries = listpack::entries(&packed)?;
    let mut hash = of_records::<3>(&entries, thresholds)?;
    // Last first, because a field goes before the others that have its deadline.
    for [field, _, deadline] in records(&entries)?.iter().rev() {
        set_deadline(&mut hash, &field.word(), deadline.int()? as u64)?;
    }
    Ok(hash)
}

/// Each record of `N` entries starts with a field and its value.
fn of_records<const N: usize>(entries: &[Entry], thresholds: &Thresholds) -> Result<Hash> {
    let words =
        Vec::from_iter(records::<N>(entries)?.iter().map(|record| [record[0].word(), record[1].word()]));
    let pairs = Vec::from_iter(words.iter().map(|[field, value]| [&**field, &**value]));
    Hash::from_pairs(&pairs, thresholds).ok_or(Fault::Corrupt(REPEATED_FIELD))
}

fn set_deadline(hash: &mut Hash, field: &[u8], deadline: u64) -> Result<()> {
    ensure(deadline <= MAX_DEADLINE, "a hash field's deadline is out of range")?;
    if deadline != 0 {
        hash.set_deadline(field, Some(deadline as i64));
    }
    Ok(())
}

pub fn write(writer: &mut Writer, hash: &Hash) -> u8 {
    let earliest = hash.next_deadline();
    let timed = earliest.is_some() || hash.encoding() == "listpackex";
    let deadline = |field: &[u8]| hash.deadline(field).flatten();
    if timed {
        writer.raw(&earliest.unwrap_or(0).to_le_bytes());
    }
    if is_listpack(writer, hash, LISTPACKS) {
        let mut listpack = listpack::Builder::default();
        for (field, value) in hash.iter() {
            listpack.push(&field);
            listpack.push(&value);
            if timed {
                listpack.push_int(deadline(&field).unwrap_or(0));
            }
        }
        listpack.finish(writer);
        return if timed { tag::TIMED_HASH_LISTPACK } else { tag::HASH_LISTPACK };
    }
    writer.count(hash.len());
    for (field, value) in hash.iter() {
        if let Some(earliest) = earliest {
            writer.length(deadline(&field).map_or(0, |deadline| deadline.abs_diff(earliest) + 1));
        }
        writer.string(&field);
        writer.string(&value);
    }
    if timed { tag::TIMED_HASH } else { tag::HASH }
}
