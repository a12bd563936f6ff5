//! Rows, and the names of their values. A reply shows the values in the order that the names came up.

use std::sync::Arc;

use foldhash::HashMap;

use super::Value;
use crate::modules::search::index::Document;
use crate::modules::search::matching::Hit;
use crate::modules::search::schema::{FieldKind, Schema};
use crate::modules::search::source::{JsonForm, Path, Source, whole};
use crate::protocol::{Bytes, number};

#[derive(Clone, Default)]
pub struct Row {
    pub hit: Hit,
    /// A group has none.
    pub document: Option<Arc<Document>>,
    /// Its key was not there to be loaded.
    pub is_gone: bool,
    values: Vec<Option<Value>>,
}

/// Where a row has a value: among its own, or failing that among its document's sortable ones.
#[derive(Clone, Copy, PartialEq)]
pub struct Slot {
    place: usize,
    sortable: Option<usize>,
}

#[derive(Clone)]
struct Column {
    name: Bytes,
    slot: Slot,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// A sortable value, which may have lost its letter case.
    Normalised,
    Document,
    Query,
}

#[derive(Clone, Default)]
pub struct Columns {
    columns: Vec<Column>,
    places: HashMap<Bytes, usize>,
    /// Even a sortable value that is as it was written.
    pub always_loads: bool,
    /// Every field of the schema will be there, as text.
    pub has_whole_hash: bool,
}

/// A value to be read from each row's key.
#[derive(Clone)]
pub struct Load {
    slot: Slot,
    path: Path,
    is_number: bool,
}

impl Row {
    pub fn new(hit: Hit, document: Arc<Document>) -> Row {
        Row { hit, document: Some(document), ..Row::default() }
    }

    pub fn get(&self, slot: Slot) -> Option<&Value> {
        self.values.get(slot.place).and_then(Option::as_ref).or_else(|| self.sortable(slot))
    }

    pub fn sortable(&self, slot: Slot) -> Option<&Value> {
        self.document.as_ref()?.sortables.get(slot.sortable?)?.as_ref()
    }

    pub fn set(&mut self, slot: Slot, value: Value) {
        if self.values.len() <= slot.place {
            self.values.resize(slot.place + 1, None);
        }
        self.values[slot.place] = Some(value);
    }
}

impl Columns {
    pub fn iter(&self) -> impl Iterator<Item = (&Bytes, Slot)> {
        self.columns.iter().map(|column| (&column.name, column.slot))
    }

    pub fn find(&self, name: &[u8]) -> Option<Slot> {
        self.places.get(name).map(|&place| self.columns[place].slot)
    }

    fn add(&mut self, name: &[u8], sortable: Option<usize>, origin: Origin) -> Slot {
        let slot = Slot { place: self.columns.len(), sortable };
        self.places.insert(name.into(), slot.place);
        self.columns.push(Column { name: name.into(), slot, origin });
        slot
    }

    /// A value that needs no loading: one that is there already, or a SORTABLE field of the schema.
    pub fn readable(&mut self, name: &[u8], schema: Option<&Schema>) -> Option<Slot> {
        self.find(name).or_else(|| {
            let field =
                schema?.field(name).filter(|field| field.sortable.is_some() || self.has_whole_hash)?;
            Some(self.add(
                name,
                field.sortable,
                if field.unnormalised { Origin::Document } else { Origin::Normalised },
            ))
        })
    }

    /// A value that the query computes.
    pub fn computed(&mut self, name: &[u8]) -> Slot {
        let slot = self.find(name).unwrap_or_else(|| self.add(name, None, Origin::Query));
        self.columns[slot.place].origin = Origin::Query;
        slot
    }

    /// The value of a field or path, under `name`, and what must be loaded for it.
    pub fn loaded(
        &mut self,
        name: &[u8],
        path: &[u8],
        schema: &Schema,
        form: JsonForm,
    ) -> (Slot, Option<Load>) {
        let field = schema.field(path);
        let slot = match self.find(name) {
            Some(slot) if self.columns[slot.place].origin != Origin::Normalised => return (slot, None),
            Some(slot) => slot,
            None => self.add(name, field.and_then(|field| field.sortable), Origin::Document),
        };
        self.columns[slot.place].origin = Origin::Document;
        let must_load = self.always_loads || schema.on_json && form == JsonForm::First;
        if !must_load && field.is_some_and(|field| field.sortable.is_some() && field.unnormalised) {
            return (slot, None);
        }
        let path = field.map_or_else(
            || Path::new(path, schema.on_json && path.starts_with(b"$")),
            |field| field.path.clone(),
        );
        let is_number = field.is_some_and(|field| matches!(field.kind, FieldKind::Numeric));
        (slot, Some(Load { slot, path, is_number }))
    }

    /// Loads each field of a hash, or a JSON document as `$`.
    pub fn load_all(&mut self, row: &mut Row, source: Source, form: JsonForm) {
        let mut set = |name: &[u8], value: Value| {
            let slot = self.find(name).unwrap_or_else(|| self.add(name, None, Origin::Document));
            if self.columns[slot.place].origin != Origin::Query {
                row.set(slot, value);
            }
        };
        match source {
            Source::Hash(hash) => hash.iter().for_each(|(name, value)| set(&name, Value::raw(value))),
            Source::Json(root) => set(b"$", whole(root, form)),
        }
    }
}

impl Load {
    pub fn apply(&self, row: &mut Row, key: &Bytes, source: Source, form: JsonForm) {
        let value = match (source.value(&self.path, form), source) {
            (Some(Value::Text(text)), Source::Hash(_)) if self.is_number => {
                Value::Number(number::parse_double(&text).unwrap_or_default())
            }
            (Some(value), _) => value,
            (None, _) if **self.path.text() == *b"__key" => Value::raw(key.clone()),
            (None, _) => return,
        };
        row.set(self.slot, value);
    }
}
