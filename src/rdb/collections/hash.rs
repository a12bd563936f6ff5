//! Hashes: packed, or one field after another; either with deadlines or without.

use super::{LISTPACKS, is_listpack, records};
use crate::rdb::fault::{Result, ensure};
use crate::rdb::{Reader, Writer, listpack, older, tag};
use crate::types::{Hash, Stored, Thresholds};

const MAX_DEADLINE: u64 = (1 << 48) - 1;

/// A hash as it is read. A stored deadline of zero means none.
struct Filling<'a> {
    hash: Hash,
    thresholds: &'a Thresholds,
}

impl Filling<'_> {
    #[inline]
    fn add(&mut self, field: &[u8], value: &[u8]) -> Result<()> {
        ensure(self.hash.insert(field, value, self.thresholds), "a hash has the same field twice")
    }

    fn set_deadline(&mut self, field: &[u8], deadline: u64) -> Result<()> {
        ensure(deadline <= MAX_DEADLINE, "a hash field's deadline is out of range")?;
        if deadline != 0 {
            self.hash.set_deadline(field, Some(deadline as i64));
        }
        Ok(())
    }

    fn read_fields(&mut self, reader: &mut Reader, tag: u8) -> Result<()> {
        // Deadlines are stored as one more than their distance from the earliest.
        let earliest = if tag == tag::TIMED_HASH { u64::from_le_bytes(reader.array()?) } else { 1 };
        let count = reader.count()?;
        self.hash.make_room(count, self.thresholds);
        for _ in 0..count {
            let distance = if tag == tag::HASH { 0 } else { reader.length()? };
            let field = reader.string()?;
            self.add(&field, &reader.string()?)?;
            if distance != 0 {
                self.set_deadline(&field, earliest.saturating_add(distance - 1))?;
            }
        }
        Ok(())
    }

    fn read_packed(&mut self, reader: &mut Reader, tag: u8) -> Result<()> {
        let packed = reader.string()?;
        let entries = match tag {
            tag::HASH_ZIPMAP => older::zipmap(&packed)?,
            tag::HASH_ZIPLIST => older::ziplist(&packed)?,
            _ => listpack::entries(&packed)?,
        };
        self.hash.make_room(entries.len() / 2, self.thresholds);
        records(&entries)?.iter().try_for_each(|[field, value]| self.add(&field.word(), &value.word()))
    }

    fn read_timed_listpack(&mut self, reader: &mut Reader, tag: u8) -> Result<()> {
        if tag == tag::TIMED_HASH_LISTPACK {
            let _earliest = reader.take(8)?;
        }
        let packed = reader.string()?;
        let entries = listpack::entries(&packed)?;
        let records = records(&entries)?;
        self.hash.make_room(records.len(), self.thresholds);
        records.iter().try_for_each(|[field, value, _]| self.add(&field.word(), &value.word()))?;
        // Last first, because a field goes before the others that have its deadline.
        records.iter().rev().try_for_each(|[field, _, at]| self.set_deadline(&field.word(), at.int()? as u64))
    }
}

pub fn read(reader: &mut Reader, tag: u8, thresholds: &Thresholds) -> Result<Hash> {
    let mut filling = Filling { hash: Hash::default(), thresholds };
    match tag {
        tag::HASH | tag::TIMED_HASH | tag::EARLY_TIMED_HASH => filling.read_fields(reader, tag)?,
        tag::TIMED_HASH_LISTPACK | tag::EARLY_TIMED_HASH_LISTPACK => {
            filling.read_timed_listpack(reader, tag)?
        }
        _ => filling.read_packed(reader, tag)?,
    }
    if tag >= tag::EARLY_TIMED_HASH {
        filling.hash.allow_deadlines();
    }
    Ok(filling.hash)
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
