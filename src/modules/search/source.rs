//! The hash or JSON document under a key, and the paths into it.

use std::sync::Arc;

use super::pipeline::Value;
use crate::modules::json::{self, Json, Match};
use crate::protocol::{Bytes, Reply};
use crate::types::{self, Hash, Kind};

/// A hash's field, or a JSON path. One that does not parse matches nothing.
#[derive(Clone)]
pub struct Path {
    text: Bytes,
    parsed: Option<Arc<json::Path>>,
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Hash(&'a Hash),
    Json(&'a Json),
}

/// How results show what a JSON path matches.
#[derive(Clone, Copy, PartialEq)]
pub enum JsonForm {
    First,
    /// From dialect 3 on.
    All,
    /// FORMAT EXPAND
    Expanded,
}

/// All that a path matches is shown, but only the first is computed with.
pub struct JsonMatches {
    pub first: Value,
    all: Vec<Json>,
    is_copy: bool,
}

impl JsonMatches {
    /// What APPLY makes of them. Redis shows all of such a copy in every dialect.
    pub fn copied(&self) -> JsonMatches {
        JsonMatches { first: self.first.clone(), all: self.all.clone(), is_copy: true }
    }

    pub fn reply(&self, form: JsonForm) -> Reply {
        match form {
            JsonForm::First if !self.is_copy => self.first.reply(form),
            JsonForm::First | JsonForm::All => json::print_all(self.all.iter().map(Match::Borrowed)).into(),
            JsonForm::Expanded => Reply::array(self.all.iter().map(expanded)),
        }
    }
}

impl Path {
    pub fn new(text: &[u8], on_json: bool) -> Path {
        let parsed =
            str::from_utf8(text).ok().filter(|_| on_json).and_then(|text| json::Path::parse(text).ok());
        Path { text: text.into(), parsed: parsed.map(Arc::new) }
    }

    pub fn text(&self) -> &Bytes {
        &self.text
    }

    pub fn can_match_several(&self) -> bool {
        self.parsed.as_ref().is_some_and(|path| !path.is_static())
    }

    pub fn select<'a>(&self, root: &'a Json) -> Vec<Match<'a>> {
        self.parsed.iter().filter_map(|path| path.select(root).ok()).flatten().collect()
    }
}

impl<'a> Source<'a> {
    pub fn of(value: &'a types::Value, on_json: bool) -> Option<Source<'a>> {
        match on_json {
            true => json::Document::of(value).map(|document| Source::Json(&document.root)),
            false => Hash::of(value).map(Source::Hash),
        }
    }

    pub fn value(self, path: &Path, form: JsonForm) -> Option<Value> {
        match self {
            Source::Hash(hash) => hash.get(&path.text).map(Value::raw),
            Source::Json(root) => json_value(&path.select(root), form),
        }
    }
}

pub fn json_value(matches: &[Match], form: JsonForm) -> Option<Value> {
    let first = matches.first()?;
    if form == JsonForm::First {
        return Some(plain(first));
    }
    let first = match &**first {
        Json::Array(array) => plain(&*array.iter().next()?),
        other => plain(other),
    };
    Some(Value::Json(Arc::new(JsonMatches {
        is_copy: false,
        first,
        all: matches.iter().map(|found| Json::clone(found)).collect(),
    })))
}

fn plain(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(truth) => Value::from(*truth),
        Json::String(text) => Value::Text((&**text).into()),
        _ => json.as_f64().map_or_else(|| Value::raw(json::print(json)), Value::Number),
    }
}

fn expanded(json: &Json) -> Reply {
    match json {
        Json::Array(array) => Reply::array(array.iter().map(|element| expanded(&element))),
        Json::Object(object) => Reply::map(object.iter().map(|(name, member)| (&**name, expanded(member)))),
        _ => plain(json).reply(JsonForm::Expanded),
    }
}

/// A document as results show it under `$`.
pub fn whole(root: &Json, form: JsonForm) -> Value {
    let first = Value::raw(json::print(root));
    if form == JsonForm::First {
        first
    } else {
        Value::Json(Arc::new(JsonMatches { is_copy: false, first, all: vec![root.clone()] }))
    }
}
