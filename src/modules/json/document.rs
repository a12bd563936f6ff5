//! What a JSON key holds: its stored forms and its preview.

use std::borrow::Cow;

use super::value::Json;
use super::{cbor, parse, print};
use crate::protocol::text;
use crate::rdb::{self, Fault, ModuleReader, ModuleWriter};
use crate::types::{Element, Elements, ModuleType};

/// JSON text, followed by what an index that no longer exists knew of the document.
const TEXT_AND_INDEX: u16 = 2;
const TEXT: u16 = 3;
const CBOR: u16 = 4;
const PREVIEW_CHARACTERS: usize = 32;

#[derive(Clone)]
pub struct Document {
    pub root: Json,
}

impl ModuleType for Document {
    const NAME: &str = "ReJSON-RL";
    const VERSION: u16 = CBOR;

    fn version(format: rdb::Format) -> u16 {
        if format < rdb::format_of(8, 8) { TEXT } else { CBOR }
    }

    fn length(&self) -> usize {
        if self.root.is_container() { self.root.child_count() } else { 1 }
    }

    fn heap_size(&self) -> usize {
        self.root.size()
    }

    fn save(&self, out: &mut ModuleWriter) {
        if Document::version(out.format()) == TEXT {
            return out.string(&print(&self.root));
        }
        let mut bytes = Vec::new();
        cbor::write(&self.root, &mut bytes);
        out.string(&bytes);
    }

    fn load(input: &mut ModuleReader, version: u16) -> rdb::Result<Document> {
        rdb::ensure(
            matches!(version, TEXT_AND_INDEX | TEXT | CBOR),
            "a JSON document is in an encoding that RedisJSON 2 to 8.8 never wrote",
        )?;
        let stored = input.string()?;
        rdb::ensure_room(stored.len(), 2 * size_of::<Json>())?;
        let root = match version {
            CBOR => cbor::read(&stored),
            _ => str::from_utf8(&stored).ok().and_then(|text| parse(text, None).ok()),
        };
        if version == TEXT_AND_INDEX && input.unsigned()? > 0 {
            input.string()?;
            input.string()?;
        }
        root.map(|root| Document { root }).ok_or(Fault::Corrupt("a JSON document is malformed"))
    }

    fn elements(&self) -> Elements<'_> {
        leaves(String::new(), Cow::Borrowed(&self.root))
    }
}

/// Each value that holds no other, after its path: `items[0].sku: "pen"`.
fn leaves(path: String, value: Cow<Json>) -> Elements {
    match value {
        Cow::Borrowed(Json::Array(array)) if !array.is_empty() => Box::new(
            array.iter().enumerate().flat_map(move |(at, element)| leaves(format!("{path}[{at}]"), element)),
        ),
        Cow::Borrowed(Json::Object(object)) if !object.values().is_empty() => {
            Box::new(object.iter().flat_map(move |(name, member)| {
                let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
                let step = match (1..=PREVIEW_CHARACTERS).contains(&name.len()) && name.iter().all(is_plain) {
                    true if path.is_empty() => name.as_str().to_owned(),
                    true => format!(".{}", name.as_str()),
                    false => format!("[{}]", excerpt(&Json::String(name.clone()))),
                };
                leaves(path.clone() + &step, Cow::Borrowed(member))
            }))
        }
        leaf => {
            let separator = if path.is_empty() { "" } else { ": " };
            Box::new(std::iter::once(Element::Text(path + separator + &excerpt(&leaf))))
        }
    }
}

fn excerpt(leaf: &Json) -> String {
    if let Json::String(string) = leaf
        && let Some((end, _)) = string.as_str().char_indices().nth(PREVIEW_CHARACTERS)
    {
        return excerpt(&Json::String(string.as_str()[..end].into())) + "…";
    }
    text(&print(leaf)).into_owned()
}
