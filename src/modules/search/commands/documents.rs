//! What is left of version 1's commands on documents, which redis-py still sends.

use crate::engine::{Context, Event};
use crate::modules::search::Search;
use crate::modules::search::index::Index;
use crate::protocol::{Args, Error, Reply, Result};
use crate::types::{Hash, Kind};

fn fields(cx: &Context, index: &Index, key: &[u8]) -> Reply {
    let hash = index.documents.id_of(key).and_then(|_| Hash::of(cx.peek(key)?));
    let shown = hash.map(|hash| hash.iter().filter(|(name, _)| !index.schema.is_special(name)));
    shown.map(|fields| Reply::Array(Reply::flatten(fields))).into()
}

/// FT.GET index key
pub fn get(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let &[name, key] = args.rest() else { return Err(Error::arity("FT.GET")) };
    let index = &search.open(cx, name)?.index;
    Ok(fields(cx, index, key))
}

/// FT.MGET index key [key ...]
pub fn get_several(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let Some((name, keys @ [_, ..])) = args.rest().split_first() else { return Err(Error::arity("FT.MGET")) };
    let index = &search.open(cx, name)?.index;
    Ok(Reply::array(keys.iter().map(|key| fields(cx, index, key))))
}

/// FT.DEL index key [DD], which deletes the key either way.
pub fn delete(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (&[name, key] | &[name, key, _]) = args.rest() else { return Err(Error::arity("FT.DEL")) };
    search.open(cx, name)?;
    let was_there = cx.remove(key).is_some();
    if was_there {
        cx.changed(key, Event::DEL);
    }
    Ok(was_there.into())
}
