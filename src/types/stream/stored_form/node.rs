//! A node of a stream: its first ID, and a listpack of its entries, deleted ones included.
//!
//! The listpack opens with the counts of live and of deleted entries, the shared field names and a 0.
//! An entry is its flags, its ID's distance from the first, its words, and how many items all that took.

use crate::rdb::listpack::{self, Builder, Entry};
use crate::rdb::{Fault, Reader, Result, Word, Writer, ensure};
use crate::types::stream::{Id, Node};

const DELETED: i64 = 1;
const SHARES_FIELDS: i64 = 2;
const DAMAGED: &str = "a stream's node is malformed";

struct Items<'a>(&'a [Entry<'a>]);

impl<'a> Items<'a> {
    fn int(&mut self) -> Result<i64> {
        self.0.split_off_first().ok_or(Fault::Corrupt(DAMAGED))?.int()
    }

    /// At least one word.
    fn words(&mut self, count: i64) -> Result<Vec<Word<'a>>> {
        let items = usize::try_from(count)
            .ok()
            .filter(|&count| count > 0)
            .and_then(|count| self.0.split_off(..count));
        Ok(items.ok_or(Fault::Corrupt(DAMAGED))?.iter().map(|item| item.word()).collect())
    }
}

pub fn read(reader: &mut Reader) -> Result<Node> {
    let first = <[u8; 16]>::try_from(&*reader.string()?).or(Err(Fault::Corrupt(DAMAGED)))?;
    let (first, listpack) = (Id::from_bits(u128::from_be_bytes(first)), reader.string()?);
    let entries = listpack::entries(&listpack)?;
    let mut items = Items(&entries);
    let (live, deleted, field_count) = (items.int()?, items.int()?, items.int()?);
    let fields = items.words(field_count)?;
    ensure(items.int()? == 0, DAMAGED)?;
    let (mut node, mut highest) = (Node::new(first, fields.iter().map(|field| &**field)), None);
    while !items.0.is_empty() {
        let (left, flags) = (items.0.len(), items.int()?);
        let id =
            Id::new(first.ms.wrapping_add_signed(items.int()?), first.seq.wrapping_add_signed(items.int()?));
        ensure(node.size() < u32::MAX as usize, DAMAGED)?;
        if flags & SHARES_FIELDS != 0 {
            node.push_values(id, items.words(field_count)?.iter().map(|value| &**value));
        } else {
            let pairs = items.int()?;
            let words = items.words(pairs.saturating_mul(2))?;
            node.push(id, &words.iter().map(|word| &**word).collect::<Vec<_>>());
        }
        let used = left - items.0.len();
        ensure(items.int()? == used as i64, DAMAGED)?;
        if flags & DELETED != 0 {
            node.delete(node.len() - 1);
        } else {
            ensure(id >= first && highest.replace(id) < Some(id), "a stream's entries are out of order")?;
        }
    }
    ensure((live, deleted) == (node.len() as i64, node.deleted() as i64), DAMAGED)?;
    node.seal();
    Ok(node)
}

pub fn write(writer: &mut Writer, node: &Node) {
    let (first, mut listpack) = (node.first_id(), Builder::default());
    writer.string(&first.to_bits().to_be_bytes());
    for count in [node.len(), node.deleted(), node.fields().len()] {
        listpack.push_int(count as i64);
    }
    node.fields().for_each(|field| listpack.push(field));
    listpack.push_int(0);
    for (entry, deleted) in node.history() {
        let (before, shares) = (listpack.count(), entry.shares_fields());
        listpack.push_int(i64::from(deleted) * DELETED + i64::from(shares) * SHARES_FIELDS);
        listpack.push_int(entry.id.ms.wrapping_sub(first.ms) as i64);
        listpack.push_int(entry.id.seq.wrapping_sub(first.seq) as i64);
        if shares {
            entry.skip(1).step_by(2).for_each(|value| listpack.push(value));
        } else {
            listpack.push_int(entry.len() as i64 / 2);
            entry.for_each(|word| listpack.push(word));
        }
        listpack.push_int((listpack.count() - before) as i64);
    }
    listpack.finish(writer);
}
