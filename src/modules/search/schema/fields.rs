//! The fields that follow SCHEMA.

use super::{Field, FieldKind, FieldMask, Schema, TextField, VectorField};
use crate::modules::search::arguments::{Blame, SearchArgs, error};
use crate::modules::search::source::Path;
use crate::protocol::{Args, Result, text};

const MAX_FIELDS: usize = 1024;
/// Without MAXTEXTFIELDS, an index cannot be altered to have more.
const FEW_TEXT_FIELDS: u32 = 32;

impl Schema {
    /// After an error the schema may have some of the fields.
    pub fn add_fields(&mut self, mut args: Args) -> Result<()> {
        if args.remaining() == 0 {
            return Err(error!("SEARCH_PARSE_ARGS Fields arguments are missing"));
        }
        let is_new = self.fields.is_empty();
        while let Some(path) = args.optional() {
            let mut name = path;
            if args.eat("AS") {
                name = args.optional().ok_or_else(|| error!("SEARCH_PARSE_ARGS AS requires an argument"))?;
            }
            self.check_room_for(name)?;
            let field = self.parse_field(name, path, &mut args)?;
            self.add_field(field)?;
            if self.text_mask(|_, _| true).count_ones() > FEW_TEXT_FIELDS && self.keeps.fields {
                if !is_new && !self.many_text_fields {
                    return Err(error!(
                        "SEARCH_LIMIT_OVER Cannot add more fields. Declare index with wide fields to allow \
                         adding unlimited fields"
                    ));
                }
                self.many_text_fields = true;
            }
        }
        Ok(())
    }

    pub fn check_room_for(&self, name: &[u8]) -> Result<()> {
        if self.fields.len() == MAX_FIELDS {
            return Err(error!("SEARCH_LIMIT_OVER Schema is limited to {MAX_FIELDS} fields"));
        }
        if self.field(name).is_some() {
            return Err(error!("SEARCH_QUERY_BAD Duplicate field in schema - {}", text(name)));
        }
        Ok(())
    }

    /// Gives the field its bit and its place among the sortable values.
    pub fn add_field(&mut self, mut field: Field) -> Result<()> {
        if let FieldKind::Text(text) = &mut field.kind
            && field.indexed
        {
            let taken = self.text_mask(|_, _| true).count_ones();
            let too_many =
                || error!("SEARCH_LIMIT_OVER Schema is limited to {} TEXT fields", FieldMask::BITS);
            text.bit = FieldMask::checked_shl(1, taken).ok_or_else(too_many)?;
        }
        if let Some(place) = &mut field.sortable {
            *place = self.fields.iter().filter(|field| field.sortable.is_some()).count();
        }
        self.fields.push(field);
        Ok(())
    }

    fn parse_field(&self, name: &[u8], path: &[u8], args: &mut Args) -> Result<Field> {
        let shown = text(name);
        let no_type = || error!("SEARCH_PARSE_ARGS Field `{shown}` does not have a type");
        let kind = match &*args.keyword().ok_or_else(no_type)? {
            b"TEXT" => FieldKind::Text(TextField { bit: 0, weight: 1.0, stems: true, phonetic: false }),
            b"TAG" => FieldKind::Tag { separator: (!self.on_json).then_some(b','), case_sensitive: false },
            b"NUMERIC" => FieldKind::Numeric,
            b"GEO" => FieldKind::Geo,
            b"GEOSHAPE" => FieldKind::Shape { flat: !args.eat("SPHERICAL") && args.eat("FLAT") },
            b"VECTOR" => FieldKind::Vector(VectorField::parse(args)?),
            _ => return Err(error!("SEARCH_PARSE_ARGS Invalid field type for field `{shown}`")),
        };
        let mut field = Field {
            name: name.into(),
            path: Path::new(path, self.on_json),
            kind,
            sortable: None,
            unnormalised: false,
            indexed: true,
            indexes_missing: false,
            indexes_empty: false,
            suffix_trie: false,
        };
        if matches!(field.kind, FieldKind::Text(_) | FieldKind::Tag { .. }) {
            while word_option(&mut field, args)? {}
        } else {
            field.indexes_missing = args.eat("INDEXMISSING");
        }
        while field.vector().is_none() {
            if args.eat("SORTABLE") {
                field.sortable = Some(0);
                field.unnormalised |= args.eat("UNF")
                    || self.on_json
                    || matches!(field.kind, FieldKind::Numeric | FieldKind::Tag { case_sensitive: true, .. });
            } else if args.eat("NOINDEX") {
                field.indexed = false;
            } else {
                break;
            }
        }
        if field.indexes_missing && !field.indexed {
            return Err(error!(
                "SEARCH_PARSE_ARGS 'Field cannot be defined with both `NOINDEX` and `INDEXMISSING` `{shown}` '"
            ));
        }
        Ok(field)
    }
}

/// Reads one option of a TEXT or TAG field, if there is one.
fn word_option(field: &mut Field, args: &mut Args) -> Result<bool> {
    let mut rest = *args;
    let Some(option) = rest.keyword() else { return Ok(false) };
    let no_value = || error!("SEARCH_PARSE_ARGS {} requires an argument", text(&option));
    match (&*option, &mut field.kind) {
        (b"WITHSUFFIXTRIE", _) => field.suffix_trie = true,
        (b"INDEXEMPTY", _) => field.indexes_empty = true,
        (b"INDEXMISSING", _) => field.indexes_missing = true,
        (b"NOSTEM", FieldKind::Text(text)) => text.stems = false,
        (b"WEIGHT", FieldKind::Text(text)) => text.weight = rest.real().of("weight")?,
        (b"PHONETIC", FieldKind::Text(text)) => {
            if !matches!(rest.optional().ok_or_else(no_value)?, b"dm:en" | b"dm:fr" | b"dm:pt" | b"dm:es") {
                return Err(error!(
                    "SEARCH_QUERY_BAD Matcher Format: <2 chars algorithm>:<2 chars language>. Support \
                     algorithms: double metaphone (dm). Supported languages: English (en), French (fr), \
                     Portuguese (pt) and Spanish (es)"
                ));
            }
            text.phonetic = true;
        }
        (b"CASESENSITIVE", FieldKind::Tag { case_sensitive, .. }) => *case_sensitive = true,
        (b"SEPARATOR", FieldKind::Tag { separator, .. }) => match rest.optional().ok_or_else(no_value)? {
            [byte] => *separator = Some(*byte),
            other => {
                let other = text(other);
                return Err(error!(
                    "SEARCH_PARSE_ARGS Tag separator must be a single character. Got `%s`{other}"
                ));
            }
        },
        _ => return Ok(false),
    }
    *args = rest;
    Ok(true)
}
