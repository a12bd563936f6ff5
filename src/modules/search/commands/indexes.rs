//! Making, changing, naming and dropping indexes.

use std::sync::Arc;

use super::status;
use crate::engine::Context;
use crate::modules::search::arguments::error;
use crate::modules::search::index::Entries;
use crate::modules::search::schema::Schema;
use crate::modules::search::state::Entry;
use crate::modules::search::text::lowercase;
use crate::modules::search::{Search, with_stack};
use crate::protocol::{Args, Bytes, Error, Reply, Result, text};

/// Redis checks most of these arities late, under the name of an inner command.
fn check_arity(args: &Args, fits: bool) -> Result<()> {
    if fits { Ok(()) } else { Err(Error::arity(&format!("_{}", text(args.all()[0]).to_uppercase()))) }
}

fn done(cx: &mut Context) -> Result<Reply> {
    cx.count_changes(1);
    Ok(Reply::OK)
}

/// FT.CREATE index [option ...] SCHEMA field ...
pub fn create(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    check_arity(&args, args.remaining() >= 4)?;
    if cx.db != 0 {
        return Err(Error::fixed("Cannot create index on db != 0"));
    }
    search.expire(cx);
    let name = args.next()?;
    if search.indexes.contains_key(name) {
        return Err(error!("SEARCH_INDEX_EXISTS Index already exists"));
    }
    let mut entry = Entry::new(with_stack(|| Schema::parse(args))?, Some(cx.now()));
    if !entry.index.schema.skips_initial_scan {
        entry.scan(cx);
    }
    search.indexes.insert(name.into(), entry);
    cx.state.changes.forget_prefixes();
    done(cx)
}

/// FT._CREATEIFNX index [option ...] SCHEMA field ...
pub fn create_if_absent(search: &mut Search, cx: &mut Context, args: Args) -> Result<Reply> {
    search.expire(cx);
    if search.indexes.contains_key(args.all()[1]) { Ok(Reply::OK) } else { create(search, cx, args) }
}

/// FT.ALTER index [SKIPINITIALSCAN] SCHEMA ADD field ...
pub fn alter(search: &mut Search, cx: &mut Context, args: Args) -> Result<Reply> {
    add_fields(search, cx, args, false)
}

/// FT._ALTERIFNX index [SKIPINITIALSCAN] SCHEMA ADD field ...
pub fn alter_if_absent(search: &mut Search, cx: &mut Context, args: Args) -> Result<Reply> {
    add_fields(search, cx, args, true)
}

fn add_fields(search: &mut Search, cx: &mut Context, mut args: Args, if_absent: bool) -> Result<Reply> {
    let entry = search.open(cx, args.next()?)?;
    let scans = !args.eat("SKIPINITIALSCAN");
    if !args.eat("SCHEMA") {
        return Err(Error::fixed("ALTER must be followed by SCHEMA"));
    } else if !args.eat("ADD") {
        return Err(Error::fixed("Unknown action passed to ALTER SCHEMA"));
    } else if if_absent && args.peek().is_some_and(|name| entry.index.schema.field(name).is_some()) {
        return Ok(Reply::OK);
    }
    let mut schema = entry.index.schema.clone();
    schema.add_fields(args)?;
    Arc::make_mut(&mut entry.index).extend(schema);
    if scans {
        entry.scan(cx);
    }
    done(cx)
}

/// FT.DROPINDEX index [DD], FT.DROP index [KEEPDOCS], and their forms that pass over an unknown index.
pub fn drop_index(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let command = args.name();
    let name = args.optional().ok_or_else(|| Error::arity(&command.to_uppercase()))?;
    check_arity(&args, args.remaining() <= 1)?;
    let find = if command.ends_with("ifx") { Search::find_any } else { Search::find };
    let is_temporary = match find(search, cx, name) {
        Err(_) if command.ends_with("ifx") => return Ok(Reply::OK),
        found => found?.index.schema.lifetime.is_some(),
    };
    let with_documents = if command.contains("index") { args.eat("DD") } else { !args.eat("KEEPDOCS") };
    if args.peek().is_some() {
        return Err(error!("SEARCH_ARG_UNRECOGNIZED Unknown argument"));
    }
    let name = search.resolve(name).unwrap_or_default();
    search.drop_index(cx, &name, with_documents || is_temporary);
    done(cx)
}

/// FT._LIST
pub fn list(search: &mut Search, cx: &mut Context, args: Args) -> Result<Reply> {
    if args.remaining() > 1 {
        return Err(Error::arity("FT._LIST"));
    }
    search.expire(cx);
    Ok(Reply::set(search.indexes.keys().map(status)))
}

fn aliased(search: &mut Search, cx: &mut Context, args: &mut Args) -> Result<(Bytes, Bytes)> {
    let (alias, name) = (args.next()?, args.next()?);
    search.find(cx, name)?;
    check_arity(args, args.remaining() == 0)?;
    if !search.indexes.contains_key(name) {
        return Err(error!("SEARCH_INDEX_NOT_FOUND Unknown index name (or name is an alias itself)"));
    }
    Ok((alias.into(), name.into()))
}

/// FT.ALIASADD alias index, and FT._ALIASADDIFNX
pub fn add_alias(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (alias, name) = aliased(search, cx, &mut args)?;
    if search.indexes.contains_key(&alias) {
        return Err(error!("SEARCH_ALIAS_CONFLICT Alias conflicts with an existing index name"));
    }
    if search.aliases.get(&alias).is_some_and(|known| *known != name || !args.name().ends_with("ifnx")) {
        return Err(error!("SEARCH_INDEX_EXISTS Alias already exists"));
    }
    search.aliases.insert(alias, name);
    done(cx)
}

const NOT_AN_ALIAS: Error = Error::fixed("SEARCH_INDEX_NOT_FOUND Alias does not belong to provided spec");

/// FT.ALIASUPDATE alias index
pub fn update_alias(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (alias, name) = aliased(search, cx, &mut args)?;
    if search.indexes.contains_key(&alias) {
        return Err(NOT_AN_ALIAS);
    }
    search.aliases.insert(alias, name);
    done(cx)
}

/// FT.ALIASDEL alias, and FT._ALIASDELIFX
pub fn delete_alias(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let alias = args.next()?;
    check_arity(&args, args.remaining() == 0)?;
    match search.find_any(cx, alias) {
        Err(_) if args.name().ends_with("ifx") => Ok(Reply::OK),
        Err(_) => Err(Error::fixed("Alias does not exist")),
        Ok(_) => search.aliases.remove(alias).ok_or(NOT_AN_ALIAS).and_then(|_| done(cx)),
    }
}

/// FT.TAGVALS index field
pub fn tag_values(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (index, field) = (&search.open(cx, args.next()?)?.index, args.next()?);
    args.end().map_err(|_| Error::arity("FT.TAGVALS"))?;
    let place = index.schema.position(field).ok_or_else(|| error!("SEARCH_ATTR_BAD No such field"))?;
    match &index.fields[place].entries {
        Entries::Tags(tags) => Ok(Reply::set(tags.keys().map(Reply::from))),
        _ => Err(error!("SEARCH_ATTR_BAD Not a tag field")),
    }
}

/// FT.SYNUPDATE index group [SKIPINITIALSCAN] word [word ...]
pub fn update_synonyms(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (entry, group) = (search.open(cx, args.next()?)?, Bytes::from(args.next()?));
    let scans = !args.eat("SKIPINITIALSCAN");
    for word in args.rest() {
        let groups = Arc::make_mut(&mut entry.index).synonyms.entry(lowercase(word).into()).or_default();
        if !groups.contains(&group) {
            groups.push(group.clone());
        }
    }
    if scans {
        entry.scan(cx);
    }
    done(cx)
}

/// FT.SYNDUMP index
pub fn dump_synonyms(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let index = &search.open(cx, args.next()?)?.index;
    args.end().map_err(|_| Error::arity("FT.SYNDUMP"))?;
    Ok(Reply::map(index.synonyms.iter().map(|(word, groups)| (word, Reply::array(groups)))))
}
