//! FT.CURSOR

use super::request::CursorOptions;
use super::results::Layout;
use crate::engine::Context;
use crate::modules::search::arguments::error;
use crate::modules::search::deadline::Deadline;
use crate::modules::search::pipeline::Pipeline;
use crate::modules::search::settings::Settings;
use crate::modules::search::state::Entry;
use crate::modules::search::{Search, with_stack};
use crate::protocol::{Args, Error, Reply, Result, number, text};

#[derive(Clone)]
pub struct Cursor {
    pub pipeline: Pipeline,
    pub layout: Layout,
    pub options: CursorOptions,
    pub expires_at: i64,
}

impl Entry {
    /// Keeps a cursor and gives its first rows.
    pub fn start_cursor(
        &mut self,
        cx: &mut Context,
        cursor: Cursor,
        settings: &Settings,
        deadline: &Deadline,
    ) -> Result<Reply> {
        let id = self.free_cursor_id(cx, settings)?;
        self.read_cursor(cx, id, cursor, deadline)
    }

    pub fn add_cursor(&mut self, cx: &mut Context, cursor: Cursor, settings: &Settings) -> Result<i64> {
        self.free_cursor_id(cx, settings).inspect(|&id| self.keep_cursor(cx, id, cursor))
    }

    fn keep_cursor(&mut self, cx: &mut Context, id: i64, mut cursor: Cursor) {
        cursor.expires_at = cx.now().saturating_add(cursor.options.max_idle);
        cursor.pipeline.is_resumed = true;
        self.cursors.insert(id, cursor);
    }

    fn free_cursor_id(&self, cx: &mut Context, settings: &Settings) -> Result<i64> {
        if self.cursors.len() >= settings.cursor_limit {
            let limit = settings.cursor_limit;
            return Err(error!(
                "SEARCH_LIMIT_OVER INDEX_CURSOR_LIMIT of {limit} has been reached for an index"
            ));
        }
        let mut ids = std::iter::repeat_with(|| cx.rng().i64(1..1 << 31));
        Ok(ids.find(|id| !self.cursors.contains_key(id)).unwrap_or_default())
    }

    fn read_cursor(
        &mut self,
        cx: &mut Context,
        id: i64,
        mut cursor: Cursor,
        deadline: &Deadline,
    ) -> Result<Reply> {
        let chunk = cursor.pipeline.read(cx, &self.index, cursor.options.read_size, deadline, None)?;
        let id = if chunk.is_last { 0 } else { id };
        let results = cursor.layout.reply(chunk, &cursor.pipeline, &self.index.schema, cx.protocol());
        if id != 0 {
            cursor.layout.total = cursor.layout.total.map(|_| 0);
            self.keep_cursor(cx, id, cursor);
        }
        Ok(vec![results, id.into()].into())
    }
}

fn cursor_id(args: &mut Args) -> Result<i64> {
    let word = args
        .optional()
        .ok_or_else(|| Error::arity(&format!("FT.CURSOR|{}", text(args.all()[1]).to_uppercase())))?;
    number::parse_int(word).ok_or(Error::fixed("Bad cursor ID"))
}

/// FT.CURSOR READ index id [COUNT count]
pub fn read(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    search.find(cx, args.next()?)?;
    let (id, mut count) = (cursor_id(&mut args)?, None);
    if let Ok(&[option, given]) = args.take(2) {
        if !option.eq_ignore_ascii_case(b"COUNT") {
            return Err(error!("Unknown argument `{}`", text(option)));
        }
        count =
            Some(number::parse_int(given).ok_or_else(|| error!("Bad value for COUNT: `{}`", text(given)))?);
    }
    let found =
        search.entries_mut().find_map(|entry| entry.cursors.remove(&id).map(|cursor| (entry, cursor)));
    let (entry, mut cursor) = found.ok_or_else(|| error!("Cursor not found, id: {id}"))?;
    cursor.options.read_size =
        count.filter(|&count| count != 0).map_or(cursor.options.read_size, |count| count as usize);
    with_stack(|| entry.read_cursor(cx, id, cursor, &Deadline::default()))
}

/// FT.CURSOR DEL index id
pub fn delete(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    search.find(cx, args.next()?)?;
    let id = cursor_id(&mut args)?;
    let removed = search.entries_mut().find_map(|entry| entry.cursors.remove(&id));
    removed.map(|_| Reply::OK).ok_or(Error::fixed("Cursor does not exist"))
}

/// FT.CURSOR GC index id
pub fn collect(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let before = search.cursor_count();
    search.find(cx, args.optional().ok_or_else(|| Error::arity("FT.CURSOR|GC"))?)?;
    Ok((before - search.cursor_count()).into())
}
