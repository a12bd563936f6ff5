//! Lists: a sequence of nodes, each a packed run of elements or one large element.

use crate::memory;
use crate::protocol::Bytes;
use crate::rdb::listpack::{self, Entry};
use crate::rdb::{Fault, Reader, Result, Writer, ensure_room, older, tag};
use crate::types::forms::LISTPACKS;
use crate::types::list::End;
use crate::types::{List, Thresholds};

pub const TAGS: &[u8] = &[tag::LIST, tag::LIST_ZIPLIST, tag::LIST_OF_ZIPLISTS, tag::LIST_OF_LISTPACKS];

/// The kinds of node in a list of listpacks.
const LONE_ELEMENT: u64 = 1;
const LISTPACK: u64 = 2;
/// Redis's default limit on the size of a node.
const NODE_SIZE: usize = 8192;
/// The most that a listpack spends on an element beyond its bytes.
const ELEMENT_OVERHEAD: usize = 10;

pub fn read(reader: &mut Reader, tag: u8, thresholds: &Thresholds) -> Result<List> {
    let mut list = List::default();
    for _ in 0..if tag == tag::LIST_ZIPLIST { 1 } else { reader.count()? } {
        let kind = if tag == tag::LIST_OF_LISTPACKS { Some(reader.length()?) } else { None };
        let node = reader.string()?;
        let entries = match (tag, kind) {
            (tag::LIST, _) | (_, Some(LONE_ELEMENT)) => vec![Entry::Text(&node)],
            (_, Some(LISTPACK)) => listpack::entries(&node)?,
            (_, None) => older::ziplist(&node)?,
            _ => return Err(Fault::Corrupt("a list has a node of an unknown kind")),
        };
        if memory::is_limited() {
            ensure_room(list.len() + entries.len(), 2 * size_of::<Bytes>())?;
        }
        let words = Vec::from_iter(entries.into_iter().map(Entry::word));
        list.push(End::Right, &Vec::from_iter(words.iter().map(|word| &**word)), thresholds);
    }
    Ok(list)
}

pub fn write(writer: &mut Writer, list: &List) -> u8 {
    if writer.format < LISTPACKS {
        writer.count(list.len());
        list.iter().for_each(|element| writer.string(element));
        return tag::LIST;
    }
    // The number of nodes comes first, and is known only at the end.
    let (mut nodes, mut count, mut node) = (Writer::new(writer.format), 0, listpack::Builder::default());
    let mut elements = list.iter().peekable();
    while let Some(element) = elements.next() {
        count += usize::from(node.count() == 0);
        if element.len() > NODE_SIZE {
            nodes.length(LONE_ELEMENT);
            nodes.string(element);
            continue;
        }
        node.push(element);
        if elements.peek().is_none_or(|next| node.size() + next.len() + ELEMENT_OVERHEAD > NODE_SIZE) {
            nodes.length(LISTPACK);
            node.finish(&mut nodes);
        }
    }
    writer.count(count);
    writer.raw(nodes.bytes());
    tag::LIST_OF_LISTPACKS
}
